"""The `tacstats` command."""

import atexit
import gc
import os
import pkgutil
import sys
from importlib import import_module

import typer

from tacstats.cli import commands
from tacstats.errors import InputError

BAD_INPUT = 2


def build_app() -> typer.Typer:
    """Gather the commands. Each imports what it needs only when it runs."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        app.command()(getattr(import_module(f"{commands.__name__}.{module.name}"), module.name))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    if arguments is None:
        _tune_own_process()
    try:
        build_app()(arguments, prog_name="tacstats")
    except InputError as error:
        from tacstats.cli.console import plain

        print(f"Error: {plain(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)


def _tune_own_process() -> None:
    # Our matrix products are small, and BLAS's idle threads would spin beside the arena's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage, and a last sweep of them frees nothing.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _root(
    context: typer.Context,
    version: bool = typer.Option(False, "--version", help="Print the version and exit."),
) -> None:
    """Paired statistics, gate decisions and reports for experiments on adaptive policies.

    Exit status: 0 done, whatever the verdicts; 1 a check found a mismatch; 2 bad input.
    """
    if version:
        from importlib import metadata

        print(metadata.version("tacstats"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
