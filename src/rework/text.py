"""Words for a screen. Other people's text is kept inert."""

import re
from collections.abc import Iterable

from rework.errors import ReworkError

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text without terminal escapes, control characters or overrides of the writing direction."""
    return _CONTROL.sub("", _ESCAPE.sub("", text))


def shorten(text: str, limit: int) -> str:
    """Text on one line, of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def plural(count: int, noun: str, nouns: str = "") -> str:
    """Such as "1,200 logs". Give `nouns` where adding an s is wrong."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def listed(items: Iterable[str], last_word: str = "and") -> str:
    *most, last = list(items) or [""]
    return f"{', '.join(most)} {last_word} {last}" if most else last


def session_id_from(prefix: str, ids: Iterable[str]) -> str | None:
    """The id that a person means by its first characters, if there is one."""
    found = {id for id in ids if id.startswith(prefix)}
    if len(found) > 1 and prefix not in found:
        given = shorten(prefix, 60)
        raise ReworkError(f"{len(found)} sessions begin with '{given}'; give more of the id.")
    return min(found, default=None)
