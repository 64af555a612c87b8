"""The standard streams in Pyodide, from one call to the next."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import Any

_ERRORS = {"stdin": "surrogateescape", "stdout": "surrogateescape", "stderr": "backslashreplace"}


class Streams:
    """Copies of the standard descriptors, since even `open(0).read()` closes one."""

    def __init__(self) -> None:
        self._copies = [os.dup(fd) for fd in range(len(_ERRORS))]
        self._first = [getattr(sys, name) for name in _ERRORS]  # or they would close theirs
        for number, name in enumerate(_ERRORS):
            self._open(number, name)

    def renew(self) -> None:
        for number, name in enumerate(_ERRORS):
            try:
                os.fstat(number)
            except OSError:
                os.dup2(self._copies[number], number)
            if name == "stdin" or not _is_open(getattr(sys, name, None)):
                self._open(number, name)

    def flush(self) -> None:
        for name in "stdout", "stderr", "__stdout__", "__stderr__":
            with suppress(Exception):
                getattr(sys, name).flush()

    def _open(self, number: int, name: str) -> None:
        stream: Any = open(self._copies[number], "w" if number else "r", buffering=1,
                           encoding="utf-8", errors=_ERRORS[name], newline="\n", closefd=False)
        stream.buffer.raw.name = f"<{name}>"
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _is_open(stream: Any) -> bool:
    try:
        return stream is not None and not getattr(stream, "closed", False)
    except ValueError:  # detached from its buffer
        return False
