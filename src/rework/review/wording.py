"""Log text made fit to show, masked and short, and figures as a person would say them."""

import re
import shlex
from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby

from rework.asking.excerpts import excerpt, plan_of, safe
from rework.logs.clients import CLIENTS
from rework.phrases import own_words
from rework.review.clues import is_work
from rework.review.history import Conversation, Prompt, Turn
from rework.text import printable, shorten

_MARKUP = re.compile(r"(?m)^[ \t]*(?:\|.*|[-─=]{3,}.*|```.*)|\*\*|`|[─━═]{3,}")
_HEADING = re.compile(r"(?m)^[ \t]*#{1,6} (.*)")
_BROKEN_WORD = re.compile(r" (?:[A-Za-z]{1,15}|\[…\]?)…$")
_LIST_ITEM = re.compile(r"\n[ \t]*(?:[-*•]|\d{1,2}\.) ")


def said(prompt: Prompt, limit: int, keeping: Sequence[str] = ()) -> str:
    """The person's words. Where they do not fit, what was pasted gives way first."""
    if prompt.is_plan:
        return "Plan: " + prose(plan_of(prompt.text), limit).removeprefix("Plan: ")
    text = safe(prompt.text)
    if len(text) > limit and (own := own_words(text)).strip():
        pairs = zip(text.split("\n"), own.split("\n"), strict=True)
        lines = (line if words.strip() else "[…]" for line, words in pairs if line.strip())
        text = "\n".join(line for line, _ in groupby(lines))
    return cut(text, limit, keeping) or "(no words)"


def closing(turn: Turn, limit: int) -> str:
    return prose(turn.closing, limit)


def prose(markdown: str, limit: int) -> str:
    """On one line, where a heading would run into its text and a list's items into each other."""
    text = _HEADING.sub(lambda m: m[1].rstrip(" :：.!") + ":", _MARKUP.sub("", safe(markdown)))
    return cut(re.sub(r":\s+· ", ": ", _LIST_ITEM.sub(" · ", text)), limit)


def cut(text: str, limit: int, keeping: Sequence[str] = ()) -> str:
    line = excerpt(text, keeping, limit)
    return _BROKEN_WORD.sub("…", line) if len(line) == limit or line.endswith("]…") else line


def name(text: str) -> str:
    """A project's name or a file's path."""
    return shorten(safe(text), 120)


def file_names(files: Sequence[str], most: int = 4) -> str:
    """Lock files and the like come last."""
    telling = sorted(files, key=lambda file: not is_work(file))[: 2 * most]
    names = list(dict.fromkeys(name(file.rpartition("/")[2]) for file in telling))[:most]
    more = len(files) - len(names)
    return ", ".join(names) + (f" and {more} more" if more else "")


def reference(place: Prompt | Turn) -> str:
    """How a command names a prompt or a delivery."""
    session_id, line = place.position
    is_uuid = re.fullmatch(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f-]{21}", session_id)
    return shlex.quote(printable(f"{session_id[:8] if is_uuid else session_id}:{line}"))


def resume_command(session: Conversation) -> str:
    folder, project = (path and safe(path) for path in (session.folder, session.project))
    return CLIENTS[session.client].resume_command(safe(session.session_id), folder, project)


def duration(minutes: float) -> str:
    whole = round(minutes)
    if whole < 120:
        return "<1 min" if minutes and not whole else f"{whole} min"
    return f"{whole / 60:.1f} h" if whole < 6000 else f"{whole / 60:,.0f} h"


def span(low: float, high: float) -> str:
    """Of minutes, with one unit where both ends have the same."""
    first, last = duration(round(low)), duration(round(high))
    if first == last:
        return last
    return f"{first.removesuffix(' ' + last.split()[-1])} to {last}"


def tokens(number: float) -> str:
    if number >= 1e6:
        return f"{number / 1e6:,.1f} million"
    return f"{round(number, -3 if number >= 1e4 else 0):,.0f}"


def day(when: date | None) -> str:
    return f"{when.day} {when:%b}" if when else "undated"


def moment(when: datetime | None) -> str:
    return f"{day(when)}, {when:%H:%M}" if when else day(when)
