// Points, walls, sight and sliding. x points right and y down.
// Only +, -, *, / and sqrt are used: IEEE 754 fixes their results on every platform.
#pragma once

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <span>

#include "lanes.hpp"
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

  // Whether a segment meets no box. Running along a side or ending on one does not count.
  // The hottest question in a fight, so it is put to four boxes at once, without branches, in
  // single precision, which is good to a thousandth of a pixel.
  [[nodiscard]] bool clear(Vec from, Vec to) const {
    const Lanes from_x = in_all_lanes(from.x), from_y = in_all_lanes(from.y);
    const Lanes to_x = in_all_lanes(to.x), to_y = in_all_lanes(to.y);
    const auto meets = [&](const FourBoxes& four) {
      // The separating-axis test: on x, on y, and on the segment's normal.
      const auto across = ((from_x > four.left) | (to_x > four.left)) &
                          ((from_x < four.right) | (to_x < four.right));
      const auto down = ((from_y > four.top) | (to_y > four.top)) &
                        ((from_y < four.bottom) | (to_y < four.bottom));
      const Lanes along_x = to_x - from_x, along_y = to_y - from_y;
      const Lanes offset = along_x * (four.centre_y - from_y) - along_y * (four.centre_x - from_x);
      const Lanes reach =
          magnitude(along_x) * four.half_height + magnitude(along_y) * four.half_width;
      return any(across & down & (magnitude(offset) <= reach));
    };
    return !meets(fours_[0]) && (count_ <= 4 || !meets(fours_[1]));
  }

  // Where a body whose radius is the margin ends a stride. It loses the part that points into a
  // wall or an edge. The stride must be too short to cross a box.
  [[nodiscard]] Vec slide(Vec from, Vec stride) const;

  // A large rectangle, with a free point in it or on its side, where nothing stops a body.
  [[nodiscard]] Box room_around(Vec point) const;

  // The nearest point where a body whose radius is the margin can stand.
  [[nodiscard]] Vec nearest_free(Vec point) const;

  // How many times `velocity` fits before a box or an edge is met, up to `limit`.
  [[nodiscard]] double free_flight(Vec from, Vec velocity, double limit) const;

 private:
  struct FourBoxes {
    Lanes left, top, right, bottom;
    Lanes centre_x, centre_y, half_width, half_height;
  };

  [[nodiscard]] static Vec stopped_by(const Box& box, Vec from, Vec to);

  std::array<Box, kMaxWalls> boxes_{};
  std::array<FourBoxes, 2> fours_{};  // Spare lanes hold the corner (0, 0), which stops nothing.
  static_assert(kMaxWalls == 8);
  std::size_t count_;
  double margin_;
};

// `Obstacles::slide` for one body among one set of obstacles, which it asks only on leaving a room.
class Mover {
 public:
  // Returns whether the body took the whole stride.
  bool move(const Obstacles& obstacles, Vec& position, Vec stride) {
    const Vec unhindered = position + stride;
    if (room_.contains(unhindered)) [[likely]] {
      position = unhindered;
      return true;
    }
    position = obstacles.slide(position, stride);
    if (position != unhindered) return false;
    room_ = obstacles.room_around(position);
    return true;
  }

 private:
  Box room_{};
};

}  // namespace arena
