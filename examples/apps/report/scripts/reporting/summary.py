"""Groups the rows by one column, and adds up another."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from .columns import Column
from .findings import Findings, Refusal, quote, some
from .grid import Cell, fold
from .options import Options

_MAX_JSON_ROWS = 200
_BLANK = "(blank)"
_ALL = "All rows"
_FIGURES = "Rows", "Total", "Average", "Lowest", "Highest"
_AMOUNT_NAME = re.compile(r"amount|total|revenue|sales|betrag|umsatz|montant|importe", re.I)
_KEY_NAME = re.compile(r"(?:\b|_)(?:id|no|nr|number|code|zip|year|phone)\.?$|#", re.I)


@dataclass
class Group:
    label: str
    figures: list[Decimal | None]  # as in _FIGURES

    @property
    def size(self) -> Decimal:
        """The total, or the count of rows if nothing is added up."""
        return self.figures[:2][-1] or Decimal(0)

    def cells(self) -> list[str | float | None]:
        return [self.label, *(None if each is None else float(each) for each in self.figures)]


@dataclass
class Summary:
    group_by: str | None
    value: str | None
    by_month: bool
    groups: list[Group]
    total: Group

    def headings(self) -> list[str]:
        first = self.group_by or "Group"
        return [f"{first} (group)" if first in _FIGURES else first,
                *_FIGURES[:len(self.total.figures)]]

    def as_json(self) -> dict[str, object]:
        headings = self.headings()
        rows = [dict(zip(headings, group.cells())) for group in self.groups[:_MAX_JSON_ROWS]]
        return {"columns": headings, "rows": rows, "total": dict(zip(headings, self.total.cells()))}


def summarize(columns: list[Column], options: Options, findings: Findings) -> Summary:
    numeric = [column for column in columns if column.kind == "number"]
    value = _named(numeric, options.value, "column of numbers") or _likely_value(numeric)
    key = _named(columns, options.group_by, "column") or _likely_key(columns, value)
    labels = _labels(key, findings) if key else [_ALL] * len(columns[0].lines)
    members: dict[str, list[int]] = defaultdict(list)
    for index, label in enumerate(labels):
        members[label].append(index)
    groups = [_group(label, rows, value) for label, rows in sorted(members.items())]
    by_month = key is not None and key.kind == "date"
    if not by_month:
        groups.sort(key=lambda group: -group.size)
    if value:
        findings.note_lines(
            f"Column {quote(value.name)} has empty cells, which the average leaves out",
            [(line, "") for line, cell in zip(value.lines, value.cells) if cell == ""])
    else:
        findings.note("No column holds amounts, so the rows were counted.")
    if len(groups) > _MAX_JSON_ROWS:
        findings.note(f"The table shows {_MAX_JSON_ROWS} of {len(groups):,} groups. "
                      "Its last row and the spreadsheet cover them all.")
    return Summary(key.name if key else None, value.name if value else None, by_month,
                   groups, _group(_ALL, range(len(labels)), value))


def _named(columns: list[Column], name: str | None, what: str) -> Column | None:
    if name is None:
        return None
    exact = [column for column in columns if column.name == name]
    for column in exact or columns:
        if fold(column.name) == fold(name):
            return column
    others = f", only {some((quote(column.name) for column in columns), 10)}" if columns else ""
    raise Refusal(f"There is no {what} named {quote(name)}{others}.")


def _is_sparse(column: Column) -> bool:
    return 2 * column.values.count(None) >= len(column.values)


def _likely_value(columns: list[Column]) -> Column | None:
    amounts = [column for column in reversed(columns) if not _KEY_NAME.search(column.name)]
    amounts.sort(key=lambda column: (not _AMOUNT_NAME.search(column.name), _is_sparse(column)))
    return amounts[0] if amounts else None


def _likely_key(columns: list[Column], value: Column | None) -> Column | None:
    """Prefers well-filled text with few different values."""
    def demerit(column: Column) -> tuple[bool, bool, bool, int]:
        count = len({fold(str(each)) for each in column.values if each is not None})
        return _is_sparse(column), count < 2, column.kind != "text", count

    keys = [column for column in columns if column is not value
            and (column.kind != "number" or _KEY_NAME.search(column.name))]
    return min(keys, key=demerit) if keys else None


def _labels(column: Column, findings: Findings) -> list[str]:
    """Spellings that differ only in letter case or a final period go under the commonest."""
    labels = [_label(value) for value in column.values]
    spellings: dict[str, list[str]] = defaultdict(list)
    for label, _ in Counter(labels).most_common():
        spellings[fold(label)].append(label)
    if merged := [" = ".join(map(quote, each)) for each in spellings.values() if len(each) > 1]:
        findings.note(f"Column {quote(column.name)} has spellings that were grouped as one: "
                      f"{some(merged)}.")
    return [spellings[fold(label)][0] for label in labels]


def _label(value: Cell | None) -> str:
    if isinstance(value, date):
        return f"{value:%Y-%m}"
    return f"{value.normalize():f}" if isinstance(value, Decimal) else value or _BLANK


def _group(label: str, rows: Sequence[int], column: Column | None) -> Group:
    figures: list[Decimal | None] = [Decimal(len(rows))]
    if column:
        amounts = [each for row in rows if isinstance(each := column.values[row], Decimal)]
        total = sum(amounts, Decimal(0))
        figures += ([total, _average(total, len(amounts)), min(amounts), max(amounts)]
                    if amounts else [None] * 4)
    return Group(label, figures)


def _average(total: Decimal, count: int) -> Decimal:
    """Rounded to two places, or to three digits if it is below one."""
    mean = total / count
    return Decimal(f"{mean:.2f}" if abs(mean) >= 1 else f"{mean:.3g}")
