"""A study's results: the one document that every report is made from.

It depends on nothing but the sessions, the labels and the registration, so that a clone, another
machine or a bundle of the same logs gives the same bytes.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict

from rework.registration.standing import Standing
from rework.scoring.cost import cost_of
from rework.scoring.earlier_study import FINDINGS
from rework.scoring.frames import Scoring
from rework.scoring.funnel import funnel_of
from rework.scoring.result_format import (
    RESULTS_FORMAT,
    Amendment,
    Criterion,
    Labels,
    Results,
    SecondPass,
)
from rework.scoring.rule_results import family_results
from rework.scoring.sample import sample_of
from rework.scoring.sweep import allowed_false_alerts
from rework.scoring.verdict import judge_study
from rework.statistics.clock import clock_within
from rework.statistics.estimates import rounded, share, spread
from rework.store.labels.files import agreement
from rework.store.labels.label import Label
from rework.study import Study

_MAKERS = {"person": "by a person", "model": "by a model", "unknown": "of unknown origin"}


def results_of(scoring: Scoring) -> Results:
    scoring.require_values()
    registration, standing = scoring.registration, scoring.standing
    acceptance, confidence = registration.acceptance, registration.analysis.confidence
    sample = sample_of(scoring)
    cohorts = sample.cohorts
    rework, normal = cohorts.filter(cohort="rework"), cohorts.filter(cohort="normal")
    metrics = family_results(registration.rules, scoring, sample)
    decision, verdict = judge_study((metric["decision"], metric["verdict"]) for metric in metrics)
    false_alerts = allowed_false_alerts(len(normal), acceptance)
    return Results(
        format=RESULTS_FORMAT,
        registration=registration.name,
        status=standing.status,
        reasons=list(standing.reasons),
        frozen_at=standing.frozen_at,
        prior_knowledge=standing.prior_knowledge,
        is_example=scoring.study.is_example,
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
        decision=decision,
        verdict=verdict,
        funnel=funnel_of(scoring),
        cohorts={"rework": len(rework), "normal": len(normal)},
        contributors=cohorts["contributor"].n_unique(),
        base_rate=share(len(rework), len(cohorts), confidence),
        lengths={
            "rework": spread(rework["steps"], confidence),
            "normal": spread(normal["steps"], confidence),
            "discovery": spread(rework["cut_step"], confidence),
        },
        labels=labels_of(scoring),
        amendments=amendments_of(scoring.standing),
        explored_sessions=standing.explored_sessions,
        metrics=metrics,
        comparators=family_results(scoring.comparators, scoring, sample),
        clock=clock_within(cohorts, false_alerts, confidence) if len(normal) else None,
        earlier_study=list(FINDINGS),
        cost=cost_of(scoring),
        warnings=warnings_of(scoring),
        normalizer_notes=list(standing.normalizer_notes),
    )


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


def labels_among(
    study: Study, labelled_by: Iterable[str], standing: Standing, confidence: float
) -> Labels:
    """`labelled_by` has a value for each unit that was scored."""
    labellers = Counter(labelled_by)
    makers: Counter[str] = Counter()
    for labeller, count in labellers.items():
        makers[Label("", "", labelled_by=labeller).made_by] += count
    second_pass = None
    if passes := agreement(study):
        second_pass = SecondPass(
            agreed=share(passes.agreed, passes.sessions, confidence),
            kappa=None if passes.kappa is None else rounded(passes.kappa),
        )
    return Labels(
        made_by={maker: makers[maker] for maker in _MAKERS},
        labelled_by=dict(sorted(labellers.items())),
        description=_describe(makers),
        second_pass=second_pass,
        changed_after_scoring=[asdict(change) for change in standing.label_changes],
    )


def _describe(makers: Counter[str]) -> str:
    """Words that can follow "the sessions are"."""
    if not makers:
        return "not labelled"
    if set(makers) == {"model"}:
        return "model-labelled"
    if set(makers) == {"person"}:
        return "labelled by a person"
    parts = (f"{makers[maker]} {words}" for maker, words in _MAKERS.items() if makers[maker])
    return f"labelled ({', '.join(parts)})"


def amendments_of(standing: Standing) -> list[Amendment]:
    return [
        Amendment(
            number=amendment.number,
            amended_at=amendment.amended_at,
            what=amendment.what,
            why=amendment.why,
            results_seen=amendment.results_seen,
            changes=list(amendment.changes),
        )
        for amendment in standing.amendments
    ]


def warnings_of(scoring: Scoring) -> list[str]:
    cohorts, warnings = scoring.sessions.drop_nulls("cohort"), []
    if scoring.study.is_example:
        warnings.append("These sessions are invented, so no figure here is evidence.")
    if removed := scoring.standing.removed_sessions:
        warnings.append(f"Labelled sessions removed from the study after a scoring: {removed}.")
    if undercounted := cohorts["is_undercounted"].sum():
        warnings.append(
            f"In {undercounted} of {len(cohorts)} sessions the client logged implausibly few "
            "output tokens, so figures that rest on tokens are unreliable."
        )
    if cohorts["contributor"].n_unique() == 1:
        warnings.append("All sessions are one contributor's, so they say nothing about others.")
    return [*warnings, *scoring.standing.normalizer_notes]
