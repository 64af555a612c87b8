"""Whether code that only computes is slower in a jail."""

from __future__ import annotations

import json
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import cold
import speed
from report import Row, cost
from server import serving
from workloads import LANGUAGES, Workload, WrongAnswer

GOAL = 1.03
STEPS = 1_000_000
TOTAL = sum(n * n % 7 for n in range(STEPS))

# Each times itself, so that neither side's start counts.
PROGRAM = f"""
import sys, time
def work():
    return sum(n * n % 7 for n in range({STEPS}))
start = time.perf_counter()
total = work()
print(time.perf_counter() - start, file=sys.stderr)
"""


def slowdown(workload: Workload, options: Namespace) -> Iterator[Row]:
    workload = replace(workload, setup=PROGRAM, expression="total", answer=TOTAL)

    def plain() -> float:
        process = subprocess.run([*LANGUAGES[workload.language].command, workload.program],
                                 env=cold.ENVIRONMENT, capture_output=True)
        if process.returncode != 0:
            raise WrongAnswer(f"the baseline failed: {process.stderr.decode()}")
        workload.check(json.loads(process.stdout), process.stdout)
        return float(process.stderr)

    with serving(workload, options.build) as server, server.connect() as connection:
        request = server.request()
        ours, theirs = speed.unhurried(options.seconds * 4, workload.pause,
                                       lambda: float(connection.run(request)[0]["stderr"]), plain)
    yield cost("CPU-bound loop", ours, theirs, GOAL, "no jail")
