"""A study's results: the one document that every report is made from.

It depends on nothing but the sessions, the labels and the registration, so that a clone, another
machine or a bundle of the same logs gives the same bytes.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from rework.scoring.header import header_of, labels_among, warnings_on
from rework.scoring.result_format import (
    RESULTS_FORMAT,
    Criterion,
    Findings,
    Funnel,
    Header,
    Labels,
    Results,
    Summary,
)
from rework.scoring.sessions.cost import cost_of
from rework.scoring.sessions.cuts import cut_sessions
from rework.scoring.sessions.frames import Scoring
from rework.scoring.sessions.rule_results import family_results, family_summaries
from rework.scoring.sessions.sweep import allowed_false_alerts
from rework.scoring.verdict import too_few_for_rules
from rework.statistics.clock import clock_within
from rework.statistics.estimates import fisher_p, share, spread
from rework.store.eligibility import REASONS

# What the earlier study (one developer; 5 rework and 8 normal sessions) reported.
FINDINGS = (
    Findings(
        name="contact_scope",
        finding="3 of 5 caught, 78 to 330 turns ahead; false alerts in 3 of 8; not accepted",
        caught=share(3, 5),
        false_alerts=share(3, 8),
        computable=None,
        fisher_p=fisher_p(share(3, 5), share(3, 8)),
    ),
    Findings(
        name="tokens_per_progress",
        finding="computable in 4 of 13 sessions; not accepted",
        caught=None,
        false_alerts=None,
        computable=share(4, 13),
        fisher_p=None,
    ),
    Findings(
        name="reload_rate",
        finding="fired only after the rework had surfaced; not accepted",
        caught=None,
        false_alerts=None,
        computable=None,
        fisher_p=None,
    ),
)


def results_of(scoring: Scoring) -> Results:
    scoring.require_values()
    registration, standing = scoring.registration, scoring.standing
    acceptance, confidence = registration.acceptance, registration.analysis.confidence
    cuts = cut_sessions(scoring)
    cohorts = cuts.cohorts
    rework, normal = cohorts.filter(cohort="rework"), cohorts.filter(cohort="normal")
    metrics = family_results(registration.rules, scoring, cuts)
    false_alerts = allowed_false_alerts(len(normal), acceptance)
    return Results(
        **_header(scoring, metrics),
        format=RESULTS_FORMAT,
        frozen_at=standing.frozen_at,
        prior_knowledge=standing.prior_knowledge,
        criterion=Criterion(
            caught_above=acceptance.caught_above,
            false_alerts_at_most=acceptance.false_alerts_at_most,
            minimum_rework=acceptance.min_rework,
            minimum_normal=acceptance.min_normal,
            counts_earlier_causes=acceptance.earlier_causes_count,
            needs_permutation_test=acceptance.needs_permutation_test,
        ),
        confidence=confidence,
        alpha=registration.analysis.alpha,
        funnel=funnel_of(scoring),
        contributors=cohorts["contributor"].n_unique(),
        base_rate=share(len(rework), len(cohorts), confidence),
        lengths={
            "rework": spread(rework["steps"], confidence),
            "normal": spread(normal["steps"], confidence),
            "discovery": spread(rework["cut_step"], confidence),
        },
        metrics=metrics,
        comparators=family_results(scoring.comparators, scoring, cuts),
        clock=clock_within(cohorts, false_alerts, confidence) if len(normal) else None,
        earlier_study=list(FINDINGS),
        cost=cost_of(scoring),
        warnings=warnings_of(scoring),
    )


def summary_of(scoring: Scoring) -> Summary:
    """The answer, without the analyses that only a report shows."""
    scoring.require_values()
    cuts = cut_sessions(scoring)
    metrics = family_summaries(scoring.registration.rules, scoring, cuts)
    for metric in metrics:
        metric["accepted"] = metric["decision"] == "accepted"
    comparators = family_summaries(scoring.comparators, scoring, cuts)
    return Summary(**_header(scoring, metrics), metrics=metrics, comparators=comparators)


def _header(scoring: Scoring, rules: Sequence[Mapping[str, Any]]) -> Header:
    units = scoring.sessions.drop_nulls("cohort").select("cohort", "labelled_by").rows()
    return header_of(scoring.study, scoring.registration, scoring.standing, units, rules)


def is_untested(scoring: Scoring) -> bool:
    """Frozen, and scored on nothing but sessions that may have shaped the rules."""
    seen = scoring.sessions.drop_nulls("cohort")["is_seen"]
    return scoring.standing.is_frozen and len(seen) > 0 and seen.all()


def format_results(results: Mapping[str, object]) -> str:
    """The text of `reports/results.json`."""
    return json.dumps(results, indent=1, allow_nan=False) + "\n"


def labels_of(scoring: Scoring) -> Labels:
    """Who made the cohorts' labels, and how steady they are. It shows no metric value."""
    labelled_by = scoring.sessions.drop_nulls("cohort")["labelled_by"]
    confidence = scoring.registration.analysis.confidence
    return labels_among(scoring.study, labelled_by, scoring.standing, confidence)


def warnings_of(scoring: Scoring) -> list[str]:
    cohorts, own = scoring.sessions.drop_nulls("cohort"), []
    if undercounted := cohorts["is_undercounted"].sum():
        own.append(
            f"In {undercounted} of {len(cohorts)} sessions the client logged implausibly few "
            "output tokens, so figures that rest on those are unreliable."
        )
    return warnings_on(scoring.study, scoring.standing, cohorts["contributor"].n_unique(), own)


def lacks_of(scoring: Scoring) -> list[str]:
    cohorts = Counter(scoring.sessions["cohort"])
    return too_few_for_rules(cohorts["rework"], cohorts["normal"], scoring.registration)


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
