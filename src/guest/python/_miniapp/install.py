"""Builds a sandbox with pip. Only a build imports this module, so it may use any library."""

from __future__ import annotations

import os
import subprocess
import sys
from importlib.machinery import all_suffixes
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from . import pip_log
from .pip_log import Failure

_TARGET = Path("/tmp/sandbox")
_LOG = Path("/tmp/pip.log")
_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def main(params: dict[str, Any]) -> dict[str, object]:
    failure = _install(params["dependencies"], params["registry"])
    if failure:
        return {"errorCode": failure.code, "errorMessage": failure.message}
    return {"provides": _top_level_names()}


def _install(dependencies: list[str], registry: str) -> Failure | None:
    if not find_spec("pip"):
        return Failure("install_failed", f"The server has no pip for {sys.executable}.")

    environment = {**os.environ, **_settings(registry)}
    arguments = ["--", *dependencies]
    failure = _run_pip(arguments, environment)
    if failure and failure.is_transient:
        print("Trying once more.", flush=True)
        failure = _run_pip(arguments, environment)
    if failure and failure.missing in ("setuptools", "wheel") and find_spec(failure.missing):
        print("Trying again with the server's own build tools.", flush=True)
        failure = _run_pip(["--no-build-isolation", *arguments], environment)
    return failure


def _settings(registry: str) -> dict[str, str]:
    """As variables, they also reach the pip that pip starts to fetch an sdist's build tools."""
    settings = {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": registry,
        "PIP_TIMEOUT": str(pip_log.STALL_SECONDS),
        "PIP_RETRIES": "0",  # a retry would sleep for as long as Retry-After says
        "PIP_LOG": str(_LOG),  # only there does pip say why it skipped an index page
        "PIP_NO_INPUT": "1",
        "PIP_NO_CACHE_DIR": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_PROGRESS_BAR": "off",
        "PIP_ROOT_USER_ACTION": "ignore",
    }
    address = urlsplit(registry)
    if address.scheme == "http":
        settings["PIP_TRUSTED_HOST"] = address.netloc
    if os.path.exists(_CERTIFICATES):
        settings["PIP_CERT"] = _CERTIFICATES
    return settings


def _run_pip(arguments: list[str], environment: dict[str, str]) -> Failure | None:
    _TARGET.mkdir(exist_ok=True)
    _LOG.write_bytes(b"")

    # With a log file, pip shows a failed setup.py's output only if it is verbose.
    command = [sys.executable, "-I", "-u", "-m", "pip", "install", "--verbose", "--compile",
               "--ignore-installed", "--no-warn-conflicts", "--no-warn-script-location",
               "--upgrade", "--target", str(_TARGET), *arguments]
    status = subprocess.call(command, env=environment, stdin=subprocess.DEVNULL,
                             stderr=subprocess.STDOUT)
    return pip_log.find_failure(_LOG.read_text(errors="replace"), has_failed=status != 0)


def _top_level_names() -> list[str]:
    folders = [_TARGET]
    for file in _TARGET.glob("*.pth"):
        lines = file.read_text(errors="replace").splitlines()
        folders += [_TARGET / line for line in lines if line and os.path.isdir(_TARGET / line)]

    names = {entry.name if entry.is_dir() else entry.name.partition(".")[0]
             for folder in folders for entry in folder.iterdir()
             if entry.is_dir() or entry.name.endswith(tuple(all_suffixes()))}
    return sorted(filter(str.isidentifier, names - {"__pycache__", "bin"}))
