"""From the sessions found to the sessions scored, and why the others dropped out."""

from collections import Counter

import polars as pl

from rework.scoring.frames import Scoring
from rework.scoring.result_format import Funnel
from rework.store.eligibility import REASONS


def funnel_of(scoring: Scoring) -> Funnel:
    """It shows no metric value, so a draft registration will do."""
    sessions = scoring.sessions
    eligible = sessions.filter("is_eligible")
    labels = Counter(eligible["label"])
    reasons = Counter(sessions.filter(~pl.col("is_eligible"))["drop_reason"])
    return Funnel(
        found=len(sessions),
        eligible=len(eligible),
        labelled=eligible["label"].count(),
        scored=eligible["cohort"].count(),
        ineligible=dict.fromkeys(REASONS, 0) | dict(sorted(reasons.items())),
        unlabelled=labels[None],
        unsure=labels["unsure"],
        excluded=labels["exclude"],
        no_discovery_point=labels["rework"] - len(eligible.filter(cohort="rework")),
    )
