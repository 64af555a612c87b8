"""Numbers as people write them."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from .grid import Cell

MARKS = ".", ","

_CURRENCY = (r"[A-Z]{0,2}\$|[¢£¤¥\u20a0-\u20c0]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK"
             r"|PLN|CZK|HUF|BRL|MXN|ZAR|kr\.?|Fr\.|Rs\.?|zł|Kč|Ft|円|元")
# A list, because "3rd" and "5k" are not 3 and 5.
_UNIT = r"%|°[CF]|(?i:[km]?g|lbs?|oz|m?l|[kcm]m|kwh|min|hrs?|days?|pcs|units?|euros?)|(?<= )[mths]"
_NUMBER = re.compile(
    rf"(?P<before>[-+( ]*(?P<currency>{_CURRENCY})?[-+( ]*)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<exponent>[eE][-+]?\d{1,2})?(?:[.,]-{1,2}|\.)?"
    rf"(?P<after>[-) ]*(?P<unit>{_CURRENCY}|{_UNIT})?[-) ]*)")
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_TYPOGRAPHY = str.maketrans("−–’", "--'")


def _digits_pattern(mark: str, other: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}([{other}' ])\d{{3}}(?:\1\d{{3}})*"
    lakhs = rf"[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"
    return re.compile(rf"(?:\d{{0,30}}|{thousands}|{lakhs})(?:[{mark}]\d+)?")


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}


def parse(cell: Cell) -> dict[str, Decimal]:
    """The cell's value under each decimal mark that fits it."""
    if isinstance(cell, str):
        return _parse_text(cell)[0]
    return dict.fromkeys(MARKS, cell) if isinstance(cell, Decimal) else {}


def unit_of(cell: Cell) -> str:
    return _parse_text(cell)[1] if isinstance(cell, str) else ""


def spell(number: Decimal) -> str:
    """Writes a number so that no reader takes its point for a thousands separator."""
    text = f"{number.normalize():f}"
    return f"{text} (about {number:.0f})" if re.search(r"\.\d{3}$", text) else text


@lru_cache(maxsize=2**16)
def _parse_text(text: str) -> tuple[dict[str, Decimal], str]:
    plain = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).removeprefix("'")
    match = _NUMBER.fullmatch(plain) if len(plain) < 60 else None
    sign = match and _SIGNS.get(re.sub(r"[^-+()]", "", match["before"] + match["after"]))
    if not match or not sign:
        return {}, ""
    unit = match["currency"] or match["unit"] or ""
    values = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(match["digits"]):
            digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
            value = sign * Decimal(digits + (match["exponent"] or ""))
            values[mark] = value / 100 if unit == "%" else value
    return values, unit
