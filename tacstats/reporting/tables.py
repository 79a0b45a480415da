"""A table of results, as Markdown, LaTeX and CSV."""

import csv
import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tacstats.reporting import text
from tacstats.reporting.phrases import Record

MOST_ROWS = 300
_PAGE_CHARACTERS = 126  # About what fits across a page in a table's type.
_LONGEST_WORD = 24  # A longer word is given no more room than this, and may be broken.
_CELL_PADDING = 3


@dataclass(frozen=True)
class Column:
    """A heading, and how to write a record's cell."""

    heading: str
    cell: Callable[[Record], object]
    numeric: bool = False
    leading: bool = False  # Written only where it, or a column before it, changes.
    strong: Callable[[Record], bool] | None = None


def label(heading: str, field: str, *, leading: bool = False) -> Column:
    """A column that shows one field as it is."""
    return Column(heading, lambda record: record[field], leading=leading)


def value(heading: str, field: str, write: Callable[..., str]) -> Column:
    """A column of numbers."""
    return Column(heading, lambda record: write(record[field]), numeric=True)


@dataclass(frozen=True)
class Table:
    """Records, and the columns that readers see of them.

    A caption never holds users' text, because Quarto reads attributes out of captions.
    """

    key: str
    caption: str
    columns: Sequence[Column]
    records: Sequence[Record]
    complete: bool = False  # Whether Markdown lists every row, however many.

    @cached_property
    def shown(self) -> Sequence[Record]:
        """The records that Markdown lists."""
        return self.records if self.complete else self.records[:MOST_ROWS]

    def markdown(self) -> list[str]:
        """The lines of a pipe table, its columns as wide as their contents need."""
        rows, headings = self._cells(self.shown), [column.heading for column in self.columns]
        widths = _widths(self.columns, rows)
        rules = [
            "-" * width + ":" if column.numeric else ":" + "-" * width
            for column, width in zip(self.columns, widths, strict=True)
        ]
        lines = [[text.markdown(heading) for heading in headings], rules]
        for record, row in zip(self.shown, rows, strict=True):
            lines.append(
                [
                    f"**{cell}**" if cell and column.strong and column.strong(record) else cell
                    for column, cell in zip(self.columns, map(text.markdown, row), strict=True)
                ]
            )
        return [f"| {' | '.join(line)} |" for line in lines]

    def latex(self, caption: str) -> str:
        """Every row, as a `longtable` with `booktabs` rules."""
        rows, headings = self._cells(self.records), [column.heading for column in self.columns]
        widths = _widths(self.columns, rows)
        layout = "".join(
            rf">{{\ragged{'left' if column.numeric else 'right'}\arraybackslash}}"
            rf"p{{\dimexpr {width / sum(widths) - 0.0005:.3f}\linewidth-2\tabcolsep}}"
            for column, width in zip(self.columns, widths, strict=True)
        )
        head, *body = (" & ".join(map(text.latex, row)) + r" \\" for row in (headings, *rows))
        lines = [
            r"% Needs \usepackage{array,booktabs,longtable}.",
            r"{\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{longtable}}{{{layout}}}",
            rf"\caption{{{text.latex(caption)}}} \\",
            *(rf"\toprule {head} \midrule \end{part}" for part in ("firsthead", "head")),
            *body,
            r"\bottomrule",
            r"\end{longtable}}",
        ]
        return "\n".join(lines) + "\n"

    def csv(self, labels: Sequence[str]) -> str:
        """Every field of every record at full precision, with the study's labels."""
        fields = [field for field in self.records[0] if field != "gates"]
        file = io.StringIO()
        # Quoting all text keeps a cell whole where the list separator is not a comma.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow([*fields, "labels"])
        for record in self.records:
            writer.writerow([*(_field(record[field]) for field in fields), ", ".join(labels)])
        return file.getvalue()

    def _cells(self, records: Sequence[Record]) -> list[list[str]]:
        rows, previous = [], [""] * len(self.columns)
        for record in records:
            full = [str(column.cell(record)) for column in self.columns]
            row = list(full)
            for at, column in enumerate(self.columns):
                if not column.leading or full[at] != previous[at]:
                    break
                row[at] = ""
            rows.append(row)
            previous = full
        return rows


def _field(content: object) -> object:
    if isinstance(content, float) and math.isnan(content):
        return None
    if isinstance(content, list):
        content = "; ".join(map(str, content))
    return text.spreadsheet(content) if isinstance(content, str) else content


def _widths(columns: Sequence[Column], rows: list[list[str]]) -> list[int]:
    """Room for each column's longest word, then a share of the rest by what its cells lack."""
    least, most = [], []
    for column, *cells in zip(columns, *rows, strict=True):
        heading, distinct = column.heading, set(cells)
        words = " ".join([heading, *distinct]).split()
        word = min(max(map(len, words), default=1), _LONGEST_WORD)
        longest = max(map(len, distinct), default=0)
        least.append(max(word, longest if column.numeric else 0) + _CELL_PADDING)
        most.append(max(word, len(heading) // 2 + 2, min(longest, 90)) + _CELL_PADDING)
    spare, lacking = max(_PAGE_CHARACTERS - sum(least), 0), sum(most) - sum(least)
    share = min(spare / max(lacking, 1), 1)
    widths = [low + share * (high - low) for low, high in zip(least, most, strict=True)]
    # Pandoc honours the widths only of a table with a line longer than a page.
    return [round(2 * _PAGE_CHARACTERS * width / sum(widths)) for width in widths]
