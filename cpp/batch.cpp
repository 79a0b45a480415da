#include "batch.hpp"

#include <atomic>
#include <future>

namespace arena {

std::vector<Outcome> play_all(std::span<const Setup> setups, std::size_t jobs) {
  // Fights differ tenfold in length, so threads take small chunks as they come free.
  constexpr std::size_t kChunk = 8;
  constexpr std::size_t kMaxThreads = 256;
  std::vector<Outcome> outcomes(setups.size());
  std::atomic<std::size_t> taken = 0;
  const auto work = [&] {
    for (std::size_t first; (first = taken.fetch_add(kChunk)) < setups.size();) {
      const std::size_t end = std::min(first + kChunk, setups.size());
      for (std::size_t i = first; i < end; ++i) outcomes[i] = play(setups[i]);
    }
  };
  const std::size_t threads = std::min({jobs, setups.size() / kChunk, kMaxThreads});
  // These futures join when destroyed, so failing to start a thread unwinds safely.
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < threads; ++i) others.push_back(std::async(std::launch::async, work));
  work();
  for (auto& other : others) other.get();
  return outcomes;
}

}  // namespace arena
