"""Scoring as a whole: which rows a result is given on, its record, and what stands beside it.

New labels or sessions give a new result, and the recorded ones are shown beside it. A new log
reader gives none: the recorded result stays in front, and the later reading goes beside it.
"""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from rework.registration.records import (
    Result,
    ResultRecord,
    figures_of,
    records_of,
    why_not_computable,
)
from rework.registration.rules import Registration
from rework.registration.trail import read_trail
from rework.scoring.deliveries.values import DeliveryScoring
from rework.scoring.recording import keep_result, normalizers_in, records_like
from rework.scoring.scorers import SCORERS, result_of
from rework.scoring.sessions.frames import Scoring
from rework.scoring.verdict import decides_nothing
from rework.store.manifest import Notify, writing
from rework.study import Study

_FIGURES = ("cohorts", "metrics", "hypotheses")


@dataclass(frozen=True)
class Readings:
    """All that is shown beside a result."""

    records: tuple[ResultRecord, ...] = ()  # Of its registration, oldest first.
    own: ResultRecord | None = None  # The one that records this very result.
    later: Result | None = None  # The same sessions and labels, by a newer log reader.
    later_normalizers: tuple[int, ...] = ()

    @property
    def earlier(self) -> list[ResultRecord]:
        """The records that give other figures, or another status."""
        own = self.own and _findings(self.own.result)
        return [record for record in self.records if _findings(record.result) != own]

    @staticmethod
    def title_of(record: ResultRecord) -> str:
        result = record.result
        standing = "had too few to decide" if decides_nothing(result) else f"is {result['status']}"
        return f"Record {record.number}, kept on {record.recorded_on}, {standing}:"

    def beside(self) -> list[tuple[str, Result]]:
        """Each other result, with the words that introduce it."""
        others: list[tuple[str, Result]] = [
            (self.title_of(one), one.result) for one in self.earlier
        ]
        if self.later:
            versions = " and ".join(map(str, self.later_normalizers))
            title = f"A later reading, by version {versions} of the log reader, tests nothing:"
            others.append((title, self.later))
        return others

    def as_json(self) -> dict[str, Any]:
        """A later reading has no status: it tests nothing."""
        earlier = [
            {"record": one.name, "status": one.result["status"], "normalizers": one.normalizers}
            | _figures(one.result)
            for one in self.earlier
        ]
        later = self.later and {"normalizers": self.later_normalizers} | _figures(self.later)
        return {"recorded_results": earlier, "later_reading": later}


def _findings(result: Result) -> object:
    return result["status"], figures_of(result)


def _figures(result: Result) -> dict[str, Any]:
    return {key: result[key] for key in _FIGURES if key in result}


@dataclass(frozen=True)
class Assessment:
    scoring: Scoring | DeliveryScoring
    result: Result  # What `rework score --json` prints, and a record keeps.
    readings: Readings

    def full(self) -> Result:
        """The result with every analysis."""
        return SCORERS[self.scoring.registration.unit].full(self.scoring)

    @property
    def warnings(self) -> list[str]:
        return SCORERS[self.scoring.registration.unit].warnings(self.scoring)

    @property
    def lacks(self) -> list[str]:
        """Sentences on what there is too little of, and on the step that would supply it."""
        return SCORERS[self.scoring.registration.unit].lacks(self.scoring)


def assess(study: Study, registration: Registration, notify: Notify | None = None) -> Assessment:
    """Score a registration, and record the result if its rules are as they were sealed.

    It scores a draft too, so the caller decides whether that may be shown.
    """
    scorer = SCORERS[registration.unit]
    # A record must hold the very inputs that gave it. So labels and answers are read once, and an
    # ingest or a forget waits.
    with _steady(study, notify):
        study = study.loaded()
        rows = leading_rows(study, registration)
        scoring = scorer.score(rows, registration)
        result = scorer.result(scoring)
        return Assessment(scoring, result, _readings(study, rows, registration, result))


def _steady(study: Study, notify: Notify | None) -> AbstractContextManager[object]:
    """Nothing can change the published study's store, nor a read-only copy's."""
    can_change = not study.is_published and os.access(study.corpus_folder, os.W_OK)
    return writing(study, notify) if can_change else nullcontext()


def leading_rows(study: Study, registration: Registration) -> Study:
    """What to score: the study, or a record's rows if only the log reader has changed since."""
    if read_trail(study, registration.folder).changes:
        return study
    like = reversed(records_like(study, registration))
    last = next((one for one in like if not why_not_computable(study, one)), None)
    if not last or last.normalizers == normalizers_in(study, registration):
        return study
    return last.opened(study)


def _readings(study: Study, rows: Study, registration: Registration, result: Result) -> Readings:
    """Record a result that the leading `rows` gave, or if they are a record's, read the study."""
    trail = read_trail(study, registration.folder)
    if trail.seals and not trail.changes and rows == study:
        keep_result(study, registration, result)
    # Rules that differ from their seal have no record, even if they give a record's figures.
    sealed = [] if trail.changes else records_like(study, registration)
    own = next((one for one in sealed if _findings(one.result) == _findings(result)), None)
    records = tuple(records_of(study, registration.folder))
    if rows == study:
        return Readings(records, own)
    later = result_of(study, registration)
    return Readings(records, own, later, normalizers_in(study, registration))
