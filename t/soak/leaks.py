"""What the server holds: at rest, over a calm stretch, and once it has stopped."""

import contextlib
import os
import re
import time
from collections import namedtuple

import processes
import system

# For one process, however long the stretch: the heap's high-water mark moves about this much.
MEMORY_SLACK = 1 << 20

# A worker keeps up to this many idle links to the helper.
DESCRIPTOR_SLACK = 32

Holding = namedtuple("Holding", "role memory descriptors")


def census(nginx):
    """For an idle server that was just reloaded. None while any of its processes is at work."""
    with contextlib.suppress(OSError, ValueError):
        [helper] = nginx.helper
        family = [helper, *system.descendants(helper.pid)]
        stores = len(nginx.stores)  # they stay for a minute, and take one descriptor each
        nginx.note_cgroups()
        counts = {
            "processes": len(family) - stores,
            "descriptors": processes.descriptors(helper.pid) - stores,
            "descriptors of nginx": sum(processes.descriptors(each.pid)
                                        for each in nginx.named("nginx: ")),
            "mounts": processes.mounts(helper.pid) + processes.mounts(os.getpid()),
            "cgroups": sum(1 for tree in nginx.cgroups for _ in os.walk(tree)),
        }
        if all(each.state == "S" for each in family):
            return counts
    return None


def settled_census(nginx):
    def settled():
        first = census(nginx)
        time.sleep(0.2)
        return first == census(nginx) and first

    return system.wait_until("the server is at rest", settled)


def check_census(nginx, baseline, verdict):
    def is_within(counts):
        return counts and all(counts[name] <= baseline[name] for name in baseline)

    if not system.poll(lambda: is_within(census(nginx))):
        verdict.violate(f"at rest the server has {settled_census(nginx)}, and had {baseline}")


def holdings(nginx):
    """Of the processes that live as long as the server, by pid."""
    roles = {"worker": nginx.workers, "helper": nginx.helper, "jailer": nginx.jailers,
             "template": nginx.templates}
    found = {}
    for role, members in roles.items():
        for pid, *_ in members:
            with contextlib.suppress(OSError):
                found[pid] = Holding(role, processes.anonymous(pid), processes.descriptors(pid))
    return found


def check_flat(before, after, verdict):
    for pid, first in before.items():
        last = after.get(pid)
        if not last:
            verdict.violate(f"the {first.role} {pid} ended in the calm stretch")
        elif last.memory > first.memory + MEMORY_SLACK:
            verdict.violate(f"the {first.role} grew from {first.memory} to {last.memory} bytes")
        elif first.role != "helper" and last.descriptors > first.descriptors + DESCRIPTOR_SLACK:
            verdict.violate(f"the {first.role} went from {first.descriptors} descriptors "
                            f"to {last.descriptors}")


def check_artifacts_expire(nginx, verdict):
    def saved():
        return [os.path.join(user, name) for user in nginx.artifacts.iterdir()
                for name in os.listdir(user)]

    if not system.poll(lambda: not saved()):
        verdict.violate(f"saved artifacts never expire: {saved()[:5]}")


def check_nothing_is_left(nginx, verdict):
    def remains():
        return system.descendants() + [tree for tree in nginx.cgroups if tree.exists()]

    if not system.poll(lambda: not remains()):
        verdict.violate(f"left after nginx has stopped: {remains()}")

    for line in nginx.log():
        if re.search(r"\[(alert|emerg)\]", line) and not line.endswith("exited on signal 9"):
            verdict.violate(f"the error log has {line}")
