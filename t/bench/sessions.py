"""What a call in a live session takes, and what idle sessions hold."""

from __future__ import annotations

import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import footprint
import processes
import speed
from report import Row, cost, megabytes
from server import Server, http_request, serving
from workloads import Workload, WrongAnswer

CALL_GOAL = 3
IDLE_SESSIONS = 100
IDLE_SECONDS = 3


def call(workload: Workload, options: Namespace) -> Iterator[Row]:
    workload = replace(_with_sessions(workload),
                       server_directives="location = /ping { return 200 pong; }")
    with serving(workload, options.build) as server, server.connect() as connection:
        request = server.request(session="live")

        def ping() -> float:
            answer, seconds = connection.exchange(http_request("GET /ping"))
            if answer != b"pong":
                raise WrongAnswer(f"/ping gave {answer!r:.200}")
            return seconds

        for name, pause in ("unhurried", workload.pause), ("back to back", 0):
            [plain] = speed.unhurried(options.seconds / 4, pause, ping)
            [live] = speed.unhurried(options.seconds / 2, pause, lambda: connection.run(request)[1])
            yield cost(f"session call, {name}", live, plain, CALL_GOAL, "return 200")


def idle(workload: Workload, options: Namespace) -> Iterator[Row]:
    with serving(_with_sessions(workload), options.build) as server:
        before = footprint.settled(server).everyone
        memory = -sum(map(processes.proportional, before))
        _call_each(server, fresh=True)
        family = footprint.settled(server)
        memory += sum(map(processes.proportional, family.everyone))

        jailed = family.inits + family.guests
        cpu = [processes.cpu_seconds(pid) for pid in jailed]
        time.sleep(IDLE_SECONDS)
        used = sum(map(processes.cpu_seconds, jailed)) - sum(cpu)
        _call_each(server, fresh=False)

    name = f"{IDLE_SESSIONS} idle sessions"
    yield Row(f"{name}, memory", megabytes(memory),
              remark=f"{megabytes(memory / IDLE_SESSIONS)} each")
    yield Row(f"{name}, CPU in {IDLE_SECONDS} s", f"{used * 1000:.2f} ms")


def _with_sessions(workload: Workload) -> Workload:
    return replace(workload, directives=workload.directives + "miniapp_sessions on;")


def _call_each(server: Server, fresh: bool) -> None:
    for number in range(IDLE_SESSIONS):
        with server.connect() as connection:
            reply, _ = connection.run(server.request(f"user{number}", session="idle"))
        if reply["session"]["fresh"] != fresh:
            raise WrongAnswer(f"session {number} should have fresh={fresh}: {reply}")
