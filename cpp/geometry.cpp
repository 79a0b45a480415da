#include "geometry.hpp"

#include <numbers>

namespace arena {
namespace {

// The sum of (-square)^k / (first + 2k)! for k up to 7: cos x for first = 0, sin x / x for 1.
template <int first>
double taylor(double square) {
  static constexpr auto coefficients = [] {
    std::array<double, 8> terms{1};
    for (int k = 1; k < 8; ++k) terms[k] = -terms[k - 1] / ((first + 2 * k - 1) * (first + 2 * k));
    return terms;
  }();
  // Estrin's scheme: the pairs do not wait for one another.
  const auto pair = [square](int k) { return coefficients[k] + coefficients[k + 1] * square; };
  const double fourth = square * square;
  return pair(0) + pair(2) * fourth + (pair(4) + pair(6) * fourth) * (fourth * fourth);
}

// The times between which a point that moves along one axis is between two bounds.
struct Passage {
  double enters;
  double leaves;
};

Passage passage(double start, double speed, double low, double high) {
  if (speed == 0) return start > low && start < high ? Passage{0, DBL_MAX} : Passage{DBL_MAX, 0};
  const double at_low = (low - start) / speed;
  const double at_high = (high - start) / speed;
  return {std::min(at_low, at_high), std::max(at_low, at_high)};
}

// A point in a box, moved sideways to `x` or upright to `y`, whichever is nearer.
Vec nearer_exit(Vec point, double x, double y) {
  return std::abs(point.x - x) <= std::abs(point.y - y) ? Vec{x, point.y} : Vec{point.x, y};
}

}  // namespace

Vec unit_at(double angle) {
  constexpr double quarter = std::numbers::pi / 2;
  const int quarters = static_cast<int>(angle * (1 / quarter) + (angle < 0 ? -0.5 : 0.5));
  const double rest = angle - quarters * quarter;
  const Vec unit{taylor<0>(rest * rest), rest * taylor<1>(rest * rest)};
  const Vec turned = quarters & 1 ? Vec{-unit.y, unit.x} : unit;
  return quarters & 2 ? turned * -1 : turned;
}

Obstacles::Obstacles(std::span<const Box> walls, double margin)
    : count_(walls.size()), margin_(margin) {
  for (std::size_t i = 0; i < count_; ++i) {
    const Box box = boxes_[i] = walls[i].grown(margin);
    FourBoxes& four = fours_[i / 4];
    const std::size_t lane = i % 4;
    four.left[lane] = box.left;
    four.top[lane] = box.top;
    four.right[lane] = box.right;
    four.bottom[lane] = box.bottom;
    four.centre_x[lane] = (box.left + box.right) / 2;
    four.centre_y[lane] = (box.top + box.bottom) / 2;
    four.half_width[lane] = (box.right - box.left) / 2;
    four.half_height[lane] = (box.bottom - box.top) / 2;
  }
}

Vec Obstacles::stopped_by(const Box& box, Vec from, Vec to) {
  const double x = from.x <= box.left ? box.left : box.right;
  const double y = from.y <= box.top ? box.top : box.bottom;
  if (from.y > box.top && from.y < box.bottom) return {x, to.y};
  if (from.x > box.left && from.x < box.right) return {to.x, y};
  return nearer_exit(to, x, y);
}

Vec Obstacles::slide(Vec from, Vec stride) const {
  const Vec to = inside_edges(from + stride, margin_);
  const Box* box = containing(to);
  return box ? stopped_by(*box, from, to) : to;
}

Box Obstacles::room_around(Vec point) const {
  Box room = Box{0, 0, kWidth, kHeight}.grown(-margin_);
  for (const Box& box : boxes()) {
    if (!room.overlaps(box)) continue;
    const double across = std::max(box.left - point.x, point.x - box.right);
    const double down = std::max(box.top - point.y, point.y - box.bottom);
    // Cutting on the axis with the wider gap leaves the point the most room.
    if (across >= down && point.x <= box.left) {
      room.right = box.left;
    } else if (across >= down) {
      room.left = box.right;
    } else if (point.y <= box.top) {
      room.bottom = box.top;
    } else {
      room.top = box.bottom;
    }
  }
  return room;
}

Vec Obstacles::nearest_free(Vec point) const {
  point = inside_edges(point, margin_);
  const Box* box = containing(point);
  if (!box) return point;
  return nearer_exit(point, point.x - box->left <= box->right - point.x ? box->left : box->right,
                     point.y - box->top <= box->bottom - point.y ? box->top : box->bottom);
}

double Obstacles::free_flight(Vec from, Vec velocity, double limit) const {
  double flight = std::min({limit, passage(from.x, velocity.x, 0, kWidth).leaves,
                            passage(from.y, velocity.y, 0, kHeight).leaves});
  for (const Box& box : boxes()) {
    const Passage across = passage(from.x, velocity.x, box.left, box.right);
    const Passage down = passage(from.y, velocity.y, box.top, box.bottom);
    const double enters = std::max({0.0, across.enters, down.enters});
    if (enters < std::min(across.leaves, down.leaves)) flight = std::min(flight, enters);
  }
  return flight;
}

}  // namespace arena
