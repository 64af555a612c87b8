"""From bytes to text."""

import codecs
import re

from .findings import Findings, Refusal, quote

# UTF-32's little-endian mark starts as UTF-16's does.
_MARKS = ((codecs.BOM_UTF32_LE, "UTF-32"), (codecs.BOM_UTF32_BE, "UTF-32"),
          (codecs.BOM_UTF16_LE, "UTF-16"), (codecs.BOM_UTF16_BE, "UTF-16"),
          (codecs.BOM_UTF8, "UTF-8"))
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_FALLBACK = "Windows-1252"
_HEAD = 4096


def decode(data: bytes, encoding: str | None, findings: Findings) -> tuple[str, str]:
    """Returns the text, and the name of its encoding."""
    known = encoding or _evident_encoding(data)
    name = known or _FALLBACK
    try:
        if len(_CONTROL.findall(data[:_HEAD].decode(name, "replace"))) > len(data[:_HEAD]) / 50:
            raise Refusal("This is neither a CSV nor an xlsx file.")
        text = data.decode(name)
    except UnicodeDecodeError as error:
        line = data[:error.start].decode(name, "replace").count("\n") + 1
        raise Refusal(f"Line {line} is not {name} text: save the file as UTF-8, "
                      'or name its encoding in "encoding".') from None
    except (LookupError, ValueError):
        raise Refusal(f"There is no encoding named {quote(name)}.") from None
    if not known:
        _note_fallback(text, findings)
    return text.lstrip("\ufeff"), name


def _evident_encoding(data: bytes) -> str | None:
    for mark, name in _MARKS:
        if data.startswith(mark):
            return name
    # In UTF-16, one byte of each digit and separator is zero, and always on the same side.
    head = data[:_HEAD]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) / 10, 4 * min(even, odd)):
        return "UTF-16LE" if odd > even else "UTF-16BE"
    try:
        data.decode()
    except UnicodeDecodeError:
        return None
    return "UTF-8"


def _note_fallback(text: str, findings: Findings) -> None:
    line, word = next((line, word) for line, held in enumerate(text.splitlines(), 1)
                      for word in re.split(r'[,;\t|"]', held) if not word.isascii())
    findings.note(f"The file is not UTF-8, and was read as {_FALLBACK}. If {quote(word)} on line "
                  f'{line} looks wrong, save it as UTF-8, or name its encoding in "encoding".')
