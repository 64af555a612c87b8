"""The table, in Markdown, printed a row at a time since the whole takes minutes."""

from __future__ import annotations

import os
import platform
import statistics
from collections.abc import Sequence
from typing import NamedTuple

MB = 1024 * 1024
COLUMNS = {"Work": 10, "Measure": 34, "miniapp": 10, "Spread": 13, "Baseline": 10, "Floor": 9,
           "Ratio": 7, "Goal": 30}


class Row(NamedTuple):
    measure: str
    ours: str
    baseline: str = ""
    ratio: str = ""
    remark: str = ""
    spread: str = ""
    floor: str = ""


def spread(values: Sequence[float]) -> str:
    """The first and third quartiles, in the unit of the figure that they stand beside."""
    low, _, high = statistics.quantiles(values, method="inclusive")
    places = 2 if high < 10 else 1 if high < 100 else 0
    return f"{low:.{places}f}-{high:.{places}f}"


def cost(measure: str, ours: Sequence[float], baseline: Sequence[float], goal: float,
         name: str) -> Row:
    """Compares two samples of milliseconds. Our median may be `goal` times that of `name`."""
    ratio = statistics.median(ours) / statistics.median(baseline)
    return Row(measure, milliseconds(statistics.median(ours)),
               milliseconds(statistics.median(baseline)), f"{ratio:.2f}x",
               verdict(f"within {goal:g}x of {name}", ratio <= goal), spread(ours))


def milliseconds(time: float) -> str:
    return f"{time:.{3 if time < 0.3 else 2}f} ms"


def verdict(goal: str, met: bool) -> str:
    return f"{goal}: {'met' if met else 'MISSED'}"


def megabytes(size: float) -> str:
    return f"{size / MB:.2f} MB"


def print_heading() -> None:
    print(f"{len(os.sched_getaffinity(0))} cores, Linux {platform.release()}, "
          f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}\n")
    _print(*COLUMNS)
    _print(*("-" * width for width in COLUMNS.values()))


def print_row(work: str, row: Row) -> None:
    _print(work, row.measure, row.ours, row.spread, row.baseline, row.floor, row.ratio, row.remark)


def _print(*cells: str) -> None:
    padded = (cell.ljust(width) for cell, width in zip(cells, COLUMNS.values()))
    print("|", " | ".join(padded), "|", flush=True)
