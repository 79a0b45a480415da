// A shot in flight.
#pragma once

#include "geometry.hpp"

namespace arena {

struct Shot {
  Vec position;
  Vec velocity;   // Pixels a step.
  int life = 0;   // Steps left; zero once it is gone.
  int reach = 0;  // Moves left before it meets a wall or an edge.

  [[nodiscard]] static Shot fired(Vec from, Vec direction, const ShotRules& rules,
                                  const Obstacles& walls) {
    const Vec velocity = direction * (rules.speed / kStepsPerSecond);
    return {from, velocity, rules.life,
            static_cast<int>(walls.free_flight(from, velocity, rules.life))};
  }

  [[nodiscard]] bool flying() const { return life > 0; }

  // Moves a flying shot. Returns false when it was stopped on the way, and so cannot hit.
  bool advance() {
    if (reach-- == 0) {
      life = 0;
      return false;
    }
    position = position + velocity;
    --life;
    return true;
  }
};

}  // namespace arena
