"""`tacstats simulate`: play a protocol and write its study folder."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tacstats.cli import options


def simulate(
    protocol: Annotated[
        str, typer.Argument(metavar="PROTOCOL", help="A protocol file, or a shipped study's name.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new study folder.")],
    development: Annotated[
        bool, typer.Option("--development", help="Play the development seeds.")
    ] = False,
    jobs: options.Jobs = None,
    tables: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Take seeds and outcomes from this action table. The study is development.",
        ),
    ] = None,
    scheduler: options.Scheduler = None,
    policy: options.Policies = None,
    batch_seeds: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Seeds in a batch. It never changes a row."),
    ] = None,
) -> None:
    """Play a protocol and write its locked study folder.

    Nothing is overwritten. After an interruption, the same command resumes.
    """
    from tacstats.cli.console import plain, progress, say
    from tacstats.simulation import study
    from tacstats.simulation.kinds import parse_supplied

    supplied = parse_supplied(policy or [])
    if supplied:
        sys.path.append(str(Path.cwd()))  # Last, so that no file here stands in for a library.
    manifest = study.simulate(
        protocol,
        out,
        development=development,
        tables=tables,
        policies=supplied,
        jobs=jobs,
        scheduler=scheduler,
        batch_seeds=batch_seeds,
        progress=progress,
    )
    counts = manifest.counts
    assert counts is not None
    if not counts.learning_fights + counts.cached_fights:
        say("No candidate met [admission], so no policy played.")
    played = (
        f"{counts.cached_fights:,} cached fights"
        if tables
        else f"{counts.admission_fights:,} admission fights, {counts.learning_fights:,} learning "
        f"fights, {counts.steps:,} physics steps"
    )
    print(plain(f"Wrote {out}{' (development)' if manifest.development else ''}: {played}."))
