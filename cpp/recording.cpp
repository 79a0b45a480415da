#include "recording.hpp"

#include <limits>

namespace arena {
namespace {

constexpr double kNothing = std::numeric_limits<double>::quiet_NaN();

void store(double (&pair)[2], Vec point) {
  pair[0] = point.x;
  pair[1] = point.y;
}

Frame frame_of(const Fight& fight) {
  Frame frame{};
  for (int body = 0; body < kBodyCount; ++body) {
    store(frame.positions[body], {kNothing, kNothing});
    store(frame.aims[body], {kNothing, kNothing});
    frame.wind_up[body] = kNothing;
  }
  store(frame.positions[0], fight.player().body.position);
  frame.health[0] = fight.player().health;
  frame.dashing = fight.player().dashing;
  for (const Enemy& enemy : fight.enemies()) {
    const int body = 1 + enemy.role;
    store(frame.positions[body], enemy.position);
    frame.health[body] = enemy.health;
    if (!enemy.alive() || enemy.wind_up_left == 0) continue;
    store(frame.aims[body], enemy.aim);
    frame.wind_up[body] = 1 - static_cast<double>(enemy.wind_up_left) / enemy.rules->wind_up;
  }
  return frame;
}

void capture(const Fight& fight, Recording& recording) {
  recording.frames.push_back(frame_of(fight));
  const auto add = [&](const Shot& shot, int body) {
    recording.shots.push_back({fight.steps(), body > 0, static_cast<std::int16_t>(body),
                               shot.position.x, shot.position.y, shot.velocity.x, shot.velocity.y});
  };
  for (int i = 0; i < fight.player().shot_count; ++i) add(fight.player().shots[i], 0);
  for (const Enemy& enemy : fight.enemies()) {
    if (enemy.shot.flying()) add(enemy.shot, 1 + enemy.role);
  }
}

}  // namespace

Recording record(const Setup& setup) {
  Recording recording{};
  Fight fight(setup);
  capture(fight, recording);
  while (!fight.over()) {
    fight.step();
    capture(fight, recording);
  }
  recording.outcome = fight.outcome();
  return recording;
}

}  // namespace arena
