"""Latency and rate, each beside the baseline's and the floor's."""

from __future__ import annotations

import contextlib
import math
import statistics
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import cold
import warm
from report import Row, cost, milliseconds, spread, verdict
from server import Server, serving
from workloads import Workload

Run = Callable[[], float]

CLIENTS = 4
WARM_UP_RUNS = 3
LEAST_RUNS = 15
DRAIN_SECONDS = 1
REFILL_SECONDS = 1  # or the baseline would share the machine with new spares
RATE_ROUNDS = 5  # in turn with the baseline, since a shared machine's speed drifts
FLOOR_SHARE = 0.4  # of the time that the module and the baseline each get
OVERHEAD_GOAL = 1.5
TAIL_GOAL = 3


def latency(workload: Workload, options: Namespace) -> Iterator[Row]:
    with serving(workload, options.build) as server, server.client() as run:
        [ours] = unhurried(options.seconds, workload.pause, run)
    [baseline] = unhurried(options.seconds, workload.pause, cold.client(workload))
    with warm.client(workload) as run:
        [floor] = unhurried(options.seconds * FLOOR_SHARE, workload.pause, run)

    median, cold_median, warm_median = map(statistics.median, (ours, baseline, floor))
    yield Row("median latency", milliseconds(median), milliseconds(cold_median),
              *_ratio(cold_median / median, workload.goals.get("latency")),
              spread(ours), milliseconds(warm_median))
    yield Row("p99 latency", milliseconds(p99(ours)), milliseconds(p99(baseline)),
              f"{p99(baseline) / p99(ours):.1f}x",
              verdict(f"within {TAIL_GOAL}x of the median", p99(ours) <= TAIL_GOAL * median))


def rate(workload: Workload, options: Namespace) -> Iterator[Row]:
    rates, cold_rates = [], []
    with serving(workload, options.build) as server, clients(server) as runs:
        for _ in range(RATE_ROUNDS):
            sustained(runs, DRAIN_SECONDS)
            rates.append(sustained(runs, options.seconds / 2))
            time.sleep(REFILL_SECONDS)
            cold_rates.append(sustained([cold.client(workload)] * CLIENTS, options.seconds / 2))
    ours, baseline = statistics.median(rates), statistics.median(cold_rates)

    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(warm.client(workload)) for _ in range(CLIENTS)]
        floor = sustained(runs, options.seconds * FLOOR_SHARE)

    yield Row(f"rate, {CLIENTS} clients", f"{ours:.1f}/s", f"{baseline:.1f}/s",
              *_ratio(ours / baseline, workload.goals.get("rate")),
              spread(rates), f"{floor:.0f}/s")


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
    return cost(name, ours, plain, OVERHEAD_GOAL, "exec")


def sustained(runs: Sequence[Run], seconds: float) -> float:
    start = time.monotonic()
    count = together(runs, lambda _: time.monotonic() < start + seconds)
    return count / (time.monotonic() - start)


def p99(times: Sequence[float]) -> float:
    return sorted(times)[math.ceil(0.99 * len(times)) - 1]


def _ratio(ratio: float, goal: float | None) -> tuple[str, str]:
    text = f"{ratio:.{2 if ratio < 10 else 1}f}x"
    return text, "" if goal is None else verdict(f"{goal:g}x", ratio >= goal)
