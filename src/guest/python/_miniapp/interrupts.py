"""SIGINT interrupts a program, and never the runner in the middle of a frame."""

from __future__ import annotations

from _signal import (  # type: ignore[import]
    SIG_UNBLOCK, SIGINT, default_int_handler, pthread_sigmask, signal)

_held: list[int] = []


def hold() -> None:
    """Replaces whatever handler the program has set. May itself be interrupted."""
    signal(SIGINT, _note)


def forget() -> None:
    """Drops a signal that came too late for the previous call, or that the call had blocked."""
    pthread_sigmask(SIG_UNBLOCK, (SIGINT,))
    _held.clear()


def allow() -> None:
    signal(SIGINT, default_int_handler)
    if _held:
        _held.clear()
        raise KeyboardInterrupt


def _note(number: int, _frame: object) -> None:
    _held.append(number)
