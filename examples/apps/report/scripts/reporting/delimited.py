"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator

from . import numbers
from .decoding import decode
from .findings import Findings, Refusal
from .grid import Grid, Row, collect, tidy

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_SEP_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_SAMPLE_LINES = 200


def read_delimited(data: bytes, encoding: str | None, findings: Findings) -> Grid:
    text, encoding = decode(data, encoding, findings)
    if re.match(r'\s*(<[!?a-z]|\[\s*\{|\{\s*")', text, re.IGNORECASE):
        raise Refusal("This file holds HTML, XML or JSON: save it as CSV or xlsx.")
    lines = io.StringIO(text.replace("\0", ""), newline=None).readlines()
    separator: str | None
    if lines and (declared := _SEP_LINE.fullmatch(lines[0])):
        separator, lines[0] = declared[1], "\n"
    else:
        separator = _find_separator([line[:10_000] for line in lines[:_SAMPLE_LINES]])
    description = f"CSV in {encoding}"
    if separator:
        description += f", separated by {_SEPARATORS.get(separator, separator)}"
    rows = collect(_rows(lines, separator or "\t"))
    return Grid(rows, description, likely_decimal="," if separator == ";" else ".")


def _rows(lines: list[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    start = 0
    try:
        for cells in reader:
            if reader.line_num > start + 1:  # a stray quotation mark would swallow rows
                list(csv.reader([line.rstrip() + "\n" for line in lines[start:reader.line_num]],
                                reader.dialect, strict=True))
            yield Row(start + 1, [tidy(cell) for cell in cells])
            start = reader.line_num
    except csv.Error:
        raise Refusal(f"Line {start + 1} has a quotation mark that is never closed, "
                      "or a cell that is too long.") from None


def _find_separator(lines: list[str]) -> str | None:
    """csv.Sniffer is misled by title rows and by decimal commas. None is for a single column."""
    texts = [line.strip() for line in lines if line.strip()]
    if len(texts) > 1 and "," not in texts[0] and all(map(numbers.parse, texts[1:])):
        return None
    tables = {separator: [row for line in lines
                          for row in csv.reader([line], delimiter=separator, skipinitialspace=True)]
              for separator in _SEPARATORS}
    split = {separator: sum(len(row) > 1 for row in rows) for separator, rows in tables.items()}
    likely = [separator for separator, count in split.items() if count > max(split.values()) / 2]
    likely.sort(key=lambda separator: (
        sum(_oddness(cell) for row in tables[separator] for cell in row), -split[separator]))
    return likely[0] if likely else None


def _oddness(cell: str) -> int:
    """How much the cell looks like several. Commas are at home in numbers and in prose."""
    if re.search(r"[\t;|]|(?<!\d),(?! )|,(?![\d ])", cell):
        return 2
    return int("," in cell and not numbers.parse(cell.strip()))
