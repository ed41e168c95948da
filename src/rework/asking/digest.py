"""What a person sees of a session when labeling: no metric value, no count and no lineage."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from rework.asking.sessions import Session, Sessions
from rework.asking.timeline import Moment, timeline_of
from rework.asking.words import opening_prompt, request_of, safe, title_of
from rework.logs.events import Event
from rework.text import printable, shorten
from rework.traces.candidates import Candidate, suggest

SUGGESTED = 3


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
