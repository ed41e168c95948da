"""The sessions that can be labelled: what labeling reads from the store and the registration."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import duckdb
import polars as pl

from rework.errors import ReworkError
from rework.files import sql_of
from rework.logs.events import Event
from rework.phrases import Phrases
from rework.registration.rules import Registration, find_registration, session_folders
from rework.store.database import connect, first_line
from rework.store.eligibility import Thresholds, drop_out_reason
from rework.store.labels.label import Label
from rework.study import Study
from rework.text import session_id_from, shorten
from rework.traces.trace import study_phrases

# The first registration's values, for a study that has lost its own.
_SEED = 1
_MINIMUMS = {"rework": 5, "normal": 10}
_BATCH = 250


@dataclass(frozen=True)
class Session:
    session_id: str
    contributor: str
    project: str | None
    title: str | None
    started_at: str | None


class Sessions:
    def __init__(self, study: Study) -> None:
        self.study = study
        self._connection = connect(study)
        self._frame = pl.DataFrame(self._connection.sql(sql_of("asking", "sessions")))
        with_text = self._frame.filter("has_text").select(field.name for field in fields(Session))
        self.by_id = {row[0]: Session(*row) for row in with_text.iter_rows()}  # In order of time.

    @cached_property
    def phrases(self) -> Phrases:
        return study_phrases(self.study)

    @cached_property
    def _registration(self) -> Registration | None:
        return find_registration(self.study) if session_folders(self.study) else None

    @property
    def seed(self) -> int:
        return self._registration.analysis.seed if self._registration else _SEED

    @property
    def cohort_minimums(self) -> dict[str, int]:
        if not self._registration:
            return _MINIMUMS
        acceptance = self._registration.acceptance
        return {"rework": acceptance.min_rework, "normal": acceptance.min_normal}

    @property
    def lines(self) -> dict[str, int]:
        """The length of every session's log, with text or without."""
        return dict(self._frame.select("session_id", "lines").iter_rows())

    @cached_property
    def _last_lines(self) -> dict[str, int]:
        return {
            row["session_id"]: row["line"] for row in self._rows(sql_of("asking", "last_lines"))
        }

    def has_outgrown(self, label: Label) -> bool:
        """Whether its session has gone on since. That cannot change a first episode of rework."""
        if label.label == "rework" or label.lines_seen is None:
            return False
        return self._last_lines.get(label.session_id, 0) > label.lines_seen

    @cached_property
    def replies(self) -> dict[str, dict[int, range]]:
        """By session and by the line of each delivery, the lines of its reply."""
        replies: dict[str, dict[int, range]] = {}
        for row in self._rows(sql_of("asking", "replies")):
            span = range(row["reply_line"], row["reply_end_line"] + 1)
            replies.setdefault(row["session_id"], {})[row["line"]] = span
        return replies

    def eligible(self) -> set[str]:
        thresholds = Thresholds()
        if self._registration:
            cohorts = self._registration.cohorts
            thresholds = Thresholds(cohorts.min_lines, cohorts.min_prompts, cohorts.min_edits)
        kept = self._frame.filter("has_text", drop_out_reason(thresholds).is_null())
        return set(kept["session_id"])

    @property
    def why_no_text(self) -> str | None:
        if self.by_id:
            return None
        if self._frame.is_empty():
            return "This study has no sessions yet; run `rework ingest`."
        return (
            "There is no text here to label: these sessions came from a clone or a bundle, which "
            "hold none; label them where their logs were ingested, or try `rework init DIR "
            "--example`."
        )

    def find(self, prefix: str) -> Session:
        """The session with this id, or the only one whose id begins so."""
        if found := session_id_from(prefix, self.by_id):
            return self.by_id[found]
        given = shorten(prefix, 60)
        raise ReworkError(
            self.why_no_text or f"No session with text is '{given}'; `rework digest` lists them."
        )

    def neighbours(self, session: Session) -> dict[str, Session]:
        """The sessions with a prompt just before and after it, in the same project."""
        if not (session.project and session.started_at):
            return {}
        ids = self._frame.filter(
            "has_text",
            pl.col("started_at").is_not_null(),
            (pl.col("prompts") > 0) | (pl.col("session_id") == session.session_id),
            contributor=session.contributor,
            project=session.project,
        )["session_id"]
        row = [None, *(self.by_id[id] for id in ids), None]
        at = row.index(session)
        sides = {"before": row[at - 1], "after": row[at + 1]}
        return {side: other for side, other in sides.items() if other}

    def conversations(self, sessions: Sequence[Session]) -> Iterator[tuple[Session, list[Event]]]:
        """Each session with the events that its digest needs, a batch in memory at a time."""
        for start in range(0, len(sessions), _BATCH):
            batch = sessions[start : start + _BATCH]
            events: dict[str, list[Event]] = {session.session_id: [] for session in batch}
            for row in self._rows(sql_of("store", "conversation"), session_ids=list(events)):
                events[row["session_id"]].append(Event(**row))
            yield from zip(batch, events.values(), strict=True)

    def edited_files(self, session: Session) -> list[str]:
        return [
            row["file"]
            for row in self._rows(sql_of("asking", "edited_files"), session_id=session.session_id)
        ]

    def search(self, words: Sequence[str], notes: Mapping[str, str]) -> set[str]:
        found = self._rows(
            sql_of("asking", "search"),
            words=list(set(words)),
            noted=list(notes),
            notes=list(notes.values()),
        )
        return {row["session_id"] for row in found}

    def _rows(self, query: str, **parameters: object) -> list[dict[str, Any]]:
        try:
            result = self._connection.execute(query, parameters)
            columns = [column[0] for column in result.description]
            return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]
        except duckdb.IOException as error:
            raise ReworkError(
                f"The store has changed or cannot be read ({first_line(error)}); start again: "
                "every answer so far is saved."
            ) from None
