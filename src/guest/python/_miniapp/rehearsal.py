"""A dummy job, which takes a waiting guest's page faults before a request has to pay for them."""

from __future__ import annotations

import _socket
import os
import sys

from . import cells, fonts, frames, interrupts, program, shutdown
from .channel import Channel
from .job import Job, Request

_SETTINGS = b'{"tools": ["read"], "env": {}, "output": 4096}'
_PARAMS = b'{"name": "a", "numbers": [1, 2.5]}'
_PROGRAM = b"""
import sys

def double(numbers):
    return [n * 2 for n in numbers if n > 0]

print(end="")
{"text": f"{params['name']}: {6 * 7}", "sum": sum(double(params["numbers"])), "ok": True}
"""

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


def rehearse() -> None:
    near, far = _socket.socketpair()
    channel, helper = Channel(near.detach()), frames.Link(far.detach())
    uses = b"".join(use for name, use in _LIBRARY_USES.items() if name in sys.modules)
    helper.send(frames.CODE, uses + _PROGRAM)
    helper.send(frames.PARAMS, _PARAMS)
    helper.send(frames.RUN, _SETTINGS)

    main, streams = sys.modules["__main__"], (sys.stdout, sys.stderr)
    channel.wait()
    interrupts.forget()
    Job(channel, Request(channel), program.Main()).run()
    interrupts.hold()
    shutdown.flush_streams()
    shutdown.release((), len(sys.modules))
    sys.modules["__main__"], (sys.stdout, sys.stderr) = main, streams

    channel.close()
    helper.close()
    os.unlink(cells.PATH)
