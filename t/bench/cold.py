"""The baseline: a new interpreter in a new bubblewrap sandbox for each run."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable

from workloads import LANGUAGES, Workload, WrongAnswer

# An inherited variable or a site's start-up file could slow the baseline and flatter the ratio.
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8",
               "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MPLBACKEND": "agg",
               "TZ": "UTC", "XDG_CACHE_HOME": "/cache"}
SHARED = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache",
          "/etc/R", "/etc/matplotlibrc", "/etc/fonts", "/var/cache/fontconfig")

# Lasts from run to run, so that the baseline does not pay for matplotlib's list of fonts.
_cache = tempfile.TemporaryDirectory(prefix="miniapp-bench-")


def client(workload: Workload) -> Callable[[], float]:
    """Returns a function that runs the workload, checks the answer and returns the seconds."""
    command = [*sandbox(), *LANGUAGES[workload.language].command, workload.program]

    def run() -> float:
        start = time.perf_counter()
        process = subprocess.run(command, env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                                 capture_output=True)
        seconds = time.perf_counter() - start
        if process.returncode != 0:
            raise WrongAnswer(f"the baseline failed: {process.stderr.decode()}")
        workload.check(json.loads(process.stdout), process.stdout)
        return seconds

    return run


def sandbox() -> list[str]:
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session",
               "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--chdir", "/tmp",
               "--bind", _cache.name, "/cache"]
    for path in SHARED:
        if os.path.islink(path):
            command += ["--symlink", os.readlink(path), path]
        elif os.path.exists(path):
            command += ["--ro-bind", path, path]
    return command
