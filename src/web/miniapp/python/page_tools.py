"""The names of the server's tools, which in the page only say that they are not there."""

from __future__ import annotations

import builtins
import re
from collections.abc import Callable
from typing import Any, NoReturn

_REFUSAL = "server tools are not available in the browser. Run this code on the server."

_BUILT_IN = """
    document_read exa_search json_parse json_stringify manage_sandbox observation_query psql_db_list
    psql_query read read_json signal_events_csv todo_list
""".split()


class ToolError(RuntimeError):
    __module__ = "__main__"  # so that tracebacks show the bare name

    status: int | None = None


class Tools:
    def __repr__(self) -> str:
        return "<tools: none>"

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("_"):
            raise AttributeError(name)
        return _absent(name)

    def call(self, name: str, args: object = None) -> NoReturn:
        _refuse(name)

    def list(self) -> Any:
        return []


def bindings() -> dict[str, object]:
    absent = {name: _absent(name) for name in _BUILT_IN if name not in vars(builtins)}
    return {**absent, "tools": Tools(), "ToolError": ToolError}


def explain_undefined(name: str, source: str) -> str:
    """The page does not know a location's own tools, but a call with named arguments may be one."""
    if not re.search(rf"(?<![\w.]){re.escape(name)}\(\s*\w+\s*=(?!=)", source):
        return ""
    return f"If {name} is a tool: {_REFUSAL}\n"


def _absent(name: str) -> Callable[..., NoReturn]:
    return lambda *positional, **named: _refuse(name)


def _refuse(name: str) -> NoReturn:
    raise ToolError(f"{name}: {_REFUSAL}")
