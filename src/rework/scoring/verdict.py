"""What the acceptance criterion says of a rule's counts, and how easily that would change."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rework.registration.records import Result
from rework.registration.rules import Acceptance, Registration
from rework.scoring.result_format import Decision, Fragility, Rates, Verdict
from rework.statistics.estimates import exact_bounds, share

MOST_RELABELLED = 200
VERDICTS: dict[int, Verdict] = {1: "met", 0: "inconclusive", -1: "not met"}


class Counts(NamedTuple):
    caught: int
    rework: int
    false_alerts: int
    normal: int


# A grade judges many tables of counts at once: the last axis holds the fields of `Counts`.
Grades = NDArray[np.int64]
# The low and high end of the share caught, and of the share of false alerts.
Bounds = tuple[tuple[ArrayLike, ArrayLike], tuple[ArrayLike, ArrayLike]]


def grade_shares(counts: ArrayLike, acceptance: Acceptance) -> Grades:
    """1 where the observed shares meet the criterion, else 0."""
    caught, rework, false_alerts, normal = np.moveaxis(np.asarray(counts), -1, 0)
    catches = caught / np.maximum(rework, 1) > acceptance.caught_above
    is_quiet = false_alerts / np.maximum(normal, 1) <= acceptance.false_alerts_at_most
    return np.asarray(catches & is_quiet, dtype=np.int64)


def grade_intervals(counts: ArrayLike, acceptance: Acceptance, confidence: float) -> Grades:
    """1 where both intervals meet the criterion, -1 where either fails it throughout, else 0."""
    caught, rework, false_alerts, normal = np.moveaxis(np.asarray(counts), -1, 0)
    bounds = (
        exact_bounds(caught, rework, confidence),
        exact_bounds(false_alerts, normal, confidence),
    )
    return _grade_bounds(bounds, acceptance)


def _grade_bounds(bounds: Bounds, acceptance: Acceptance) -> Grades:
    (caught_low, caught_high), (false_low, false_high) = np.asarray(bounds)
    floor, limit = acceptance.caught_above, acceptance.false_alerts_at_most
    is_met = (caught_low > floor) & (false_high <= limit)
    is_failed = (caught_high <= floor) | (false_low > limit)
    return np.asarray(is_met, dtype=np.int64) - np.asarray(is_failed, dtype=np.int64)


def is_too_few(counts: Counts, acceptance: Acceptance) -> bool:
    fewest_rework, fewest_normal = max(acceptance.min_rework, 1), max(acceptance.min_normal, 1)
    return counts.rework < fewest_rework or counts.normal < fewest_normal


def too_few_for_rules(rework: int, normal: int, registration: Registration) -> list[str]:
    """A sentence that says what is missing, if the cohorts are too small for a decision."""
    goal = registration.acceptance
    if not registration.rules or not is_too_few(Counts(0, rework, 0, normal), goal):
        return []
    words = {
        "session": "{} rework and {} normal sessions",
        "delivery": "{} redone and {} fine deliveries",
    }[registration.unit]
    needed = words.format(max(goal.min_rework, 1), max(goal.min_normal, 1))
    return [f"Too few for a decision on a rule: it needs {needed}, and has {rework} and {normal}."]


def judge(
    counts: Counts,
    registration: Registration,
    *,
    passed_test: bool = True,
    bounds: Bounds | None = None,
) -> tuple[Decision, Verdict]:
    """By the shares as they are, and by their intervals: the exact ones, or else `bounds`."""
    acceptance = registration.acceptance
    if is_too_few(counts, acceptance):
        return "too few", "inconclusive"
    confidence = registration.analysis.confidence
    grade = int(
        _grade_bounds(bounds, acceptance)
        if bounds
        else grade_intervals(counts, acceptance, confidence)
    )
    if acceptance.needs_permutation_test and not passed_test:
        return "not accepted", VERDICTS[min(grade, 0)]
    return "accepted" if grade_shares(counts, acceptance) else "not accepted", VERDICTS[grade]


def judge_study(judged: Iterable[tuple[Decision, Verdict]]) -> tuple[Decision, Verdict]:
    """The study asks whether any rule works, so its answer is that of its best rule."""
    decisions, verdicts = zip(*judged, strict=True)
    return (
        min(decisions, key=("accepted", "not accepted", "too few").index),
        min(verdicts, key=("met", "inconclusive", "not met").index),
    )


def decides_nothing(result: Result) -> bool:
    """Whether there was too little for every rule and every hypothesis."""
    decisions = {rule["decision"] for rule in result["metrics"]}
    return decisions | {one["verdict"] for one in result.get("hypotheses", ())} == {"too few"}


def in_words(result: Result) -> str:
    """What a result found, such as "not accepted; not met by the intervals"."""
    parts, verdicts = [], [one["verdict"] for one in result.get("hypotheses", ())]
    if verdicts:
        counts = ", ".join(f"{verdicts.count(one)} {one}" for one in dict.fromkeys(verdicts))
        is_few = set(verdicts) == {"too few"}
        parts.append("too few for any hypothesis" if is_few else f"hypotheses: {counts}")
    if decision := result["decision"]:
        by_intervals = f"; {result['verdict']} by the intervals" * (decision != "too few")
        judged = f"{decision}{by_intervals}"
        parts.append(f"Rules: {judged}" if verdicts else judged)
    return ". ".join(parts)


def standing_in_words(result: Result) -> str:
    """Too few confirm nothing, however well they were registered."""
    if decides_nothing(result):
        return f"There is no result yet. With enough, it would be {result['status']}"
    return f"This result is {result['status']}"


def apart(value: float, *limits: float, decimals: int = 0) -> str:
    """A figure with enough decimals to show its side of each limit: 20.4 beside 20, and not 20."""

    def sides(figure: float) -> list[tuple[bool, bool]]:
        gaps = (round(figure - limit, 9) for limit in limits)
        return [(gap < 0, gap > 0) for gap in gaps]

    while decimals < 9 and sides(round(value, decimals)) != sides(value):
        decimals += 1
    return f"{value:.{decimals}f}"


def rates(name: str, counts: Counts, registration: Registration) -> Rates:
    confidence = registration.analysis.confidence
    decision, verdict = judge(counts, registration)
    return Rates(
        name=name,
        caught=share(counts.caught, counts.rework, confidence),
        false_alerts=share(counts.false_alerts, counts.normal, confidence),
        decision=decision,
        verdict=verdict,
    )


def fragility(counts: Counts, alerted_misses: int, registration: Registration) -> Fragility:
    """`alerted_misses` are the rework sessions that alert, yet were not caught."""
    acceptance, confidence = registration.acceptance, registration.analysis.confidence
    if is_too_few(counts, acceptance):
        return Fragility(decision=None, verdict=None, searched=MOST_RELABELLED)
    quiet_misses = counts.rework - counts.caught - alerted_misses
    quiet_normal = counts.normal - counts.false_alerts
    # Each move is the sessions that can make it, and what one of them does to the counts.
    # Out of either cohort, the moves are ordered so that one never does less than the next.
    to_help = (
        _moves((quiet_misses, (0, -1, 0, 1)), (alerted_misses, (0, -1, 1, 1))),
        _moves((counts.false_alerts, (1, 1, -1, -1))),
    )
    to_harm = (
        _moves((counts.caught, (-1, -1, 1, 1)), (alerted_misses, (0, -1, 1, 1))),
        _moves((quiet_normal, (0, 1, 0, -1)), (counts.false_alerts, (0, 1, -1, -1))),
    )

    def fewest(grade: Callable[[ArrayLike], Grades]) -> int | None:
        now = grade(counts)
        for moved in _within_reach(counts, grade):
            for out_of_rework, out_of_normal in (to_help, to_harm):
                most = min(moved, len(out_of_rework) - 1)
                split = np.arange(max(0, moved - len(out_of_normal) + 1), most + 1)
                tables = np.array(counts) + out_of_rework[split] + out_of_normal[moved - split]
                if (grade(tables[(tables[:, 1] > 0) & (tables[:, 3] > 0)]) != now).any():
                    return moved
        return None

    return Fragility(
        decision=fewest(lambda tables: grade_shares(tables, acceptance)),
        verdict=fewest(lambda tables: grade_intervals(tables, acceptance, confidence)),
        searched=MOST_RELABELLED,
    )


def _within_reach(counts: Counts, grade: Callable[[ArrayLike], Grades]) -> list[int]:
    """The numbers of moves that could change a grade: n moves shift no cell by more than n."""
    cells = np.array(counts) - (0, counts.caught, 0, counts.false_alerts)
    moved = np.arange(1, MOST_RELABELLED + 1)
    best_and_worst = np.multiply.outer([moved, -moved], (1, -1, -1, 1))
    tables = np.maximum(cells + best_and_worst, 0)
    tables[..., 1::2] += tables[..., ::2]
    numbers: list[int] = moved[(grade(tables) != grade(counts)).any(axis=0)].tolist()
    return numbers


def _moves(*moves: tuple[int, tuple[int, int, int, int]]) -> NDArray[np.int64]:
    """Row n is the change in the counts once n sessions have moved."""
    sessions, changes = zip(*moves, strict=True)
    return np.repeat([(0, 0, 0, 0), *changes], [1, *sessions], axis=0).cumsum(axis=0)
