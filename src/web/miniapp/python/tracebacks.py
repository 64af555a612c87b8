"""An exception as the interpreter would print it, without the runner's frames."""

from __future__ import annotations

import builtins
import os
import sys
from _thread import get_ident
from types import CodeType, TracebackType

from . import values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_RUNNER_FOLDER = os.path.dirname(__file__) + os.sep
_GROUP: Any = getattr(builtins, "BaseExceptionGroup", ())
_OMISSION = b"\n[...]\n"

# The interpreter's own printer has hints that the traceback module lacks, and needs no import.
_display = sys.__excepthook__


def hide_runner(error: BaseException, *program: CodeType | None) -> None:
    """Drops the frames that lead up to the program, and ours wherever they are."""
    entry = error.__traceback__
    while entry and not any(entry.tb_frame.f_code is part for part in program):
        entry = entry.tb_next
    error.__traceback__ = entry or error.__traceback__

    seen: set[int] = set()
    pending: list[Any] = [error]
    while pending:
        each = pending.pop()
        if each is None or id(each) in seen:
            continue
        seen.add(id(each))
        each.__traceback__ = _without_runner(each.__traceback__)
        pending += each.__cause__, each.__context__
        if isinstance(each, _GROUP):
            pending += each.exceptions


def show(error: BaseException) -> None:
    """Prints to standard error."""
    _display(type(error), error, error.__traceback__)


def render(error: BaseException, limit: int) -> bytes:
    """Returns at most `limit` bytes. A longer text loses its middle."""
    capture = _Capture(getattr(sys, "stderr", None))
    sys.stderr = capture  # type: ignore[assignment]
    try:
        show(error)
    finally:
        sys.stderr = capture.stream
    text = values.to_utf8("".join(capture.parts))
    if len(text) <= limit:
        return text
    half = (limit - len(_OMISSION)) // 2
    return (text[:half] + _OMISSION + text[-half:]).decode(errors="ignore").encode()


class _Capture:
    """Takes what this thread writes to a stream, and lets the other threads' text through."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.parts: list[str] = []
        self._thread = get_ident()

    def write(self, text: str) -> int:
        if get_ident() == self._thread:
            self.parts.append(text)
        elif self.stream is not None:
            self.stream.write(text)
        return len(text)

    def flush(self) -> None:
        pass


def _without_runner(entry: TracebackType | None) -> TracebackType | None:
    kept = []
    while entry:
        if not entry.tb_frame.f_code.co_filename.startswith(_RUNNER_FOLDER):
            kept.append(entry)
        entry = entry.tb_next
    for each in reversed(kept):
        each.tb_next = entry
        entry = each
    return entry
