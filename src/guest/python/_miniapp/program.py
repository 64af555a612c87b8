"""Compiles a program, and runs it as `__main__` for the value of its last expression."""

from __future__ import annotations

import _ast
import builtins
import sys
from _frozen_importlib_external import SourceFileLoader  # type: ignore[import]
from types import CodeType, ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_FLAGS: int = getattr(_ast, "PyCF_ALLOW_TOP_LEVEL_AWAIT")
_CO_COROUTINE = 0x80

# Not an identifier, so it is none of the program's names.
_RESULT = "<result>"


def compile_source(source: str, path: str) -> CodeType:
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


def new_main(path: str, names: Mapping[str, object]) -> dict[str, Any]:
    """Installs an empty `__main__`, as for `python3 PATH`, and returns its namespace."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    if "__mp_main__" in sys.modules:  # the alias that a preloaded multiprocessing has made
        sys.modules["__mp_main__"] = module
    namespace = vars(module)
    namespace.update(__loader__=SourceFileLoader("__main__", path), __annotations__={},
                     __builtins__=builtins, __file__=path, __cached__=None)
    namespace.update(names)
    sys.argv[:] = [path]
    return namespace


def run(code: CodeType, namespace: dict[str, Any]) -> object:
    if code.co_flags & _CO_COROUTINE:
        import asyncio  # the program's own event loop, so the one import that waits until now

        asyncio.run(eval(code, namespace))
    else:
        exec(code, namespace)
    return namespace.pop(_RESULT, None)
