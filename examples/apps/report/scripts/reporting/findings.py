"""What the user is told about a file, besides its figures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

_EXAMPLES = 5


class Refusal(Exception):
    """Why there is no report, in one sentence."""


@dataclass
class Ambiguity:
    """A choice that the file left open, and the param that settles it."""

    param: str
    used: str
    message: str
    choices: list[dict[str, str]]
    column: str | None = None
    line: int | None = None
    value: str | None = None


@dataclass
class Findings:
    notes: list[str] = field(default_factory=list)
    ambiguities: list[Ambiguity] = field(default_factory=list)

    def note(self, sentence: str) -> None:
        self.notes.append(sentence)

    def note_lines(self, what: str, places: Sequence[tuple[int, object]]) -> None:
        """Notes the lines that `what` is true of, if any, with what each holds."""
        if places:
            lines = [f"line {line} ({quote(held)})" if held else f"line {line}"
                     for line, held in places]
            self.note(f"{what}: {some(lines)}.")


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length - 1] + "…"


def quote(value: object) -> str:
    return f'"{shorten(str(value), 60)}"'


def some(items: Iterable[str], limit: int = _EXAMPLES) -> str:
    listed = list(items)
    rest = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest
