"""Which rounds of a phase can be watched, and why each is there."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Detail:
    """How many rounds a page holds."""

    parts: int  # Round 1 is fixed, and so is the last round of each of this many equal parts.
    alarms: Literal["every phase", "stable phases", "no phase"]

    @property
    def rule(self) -> str:
        """The choice, put to a reader."""
        ends = {8: "each eighth", 4: "each quarter", 2: "each half"}.get(self.parts)
        fixed = f"the last of {ends}" if ends else "the last"
        return (
            f"The fixed rounds of a phase are the first and {fixed}, whatever happened in them. "
            f"Each arm's first alarm and next decision are added as diagnostics in {self.alarms}."
        )


# From the fullest to the thinnest. A page takes the first that fits.
DETAILS = (
    Detail(8, "every phase"),
    Detail(4, "every phase"),
    Detail(4, "stable phases"),
    Detail(2, "stable phases"),
    Detail(1, "stable phases"),
    Detail(1, "no phase"),
)


@dataclass(frozen=True)
class Round:
    """A round on the page. It is diagnostic unless it is fixed."""

    number: int
    fixed: bool
    reasons: list[str]


def choose_rounds(
    length: int,
    detail: Detail,
    *,
    first_alarms: Mapping[str, int],
    stable: bool,
    requested: Sequence[int] = (),
) -> list[Round]:
    """List a phase's rounds in order.

    Parameters
    ----------
    length, detail
        The phase's rounds, and how many of them to take.
    first_alarms
        The round of each arm's first alarm, for those that raised one.
    stable
        Whether the protocol declares that nothing changes in this phase.
    requested
        Rounds to add, where the phase is long enough.

    Examples
    --------
    >>> rounds = choose_rounds(64, Detail(2, "stable phases"), first_alarms={"a": 4}, stable=True)
    >>> [(shown.number, shown.fixed) for shown in rounds]
    [(1, True), (4, False), (5, False), (32, True), (64, True)]
    """
    fixed = {1, *(math.ceil(length * part / detail.parts) for part in range(1, detail.parts + 1))}
    reasons: dict[int, list[str]] = {number: [] for number in fixed}
    if detail.alarms == "every phase" or (stable and detail.alarms == "stable phases"):
        alarm = "first false alarm" if stable else "first alarm"
        for arm, number in first_alarms.items():
            reasons.setdefault(number, []).append(f"{alarm} of {arm}")
            reasons.setdefault(number + 1, []).append(f"next decision of {arm}")
    for number in set(requested) - fixed:
        reasons.setdefault(number, []).append("requested with --round")
    return [Round(n, n in fixed, reasons[n]) for n in sorted(reasons) if n <= length]
