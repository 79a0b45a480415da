// Many fights on many threads.
#pragma once

#include <vector>

#include "fight.hpp"

namespace arena {

// Plays every record, on at most `jobs` threads. The outcomes do not depend on `jobs`.
// The records must pass `check`.
[[nodiscard]] std::vector<Outcome> play_all(std::span<const Setup> setups, std::size_t jobs);

}  // namespace arena
