"""matplotlib's fonts: the list that takes it long to make, and a fallback for CJK text."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The template may write here, and jails read it.
_CACHE = "/var/cache/miniapp/matplotlib"

_CJK_FAMILIES = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Source Han Sans", "WenQuanYi Zen Hei",
                 "Droid Sans Fallback")


def leave_list() -> None:
    """Has a child make the list, so that the template is none the larger for it."""
    child = os.fork()
    if child == 0:
        try:
            os.environ["MPLCONFIGDIR"] = _CACHE
            __import__("matplotlib.font_manager")
        finally:
            os._exit(0)
    os.waitpid(child, 0)


def fetch_list(matplotlib: Any) -> None:
    """matplotlib accepts only a folder that it can write in."""
    try:
        for name in os.listdir(_CACHE):
            sys.modules["shutil"].copy(f"{_CACHE}/{name}", matplotlib.get_cachedir())
    except OSError:  # it makes its own
        pass


def add_fallback(module: Any) -> None:
    """Below rcParams, where it outlasts a change of style or of family. It needs matplotlib 3.6."""
    find: Any = getattr(module.FontManager, "_find_fonts_by_props", None)
    installed = module.fontManager.ttflist
    families = ([face for face in installed if face.name == name] for name in _CJK_FAMILIES)
    faces: list[Any] = next(filter(None, families), [])
    if find is None or not faces:
        return
    by_weight: dict[object, str] = {}

    def find_with_fallback(self: Any, prop: Any, fontext: str = "ttf", *rest: Any,
                           **named: Any) -> Any:
        paths = find(self, prop, fontext, *rest, **named)
        weight = prop.get_weight() if isinstance(prop, module.FontProperties) else "normal"
        if weight not in by_weight:
            scores = [(self.score_weight(weight, face.weight), face.fname) for face in faces]
            by_weight[weight] = min(scores)[1]
        is_wanted = fontext == "ttf" and by_weight[weight] not in paths
        return [*paths, by_weight[weight]] if is_wanted else paths

    module.FontManager._find_fonts_by_props = find_with_fallback
