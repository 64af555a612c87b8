"""The script's params."""

from __future__ import annotations

from dataclasses import dataclass

from .findings import Refusal, quote, some

_FIELDS = {"file": "file", "sheet": "sheet", "groupBy": "group_by", "value": "value",
           "dateOrder": "date_order", "decimal": "decimal", "encoding": "encoding"}
_CHOICES = {"dateOrder": ("dmy", "mdy", "ymd"), "decimal": (".", ",")}


@dataclass
class Options:
    """None leaves the choice to the script."""

    file: str | None = None
    sheet: str | None = None
    group_by: str | None = None
    value: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    @staticmethod
    def from_params(params: object) -> Options:
        if params is None:
            return Options()
        if not isinstance(params, dict):
            raise Refusal('"params" must be an object.')
        checked = {name: _check(name, value) for name, value in params.items()}
        return Options(**{_FIELDS[name]: value for name, value in checked.items()})


def _check(name: str, value: object) -> str | None:
    if name not in _FIELDS:
        raise Refusal(f"There is no param {quote(name)}, only {some(_FIELDS, len(_FIELDS))}.")
    if value is None or value == "":
        return None
    if not isinstance(value, str):
        raise Refusal(f'"{name}" must be a string.')
    if name in _CHOICES and value not in _CHOICES[name]:
        raise Refusal(f'"{name}" must be {" or ".join(map(quote, _CHOICES[name]))}.')
    return value
