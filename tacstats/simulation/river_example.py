"""An example of a wrapped policy: River's epsilon-greedy bandit (`pip install river`).

Use it with ``--policy greedy=tacstats.simulation.river_example:RiverGreedy``.
"""

from importlib import import_module


class RiverGreedy:
    """One River bandit for each context, over means that fade."""

    def __init__(
        self, actions: int, contexts: int, epsilon: float = 0.1, fading: float = 0.3
    ) -> None:
        bandit, stats = import_module("river.bandit"), import_module("river.stats")
        self.actions, self.epsilon = range(actions), epsilon
        # River would explore with its own random numbers, at odds that it does not report. So it
        # is asked for its greedy choice alone, and the exploring is stated as probabilities.
        self.bandits = [
            bandit.EpsilonGreedy(epsilon=0, reward_obj=stats.EWMean(fading), seed=0)
            for _ in range(contexts)
        ]

    def probabilities(self, context: int) -> list[float]:
        """The chance of each action."""
        greedy = self.bandits[context].pull(self.actions)
        floor = self.epsilon / len(self.actions)
        return [floor + (1 - self.epsilon) * (action == greedy) for action in self.actions]

    def learn(self, context: int, action: int, reward: float) -> None:
        """Take in one observed reward."""
        self.bandits[context].update(action, reward)
