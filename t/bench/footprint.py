"""What an idle server holds, and whether that grows with use."""

from __future__ import annotations

import time
from argparse import Namespace
from collections.abc import Iterator

import processes
import speed
from report import MB, Row, megabytes, verdict
from server import Server, serving
from workloads import Workload, WrongAnswer

HELPER_GOAL = 10 * MB
IDLE_SECONDS = 5
WARM_UP_RUNS = 500

# An allocator's noise. Over 10,000 runs, a leak of 32 bytes in each would exceed it.
MEMORY_SLACK = 256 * 1024


def idle(workload: Workload, options: Namespace) -> Iterator[Row]:
    with serving(workload, options.build) as server:
        family = settled(server)
        if not family.guests:
            raise WrongAnswer("the helper keeps no spare")
        helper = processes.resident(family.helper)
        template = sum(map(processes.resident, family.templates))
        guest = max(map(processes.private, family.guests))
        init = max(map(processes.private, family.inits))
        cpu = cpu_row("idle server", server)

    spare_goal = workload.goals["spare"]
    yield cpu
    yield Row("idle helper, resident", megabytes(helper),
              remark=verdict(f"under {HELPER_GOAL // MB} MB", helper < HELPER_GOAL))
    yield Row("template, resident", megabytes(template))
    yield Row("largest spare, private", megabytes(guest + init),
              remark=verdict(f"under {spare_goal:g} MB", guest + init < spare_goal * MB))


def cpu_row(name: str, server: Server) -> Row:
    """What nginx, the helper and all beneath it use while nobody asks for anything."""
    everyone = [*server.workers, *settled(server).everyone]
    before = sum(map(processes.cpu_seconds, everyone))
    time.sleep(IDLE_SECONDS)
    used = sum(map(processes.cpu_seconds, everyone)) - before
    return Row(f"{name}, CPU in {IDLE_SECONDS} s", f"{used * 1000:.2f} ms")


def flatness(workload: Workload, options: Namespace) -> Iterator[Row]:
    with serving(workload, options.build) as server, speed.clients(server) as runs:
        speed.together(runs, lambda count: count < WARM_UP_RUNS / len(runs))
        before = _holdings(server)
        total = speed.together(runs, lambda count: count < options.runs / len(runs))
        after = _holdings(server)

    for name in before:
        show, slack = (megabytes, MEMORY_SLACK) if name == "memory" else (str, 0)
        flat = verdict("flat", after[name] <= before[name] + slack)
        yield Row(f"{name} after {total:,} runs", show(after[name]),
                  remark=f"{flat} ({show(before[name])} before)")


def _holdings(server: Server) -> dict[str, int]:
    """Totals over the processes that outlast a run."""
    family = settled(server)
    lasting = [*server.workers, family.helper, *family.jailers, *family.templates]
    return {
        "memory": sum(map(processes.anonymous, lasting)),
        "descriptors": sum(map(processes.descriptors, lasting)),
        "mounts": sum(map(processes.mounts, lasting)),
        "cgroups": processes.sibling_cgroups(family.inits[0]) if family.inits else 0,
        "processes": len(lasting) + len(family.inits) + len(family.guests),
    }


def settled(server: Server) -> processes.Family:
    """Waits until used jails are gone and the spares have been replaced."""
    earlier = None
    while (family := processes.Family.of(server.helper)) != earlier:
        earlier = family
        time.sleep(1)
    return family
