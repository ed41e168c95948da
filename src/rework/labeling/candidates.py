"""Ranks a session's candidate discovery points by their traces."""

from collections.abc import Sequence
from dataclasses import dataclass

from rework.labeling.traces import Trace, find_traces
from rework.logs.events import Event
from rework.phrases import Phrases


@dataclass(frozen=True)
class Candidate:
    """A prompt or a revert command, with the traces in it and around it."""

    line: int
    score: float
    traces: tuple[Trace, ...]
    cause_line: int | None  # The prompt before it that last led to edits, if any did.


@dataclass(frozen=True)
class Suggestion:
    flagged: bool
    candidates: tuple[Candidate, ...]  # Best first.
    traces: tuple[Trace, ...]  # In the log's order.


def suggest(events: Sequence[Event], phrases: Phrases) -> Suggestion:
    """What the traces say of one session, from its main-thread events in order."""
    traces = find_traces(events, phrases)
    candidates = []
    for line in dict.fromkeys(event.line for event in events if event.is_prompt or event.revert):
        own = tuple(trace for trace in traces if trace.line == line)
        candidates.append(Candidate(line, float(bool(own)), own, None))
    candidates.sort(key=lambda candidate: -candidate.score)
    return Suggestion(bool(traces), tuple(candidates), tuple(traces))
