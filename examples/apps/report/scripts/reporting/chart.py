"""The summary as a bar chart."""

import warnings
from importlib import import_module
from typing import Any

from .findings import shorten
from .summary import Group, Summary

_MAX_BARS = 15
_MAX_MONTHS = 24
_STYLE = {
    "text.parse_math": False,  # "$5 to $10" is a label, not a formula
    "font.size": 12,
    "figure.constrained_layout.w_pad": 0.15,
    "figure.constrained_layout.h_pad": 0.12,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.bottom": False,
    "axes.spines.left": False,
}


def save(summary: Summary, path: str) -> str:
    """Returns a description of the picture, for those who cannot see it."""
    groups = summary.groups[-_MAX_MONTHS:] if summary.by_month else summary.groups[:_MAX_BARS]
    title = _title(summary, len(groups))
    with import_module("matplotlib").rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = import_module("matplotlib.figure").Figure(
            figsize=(7, 1.1 + 0.4 * len(groups)), dpi=160, layout="constrained")
        figure.suptitle(title, x=0.02, ha="left", fontweight="bold", fontsize=13)
        _draw(figure.subplots(), groups)
        figure.savefig(path)
    top = max(groups, key=lambda group: group.size)
    return f"Bar chart: {title}. The highest is {top.label}, with {_figures([top])[0]}."


def _title(summary: Summary, shown: int) -> str:
    title = shorten(summary.value or "Rows", 20)
    if summary.group_by:
        title += " by " + ("month" if summary.by_month else shorten(summary.group_by, 20))
    if shown < len(summary.groups):
        title += f" ({'last' if summary.by_month else 'top'} {shown} of {len(summary.groups):,})"
    return title


def _draw(axes: Any, groups: list[Group]) -> None:
    places = range(len(groups))
    sizes = [float(group.size) for group in groups]
    axes.barh(places, sizes, 0.65, color="#0b6b57")
    for place, size, text in zip(places, sizes, _figures(groups)):
        # Left of a negative bar, the figure would run into the group's name.
        axes.annotate(text, (max(size, 0), place), (4, 0), textcoords="offset points", va="center")
    axes.axvline(0, color="#888888", linewidth=0.8)
    axes.set_yticks(places, [shorten(group.label, 24) for group in groups])
    axes.set_xticks([])
    axes.tick_params(length=0, pad=8)
    axes.invert_yaxis()
    axes.margins(y=0.03)


def _figures(groups: list[Group]) -> list[str]:
    sizes = [float(group.size) for group in groups]
    if not 1 <= max(abs(size) for size in sizes) < 1e15:
        return [f"{size:.3g}" for size in sizes]
    places = 0 if all(size.is_integer() for size in sizes) else 2
    return [f"{size:,.{places}f}" for size in sizes]
