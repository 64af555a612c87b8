"""What a call in a live session takes, and what idle sessions hold."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import footprint
import processes
import speed
import watch
from report import Row, cost, megabytes
from server import Server, serving
from workloads import Workload, WrongAnswer

CALL_GOAL = 3
IDLE_SESSIONS = 100


def call(workload: Workload, options: Namespace) -> Iterator[Row]:
    workload = replace(_with_sessions(workload), server_directives=watch.LOCATIONS)
    with serving(workload, options.build) as server, server.connect() as connection:
        request = server.request(session="live")
        for name, pause in ("unhurried", workload.pause), ("back to back", 0):
            [plain] = speed.unhurried(options.seconds / 4, pause, lambda: watch.ping(connection))
            [live] = speed.unhurried(options.seconds / 2, pause, lambda: connection.run(request)[1])
            yield cost(f"session call, {name}", live, plain, CALL_GOAL, "return 200")


def idle(workload: Workload, options: Namespace) -> Iterator[Row]:
    with serving(_with_sessions(workload), options.build) as server:
        before = footprint.settled(server).everyone
        memory = -sum(map(processes.proportional, before))
        _call_each(server, fresh=True)
        family = footprint.settled(server)
        memory += sum(map(processes.proportional, family.everyone))
        cpu = footprint.cpu_row(f"{IDLE_SESSIONS} idle sessions", server)
        _call_each(server, fresh=False)

    yield Row(f"{IDLE_SESSIONS} idle sessions, memory", megabytes(memory),
              remark=f"{megabytes(memory / IDLE_SESSIONS)} each")
    yield cpu


def _with_sessions(workload: Workload) -> Workload:
    return replace(workload, directives=workload.directives + "miniapp_sessions on;")


def _call_each(server: Server, fresh: bool) -> None:
    for number in range(IDLE_SESSIONS):
        with server.connect() as connection:
            reply, _ = connection.run(server.request(f"user{number}", session="idle"))
        if reply["session"]["fresh"] != fresh:
            raise WrongAnswer(f"session {number} should have fresh={fresh}: {reply}")
