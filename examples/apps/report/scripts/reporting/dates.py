"""Dates as people write them. A time of day is ignored."""

import re
import unicodedata
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from .grid import Cell

ORDERS = "dmy", "mdy", "ymd"

_TIME = re.compile(r"(?:T|,? )\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[AaPp][Mm])?"
                   r" ?(?:Z|[A-Z]{3,4})? ?(?:[-+]\d\d:?(?:\d\d)?)?$")
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_YEAR_FIRST = re.compile(r"((?:19|20)\d\d)(?:[-/]|年 ?)(\d\d?)(?:月 ?(?:(\d\d?)日)?)?")
_MONTH_FIRST = re.compile(r"(\d\d?)[-/]((?:19|20)\d\d)")

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "januar jänner janvier janv enero ene gennaio gen janeiro januari",
    "februar février févr febrero febbraio fevereiro fev februari",
    "märz mär mrz mars marzo março maart mrt",
    "avril avr abril abr aprile",
    "mai mayo maggio mag maio mei",
    "juni juin junio giugno giu junho",
    "juli juillet juil julio luglio lug julho",
    "août agosto ago augustus",
    "septembre septiembre settembre set setembro",
    "oktober okt octobre octubre ottobre ott outubro out",
    "novembre noviembre novembro",
    "dezember dez décembre déc diciembre dic dicembre dezembro",
)


def parse(cell: Cell) -> dict[str, date]:
    """The cell's date under each order of day, month and year that fits it."""
    if isinstance(cell, str):
        return _parse_text(cell)
    return _certain(cell) if isinstance(cell, date) else {}


def from_number(number: Decimal) -> dict[str, date]:
    """Reads 20240131, or a spreadsheet's count of days between the years 1954 and 2064."""
    whole = int(number)
    if 20_000 <= whole <= 60_000:
        return _certain(date(1899, 12, 30) + timedelta(whole))
    if 1900_00_00 < whole < 2100_00_00:
        return _certain(_date(whole // 10_000, whole // 100 % 100, whole % 100))
    return {}


def spell(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _certain(day: date | None) -> dict[str, date]:
    return dict.fromkeys(ORDERS, day) if day else {}


def _date(year: int, month: int, day: int) -> date | None:
    if year < 100:
        year += 2000 if year < 69 else 1900  # as strptime does
    try:
        return date(year, month, day) if year >= 1000 else None
    except ValueError:
        return None


@lru_cache(maxsize=2**16)
def _parse_text(text: str) -> dict[str, date]:
    if len(text) > 60:
        return {}
    text = _TIME.sub("", unicodedata.normalize("NFKC", text))
    if match := _NUMERIC.fullmatch(text):
        return _from_parts(match[1], match[3], match[4])
    if match := _YEAR_FIRST.fullmatch(text):
        return _certain(_date(int(match[1]), int(match[2]), int(match[3] or 1)))
    if match := _MONTH_FIRST.fullmatch(text):
        return _certain(_date(int(match[2]), int(match[1]), 1))
    return _certain(_from_words(text))


def _from_parts(*parts: str) -> dict[str, date]:
    first, second, third = map(int, parts)
    if len(parts[0]) == 4:
        return _certain(_date(first, second, third))
    if len(parts[2]) not in (2, 4):
        return {}
    days = {"dmy": _date(third, second, first), "mdy": _date(third, first, second)}
    if all(len(part) == 2 for part in parts):
        days["ymd"] = _date(first, second, third)
    return {order: day for order, day in days.items() if day}


def _from_words(text: str) -> date | None:
    """dateutil makes a date of nearly anything, so it gets only a month's name with a year."""
    if not re.search(r"\d{4}|\d\D+\d\d", text):
        return None
    parser = _parser()
    if not any(parser.info.month(word) for word in re.findall(r"[^\W\d]+", text)):
        return None
    try:
        moment: datetime = parser.parse(text, datetime(1, 1, 1), dayfirst=True, ignoretz=True)
    except (ValueError, ArithmeticError):
        return None
    return moment.date() if moment.year >= 1000 else None


@cache
def _parser() -> Any:
    library = import_module("dateutil.parser")
    english = library.parserinfo
    months = [(*names, *others.split()) for names, others in zip(english.MONTHS, _MONTHS)]
    words = {"MONTHS": months, "JUMP": [*english.JUMP, "de", "er"]}
    return library.parser(type("Words", (english,), words)())
