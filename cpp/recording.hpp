// Every frame of one fight, for a viewer.
#pragma once

#include <vector>

#include "fight.hpp"

namespace arena {

// The bodies after some number of steps. NaN marks what does not apply.
struct Frame {
  double positions[kBodyCount][2];
  double aims[kBodyCount][2];
  double wind_up[kBodyCount];  // The share done, from 0 to just under 1.
  std::int32_t health[kBodyCount];
  std::int64_t dashing;
};

// One shot in one frame.
struct ShotFrame {
  std::int32_t frame;
  std::int16_t side;     // 0 for the player's, 1 for the enemies'.
  std::int16_t shooter;  // The body that fired it.
  double x;
  double y;
  double vx;  // Pixels a step.
  double vy;
};

struct Recording {
  std::vector<Frame> frames;  // The start, and then one after each step.
  std::vector<ShotFrame> shots;
  Outcome outcome;
};

// Plays one fight, as `play` does. The record must pass `check`.
[[nodiscard]] Recording record(const Setup& setup);

}  // namespace arena
