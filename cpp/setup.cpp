#include "setup.hpp"

namespace arena {
namespace {

// False for NaN.
bool between(double value, double low, double high) { return value >= low && value <= high; }

Box wall_of(const Setup& setup, int index) {
  const auto& wall = setup.walls[index];
  const double x = wall[0];
  const double y = wall[1];
  return {x, y, x + wall[2], y + wall[3]};
}

const char* check_script(const Setup& setup) {
  if (!between(setup.family, 0, kFamilies.size() - 1)) return "family must be 0 to 5";
  if (setup.direction != 1 && setup.direction != -1) return "direction must be 1 or -1";
  if (!between(setup.delay, kScript.min_delay, kScript.max_delay)) return "delay must be 6 to 18";
  if (!between(setup.cadence, kScript.min_cadence, kScript.max_cadence)) {
    return "cadence must be 6 to 10";
  }
  if (!between(setup.pace, 0, 3)) return "pace must be 0 to 3";
  if (!between(setup.fire_interval, 0, 100)) return "fire_interval must be 0 to 100";
  if (!between(setup.turn_period, 0.01, 100)) return "turn_period must be 0.01 to 100";
  if (!between(setup.orbit_radius, 0, 1000)) return "orbit_radius must be 0 to 1000";
  if (!between(setup.start_angle, -100, 100)) return "start_angle must be -100 to 100";
  return nullptr;
}

const char* check_walls(const Setup& setup) {
  if (!between(setup.wall_count, 0, kMaxWalls)) return "wall_count must be 0 to 8";
  for (int i = 0; i < setup.wall_count; ++i) {
    const Box wall = wall_of(setup, i);
    if (std::min(wall.right - wall.left, wall.bottom - wall.top) < kWallThickness) {
      return "walls must be at least 10 thick";
    }
    if (std::min({wall.left, wall.top, kWidth - wall.right, kHeight - wall.bottom}) < kWallMargin) {
      return "walls must be at least 62 inside the edges";
    }
    for (int earlier = 0; earlier < i; ++earlier) {
      if (wall.grown(kWallGap).overlaps(wall_of(setup, earlier))) {
        return "walls must be at least 75 apart on one axis";
      }
    }
  }
  return nullptr;
}

bool has_room(const Setup& setup, int body, double radius) {
  const Vec start = setup.start(body);
  for (int i = 0; i < setup.wall_count; ++i) {
    if (wall_of(setup, i).grown(radius).contains(start)) return false;
  }
  return inside_edges(start, radius) == start;
}

const char* check_bodies(const Setup& setup) {
  bool opposed = false;
  bool roomy = has_room(setup, 0, kPlayer.radius);
  for (int role = 0; role < kRoleCount; ++role) {
    if (setup.tactics[role] == kAbsent) continue;
    if (!between(setup.tactics[role], 0, kRoles[role].tactics.size() - 1)) {
      return "tactics must be 0, 1, or -1 for an absent role";
    }
    opposed = true;
    roomy = roomy && has_room(setup, 1 + role, kEnemy.radius);
  }
  if (!opposed) return "tactics must leave at least one role present";
  return roomy ? nullptr : "starts must keep a body's radius from walls and edges";
}

}  // namespace

const char* check(const Setup& setup) {
  for (const auto part : {check_script, check_walls, check_bodies}) {
    if (const char* fault = part(setup)) return fault;
  }
  return nullptr;
}

World world_of(const Setup& setup) {
  std::array<Box, kMaxWalls> walls{};
  for (int i = 0; i < setup.wall_count; ++i) walls[i] = wall_of(setup, i);
  return World(std::span(walls).first(setup.wall_count));
}

}  // namespace arena
