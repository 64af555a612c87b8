"""A pandas DataFrame or Series as named columns of plain values."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

# A table is converted this many cells at a time, since the output limit may end it early.
_BATCH_CELLS = 16384
_LEAST_ROWS = 16


class Table:
    def __init__(self, frame: Any, with_index: bool, label_text: Callable[[object], str]) -> None:
        levels = list(frame.index.names)
        if levels == [None] and not (with_index and len(frame)):
            levels = []
        labels = [*("index" if level is None else level for level in levels), *frame.columns]
        parts = [label if isinstance(label, tuple) else (label,) for label in labels]

        self.names = _distinct(["_".join(filter(None, map(label_text, p))) for p in parts],
                               len(levels))
        self.row_count = len(frame)
        self._frame = frame
        self._level_count = len(levels)

    def loses_labels(self) -> bool:
        """Whether no column has the rows' labels, and they are not simply 0, 1, 2 and so on."""
        if self._level_count:
            return False
        index, numbers = self._frame.index, sys.modules["pandas"].RangeIndex(self.row_count)
        return not index.equals(numbers) and bool(index.hasnans or (index != numbers).any())

    def labels(self, count: int) -> object:
        return self._frame.index[:count].tolist()

    def batches(self) -> Iterator[list[list[object]]]:
        """Yields the columns of each run of rows."""
        columns = [self._frame.index.get_level_values(n) for n in range(self._level_count)]
        columns += [column for _, column in self._frame.items()]
        arrays = [column.to_numpy() if _is_plain(column) else column.array for column in columns]
        step = max(_BATCH_CELLS // len(arrays), _LEAST_ROWS)
        for start in range(0, self.row_count, step):
            yield [_cells(array[start:start + step]) for array in arrays]


def _distinct(stems: list[str], index_count: int) -> list[str]:
    """The columns proper have the first claim to their names, before the index."""
    taken = set(stems)
    repeats: dict[str, int] = {}
    names = stems.copy()
    for place in [*range(index_count, len(stems)), *range(index_count)]:
        stem = stems[place]
        if stem not in repeats:
            repeats[stem] = 0
            continue
        while names[place] in taken:
            repeats[stem] += 1
            names[place] = f"{stem}.{repeats[stem]}"
        taken.add(names[place])
    return names


def _is_plain(column: Any) -> bool:
    return isinstance(column.dtype, sys.modules["numpy"].dtype) and column.dtype.kind in "biufO"


def _cells(array: Any) -> Any:
    """Takes an array of numpy's or of pandas'."""
    if _is_plain(array):
        return _present_cells(array)
    missing = sys.modules["numpy"].asarray(array.isna())
    present = iter(_present_cells(array[~missing]))
    return [None if is_missing else next(present) for is_missing in missing.tolist()]


def _present_cells(array: Any) -> Any:
    numpy, kind = sys.modules["numpy"], array.dtype.kind
    if array.dtype.name == "category":
        return _cells(array.categories.take(array.codes).array)
    if kind == "f":
        floats = numpy.asarray(array, getattr(array.dtype, "numpy_dtype", None))
        # By way of text, or float32's 0.1 would widen to 0.10000000149011612.
        return floats.tolist() if floats.itemsize == 8 else list(map(float, floats.astype(str)))
    if kind == "M" and isinstance(array.dtype, numpy.dtype):
        moments = numpy.asarray(array)
        if (moments.astype("M8[s]") == moments).all():
            return numpy.datetime_as_string(moments, "s").tolist()
    if kind == "M":
        return [moment.isoformat() for moment in array]
    return list(map(str, array)) if kind == "m" else numpy.asarray(array, object).tolist()
