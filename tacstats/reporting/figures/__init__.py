"""Figures of a study's results, as Matplotlib figures.

Each function takes the `Results` of `tacstats.analyze` or `tacstats.compare`, touches neither
pyplot nor `rcParams`, and raises `InputError` when there is nothing to draw.

Examples
--------
>>> import pandas as pd
>>> import tacstats
>>> from tacstats.reporting import figures
>>> scores = pd.DataFrame({"seed": [1, 2, 3, 4] * 2, "arm": ["a"] * 4 + ["b"] * 4})
>>> scores["score"] = [7, 19, 32, 46, 10, 20, 30, 40]
>>> figure = figures.forest(tacstats.compare(scores, treatment="a", control="b"))
>>> figure.axes[0].get_xlabel()
'Difference in score'
"""

from tacstats.reporting.figures.admission import admission_funnel
from tacstats.reporting.figures.contrasts import forest, paired_differences, posteriors
from tacstats.reporting.figures.rounds import (
    alarm_timeline,
    cumulative_regret,
    learning_curves,
    recovery_curves,
)

__all__ = [
    "admission_funnel",
    "alarm_timeline",
    "cumulative_regret",
    "forest",
    "learning_curves",
    "paired_differences",
    "posteriors",
    "recovery_curves",
]
