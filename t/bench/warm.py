"""The floor: one interpreter, without a jail, that stays and answers on a pipe."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator

import cold
from workloads import LANGUAGES, Workload, WrongAnswer


@contextlib.contextmanager
def client(workload: Workload) -> Iterator[Callable[[], float]]:
    """Gives a function that runs the workload, checks the answer and returns the seconds."""
    language = LANGUAGES[workload.language]
    command = *language.command, language.serving.replace("CODE", json.dumps(workload.program))

    with tempfile.TemporaryDirectory(prefix="miniapp-bench-") as folder, subprocess.Popen(
            command, cwd=folder, env=cold.ENVIRONMENT | {"HOME": folder, "XDG_CACHE_HOME": folder},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        def run() -> float:
            start = time.perf_counter()
            os.write(process.stdin.fileno(), b"\n")
            answer = process.stdout.readline()
            seconds = time.perf_counter() - start
            if not answer:
                raise WrongAnswer("the warm interpreter ended")
            workload.check(json.loads(answer), answer)
            return seconds

        run()
        yield run
