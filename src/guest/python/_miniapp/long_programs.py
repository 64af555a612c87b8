"""Compiles a long program in two parts, so that only its end becomes a tree of objects.

That tree is how a last expression is found, and it costs several times what the compiler does.
"""

from __future__ import annotations

from types import CodeType

from . import cells

_LONG = 32 * 1024
_FUTURE_FLAGS = 0x1FE0000  # the interpreter's PyCF_MASK


def compile_parts(source: str, path: str) -> list[CodeType]:
    """Returns code objects to run in order. A short program is one."""
    if len(source) >= _LONG:
        try:
            if parts := _in_two(source, path) or _ending_in_block(source, path):
                return parts
        except SyntaxError:  # the program's own, or the cut was inside a statement
            pass
    return [cells.compile_program(source, path)]


def _in_two(source: str, path: str) -> list[CodeType]:
    """If the text before a line compiles, and the rest does too, a statement starts there."""
    start = len(source)
    while start := _unindented_line(source, 2 * start - len(source) - 1):
        lines = sum(source.count(end, 0, start) for end in "\r\n") - source.count("\r\n", 0, start)
        try:
            # After a statement, text is no docstring and an import from __future__ is an error.
            tail = cells.parse("pass" + "\n" * lines + source[start:], path)
        except SyntaxError:
            continue
        if len(tail.body) > 1:
            head = _compile_text(source[:start], path)
            return [head, cells.compile_tree(tail, path, head.co_flags & _FUTURE_FLAGS)]
    return []


def _unindented_line(source: str, before: int) -> int:
    """Returns where the nearest one starts, or 0 if the second half of the source has none."""
    while (before := source.rfind("\n", len(source) // 2, max(before, 0))) >= 0:
        if not source[before + 1].isspace():
            break
    return before + 1


def _ending_in_block(source: str, path: str) -> list[CodeType]:
    """If an indented statement can follow the last line, there is no last expression."""
    line = source.rstrip().rpartition("\n")[2]
    statement = line.lstrip(" \t")
    if statement == line or statement.startswith("#"):
        return []
    return [_compile_text(f"{source}\n{line.removesuffix(statement)}pass", path)]


def _compile_text(source: str, path: str) -> CodeType:
    code: CodeType = compile(source.removeprefix("\ufeff"), path, "exec", cells.FLAGS,
                             dont_inherit=True)
    return code
