"""Every registered analysis of one family of rules."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from rework.registration.rules import Registration, Rule
from rework.scoring.result_format import (
    Controls,
    Decision,
    Outcomes,
    Rates,
    RuleResult,
    RuleSummary,
    Verdict,
)
from rework.scoring.sessions.clusters import COUNTS, by_contributor, clustered, counts_of
from rework.scoring.sessions.cuts import CutSessions
from rework.scoring.sessions.frames import Scoring
from rework.scoring.sessions.sweep import sweep
from rework.scoring.verdict import Counts, fragility, judge, rates
from rework.statistics.clock import against_clock
from rework.statistics.controls import control_test, in_hand_overs, in_sets
from rework.statistics.estimates import ControlTest, Share, fisher_p, holm, share, spread

_IS_NORMAL = pl.col("cohort") == "normal"
_IS_EARLY = pl.col("outcome") == "early"
# A kind or a size divides the rework cohort only; the rest divide both.
SUBGROUPS = {
    "direction": _IS_NORMAL | (pl.col("kind") == "direction"),
    "defect": _IS_NORMAL | (pl.col("kind") == "defect"),
    "major": _IS_NORMAL | (pl.col("size") == "major"),
    "minor": _IS_NORMAL | (pl.col("size") == "minor"),
    "without_earlier_cause": _IS_NORMAL | ~pl.col("cause_is_earlier"),
    "earlier_cause": _IS_NORMAL | pl.col("cause_is_earlier"),
    "without_early_ends": ~pl.col("may_end_early"),
    "declared_scope": pl.col("scope") == "declared",
    "inferred_scope": pl.col("scope") == "inferred",
    "unseen": ~pl.col("is_seen"),
    "began_after_freeze": pl.col("began_after_freeze"),
}


@dataclass(frozen=True)
class Judged:
    """A rule, with all that its decision rests on."""

    rule: Rule
    sessions: pl.DataFrame  # Those that were cut, each with its outcome, as are the cohorts.
    cohorts: pl.DataFrame
    counts: Counts
    same_step: ControlTest
    p_holm: float | None
    passed: bool
    decision: Decision
    verdict: Verdict


def judge_family(rules: Sequence[Rule], scoring: Scoring, cuts: CutSessions) -> Iterator[Judged]:
    """The rules share one Holm correction."""
    registration = scoring.registration
    frames = [_with_outcomes(rule, scoring, cuts) for rule in rules]
    tests = [_test(frame.drop_nulls("cohort"), registration) for frame in frames]
    corrected = holm([test["p"] for test in tests])
    for rule, sessions, test, p_holm in zip(rules, frames, tests, corrected, strict=True):
        cohorts = sessions.drop_nulls("cohort")
        counts = counts_of(cohorts)
        passed = p_holm is not None and p_holm <= registration.analysis.alpha
        judgement = judge(counts, registration, passed_test=passed)
        yield Judged(rule, sessions, cohorts, counts, test, p_holm, passed, *judgement)


def family_results(rules: Sequence[Rule], scoring: Scoring, cuts: CutSessions) -> list[RuleResult]:
    return [_rule_result(one, scoring, cuts) for one in judge_family(rules, scoring, cuts)]


def family_summaries(
    rules: Sequence[Rule], scoring: Scoring, cuts: CutSessions
) -> list[RuleSummary]:
    summaries = []
    for judged in judge_family(rules, scoring, cuts):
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


def _test(
    sessions: pl.DataFrame, registration: Registration, strata: str = "contributor"
) -> ControlTest:
    analysis = registration.analysis
    return control_test(sessions, analysis.seed, analysis.permutations, strata)


def _with_outcomes(rule: Rule, scoring: Scoring, cuts: CutSessions) -> pl.DataFrame:
    """The cut sessions, each with this rule's outcome: what the statistics take."""
    outcomes = scoring.outcomes.filter(rule=rule.name).drop("cohort", "sensitivity_cohort")
    sessions = cuts.sessions.join(outcomes, on="session_id", maintain_order="left")
    # The discovering prompt bears the number of the step before it, yet is never a warning.
    return sessions.with_columns(alert_step=pl.when(pl.col("outcome") != "late").then("alert_step"))


def _rule_result(judged: Judged, scoring: Scoring, cuts: CutSessions) -> RuleResult:
    registration = scoring.registration
    confidence = registration.analysis.confidence
    rule, sessions, counts = judged.rule, judged.cohorts, judged.counts
    rework, normal = sessions.filter(~_IS_NORMAL), sessions.filter(_IS_NORMAL)
    leads = rework.filter("is_caught")["lead_steps"]
    alerted_misses = rework["alert_line"].count() - counts.caught

    def share_of(frame: pl.DataFrame, column: str) -> Share:
        return share(frame[column].sum(), len(frame), confidence)

    caught, false_alerts = share_of(rework, "is_caught"), share_of(normal, "is_false_alert")
    return RuleResult(
        name=rule.name,
        title=rule.heading,
        description=rule.description,
        kind=rule.kind,
        threshold=rule.threshold,
        decision=judged.decision,
        verdict=judged.verdict,
        fragility=fragility(counts, alerted_misses, registration),
        caught=caught,
        caught_before_cause=share_of(rework, "is_before_cause"),
        false_alerts=false_alerts,
        false_alerts_among_computable=share_of(normal.filter("is_computable"), "is_false_alert"),
        computable=share_of(sessions, "is_computable"),
        ceiling=share_of(rework, "has_score_before_discovery"),
        ceiling_before_cause=share_of(rework, "has_score_before_cause"),
        reachable_ceiling=share(
            rework.filter("is_catchable")["has_score_before_discovery"].sum(),
            len(rework),
            confidence,
        ),
        outcomes={"rework": _outcomes(rework), "normal": _outcomes(normal)},
        not_computable_reasons=dict(sorted(Counter(sessions["reason"].drop_nulls()).items())),
        precision=share(counts.caught, counts.caught + counts.false_alerts, confidence),
        lead=spread(leads, confidence),
        caught_without_lead=int((leads <= 0).sum()),
        fisher_p=fisher_p(caught, false_alerts),
        against_clock=against_clock(sessions, confidence),
        controls=Controls(
            same_step=judged.same_step,
            disjoint=_test(in_sets(sessions, cuts.disjoint_sets), registration, "set"),
            same_hand_over=_test(in_hand_overs(sessions, cuts.hand_overs), registration),
            p_holm=judged.p_holm,
            passed=judged.passed,
        ),
        clustered=clustered(sessions, registration),
        by_contributor=by_contributor(sessions, registration),
        subgroups=_subgroups(judged, registration),
        sweep=sweep(rule, sessions, scoring.scores, registration),
    )


def _outcomes(cohort: pl.DataFrame) -> Outcomes:
    counts = Counter(cohort["outcome"])
    return Outcomes(
        early=counts["early"] + counts["false_alert"],
        late=counts["late"],
        silent=counts["silent"],
        not_computable=counts["not_computable"],
    )


def _subgroups(judged: Judged, registration: Registration) -> dict[str, Rates]:
    sessions = judged.cohorts.lazy()
    groups = {name: sessions.filter(is_in) for name, is_in in SUBGROUPS.items()}
    groups["earlier_cause"] = groups["earlier_cause"].with_columns(is_caught=_IS_EARLY)
    groups["sensitivity"] = judged.sessions.lazy().with_columns(cohort="sensitivity_cohort")
    rows = pl.concat([group.select(**COUNTS) for group in groups.values()]).collect().rows()
    return {
        name: rates(name, Counts(*counts), registration)
        for name, counts in zip(groups, rows, strict=True)
    }
