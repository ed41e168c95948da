"""What `rework score` prints: the answer, without the analyses that only a report shows."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from rework.registration.rules import Rule
from rework.scoring.frames import Scoring
from rework.scoring.result_format import Amendment, Decision, Labels, Results, RuleResult, Verdict
from rework.scoring.results import amendments_of, labels_of
from rework.scoring.rule_results import judge_family
from rework.scoring.sample import Sample, sample_of
from rework.scoring.verdict import judge_study
from rework.statistics.clock import against_clock


class RuleSummary(TypedDict):
    """Its counts are of sessions."""

    name: str
    caught: int
    false_alerts: int
    computable: int  # Over both cohorts.
    accepted: NotRequired[bool]  # No comparator has it.
    caught_before_cause: int
    clock_caught: int | None
    p_holm: float | None
    decision: Decision
    verdict: Verdict


class Summary(TypedDict):
    """Fields that `Results` has too mean the same there."""

    status: str
    cohorts: dict[str, int]
    metrics: list[RuleSummary]
    comparators: list[RuleSummary]
    registration: str
    decision: Decision
    verdict: Verdict
    reasons: list[str]
    amendments: list[Amendment]
    explored_sessions: int
    labels: Labels
    is_example: bool
    normalizer_notes: list[str]


def summary_of(scoring: Scoring) -> Summary:
    scoring.require_values()
    sample, standing = sample_of(scoring), scoring.standing
    metrics = _family(scoring.registration.rules, scoring, sample)
    for metric in metrics:
        metric["accepted"] = metric["decision"] == "accepted"
    decision, verdict = judge_study((metric["decision"], metric["verdict"]) for metric in metrics)
    return Summary(
        status=standing.status,
        cohorts={name: len(sample.cohorts.filter(cohort=name)) for name in ("rework", "normal")},
        metrics=metrics,
        comparators=_family(scoring.comparators, scoring, sample),
        registration=scoring.registration.name,
        decision=decision,
        verdict=verdict,
        reasons=list(standing.reasons),
        amendments=amendments_of(standing),
        explored_sessions=standing.explored_sessions,
        labels=labels_of(scoring),
        is_example=scoring.study.is_example,
        normalizer_notes=list(standing.normalizer_notes),
    )


def summary_from(results: Results) -> Summary:
    """The same, cut down from every analysis."""
    metrics = [_in_brief(rule) for rule in results["metrics"]]
    for metric in metrics:
        metric["accepted"] = metric["decision"] == "accepted"
    return Summary(
        status=results["status"],
        cohorts=results["cohorts"],
        metrics=metrics,
        comparators=[_in_brief(rule) for rule in results["comparators"]],
        registration=results["registration"],
        decision=results["decision"],
        verdict=results["verdict"],
        reasons=results["reasons"],
        amendments=results["amendments"],
        explored_sessions=results["explored_sessions"],
        labels=results["labels"],
        is_example=results["is_example"],
        normalizer_notes=results.get("normalizer_notes", []),
    )


def _in_brief(rule: RuleResult) -> RuleSummary:
    clock = rule["against_clock"]
    return RuleSummary(
        name=rule["name"],
        caught=rule["caught"]["count"],
        false_alerts=rule["false_alerts"]["count"],
        computable=rule["computable"]["count"],
        caught_before_cause=rule["caught_before_cause"]["count"],
        clock_caught=clock["clock"]["caught"]["count"] if clock else None,
        p_holm=rule["controls"]["p_holm"],
        decision=rule["decision"],
        verdict=rule["verdict"],
    )


def _family(rules: Sequence[Rule], scoring: Scoring, sample: Sample) -> list[RuleSummary]:
    summaries = []
    for judged in judge_family(rules, scoring, sample):
        clock = against_clock(judged.cohorts)
        summaries.append(
            RuleSummary(
                name=judged.rule.name,
                caught=judged.counts.caught,
                false_alerts=judged.counts.false_alerts,
                computable=int(judged.cohorts["is_computable"].sum()),
                caught_before_cause=int(judged.cohorts["is_before_cause"].sum()),
                clock_caught=clock["clock"]["caught"]["count"] if clock else None,
                p_holm=judged.p_holm,
                decision=judged.decision,
                verdict=judged.verdict,
            )
        )
    return summaries
