"""Compiles a program, and runs it as `__main__` for the value of its last expression."""

from __future__ import annotations

import _ast
import builtins
import os
import sys
import time
from _frozen_importlib_external import SourceFileLoader  # type: ignore[import]
from types import CodeType, ModuleType

from . import sandbox, spawned, tools, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Coroutine
    from typing import Any

    from .job import Request

# A real file serves inspect, warnings, tracebacks and `__file__`. It is not in the working
# directory, where it would be one of the program's outputs.
PATH = "/tmp/main.py"
SCRIPTS = "/opt/scripts"

_FLAGS: int = getattr(_ast, "PyCF_ALLOW_TOP_LEVEL_AWAIT")
_CO_COROUTINE = 0x80
_WRITE = os.O_WRONLY | os.O_CREAT

# Not an identifier, so it is none of the program's names.
_RESULT = "<result>"


class Main:
    """The `__main__` module, as for `python3 PATH`, or for a stored script's own path."""

    def __init__(self) -> None:
        self.path = PATH
        self.namespace: dict[str, Any] = {}
        self.first_hook = sys.excepthook
        self._displaced: list[str] | None = None
        self._file: int | None = os.open(PATH, _WRITE, 0o666)  # ahead of the request

    def enter(self, request: Request) -> None:
        """Sets up all that the request's code finds when it starts."""
        _apply_environment(request.env)
        if request.sandbox:
            sandbox.enter(request.sandbox)
        if os.access(SCRIPTS, os.F_OK):
            sys.path.append(SCRIPTS)  # last, so that a script hides no library from inline code
        self.namespace = _install_module()
        self._load(request)

    def compile(self, source: bytes) -> CodeType:
        return _compile(source.decode(errors="replace").removeprefix("\ufeff"), self.path)

    def run(self, code: CodeType) -> object:
        if code.co_flags & _CO_COROUTINE:
            self._await(eval(code, self.namespace))
        else:
            exec(code, self.namespace)
        return self.namespace.pop(_RESULT, None)

    def _load(self, request: Request) -> None:
        self._search_scripts_first(request.script is not None)
        if request.script is None:
            self._save(request.source)
        else:
            self.path = f"{SCRIPTS}/{request.script}"
        sys.argv[:] = [self.path]
        spawned.remember(request.params, request.tools)
        self._bind(tools.bindings(request.tools))
        self.namespace.update(__loader__=SourceFileLoader("__main__", self.path),
                              __file__=self.path, params=values.decode(request.params))

    def _search_scripts_first(self, is_script: bool) -> None:
        """The interpreter puts a script's folder where inline code has the working directory."""
        if is_script and self._displaced is None:
            self._displaced, sys.path[:1] = sys.path[:1], [SCRIPTS]
        elif not is_script and self._displaced is not None:
            if SCRIPTS in sys.path:
                at = sys.path.index(SCRIPTS)
                sys.path[at:at + 1] = self._displaced
            self._displaced = None

    def _save(self, source: bytes) -> None:
        fd, self._file = self._file, None
        try:
            fd = os.open(self.path, _WRITE, 0o666) if fd is None else fd
            try:
                os.ftruncate(fd, os.write(fd, source))  # O_TRUNC would give up the file's page
            finally:
                os.close(fd)
        except OSError:  # with a full disk the program still runs, and tracebacks lack its lines
            pass

    def _bind(self, bindings: dict[str, object]) -> None:
        self.namespace.update(bindings)

    def _await(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        import asyncio  # the program's own event loop, so the one import that waits until now

        asyncio.run(coroutine)


def _compile(source: str, path: str) -> CodeType:
    tree: Any = compile(source, path, "exec", _FLAGS | _ast.PyCF_ONLY_AST, dont_inherit=True)
    if tree.body and isinstance(tree.body[-1], _ast.Expr):
        last = tree.body[-1]
        place = {name: getattr(last, name) for name in last._attributes}
        target = _ast.Name(_RESULT, _ast.Store(), **place)
        tree.body[-1] = _ast.Assign([target], last.value, **place)

    # The interpreter lets source text nest three times as deeply as a tree of objects.
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(3 * limit)
    try:
        code: CodeType = compile(tree, path, "exec", _FLAGS, dont_inherit=True)
    finally:
        sys.setrecursionlimit(limit)
    return code


def _install_module() -> dict[str, Any]:
    module = sys.modules["__main__"] = ModuleType("__main__")
    if "__mp_main__" in sys.modules:  # the alias that a preloaded multiprocessing has made
        sys.modules["__mp_main__"] = module
    vars(module).update(__annotations__={}, __builtins__=builtins, __file__=PATH, __cached__=None)
    return vars(module)


def _apply_environment(env: dict[str, str]) -> None:
    if not env:
        return
    os.environ.update(env)
    if "TZ" in env:
        time.tzset()
    if env.get("PYTHONPATH"):
        sys.path[1:1] = [os.path.abspath(folder) for folder in env["PYTHONPATH"].split(os.pathsep)]
