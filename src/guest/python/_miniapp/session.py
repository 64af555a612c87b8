"""A `__main__` that lasts for many calls."""

from __future__ import annotations

import os
import sys
from _weakref import ref
from types import CodeType

from . import program, tools
from .streams import Streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Coroutine, Iterator
    from typing import Any

    from .job import Request

_FIRST_SWEEP = 64


class Session(program.Main):
    def __init__(self, spare: program.Main) -> None:
        vars(self).update(vars(spare))  # with the file that it has opened
        self._streams = Streams()
        self._calls = 0
        self._inline_path = self.path
        self._bound: dict[str, object] = {}
        self._loop: Any = None

        # A call's file stays for as long as any code that was compiled from it.
        self._users: dict[str, list[ref[CodeType]]] = {}
        self._next_sweep = _FIRST_SWEEP

    def enter(self, request: Request) -> None:
        self._calls += 1
        if self._calls == 1:
            super().enter(request)
            return
        self._streams.renew()
        tools.hang_up()
        self._choose_path()
        self.namespace.pop("__warningregistry__", None)  # which goes by line number alone
        self._load(request)

    def compile(self, source: bytes) -> CodeType:
        code = super().compile(source)
        if self.path == self._inline_path:
            self._users[self.path] = [ref(each) for each in _code_within(code)]
        return code

    def _bind(self, bindings: dict[str, object]) -> None:
        """A name that the program has given a value of its own is left alone."""
        for name, value in self._bound.items():
            if self.namespace.get(name) is value:
                del self.namespace[name]
        self._bound = {name: bindings[name] for name in bindings if name not in self.namespace}
        self.namespace.update(self._bound)

    def _await(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        import asyncio

        if self._loop is None or self._loop.is_closed():
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        task = self._loop.create_task(coroutine)
        try:
            self._loop.run_until_complete(task)
        finally:
            if task.cancel():  # it was interrupted, and must not go on in a later call
                self._loop.run_until_complete(asyncio.wait([task]))
            if task.done() and not task.cancelled():
                task.exception()  # or the loop would log it as never retrieved

    def _choose_path(self) -> None:
        if _any_alive(self._users.get(self._inline_path, [])):
            self._inline_path = program.PATH.replace(".py", f"-{self._calls}.py")
        self.path = self._inline_path
        getattr(sys.modules.get("linecache"), "cache", {}).pop(self.path, None)
        if len(self._users) >= self._next_sweep:
            self._sweep()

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
