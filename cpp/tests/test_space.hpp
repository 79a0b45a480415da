// Sight, sliding and routing.
#pragma once

#include <queue>
#include <utility>
#include <vector>

#include "check.hpp"
#include "player.hpp"

namespace testing {
using namespace arena;

inline constexpr std::array<Box, 1> kBlock{{{300, 200, 400, 300}}};

inline void angles_match_the_standard_library() {
  for (double angle = -200; angle < 200; angle += 0.37) {
    EXPECT(within(unit_at(angle), {std::cos(angle), std::sin(angle)}, 1e-12));
  }
}

inline void walls_stop_sight() {
  const Obstacles walls(kBlock, 0);
  EXPECT(!walls.clear({100, 250}, {500, 250}));
  EXPECT(!walls.clear({350, 500}, {350, 100}));
  EXPECT(walls.clear({100, 250}, {299, 250}));
  EXPECT(walls.clear({100, 200}, {500, 200}));
  EXPECT(walls.clear({100.1, 250.7}, {300, 233.3}));
  // The corner (300, 200) lies on x + y = 500.
  EXPECT(walls.clear({249, 250}, {349, 150}));
  EXPECT(!walls.clear({251, 250}, {351, 150}));
  EXPECT(walls.clear({100, 100}, {100, 100}));
}

inline void each_of_eight_walls_stops_sight() {
  std::array<Box, kMaxWalls> row;
  for (int i = 0; i < kMaxWalls; ++i) row[i] = {70.0 + 100 * i, 200, 90.0 + 100 * i, 300};
  const Obstacles walls(row, 0);
  for (const Box& wall : row) {
    EXPECT(!walls.clear({wall.left + 5, 100}, {wall.left + 5, 400}));
    EXPECT(walls.clear({wall.left - 5, 100}, {wall.left - 5, 400}));
  }
}

inline void bodies_slide() {
  const Obstacles walls(kBlock, 13);
  EXPECT(walls.slide({285, 250}, {5, 3}) == Vec{287, 253});
  EXPECT(walls.slide({415, 250}, {-5, 3}) == Vec{413, 253});
  EXPECT(walls.slide({350, 187}, {2, 4}) == Vec{352, 187});
  EXPECT(walls.slide({350, 314}, {2, -4}) == Vec{352, 313});
  EXPECT(walls.slide({287, 187}, {4, 1}) == Vec{291, 187});
  EXPECT(walls.slide({14, 586}, {-3, 3}) == Vec{13, 587});
  EXPECT(walls.slide({100, 100}, {-3, 3}) == Vec{97, 103});
}

inline void a_mover_slides_as_the_obstacles_say() {
  const std::array<Box, 2> boxes{{kBlock[0], {500, 100, 600, 500}}};
  const Obstacles walls(boxes, 17);
  Mover mover;
  Vec position{100, 100};
  int hindered = 0;
  for (int step = 0; step < 20'000; ++step) {
    const Vec stride = unit_at(7 * uniform(1, step / 25)) * 9;
    const Vec expected = walls.slide(position, stride);
    hindered += !mover.move(walls, position, stride);
    EXPECT(position == expected && !walls.containing(position));
  }
  EXPECT(hindered > 1000);
}

inline void shots_end_at_walls_and_edges() {
  const Obstacles walls(kBlock, 0);
  EXPECT(walls.free_flight({100, 250}, {8, 0}, 96) == 25);
  EXPECT(walls.free_flight({100, 250}, {-8, 0}, 96) == 12.5);
  EXPECT(walls.free_flight({100, 100}, {8, 0}, 96) == 96);
  EXPECT(walls.free_flight({450, 250}, {0, 7}, 96) == 50);

  Shot shot = Shot::fired({100, 100}, {1, 0}, kRoles[0].shot, walls);
  while (shot.flying()) EXPECT(shot.advance());
  EXPECT(shot.position == Vec{100 + 480 * 0.65, 100});

  shot = Shot::fired({280, 250}, {1, 0}, kRoles[0].shot, walls);
  EXPECT(shot.advance() && shot.advance() && !shot.advance() && !shot.flying());
}

inline void routes_are_straight_with_clearance_and_follow_the_grid_without() {
  const Router router(kBlock);
  EXPECT(router.plan({100, 183}, {500, 183}).waypoints[0] == Vec{500, 183});
  EXPECT(router.plan({100, 184}, {500, 184}).waypoints[0] == Vec{140, 180});
  // Rows 220 to 300 are blocked, so the way over the top is two moves shorter from row 220.
  EXPECT(router.plan({225, 225}, {500, 220}).waypoints ==
         std::array<Vec, 2>{{{260, 220}, {260, 180}}});
  EXPECT(router.plan({260, 300}, {500, 300}).waypoints ==
         std::array<Vec, 2>{{{260, 340}, {300, 340}}});
}

inline void an_unreachable_goal_becomes_the_nearest_reachable_point() {
  const Router router(kBlock);
  EXPECT(router.plan({100, 250}, {310, 250}).goal == Vec{283, 250});
  EXPECT(router.plan({100, 250}, {310, 250}).waypoints[0] == Vec{283, 250});
  EXPECT(router.plan({100, 250}, {350, 290}).goal == Vec{350, 317});
  EXPECT(router.plan({100, 250}, {-50, 700}).goal == Vec{17, 583});
}

// The path of a textbook breadth-first search that tries right, left, down and up in turn.
inline std::vector<Vec> searched_path(const Obstacles& walls, Vec from, Vec goal) {
  std::array<std::array<bool, 15>, 23> visited{};
  std::queue<std::vector<Vec>> paths;
  for (paths.push({from}); paths.front().back() != goal; paths.pop()) {
    for (const Vec move : {Vec{40, 0}, Vec{-40, 0}, Vec{0, 40}, Vec{0, -40}}) {
      const Vec next = paths.front().back() + move;
      if (inside_edges(next, 20) != next || walls.containing(next)) continue;
      if (std::exchange(visited[int(next.x) / 40][int(next.y) / 40], true)) continue;
      paths.emplace(paths.front()).push_back(next);
    }
  }
  return paths.front();
}

inline void routes_match_a_textbook_search() {
  // The first wall's clearance ends exactly on cell centres.
  const std::array<Box, 3> boxes{{{117, 77, 163, 403}, {300, 250, 700, 290}, {800, 62, 858, 538}}};
  const Obstacles closed(boxes, kClearance + 0.5);
  const Obstacles open(boxes, kClearance);
  const Router router(boxes);
  int compared = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const auto centre = [&](int draw) {
      return Vec{20 + 40 * std::floor(23 * uniform(trial, draw)),
                 20 + 40 * std::floor(15 * uniform(trial, draw + 1))};
    };
    const Vec from = centre(0), goal = centre(2);
    if (closed.containing(from) || closed.containing(goal) || open.clear(from, goal)) continue;
    const std::vector<Vec> path = searched_path(closed, from, goal);
    EXPECT(router.plan(from, goal).waypoints == std::array{path[1], path[2]});
    ++compared;
  }
  EXPECT(compared > 50);
}

inline void test_space() {
  angles_match_the_standard_library();
  walls_stop_sight();
  each_of_eight_walls_stops_sight();
  bodies_slide();
  a_mover_slides_as_the_obstacles_say();
  shots_end_at_walls_and_edges();
  routes_are_straight_with_clearance_and_follow_the_grid_without();
  an_unreachable_goal_becomes_the_nearest_reachable_point();
  routes_match_a_textbook_search();
}

}  // namespace testing
