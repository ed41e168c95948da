"""The two scorers. All else about a registration is the same for sessions and for deliveries."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from rework.registration.records import Result
from rework.registration.rules import Registration, Unit
from rework.registration.seal import read_seals
from rework.scoring.deliveries.lacks import delivery_lacks, delivery_warnings
from rework.scoring.deliveries.result import delivery_result
from rework.scoring.deliveries.values import check_queries, score_deliveries
from rework.scoring.metrics.foresight import check_metrics
from rework.scoring.metrics.sandbox import refuse_clock
from rework.scoring.sessions.result import lacks_of, results_of, summary_of, warnings_of
from rework.scoring.sessions.values import score_study
from rework.study import Study

Scored = TypeVar("Scored")


@dataclass(frozen=True)
class Scorer(Generic[Scored]):
    check: Callable[[Study, Registration], None]  # That the queries are sound. It shows no value.
    score: Callable[[Study, Registration], Scored]  # A draft too. The ledger gets its entry.
    result: Callable[[Scored], Result]  # What a record keeps.
    full: Callable[[Scored], Result]  # Every analysis.
    warnings: Callable[[Scored], list[str]]
    lacks: Callable[[Scored], list[str]]  # What there is too little of.


SCORERS: dict[Unit, Scorer[Any]] = {
    "session": Scorer(
        check=check_metrics,
        score=partial(score_study, exploratory=True),
        result=summary_of,
        full=results_of,
        warnings=warnings_of,
        lacks=lacks_of,
    ),
    "delivery": Scorer(
        check=check_queries,
        score=score_deliveries,
        result=delivery_result,
        full=delivery_result,
        warnings=delivery_warnings,
        lacks=delivery_lacks,
    ),
}


def check_registration(study: Study, registration: Registration) -> None:
    for name, sql in () if read_seals(registration.folder) else registration.sql.items():
        refuse_clock(sql, f"metrics/{name}.sql")
    SCORERS[registration.unit].check(study, registration)


def result_of(study: Study, registration: Registration) -> Result:
    scorer = SCORERS[registration.unit]
    return scorer.result(scorer.score(study, registration))
