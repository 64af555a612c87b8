"""What ten times as much of something costs, and how long it holds up the event loops."""

from __future__ import annotations

import base64
import statistics
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import processes
import watch
from crowd import Crowd
from report import MB, Row, cost, megabytes, milliseconds, spread, verdict
from server import Server, serving
from workloads import Workload, WrongAnswer

FACTOR = 10
REPEATS = 5
STEP_GOAL = 5  # milliseconds
DIRECTIVES = ("client_max_body_size 64m; miniapp_limit disk=256m artifacts=64m output=32m;"
              "miniapp_sessions on;")


class Sample(NamedTuple):
    milliseconds: float
    memory: int
    worker_step: float
    helper_step: float


# A load does some amount of work, and returns its seconds and its largest jail's bytes.
Load = Callable[[Server, int], tuple[float, int]]


def _body(server: Server, size: int) -> tuple[float, int]:
    block = "".join(f'{n},2024-01-{n % 28 + 1:02},"Smith, J. {n % 97}",{n * 0.37:.2f}\r\n'
                    for n in range(10_000))
    csv = (block * (size * MB // len(block) + 1))[:size * MB]
    code = "import shutil; shutil.copyfile('/tmp/inputs/in.csv', 'back.csv'); 42"
    with server.connect() as connection:
        reply, seconds = connection.run(
            server.request(code=code, files=[{"name": "in.csv", "content": csv}]))
    if [base64.b64decode(each["content"]).decode() for each in reply["artifacts"]] != [csv]:
        raise WrongAnswer(f"the CSV did not come back whole; cut: {reply['truncated']}")
    return seconds, reply["usage"]["memoryBytes"]


def _output(server: Server, size: int) -> tuple[float, int]:
    line, count = 'a "quoted" word,\tand more of them', size * MB // 32
    with server.connect() as connection:
        reply, seconds = connection.run(
            server.request(code=f"for _ in range({count}): print({line!r})\n42"))
    if reply["stdout"] != f"{line}\n" * count:
        raise WrongAnswer(f"the output did not come back whole; cut: {reply['truncated']}")
    return seconds, reply["usage"]["memoryBytes"]


def _rows(server: Server, count: int) -> tuple[float, int]:
    code = f"[{{'id': n, 'name': f'row {{n}}', 'amount': n / 4}} for n in range({count})]"
    expected = [{"id": n, "name": f"row {n}", "amount": n / 4} for n in range(count)]
    with replace(server, workload=replace(server.workload, answer=expected)).connect() as link:
        reply, seconds = link.run(server.request(code=code))
    return seconds, reply["usage"]["memoryBytes"]


def _users(server: Server, count: int) -> tuple[float, int]:
    crowd = Crowd(server, [server.request(f"user{n}") for n in range(count)])
    start = time.perf_counter()
    for _ in range(count):
        crowd.send()
    crowd.finish()
    if crowd.refusals:
        raise WrongAnswer(f"{len(crowd.refusals)} of {count} users were refused")
    return time.perf_counter() - start, 0


def _sessions(server: Server, count: int) -> tuple[float, int]:
    with server.connect() as connection:
        return sum(connection.run(server.request(f"user{n}", session="idle"))[1]
                   for n in range(count)), 0


# Each with the larger amount.
LOADS: dict[str, tuple[Load, int]] = {
    "MB in and back": (_body, 50),
    "MB of output": (_output, 20),
    "table rows": (_rows, 100_000),
    "users at once": (_users, 200),
    "new sessions": (_sessions, 300),
}


def tenfold(workload: Workload, options: Namespace) -> Iterator[Row]:
    workload = replace(workload, directives=DIRECTIVES, server_directives=watch.LOCATIONS)
    for unit, (load, amount) in LOADS.items():
        name = f"{amount:,} {unit}"
        samples = [_sample(workload, options.build, load, size)
                   for _ in range(REPEATS) for size in (amount, amount // FACTOR)]
        times, memory, worker, helper = zip(*samples[::2])
        small_times, small_memory, _, _ = zip(*samples[1::2])

        yield cost(f"{name}, time", times, small_times, FACTOR, "a tenth")
        large, small = statistics.median(memory), statistics.median(small_memory)
        yield Row(f"{name}, memory", megabytes(large), megabytes(small), f"{large / small:.2f}x",
                  verdict(f"within {FACTOR}x of a tenth", large <= FACTOR * small),
                  spread([each / MB for each in memory]))
        for loop, steps in ("nginx", worker), ("helper", helper):
            step = statistics.median(steps)
            yield Row(f"{name}, {loop} step", milliseconds(step), spread=spread(steps),
                      remark=verdict(f"at most {STEP_GOAL} ms", step <= STEP_GOAL))


def _sample(workload: Workload, build: str, load: Load, amount: int) -> Sample:
    """On a new server, since a process remembers only its highest peak."""
    with serving(workload, build) as server:
        outside = [*server.workers, server.helper]
        before = sum(map(processes.resident, outside))
        with watch.watching(server) as peaks:
            seconds, jail = load(server, amount)
        growth = sum(map(processes.peak_resident, outside)) - before
    return Sample(seconds * 1000, growth + max(jail, peaks.jails), peaks.worker * 1000,
                  peaks.helper * 1000)
