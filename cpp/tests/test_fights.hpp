// Scripted players, and whole fights short enough to follow on paper.
#pragma once

#include "fight.hpp"
#include "test_enemies.hpp"

namespace testing {

// No walls. A motionless player who fires once, and a vanguard that holds 204 to its west.
inline Setup duel(Family family = Family::circle) {
  return {.pace = 0,
          .fire_interval = 100,
          .turn_period = 0.5,
          .orbit_radius = 250,
          .start_angle = 0,
          .noise_key = 0,
          .walls = {},
          .starts = {{460, 300}, {256, 300}, {815, 475}, {790, 105}},
          .wall_count = 0,
          .family = static_cast<std::int8_t>(family),
          .direction = 1,
          .delay = 6,
          .cadence = 6,
          .tactics = {1, kAbsent, kAbsent}};
}

inline const Player& player_after(int steps, Fight& fight) {
  while (fight.steps() < steps) fight.step();
  return fight.player();
}

inline void scripts_choose_their_goals() {
  const auto goal = [](Family family, int step, std::optional<Vec> enemy = {}, int direction = 1) {
    Setup setup = duel(family);
    setup.direction = direction;
    return script_goal(setup, step, {460, 300}, enemy);
  };
  const auto orbit = [](double a) { return Vec{460 + 250 * std::cos(a), 300 + 195 * std::sin(a)}; };
  EXPECT(near(goal(Family::circle, 120, Vec{1, 2}), orbit(0.96)));
  EXPECT(near(goal(Family::circle, 120, {}, -1), orbit(-0.96)));
  EXPECT(near(goal(Family::rush, 120, Vec{1, 2}), {1, 2}));
  EXPECT(near(goal(Family::rush, 120), orbit(0.96)));
  EXPECT(near(goal(Family::weave, 60, {}, -1),
              {460 - 230 * std::sin(0.7), 300 + 140 * std::sin(1.4)}));
  EXPECT(near(goal(Family::bait_switch, 30), orbit(0.24)));
  EXPECT(near(goal(Family::bait_switch, 45), orbit(0.12)));
  EXPECT(near(goal(Family::bait_switch, 60), orbit(0)));
  EXPECT(near(goal(Family::bait_switch, 75), orbit(0.12)));
  EXPECT(goal(Family::cover, 29) == Vec{140, 100} && goal(Family::cover, 30) == Vec{460, 60});
  EXPECT(goal(Family::cover, 60) == Vec{780, 300} && goal(Family::cover, 90) == Vec{460, 540});
  EXPECT(goal(Family::cover, 120) == Vec{140, 100});
  EXPECT(near(goal(Family::reactive, 0, Vec{360, 300}), {570, 410}));
  EXPECT(near(goal(Family::reactive, 0, Vec{200, 300}), {460, 410}));
  EXPECT(near(goal(Family::reactive, 0, Vec{100, 300}, -1), {350, 190}));
  EXPECT(near(goal(Family::reactive, 120), orbit(0.96)));
}

inline void scripts_know_only_living_enemies_in_sight() {
  const World world(kBlock);
  const Vec self{280, 250};
  std::array enemies{Enemy(vanguard, 0, {420, 250}), Enemy(flanker, 0, {50, 250}),
                     Enemy(ranger, 0, {280, 450})};
  const auto decision = [&] { return decide(duel(Family::cover), 0, self, enemies, world); };
  EXPECT(decision().target == Vec{280, 450});
  enemies[ranger].health = 0;
  EXPECT(decision().target == Vec{50, 250});

  const auto dodges_aim = [&](Role role, int steps_left, double off_by) {
    enemies[role].wind_up_left = steps_left;
    enemies[role].aim = self + Vec{0, off_by};
    const bool dashes = decision().dashes;
    enemies[role].wind_up_left = 0;
    return dashes;
  };
  EXPECT(dodges_aim(flanker, 17, 50));
  EXPECT(!dodges_aim(flanker, 18, 50) && !dodges_aim(flanker, 17, 51));
  EXPECT(!dodges_aim(vanguard, 17, 0) && !dodges_aim(ranger, 17, 0));

  const auto dodges_shot = [&](Vec position) {
    enemies[ranger].shot = {position, {}, 10, 10};
    return decision().dashes;
  };
  EXPECT(!dodges_shot({184, 250}) && !dodges_shot({330, 195}) && dodges_shot({185, 250}));
  EXPECT(!decide(duel(Family::weave), 0, self, enemies, world).dashes);
}

inline void one_decision_in_forty_is_a_hesitation() {
  const World empty({});
  const std::array enemies{Enemy(vanguard, 0, {100, 300})};
  int hesitations = 0;
  for (int number = 0; number < 8000; ++number) {
    const Decision decision = decide(duel(), number, {460, 300}, enemies, empty);
    EXPECT((decision.direction == Vec{}) == !decision.target);
    hesitations += !decision.target;
  }
  EXPECT(hesitations > 160 && hesitations < 240);
}

inline void the_player_acts_on_what_it_saw_a_delay_ago() {
  Setup setup = duel(Family::rush);
  setup.pace = 1;
  setup.delay = 18;
  const World empty({});
  Player player(setup);
  std::array enemies{Enemy(vanguard, 0, {100, 300})};
  for (int step = 0; step < 30; ++step) {
    if (step == 1) enemies[0].position = {460, 100};
    player.act(step, setup, enemies, empty);
    // Seen to the west at step 0, and to the north at step 6.
    const Vec stride = step < 18 ? Vec{} : step < 24 ? Vec{-2.75, 0} : Vec{0, -2.75};
    EXPECT(near(player.body.stride, stride));
    EXPECT(player.shot_count == (step >= 18));
  }
  const double error = 0.24 * uniform(0, 1) - 0.12;
  EXPECT(near(player.shots[0].velocity, Vec{std::cos(error), std::sin(error)} * (-560.0 / 60)));
}

inline void a_vanguard_wears_down_a_motionless_player() {
  // Ready at step 60, it fires at 89. Its shot's 24th move, in step 112, ends 12 short.
  Fight fight(duel());
  EXPECT(player_after(112, fight).health == 100);
  EXPECT(player_after(113, fight).health == 88);
  // A reload and a wind-up take 51 + 29 steps, and the ninth hit kills.
  EXPECT(play(duel()) ==
         Outcome{.damage = 100, .steps = 113 + 8 * 80, .enemies = 1, .killed = 0, .witnesses = 1});
}

inline void four_hits_kill_an_enemy() {
  Setup setup = duel();
  setup.fire_interval = 0.5;
  setup.tactics[vanguard] = 0;
  setup.starts[1][0] = 360;
  // The player fires at steps 6, 36, 66 and 96, the last at point-blank range; the vanguard at 89.
  EXPECT(play(setup) ==
         Outcome{.damage = 12, .steps = 97, .enemies = 1, .killed = 1, .witnesses = 1});
}

inline void a_dash_is_fast_brief_and_rare() {
  Setup setup = duel(Family::reactive);
  const World empty({});
  Player player(setup);
  std::array enemies{Enemy(vanguard, 0, {200, 300})};
  for (int step = 0; step < 170; ++step) {
    enemies[0].shot = {player.body.position, {}, 10, 10};
    player.act(step, setup, enemies, empty);
    EXPECT(player.dashing == (step >= 6 && (step - 6) % 144 < 10));
    if (step == 16) EXPECT(near(player.body.position, {460, 300 + 550 / 6.0}));
  }
}

inline void shots_pass_through_a_dashing_player() {
  // The vanguard stands 10 north of a player whose way leads north, and fires south in step 89.
  Setup setup = duel(Family::cover);
  setup.turn_period = 100;
  setup.starts[0][0] = setup.starts[1][0] = 140;
  setup.starts[1][1] = 290;
  setup.tactics[vanguard] = 0;
  // Step 78 is the first look with under 0.3 s of wind-up left, so the dash begins in step 89.
  setup.delay = 11;
  Fight fight(setup);
  EXPECT(!player_after(89, fight).dashing);
  const Player& player = player_after(90, fight);
  const Shot& shot = fight.enemies()[0].shot;
  EXPECT(player.dashing && shot.flying() && within(shot.position, player.body.position, 16));
  EXPECT(player.health == 100);
}

inline void test_fights() {
  scripts_choose_their_goals();
  scripts_know_only_living_enemies_in_sight();
  one_decision_in_forty_is_a_hesitation();
  the_player_acts_on_what_it_saw_a_delay_ago();
  a_vanguard_wears_down_a_motionless_player();
  four_hits_kill_an_enemy();
  a_dash_is_fast_brief_and_rare();
  shots_pass_through_a_dashing_player();
}

}  // namespace testing
