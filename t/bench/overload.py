"""What a flood does to a quiet user, and what ten times too many requests do to the server."""

from __future__ import annotations

import contextlib
import multiprocessing
import resource
import statistics
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import processes
import speed
import watch
from crowd import Crowd
from report import Row, megabytes, spread, verdict
from server import Server, serving
from workloads import Workload, WrongAnswer

FLOOD_CONNECTIONS = 32
FLOOD_GOAL = 3
LEAST_QUIET_SECONDS = 10  # for a p99 that is not just the slowest run

OVERLOAD = 10
OVERLOAD_USERS = 50

# The jails that exist at one moment vary. A queue without a bound would double.
MEMORY_GROWTH = 1.5


def flood(workload: Workload, options: Namespace) -> Iterator[Row]:
    seconds = max(options.seconds, LEAST_QUIET_SECONDS)
    with serving(workload, options.build) as server, server.client("quiet") as run:
        [idle] = speed.unhurried(seconds, workload.pause, run)
        with _flooding(server) as served:
            time.sleep(speed.DRAIN_SECONDS)
            before = served()
            [flooded] = speed.unhurried(seconds, workload.pause, run)
            rate = (served() - before) / seconds

    for name, pick in ("median", statistics.median), ("p99", speed.p99):
        ratio = pick(flooded) / pick(idle)
        yield Row(f"quiet user's {name} in a flood", f"{pick(flooded):.2f} ms",
                  f"{pick(idle):.2f} ms", f"{ratio:.2f}x",
                  verdict(f"within {FLOOD_GOAL}x of idle", ratio <= FLOOD_GOAL)
                  if name == "p99" else f"the flood gets {rate:.0f}/s",
                  spread(flooded) if name == "median" else "")


@contextlib.contextmanager
def _flooding(server: Server) -> Iterator[Callable[[], int]]:
    """In a process of its own, so that the quiet user does not wait for an interpreter lock."""
    context = multiprocessing.get_context("fork")
    served, enough = context.RawValue("q"), context.Event()

    def keep_flooding() -> None:
        crowd = Crowd(server, [server.request("flooder")])
        while not enough.is_set():
            while crowd.in_flight < FLOOD_CONNECTIONS:
                crowd.send()
            crowd.collect(1)
            served.value = crowd.served
        crowd.finish()

    flooder = context.Process(target=keep_flooding)
    flooder.start()
    try:
        yield lambda: served.value
    finally:
        enough.set()
        flooder.join()
    if flooder.exitcode != 0:
        raise WrongAnswer("the flood got a wrong answer")


def excess(workload: Workload, options: Namespace) -> Iterator[Row]:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    watched = replace(workload, server_directives=watch.LOCATIONS)
    with serving(watched, options.build) as server:
        with speed.clients(server) as runs:
            speed.sustained(runs, speed.DRAIN_SECONDS)
            capacity = speed.sustained(runs, options.seconds / 2)
        crowd = Crowd(server, [server.request(f"user{n}") for n in range(OVERLOAD_USERS)])
        outside = [*server.workers, server.helper]
        peaks = []
        for _ in "first", "second":
            _offer(crowd, OVERLOAD * capacity, options.seconds)
            peaks.append(_memory(server, outside))
        share = crowd.served / crowd.sent
        crowd.finish()

    name = f"at {OVERLOAD}x capacity"
    yield Row(f"{name}, median refusal", f"{statistics.median(crowd.refusals):.2f} ms",
              remark=f"{OVERLOAD * capacity:.0f}/s asked, {share:.0%} served",
              spread=spread(crowd.refusals))
    yield Row(f"{name}, p99 refusal", f"{speed.p99(crowd.refusals):.2f} ms")
    yield Row(f"{name}, peak memory", megabytes(peaks[1]), megabytes(peaks[0]),
              f"{peaks[1] / peaks[0]:.2f}x",
              verdict("bounded", peaks[1] <= MEMORY_GROWTH * peaks[0]))


def _memory(server: Server, outside: Sequence[int]) -> int:
    """The peaks of the worker and the helper, and what the jails hold now."""
    with server.connect() as connection:
        return sum(map(processes.peak_resident, outside)) + watch.jail_memory(connection)


def _offer(crowd: Crowd, rate: float, seconds: float) -> None:
    """Sends at a steady rate, whatever comes back."""
    start, first = time.monotonic(), crowd.sent
    while (elapsed := time.monotonic() - start) < seconds:
        for _ in range(int(elapsed * rate) - (crowd.sent - first)):
            crowd.send()
        crowd.collect(0.001)
