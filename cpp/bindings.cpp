// tacstats.simulation._core: checks records and carries arrays. It holds no rule of the game.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <cstring>
#include <string>

#include "batch.hpp"
#include "recording.hpp"

namespace py = pybind11;
using namespace arena;

namespace {

using Setups = py::array_t<Setup, py::array::c_style>;

// A copy is aligned, and no other thread can change it between the check and the fight.
std::vector<Setup> checked_copy(const Setups& fights) {
  std::vector<Setup> setups(fights.size());
  if (!setups.empty()) std::memcpy(setups.data(), fights.py::array::data(), fights.nbytes());
  for (std::size_t i = 0; i < setups.size(); ++i) {
    if (const char* fault = check(setups[i])) {
      throw py::value_error("Fight " + std::to_string(i) + " cannot be played: " + fault + ".");
    }
  }
  return setups;
}

template <typename Record>
py::array_t<Record> to_array(const std::vector<Record>& records) {
  return py::array_t<Record>(records.size(), records.data());
}

py::array_t<Outcome> play_fights(const Setups& fights, std::size_t jobs) {
  const std::vector<Setup> setups = checked_copy(fights);
  std::vector<Outcome> outcomes;
  {
    py::gil_scoped_release released;
    outcomes = play_all(setups, jobs);
  }
  return to_array(outcomes);
}

py::tuple record_fight(const Setups& fight) {
  if (fight.size() != 1) throw py::value_error("Exactly one fight can be recorded at a time.");
  const Recording recording = record(checked_copy(fight).front());
  return py::make_tuple(to_array(recording.frames), to_array(recording.shots),
                        to_array(std::vector{recording.outcome}));
}

template <typename Table>
py::tuple names_in(const Table& table) {
  py::list names;
  for (const auto& row : table) names.append(row.name);
  return py::tuple(names);
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  PYBIND11_NUMPY_DTYPE(Setup, pace, fire_interval, turn_period, orbit_radius, start_angle,
                       noise_key, walls, starts, wall_count, family, direction, delay, cadence,
                       tactics);
  PYBIND11_NUMPY_DTYPE(Outcome, damage, steps, enemies, killed, witnesses);
  PYBIND11_NUMPY_DTYPE(Frame, positions, aims, wind_up, health, dashing);
  PYBIND11_NUMPY_DTYPE(ShotFrame, frame, side, shooter, x, y, vx, vy);

  py::dict tactics;
  for (const RoleRules& role : kRoles) tactics[role.name] = names_in(role.tactics);
  module.attr("TACTICS") = tactics;
  module.attr("FAMILIES") = names_in(kFamilies);
  module.attr("FIGHT") = py::dtype::of<Setup>();
  module.attr("ABSENT") = kAbsent;
  module.attr("WIDTH") = static_cast<int>(kWidth);
  module.attr("HEIGHT") = static_cast<int>(kHeight);
  module.attr("STEPS_PER_SECOND") = kStepsPerSecond;
  module.attr("PLAYER_RADIUS") = static_cast<int>(kPlayer.radius);
  module.attr("ENEMY_RADIUS") = static_cast<int>(kEnemy.radius);
  module.attr("MAX_WALLS") = kMaxWalls;
  module.attr("WALL_GAP") = kWallGap;
  module.attr("WALL_MARGIN") = kWallMargin;
  module.attr("SOURCE_HASH") = ARENA_SOURCE_HASH;

  module.def("play", play_fights, py::arg("fights").noconvert(), py::arg("jobs"));
  module.def("record", record_fight, py::arg("fight").noconvert());
}
