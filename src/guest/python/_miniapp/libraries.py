"""The first use of a preloaded library, which is made before a request has to pay for it."""

from __future__ import annotations

import sys

from . import fonts

# A preloaded library's first use touches many more pages than the interpreter's own.
_LIBRARY_USES = {
    "numpy": b"import numpy; numpy.arange(4.0).sum()\n",
    "pandas": b"import pandas; pandas.DataFrame({'a': [1, 2], 'b': [0.5, 1.5]})['a'].sum()\n",
}

_PLOTS = """
import io, matplotlib.pyplot as pyplot

for draw in pyplot.plot, pyplot.bar, pyplot.scatter:
    draw([1, 2], [3, 4], label="a")
    pyplot.title("a"), pyplot.xlabel("a"), pyplot.ylabel("a"), pyplot.legend()
    pyplot.savefig(io.BytesIO(), format="png")
    pyplot.close()
"""


def prepare_plots() -> None:
    """Does in the template what a first figure would: imports, the font list and look-ups."""
    if "matplotlib" in sys.modules:
        exec(_PLOTS, {})
        if "pandas" in sys.modules:
            __import__("pandas.plotting._matplotlib")
    elif "numpy" in sys.modules:  # a bare template would take ten times as long to start
        fonts.leave_list()


def first_uses() -> bytes:
    """Code for a warm-up."""
    return b"".join(use for name, use in _LIBRARY_USES.items() if name in sys.modules)
