"""The analysis sections of a protocol, each checked on its own."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from tacstats.inference.methods import MAX_RESAMPLES, Method
from tacstats.protocol.base import Label, Labels, Section, distinct
from tacstats.protocol.gates import Rule, parse_rule

REGRET_METRICS = ("realized_regret", "expected_regret", "distribution_regret")
RECOVERY_METRIC = "restricted_checks"
DEFAULT_FAMILY = "default"


def _ascending(pair: list[float]) -> list[float]:
    if len(pair) != 2 or pair[0] > pair[1]:
        raise ValueError("write two numbers, the smaller first")
    return pair


def _gate(text: str) -> str:
    parse_rule(text)
    return text


Round = Annotated[int, Field(ge=0, lt=2**53)]


class Data(Section):
    """How to read the tables."""

    outcome: Label = "damage"
    unit: str = ""
    goal: Literal["max", "min"] = "max"
    groups: Labels | None = None
    columns: dict[str, Label] = {}
    incomplete: Literal["refuse", "drop"] = "refuse"
    uneven_rounds: bool = False

    @property
    def sign(self) -> int:
        """The factor that makes a larger outcome the better one."""
        return 1 if self.goal == "max" else -1


class Admission(Section):
    """The gaps by which a candidate's best action must change."""

    outcome_gap: Annotated[float, Field(ge=0)]
    reward_gap: Annotated[float, Field(ge=0)] | None = None


class Family(Section):
    """Contrasts that share an error rate and an interval method."""

    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    correction: Literal["bonferroni", "none"] = "bonferroni"
    method: Method = "envelope"
    resamples: Annotated[int, Field(ge=1, le=MAX_RESAMPLES)] | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    exploratory: bool = False

    @field_validator("alpha")
    @classmethod
    def _not_a_level(cls, alpha: float) -> float:
        if alpha > 0.5:
            raise ValueError(f"alpha is the error rate, not the level; write {1 - alpha:.3g}")
        return alpha

    def level(self, size: int) -> float:
        """The confidence level of each of `size` intervals."""
        return 1 - self.alpha / (max(size, 1) if self.correction == "bonferroni" else 1)


class Contrast(Section):
    """A seed-paired difference, treatment less control."""

    treatment: Label
    control: Label
    family: str = DEFAULT_FAMILY
    groups: Labels | None = None
    phases: Labels | None = None
    metric: str | None = None
    rounds: Annotated[list[Round], AfterValidator(_ascending)] | None = None
    recovery: str | None = None
    rope: Annotated[list[float], AfterValidator(_ascending)] | None = None

    @property
    def span(self) -> tuple[int, ...] | None:
        """The first and last round that count, or None for all."""
        return tuple(self.rounds) if self.rounds else None

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.treatment == self.control:
            raise ValueError(f"treatment and control are both {self.control!r}; name two arms")
        if self.metric == RECOVERY_METRIC and self.rounds:
            raise ValueError(f"{RECOVERY_METRIC} counts whole windows; remove `rounds`")
        if self.metric != RECOVERY_METRIC and self.recovery:
            raise ValueError(f'`recovery` needs metric = "{RECOVERY_METRIC}"')
        return self


class Rate(Section):
    """How often a true-or-false column is true."""

    column: Label
    arm: Label
    groups: Labels | None = None
    phases: Labels | None = None
    per: Annotated[float, Field(ge=1e-12, le=1e12)] = 1


class Recovery(Section):
    """When a policy counts as having recovered from a change."""

    groups: Labels | None = None
    phases: Labels | None = None
    after: Label | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] = 0.35
    consecutive: Annotated[int, Field(ge=1, lt=2**31)] = 3


class Detection(Section):
    """Which arms have a detector, and the rounds at which the world changed."""

    arms: Labels
    groups: Labels | None = None
    changes: Annotated[
        dict[Label, Annotated[list[Round], AfterValidator(distinct)]], Field(min_length=1)
    ]


class Decision(Section):
    """Gates that must all hold, judged in each group."""

    groups: Labels | None = None
    gates: dict[str, Annotated[str, AfterValidator(_gate)]] = Field({}, validate_default=True)

    @field_validator("gates")
    @classmethod
    def _has_gates(cls, gates: dict[str, str]) -> dict[str, str]:
        if not gates:
            raise ValueError('a decision needs a gate, such as "helps" = "gain.lower > 0"')
        return gates

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """The parsed gates, by label."""
        return {label: parse_rule(text) for label, text in self.gates.items()}
