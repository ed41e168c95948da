"""What a result on deliveries is missing, and the step that supplies it."""

import polars as pl

from rework.registration.rules import Hypothesis, Registration
from rework.scoring.deliveries.values import IS_COUNTED, DeliveryScoring
from rework.scoring.header import warnings_on
from rework.scoring.verdict import too_few_for_rules
from rework.statistics.differences import clusters_compared
from rework.store.manifest import read_manifest
from rework.study import Study
from rework.text import plural

_REASON = pl.col("drop_reason")


def delivery_warnings(scoring: DeliveryScoring) -> list[str]:
    values = scoring.values
    unscored = (
        f"{rule.name} has no score for {missing} of {len(values)} deliveries."
        for rule in scoring.registration.rules
        if (missing := values[rule.name].null_count())
    )
    return warnings_on(scoring.study, scoring.standing, values["contributor"].n_unique(), unscored)


def delivery_lacks(scoring: DeliveryScoring) -> list[str]:
    registration, values = scoring.registration, scoring.values
    lacks = too_few_deliveries(registration, scoring.deliveries)
    if values["session_id"].n_unique() >= _fewest_sessions(registration):
        lacks += filter(None, (_too_few_sides(scoring, one) for one in registration.hypotheses))
    if step := answering_step(scoring.study, scoring.deliveries):
        lacks.append(f"Run `{step[0]}`, {step[1]}.")
    return lacks


def too_few_deliveries(registration: Registration, deliveries: pl.DataFrame) -> list[str]:
    """What can be said without the value of any query."""
    counted, fewest = deliveries.filter(IS_COUNTED), _fewest_sessions(registration)
    redone, sessions = len(counted.filter("redone")), counted["session_id"].n_unique()
    lacks = too_few_for_rules(redone, len(counted) - redone, registration)
    if registration.hypotheses and sessions < fewest:
        lacks.append(
            f"Too few for a hypothesis: it needs {fewest} sessions with its exposure and {fewest} "
            f"without, and there are deliveries that count in {plural(sessions, 'session')}."
        )
    return lacks


def _fewest_sessions(registration: Registration) -> int:
    return max(registration.analysis.min_sessions, 2)


def _too_few_sides(scoring: DeliveryScoring, hypothesis: Hypothesis) -> str | None:
    fewest = _fewest_sessions(scoring.registration)
    units = scoring.values.drop_nulls([hypothesis.name, *hypothesis.adjusted_for])
    sides = clusters_compared(units, hypothesis.name, "contributor", "session_id")
    if min(sides) >= fewest:
        return None
    if not any(sides):
        return f"Too few for {hypothesis.name}: nobody has deliveries both with that and without."
    whose = ", of contributors who have both" * (units["contributor"].n_unique() > 1)
    return (
        f"Too few for {hypothesis.name}: it needs {fewest} sessions with that and {fewest} "
        f"without{whose}, and has {sides[0]} and {sides[1]}."
    )


def answering_step(study: Study, deliveries: pl.DataFrame) -> tuple[str, str] | None:
    """The command that answers the deliveries which a result waits for, and the reason for it."""
    is_sample = (_REASON == "only a sample was answered").any()
    is_begun = pl.col("redone").is_not_null().any().over("session_id")
    waiting = len(deliveries.filter(_REASON == "unanswered", is_sample | is_begun))
    if not waiting or study.is_published:
        return None
    # Sessions from bundles have no text to show.
    command = (
        "rework review --ask" if read_manifest(study).versions else "rework label --import FILE"
    )
    return command, (
        f"to answer the other {plural(waiting, 'delivery', 'deliveries')}: a label may name only "
        "a session's first rework, and the review's answers count once none is left to ask"
    )
