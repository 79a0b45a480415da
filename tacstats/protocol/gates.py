"""Gate rules: parsing them, judging them, and the verdict that they add up to."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from tacstats.errors import InputError, suggest
from tacstats.tolerance import RELATIVE_TOLERANCE

Verdict = Literal["pass", "inconclusive", "fail"]

STATISTICS = ("n", "mean", "lower", "upper", "value")
LONGEST_RULE = 1000

_COMPARISON = re.compile(r"(?P<subject>.*[^<>=!])(?P<operator>[<>]=?)(?P<number>[^<>=]*)")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")


@dataclass(frozen=True)
class Rule:
    """A parsed gate, such as ``gain.lower > 0``."""

    quantity: str
    statistic: str
    operator: str
    threshold: float

    @property
    def wants_more(self) -> bool:
        """Whether larger values help the gate to hold."""
        return self.operator.startswith(">")


@dataclass(frozen=True)
class Estimate:
    """What gates can ask of a contrast, or (`value`) of a rate. NaN is "not computable"."""

    n: float = math.nan
    mean: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    value: float = math.nan
    scale: float = 0.0  # The largest absolute outcome involved, which sets the tolerance.


@dataclass(frozen=True)
class GateOutcome:
    """One judged gate."""

    rule: Rule
    value: float
    margin: float  # Distance from the threshold, positive on the side that holds.
    holds: bool
    undecided: bool  # Missed, but the data leave open which side the truth is on.


def parse_rule(text: str) -> Rule:
    """Read ``QUANTITY.STATISTIC OP NUMBER``. The text is never evaluated as code.

    Examples
    --------
    >>> parse_rule("gain.lower > -0.5")
    Rule(quantity='gain', statistic='lower', operator='>', threshold=-0.5)
    """
    if len(text) > LONGEST_RULE:
        raise InputError(f"a gate may have {LONGEST_RULE} characters at most; shorten its names")
    parts = _COMPARISON.fullmatch(text)
    quantity, _, statistic = parts["subject"].strip().rpartition(".") if parts else ("", "", "")
    if not parts or not quantity:
        raise InputError(
            f"{text!r} is not a gate. Write QUANTITY.STATISTIC, one of > >= < <=, and a number, "
            "as in 'gain.lower > 0'."
        )
    if statistic not in STATISTICS:
        raise InputError(f"{statistic!r} is not a statistic. {suggest(statistic, STATISTICS)}")
    number = parts["number"].strip()
    if not _NUMBER.fullmatch(number) or not math.isfinite(float(number)):
        raise InputError(f"{text!r} must end in one finite number, such as 0 or -0.5.")
    return Rule(quantity, statistic, parts["operator"], float(number))


def judge(rule: Rule, estimate: Estimate) -> GateOutcome:
    """Hold one rule against an estimate. Counts compare exactly, other values with tolerance."""
    value = float(getattr(estimate, rule.statistic))
    tolerance = 0.0 if rule.statistic in ("n", "value") else RELATIVE_TOLERANCE * estimate.scale
    margin = value - rule.threshold if rule.wants_more else rule.threshold - value
    if abs(margin) <= tolerance:
        margin = 0.0
    holds = margin >= 0 if rule.operator.endswith("=") else margin > 0
    straddled = (
        rule.statistic in ("lower", "upper")
        and estimate.lower - tolerance <= rule.threshold <= estimate.upper + tolerance
    )
    return GateOutcome(rule, value, margin, holds, not holds and (math.isnan(value) or straddled))


def verdict_of(gates: Iterable[GateOutcome]) -> Verdict:
    """Combine gates: too few seeds, or only undecided misses, is inconclusive."""
    missed = [gate for gate in gates if not gate.holds]
    if not missed:
        return "pass"
    if any(gate.rule.statistic == "n" for gate in missed) or all(g.undecided for g in missed):
        return "inconclusive"
    return "fail"
