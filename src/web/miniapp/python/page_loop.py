"""Waiting that blocks the worker and can be interrupted, as it does on the server.

Pyodide's own event loop is the browser's. Under it, tasks would go on between calls, an interrupt
could land in any callback, and asyncio.run() would work in only some browsers.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import Any

_LONGEST_PAUSE = 3600.0

# Nothing wakes the loop for a signal handler that ran just before it paused, as asyncio.run's may.
_LONGEST_SELECT = 0.05


def install(pause: Callable[[float], None]) -> None:
    """`pause` takes milliseconds, and may return early."""
    def sleep(seconds: float, /) -> None:
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            pause(1000 * min(left, _LONGEST_PAUSE))

    setattr(time, "sleep", sleep)
    setattr(asyncio, "run", asyncio.runners.run)
    asyncio._set_running_loop(None)

    events: Any = asyncio.events
    policy = events._BaseDefaultEventLoopPolicy()
    policy._loop_factory = lambda: _Loop(pause)
    events._set_event_loop_policy(policy)


class _Loop(asyncio.BaseEventLoop):
    """Has timers, and neither sockets nor threads."""

    def __init__(self, pause: Callable[[float], None]) -> None:
        super().__init__()
        self._pause = pause
        self._selector = self

    def select(self, timeout: float | None) -> list[object]:
        self._pause(1000 * (_LONGEST_SELECT if timeout is None else min(timeout, _LONGEST_SELECT)))
        return []

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:
        async def call() -> Any:
            return func(*args)

        return self.create_task(call())

    def _process_events(self, events: list[object]) -> None:
        pass

    def _write_to_self(self) -> None:
        pass
