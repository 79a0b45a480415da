"""The parts of a report, and how they become Quarto Markdown."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from tacstats.errors import listing
from tacstats.reporting import text
from tacstats.reporting.figures.canvas import save
from tacstats.reporting.phrases import Record, grouped
from tacstats.reporting.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_REMARKS, LONG_TABLE = 12, 120
# Typst stacks the rows of a captioned table that outruns its page, and reports no error. At a
# manuscript's own type size, its columns would overprint too.
_TYPST_TABLE = """```{{=typst}}
#[
#show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)
#show table: set text(size: 8pt, hyphenate: false)
#show table: set par(justify: false)
#set table(inset: (x: 3pt, y: 2.6pt))
```

{}

: {}

```{{=typst}}
]
```"""


@dataclass(frozen=True)
class Notice:
    """A paragraph that is set apart, so that nobody misses it."""

    lead: str
    content: str


@dataclass(frozen=True)
class Items:
    """A list."""

    entries: Sequence[str]


@dataclass(frozen=True)
class Picture:
    """A figure, drawn when it is written. Its caption never holds users' text."""

    key: str
    caption: str
    draw: Callable[[], "Figure"]


# A string is a paragraph of plain text: everything is escaped when it is written.
Block = str | Notice | Items | Table | Picture


@dataclass(frozen=True)
class Section:
    """A titled run of blocks, or the reason why there are none."""

    key: str
    title: str
    blocks: Sequence[Block] = ()
    reason: str | None = None


class Unsupported(Exception):
    """Why the protocol or the data leave a section with nothing to show."""


def remarks(records: Iterable[Record], *fields: str) -> Iterator[Block]:
    """Each distinct `reason`, once, after the records it applies to, which `fields` name."""
    found = grouped((record for record in records if record["reason"]), lambda r: r["reason"])
    entries = [
        f"{listing(list(dict.fromkeys(_place(row, fields) for row in rows)), most=4)}: {reason}"
        for reason, rows in found.items()
    ]
    if (more := len(entries) - MOST_REMARKS) > 0:
        entries[MOST_REMARKS:] = [f"{more:,} more notes are in results.json."]
    if entries:
        yield Items(entries)


def require_any(records: Sequence[Record], usable: Callable[[Record], bool]) -> None:
    """Give up a section none of whose records can be shown, with their commonest reasons."""
    if not any(map(usable, records)):
        reasons = Counter(record["reason"] for record in records if record["reason"])
        raise Unsupported(" ".join(reason for reason, _ in reasons.most_common(2)))


def _place(record: Record, fields: Sequence[str]) -> str:
    return " / ".join(str(record[name]) for name in fields)


@dataclass
class Writer:
    """Writes blocks as Markdown, and their figures into a folder.

    Attributes
    ----------
    folder, link
        Where figures go, and the path to that folder from the document.
    image_format
        The figures' file extension.
    prefix
        What starts each cross-reference label.
    mark
        What ends each caption.
    numbers
        When given, captions are numbered here and not by Quarto, which would nest each of
        Word's tables in another.
    defers_rows
        Whether a long table's rows go into a file, for assets/long-tables.lua to put back.
    """

    folder: Path
    link: str = ""
    image_format: str = "svg"
    prefix: str = ""
    mark: str = ""
    numbers: Counter[str] | None = None
    defers_rows: bool = False

    def write(self, block: Block) -> str:
        """One block's Markdown."""
        match block:
            case Table():
                return self._table(block)
            case Picture():
                return self._picture(block)
            case Items():
                return "\n".join(f"- {text.markdown(entry)}" for entry in block.entries)
            case Notice():
                return f"> **{text.markdown(block.lead)}** {text.markdown(block.content)}"
        return text.markdown(block)

    def _table(self, table: Table) -> str:
        caption = table.caption
        if len(table.shown) < len(table.records):
            caption += (
                f" The first {len(table.shown):,} of {len(table.records):,} rows; "
                "results.json and the exported CSV file have them all."
            )
        caption, name = self._caption("Table", caption), self._label("tbl", table.key)
        lines = table.markdown()
        if self.defers_rows and len(lines) > LONG_TABLE:
            (self.folder / f"{table.key}.rows").write_text("\n".join(lines), encoding="utf-8")
            lines[2:] = [f"| `{table.key}.rows` |"]
        return _TYPST_TABLE.format("\n".join(lines), f"{caption} {{{name}}}" if name else caption)

    def _picture(self, picture: Picture) -> str:
        file = f"{picture.key}.{self.image_format}"
        save(picture.draw(), self.folder / file)
        alternative = picture.caption.split(". ")[0]
        attributes = f'{self._label("fig", picture.key)} width=100% fig-alt="{alternative}"'
        caption = self._caption("Figure", picture.caption)
        return f"![{caption}]({quote(self.link + file)}){{{attributes.strip()}}}"

    def _caption(self, kind: str, caption: str) -> str:
        if self.numbers is not None:
            self.numbers[kind] += 1
            caption = f"{kind} {self.numbers[kind]}: {caption}"
        return text.markdown(caption + self.mark)

    def _label(self, kind: str, key: str) -> str:
        return f"#{kind}-{self.prefix}{key}" if self.numbers is None else ""
