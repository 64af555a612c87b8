"""What is measured."""

from __future__ import annotations

from dataclasses import dataclass, field


class WrongAnswer(Exception):
    """A figure counts only if every answer behind it was right."""


@dataclass(frozen=True)
class Language:
    command: tuple[str, ...]  # which takes a program as its next argument
    printing: str  # prints the value of an expression as JSON


@dataclass(frozen=True)
class Workload:
    language: str
    expression: str
    answer: object
    setup: str = ""
    directives: str = ""
    parts: tuple[str, ...] = ("latency", "rate", "memory")
    goals: dict[str, float] = field(default_factory=dict)  # a part's least ratio to the baseline

    def check(self, answer: object, evidence: object) -> None:
        if answer != self.answer:
            raise WrongAnswer(f"{self.expression} should give {self.answer}: {evidence!r:.500}")


LANGUAGES = {
    "python": Language(("/usr/bin/python3", "-c"), "print({})"),
}

WORKLOADS = {
    "python": Workload(
        language="python",
        expression="6 * 7",
        answer=42,
        parts=("latency", "rate", "memory", "flatness"),
        goals={"latency": 10, "rate": 2},
    ),
    "pandas": Workload(
        language="python",
        setup="import pandas\n",
        expression="pandas.DataFrame({'n': range(100)})['n'].sum()",
        answer=4950,
        directives="miniapp_preload python pandas;",
    ),
}
