"""What a registration on deliveries would find in a new corpus that is like these ones.

    python benchmarks/delivery_power.py preregistration/03-advice STUDY...

Each run draws 41 contributors, and for each of them whole sessions until the corpus has about 1,100
deliveries. Then it tests the hypotheses as the registration does. A rule is tried on contributors
for whom it has a score; it was tuned on them, so only the spread of its figures means anything.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from rework import statistics
from rework.registration.ledger import enter_look
from rework.registration.rules import Registration
from rework.scoring.deliveries.past import queries_of
from rework.scoring.deliveries.values import with_values
from rework.study import Study

CONTRIBUTORS, DELIVERIES = 41, 1100


def read(path, registration):
    study = Study.find(Path(path))
    _, values = with_values(study, queries_of(registration))
    enter_look(study, "power", str(registration.sql), sorted(set(values["session_id"])))
    return values


def corpora(values, random, runs):
    """Resampled corpora, in which a session or a person that is drawn twice counts as two."""
    sessions = values.with_row_index().group_by("contributor", "session_id", maintain_order=True)
    people = sessions.agg("index").group_by("contributor", maintain_order=True).agg("index")
    people = people["index"].to_list()
    for _ in range(runs):
        rows = []
        for contributor in range(CONTRIBUTORS):
            own = people[random.integers(len(people))]
            while len(rows) < DELIVERIES * (contributor + 1) / CONTRIBUTORS:
                session = len(rows)
                rows += [(index, contributor, session) for index in own[random.integers(len(own))]]
        indices, contributors, ids = map(pl.Series, zip(*rows, strict=True))
        yield values[indices].with_columns(contributor=contributors, session_id=ids)


def tested(values, registration):
    analysis = registration.analysis
    family = pl.concat(
        statistics.adjusted_difference(
            values, "redone", one.name, adjusted_for=one.adjusted_for,
            confidence=analysis.confidence, min_clusters=analysis.min_sessions,
        ).with_columns(
            name=pl.lit(one.name),
            claim=pl.lit(one.claim),
            smallest_effect=pl.lit(one.smallest_effect, pl.Float64),
        )
        for one in registration.hypotheses
    )  # fmt: skip
    return statistics.claim_tests(family, alpha=analysis.alpha)


def alerted(values, rule):
    alert, redone = pl.col(rule.name) > rule.threshold, pl.col("redone")
    return values.select(caught=alert.filter(redone).mean(), false=alert.filter(~redone).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plan", type=Path)
    parser.add_argument("studies", nargs="+")
    parser.add_argument("--runs", type=int, default=300)
    options = parser.parse_args()
    registration = Registration.load(options.plan)
    values = pl.concat(read(path, registration) for path in options.studies)
    drawn = partial(corpora, random=np.random.default_rng(1), runs=options.runs)
    runs = pl.concat(tested(corpus, registration) for corpus in drawn(values))
    with pl.Config(tbl_cols=-1, tbl_width_chars=200, float_precision=3):
        print(tested(values, registration).drop("claim", "smallest_effect", "supported"))
        print(
            runs.group_by("name", maintain_order=True).agg(
                pl.col("estimate", "standard_error").median(), power=pl.col("supported").mean()
            )
        )
        for rule in registration.rules:
            scored = values.drop_nulls(rule.name)
            shares = pl.concat(alerted(corpus, rule) for corpus in drawn(scored))
            print(rule.name, alerted(scored, rule), shares.select(pl.all().std()))
