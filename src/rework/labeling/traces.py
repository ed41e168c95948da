"""Finds the signs of rework in a session's main thread. None of them is or uses a metric."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from rework.logs.events import Event
from rework.phrases import Phrases, load_phrases, own_words
from rework.study import Study

TraceKind = Literal[
    "revert", "rework", "doubt", "earlier", "pasted_error", "screenshot", "plan",
    "admission", "diagnosis", "interruption", "rejected_edit", "rewind",
]  # fmt: skip

DESCRIPTIONS: dict[TraceKind, str] = {
    "revert": "revert command",
    "rework": "rework phrase",
    "doubt": "possible complaint",
    "earlier": "points at earlier work",
    "pasted_error": "pasted error",
    "screenshot": "screenshot",
    "plan": "plan to fix or revert",
    "admission": "agent admits a mistake",
    "diagnosis": "agent diagnoses a fault",
    "interruption": "interruption",
    "rejected_edit": "rejected edit",
    "rewind": "rewind",
}


@dataclass(frozen=True)
class Trace:
    """A sign of rework in one event. A phrase is `text`, at `start:end` of the event's text."""

    line: int
    block: int
    kind: TraceKind
    start: int = 0
    end: int = 0
    text: str = ""


def study_phrases(study: Study) -> Phrases:
    """The built-in phrases and the study's own."""
    return load_phrases(study.data / "phrases.toml", study.private / "phrases.toml")


def find_traces(events: Iterable[Event], phrases: Phrases) -> list[Trace]:
    """The traces among one session's main-thread events, in the events' order."""
    return [trace for event in events for trace in _traces_of(event, phrases)]


def _traces_of(event: Event, phrases: Phrases) -> Iterator[Trace]:
    if event.revert:
        yield Trace(event.line, event.block, "revert")
    if event.is_prompt and event.origin == "human":
        for found in phrases.find("rework", own_words(event.text or "")):
            yield Trace(event.line, event.block, "rework", *found)
