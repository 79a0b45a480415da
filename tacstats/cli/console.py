"""Writing to the terminal, where users' text must stay text."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Control and text-direction characters, which a terminal would obey.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

# Takes the work done so far and the total.
Progress = Callable[[int, int], None]


def plain(text: str) -> str:
    r"""Spell out the characters that a terminal would act on.

    >>> plain("a\x1b[2Jb")
    'a\\x1b[2Jb'
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def safe(text: object) -> str:
    """Users' text on one line, with nothing in it that a terminal would obey."""
    return plain(str(text)).replace("\n", "\\n")


def say(text: str) -> None:
    """Tell the user about progress, apart from the results."""
    print(plain(text), file=sys.stderr)


@contextmanager
def progress(label: str) -> Iterator[Progress]:
    """Show progress on stderr: a bar on a terminal, else a line for each tenth."""
    if not sys.stderr.isatty():
        tenths = 0

        def log(done: int, total: int) -> None:
            nonlocal tenths
            if (reached := 10 * done // max(total, 1)) > tenths:
                tenths = reached
                say(f"{label}: {done:,} of {total:,}")

        yield log
        return
    from rich import console, markup
    from rich import progress as bars

    with bars.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(markup.escape(plain(label)), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
