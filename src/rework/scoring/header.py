"""What every result begins with: its answer, its standing, and whose labels gave it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from rework.registration.rules import Registration
from rework.registration.standing import Standing
from rework.scoring.result_format import Amendment, Header, Labels, SecondPass
from rework.scoring.verdict import judge_study
from rework.statistics.estimates import rounded, share
from rework.store.labels.files import agreement
from rework.store.labels.label import Label
from rework.study import Study

_MAKERS = {"person": "by a person", "model": "by a model", "unknown": "of unknown origin"}


def header_of(
    study: Study,
    registration: Registration,
    standing: Standing,
    units: Sequence[tuple[str, str]],
    rules: Sequence[Mapping[str, Any]],
) -> Header:
    """`units` has the cohort and the labeller of each session or delivery that was scored."""
    judged = [(rule["decision"], rule["verdict"]) for rule in rules]
    decision, verdict = judge_study(judged) if judged else (None, None)
    cohorts, labellers = Counter(cohort for cohort, _ in units), [who for _, who in units]
    return Header(
        status=standing.status,
        registration=registration.name,
        decision=decision,
        verdict=verdict,
        cohorts={name: cohorts[name] for name in ("rework", "normal")},
        reasons=list(standing.reasons),
        amendments=_amendments(standing),
        explored_sessions=standing.explored_sessions,
        labels=labels_among(study, labellers, standing, registration.analysis.confidence),
        is_example=study.is_example,
        normalizer_notes=list(standing.normalizer_notes),
    )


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


def _amendments(standing: Standing) -> list[Amendment]:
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


def warnings_on(
    study: Study, standing: Standing, contributors: int, own: Iterable[str]
) -> list[str]:
    """What must be read with a result, with a scorer's `own` warnings among them."""
    warnings = []
    if study.is_example:
        warnings.append("These sessions are invented, so no figure here is evidence.")
    if removed := standing.removed_sessions:
        warnings.append(f"Labelled sessions removed from the study after a scoring: {removed}.")
    warnings += own
    if contributors == 1:
        warnings.append("All sessions are one contributor's, so they say nothing about others.")
    return [*warnings, *standing.normalizer_notes]
