"""Gives each column a type, and its cells their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from . import dates, numbers
from .conventions import Convention, Reading
from .findings import Findings, quote, some
from .grid import Cell, is_placeholder
from .layout import Table
from .options import Options

_DATE_NAME = re.compile(r"(?:\b|_)(?:date|day|month|fecha)(?:\b|_)|datum|(?-i:Date)\b", re.I)
# Postcodes and card numbers, which would lose digits as numbers.
_CODE = re.compile(r"0\d{3,}|\d{16,}")


@dataclass
class Column:
    name: str
    kind: str
    lines: list[int]
    cells: list[Cell]
    values: Sequence[Cell | None]  # None for an empty or unreadable cell


def read_columns(table: Table, likely_decimal: str, options: Options,
                 findings: Findings) -> list[Column]:
    lines = [row.line for row in table.rows]
    columns = [_column(name, lines, [row.at(index) for row in table.rows], findings)
               for index, name in table.names.items()]
    marks = sorted(numbers.MARKS, key=lambda mark: mark != likely_decimal)
    amounts = Convention("decimal", options.decimal, marks, numbers.spell, findings).settle({
        column.name: [Reading(line, cell, numbers.parse(cell))
                      for line, cell in zip(lines, column.cells)]
        for column in columns if column.kind == "number"})
    orders = list(dates.ORDERS)
    days = Convention("dateOrder", options.date_order, orders, dates.spell, findings).settle({
        column.name: [Reading(line, cell, _days(cell)) for line, cell in zip(lines, column.cells)]
        for column in columns if column.kind == "date"})
    values: dict[str, Sequence[Cell | None]] = {**amounts, **days}
    for column in columns:
        if column.name in values:
            column.values = values[column.name]
            _note_cells(column, findings)
    return columns


def _column(name: str, lines: list[int], cells: list[Cell], findings: Findings) -> Column:
    present = [cell for cell in cells if cell != "" and not is_placeholder(cell)]
    figures = [cell for cell in present if numbers.parse(cell)]
    kind = "text"
    if figures and _DATE_NAME.search(name) and all(map(_days, figures)):
        kind = "date"
        example = dates.spell(_days(figures[0])["dmy"])
        findings.note(f"Column {quote(name)} has numbers that were read as dates: "
                      f"{quote(figures[0])} is {example}.")
    elif any(isinstance(cell, str) and _CODE.fullmatch(cell) for cell in figures):
        findings.note(f"Column {quote(name)} has leading zeros or very long numbers, "
                      "and was read as text.")
    elif figures and 2 * len(figures) >= len(present):
        kind = "number"
    elif present and 2 * sum(bool(dates.parse(cell)) for cell in present) >= len(present):
        kind = "date"
    elif 4 * len(figures) >= len(present) > 0:
        findings.note(f"Column {quote(name)} has more text than numbers, and was read as text.")
    return Column(name, kind, lines, cells, [str(cell) or None for cell in cells])


def _days(cell: Cell) -> dict[str, date]:
    figures = numbers.parse(cell).values()
    return dates.from_number(min(figures)) if figures else dates.parse(cell)


def _note_cells(column: Column, findings: Findings) -> None:
    name = quote(column.name)
    findings.note_lines(
        f"Column {name} has cells that are not {column.kind}s, which count as empty",
        [(line, cell) for line, cell, value in zip(column.lines, column.cells, column.values)
         if value is None and cell != ""])
    units = sorted(set(map(numbers.unit_of, column.cells)) - {""})
    if len(units) > 1:
        findings.note(f"Column {name} mixes {some(map(quote, units))}. Nothing was converted.")
    if "%" in units:
        findings.note(f"Column {name} has percentages, which were read as fractions: 5% is 0.05.")
