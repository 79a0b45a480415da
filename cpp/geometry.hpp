// Points, walls, sight and sliding. x points right and y down.
// Only +, -, *, / and sqrt are used: IEEE 754 fixes their results on every platform.
#pragma once

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <span>

#include "rules.hpp"

#if defined(__FAST_MATH__) || FLT_EVAL_METHOD != 0
#error "The arena needs plain IEEE 754 doubles: no fast-math and no x87 excess precision."
#endif

namespace arena {

struct Vec {
  double x = 0;
  double y = 0;

  friend constexpr bool operator==(Vec, Vec) = default;
  friend constexpr Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y}; }
  friend constexpr Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y}; }
  friend constexpr Vec operator*(Vec a, double scale) { return {a.x * scale, a.y * scale}; }
};

[[nodiscard]] constexpr double length_squared(Vec v) { return v.x * v.x + v.y * v.y; }
[[nodiscard]] inline double length(Vec v) { return std::sqrt(length_squared(v)); }

[[nodiscard]] constexpr bool within(Vec a, Vec b, double distance) {
  return length_squared(a - b) <= distance * distance;
}

// The left hand of someone who faces along `v`.
[[nodiscard]] constexpr Vec left_of(Vec v) { return {v.y, -v.x}; }

// The unit vector from one point to another; east when they coincide.
[[nodiscard]] inline Vec heading(Vec from, Vec to) {
  const double distance = length(to - from);
  return distance > 0 ? (to - from) * (1 / distance) : Vec{1, 0};
}

// (cos, sin) of an angle in radians, within 1e-12 for angles up to 1,000.
[[nodiscard]] Vec unit_at(double angle);

// The nearest point that is at least `margin` inside the arena's edges.
[[nodiscard]] constexpr Vec inside_edges(Vec point, double margin) {
  return {std::min(std::max(point.x, margin), kWidth - margin),
          std::min(std::max(point.y, margin), kHeight - margin)};
}

// An open rectangle: its boundary is outside it.
struct Box {
  double left;
  double top;
  double right;
  double bottom;

  [[nodiscard]] constexpr Box grown(double by) const {
    return {left - by, top - by, right + by, bottom + by};
  }

  [[nodiscard]] constexpr bool contains(Vec point) const {
    return point.x > left && point.x < right && point.y > top && point.y < bottom;
  }

  [[nodiscard]] constexpr bool overlaps(const Box& other) const {
    return other.right > left && other.left < right && other.bottom > top && other.top < bottom;
  }
};

// The walls, grown by one margin. No two overlap.
class Obstacles {
 public:
  Obstacles(std::span<const Box> walls, double margin);

  [[nodiscard]] std::span<const Box> boxes() const { return {boxes_.data(), count_}; }

  [[nodiscard]] const Box* containing(Vec point) const {
    for (const Box& box : boxes()) {
      if (box.contains(point)) return &box;
    }
    return nullptr;
  }

  // Whether a segment meets no box. Running along a side does not count as meeting it.
  [[nodiscard]] bool clear(Vec from, Vec to) const {
    const Box bounds{std::min(from.x, to.x), std::min(from.y, to.y), std::max(from.x, to.x),
                     std::max(from.y, to.y)};
    for (const Box& box : boxes()) {
      if (box.overlaps(bounds) && line_meets(box, from, to)) return false;
    }
    return true;
  }

  // Where a body whose radius is the margin ends a stride. It loses the part that points into a
  // wall or an edge. The stride must be too short to cross a box.
  [[nodiscard]] Vec slide(Vec from, Vec stride) const {
    const Vec to = inside_edges(from + stride, margin_);
    const Box* box = containing(to);
    return box ? stopped_by(*box, from, to) : to;
  }

  // The nearest point where a body whose radius is the margin can stand.
  [[nodiscard]] Vec nearest_free(Vec point) const;

  // How many times `velocity` fits before a box or an edge is met, up to `limit`.
  [[nodiscard]] double free_flight(Vec from, Vec velocity, double limit) const;

 private:
  // The separating-axis test along the line's normal, with every length doubled.
  [[nodiscard]] static bool line_meets(const Box& box, Vec from, Vec to) {
    const Vec along = to - from;
    const Vec centre = Vec{box.left + box.right, box.top + box.bottom} - (from + to);
    return std::abs(along.x * centre.y - along.y * centre.x) <=
           std::abs(along.x) * (box.bottom - box.top) + std::abs(along.y) * (box.right - box.left);
  }

  [[nodiscard]] static Vec stopped_by(const Box& box, Vec from, Vec to);

  std::array<Box, kMaxWalls> boxes_{};
  std::size_t count_;
  double margin_;
};

}  // namespace arena
