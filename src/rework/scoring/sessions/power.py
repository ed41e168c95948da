"""How many more labels a conclusive answer needs."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from rework.registration.rules import Registration
from rework.scoring.sessions.clusters import counts_of
from rework.scoring.verdict import Counts, grade_intervals, is_too_few
from rework.text import plural

MOST_LABELS = 5000
# Until values may be used, the plan is for a rule that is clearly good enough.
_MARGIN_CAUGHT = 0.2
# Before any label, one session in three is taken for rework. This weighs as three labels.
_PRIOR_REWORK, _PRIOR_NORMAL = 1, 2


@dataclass(frozen=True)
class LabelsNeeded:
    """A projection, not a promise: it supposes that new sessions are like those so far."""

    labels: int | None  # None if MOST_LABELS would not do.
    rework: int  # The further sessions that those labels would give, as is the next.
    normal: int
    unlabelled: int  # Eligible sessions at hand.
    assumption: str

    def __str__(self) -> str:
        if self.labels == 0:
            return f"The labels suffice for a conclusive answer, {self.assumption}."
        if self.labels is None:
            return f"A conclusive answer needs over {MOST_LABELS:,} more labels, {self.assumption}."
        return (
            f"A conclusive answer needs about {plural(self.labels, 'more label')} "
            f"(to give {self.rework:,} rework and {self.normal:,} normal), {self.assumption}; "
            f"unlabelled eligible sessions: {self.unlabelled:,}."
        )


def labels_needed(
    registration: Registration, sessions: pl.DataFrame, outcomes: pl.DataFrame | None = None
) -> LabelsNeeded:
    """The fewest labels after which some rule's intervals meet the criterion, or all fail it.

    Without `outcomes`, or with too few sessions to trust them, no metric value is used.
    """
    acceptance = registration.acceptance
    eligible = sessions.filter("is_eligible")
    rework, normal = (len(eligible.filter(cohort=cohort)) for cohort in ("rework", "normal"))
    if (
        outcomes is None
        or outcomes.is_empty()
        or is_too_few(Counts(0, rework, 0, normal), acceptance)
    ):
        caught = min(1.0, acceptance.caught_above + _MARGIN_CAUGHT)
        false_alerts = acceptance.false_alerts_at_most / 2
        shares = [(caught, false_alerts)]
        assumption = f"if a rule catches {caught:.0%} with {false_alerts:.0%} false alerts"
    else:
        scored = outcomes.drop_nulls("cohort")
        counts = (counts_of(scored.filter(rule=rule.name)) for rule in registration.rules)
        shares = [(own.caught / rework, own.false_alerts / normal) for own in counts]
        assumption = "at the shares caught and falsely alerted so far"

    labelled = eligible["label"].count()
    more = np.arange(MOST_LABELS + 1) / (labelled + _PRIOR_REWORK + _PRIOR_NORMAL)
    reworks = rework + more * (rework + _PRIOR_REWORK)
    normals = normal + more * (normal + _PRIOR_NORMAL)
    tables = [np.c_[hit * reworks, reworks, false * normals, normals] for hit, false in shares]
    best = grade_intervals(tables, acceptance, registration.analysis.confidence).max(axis=0)
    is_enough = (reworks >= acceptance.min_rework) & (normals >= acceptance.min_normal)
    conclusive = np.flatnonzero(is_enough & (best != 0))
    labels = int(conclusive[0]) if len(conclusive) else None
    last = -1 if labels is None else labels
    return LabelsNeeded(
        labels,
        round(reworks[last] - rework),
        round(normals[last] - normal),
        len(eligible) - labelled,
        assumption,
    )
