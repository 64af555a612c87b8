"""Which process spends the time of one unhurried request, and of building and ending its jail."""

from __future__ import annotations

import statistics
import time
from argparse import Namespace
from collections.abc import Iterator

import footprint
import processes
from processes import cpu_seconds
from report import Row, milliseconds, spread
from server import serving
from workloads import Workload

RUNS = 300


def by_process(workload: Workload, options: Namespace) -> Iterator[Row]:
    with serving(workload, options.build) as server, server.connect() as connection:
        family, request = footprint.settled(server), server.request()
        [worker], [jailer], [template] = server.workers, family.jailers, family.templates

        def totals() -> list[float]:
            return [cpu_seconds(family.helper), cpu_seconds(jailer),
                    cpu_seconds(template) + processes.children_cpu_seconds(template),
                    processes.machine_cpu_seconds() - time.process_time() - cpu_seconds(worker)]

        before, samples, spares = totals(), [], []
        for _ in range(RUNS):
            spare = processes.Family.of(family.helper)
            spares.append([cpu_seconds(max(pids)) for pids in (spare.inits, spare.guests)])
            time.sleep(workload.pause)
            start = cpu_seconds(worker), cpu_seconds(family.helper)
            reply, seconds = connection.run(request)
            shares = [cpu_seconds(worker) - start[0], cpu_seconds(family.helper) - start[1],
                      reply["usage"]["cpuMs"] / 1000]
            samples.append([seconds, *shares])
            time.sleep(workload.pause)
        helper, cloning, forking, everything = (
            (after - first) / RUNS for first, after in zip(before, totals()))

    for name, times in zip(("elapsed", "nginx's CPU", "the helper's CPU", "the guest's CPU"),
                           zip(*samples)):
        yield Row(f"a request, {name}", milliseconds(statistics.median(times) * 1000),
                  spread=spread([each * 1000 for each in times]))

    _, _, answering, running = map(statistics.mean, zip(*samples))
    init, guest = map(statistics.mean, zip(*spares))
    rest = everything - helper - cloning - forking - init - guest - running
    for name, seconds in {"the helper's CPU": helper - answering, "the jailer's CPU": cloning,
                          "the template's CPU": forking, "init until ready": init,
                          "the guest until ready": guest, "all other CPU": rest}.items():
        yield Row(f"a jail, {name}", milliseconds(seconds * 1000))
