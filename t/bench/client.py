"""What the JavaScript client adds to a run."""

from __future__ import annotations

import json
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import speed
from report import Row, cost
from server import serving
from workloads import LANGUAGES, Workload, WrongAnswer

GOAL = 1.2
SCRIPT = Path(__file__).with_name("client.mjs")


def run(workload: Workload, options: Namespace) -> Iterator[Row]:
    node = LANGUAGES["javascript"].command[0]
    with serving(workload, options.build) as server:
        url = f"http://127.0.0.1:{server.port}/mini-apps/bench/exec"
        with subprocess.Popen([node, SCRIPT, url, workload.setup + workload.expression], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as script:
            def through(way: str) -> float:
                assert script.stdin and script.stdout
                print(way, file=script.stdin, flush=True)
                line = script.stdout.readline()
                if not line:
                    raise WrongAnswer(f"{SCRIPT.name} ended")
                timed = json.loads(line)
                workload.check(timed["reply"].get("result"), line)
                return float(timed["seconds"])

            times = speed.unhurried(options.seconds, workload.pause,
                                    lambda: through("fetch"), lambda: through("client"))

    bare, ours = times
    yield cost("median run through the client", ours, bare, GOAL, "fetch")
