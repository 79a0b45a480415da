// Four floats at once, in the vector extension that GCC and Clang offer on every platform.
// Each lane rounds as a lone float would.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace arena {

using Lanes = float __attribute__((vector_size(16)));
using LaneBits = std::int32_t __attribute__((vector_size(16)));  // What comparing `Lanes` gives.

[[nodiscard]] inline Lanes in_all_lanes(double value) {
  const float single = static_cast<float>(value);
  return Lanes{single, single, single, single};
}

[[nodiscard]] inline Lanes magnitude(Lanes values) {
  return std::bit_cast<Lanes>(std::bit_cast<LaneBits>(values) & INT32_MAX);
}

[[nodiscard]] inline bool any(LaneBits truths) {
  const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(truths);
  return (low | high) != 0;
}

}  // namespace arena
