"""Which rows a result is given on, and what is shown beside it.

New labels or sessions give a new result, and the recorded ones are shown beside it. A new log
reader gives none: the recorded result stays in front, and the later reading goes beside it.
"""

from dataclasses import dataclass
from typing import Any

from rework.registration.records import (
    Result,
    ResultRecord,
    figures_of,
    result_records,
    why_not_computable,
)
from rework.registration.rules import Registration
from rework.registration.trail import read_trail
from rework.scoring.adoption import adopt_results
from rework.scoring.recording import keep_result, normalizers_in, records_like, result_of
from rework.study import Study

_FIGURES = ("cohorts", "metrics", "hypotheses")


@dataclass(frozen=True)
class Readings:
    """All that stands beside a result."""

    records: tuple[ResultRecord, ...] = ()  # Of its registration, oldest first.
    own: ResultRecord | None = None  # The one that records this very result.
    later: Result | None = None  # The same sessions and labels, by a newer log reader.
    later_normalizers: tuple[int, ...] = ()

    @property
    def earlier(self) -> list[ResultRecord]:
        """The records that give other figures, or another status."""
        own = self.own and _outcome(self.own.result)
        return [record for record in self.records if _outcome(record.result) != own]

    def as_json(self) -> dict[str, Any]:
        """A later reading has no status: it tests nothing."""
        earlier = [
            {"record": one.name, "status": one.result["status"], "normalizers": one.normalizers}
            | _figures(one.result)
            for one in self.earlier
        ]
        later = self.later and {"normalizers": self.later_normalizers} | _figures(self.later)
        return {"recorded_results": earlier, "later_reading": later}


def leading_rows(study: Study, registration: Registration) -> Study:
    """What to score: the study, or a record's rows if only the log reader has changed since."""
    adopt_results(study)
    whole = [one for one in records_like(study, registration) if not why_not_computable(study, one)]
    if not whole or whole[-1].normalizers == normalizers_in(study):
        return study
    return study if read_trail(study, registration.folder).changes else whole[-1].opened(study)


def readings_beside(
    study: Study, scored: Study, registration: Registration, result: Result
) -> Readings:
    """Record a result that `scored`, from `leading_rows`, gave. Read `study` too, if it differs."""
    trail = read_trail(study, registration.folder)
    if trail.records and not trail.changes and scored == study:
        keep_result(study, registration, result)
    same = (one for one in records_like(study, registration) if _outcome(one.result) == _outcome(result))
    records, own = tuple(result_records(study, registration.name)), next(same, None)
    if scored == study:
        return Readings(records, own)
    return Readings(records, own, result_of(study, registration), normalizers_in(study))


def _outcome(result: Result) -> object:
    return result["status"], figures_of(result)


def _figures(result: Result) -> dict[str, Any]:
    return {key: result[key] for key in _FIGURES if key in result}
