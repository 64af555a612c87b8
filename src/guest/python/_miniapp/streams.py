"""The standard streams, from the template to each call of a session."""

from __future__ import annotations

import os
import sys

from . import frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NAMES = "stdin", "stdout", "stderr"
_CODECS = [(getattr(sys, name).encoding, getattr(sys, name).errors) for name in _NAMES]


def open_stdout() -> None:
    """Makes the stream that guests will have, before a preload can keep a reference to it.

    A stream learns what kind of file it has when it is made, so descriptor 1 is a pipe meanwhile.
    """
    null = os.dup(1)
    reader, writer = os.pipe()
    os.dup2(writer, 1)
    _open(1, 1)
    os.dup2(null, 1)
    for fd in null, reader, writer:
        os.close(fd)


class Streams:
    """Copies of the standard descriptors. Even `open(0).read()` and `exit()` close something."""

    def __init__(self) -> None:
        self._copies = [frames.move_up(os.dup(fd)) for fd in range(len(_NAMES))]
        self._input = frames.identify(0)

    def renew(self) -> None:
        sys.stdin = sys.__stdin__
        self._mend(0, self._input_descriptor())
        sys.stdin.seek(0, os.SEEK_END)  # a seek to the start alone would keep the buffered text
        sys.stdin.seek(0)
        self._mend(1, 1)
        self._mend(2, 2)

    def _input_descriptor(self) -> int:
        """The usual one, unless a file of the program's has taken its number."""
        try:
            return 0 if frames.identify(0) == self._input else self._copies[0]
        except OSError:
            return 0

    def _mend(self, number: int, fd: int) -> None:
        try:
            os.get_inheritable(fd)
        except OSError:
            os.dup2(self._copies[number], fd)

        name = _NAMES[number]
        first, current = getattr(sys, f"__{name}__", None), getattr(sys, name, None)
        if not _is_open_on(first, fd):
            _open(number, fd)
        elif current is not first and _is_closed(current):
            setattr(sys, name, first)


def _open(number: int, fd: int) -> None:
    name, (encoding, errors) = _NAMES[number], _CODECS[number]
    stream: Any = open(fd, "w" if number else "r", buffering=1, encoding=encoding, errors=errors,
                       newline="\n", closefd=False)
    stream.buffer.raw.name = f"<{name}>"
    setattr(sys, name, stream)
    setattr(sys, f"__{name}__", stream)


def _is_open_on(stream: Any, fd: int) -> bool:
    try:
        return bool(stream.fileno() == fd)
    except (AttributeError, OSError, ValueError):
        return False


def _is_closed(stream: Any) -> bool:
    try:
        return stream is None or bool(getattr(stream, "closed", False))
    except ValueError:  # detached from its buffer
        return True
