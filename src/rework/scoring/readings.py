"""Which rows a result is given on, and what is shown beside it.

New labels or sessions give a new result, and the recorded ones are shown beside it. A new log
reader gives none: the recorded result stays in front, and the later reading goes beside it.
"""

from rework.registration.deliveries import AnyRegistration
from rework.registration.readings import Readings, outcome_of
from rework.registration.records import (
    Result,
    records_of,
    why_not_computable,
)
from rework.registration.trail import read_trail
from rework.scoring.recording import keep_result, normalizers_in, records_like, result_of
from rework.study import Study


def leading_rows(study: Study, registration: AnyRegistration) -> Study:
    """What to score: the study, or a record's rows if only the log reader has changed since."""
    whole = [one for one in records_like(study, registration) if not why_not_computable(study, one)]
    if not whole or whole[-1].normalizers == normalizers_in(study):
        return study
    return study if read_trail(study, registration.folder).changes else whole[-1].opened(study)


def readings_beside(
    study: Study, scored: Study, registration: AnyRegistration, result: Result
) -> Readings:
    """Record a result that `scored`, from `leading_rows`, gave. Read `study` too, if it differs."""
    trail = read_trail(study, registration.folder)
    if trail.records and not trail.changes and scored == study:
        keep_result(study, registration, result)
    # Rules that differ from their seal have no record, even if they give a record's figures.
    sealed = [] if trail.changes else records_like(study, registration)
    same = (one for one in sealed if outcome_of(one.result) == outcome_of(result))
    records, own = tuple(records_of(study, registration.folder)), next(same, None)
    if scored == study:
        return Readings(records, own)
    return Readings(records, own, result_of(study, registration), normalizers_in(study))
