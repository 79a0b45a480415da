"""The learner of the original studies: a softmax over slowly fading scores."""

import numpy as np

from tacstats.simulation.policy import (
    Feedback,
    Floats,
    Integers,
    Mask,
    Memory,
    Policy,
    Positive,
    Settings,
    Share,
    Signals,
    across_actions,
    explore,
)

CELLS = ("score", "samples")


class Reference(Policy):
    """One cell, a score and a sample count, for each context and action."""

    class Parameters(Settings):
        exploration: Share = 0.16
        temperature: Positive = 0.3
        decay: Share = 0.975
        learning_rate: Share = 0.22
        largest_step: Positive = 0.16

    def blank(self) -> Memory:
        shape = (self.cases, self.contexts, self.actions)
        return {"score": np.zeros(shape), "samples": np.zeros(shape, np.int64)}

    def probabilities(self, context: Integers) -> Floats:
        scaled = self.in_context("score", context) / self.parameters.temperature
        weights = np.exp(scaled - across_actions(np.maximum, scaled))
        return explore(weights, self.parameters.exploration)

    def learn(self, feedback: Feedback) -> Signals | None:
        rule, score = self.parameters, self.memory["score"]
        chosen = self.chosen_cells(feedback)
        target = score * rule.decay
        faded = target.take(chosen)
        target.put(chosen, faded + rule.learning_rate * (feedback.reward - faded))
        step = np.minimum(np.maximum(target - score, -rule.largest_step), rule.largest_step)
        step[~feedback.observed] = 0
        score += step
        samples = self.memory["samples"]
        samples.put(chosen, samples.take(chosen) + feedback.observed)
        return None

    def reset(self, cases: Mask) -> None:
        for name in CELLS:
            self.memory[name][cases] = 0

    def chosen_cells(self, feedback: Feedback) -> Integers:
        """Each case's chosen cell, as an index into the flattened cells."""
        return (self.rows * self.contexts + feedback.context) * self.actions + feedback.action
