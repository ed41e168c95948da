"""Cases against controls cut at the same point, which takes length out of the comparison.

These functions take a plain frame with one row per unit, such as a session. Units are compared
within `strata`: the columns, such as the contributor, that a case and its controls share.

    cohort            rework or normal
    steps             its length
    first_edit_step   null if it edited nothing
    cut_step          in rework, the last step wholly before the discovery line
    is_catchable      in rework, whether the criterion can count it as caught
    alert_step        of the rule's first alert; null if there was none

A session is at risk from its first edit to its cut, or to its end. Later cases are therefore
controls for earlier ones. That is what keeps the test's size although sessions sit in several
sets: given all that came before, the null makes each case a fresh draw from its set.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rework.statistics.estimates import (
    ControlTest,
    Draws,
    Floats,
    Integers,
    hypergeometric,
    ratio,
    rounded,
    rounded_p,
)

# Past this many sets, several are merged exactly and permuted in one draw, which bounds the time.
_MOST_DRAWS = 256
_DISJOINT_CONTROLS = 2

Columns = str | Sequence[str]


@dataclass(frozen=True)
class RiskSets:
    """One entry per set: a stratum's sessions at risk at a step where some case is cut."""

    members: Integers
    cases: Integers
    alerted_members: Integers
    alerted_cases: Integers
    left_out: int
    # By session: whether it is a case with a control, and its part in alerted minus expected.
    is_compared: NDArray[np.bool_]
    excess: Floats


def risk_sets(sessions: pl.DataFrame, strata: Columns = "contributor") -> RiskSets:
    exit, entry, alert, is_case = _timeline(sessions, strata)
    can_compare = is_case & (entry <= exit)
    times, cases = np.unique(exit[can_compare], return_counts=True)
    # Each session is in the sets from `first` up to `end`, and alerted from `alerted_from` on.
    end = np.searchsorted(times, exit, side="right")
    first = np.minimum(np.searchsorted(times, entry), end)
    alerted_from = np.clip(np.searchsorted(times, alert), first, end)

    def tally(sets: Integers) -> Integers:
        return np.bincount(sets, minlength=len(times) + 1)

    members = (tally(first) - tally(end)).cumsum()[:-1]
    alerted_members = (tally(alerted_from) - tally(end)).cumsum()[:-1]
    own_set = end[can_compare] - 1
    is_alerted = (alert <= exit)[can_compare]
    alerted_cases = tally(own_set[is_alerted])[:-1]

    # Score residuals: a session answers for its place in every set, as a case or as a control.
    alerted_share, case_share = alerted_members / members, cases / members
    hazard = np.cumsum(np.append(0, case_share))
    alerted_hazard = np.cumsum(np.append(0, case_share * alerted_share))
    excess = alerted_hazard[end] - alerted_hazard[first] - hazard[end] + hazard[alerted_from]
    excess[can_compare] += is_alerted - alerted_share[own_set]

    kept = members > cases
    is_compared = can_compare.copy()
    is_compared[can_compare] = kept[own_set]
    return RiskSets(
        members[kept], cases[kept], alerted_members[kept], alerted_cases[kept],
        int(is_case.sum() - is_compared.sum()), is_compared, excess,
    )  # fmt: skip


def _timeline(
    sessions: pl.DataFrame, strata: Columns
) -> tuple[Integers, Integers, Integers, NDArray[np.bool_]]:
    """Exit, entry and alert on one axis, where each stratum has a stretch of its own."""
    exit = pl.when(cohort="rework").then("cut_step").otherwise("steps").cast(pl.Int64)
    never = exit.max() + 1
    start = (pl.struct(strata).rank("dense") if strata else pl.lit(1)).cast(pl.Int64) * (never + 1)

    def on_axis(step: str) -> pl.Expr:
        return start + pl.min_horizontal(pl.col(step).cast(pl.Int64), never)

    frame = sessions.select(
        exit=start + exit,
        entry=on_axis("first_edit_step"),
        alert=on_axis("alert_step"),
        is_case=(pl.col("cohort") == "rework") & pl.col("is_catchable"),
    )
    exits, entries, alerts, is_case = (column.to_numpy() for column in frame)
    return exits, entries, alerts, is_case


def control_test(
    sessions: pl.DataFrame, seed: int, permutations: int = 9999, strata: Columns = "contributor"
) -> ControlTest:
    """Whether cases have alerted by their cut more often than their same-step controls."""
    sets = risk_sets(sessions, strata)
    cases, alerted = int(sets.cases.sum()), int(sets.alerted_cases.sum())
    controls = sets.members - sets.cases
    control_shares = (sets.alerted_members - sets.alerted_cases) / controls
    return ControlTest(
        cases=cases,
        left_out=sets.left_out,
        controls=int(controls.sum()),
        alerted=alerted,
        expected=rounded(np.sum(sets.cases * sets.alerted_members / sets.members)),
        case_share=ratio(alerted, cases),
        control_share=ratio(float(np.sum(sets.cases * control_shares)), cases),
        p=_permutation_p(sets, seed, permutations) if cases else None,
    )


def _permutation_p(sets: RiskSets, seed: int, permutations: int) -> float:
    """Permuting a set's cases makes its count of alerted cases a hypergeometric draw."""
    can_vary = (sets.alerted_members > 0) & (sets.alerted_members < sets.members)
    # Sorted by their counts, so that the draws do not depend on anybody's name.
    shapes = sorted(np.c_[sets.members, sets.alerted_members, sets.cases][can_vary].tolist())
    draws = Draws(seed)
    totals = np.zeros(permutations, dtype=np.int64)
    for block in range(min(len(shapes), _MOST_DRAWS)):
        merged = (hypergeometric(*shape) for shape in shapes[block::_MOST_DRAWS])
        bounds = reduce(np.convolve, merged).cumsum()[:-1]
        totals += np.searchsorted(bounds, draws.uniform(permutations), side="right")
    reached = np.sum(totals >= sets.alerted_cases[can_vary].sum())
    return rounded_p((reached + 1) / (permutations + 1))


def disjoint_sets(
    sessions: pl.DataFrame, seed: int, unit: str = "session_id", strata: Columns = "contributor"
) -> pl.DataFrame:
    """Sets that share no session, whatever the rule: (`unit`, set, is_case).

    A later case that is drawn as a control is used up. Sparing it would select controls on their
    future, and a rule that only tracks length would then pass.
    """
    # Strata are ordered by their first unit, since their names may depend on a salt.
    first_unit = pl.col(unit).min().over(strata or pl.lit(1))
    sessions = sessions.sort(unit).with_columns(stratum=first_unit, alert_step=0)
    exit, entry, _, is_case = _timeline(sessions, "stratum")
    chances = iter(Draws(seed).uniform(len(sessions)))
    waiting = [index for index in np.argsort(entry, kind="stable") if entry[index] <= exit[index]]
    waiting.reverse()
    pool: list[int] = []
    sets: dict[int, int] = {}
    for case in sorted(np.flatnonzero(is_case).tolist(), key=exit.__getitem__):
        if case in sets:
            continue
        sets[case] = case
        while waiting and entry[waiting[-1]] <= exit[case]:
            pool.append(waiting.pop())
        wanted = _DISJOINT_CONTROLS if entry[case] <= exit[case] else 0
        while wanted and pool:
            drawn = pool.pop(int(next(chances) * len(pool)))
            if drawn not in sets and exit[drawn] >= exit[case]:
                sets[drawn] = case
                wanted -= 1
    members, cases = (np.array(list(side), dtype=np.int64) for side in (sets, sets.values()))
    ids = sessions[unit]
    return pl.DataFrame({unit: ids[members], "set": ids[cases], "is_case": members == cases})


def in_sets(sessions: pl.DataFrame, sets: pl.DataFrame, unit: str = "session_id") -> pl.DataFrame:
    """The sessions for `control_test`, with "set" as its strata."""
    return sessions.join(sets, on=unit).with_columns(is_catchable="is_case")


def in_hand_overs(
    sessions: pl.DataFrame, hand_overs: pl.DataFrame, unit: str = "session_id"
) -> pl.DataFrame:
    """The sessions for `control_test`, with time counted in `hand_overs` (`unit`, step)."""
    step = pl.col("step")
    counted = (
        sessions.select(unit, "cut_step", "alert_step")
        .join(hand_overs, on=unit, how="left")
        .group_by(unit)
        .agg(
            steps=step.count(),
            cut_step=(step <= pl.col("cut_step")).sum(),
            alert_step=pl.when(pl.col("alert_step").count() > 0).then(
                (step < pl.col("alert_step")).sum() + 1
            ),
        )
    )
    kept = sessions.drop("steps", "cut_step", "alert_step")
    return kept.join(counted, on=unit).with_columns(first_edit_step=1)
