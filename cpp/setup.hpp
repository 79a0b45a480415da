// The record that fixes a fight, and the world built from it.
#pragma once

#include <cstdint>

#include "routing.hpp"

namespace arena {

inline constexpr int kBodyCount = 1 + kRoleCount;  // The player, then the roles in order.
inline constexpr int kAbsent = -1;

// Walls this far apart, on one axis at least, always have a free row or column of cells between.
inline constexpr int kWallGap = 2 * static_cast<int>(kClearance) + kCellSize + 1;
// A goal moved out of a wall this far from the edges still keeps its own margin.
inline constexpr int kWallMargin = static_cast<int>(kEnemy.goal_margin + kClearance);
// Neither a stride nor a move between free cells can cross a wall this thick.
inline constexpr int kWallThickness = 10;

// Flat and without padding: NumPy holds arrays of these.
struct Setup {
  double pace;
  double fire_interval;  // Seconds.
  double turn_period;    // Seconds.
  double orbit_radius;
  double start_angle;                  // Radians.
  std::uint64_t noise_key;             // The stream of hesitations and aim errors.
  std::int16_t walls[kMaxWalls][4];    // x, y, width, height.
  std::int16_t starts[kBodyCount][2];  // x, y.
  std::int8_t wall_count;
  std::int8_t family;               // An index into kFamilies.
  std::int8_t direction;            // 1 or -1.
  std::int8_t delay;                // Steps from seeing to acting.
  std::int8_t cadence;              // Steps between decisions.
  std::int8_t tactics[kRoleCount];  // An index into each role's tactics, or kAbsent.

  [[nodiscard]] Vec start(int body) const {
    return {static_cast<double>(starts[body][0]), static_cast<double>(starts[body][1])};
  }
};
static_assert(sizeof(Setup) == 136);

// Why a record cannot be played, or nullptr when it can. All other code assumes that it can.
[[nodiscard]] const char* check(const Setup& setup);

// The walls, as each part of the game meets them.
struct World {
  explicit World(std::span<const Box> boxes)
      : walls(boxes, 0),
        for_player(boxes, kPlayer.radius),
        for_enemies(boxes, kEnemy.radius),
        router(boxes) {}

  Obstacles walls;  // For sight and shots.
  Obstacles for_player;
  Obstacles for_enemies;
  Router router;
};

[[nodiscard]] World world_of(const Setup& setup);

}  // namespace arena
