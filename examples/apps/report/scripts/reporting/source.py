"""From a file's bytes to typed columns."""

from dataclasses import dataclass

from .columns import Column, read_columns
from .delimited import read_delimited
from .findings import Findings, Refusal
from .grid import Grid
from .layout import Table, find_table
from .options import Options
from .workbook import read_workbook

_MAX_BYTES = 20 * 2**20
_ZIP = b"PK\x03\x04"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "This is an old xls file, or has a password: save it as xlsx without one.",
    b"%PDF-": "This is a PDF, and only CSV and xlsx files can be read.",
}


@dataclass
class Source:
    grid: Grid
    sheets: list[str]
    table: Table
    columns: list[Column]


def read_source(data: bytes, options: Options, findings: Findings) -> Source:
    """The content tells the format, since names often do not."""
    if len(data) > _MAX_BYTES:
        raise Refusal(f"The file is larger than {_MAX_BYTES // 2**20} MiB: split it into parts.")
    for signature, sentence in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise Refusal(sentence)
    if data.startswith(_ZIP):
        grid, sheets = read_workbook(data, options.sheet, findings)
    else:
        grid, sheets = read_delimited(data, options.encoding, findings), []
    table = find_table(grid.rows, findings)
    return Source(grid, sheets, table, read_columns(table, grid.likely_decimal, options, findings))
