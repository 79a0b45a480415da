// The scripted player: a script that turns what it sees into decisions, and a body that obeys late.
#pragma once

#include <optional>

#include "enemies.hpp"

namespace arena {

// Draw `counter` of the SplitMix64 stream `key`, in [0, 1). Matches streams.py.
[[nodiscard]] double uniform(std::uint64_t key, std::uint64_t counter);

// Where a script wants to be at `step`, given where it saw itself and the nearest enemy.
[[nodiscard]] Vec script_goal(const Setup& setup, int step, Vec self, std::optional<Vec> enemy);

// A default one is a hesitation.
struct Decision {
  Vec direction;
  std::optional<Vec> target;
  bool dashes = false;
};

// What decision `number` makes of the present scene. It takes effect `delay` steps later.
[[nodiscard]] Decision decide(const Setup& setup, int number, Vec self,
                              std::span<const Enemy> enemies, const World& world);

struct Player {
  explicit Player(const Setup& setup);

  // Looks and obeys when each is due, then moves.
  void act(int step, const Setup& setup, std::span<const Enemy> enemies, const World& world);

  Target body;
  int health = kPlayer.health;
  bool dashing = false;  // In the last step.
  std::array<Shot, kPlayer.shot.life / kPlayer.reload + 1> shots;
  int shot_count = 0;  // The first so many of `shots` are in flight.

 private:
  void obey(int step, const Setup& setup, const World& world);

  // Decisions wait out the delay here, which is cheaper than keeping old scenes.
  std::array<Decision, kScript.max_delay / kScript.min_cadence + 1> pending_;
  int decided_ = 0;
  int obeyed_ = 0;
  int looks_at_ = 0;
  int obeys_at_;
  Mover mover_;
  Vec walk_stride_;
  Vec dash_stride_;
  int dash_ends_at_ = 0;
  int can_dash_at_ = 0;
  int can_fire_at_ = 0;
};

}  // namespace arena
