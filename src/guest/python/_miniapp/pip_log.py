"""Reads from pip's log why a build failed."""

from __future__ import annotations

import re
import sys
from typing import NamedTuple

STALL_SECONDS = 20

_FETCH_ERROR = re.compile(
    r"^\S+ +(?:Could not fetch URL|ERROR: HTTP error|ERROR: Could not install packages due to"
    r"|pip\._vendor\.\S+(?:Timeout|Protocol|IncompleteRead|Retry)\w*:"
    r"|ERROR: <(?:ConnectionTimeout|SSL|IncompleteDownload)\w*:) .*", re.MULTILINE)
_STATUS = re.compile(
    r"(?:HTTP error|Tunnel connection failed:|too many) (\d{3})|\b(\d{3}) (?:Client|Server) Error")
_ABSENT_PAGE = re.compile(r"Could not fetch URL \S+/([^/\s]+)/: 4(?:04|10) ")


class Failure(NamedTuple):
    code: str
    message: str
    is_transient: bool = False
    missing: str = ""  # the package that the registry could not supply


def find_failure(log: str, has_failed: bool) -> Failure | None:
    """pip takes a page that it cannot fetch for an empty one, so the network's faults go first."""
    faults = [fault for fault in map(_network_fault, _FETCH_ERROR.findall(log)) if fault]
    if not has_failed:
        # To do without that page it may have settled for older versions, which must not be kept.
        return next((f for f in faults if f.is_transient or f.code != "install_failed"), None)
    return faults[0] if faults else _resolution_fault(log) or _install_fault(log)


def _network_fault(line: str) -> Failure | None:
    found = _STATUS.search(line)
    status = int(found[1] or found[2]) if found else 0

    if status == 429:
        return Failure("rate_limited", "The registry is limiting requests; save the sandbox "
                       "again in a few minutes.")
    if status in (408, 504) or re.search(r"timed out|TimeoutError|didn't respond within", line):
        return Failure("build_timeout", "The registry stopped answering; save the sandbox again "
                       "to retry.")
    if status in (401, 403, 407):
        return Failure("install_failed", f"A download was refused with status {status}; the "
                       "server's settings for the registry may lack credentials or a host.")
    if status >= 500 or (not status and re.search(r"(?i)connection|SSL|Incomplete", line)):
        return Failure("install_failed", "The registry could not be reached, or is out of order; "
                       "save the sandbox again to retry.", is_transient=True)
    return None


def _resolution_fault(log: str) -> Failure | None:
    absent = _ABSENT_PAGE.findall(log)
    python = f"Python {sys.version_info.major}.{sys.version_info.minor}"

    if found := re.search(r"No matching distribution found for (([\w.-]+).*)", log):
        name = _normalise(found[2])
        if name in absent:
            return _not_found(name)
        return Failure("version_not_found", f'The registry has no version of "{name}" that '
                       f'matches "{found[1][:200]}" and suits {python}.', missing=name)
    if "ResolutionImpossible" in log:
        for name in map(_normalise, re.findall(r" depends on ([\w.-]+)", log)):
            if name in absent:
                return _not_found(name)
        causes = re.findall(r"  (The user requested .*|\S+ \S+ depends on .*)", log)
        reason = "; ".join(causes[:3]).replace("The user requested", "the sandbox asks for")
        return Failure("resolution_conflict",
                       f"No set of versions satisfies every requirement: {reason[:400]}.")
    if "ResolutionTooDeep" in log:
        return Failure("resolution_conflict", "pip gave up its search for versions that satisfy "
                       "every requirement; give the packages lower bounds.")
    if "Packages require a different Python" in log:
        return Failure("version_not_found", f"Those versions do not suit {python}.")
    if found := re.search(r"Package '([\w.-]+)' requires a different Python", log):
        return Failure("version_not_found", f'That version of "{found[1]}" does not suit {python}.')
    return None


def _install_fault(log: str) -> Failure:
    if "No space left on device" in log:
        return Failure("install_failed", "The packages are too large.")
    names = re.findall(r"(?:Failed building wheel for|^\S+ Collecting) ([\w.-]+)", log, re.M)
    if names and re.search(r"exited with \d|subprocess-exited|Failed building wheel", log):
        return Failure("install_failed", f'"{names[-1]}" could not be built from its source; '
                       "the log says why.")
    return Failure("install_failed", "pip could not install the packages; the log says why.")


def _not_found(name: str) -> Failure:
    return Failure("package_not_found", f'The registry has no package named "{name}".',
                   missing=name)


def _normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
