"""Plain forms of the types of datetime, decimal, numpy and pandas.

None of these is imported here: a value of theirs can exist only if the program has done so.
"""

from __future__ import annotations

import sys

from .tables import Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

# Arrays are converted this many items at a time, since the output limit may end it early.
_BATCH = 1024


class Items:
    """An array whose items are made as they are read."""

    def __init__(self, items: Iterable[object]) -> None:
        self._items = items

    def __iter__(self) -> Iterator[object]:
        return iter(self._items)


def simplify(value: object) -> object:
    """Returns a plain scalar or a container, or NotImplemented for a value of another type."""
    for name, convert in _LIBRARIES:
        library = sys.modules.get(name)
        try:
            plain = NotImplemented if library is None else convert(library, value)
        except AttributeError:  # the program's own module of that name
            continue
        if plain is not NotImplemented:
            return plain
    return NotImplemented


def _from_datetime(datetime: Any, value: Any) -> object:
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    return NotImplemented


def _from_decimal(decimal: Any, value: Any) -> object:
    if isinstance(value, decimal.Decimal):
        return str(value) if value.is_finite() else None
    return NotImplemented


def _from_numpy(numpy: Any, value: Any) -> object:
    if isinstance(value, numpy.generic):
        return _numpy_scalar(numpy, value)
    if not isinstance(value, numpy.ndarray):
        return NotImplemented
    if value.ndim == 0:
        return next(_array_items(numpy, value.reshape(1)))
    if isinstance(value, numpy.matrix):  # whose rows are matrices again
        value = numpy.asarray(value)
    return Items(value if value.ndim > 1 else _array_items(numpy, value))


def _numpy_scalar(numpy: Any, value: Any) -> object:
    kind = value.dtype.kind
    if kind == "f":
        return float(str(value))  # float32's 0.1 would widen to 0.10000000149011612
    if kind in "mM" and numpy.isnat(value):
        return None
    if kind == "M":
        # In a unit finer than datetime's, item() is a count.
        coarse = value.astype("datetime64[us]")
        exact = coarse if isinstance(value.item(), int) and coarse == value else value
        return str(value) if isinstance(exact.item(), int) else exact.item().isoformat()
    return str(value) if kind in "mc" else value.item()


def _array_items(numpy: Any, array: Any) -> Iterator[object]:
    # tolist() would spoil these, so their items go on as numpy's scalars.
    is_lossy = array.dtype.kind in "cfmM" and array.dtype != numpy.float64
    for start in range(0, len(array), _BATCH):
        batch = array[start:start + _BATCH]
        yield from batch if is_lossy else batch.tolist()


def _from_pandas(pandas: Any, value: Any) -> object:
    if value is pandas.NA or value is pandas.NaT:
        return None
    if isinstance(value, pandas.DataFrame):
        # Unnamed integers are what is left of the row numbers after a filter or a sort.
        return Table(value, value.index.dtype.kind not in "iu", _label_text)
    if isinstance(value, pandas.Series):
        frame = value.to_frame("value") if value.name is None else value.to_frame()
        return Table(frame, not isinstance(value.index, pandas.RangeIndex), _label_text)
    if isinstance(value, (pandas.Index, pandas.api.extensions.ExtensionArray)):
        return Items(value)
    return NotImplemented


def _label_text(label: object) -> str:
    plain = simplify(label)
    return plain if isinstance(plain, str) else str(label)


# pandas comes first, since its NaT is also a datetime.
_LIBRARIES: tuple[tuple[str, Callable[[Any, Any], object]], ...] = (
    ("pandas", _from_pandas),
    ("numpy", _from_numpy),
    ("datetime", _from_datetime),
    ("decimal", _from_decimal),
)
