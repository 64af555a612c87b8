"""Cells as a file holds them, whatever its format."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from .findings import Refusal

# Only a workbook has cells other than text. An empty cell is "".
Cell = str | Decimal | date

# What fits the default limits of a run with room to spare.
MAX_CELLS = 200_000

_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad"
    r"\u200b\u200e\u200f\ud800-\udfff\ufeff\ufffe\uffff]")
_PLACEHOLDER = re.compile(r"[-–—?]+|#?n/?a|n\.a\.|nan|null|none|#[a-z/0]+[!?]", re.IGNORECASE)


@dataclass
class Row:
    line: int
    cells: list[Cell]

    def at(self, index: int) -> Cell:
        return self.cells[index] if index < len(self.cells) else ""

    def filled(self) -> dict[int, Cell]:
        return {index: cell for index, cell in enumerate(self.cells) if cell != ""}

    def __str__(self) -> str:
        return " | ".join(map(str, self.filled().values()))


@dataclass
class Grid:
    """The rows of a file or a sheet that are not empty."""

    rows: list[Row]
    description: str
    sheet: str | None = None
    likely_decimal: str = "."


def collect(rows: Iterable[Row]) -> list[Row]:
    kept, cells = [], 0
    for row in rows:
        if any(cell != "" for cell in row.cells):
            kept.append(row)
            cells += len(row.cells)
        if cells > MAX_CELLS:
            raise Refusal(f"The table has more than {MAX_CELLS:,} cells: split it into parts.")
    return kept


def tidy(text: str) -> str:
    """Text that looks the same becomes the same."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def fold(text: str) -> str:
    """The key under which spellings of one name meet."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def is_placeholder(cell: Cell) -> bool:
    """Whether the cell stands for a missing value, as n/a and #DIV/0! do."""
    return isinstance(cell, str) and _PLACEHOLDER.fullmatch(cell) is not None
