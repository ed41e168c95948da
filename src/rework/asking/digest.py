"""What a person sees of a session when labeling: no metric value, no count and no lineage."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from rework.asking.excerpts import (
    abridged,
    excerpt,
    opening_prompt,
    plan_of,
    request_of,
    safe,
    title_of,
)
from rework.asking.sessions import Session, Sessions
from rework.logs.events import Event
from rework.phrases import Phrases
from rework.text import printable, shorten
from rework.traces.candidates import Candidate, Suggestion, suggest
from rework.traces.trace import FAINT, Trace, TraceKind

SUGGESTED = 3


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


@dataclass(frozen=True)
class Neighbour:
    """The session just before or after another in its project, by time alone."""

    side: str
    title: str
    gap: str


@dataclass(frozen=True)
class Digest:
    session: Session
    title: str
    request: str
    opens_with_plan: bool
    timeline: list[Moment]
    flagged: bool
    candidates: tuple[Candidate, ...]  # Best first.
    files: tuple[str, ...] = ()
    neighbours: tuple[Neighbour, ...] = ()

    @property
    def project(self) -> str:
        folders = re.split(r"[/\\]", (self.session.project or "").rstrip("/\\"))
        return shorten(safe(folders[-1]), 60) or "unknown project"

    @property
    def short_id(self) -> str:
        id = printable(self.session.session_id)
        return id if len(id) <= 16 else id[:8]

    @property
    def date(self) -> str:
        return local_time(self.session.started_at, "%a %d %b %Y, %H:%M") or "no date"

    @property
    def file_names(self) -> list[str]:
        """The files' names, each with its folder where two are alike."""
        names = [file.rpartition("/")[2] for file in self.files]
        return [
            name if names.count(name) == 1 else file
            for name, file in zip(names, self.files, strict=True)
        ]

    @property
    def suggested(self) -> list[Moment]:
        """The best candidates that have a trace to show for it."""
        best = (self.moment(candidate.line) for candidate in self.candidates[:SUGGESTED])
        return [moment for moment in best if moment and moment.traces]

    def moment(self, line: int | None) -> Moment | None:
        return next((moment for moment in self.timeline if moment.line == line), None)

    def likely_cause(self, discovery_line: int) -> int | None:
        causes = (each.cause_line for each in self.candidates if each.line == discovery_line)
        return next(causes, None)


def digest_of(sessions: Sessions, session: Session) -> Digest:
    around = sessions.neighbours(session)
    events = dict(sessions.conversations([session, *around.values()]))
    neighbours = tuple(
        Neighbour(
            side, title_of(other.title, _opening(sessions, events[other])), _gap(session, other)
        )
        for side, other in around.items()
    )
    files = tuple(shorten(safe(file), 200) for file in sessions.edited_files(session))
    return replace(
        outline_of(sessions, session, events[session]), files=files, neighbours=neighbours
    )


def outline_of(sessions: Sessions, session: Session, events: list[Event]) -> Digest:
    """The part of a digest that a session's own events give."""
    suggestion = suggest(events, sessions.phrases)
    opening = _opening(sessions, events)
    return Digest(
        session=session,
        title=title_of(session.title, opening),
        request=request_of(opening),
        opens_with_plan=opening is not None and opening.origin == "plan",
        timeline=timeline_of(events, suggestion, sessions.phrases),
        flagged=suggestion.flagged,
        candidates=suggestion.candidates,
    )


def _opening(sessions: Sessions, events: list[Event]) -> Event | None:
    return opening_prompt([event for event in events if event.is_prompt], sessions.phrases)


def _gap(session: Session, other: Session) -> str:
    """How far apart two sessions began."""
    apart = _time(other.started_at), _time(session.started_at)
    if not (apart[0] and apart[1]):
        return ""
    seconds = (apart[0] - apart[1]).total_seconds()
    units = (("days", 86_400), ("hours", 3_600), ("min", 60))
    unit, size = next((each for each in units if abs(seconds) >= 2 * each[1]), units[-1])
    return f"{round(abs(seconds) / size)} {unit} {'later' if seconds > 0 else 'earlier'}"


def _time(timestamp: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(timestamp).astimezone() if timestamp else None
    except (ValueError, OverflowError, OSError):
        return None


def local_time(timestamp: str | None, pattern: str = "%H:%M") -> str:
    """A log's time on the person's own clock, which is how they would remember it."""
    time = _time(timestamp)
    return time.strftime(pattern) if time else ""


def as_json(digest: Digest, *, whole: bool = False) -> dict[str, Any]:
    points = {
        moment.line: {"line": moment.line, "kind": moment.kind, "traces": moment.signs}
        for moment in digest.timeline
    }
    outline = {
        "session_id": digest.session.session_id,
        "flagged": digest.flagged,
        "candidates": [points[candidate.line] for candidate in digest.candidates],
        "title": digest.title,
        "project": digest.project,
        "started_at": digest.session.started_at,
        "request": digest.request,
    }
    if not whole:
        return outline
    return outline | {
        "files": list(digest.files),
        "neighbours": [{"side": each.side, "title": each.title} for each in digest.neighbours],
        "timeline": [points[each.line] | {"text": each.words.whole()} for each in digest.timeline],
    }
