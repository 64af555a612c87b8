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
    directives: str = ""  # in the location
    server_directives: str = ""
    http_directives: str = ""
    artifacts: tuple[str, ...] = ()  # that every reply must hold
    pause: float = 0.03  # before each run of `latency`, and long enough to replace a spare
    goals: dict[str, float] = field(default_factory=dict)  # a part's least ratio to the baseline

    def check(self, answer: object, evidence: object) -> None:
        if answer != self.answer:
            raise WrongAnswer(f"{self.expression} should give {self.answer}: {evidence!r:.500}")


LANGUAGES = {
    "python": Language(("/usr/bin/python3", "-c"), "print({})"),
    "javascript": Language(("/usr/bin/node", "-e"), "console.log({})"),
    "r": Language(("/usr/bin/Rscript", "-e"), "cat({})"),
}

WORKLOADS = {
    "python": Workload(
        language="python",
        expression="6 * 7",
        answer=42,
        goals={"latency": 10, "rate": 2},
    ),
    "pandas": Workload(
        language="python",
        setup="import pandas\n",
        expression="pandas.DataFrame({'n': range(100)})['n'].sum()",
        answer=4950,
        directives="miniapp_preload python pandas;",
        goals={"latency": 50},
    ),
    "matplotlib": Workload(
        language="python",
        setup="import matplotlib.pyplot as plt\n"
              "plt.plot([1, 4, 9, 16])\n"
              "plt.gcf().savefig('chart.png')\n",
        expression="int.from_bytes(open('chart.png', 'rb').read()[16:20], 'big')",  # its width
        answer=640,
        directives="miniapp_preload python matplotlib.pyplot;",
        artifacts=("chart.png",),
        goals={"latency": 5},
    ),
    "node": Workload(
        language="javascript",
        expression="6 * 7",
        answer=42,
        pause=0.15,
        goals={"latency": 10},
    ),
    "r": Workload(language="r", expression="6 * 7", answer=42, goals={"latency": 10}),
    "dplyr": Workload(
        language="r",
        setup="suppressPackageStartupMessages(library(dplyr)); ",
        expression="max(summarise(group_by(mtcars, cyl), hp = sum(hp))$hp)",
        answer=2929,
        directives="miniapp_preload r dplyr;",
        pause=0.15,
        goals={"latency": 20},
    ),
}
