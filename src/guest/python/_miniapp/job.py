"""One job: what the helper sends, and how the program's value or failure is reported."""

from __future__ import annotations

import os
import sys
import time

from . import frames, program, shutdown, tools, tracebacks, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

    from .channel import Channel

# A real file serves inspect, warnings, tracebacks and `__file__`. It is not in the working
# directory, where it would be one of the program's outputs.
PROGRAM_PATH = "/tmp/main.py"

# Never touched, so it costs address space alone. Freeing it leaves room to report a MemoryError.
_reserve = [bytes(2 * 1024 * 1024)]


class Job:
    def __init__(self, channel: Channel) -> None:
        """Waits for the job's frames."""
        self._file = open(PROGRAM_PATH, "wb", buffering=0)  # ahead of the request
        payloads = {frames.PARAMS: b"null"}
        while frames.RUN not in payloads:
            kind, payloads[kind] = channel.receive()
        settings = values.decode(payloads[frames.RUN])

        self._channel = channel
        self._source = payloads[frames.CODE]
        self._params = payloads[frames.PARAMS]
        self._tools: list[str] = settings.get("tools", [])
        self._env: dict[str, str] = settings.get("env", {})
        self._output_limit: int = settings["output"]
        self._first_hook = sys.excepthook
        self.interrupted = False

    def run(self) -> int:
        """Returns the exit code."""
        code = None
        kind = frames.ERROR_RUNTIME
        try:
            _apply_environment(self._env)
            self._save_source()
            names = {**tools.bindings(self._tools), "params": values.decode(self._params)}
            namespace = program.new_main(PROGRAM_PATH, names)
            kind = frames.ERROR_SYNTAX
            source = self._source.decode(errors="replace").removeprefix("\ufeff")
            code = program.compile_source(source, PROGRAM_PATH)
            kind = frames.ERROR_RUNTIME
            self._send_result(program.run(code, namespace))
            return 0
        except SystemExit as request:
            return shutdown.exit_code(request)
        except BaseException as error:
            failures = [error]
        # Outside the handler, as in the interpreter; popped, so that this frame keeps no cycle.
        return self._fail(failures.pop(), kind, code)

    def _save_source(self) -> None:
        try:
            with self._file:
                self._file.write(self._source)
        except OSError:  # with a full disk the program still runs, and tracebacks lack its lines
            pass

    def _send_result(self, value: object) -> None:
        if value is not None and self._channel.is_ours():
            text, whole = values.encode(value, self._output_limit)
            self._channel.report(frames.RESULT if whole else frames.RESULT_START, text)

    def _fail(self, error: BaseException, kind: int, code: CodeType | None) -> int:
        _reserve.clear()
        if isinstance(error, MemoryError) and kind == frames.ERROR_RUNTIME:
            kind = frames.ERROR_MEMORY
        self.interrupted = isinstance(error, KeyboardInterrupt)
        tracebacks.hide_runner(error, code)

        if getattr(sys, "excepthook", self._first_hook) is not self._first_hook:
            try:
                _call_hook(error)
            except SystemExit as request:
                status = shutdown.exit_code(request)
                return status and self._send_error(error, kind, status)
        elif not self._channel.is_ours():
            tracebacks.show(error)
        return self._send_error(error, kind, shutdown.INTERRUPTED if self.interrupted else 1)

    def _send_error(self, error: BaseException, kind: int, status: int) -> int:
        if self._channel.is_ours():
            self._channel.report(frames.ERROR, tracebacks.render(error, frames.MAX_NOTE), kind)
        return status


def _apply_environment(env: dict[str, str]) -> None:
    if not env:
        return
    os.environ.update(env)
    if "TZ" in env:
        time.tzset()
    if env.get("PYTHONPATH"):
        sys.path[1:1] = [os.path.abspath(folder) for folder in env["PYTHONPATH"].split(os.pathsep)]


def _call_hook(error: BaseException) -> None:
    try:
        sys.excepthook(type(error), error, error.__traceback__)
    except Exception as failure:
        tracebacks.hide_runner(failure, None)
        print("Error in sys.excepthook:", file=sys.stderr)
        tracebacks.show(failure)
