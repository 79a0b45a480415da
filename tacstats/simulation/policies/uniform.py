"""The control that ignores all feedback."""

import numpy as np

from tacstats.simulation.policy import Feedback, Floats, Integers, Memory, Policy


class Uniform(Policy):
    """Every action is equally likely, always."""

    def blank(self) -> Memory:
        return {}

    def probabilities(self, context: Integers) -> Floats:
        return np.full((self.cases, self.actions), 1 / self.actions)

    def learn(self, feedback: Feedback) -> None:
        return None
