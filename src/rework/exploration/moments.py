"""The moments at which a candidate may alert, and how a score over them becomes alerts."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rework.statistics.estimates import Floats, Integers

Flags = NDArray[np.bool_]
Timing = Literal["while working", "at any hand-over", "at the first hand-over"]
TIMINGS: dict[Timing, pl.Expr] = {
    "while working": ~pl.col("is_hand_over"),
    "at any hand-over": pl.col("is_hand_over"),
    "at the first hand-over": pl.col("is_hand_over")
    & (pl.col("is_hand_over").cum_sum().over("session_id") == 1),
}
_KEYS = ("session_id", "step", "line", "is_hand_over")


def feature_names(features: pl.DataFrame) -> list[str]:
    return [name for name in features.columns if name not in _KEYS]


@dataclass(frozen=True)
class Moments:
    """Rows in order of session and step: all of a normal session's, the others' until discovery."""

    features: tuple[str, ...]
    values: Floats  # One column per feature.
    session: Integers  # Each row's session, as a row of the cohorts.
    step: Integers
    is_rework: Flags  # By session, as is the next.
    contributor: Integers

    @classmethod
    def of(cls, features: pl.DataFrame, cohorts: pl.DataFrame, timing: Timing) -> "Moments":
        names = tuple(feature_names(features))
        numbered = cohorts.select("session_id", "cohort", "discovery_line").with_row_index()
        rows = (
            features.sort("session_id", "step")
            .filter(TIMINGS[timing])
            .join(numbered, on="session_id")
            .filter((pl.col("cohort") == "normal") | (pl.col("line") < pl.col("discovery_line")))
            .sort("index", "step")
        )
        return cls(
            names,
            rows.select(names).to_numpy(),
            rows["index"].cast(pl.Int64).to_numpy(),
            rows["step"].cast(pl.Int64).to_numpy(),
            (cohorts["cohort"] == "rework").to_numpy(),
            cohorts["contributor"].rank("dense").cast(pl.Int64).to_numpy(),
        )

    @property
    def can_be_tuned(self) -> bool:
        return len(set(self.is_rework[self.session])) == 2

    def without(self, contributor: int) -> "Moments":
        """What a fold may learn from: the left-out contributor's sessions and labels are gone."""
        kept = self.contributor != contributor
        rows = kept[self.session]
        return replace(
            self,
            values=self.values[rows],
            session=(kept.cumsum() - 1)[self.session[rows]],
            step=self.step[rows],
            is_rework=self.is_rework[kept],
            contributor=self.contributor[kept],
        )

    def peaks(self, scores: Floats) -> Floats:
        """Each session's highest score, for each column; minus infinity where it has none."""
        peaks = np.full((len(self.is_rework), *scores.shape[1:]), -np.inf)
        starts = np.flatnonzero(np.diff(self.session, prepend=-1))
        if len(starts):
            peaks[self.session[starts]] = np.maximum.reduceat(scores, starts)
        return peaks

    def threshold(self, peaks: Floats, limit: float) -> Floats:
        """The lowest threshold, for each column, that keeps false alerts within the limit."""
        normal = np.sort(peaks[~self.is_rework], axis=0)
        return np.asarray(normal[len(normal) - 1 - int(limit * len(normal) + 1e-9)])

    def first_alerts(self, is_alert: Flags) -> Floats:
        """Each session's step of first alert; infinity where it has none."""
        return -self.peaks(np.where(is_alert, -self.step, -np.inf))
