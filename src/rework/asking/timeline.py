"""A session's prompts and revert commands in order, each with its traces and the agent's words."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from rework.asking.words import abridged, excerpt, plan_of, safe
from rework.logs.events import Event
from rework.phrases import Phrases
from rework.traces.candidates import Suggestion
from rework.traces.trace import FAINT, Trace, TraceKind


@dataclass
class Words:
    """What one side said. It is masked when first shown, as most of it never is."""

    raw: str
    traces: Sequence[Trace] = ()

    @cached_property
    def _safe(self) -> str:
        return safe(self.raw)

    @cached_property
    def phrases(self) -> dict[str, bool]:
        """What to highlight, the strongest first, and whether it is only a faint sign."""
        found: dict[str, bool] = {}
        for trace in sorted(self.traces, key=lambda trace: trace.kind in FAINT):
            if phrase := " ".join(trace.text.split()):
                found.setdefault(phrase, trace.kind in FAINT)
        return found

    def whole(self) -> str:
        return abridged(self._safe)

    def excerpt(self, limit: int) -> str:
        return excerpt(self._safe, self.phrases, limit)


@dataclass
class Moment:
    """A line that can be chosen as a discovery or a cause point."""

    line: int
    kind: Literal["prompt", "plan", "revert"]
    timestamp: str | None
    words: Words
    traces: list[Trace] = field(default_factory=list)
    before: Words | None = None  # The agent's last words, which this answers.
    reply: Words | None = None  # The agent's words after it: those with a trace, else the first.
    is_housekeeping: bool = False

    @property
    def signs(self) -> list[TraceKind]:
        """The kinds of trace here, the strong ones first."""
        kinds = dict.fromkeys(trace.kind for trace in self.traces)
        return sorted(kinds, key=lambda kind: kind in FAINT)


def timeline_of(events: Sequence[Event], suggestion: Suggestion, phrases: Phrases) -> list[Moment]:
    traces_at: dict[tuple[int, int], list[Trace]] = {}
    for trace in suggestion.traces:
        traces_at.setdefault((trace.line, trace.block), []).append(trace)
    around = {candidate.line: candidate.traces for candidate in suggestion.candidates}

    by_line: dict[int, list[Event]] = {}
    for event in events:
        if event.line in around:
            by_line.setdefault(event.line, []).append(event)
    moments = [_moment(group, traces_at) for group in by_line.values()]

    said = [e for e in events if e.type == "assistant" and e.kind == "text" and e.text]
    speech = [Words(e.text or "", traces_at.get((e.line, e.block), ())) for e in said]
    cuts = [bisect_left(said, moment.line, key=lambda event: event.line) for moment in moments]
    for at, moment in enumerate(moments):
        earlier = speech[cuts[at - 1] if at else 0 : cuts[at]]
        later = speech[cuts[at] : cuts[at + 1] if at + 1 < len(cuts) else None]
        moment.before = earlier[-1] if earlier else None
        moment.reply = min(later, key=_weakness, default=None)
        moment.traces = [*moment.words.traces, *around.get(moment.line, ())]
        moment.is_housekeeping = (
            at > 0
            and moment.kind == "prompt"
            and all(kind in FAINT for kind in moment.signs)
            and phrases.is_housekeeping(moment.words.raw)
        )
    return moments


def _weakness(words: Words) -> int:
    return min((int(trace.kind in FAINT) for trace in words.traces), default=2)


def _moment(group: list[Event], traces_at: dict[tuple[int, int], list[Trace]]) -> Moment:
    shown = [event for event in group if event.is_prompt or event.revert] or group
    first = shown[0]
    text = "\n".join(event.text for event in shown if event.text) or "(no text)"
    traces = [trace for event in shown for trace in traces_at.get((event.line, event.block), ())]
    if first.origin == "plan":
        return Moment(first.line, "plan", first.timestamp, Words(plan_of(text), traces))
    kind: Literal["prompt", "revert"] = "prompt" if first.is_prompt else "revert"
    return Moment(first.line, kind, first.timestamp, Words(text, traces))


def folded(timeline: Sequence[Moment], shown: set[int]) -> list[Moment | list[Moment]]:
    """The timeline with each run of housekeeping as one list, but for the lines in `shown`."""
    rows: list[Moment | list[Moment]] = []
    for moment in timeline:
        if not moment.is_housekeeping or moment.line in shown:
            rows.append(moment)
        elif rows and isinstance(rows[-1], list):
            rows[-1].append(moment)
        else:
            rows.append([moment])
    return rows
