"""The difference that an exposure makes to a share, within strata and with a clustered interval.

It is the exposure's coefficient in a linear model with a level for each stratum. With nothing else
to adjust for, that is Mantel and Haenszel's risk difference. Its variance is Bell and McCaffrey's
(CR2), with their degrees of freedom, which keep it honest when a few long clusters weigh most.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
import scipy

from rework.statistics.controls import Columns
from rework.statistics.estimates import Floats, ratio, rounded
from rework.statistics.frames import Row, for_each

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
    others = [adjusted_for] if isinstance(adjusted_for, str) else list(adjusted_for)

    def row(group: pl.DataFrame) -> Row:
        units = group.drop_nulls([outcome, exposure, strata, cluster, *others])
        is_exposed = pl.col(exposure).cast(pl.Boolean)
        exposed, unexposed = units.filter(is_exposed), units.filter(~is_exposed)
        compared = units.filter(is_exposed.n_unique().over(strata) == 2)
        fewest = min(
            compared.filter(side)[cluster].n_unique() for side in (is_exposed, ~is_exposed)
        )
        fitted = None
        if fewest >= max(min_clusters, 2):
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
