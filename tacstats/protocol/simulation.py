"""`[simulation]`: the seeds, populations, policies, phases and arms of a simulated study."""

from tacstats.protocol.base import Section


class Simulation(Section):
    seeds: list[int]
    development_seeds: list[int] = []

    @property
    def seed_list(self) -> list[int]:
        return self.seeds

    @property
    def development_seed_list(self) -> list[int]:
        return self.development_seeds

    @property
    def preselected_seed(self) -> int:
        return self.seeds[0]
