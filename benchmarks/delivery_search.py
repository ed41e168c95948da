"""The search behind the third registration. It writes down everything that it tries.

    python benchmarks/delivery_search.py FOLDER data/01-exploration data/02-confirmation

FOLDER gets candidates.csv, for the rules, and exposures.csv, for the hypotheses. A rule's features,
weights and threshold are chosen with each contributor left out in turn, and its figures count the
alerts for the contributor who was left out.
"""

import sys
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit
from scipy.stats import mannwhitneyu

from rework.registration.ledger import enter_look
from rework.registration.rules import Rule
from rework.scoring import frame
from rework.scoring.deliveries.past import Query, values_of
from rework.scoring.metrics.sandbox import Metric, words_of
from rework.statistics import adjusted_difference
from rework.store.database import connect
from rework.study import Study

SOURCE = Path(__file__).with_name("delivery_features.toml").read_text(encoding="utf-8")
FEATURES = tomllib.loads(SOURCE)
PARTS = FEATURES.pop("parts")
WORK = [*FEATURES["circumstances"], *FEATURES["amounts"]]
TRACES = list(FEATURES["traces"])
ADJUSTMENTS = {
    "nothing": [],
    "position": ["earlier_deliveries"],
    "position, size, code": ["earlier_deliveries", "lines_changed", "changed_code"],
    "position, size, code, last redone": [
        "earlier_deliveries", "lines_changed", "changed_code", "after_a_redone_delivery",
    ],
}  # fmt: skip
FALSE_ALERTS = (0.2, 0.17)  # The limit, and a margin for other people's logs.
RIDGE = 30  # On standardized features.


def query_of(name, sql):
    needed = {}
    for part in reversed(PARTS):
        if part in words_of(" ".join([sql, *needed.values()])):
            needed = {part: PARTS[part]} | needed
    clauses = ", ".join(f"{part} as ({rows})" for part, rows in needed.items())
    return Query(Metric.parse(Rule(name, 0), f"with {clauses} {sql}" if needed else sql), True)


def read(path):
    """One row per answered delivery, with every feature."""
    study = Study.find(Path(path))
    queries = [query_of(*pair) for group in FEATURES.values() for pair in group.items()]
    with connect(study, shareable=True, traces=True) as store:
        deliveries = frame(store, "deliveries").filter(pl.col("drop_reason").is_null())
        enter_look(study, "search", SOURCE, sorted(set(deliveries["session_id"])))
        return values_of(store, queries, deliveries).with_columns(corpus=pl.lit(Path(path).name))


def logistic(x, y):
    """A ridge fit: the weights with the intercept first, and the penalized log-likelihood."""
    x = np.column_stack([np.ones(len(x)), x])
    penalty = np.diag([0] + [RIDGE] * (x.shape[1] - 1))
    weights = np.zeros(x.shape[1])
    for _ in range(5):
        p = expit(x @ weights)
        curvature = (x.T * (p * (1 - p))) @ x + penalty
        weights += np.linalg.solve(curvature, x.T @ (y - p) - penalty @ weights)
    odds = x @ weights
    return weights, y @ odds - np.logaddexp(0, odds).sum() - weights @ penalty @ weights / 2


def fit(rows, names, most=None):
    """Weights by name: of all these features, or of the best few, chosen one at a time."""
    x, y = matrix(rows, names), rows["redone"].to_numpy().astype(float)
    spread = np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    x = (x - x.mean(axis=0)) / spread
    chosen = [] if most else list(range(len(names)))
    while most and len(chosen) < most:
        others = (column for column in range(len(names)) if column not in chosen)
        chosen.append(max(others, key=lambda column: logistic(x[:, [*chosen, column]], y)[1]))
    weights = logistic(x[:, chosen], y)[0][1:] / spread[chosen]
    return {names[column]: weight for column, weight in zip(chosen, weights, strict=True)}


def stacked(rows, more, most):
    """The work's weights use `more` too. Their sum is then weighed against the pilot's score."""
    work = fit(pl.concat([rows, more]), WORK, most)
    both = fit(rows.with_columns(work=score(rows, work)), ["work", "likelihoods_fading_by_06"])
    scale = both.pop("work")
    return {name: scale * weight for name, weight in work.items()} | both


def matrix(rows, names):
    return rows.select(names).cast(pl.Float64).fill_null(0).to_numpy()


def score(rows, weights):
    return matrix(rows, list(weights)) @ np.array(list(weights.values()))


def threshold(rows, weights, false_alerts):
    return np.quantile(
        score(rows.filter(~pl.col("redone")), weights), 1 - false_alerts, method="higher"
    )


def left_out(rows, fitting):
    """Each delivery's alerts, from the rule that the other contributors' deliveries gave."""
    folds = []
    for held in rows.partition_by("contributor"):
        others = rows.filter(pl.col("contributor") != held["contributor"][0])
        weights = fitting(others)
        scores = score(held, weights)
        alerts = {str(limit): scores > threshold(others, weights, limit) for limit in FALSE_ALERTS}
        rank = np.searchsorted(np.sort(score(others, weights)), scores) / len(others)
        folds.append(held.with_columns(rank=rank, **alerts))
    return pl.concat(folds)


def candidates(rows):
    """Each family of rules: its name, the deliveries with its features, and how it is fitted."""
    traced = rows.drop_nulls("own_points")
    for name in (*WORK, *TRACES):
        yield name, traced if name in TRACES else rows, partial(fit, names=[name])
    groups = {"work": (rows, WORK), "traces": (traced, TRACES), "both": (traced, WORK + TRACES)}
    for group, (sample, names) in groups.items():
        for most in (2, 3, 4, 6, None):
            label = f"best {most} of {group}" if most else f"all of {group}"
            yield label, sample, partial(fit, names=names, most=most)
    untraced = rows.filter(pl.col("own_points").is_null())
    for most in (3, 6):
        yield f"best {most} of work, and traces", traced, partial(stacked, more=untraced, most=most)


def rule_rows(rows):
    for name, sample, fitting in candidates(rows):
        folds = left_out(sample, fitting)
        redone, fine = folds.filter("redone"), folds.filter(~pl.col("redone"))
        weights, pairs = fitting(sample), len(redone) * len(fine)
        for limit in FALSE_ALERTS:
            alert, is_early = pl.col(str(limit)), pl.col("is_before_first_rework")
            yield {
                "candidate": name,
                "tuned_to": limit,
                "contributors": folds["contributor"].n_unique(),
                "redone": len(redone),
                "fine": len(fine),
                "caught": len(redone.filter(alert)),
                "false_alerts": len(fine.filter(alert)),
                "auc": round(mannwhitneyu(redone["rank"], fine["rank"]).statistic / pairs, 3),
                "redone_before_first_rework": len(redone.filter(is_early)),
                "fine_before_first_rework": len(fine.filter(is_early)),
                "caught_before_first_rework": len(redone.filter(alert, is_early)),
                "false_alerts_before_first_rework": len(fine.filter(alert, is_early)),
                "threshold_on_everybody": round(threshold(sample, weights, limit), 3),
                "weights_on_everybody": " ".join(f"{w:+.3g} {n}" for n, w in weights.items()),
            }


def exposure_rows(rows):
    samples = [*rows.partition_by("corpus"), rows.with_columns(corpus=pl.lit("both"))]
    for exposure in (*FEATURES["circumstances"], "last_was_redone", "earlier_rework"):
        for label, names in ADJUSTMENTS.items():
            if exposure in FEATURES["labelled"] and "after_a_redone_delivery" in names:
                continue
            others = [name for name in names if name != exposure]
            for sample in samples:
                [row] = adjusted_difference(
                    sample, "redone", exposure, adjusted_for=others
                ).to_dicts()
                yield {
                    "exposure": exposure,
                    "adjusted_for": label,
                    "corpus": sample["corpus"][0],
                    **row,
                }


if __name__ == "__main__":
    folder, *paths = sys.argv[1:]
    deliveries = pl.concat(map(read, paths), how="diagonal_relaxed")
    pl.DataFrame(rule_rows(deliveries)).write_csv(Path(folder, "candidates.csv"))
    exposures = pl.DataFrame(exposure_rows(deliveries)).drop("degrees_of_freedom")
    exposures.write_csv(Path(folder, "exposures.csv"), float_precision=3)
    print(f"Wrote candidates.csv and exposures.csv in {folder}.")
