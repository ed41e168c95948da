"""Finds the signs of rework in one prompt or reply. None of them is or uses a metric."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rework.logs.events import Event
from rework.phrases import Found, Phrases, load_phrases, own_words
from rework.study import Study

PhraseKind = Literal[
    "undo", "rework", "symptom", "doubt", "trial", "earlier", "plan",
    "admission", "agreement", "diagnosis",
]  # fmt: skip
TraceKind = (
    PhraseKind
    | Literal["revert", "pasted_error", "screenshot", "interruption", "rejected_edit", "rewind"]
)

DESCRIPTIONS: dict[TraceKind, str] = {
    "revert": "revert command",
    "undo": "asks to undo",
    "rework": "rework phrase",
    "symptom": "symptom",
    "doubt": "possible complaint",
    "trial": "tried the work",
    "earlier": "points at earlier work",
    "pasted_error": "pasted error",
    "screenshot": "screenshot",
    "plan": "plan to fix or revert",
    "admission": "agent admits a mistake",
    "agreement": "agent concedes",
    "diagnosis": "agent diagnoses a fault",
    "interruption": "interruption",
    "rejected_edit": "rejected edit",
    "rewind": "rewind",
}
# These are common where nothing went wrong.
FAINT: frozenset[TraceKind] = frozenset(
    {"symptom", "doubt", "trial", "earlier", "screenshot", "agreement", "diagnosis"}
)

# A text says early on what it is about; further in, any phrase turns up by chance.
PROMPT_CHARACTERS = 20_000
OPENING_CHARACTERS = 300  # Of the person's own words, spaces aside.
PLAN_CHARACTERS = 900
REPLY_CHARACTERS = 500

_OPENING = re.compile(rf"(?:\s*+\S){{0,{OPENING_CHARACTERS}}}[A-Za-z']*")
_ERROR = re.compile(
    r"\b(?:Error|Exception|ERROR|FAIL|FAILED|Traceback|Uncaught|Segmentation fault)\b"
    r"|[A-Z][a-z]{1,20}(?:Error|Exception):|\b(?:error|fatal|panic)(?:\[\w+\]| [A-Z]+\d+)?:"
    r"|\bpanicked at |\bE(?:NOENT|ACCES|CONNREFUSED|ADDRINUSE)\b"
    r"|\bERR[!_]|\bFailed to |command not found|No such file|exit (?:code|status) [1-9]"
    r"|\b(?:status|HTTP)(?: code| of)?:? [45]\d\d\b|Cannot (?:find|read) |is not (?:defined|a func)"
)
_SCREENSHOT = re.compile(r"(?i)\[image\b|(?:(?:screen ?|clean)shot|image).{0,60}\.(?:png|jpe?g)")
_TITLE = re.compile(r"^#{1,3} .*", re.MULTILINE)


@dataclass(frozen=True)
class Trace:
    """A sign of rework in one event. `text` is the words to highlight, if it has any."""

    line: int
    block: int
    kind: TraceKind
    text: str = ""


def study_phrases(study: Study) -> Phrases:
    """The built-in phrases and the study's own."""
    return load_phrases(*study.phrase_files)


def opening_of(words: str) -> str:
    match = _OPENING.match(words)
    return match[0] if match else ""


def typed_traces(event: Event, opening: str, phrases: Phrases) -> Iterator[Trace]:
    """The traces in a person's prompt, whose own words begin with `opening`."""
    yield from _phrases_in(event, opening, phrases, "undo", "rework", "symptom", "doubt")
    yield from _phrases_in(event, opening, phrases, "trial")
    yield from _phrases_in(event, opening, phrases, "earlier")
    text = (event.text or "")[:PROMPT_CHARACTERS]
    if match := _ERROR.search(text):
        yield Trace(event.line, event.block, "pasted_error", match[0])
    if event.has_image or _SCREENSHOT.search(text):
        yield Trace(event.line, event.block, "screenshot")


def plan_traces(event: Event, phrases: Phrases) -> Iterator[Trace]:
    """What a hand-off's title announces, and whether its context points at earlier work."""
    words = own_words((event.text or "")[:PLAN_CHARACTERS])
    if title := _TITLE.search(words):
        yield from _phrases_in(event, title[0], phrases, "undo", "plan")
    yield from _phrases_in(event, words, phrases, "earlier")


def reply_traces(event: Event, phrases: Phrases) -> list[Trace]:
    words = own_words((event.text or "")[:REPLY_CHARACTERS])
    return _phrases_in(event, words, phrases, "admission", "agreement", "diagnosis")


def _phrases_in(event: Event, words: str, phrases: Phrases, *kinds: PhraseKind) -> list[Trace]:
    """Traces of these kinds; where two phrases overlap, the kind named first has it."""
    taken: list[tuple[Found, PhraseKind]] = []
    for kind in kinds:
        for found in phrases.find(kind, words):
            if not any(found.start < other.end and other.start < found.end for other, _ in taken):
                taken.append((found, kind))
    return [Trace(event.line, event.block, kind, found.text) for found, kind in sorted(taken)]
