"""Simulated sessions and a plain registration, for testing the statistics without any log."""

from pathlib import Path

import numpy as np
import polars as pl

from rework.registration.rules import Acceptance, Analysis, Cohorts, Registration, Rule
from rework.statistics.controls import control_test, disjoint_sets, in_sets
from rework.statistics.estimates import fisher_p, share

SCHEMA = {
    "session_id": pl.String,
    "contributor": pl.String,
    "cohort": pl.String,
    "steps": pl.Int64,
    "first_edit_step": pl.Int64,
    "cut_step": pl.Int64,
    "alert_step": pl.Int64,
    "is_catchable": pl.Boolean,
}


def registration(**acceptance):
    criterion = {
        "caught_above": 0.5,
        "false_alerts_at_most": 0.2,
        "min_rework": 5,
        "min_normal": 10,
    }
    return Registration(
        folder=Path("01-test"),
        title="A test",
        normalizer=1,
        cohorts=Cohorts(80, 3, 1),
        acceptance=Acceptance(**criterion | acceptance),
        analysis=Analysis(seed=1, permutations=999, resamples=2000, confidence=0.95, alpha=0.05),
        rules=(Rule("rule", 0.5),),
        sql={},
    )


def session(steps, *, cut=None, alert=None, edit=1, by="ann", catchable=True):
    """A rework session if it has a cut, else a normal one."""
    return by, "normal" if cut is None else "rework", steps, edit, cut, alert, catchable


def table(*sessions):
    rows = [(f"s{number:05}", *row) for number, row in enumerate(sessions)]
    alert = pl.col("alert_step")
    return pl.DataFrame(rows, SCHEMA, orient="row").with_columns(
        is_caught=(alert <= pl.col("cut_step")).fill_null(False) & pl.col("is_catchable"),
        is_false_alert=alert.is_not_null() & (pl.col("cohort") == "normal"),
    )


def simulate(seed, alerts, size=150, contributors=1):
    """Log-normal lengths, and rework at 1 in 450 steps after the first edit.

    `alerts` is `steady` (1 in 300 steps), `by_length` (the longer the session, the faster),
    `by_person` (some people have both more alerts and more rework), `after_edit` (steady, from
    the first edit on) or `planted` (steady, and shortly before three discoveries in five).
    """
    random = np.random.default_rng(seed)
    steps = np.maximum(20, random.lognormal(np.log(150), 1.1, size)).astype(int)
    person = random.integers(contributors, size=size)
    pace = np.where(person % 2, 3, 0.5) if alerts == "by_person" else np.ones(size)
    edit = np.minimum(steps, random.geometric(1 / 25, size))
    cut = edit + random.geometric(pace / 450)
    alert = random.geometric(np.minimum(1, steps / 60_000) if alerts == "by_length" else pace / 300)
    if alerts == "after_edit":
        alert += edit
    if alerts == "planted":
        is_warned = (cut <= steps) & (random.random(size) < 0.6)
        alert = np.where(is_warned, np.minimum(alert, np.maximum(1, cut - 5)), alert)
    columns = (column.tolist() for column in (steps, cut, alert, edit, person))
    return table(
        *(
            session(n, cut=c if c <= n else None, alert=a if a <= n else None, edit=e, by=f"p{p}")
            for n, c, a, e, p in zip(*columns, strict=True)
        )
    )


def p_values(sessions, seed):
    """Of the registered test, and of its check on disjoint sets."""
    disjoint = in_sets(sessions, disjoint_sets(sessions, seed))
    return [control_test(sessions, seed, 399)["p"], control_test(disjoint, seed, 399, "set")["p"]]


def naive_p(sessions):
    """Fisher's test of alerts anywhere in a session, which length fools."""
    alerts = (sessions.filter(cohort=cohort)["alert_step"] for cohort in ("rework", "normal"))
    return fisher_p(*(share(steps.count(), len(steps)) for steps in alerts))
