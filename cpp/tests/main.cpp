// Without arguments, runs the behaviour tests. With `FIGHTS JOBS`, plays the valid ones among raw
// records and writes every outcome, then each fight's frames and shots, for comparing builds.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>

#include "batch.hpp"
#include "recording.hpp"
#include "test_fights.hpp"

namespace {

template <typename Record>
void write(const std::vector<Record>& records) {
  std::cout.write(reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record));
}

int replay(const std::filesystem::path& path, int jobs) {
  std::vector<arena::Setup> setups(std::filesystem::file_size(path) / sizeof(arena::Setup));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(setups.data()), setups.size() * sizeof(arena::Setup));
  std::erase_if(setups, arena::check);
  write(arena::play_all(setups, jobs));
  for (const arena::Setup& setup : setups) {
    const arena::Recording recording = arena::record(setup);
    write(recording.frames);
    write(recording.shots);
  }
  return 0;
}

}  // namespace

int main(int count, char** arguments) {
  if (count == 3) return replay(arguments[1], std::stoi(arguments[2]));
  testing::test_space();
  testing::test_enemies();
  testing::test_fights();
  std::cout << testing::checks << " checks, " << testing::failures << " failed\n";
  return testing::failures > 0;
}
