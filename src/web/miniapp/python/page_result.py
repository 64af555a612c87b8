"""A value as a reply shows it. On the server, src/helper/run/result.c does this."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from json import JSONDecoder, loads
from typing import Any

from . import values

_Row = dict[str, Any]

_MAX_NOTE = 64 * 1024
_LONGEST_ESCAPE = len("\\u0000")
_MARKDOWN = {"|": "\\|", "\\": "\\\\", "&": "&amp;", "<": "&lt;", ">": "&gt;", "](": "]\\("}


def views(value: object, style: str, limit: int) -> dict[str, object]:
    """`result`, `output`, `table` for a table, and whether any of them `isCut`."""
    data, whole = values.encode(value, limit)
    text = data.decode(errors="ignore")
    result = loads(text) if whole else _mend(text)
    output = "" if result is None else result if isinstance(result, str) else _compact(result)
    shown: dict[str, object] = {"result": result, "output": output, "isCut": not whole}
    if not isinstance(result, list) or not all(isinstance(row, dict) for row in result):
        return shown

    note = {} if result and whole else loads(values.describe_table(value, _MAX_NOTE) or b"{}")
    if whole and not result and not note:
        return shown
    columns = list({key: None for row in result for key in row}) if result else note.get("columns")
    shown["table"] = {"columns": columns or [], "rowCount": note.get("rowCount", len(result))}
    if style != "json":
        shown["output"], fits = _join(_lines(columns or [], result, style), limit)
        shown["isCut"] = not (whole and fits)
    return shown


def _compact(value: object) -> str:
    return values.encode(value, sys.maxsize)[0].decode()


def _mend(start: str) -> object:
    """Text keeps its start, an array of objects its leading rows, and the rest is lost."""
    if start.startswith("[{"):
        return _leading_rows(start)
    for dropped in range(_LONGEST_ESCAPE if start.startswith('"') else 0):
        try:
            return loads(start[:len(start) - dropped] + '"')
        except ValueError:
            pass
    return None


def _leading_rows(start: str) -> list[_Row] | None:
    decoder = JSONDecoder()
    rows = []
    at = 1
    while at < len(start):
        if start[at] != "{":
            return None
        try:
            row, end = decoder.raw_decode(start, at)
        except ValueError:
            break
        rows.append(row)
        at = end + 1
    return rows


def _join(lines: Iterator[str], limit: int) -> tuple[str, bool]:
    kept: list[str] = []
    for line in lines:
        limit -= len(line.encode())
        if limit < 0:
            return "".join(kept), False
        kept.append(line)
    return "".join(kept), True


def _lines(columns: list[str], rows: list[_Row], style: str) -> Iterator[str]:
    if not columns:
        return
    line = _csv_line if style == "csv" else _markdown_line
    yield line(columns) + ("" if style == "csv" else "| --- " * len(columns) + "|\n")
    for row in rows:
        yield line([row.get(column) for column in columns])


def _cell_text(cell: object) -> str:
    return "" if cell is None else cell if isinstance(cell, str) else _compact(cell)


def _csv_line(cells: list[Any]) -> str:
    """Readers of CSV pass over an empty line."""
    return (",".join(map(_csv_cell, cells)) or '""') + "\r\n"


def _csv_cell(cell: object) -> str:
    text = _cell_text(cell)
    if isinstance(cell, str) and text.startswith(tuple("=+-@\t\r")):
        text = "'" + text  # or a spreadsheet would run it
    return '"' + text.replace('"', '""') + '"' if re.search('[,"\r\n]', text) else text


def _markdown_line(cells: list[Any]) -> str:
    return "| " + " | ".join(map(_markdown_cell, cells)) + " |\n"


def _markdown_cell(cell: object) -> str:
    return re.sub(r"[|\\&<>\n]|\r\n?|\]\(", lambda found: _MARKDOWN.get(found[0], "<br>"),
                  _cell_text(cell))
