"""How numbers and outcomes are put to readers, the same on the terminal and in reports."""

import math
import re
from collections.abc import Mapping
from typing import Any

LABEL_MEANINGS = {
    "unlocked": "Nothing shows that its protocol was fixed before its data were seen.",
    "development": "It uses development seeds or cached tables, and confirms nothing.",
    "post hoc": "Its protocol is not the one that the study was run under.",
}


def number(value: float | None, *, digits: int = 4, signed: bool = False) -> str:
    """Write a value to so many significant digits.

    >>> number(8.25, signed=True), number(123456.7), number(-math.inf), number(math.nan)
    ('+8.25', '123457', 'unbounded', 'unavailable')
    """
    if value is None or math.isnan(value):
        return "unavailable"
    if math.isinf(value):
        return "unbounded"
    whole_digits = len(f"{abs(value):.0f}") if abs(value) < 1e12 else 0
    return f"{value + 0.0:{'+' if signed and value else ''}.{max(digits, whole_digits)}g}"


def bounds(lower: float, upper: float, *, digits: int = 4) -> str:
    """Write an interval.

    >>> bounds(-math.inf, 4.25)
    '[unbounded, 4.25]'
    """
    if math.isnan(lower) or math.isnan(upper):
        return "unavailable"
    return f"[{number(lower, digits=digits)}, {number(upper, digits=digits)}]"


def gate_value(gate: Mapping[str, Any], *, digits: int = 4) -> str:
    """Write a gate's value, never rounded onto or across its threshold.

    >>> gate_value({"value": 2.99996, "threshold": 3, "margin": -0.00004})
    '2.99996'
    """
    value, threshold = gate["value"], gate["threshold"]
    while math.isfinite(value) and gate["margin"] and digits < 17:
        if (float(number(value, digits=digits)) - threshold) * (value - threshold) > 0:
            break
        digits += 1
    return number(value, digits=digits)


def gate_outcome(gate: Mapping[str, Any]) -> str:
    """Say whether a gate holds, and if not, whether the data settle it."""
    return "holds" if gate["holds"] else "missed (undecided)" if gate["undecided"] else "missed"


def inert_cell(text: str) -> str:
    """Text that no spreadsheet takes for a formula.

    >>> inert_cell("=1+1"), inert_cell("a=b")
    ("'=1+1", 'a=b')
    """
    return f"'{text}" if re.match(r"\s*[-=+@]|[\t\r]", text) else text
