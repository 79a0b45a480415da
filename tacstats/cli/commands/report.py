"""`tacstats report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tacstats.cli import options


def report(
    folder: options.Studies,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write DIR/<study>/report.EXT, not results/report.EXT."),
    ] = None,
    to: Annotated[Literal["html", "pdf", "docx"], typer.Option(help="The format.")] = "html",
) -> None:
    """Analyse studies afresh and render a report of each with Quarto."""
    from tacstats.analysis.pipeline import analyze_study
    from tacstats.cli import console, display
    from tacstats.evidence.study import find_studies, open_study, results_folder
    from tacstats.reporting.quarto import find_quarto
    from tacstats.reporting.report import write_report

    studies = [open_study(path) for path in find_studies(folder)]
    targets, quarto = [results_folder(study.folder, out) for study in studies], find_quarto()
    for study, target in zip(studies, targets, strict=True):
        with console.progress(f"Reading {study.name}") as progress:
            results = analyze_study(study, progress)
        console.say(f"Rendering {study.name}")
        path = write_report(study, results, target, to, quarto)
        display.show([*display.standing(results), f"The report is {display.safe(path)}"])
