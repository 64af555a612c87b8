"""This program's own descendants and mounts. It adopts orphans, so no daemon escapes its view."""

import contextlib
import ctypes
import os
import select
import signal
import time
from collections import defaultdict, namedtuple
from pathlib import Path

PATIENCE_SECONDS = 60
NOBODY = 65534

PR_SET_CHILD_SUBREAPER = 36
CLONE_NEWNS = 0x20000
MS_REC_PRIVATE = 0x44000
MNT_DETACH = 2

Process = namedtuple("Process", "pid parent state command")

_libc = ctypes.CDLL(None, use_errno=True)


class GaveUp(Exception):
    """The soak cannot go on."""


def adopt_orphans():
    _call("prctl", PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants(ancestor=None):
    """The living ones, parents first."""
    children = defaultdict(list)
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            state, parent = _state_and_parent(pid)
            children[parent].append((int(pid), parent, state))

    found = list(children[ancestor or os.getpid()])
    for pid, _, _ in found:
        found += children.pop(pid, [])
    return [Process(*each, _command(each[0])) for each in found if each[2] not in "ZX"]


def kill(victims):
    """Returns once they are dead. A pid that has gone to another process meanwhile is spared."""
    with contextlib.ExitStack() as stack:
        deaths = []
        for victim in victims:
            with contextlib.suppress(ProcessLookupError, FileNotFoundError):
                pidfd = os.pidfd_open(victim.pid)
                stack.callback(os.close, pidfd)
                if _state_and_parent(victim.pid)[1] in (victim.parent, os.getpid()):
                    signal.pidfd_send_signal(pidfd, signal.SIGKILL)
                    deaths.append(pidfd)
        wait_until("the killed are dead",
                   lambda: len(select.select(deaths, [], [], 0)[0]) == len(deaths), pause=0.001)


def poll(condition, pause=0.05):
    """The condition's first true value, or its last."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        _reap()
        value = condition()
        if value or time.monotonic() > deadline:
            return value
        time.sleep(pause)


def wait_until(what, condition, pause=0.05):
    value = poll(condition, pause)
    if not value:
        raise GaveUp(f"gave up waiting until {what}")
    return value


@contextlib.contextmanager
def small_disk(folder, size):
    """Mounts a tmpfs that only our descendants see. Gives the reason if it cannot."""
    try:
        _call("unshare", CLONE_NEWNS)
        _call("mount", None, b"/", None, MS_REC_PRIVATE, None)
        _call("mount", b"soak", bytes(folder), b"tmpfs", 0, f"size={size},mode=755".encode())
    except OSError as error:
        obstacle = f"needs a mount namespace and a tmpfs ({error.strerror})"
    else:
        obstacle = None

    try:
        yield obstacle
    finally:
        if not obstacle:
            _call("umount2", bytes(folder), MNT_DETACH)


def _reap():
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _call(name, *arguments):
    words = [ctypes.c_ulong(each) if isinstance(each, int) else each for each in arguments]
    if getattr(_libc, name)(*words) < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def _state_and_parent(pid):
    with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        state, parent, _ = file.read().rpartition(b")")[2].split(maxsplit=2)
    return state.decode(), int(parent)


def _command(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace").replace("\0", " ").strip()
    return ""
