// The game's constants. Distances are in pixels, speeds in pixels a second, durations in steps.
#pragma once

#include <array>

namespace arena {

inline constexpr double kWidth = 920;
inline constexpr double kHeight = 600;
inline constexpr int kStepsPerSecond = 60;

// The whole steps after which a duration has run out.
[[nodiscard]] constexpr int steps_in(double seconds) {
  // 0.35 s is 21 steps, whichever way the product rounds.
  const double steps = seconds * kStepsPerSecond - 1e-9;
  const int whole = static_cast<int>(steps);
  return whole < steps ? whole + 1 : whole;
}

inline constexpr int kTimeLimit = steps_in(26);
inline constexpr int kMaxWalls = 8;
inline constexpr double kClearance = 17;  // What a route keeps from walls and edges.
inline constexpr int kCellSize = 40;

struct ShotRules {
  double speed;
  int life;
  int damage;
  double hits_within;
};

struct PlayerRules {
  int health = 100;
  double radius = 13;
  double speed = 165;  // At a pace of 1.
  int reload = steps_in(0.23);
  ShotRules shot{.speed = 560, .life = steps_in(1.5), .damage = 18, .hits_within = 20};
  double dash_speed = 550;
  int dash_length = steps_in(0.16);
  int dash_period = steps_in(2.4);
};
inline constexpr PlayerRules kPlayer{};

// What all enemies share.
struct EnemyRules {
  int health = 72;
  double radius = 17;
  int replan_period = steps_in(0.35);
  int patrol_period = steps_in(6);
  int aim_lock = steps_in(0.22);  // The aim is fixed once fewer steps of wind-up are left.
  double stops_within = 17;
  double goal_margin = 45;
  double aim_margin = 15;
};
inline constexpr EnemyRules kEnemy{};

// Where an enemy walks and aims while it sees the player.
struct TacticRules {
  const char* name;
  double anticipation = 0;  // Seconds by which the goal runs ahead of the player.
  double short_by = 0;
  double to_the_left = 0;  // The enemy's own left, as it faces the player.
  bool leads_shots = false;
};
inline constexpr double kLeadSeconds = 0.22;  // Added to a leading shot's flight.

struct RoleRules {
  const char* name;
  double speed;
  double firing_range;
  int wind_up;
  int reload;
  int first_ready;
  ShotRules shot;
  std::array<TacticRules, 2> tactics;
};

inline constexpr int kRoleCount = 3;
inline constexpr std::array<RoleRules, kRoleCount> kRoles{{
    {.name = "vanguard",
     .speed = 106,
     .firing_range = 260,
     .wind_up = steps_in(0.48),
     .reload = steps_in(0.85),
     .first_ready = steps_in(1.0),
     .shot = {.speed = 480, .life = steps_in(0.65), .damage = 12, .hits_within = 16},
     .tactics = {{{.name = "rush", .anticipation = 0.7}, {.name = "hold", .short_by = 200}}}},
    {.name = "flanker",
     .speed = 121,
     .firing_range = 650,
     .wind_up = steps_in(0.48),
     .reload = steps_in(1.15),
     .first_ready = steps_in(1.5),
     .shot = {.speed = 480, .life = steps_in(1.6), .damage = 12, .hits_within = 16},
     .tactics = {{{.name = "flank_left", .short_by = 95, .to_the_left = 140},
                  {.name = "flank_right", .short_by = 95, .to_the_left = -140}}}},
    {.name = "ranger",
     .speed = 77,
     .firing_range = 650,
     .wind_up = steps_in(0.72),
     .reload = steps_in(1.35),
     .first_ready = steps_in(2.0),
     .shot = {.speed = 480, .life = steps_in(1.6), .damage = 12, .hits_within = 16},
     .tactics = {{{.name = "aim", .short_by = 275},
                  {.name = "lead", .short_by = 275, .leads_shots = true}}}},
}};

// What all scripted players share.
struct ScriptRules {
  int min_delay = 6;
  int max_delay = 18;
  int min_cadence = 6;
  int max_cadence = 10;
  double hesitation = 0.025;  // The share of decisions.
  double aim_error = 0.12;    // Radians, either way.
  double dodges_shot_within = 95;
  double dodges_aim_within = 50;
  int dodges_wind_up_under = steps_in(0.3);
};
inline constexpr ScriptRules kScript{};

enum class Family { circle, rush, weave, bait_switch, cover, reactive };

struct FamilyRules {
  const char* name;
  bool dashes;
};

// In the order of `Family`.
inline constexpr std::array<FamilyRules, 6> kFamilies{{
    {"circle", false},
    {"rush", false},
    {"weave", false},
    {"bait-switch", true},
    {"cover", true},
    {"reactive", true},
}};

}  // namespace arena
