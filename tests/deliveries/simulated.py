"""Invented deliveries whose true effects are known, to try the tests on.

    python -m tests.deliveries.simulated [RUNS]

prints the table of docs/method.md.
"""

import sys

import numpy as np
import polars as pl
from scipy.special import expit

from rework import statistics

EXPOSURES = ("by_delivery", "by_session", "late_in_session", "rare")


def deliveries(random, effect=0.0, contributors=41, sessions=400):
    """Rework clusters in people, in sessions and late in long ones. So does every exposure.

    `effect` is what `by_delivery` and `by_session` each add to the chance of being redone.
    """
    activity = random.lognormal(0, 1, contributors)
    owner = random.choice(contributors, sessions, p=activity / activity.sum())
    lengths = np.ceil(random.lognormal(0.4, 1, sessions)).clip(1, 80).astype(int)
    session = np.repeat(np.arange(sessions), lengths)
    position = np.log(np.concatenate([np.arange(length) + 1 for length in lengths]))
    person = random.normal(0, 1, contributors)[owner][session]

    def of_session(spread):
        return random.normal(0, spread, sessions)[session]

    def drawn(log_odds):
        return random.random(len(session)) < expit(log_odds)

    exposures = {
        "by_delivery": drawn(-1 + person + of_session(1)),
        "by_session": person + of_session(1.5) > 0.5,
        "late_in_session": drawn(-1.2 + 1.2 * position + person + of_session(1.5)),
        "rare": drawn(-3 + person - 0.5 * position),
    }
    lowest = -2 * min(effect, 0)  # So that no chance falls below zero.
    chance = lowest + 0.7 * expit(-1.8 + person + of_session(1.5) + 0.5 * position)
    chance += effect * (exposures["by_delivery"].astype(int) + exposures["by_session"])
    redone = random.random(len(session)) < chance
    columns = {"contributor": owner[session], "session_id": session, "position": position}
    return pl.DataFrame(columns | exposures | {"redone": redone})


def tested(frame, claims):
    """A family of claims by exposure, each adjusted for position, as a registration tests them."""
    rows = (
        statistics.adjusted_difference(frame, "redone", name, adjusted_for="position").with_columns(
            name=pl.lit(name), claim=pl.lit(claim), smallest_effect=0.1
        )
        for name, claim in claims.items()
    )
    return statistics.claim_tests(pl.concat(rows))


NOTHING = dict.fromkeys(EXPOSURES, "more")
PLANTED = ("by_delivery", "by_session")
# Each case's true effect, its claims, and the size of its study.
CASES = {
    "no effect; four claims of a rise": (0, NOTHING, {}),
    "no effect; four claims of a fall": (0, dict.fromkeys(EXPOSURES, "less"), {}),
    "no effect; one person's 80 sessions": (0, NOTHING, {"contributors": 1, "sessions": 80}),
    "a fall of 10 points; two claims of no such fall": (
        -0.1,
        dict.fromkeys(PLANTED, "no less"),
        {},
    ),
    "no effect; two claims of no fall of 10 points": (0, dict.fromkeys(PLANTED, "no less"), {}),
    "a rise of 15 points; two claims of a rise": (0.15, dict.fromkeys(PLANTED, "more"), {}),
}


def rates(case, runs):
    """How often any claim is supported, and all are; intervals hold; and a pooled test rejects."""
    effect, claims, size = CASES[case]
    random, results = np.random.default_rng(1), []
    for _ in range(runs):
        frame = deliveries(random, effect, **size)
        family = tested(frame, claims)
        holds = family.select((pl.col("low") <= effect) & (pl.col("high") >= effect)).to_series()
        pooled = min(
            statistics.fisher_test(frame, "redone", name)["p"].item() or 1 for name in claims
        )
        supported = family["supported"]
        results.append(
            (supported.any(), supported.all(), holds.mean(), pooled * len(claims) <= 0.05)
        )
    names = ("any", "all", "holds", "pooled")
    return pl.DataFrame(results, names, orient="row").mean().row(0, named=True)


if __name__ == "__main__":
    for case in CASES:
        found = rates(case, int(sys.argv[1]) if sys.argv[1:] else 500)
        print(case, *(f"{name} {rate:.1%}" for name, rate in found.items()), sep=" | ", flush=True)
