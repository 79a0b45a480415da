// One enemy against a player that the test moves by hand.
#pragma once

#include "test_space.hpp"

namespace testing {

enum Role { vanguard, flanker, ranger };

// Plays steps from `first` up to but not including `end`.
inline void run(Enemy& enemy, int first, int end, Target player, const World& world) {
  for (int step = first; step < end; ++step) enemy.act(step, player, world);
}

inline void tactics_choose_their_goals() {
  // Facing east with y down, an enemy's left is up.
  const Target player{{500, 300}, {0, 2}};
  const auto goal = [&](Role role, int tactic, Vec from = {100, 300}) {
    return tactical_goal(kRoles[role].tactics[tactic], from, player);
  };
  EXPECT(near(goal(vanguard, 0), {500, 384}));
  EXPECT(near(goal(vanguard, 1), {300, 300}));
  EXPECT(near(goal(vanguard, 1, {450, 300}), {300, 300}));
  EXPECT(near(goal(flanker, 0), {405, 160}));
  EXPECT(near(goal(flanker, 1), {405, 440}));
  EXPECT(near(goal(flanker, 0, {800, 300}), {595, 440}));
  EXPECT(near(goal(ranger, 0), {225, 300}));
  EXPECT(near(goal(ranger, 1), {225, 300}));
}

inline void enemies_replan_every_21_steps_and_stop_short() {
  const World empty({});
  Enemy enemy(vanguard, 0, {100, 300});
  run(enemy, 0, 1, {{800, 300}, {}}, empty);
  run(enemy, 1, 21, {{100, 550}, {}}, empty);
  EXPECT(near(enemy.position, {100 + 106 * 0.35, 300}));
  run(enemy, 21, 22, {{100, 550}, {}}, empty);
  EXPECT(enemy.position.y > 301);

  // The goal is held at x = 45, and 21 strides of 77 / 60 come within 17 of it.
  Enemy cornered(ranger, 0, {88, 300});
  run(cornered, 0, 100, {{150, 300}, {}}, empty);
  EXPECT(near(cornered.position, {88 - 21 * 77 / 60.0, 300}));
}

inline void the_aim_follows_and_then_locks() {
  const World empty({});
  Enemy enemy(vanguard, 1, {100, 300});
  run(enemy, 0, 60, {{300, 300}, {}}, empty);
  EXPECT(enemy.wind_up_left == 0);
  // 0.48 s is 28.8 steps, and its last 0.22 s begin 15.6 steps in.
  for (int k = 0; k <= 29; ++k) {
    EXPECT(!enemy.shot.flying());
    enemy.act(60 + k, {{300, 300.0 + 10 * k}, {}}, empty);
    EXPECT(enemy.aim == Vec{300, 300.0 + 10 * std::min(k, 15)} && enemy.position == Vec{100, 300});
  }
  EXPECT(enemy.shot.flying() && near(enemy.shot.velocity, {6.4, 4.8}));
}

inline void a_leading_ranger_aims_ahead_but_inside_the_edges() {
  const World empty({});
  Enemy enemy(ranger, 1, {100, 300});
  // The flight takes 0.5 s, and the player walks 60 a second.
  enemy.act(120, {{340, 300}, {0, 1}}, empty);
  EXPECT(near(enemy.aim, {340, 343.2}));
  enemy.act(121, {{340, 300}, {0, 9}}, empty);
  EXPECT(near(enemy.aim, {340, 585}));
}

inline void no_wind_up_begins_out_of_range() {
  const World empty({});
  for (const double distance : {260, 261}) {
    Enemy enemy(vanguard, 0, {100, 300});
    enemy.act(60, {{100 + distance, 300}, {}}, empty);
    EXPECT((enemy.wind_up_left > 0) == (distance == 260));
  }
}

inline void an_enemy_that_loses_sight_stays_loaded() {
  const World world(kBlock);
  const Target seen{{250, 100}, {}}, hidden{{450, 250}, {}};
  Enemy enemy(vanguard, 1, {250, 250});
  run(enemy, 60, 65, seen, world);
  run(enemy, 65, 90, hidden, world);
  EXPECT(enemy.aim == seen.position && enemy.wind_up_left == 0 && !enemy.shot.flying());
  run(enemy, 90, 91, seen, world);
  EXPECT(enemy.wind_up_left == 29);
}

inline void an_enemy_walks_to_its_last_sighting_not_to_the_hidden_player() {
  const World world(kBlock);
  Enemy enemy(ranger, 0, {200, 250});
  run(enemy, 0, 5, {{200, 525}, {}}, world);
  run(enemy, 5, 9, {{100, 525}, {}}, world);
  run(enemy, 9, 10, {{200, 100}, {}}, world);
  run(enemy, 10, 51, {{450, 250}, {}}, world);
  EXPECT(enemy.saw_player && near(enemy.position, {200, 250 - 77 * 0.5}));
}

inline void enemies_patrol_until_a_sighting() {
  const World world(kBlock);
  const Target inside_the_wall{{350, 250}, {}};
  const std::array<Vec, 4> points{{{460, 120}, {750, 300}, {460, 480}, {170, 300}}};
  for (const Role role : {vanguard, flanker, ranger}) {
    Enemy enemy(role, 0, {600, 300});
    for (int leg = 0; leg < 4; ++leg) {
      run(enemy, 360 * leg, 360 * (leg + 1), inside_the_wall, world);
      // The slow ranger does not finish every leg.
      EXPECT(within(enemy.position, points[(role + leg) % 4], role == ranger ? 80 : 17));
    }
    EXPECT(!enemy.saw_player);
  }
}

inline void test_enemies() {
  tactics_choose_their_goals();
  enemies_replan_every_21_steps_and_stop_short();
  the_aim_follows_and_then_locks();
  a_leading_ranger_aims_ahead_but_inside_the_edges();
  no_wind_up_begins_out_of_range();
  an_enemy_that_loses_sight_stays_loaded();
  an_enemy_walks_to_its_last_sighting_not_to_the_hidden_player();
  enemies_patrol_until_a_sighting();
}

}  // namespace testing
