"""Discounted Thompson sampling with Gaussian beliefs."""

import numpy as np
from scipy.special import ndtr

from tacstats.simulation.policy import (
    Feedback,
    Floats,
    Integers,
    Memory,
    Policy,
    Positive,
    Settings,
    Share,
    explore,
    observed_cells,
)

# Cutting the line at these distances from every belief's mean, in its standard deviations,
# leaves pieces on which all beliefs are smooth, however much their widths differ.
_CUTS = np.array([-7.0, -4.0, -2.0, 0.0, 2.0, 4.0, 7.0])
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


def chance_of_best(mean: Floats, deviation: Floats) -> Floats:
    """The probability that each of a case's independent normal variables is the largest.

    Exact for two variables; by Gauss-Legendre quadrature, to about 1e-8, for more.

    >>> chance_of_best(np.zeros((1, 4)), np.ones((1, 4))).round(8)
    array([[0.25, 0.25, 0.25, 0.25]])
    """
    if mean.shape[1] == 2:
        lead = (mean[:, 0] - mean[:, 1]) / np.hypot(deviation[:, 0], deviation[:, 1])
        return np.stack([ndtr(lead), ndtr(-lead)], axis=1)
    mean, deviation = mean[:, :, None], deviation[:, :, None]
    cuts = np.sort((mean + deviation * _CUTS).reshape(len(mean), -1))
    middle, radius = (cuts[:, 1:] + cuts[:, :-1]) / 2, np.diff(cuts) / 2
    chance = np.zeros(mean.shape[:2])
    for node, weight in zip(_NODES, _WEIGHTS, strict=True):
        z = ((middle + radius * node)[:, None] - mean) / deviation
        below = np.maximum(ndtr(z), 1e-300)
        density = np.exp(-z * z / 2) / (deviation * np.sqrt(2 * np.pi))
        others_below = below.prod(axis=1, keepdims=True) / below
        chance += weight * (radius[:, None] * density * others_below).sum(axis=2)
    return chance


class DiscountedThompson(Policy):
    """Plays each action as often as a draw from its belief would be the highest."""

    class Parameters(Settings):
        discount: Share = 0.9
        noise: Positive = 0.3
        prior_weight: Positive = 0.25
        exploration: Share = 0.0

    def blank(self) -> Memory:
        shape = (self.cases, self.contexts, self.actions)
        return {"discounted_total": np.zeros(shape), "discounted_count": np.zeros(shape)}

    def probabilities(self, context: Integers) -> Floats:
        rule = self.parameters
        weight = self.in_context("discounted_count", context) + rule.prior_weight
        mean = self.in_context("discounted_total", context) / weight
        return explore(chance_of_best(mean, rule.noise / np.sqrt(weight)), rule.exploration)

    def learn(self, feedback: Feedback) -> None:
        cases, context, action, reward = observed_cells(feedback)
        for name, gain in (("discounted_total", reward), ("discounted_count", 1)):
            self.memory[name][cases, context] *= self.parameters.discount
            self.memory[name][cases, context, action] += gain
