"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _column(meaning: str) -> Any:
    return typer.Option(metavar="COLUMN", help=meaning)


Studies = Annotated[Path, typer.Argument(metavar="DIR", help="A study, or a folder of studies.")]
TableFiles = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="A table, or one log for each run.")
]
OutcomeColumn = Annotated[str | None, _column("What was scored.")]
ArmColumn = Annotated[
    str | None, _column("The policy or variant; @text is a file's name, less its number.")
]
SeedColumn = Annotated[
    str | None, _column("The independent run; @number is the number in a file's name.")
]
GroupColumn = Annotated[str | None, _column("The population, task or environment.")]
RoundColumn = Annotated[str | None, _column("The step within a run.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, max=4096, metavar="N", help="Cores to use. Default: all.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Send batches to this Dask scheduler.")
]
Policies = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=module:Class",
        help="A class that you trust, for policies of the kind NAME. May be repeated.",
    ),
]


def column_hint(role: str) -> str:
    """How to name a role's column on the command line."""
    return f"--{role} COLUMN"
