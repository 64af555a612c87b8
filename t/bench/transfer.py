"""A large CSV that goes in as a file and comes back as an artifact."""

from __future__ import annotations

import base64
import contextlib
import multiprocessing
import statistics
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import processes
from report import MB, Row, megabytes
from server import Server, serving
from workloads import Workload, WrongAnswer

SIZES = 5, 50
RUNS = 3
PING = b"GET /ping HTTP/1.1\r\nHost: localhost\r\n\r\n"
PING_PAUSE = 0.001


def round_trips(workload: Workload, options: Namespace) -> Iterator[Row]:
    copying = replace(
        workload,
        setup="import glob, shutil\n"
              "for path in glob.glob('/tmp/inputs/*.csv'): shutil.copyfile(path, 'back.csv')\n",
        directives="client_max_body_size 64m; miniapp_limit disk=256m artifacts=64m;",
        server_directives="location = /ping { return 200 pong; }")
    for size in SIZES:
        with serving(copying, options.build) as server:
            yield from _measure(server, f"{size} MB CSV", _csv(size * MB))


def _measure(server: Server, name: str, csv: str) -> Iterator[Row]:
    request = server.request(files=[{"name": "in.csv", "content": csv}])
    outside = [*server.workers, server.helper]
    before = sum(map(processes.resident, outside))
    with _pinging(server) as worst_ping:
        times, jail = zip(*(_round_trip(server, request, csv) for _ in range(RUNS)))
    growth = sum(map(processes.peak_resident, outside)) - before

    seconds = statistics.median(times)
    yield Row(f"{name}, in and back", f"{seconds * 1000:.0f} ms",
              remark=f"{len(csv) / MB / seconds:.0f} MB/s")
    yield Row(f"{name}, peak memory", megabytes(growth + max(jail)),
              remark=f"of which the jail {megabytes(max(jail))}")
    yield Row(f"{name}, slowest /ping", f"{worst_ping.value * 1000:.2f} ms")


def _round_trip(server: Server, request: bytes, csv: str) -> tuple[float, int]:
    with server.connect() as connection:
        reply, seconds = connection.run(request)
    if [base64.b64decode(each["content"]).decode() for each in reply["artifacts"]] != [csv]:
        raise WrongAnswer(f"the CSV did not come back whole; cut: {reply['truncated']}")
    return seconds, reply["usage"]["memoryBytes"]


def _csv(size: int) -> str:
    block = "".join(f'{n},2024-01-{n % 28 + 1:02},"Smith, J. {n % 97}",{n * 0.37:.2f}\r\n'
                    for n in range(10_000))
    return (block * (size // len(block) + 1))[:size]


@contextlib.contextmanager
def _pinging(server: Server) -> Iterator[Any]:
    """In a process of its own, since parsing a large reply holds this one's interpreter lock."""
    context = multiprocessing.get_context("fork")
    worst, enough = context.Value("d"), context.Event()

    def ping() -> None:
        with server.connect() as connection:
            while not enough.is_set():
                answer, seconds = connection.exchange(PING)
                if answer != b"pong":
                    raise WrongAnswer(f"/ping gave {answer!r:.200}")
                worst.value = max(worst.value, seconds)
                time.sleep(PING_PAUSE)

    pinger = context.Process(target=ping)
    pinger.start()
    try:
        yield worst
    finally:
        enough.set()
        pinger.join()
    if pinger.exitcode != 0 or worst.value == 0:
        raise WrongAnswer("/ping was not answered")
