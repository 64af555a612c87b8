"""Puts a sandbox's packages where a virtual environment's would be: ahead of the runtime's."""

from __future__ import annotations

import os
import site
import sys
from _frozen_importlib_external import PathFinder  # type: ignore[import]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_SITE_FOLDERS = ("site-packages", "dist-packages")

# What the interpreter and its .pth files loaded, which even a template without preloads has.
_AT_START = frozenset(sys.modules)
_BEFORE_RUNNER = frozenset(list(sys.modules)[:list(sys.modules).index(__package__)])
_STANDARD: frozenset[str] = getattr(sys, "stdlib_module_names", frozenset())
_FROM_SITE = [name for name in _AT_START
              if name.partition(".")[0] not in _STANDARD and not name.startswith(__package__)]


def preloaded_names() -> list[str]:
    """A sandbox that has one of these top-level names needs a template without preloads."""
    names = {name.partition(".")[0] for name, module in list(sys.modules.items())
             if name not in _AT_START and getattr(module, "__spec__", None)}
    return sorted(name for name in names - _STANDARD - {__package__}
                  if not name.startswith("_sysconfigdata"))


def make_way_for(files: list[str]) -> None:
    """A program's own modules hide those that the plain interpreter would not have loaded yet."""
    for file in files:
        name = file.removesuffix(".py")
        if name != file and name in sys.modules and name not in _BEFORE_RUNNER:
            del sys.modules[name]


def enter(folder: str) -> None:
    entries = os.listdir(folder)
    for name in _FROM_SITE:
        if name.partition(".")[0] in entries:
            sys.modules.pop(name, None)

    sys.meta_path.insert(sys.meta_path.index(PathFinder), _NamespaceFinder(folder, entries))

    end = len(sys.path)
    at = next((i for i, path in enumerate(sys.path) if path.endswith(_SITE_FOLDERS)), end)
    sys.path.insert(at, folder)
    for entry in sorted(entry for entry in entries if entry.endswith(".pth")):
        site.addpackage(folder, entry, None)
    added = sys.path[end + 1:]
    del sys.path[end + 1:]
    sys.path[at + 1:at + 1] = added

    _set_list("PYTHONPATH", os.environ.get("PYTHONPATH"), folder, *added)
    _set_list("PATH", f"{folder}/bin", os.environ.get("PATH"))


def warm_up() -> None:
    """Enters this package's own folder, which shadows nothing, and leaves it again."""
    meta_path, path = sys.meta_path.copy(), sys.path.copy()
    variables = {name: os.environ.get(name) for name in ("PYTHONPATH", "PATH")}

    enter(os.path.dirname(__file__))

    sys.meta_path[:], sys.path[:] = meta_path, path
    for name, value in variables.items():
        if value is None:
            del os.environ[name]
        else:
            os.environ[name] = value


class _NamespaceFinder:
    """Python prefers a later package that has an __init__.py, as Debian's mpl_toolkits does."""

    def __init__(self, folder: str, entries: list[str]) -> None:
        self._folder = folder
        self._entries = entries

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> Any:
        spec = PathFinder.find_spec(name) if name in self._entries else None
        if spec and spec.origin and spec.submodule_search_locations:
            if os.path.dirname(spec.submodule_search_locations[0]).endswith(_SITE_FOLDERS):
                spec.submodule_search_locations.insert(0, f"{self._folder}/{name}")
        return spec


def _set_list(variable: str, *folders: str | None) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, folders))
