// One enemy: what it remembers, where it walks and when it fires.
#pragma once

#include "setup.hpp"
#include "shots.hpp"

namespace arena {

// What an enemy can see of the player.
struct Target {
  Vec position;
  Vec stride;  // The last step's actual displacement.
};

// Where a tactic sends an enemy that sees the player, before margins and walls.
[[nodiscard]] Vec tactical_goal(const TacticRules& tactic, Vec from, const Target& player);

struct Enemy {
  Enemy() = default;
  Enemy(int role_index, int tactic_index, Vec start);

  [[nodiscard]] bool alive() const { return health > 0; }

  // Looks, replans when due, and then either works on a shot or walks.
  void act(int step, const Target& player, const World& world);

  int role = 0;
  const RoleRules* rules = nullptr;
  const TacticRules* tactic = nullptr;
  Vec position;
  int health = 0;
  bool saw_player = false;  // At any time.
  int wind_up_left = 0;     // Steps until it fires; zero when not winding up.
  Vec aim;                  // Meaningful during a wind-up.
  Shot shot;                // A shot is gone before the next is fired.

 private:
  bool look(const Target& player, const World& world);
  [[nodiscard]] Vec recall(const World& world);
  void choose_goal(int step, bool sees, const Target& player, const World& world);
  void take_aim(const Target& player);
  void wind_up(int step, bool sees, const Target& player, const World& world);
  void walk(const World& world);

  double stride_length_ = 0;
  int loaded_at_ = 0;
  int replans_at_ = 0;
  Vec last_seen_;
  // While it reloads, sight matters only if the next replan finds the player hidden. So those steps
  // are noted here, oldest first, and checked only then.
  struct Glance {
    Vec from;
    Vec at;
  };
  std::array<Glance, kEnemy.replan_period> glances_;
  int glance_count_ = 0;
  Mover mover_;
  Vec stride_;
  bool on_course_ = false;  // Whether `stride_` still points at the next waypoint.
  Route route_;
  bool routed_ = false;  // A route is found only once the enemy is free to walk it.
};

}  // namespace arena
