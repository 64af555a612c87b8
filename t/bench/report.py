"""The table, in Markdown, printed a row at a time since the whole takes minutes."""

from __future__ import annotations

import os
import platform
from typing import NamedTuple

MB = 1024 * 1024
COLUMNS = {"Work": 10, "Measure": 30, "miniapp": 10, "Baseline": 10, "Ratio": 7, "Goal": 30}


class Row(NamedTuple):
    measure: str
    ours: str
    baseline: str = ""
    ratio: str = ""
    remark: str = ""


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
    _print(work, *row)


def _print(*cells: str) -> None:
    padded = (cell.ljust(width) for cell, width in zip(cells, COLUMNS.values()))
    print("|", " | ".join(padded), "|", flush=True)
