"""What a sandbox costs a run: when it is ready, and while another is being built."""

from __future__ import annotations

import contextlib
import json
import statistics
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import index
import speed
from report import Row, spread, verdict
from server import Server, http_request, serving
from workloads import Workload, WrongAnswer

LOCATION = """
location /sandboxes { miniapp_sandboxes; miniapp_user $http_x_user; miniapp_role admin; }
"""

LARGE_MODULES = 500
RUNS_PER_POLL = 5
PATIENCE_SECONDS = 120


def ready(workload: Workload, options: Namespace) -> Iterator[Row]:
    with _serving(workload, options.build) as (server, packages):
        packages.publish("small")
        sandbox = _add(server, "first", "small")
        while _is_building(server, sandbox):
            time.sleep(0.1)
        _check_import(server, "first", "small")

        with server.client() as plain, server.client(sandbox="first") as with_sandbox:
            times = speed.unhurried(options.seconds, workload.pause, plain, with_sandbox)
        yield speed.overhead("median run with a sandbox", *times)
        yield _save_again(server, packages)


def building(workload: Workload, options: Namespace) -> Iterator[Row]:
    with _serving(workload, options.build) as (server, packages), server.client() as run:
        packages.publish("large", LARGE_MODULES)
        [before] = speed.unhurried(1, workload.pause, run)

        during: list[float] = []
        start = time.monotonic()
        sandbox = _add(server, "large", "large")
        while not during or _is_building(server, sandbox):
            for _ in range(RUNS_PER_POLL):
                time.sleep(workload.pause)
                during.append(run() * 1000)
        seconds = time.monotonic() - start
        _check_import(server, "large", "large")

    for name, pick in (("median", statistics.median), ("slowest", max)):
        yield Row(f"{name} run during a build", f"{pick(during):.2f} ms", f"{pick(before):.2f} ms",
                  f"{pick(during) / pick(before):.2f}x", f"{len(during)} runs in {seconds:.1f} s",
                  spread(during) if name == "median" else "")


def _save_again(server: Server, packages: index.Index) -> Row:
    asked = len(packages.requests)
    start = time.perf_counter()
    sandbox = _add(server, "second", "Small")
    seconds = time.perf_counter() - start
    _check_import(server, "second", "small")

    time.sleep(1)  # for an installer to show itself
    reused = sandbox["buildStatus"] == "ready" and len(packages.requests) == asked
    return Row("saving a set that is built", f"{seconds * 1000:.2f} ms",
               remark=verdict("no installer", reused))


@contextlib.contextmanager
def _serving(workload: Workload, build: str) -> Iterator[tuple[Server, index.Index]]:
    with index.serving() as packages:
        workload = replace(workload, server_directives=LOCATION,
                           http_directives=f"miniapp_registry python {packages.url};")
        with serving(workload, build) as server:
            yield server, packages


def _ask(server: Server, request: bytes) -> Any:
    with server.connect() as connection:
        reply = json.loads(connection.exchange(request)[0])
    if not reply["ok"] or reply["sandbox"]["buildStatus"] == "failed":
        raise WrongAnswer(f"no sandbox: {reply}")
    return reply["sandbox"]


def _add(server: Server, name: str, package: str) -> Any:
    fields = {"name": name, "language": "python", "dependencies": [package]}
    return _ask(server, http_request("POST /sandboxes", fields)) | {"asked": time.monotonic()}


def _is_building(server: Server, sandbox: Any) -> bool:
    if time.monotonic() > sandbox["asked"] + PATIENCE_SECONDS:
        raise WrongAnswer(f"{sandbox['name']} is not ready after {PATIENCE_SECONDS} s")
    return _ask(server, http_request(f"GET /sandboxes/{sandbox['id']}"))["buildStatus"] != "ready"


def _check_import(server: Server, sandbox: str, package: str) -> None:
    with server.client(sandbox=sandbox, code=f"import {package}; {package}.answer") as run:
        run()
