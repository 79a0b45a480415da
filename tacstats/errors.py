"""The error that every layer raises for input it cannot use, and help with wording it."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the mend."""


def listing(items: Sequence[object], *, most: int = 8) -> str:
    """Join items for a message, counting those past `most`.

    >>> listing([1, 2, 3, 4], most=2)
    '1, 2 and 2 more'
    """
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggest(name: str, known: Iterable[object]) -> str:
    """Say which known names a wrong one resembles, and what the choices are.

    >>> suggest("frozn", ["online", "frozen"])
    "Did you mean 'frozen'? The choices are: frozen, online."
    """
    by_folded = {str(item).casefold(): str(item) for item in known}
    if not by_folded:
        return "There are none to choose from."
    near = [repr(by_folded[match]) for match in get_close_matches(name.casefold(), by_folded)]
    choices = f"The choices are: {listing(sorted(by_folded.values()), most=20)}."
    return f"Did you mean {' or '.join(near)}? {choices}" if near else choices
