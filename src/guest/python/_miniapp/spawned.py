"""A child of multiprocessing's spawn runs the program's top level again, and needs its globals."""

from __future__ import annotations

import os
import sys
from types import SimpleNamespace

from . import tools, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_BOOTSTRAP = f"""
import sys
sys.path.insert(0, {os.path.dirname(os.path.dirname(__file__))!r})
from {__package__} import adapters, spawned
del sys.path[0]
adapters.install()
spawned.enter(*arguments)
"""

_arguments: tuple[bytes, Sequence[str]] = b"null", ()


def remember(params: bytes, tool_names: Sequence[str]) -> None:
    global _arguments
    _arguments = params, tool_names


def adapt(spawn: Any) -> None:
    describe = spawn.get_preparation_data

    def get_preparation_data(name: str) -> dict[str, object]:
        _require_exec()
        return {**describe(name), __name__: _Bootstrap()}

    spawn.get_preparation_data = get_preparation_data


def enter(params: bytes, tool_names: Sequence[str]) -> None:
    """Runs in the child, while it unpickles the description of its parent."""
    from functools import partial  # which multiprocessing has loaded

    spawn: Any = sys.modules["multiprocessing.spawn"]
    tools.start()
    remember(params, tool_names)
    adapt(spawn)
    names = {**tools.bindings(tool_names), "params": values.decode(params)}
    run_path = partial(spawn.runpy.run_path, init_globals=names)
    spawn.runpy = SimpleNamespace(**{**vars(spawn.runpy), "run_path": run_path})


def _require_exec() -> None:
    """multiprocessing ignores a child's failure to start, and a pool would retry for ever."""
    try:
        os.execv("", ["probe"])  # names no file, so the only question is how it fails
    except FileNotFoundError:
        pass
    except PermissionError as error:
        raise PermissionError(error.errno, error.strerror, sys.executable) from None


class _Bootstrap:
    def __reduce__(self) -> tuple[Any, ...]:
        return exec, (_BOOTSTRAP, {"arguments": _arguments})
