// The way to a goal: straight when there is clearance, else over the centres of a grid.
#pragma once

#include <cstdint>

#include "geometry.hpp"

namespace arena {

// The start of the way to a goal. Every walker replans before it can pass two cell centres.
struct Route {
  Vec goal;                      // The nearest reachable point to the one asked for.
  std::array<Vec, 2> waypoints;  // The next cell centres; the goal stands in once they run out.
};

// One bit a cell. Column c is the 16-bit lane c / 6 of word c % 6, so that neighbouring columns
// line up in neighbouring words. The spare row and column stay clear.
using Cells = std::array<std::uint64_t, 6>;

// The walls must pass `check`, which keeps all free cells connected.
class Router {
 public:
  explicit Router(std::span<const Box> walls);

  // Among shortest paths, each move is the first possible of right, left, down and up.
  [[nodiscard]] Route plan(Vec from, Vec goal) const;

 private:
  [[nodiscard]] int nearest_cell(Vec point) const;

  Obstacles obstacles_;
  Cells free_{};
};

}  // namespace arena
