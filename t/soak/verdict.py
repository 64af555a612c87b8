"""What happened when, and which failures that excuses."""

import math
import threading
import time
from collections import Counter
from dataclasses import dataclass, field

MAX_VIOLATIONS = 20


class Failed(Exception):
    """A request that was not served. A fault may excuse its `status`."""

    def __init__(self, status, detail=""):
        super().__init__(f"{status}: {str(detail)[:500]}")
        self.status = status


class Wrong(Exception):
    """Nothing excuses this."""


@dataclass
class Window:
    """From just before a fault until its victim is dead, or what it took away is back."""

    fault: object
    opened: float = field(default_factory=time.monotonic)
    closed: float = math.inf
    recovery: float = 0
    failures: Counter = field(default_factory=Counter)


class Verdict:
    def __init__(self):
        self.lock = threading.Lock()
        self.windows = []
        self.served = Counter()
        self.runs = 0
        self.violations = []

    def windows_since(self, start):
        return [window for window in self.windows if window.closed >= start]

    def count(self, kind, has_run):
        with self.lock:
            self.served[kind] += 1
            self.runs += has_run

    def judge(self, what, start, failure):
        for window in self.windows_since(start):
            if failure.status in window.fault.statuses:
                with self.lock:
                    window.failures[failure.status] += 1
                return
        self.violate(f"{what}, sent {self._moment(start)}, failed with {failure}")

    def violate(self, sentence):
        with self.lock:
            self.violations.append(sentence)
            print(f"VIOLATION at {time.strftime('%T')}: {sentence}", flush=True)

    @property
    def is_hopeless(self):
        return len(self.violations) >= MAX_VIOLATIONS

    def _moment(self, start):
        if not self.windows:
            return "before any fault"
        last = self.windows[-1]
        if start <= last.closed:
            return f"around the fault \"{last.fault.name}\""
        return f"{start - last.closed:.3f} s after the fault \"{last.fault.name}\""


def expect(what, got, wanted):
    if got != wanted:
        raise Wrong(f"{what} is {got!r:.300}, not {wanted!r:.300}")
