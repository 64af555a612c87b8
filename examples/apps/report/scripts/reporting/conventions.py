"""Settles whether 1.234 is about one, and whether 01/02/2024 is in February."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from .findings import Ambiguity, Findings, quote
from .grid import Cell

Value = TypeVar("Value")


@dataclass
class Reading(Generic[Value]):
    """A cell's value under each convention that fits it."""

    line: int
    cell: Cell
    values: dict[str, Value]


@dataclass
class Convention(Generic[Value]):
    param: str
    given: str | None
    choices: list[str]  # the likeliest first
    spell: Callable[[Value], str]
    findings: Findings

    def settle(self, columns: dict[str, list[Reading[Value]]]) -> dict[str, list[Value | None]]:
        """The param decides, else the column's other cells, else the other columns."""
        in_file = _votes(reading for readings in columns.values() for reading in readings)
        return {name: self._settle_column(name, readings, in_file)
                for name, readings in columns.items()}

    def _settle_column(self, name: str, readings: list[Reading[Value]],
                       in_file: Counter[str]) -> list[Value | None]:
        votes = _votes(readings)
        ranked = sorted(self.choices, key=lambda choice: (
            choice != self.given, -votes[choice], -in_file[choice]))
        used = ranked[0]
        odd = [each for each in readings if each.values and used not in each.values]
        self.findings.note_lines(
            f"Column {quote(name)} has values in another style, which were read in that style",
            [(each.line, each.cell) for each in odd])
        if not self.given:
            rivals = [choice for choice in ranked[1:] if odd or votes[choice] == votes[used]]
            open_ = [choice for choice in rivals if odd or in_file[choice] >= in_file[used]]
            if doubt := self._doubt(name, readings, used, open_):
                self.findings.ambiguities.append(doubt)
            elif doubt := self._doubt(name, readings, used, rivals):
                self.findings.note(f"{doubt.message} That is the style of the other columns.")
        return [next((each.values[choice] for choice in ranked if choice in each.values), None)
                for each in readings]

    def _doubt(self, name: str, readings: list[Reading[Value]], used: str,
               rivals: list[str]) -> Ambiguity | None:
        """Describes the first cell that a rival convention would read differently."""
        for each in readings:
            values = {choice: each.values[choice] for choice in (used, *rivals)
                      if choice in each.values}
            if used in values and len(set(values.values())) > 1:
                labels = {choice: self.spell(value) for choice, value in values.items()}
                message = (f"Column {quote(name)}, line {each.line}: {quote(each.cell)} could be "
                           f"{' or '.join(dict.fromkeys(labels.values()))}. "
                           f"It was read as {labels[used]}.")
                choices = [{"value": choice, "label": label} for choice, label in labels.items()]
                return Ambiguity(self.param, used, message, choices,
                                 name, each.line, str(each.cell))
        return None


def _votes(readings: Iterable[Reading[Value]]) -> Counter[str]:
    return Counter(choice for reading in readings for choice in reading.values)
