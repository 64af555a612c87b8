"""Latency and rate, each beside the baseline's."""

from __future__ import annotations

import contextlib
import math
import statistics
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import cold
from report import Row, verdict
from server import Server, serving
from workloads import Workload

Run = Callable[[], float]

CLIENTS = 4
WARM_UP_RUNS = 3
LEAST_RUNS = 15
DRAIN_SECONDS = 1
OVERHEAD_GOAL = 1.5


def latency(workload: Workload, options: Namespace) -> Iterator[Row]:
    with serving(workload, options.build) as server, server.client() as run:
        [ours] = unhurried(options.seconds, workload.pause, run)
    [baseline] = unhurried(options.seconds, workload.pause, cold.client(workload))

    for name, pick, goal in (("median latency", statistics.median, workload.goals.get("latency")),
                             ("p99 latency", p99, None)):
        yield _compare(name, "{:.2f} ms", pick(ours), pick(baseline),
                       pick(baseline) / pick(ours), goal)


def rate(workload: Workload, options: Namespace) -> Iterator[Row]:
    with serving(workload, options.build) as server, clients(server) as runs:
        sustained(runs, DRAIN_SECONDS)
        ours = sustained(runs, options.seconds)
    baseline = sustained([cold.client(workload)] * CLIENTS, options.seconds)

    yield _compare(f"rate, {CLIENTS} clients", "{:.1f}/s", ours, baseline, ours / baseline,
                   workload.goals.get("rate"))


@contextlib.contextmanager
def clients(server: Server) -> Iterator[list[Run]]:
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(server.client(f"user{n}")) for n in range(CLIENTS)]


def together(runs: Sequence[Run], keep_going: Callable[[int], bool]) -> int:
    """Repeats each run in a thread of its own, given its count so far. Returns the total."""
    def repeat(run: Run) -> int:
        count = 0
        while keep_going(count):
            run()
            count += 1
        return count

    with ThreadPoolExecutor(len(runs)) as pool:
        return sum(pool.map(repeat, runs))


def unhurried(seconds: float, pause: float, *runs: Run) -> list[list[float]]:
    """Takes the runs in turn, and returns the milliseconds of each."""
    times: list[list[float]] = [[] for _ in runs]
    end = time.monotonic() + seconds
    while time.monotonic() < end or len(times[0]) < WARM_UP_RUNS + LEAST_RUNS:
        for run, own in zip(runs, times):
            time.sleep(pause)
            own.append(run() * 1000)
    return [own[WARM_UP_RUNS:] for own in times]


def overhead(name: str, plain: Sequence[float], ours: Sequence[float]) -> Row:
    """Compares the milliseconds of some way to run code with those of a plain exec request."""
    plain_ms, our_ms = statistics.median(plain), statistics.median(ours)
    return Row(name, f"{our_ms:.2f} ms", f"{plain_ms:.2f} ms", f"{our_ms / plain_ms:.2f}x",
               verdict(f"within {OVERHEAD_GOAL}x of exec", our_ms <= OVERHEAD_GOAL * plain_ms))


def sustained(runs: Sequence[Run], seconds: float) -> float:
    start = time.monotonic()
    count = together(runs, lambda _: time.monotonic() < start + seconds)
    return count / (time.monotonic() - start)


def p99(times: Sequence[float]) -> float:
    return sorted(times)[math.ceil(0.99 * len(times)) - 1]


def _compare(name: str, form: str, ours: float, baseline: float, ratio: float,
             goal: float | None) -> Row:
    remark = "" if goal is None else verdict(f"{goal:g}x", ratio >= goal)
    return Row(name, form.format(ours), form.format(baseline), f"{ratio:.1f}x", remark)
