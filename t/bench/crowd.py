"""Many clients in one thread."""

from __future__ import annotations

import json
import selectors
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from server import Server, receive


@dataclass
class Crowd:
    """Keeps many requests in flight from one thread, and checks each answer."""

    server: Server
    requests: Sequence[bytes]
    sent: int = 0
    served: int = 0
    refusals: list[float] = field(default_factory=list)  # the milliseconds of each
    waiting: selectors.BaseSelector = field(default_factory=selectors.DefaultSelector)
    idle: list[socket.socket] = field(default_factory=list)

    def send(self) -> None:
        address = "127.0.0.1", self.server.port
        link = self.idle.pop() if self.idle else socket.create_connection(address)
        self.waiting.register(link, selectors.EVENT_READ, (time.perf_counter(), bytearray()))
        link.sendall(self.requests[self.sent % len(self.requests)])
        self.sent += 1

    def collect(self, timeout: float) -> None:
        for key, _ in self.waiting.select(timeout):
            start, data = key.data
            if response := receive(key.fileobj, data):
                self._check(*response, (time.perf_counter() - start) * 1000)
                self.waiting.unregister(key.fileobj)
                self.idle.append(key.fileobj)

    @property
    def in_flight(self) -> int:
        return self.sent - self.served - len(self.refusals)

    def finish(self) -> None:
        while self.in_flight:
            self.collect(1)
        for link in self.idle:
            link.close()

    def _check(self, status: int, body: bytearray, milliseconds: float) -> None:
        reply = json.loads(body)
        if (status, reply.get("errorCode")) in ((429, "too_many_runs"), (503, "queue_full")):
            self.refusals.append(milliseconds)
        else:
            self.server.workload.check(reply.get("result"), body)
            self.served += 1
