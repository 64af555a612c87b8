"""The sheets of an xlsx file."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from importlib import import_module
from typing import Any

from .findings import Ambiguity, Findings, Refusal, quote, some
from .grid import Cell, Grid, Row, collect, tidy
from .layout import has_figures

_MAX_UNPACKED = 100 * 2**20


def read_workbook(data: bytes, sheet: str | None, findings: Findings) -> tuple[Grid, list[str]]:
    """Returns the chosen sheet, and the names of all."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which do not matter
            return _read(data, sheet, findings)
    except Refusal:
        raise
    except Exception:  # openpyxl lets through whatever zipfile and its XML parser raise
        raise Refusal("This file is damaged, or is not an xlsx workbook: "
                      "save it again as xlsx or CSV.") from None


def _read(data: bytes, name: str | None, findings: Findings) -> tuple[Grid, list[str]]:
    if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).filelist) > _MAX_UNPACKED:
        raise Refusal("The workbook is too large: save the sheet that you need on its own.")
    sheets = _open(data, results=False)
    if name is None:
        name = _choose(_open(data, results=True), findings)
    elif name not in sheets:
        raise Refusal(f"There is no sheet {quote(name)}, only {some(map(quote, sheets))}.")
    rows = collect(_rows(sheets[name]))
    if any(_is_formula(cell) for row in rows for cell in row.cells):
        rows = _with_results(rows, _open(data, results=True)[name], findings)
    return Grid(rows, "Excel workbook", name), list(sheets)


def _open(data: bytes, results: bool) -> dict[str, Any]:
    """A formula's cell holds either the formula or its last result."""
    book = import_module("openpyxl").load_workbook(
        io.BytesIO(data), read_only=True, data_only=results, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state a wrong size
    return {sheet.title: sheet for sheet in book.worksheets}


def _choose(sheets: dict[str, Any], findings: Findings) -> str:
    heads = {name: collect(_rows(sheet, 100)) for name, sheet in sheets.items()
             if sheet.sheet_state == "visible"}
    tables = ([name for name, rows in heads.items() if has_figures(rows)]
              or [name for name, rows in heads.items() if len(rows) > 1] or list(sheets)[:1])
    name = tables[0]
    if len(tables) > 1:
        findings.ambiguities.append(Ambiguity(
            "sheet", name, f"Several sheets hold a table: {some(map(quote, tables))}. "
            f"Only {quote(name)} was read.", [{"value": each, "label": each} for each in tables]))
    if others := [quote(each) for each in sheets if each not in tables]:
        findings.note(f"Sheets that are hidden or hold no figures were not read: {some(others)}.")
    return name


def _rows(sheet: Any, limit: int | None = None) -> Iterator[Row]:
    for line, values in enumerate(sheet.iter_rows(max_row=limit, values_only=True), 1):
        cells = [_cell(value) for value in values]
        while cells and cells[-1] == "":  # formatting alone makes a cell
            cells.pop()
        yield Row(line, cells)


def _cell(value: object) -> Cell:
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        number = Decimal(f"{value:.15g}")  # the digits that Excel shows
        return number if number.is_finite() else str(value)
    if hasattr(value, "ref"):  # an array formula
        return str(getattr(value, "text", "="))
    return "" if value is None else tidy(str(value))


def _is_formula(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.startswith("=")


def _with_results(rows: list[Row], sheet: Any, findings: Findings) -> list[Row]:
    results = {row.line: row for row in collect(_rows(sheet))}
    findings.note_lines(
        "Formulas have no saved result, and were read as empty cells",
        [(row.line, cell) for row in rows for index, cell in enumerate(row.cells)
         if _is_formula(cell) and results.get(row.line, Row(0, [])).at(index) == ""])
    return list(results.values())
