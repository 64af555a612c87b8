"""A dummy job, which takes a waiting guest's page faults before a request has to pay for them."""

from __future__ import annotations

import _socket
import os
import sys

from . import cells, frames, interrupts, libraries, sandbox, shutdown
from .channel import Channel
from .job import Job, Request
from .main_module import Main

_SETTINGS = b'{"tools": ["read"], "env": {}, "output": 4096}'
_PARAMS = b'{"name": "a", "numbers": [1, 2.5]}'
_PROGRAM = b"""
import sys

def double(numbers):
    return [n * 2 for n in numbers if n > 0]

print(end="")
{"text": f"{params['name']}: {6 * 7}", "sum": sum(double(params["numbers"])), "ok": True}
"""


def run() -> None:
    near, far = _socket.socketpair()
    channel, helper = Channel(near.detach()), frames.Link(far.detach())
    helper.send(frames.CODE, libraries.first_uses() + _PROGRAM)
    helper.send(frames.PARAMS, _PARAMS)
    helper.send(frames.RUN, _SETTINGS)

    main, streams = sys.modules["__main__"], (sys.stdout, sys.stderr)
    sandbox.warm_up()
    channel.wait()
    interrupts.forget()
    Job(channel, Request(channel), Main()).run()
    interrupts.hold()
    shutdown.flush_streams()
    shutdown.release((), len(sys.modules))
    sys.modules["__main__"], (sys.stdout, sys.stderr) = main, streams

    channel.close()
    helper.close()
    os.unlink(cells.PATH)
