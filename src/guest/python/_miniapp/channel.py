"""The runner's channel to the helper."""

from __future__ import annotations

import _socket
from os import close, dup2, getpid

from . import frames, tool_socket


class Channel(frames.Link):
    def __init__(self) -> None:
        """Needs no connection yet, so that the template can make it for all of its guests."""
        super().__init__(_socket.socket(_socket.AF_UNIX).detach())
        self.close()
        self._owner = 0

    def take(self, fd: int) -> None:
        dup2(fd, self._fd, False)
        close(fd)
        self._identity = frames.identify(self._fd)
        self._owner = getpid()

    def is_ours(self) -> bool:
        """False in a child that the program forked, which has nothing to say to the helper."""
        return getpid() == self._owner

    def report(self, kind: int, payload: bytes, number: int = 0) -> None:
        """Sends a result or an error, by the tool socket if the program closed the channel."""
        try:
            if self.is_intact():
                self.send(kind, payload, number)
            else:
                link = frames.connect(tool_socket.PATH)
                link.send(kind, payload, number)
                link.close()
        except OSError:  # the helper has given up on the run, and has its own account of why
            pass
