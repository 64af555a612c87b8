"""The summary, the data as it was read, and the notes, as an xlsx file."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from .columns import Column
from .findings import Findings
from .summary import Summary

# Writing is far slower than reading.
_MAX_DATA_CELLS = 100_000


def save(summary: Summary, columns: list[Column], findings: Findings, path: str) -> None:
    book = import_module("openpyxl").Workbook()
    book.remove(book.active)
    groups = [group.cells() for group in (*summary.groups, summary.total)]
    sheet = _add_sheet(book, "Summary", [summary.headings(), *groups])
    _embolden(sheet[sheet.max_row])
    for row in sheet.iter_rows(min_row=2, min_col=3):
        for cell in row:
            cell.number_format = "#,##0.00##"
    if len(columns) * len(columns[0].cells) <= _MAX_DATA_CELLS:
        sheet = _add_sheet(book, "Data", list(zip(*map(_data, columns))))
        sheet.auto_filter.ref = sheet.dimensions
    else:
        findings.note("The spreadsheet has no copy of the data, "
                      f"which has more than {_MAX_DATA_CELLS:,} cells.")
    if remarks := [ambiguity.message for ambiguity in findings.ambiguities] + findings.notes:
        _add_sheet(book, "Notes", [[remark] for remark in ("How the file was read", *remarks)])
    book.save(path)


def _data(column: Column) -> list[object]:
    """An unreadable cell stays as it was."""
    return [column.name, *((cell or None) if value is None else value
                           for cell, value in zip(column.cells, column.values))]


def _add_sheet(book: Any, title: str, rows: Sequence[Sequence[object]]) -> Any:
    sheet = book.create_sheet(title)
    for line, row in enumerate(rows, 1):
        for place, value in enumerate(row, 1):
            _write(sheet.cell(line, place), value)
    for cells in sheet.iter_cols(max_row=min(len(rows), 100)):
        longest = max(len(str(cell.value)) for cell in cells)
        sheet.column_dimensions[cells[0].column_letter].width = min(max(longest + 4, 12), 60)
    _embolden(sheet[1])
    sheet.freeze_panes = "A2"
    return sheet


def _write(cell: Any, value: object) -> None:
    if not isinstance(value, str):
        cell.value = value
        return
    cell.value = import_module("openpyxl.cell.cell").ILLEGAL_CHARACTERS_RE.sub("", value)
    cell.data_type = "s"  # openpyxl takes "=..." for a formula, and "#N/A" for an error
    if value.startswith(("=", "+", "-", "@")):
        cell.quotePrefix = True  # so that it stays text when it is edited


def _embolden(cells: Sequence[Any]) -> None:
    bold = import_module("openpyxl.styles").Font(name="Calibri", size=11, bold=True)
    for cell in cells:
        cell.font = bold
