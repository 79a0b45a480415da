"""`[simulation.groups]`: who fights whom, and how the situations of a candidate differ."""

from typing import Annotated, Literal

from pydantic import Field

from tacstats.protocol.base import Label, Labels, Section


class Situation(Section):
    """What the player does and where. "by-parity" is -1 or sparse for even candidates."""

    player: str
    player_from_16: str | None = None  # Takes over in the second half of each 32 candidates.
    direction: Literal[1, -1, "by-parity"] = 1
    layout: Literal["sparse", "dense", "by-parity"] = "by-parity"


class Group(Section):
    """One population of candidates."""

    enemies: Labels
    situations: Annotated[dict[Label, Situation], Field(min_length=1)]
    candidates: Annotated[int, Field(ge=1, le=100_000)] = 32
    # From this candidate on, walls are drawn afresh in the style of the situation's layout.
    generated_from: Annotated[int, Field(ge=0)] | None = None
