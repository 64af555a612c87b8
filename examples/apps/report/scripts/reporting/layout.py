"""Finds the table among titles, totals and footers."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import median_high

from . import dates, numbers
from .findings import Findings, Refusal, quote
from .grid import Cell, Row, fold, is_placeholder

_HEADER_WITHIN = 50
_SAMPLE_ROWS = 300
_MAX_COLUMNS = 500

_TOTAL = (r"(?:grand |sub-? ?|sous-)?totals?|sum|(?:gesamt|zwischen)?summe|gesamt|insgesamt"
          r"|totaal|totale|totalt|suma|somme|итого|合计|合計|总计")
_COUNT = r"(?:row|record) count|(?:rows|records) exported|(?:total|number of) (?:rows|records)"
_TOTAL_LABEL = re.compile(rf"(?:{_TOTAL}|{_COUNT}|average|mean) ?:?")
_TOTAL_WORD = re.compile(rf"\b(?:{_TOTAL})\b")


@dataclass
class Table:
    names: dict[int, str]  # by the column's place in a row
    rows: list[Row]
    header_line: int | None


def kind_of(cell: Cell) -> str:
    return "number" if numbers.parse(cell) else "date" if dates.parse(cell) else "text"


class _Shape:
    """What most rows look like."""

    def __init__(self, rows: list[Row]) -> None:
        sample = [row.filled() for row in rows[:_SAMPLE_ROWS]]
        self.width = median_high([len(cells) for cells in sample if len(cells) > 1] or [1])
        if sum(len(cells) > 1 for cells in sample) < min(2, len(sample)):
            self.width = 1
        seen: dict[int, Counter[str]] = defaultdict(Counter)
        for cells in sample:
            if 2 * len(cells) > self.width:
                for index, cell in cells.items():
                    if not is_placeholder(cell):
                        seen[index][kind_of(cell)] += 1
        # Headers and titles are among the rows, so a third is enough.
        self.kinds = {index: max("number", "date", key=counts.__getitem__)
                      for index, counts in seen.items()
                      if 3 * max(counts["number"], counts["date"]) >= counts.total()}
        self.label_columns = {index for index, counts in seen.items()
                              if self.kinds.get(index) != "number"
                              and 2 * counts.total() > len(sample)}

    def fits(self, row: Row) -> bool:
        """Whether the row has a number or a date where most rows do."""
        return any(kind_of(row.at(index)) == kind for index, kind in self.kinds.items())


def has_figures(rows: list[Row]) -> bool:
    if len(rows) < 2:
        return False
    shape = _Shape(rows)
    return shape.width > 1 and "number" in shape.kinds.values()


def find_table(rows: list[Row], findings: Findings) -> Table:
    if not rows:
        raise Refusal("There is nothing in this file or sheet.")
    shape = _Shape(rows)
    start, header = _find_header(rows, shape)
    findings.note_lines("Skipped above the table", [(row.line, row) for row in rows[:start]])
    body = _data_rows(rows[start + bool(header):], header, shape, findings)
    if not body:
        raise Refusal("The file has no rows of data below its header.")
    if header:
        _note_long_rows(body, header, findings)
    else:
        findings.note("The table has no header, so its columns are numbered.")
    return Table(_name_columns(header, body, findings), body, header.line if header else None)


def _find_header(rows: list[Row], shape: _Shape) -> tuple[int, Row | None]:
    """Returns where the table starts, and its header if it has one."""
    head = rows[:_HEADER_WITHIN]
    wide = [at for at, row in enumerate(head) if 2 * len(row.filled()) > shape.width] or [0]
    data = [at for at in wide if shape.fits(head[at]) and not _names_periods(head[at])]
    if not data:
        return wide[0], head[wide[0]]
    # A lone row with a figure may be a detail of the export, such as its date.
    first = next((at for at in data if at + 1 in data), data[-1])
    named = [at for at in range(first) if at not in data
             and 2 * len(head[at].filled()) >= min(shape.width, 4)]
    if not named:
        return data[0], None

    def merit(at: int) -> tuple[int, bool]:
        follows_gap = at > 0 and head[at].line > head[at - 1].line + 1
        names = {cell for cell in head[at].filled().values() if not is_placeholder(cell)}
        return len(names), follows_gap

    start = max(named, key=merit)
    return start, head[start]


def _names_periods(row: Row) -> bool:
    """Whether the row is a header like "Region, 2023, 2024"."""
    figures = [str(cell) for cell in row.cells if kind_of(cell) == "number"]
    if not all(re.fullmatch(r"(19|20)\d\d", figure) for figure in figures):
        return False
    return len(figures) > 1 and all(
        abs(int(one) - int(other)) == 1 for one, other in zip(figures, figures[1:]))


def _data_rows(rows: list[Row], header: Row | None, shape: _Shape, findings: Findings) -> list[Row]:
    names = header.filled() if header else None
    end = max((row.line for row in rows if shape.fits(row) and not _is_total(row, shape)),
              default=rows[-1].line if rows else 0)
    kept: list[Row] = []
    skipped: dict[str, list[tuple[int, object]]] = defaultdict(list)
    for row in rows:
        if row.filled() == names:
            reason = "a repeat of the header"
        elif not kept and _is_units(row, shape):
            reason = "a row of units"
        elif _is_total(row, shape) or (row.line == end and _adds_up(row, kept, shape)):
            reason = "a total"
        elif _is_remark(row, shape, is_below=row.line > end):
            reason = "a remark or a footer"
        else:
            kept.append(row)
            continue
        skipped[reason].append((row.line, row))
    for reason, places in skipped.items():
        findings.note_lines(f"Skipped as {reason}", places)
    return kept


def _is_units(row: Row, shape: _Shape) -> bool:
    return bool(shape.kinds) and not shape.fits(row) and all(
        re.fullmatch(r"[\[(].*[\])]", str(cell)) or (index in shape.kinds and len(str(cell)) < 12)
        for index, cell in row.filled().items() if not is_placeholder(cell))


def _is_total(row: Row, shape: _Shape) -> bool:
    """A customer may be called Total, so the rest of the row must look like a total too."""
    labels = {index: cell for index, cell in row.filled().items() if kind_of(cell) != "number"}
    if not labels or "number" not in shape.kinds.values():
        return False
    index, label = next(iter(labels.items()))
    text = fold(str(label))
    if _TOTAL_LABEL.fullmatch(text):
        return index in shape.kinds or all(
            cell == label or is_placeholder(cell) for cell in labels.values())
    return len(labels) == 1 and len(shape.label_columns) > 1 and bool(_TOTAL_WORD.search(text))


def _adds_up(row: Row, above: list[Row], shape: _Shape) -> bool:
    """Whether the row has no label of its own, and holds the sum of a column."""
    labels = [fold(str(row.at(index))) for index in shape.label_columns]
    if len(above) < 2 or not labels or any(
            label and not _TOTAL_WORD.search(label) for label in labels):
        return False
    return any(total == sum(numbers.parse(each.at(index)).get(mark, 0) for each in above)
               for index, cell in row.filled().items()
               for mark, total in numbers.parse(cell).items())


def _is_remark(row: Row, shape: _Shape, is_below: bool) -> bool:
    count = len(row.filled())
    if not shape.kinds or shape.fits(row):
        return False
    return (count == 1 and shape.width > 2) or (is_below and 2 * count <= shape.width)


def _note_long_rows(rows: list[Row], header: Row, findings: Findings) -> None:
    findings.note_lines(
        "More cells than the header has, so check that no value was split in two",
        [(row.line, row) for row in rows if max(row.filled()) >= len(header.cells)])


def _name_columns(header: Row | None, rows: list[Row], findings: Findings) -> dict[int, str]:
    used = sorted({index for row in rows for index in row.filled()})
    if len(used) > _MAX_COLUMNS:
        raise Refusal(f"The table has more than {_MAX_COLUMNS} columns.")
    given = header.filled() if header else {}
    names: dict[int, str] = {}
    for index in used:
        name = wanted = str(given.get(index, f"Column {index + 1}"))
        count = 1
        while name in names.values():
            count += 1
            name = f"{wanted} ({count})"
        if header and (index not in given or count > 1):
            lack = "repeats a name" if index in given else "has no name"
            findings.note(f"Column {index + 1} {lack}, and is called {quote(name)} here.")
        names[index] = name
    for index in sorted(given.keys() - names.keys()):
        findings.note(f"Column {quote(given[index])} is empty, and was left out.")
    return names
