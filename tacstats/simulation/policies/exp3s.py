"""Exp3.S: exponential weights that keep sharing a little with every action."""

from typing import Annotated

import numpy as np
from pydantic import Field

from tacstats.simulation.policy import (
    Feedback,
    Floats,
    Integers,
    Memory,
    Policy,
    Settings,
    Share,
    across_actions,
    explore,
    observed_cells,
)


class Exp3s(Policy):
    """`exploration` and `sharing` are the gamma and alpha of the usual statement."""

    class Parameters(Settings):
        exploration: Annotated[float, Field(gt=0, le=1)] = 0.3
        sharing: Share = 0.01

    def blank(self) -> Memory:
        return {"weight": np.full((self.cases, self.contexts, self.actions), 1 / self.actions)}

    def probabilities(self, context: Integers) -> Floats:
        return explore(self.in_context("weight", context), self.parameters.exploration)

    def learn(self, feedback: Feedback) -> None:
        rule = self.parameters
        cases, context, action, reward = observed_cells(feedback)
        estimate = (reward + 1) / 2 / self.probabilities(feedback.context)[cases, action]
        weight = self.memory["weight"][cases, context]
        weight[np.arange(len(cases)), action] *= np.exp(rule.exploration * estimate / self.actions)
        weight += np.e * rule.sharing / self.actions  # Of the old weights' sum, which is 1.
        self.memory["weight"][cases, context] = weight / across_actions(np.add, weight)
