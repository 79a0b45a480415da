// One fight, step by step.
#pragma once

#include "player.hpp"

namespace arena {

// What happened. Flat and without padding: NumPy holds arrays of these.
struct Outcome {
  std::int16_t damage;  // The HP that the player lost.
  std::int16_t steps;
  std::int8_t enemies;  // Present at the start.
  std::int8_t killed;
  std::int16_t witnesses;  // Enemies that saw the player at some time.

  friend bool operator==(const Outcome&, const Outcome&) = default;
};

// The whole state of a fight. A copy plays on exactly as the original does.
class Fight {
 public:
  // The record must pass `check`.
  explicit Fight(const Setup& setup);

  [[nodiscard]] bool over() const {
    return steps_ == kTimeLimit || player_.health == 0 || killed_ == enemy_count_;
  }

  // Moves the player, then the enemies, then the shots.
  void step();

  [[nodiscard]] int steps() const { return steps_; }
  [[nodiscard]] const Player& player() const { return player_; }
  // Those present, dead or alive, in the order of their roles.
  [[nodiscard]] std::span<const Enemy> enemies() const {
    return std::span(enemies_).first(enemy_count_);
  }
  [[nodiscard]] Outcome outcome() const;

 private:
  void move_player_shots();
  void hit_an_enemy(Shot& shot);
  void move_enemy_shot(Enemy& enemy);

  Setup setup_;
  World world_;
  Player player_;
  std::array<Enemy, kRoleCount> enemies_;
  int enemy_count_ = 0;
  int killed_ = 0;
  int steps_ = 0;
};

// Plays one fight. The outcome depends on the record alone, which must pass `check`.
[[nodiscard]] Outcome play(const Setup& setup);

}  // namespace arena
