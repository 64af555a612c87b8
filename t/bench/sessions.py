"""What a call in a live session takes, and what idle sessions hold."""

from __future__ import annotations

import statistics
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import footprint
import processes
import speed
from report import Row, megabytes, verdict
from server import Server, serving
from workloads import Workload, WrongAnswer

IDLE_SESSIONS = 100
IDLE_SECONDS = 3


def call(workload: Workload, options: Namespace) -> Iterator[Row]:
    with serving(_with_sessions(workload), options.build) as server:
        with server.client() as one_off, server.client(session="live") as live:
            times = speed.unhurried(options.seconds, workload.pause, one_off, live)
    one_off_ms, live_ms = map(statistics.median, times)

    yield Row("median call in a session", f"{live_ms:.2f} ms",
              remark=verdict(f"within a run's {one_off_ms:.2f} ms", live_ms <= one_off_ms))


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
