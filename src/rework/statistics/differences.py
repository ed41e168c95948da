"""The difference that an exposure makes to a share, within strata and with a clustered interval.

It is the exposure's coefficient in a linear model with a level for each stratum. With nothing else
to adjust for, that is Mantel and Haenszel's risk difference. Its variance is Bell and McCaffrey's
(CR2), with their degrees of freedom, which keep it honest when a few long clusters weigh most.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import scipy

from rework.statistics.controls import Columns
from rework.statistics.estimates import Floats, holm, ratio, rounded, rounded_p
from rework.statistics.grouped import Row, for_each

_TINY = 1e-9
_FITTED = ("estimate", "low", "high", "standard_error", "degrees_of_freedom")


def adjusted_difference(
    frame: pl.DataFrame,
    outcome: str,
    exposure: str,
    *,
    adjusted_for: Columns = (),
    strata: str = "contributor",
    cluster: str = "session_id",
    by: Columns = (),
    confidence: float = 0.95,
    min_clusters: int = 10,
) -> pl.DataFrame:
    """How much more often `outcome` is true with `exposure` than without. Both are boolean.

    A number in `adjusted_for` enters as it is, and a word as a level for each value. A row with a
    null is left out. There is no estimate unless `min_clusters` lie on each side, in strata that
    have both sides.
    """
    for name in (outcome, exposure):
        if not _is_flag(frame[name]):
            raise ValueError(f"{name} must be true or false; compare it with a limit first.")
    others = [adjusted_for] if isinstance(adjusted_for, str) else list(adjusted_for)

    def row(group: pl.DataFrame) -> Row:
        units = group.drop_nulls([outcome, exposure, strata, cluster, *others])
        is_exposed = pl.col(exposure).cast(pl.Boolean)
        exposed, unexposed = units.filter(is_exposed), units.filter(~is_exposed)
        fitted = None
        if min(clusters_compared(units, exposure, strata, cluster)) >= max(min_clusters, 2):
            fitted = _fit(
                units, outcome, exposure, _basis(units, strata, others), cluster, confidence
            )
        return {
            "exposed": len(exposed),
            "unexposed": len(unexposed),
            "share_exposed": ratio(len(exposed.filter(outcome)), len(exposed)),
            "share_unexposed": ratio(len(unexposed.filter(outcome)), len(unexposed)),
            **(dict(zip(_FITTED, fitted, strict=True)) if fitted else dict.fromkeys(_FITTED)),
        }

    return for_each(frame, by, row)


def clusters_compared(units: pl.DataFrame, exposure: str, strata: str, cluster: str) -> list[int]:
    """How many clusters lie with the exposure and without it, in strata that have both sides."""
    is_exposed = pl.col(exposure).cast(pl.Boolean)
    compared = units.filter(is_exposed.n_unique().over(strata) == 2)
    return [compared.filter(side)[cluster].n_unique() for side in (is_exposed, ~is_exposed)]


def _is_flag(values: pl.Series) -> bool:
    """A count would give a slope, and no difference in share."""
    return set(values.drop_nulls().unique()) <= {0, 1}


def _basis(units: pl.DataFrame, strata: str, others: Sequence[str]) -> Floats:
    """Orthonormal columns that span all that is adjusted for."""
    columns = [units[strata].to_dummies().to_numpy()]
    for values in (units[name] for name in others):
        if values.dtype == pl.String:
            columns.append(values.to_dummies().to_numpy())
        else:
            numbers = values.cast(pl.Float64).to_numpy()
            columns.append((numbers - numbers.mean()) / (numbers.std() or 1))
    basis: Floats = scipy.linalg.orth(np.column_stack(columns).astype(np.float64), rcond=_TINY)
    return basis


def _fit(
    units: pl.DataFrame, outcome: str, exposure: str, basis: Floats, cluster: str, confidence: float
) -> list[float] | None:
    y, x = (units[name].cast(pl.Float64).to_numpy() for name in (outcome, exposure))
    contrast = x - basis @ (basis.T @ x)
    if (size := contrast @ contrast) < _TINY:
        return None  # The exposure follows from what is adjusted for.
    basis = np.column_stack([basis, contrast / np.sqrt(size)])
    weights, residuals = contrast / size, y - basis @ (basis.T @ y)
    members = units.select(cluster).with_row_index("_row").group_by(cluster).agg("_row")["_row"]
    variance, freedom = _clustered(basis, weights, residuals, members.to_list())
    if variance < _TINY**2:
        return None  # Nothing varies, so nothing tells how much it could.
    estimate, error = weights @ y, np.sqrt(variance)
    margin = error * scipy.special.stdtrit(freedom, (1 + confidence) / 2)
    figures = estimate, max(estimate - margin, -1), min(estimate + margin, 1), error
    return [*map(rounded, figures), round(freedom, 3)]


def _clustered(
    basis: Floats, weights: Floats, residuals: Floats, clusters: list[list[int]]
) -> tuple[float, float]:
    """The variance of `weights @ outcomes`, and its degrees of freedom."""
    terms, lengths, projections = [], [], []
    for rows in clusters:
        # The fit has drawn a cluster's residuals toward zero; this stretches them back.
        axes, singular, _ = np.linalg.svd(basis[rows], full_matrices=False)
        left = 1 - singular**2
        stretch = np.where(left > _TINY, 1 / np.sqrt(np.maximum(left, _TINY)), 0)
        stretched = weights[rows] + axes @ ((stretch - 1) * (axes.T @ weights[rows]))
        terms.append(stretched @ residuals[rows])
        lengths.append(stretched @ stretched)
        projections.append(basis[rows].T @ stretched)
    # Satterthwaite's, from the traces of diag(own) - shared @ shared.T and of its square.
    own, shared = np.array(lengths), np.array(projections)
    lost = (shared**2).sum(axis=1)
    squares = own @ own - 2 * own @ lost + ((shared.T @ shared) ** 2).sum()
    return float(np.square(terms).sum()), float((own - lost).sum() ** 2 / squares)


def claimed_range(claim: str, smallest_effect: float | None = None) -> tuple[float, float]:
    """The claim is that the true difference lies strictly between these two."""
    size, endless = smallest_effect or 0.0, float("inf")
    return {
        "more": (0.0, endless),
        "less": (-endless, 0.0),
        "no more": (-endless, size),
        "no less": (-size, endless),
        "no effect": (-size, size),
    }[claim]


def claim_tests(differences: pl.DataFrame, *, alpha: float = 0.05) -> pl.DataFrame:
    """Rows of `adjusted_difference`, each with a `claim` and a `smallest_effect`, as one family.

    Adds p, p_holm, supported and verdict. A claim is supported if Holm's p is at most `alpha` and
    its whole interval agrees with it, and contradicted if none of its interval does.
    """
    rows = differences.to_dicts()
    p_values = [_one_sided_p(row) for row in rows]
    corrected = holm(p_values)
    verdicts = [_verdict(row, p, alpha) for row, p in zip(rows, corrected, strict=True)]
    return differences.with_columns(
        p=pl.Series(p_values, dtype=pl.Float64),
        p_holm=pl.Series(corrected, dtype=pl.Float64),
        supported=pl.Series([verdict == "supported" for verdict in verdicts], dtype=pl.Boolean),
        verdict=pl.Series(verdicts, dtype=pl.String),
    )


def _one_sided_p(row: dict[str, Any]) -> float | None:
    """A claim with two ends needs both, so it is tested at the nearer one."""
    if row["low"] is None:
        return None
    low, high = claimed_range(row["claim"], row.get("smallest_effect"))
    distance = min(row["estimate"] - low, high - row["estimate"]) / row["standard_error"]
    return rounded_p(scipy.special.stdtr(row["degrees_of_freedom"], -distance))


def _verdict(row: dict[str, Any], p_holm: float | None, alpha: float) -> str:
    if p_holm is None:
        return "too few"
    low, high = claimed_range(row["claim"], row.get("smallest_effect"))
    if p_holm <= alpha and low < row["low"] and row["high"] < high:
        return "supported"
    return "contradicted" if row["high"] <= low or high <= row["low"] else "inconclusive"
