"""The files that hold the code of a session's calls."""

from __future__ import annotations

import os
import sys
from _weakref import ref
from types import CodeType

from . import cells

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_FIRST_SWEEP = 64


class CellFiles:
    """A call's file stays for as long as any code that was compiled from it."""

    def __init__(self) -> None:
        self.calls = 0
        self._path = cells.PATH
        self._users: dict[str, list[ref[CodeType]]] = {}
        self._next_sweep = _FIRST_SWEEP

    def choose(self) -> str:
        """Returns the path for the next call."""
        self.calls += 1
        if _any_alive(self._users.get(self._path, [])):
            self._path = cells.PATH.replace(".py", f"-{self.calls}.py")
        getattr(sys.modules.get("linecache"), "cache", {}).pop(self._path, None)
        if len(self._users) >= self._next_sweep:
            self._sweep()
        return self._path

    def keep_for(self, *parts: CodeType) -> None:
        if parts[0].co_filename == self._path:  # unlike a stored script
            self._users[self._path] = [ref(each) for code in parts for each in _code_within(code)]

    def _sweep(self) -> None:
        for path in [path for path, users in self._users.items() if not _any_alive(users)]:
            del self._users[path]
            try:
                os.unlink(path)
            except OSError:  # the program has removed it
                pass
        self._next_sweep = _FIRST_SWEEP + 2 * len(self._users)


def _code_within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _code_within(constant)


def _any_alive(users: list[ref[CodeType]]) -> bool:
    return any(user() for user in users)
