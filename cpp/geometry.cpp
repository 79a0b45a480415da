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
  double sum = coefficients[7];
  for (int k = 6; k >= 0; --k) sum = sum * square + coefficients[k];
  return sum;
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
  for (std::size_t i = 0; i < count_; ++i) boxes_[i] = walls[i].grown(margin);
}

Vec Obstacles::stopped_by(const Box& box, Vec from, Vec to) {
  const double x = from.x <= box.left ? box.left : box.right;
  const double y = from.y <= box.top ? box.top : box.bottom;
  if (from.y > box.top && from.y < box.bottom) return {x, to.y};
  if (from.x > box.left && from.x < box.right) return {to.x, y};
  return nearer_exit(to, x, y);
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
