"""Which sessions can enter a cohort. Labeling and scoring both ask here."""

from dataclasses import dataclass

import polars as pl

# In the order of the funnel: a session drops out for the first that applies.
REASONS = ("too few lines", "not steered by a person", "too few prompts", "no edit")


@dataclass(frozen=True)
class Thresholds:
    """The defaults are the first registration's. Scoring passes its registration's own."""

    min_lines: int = 80
    min_prompts: int = 3
    min_edits: int = 1
    needs_person: bool = True


def drop_out_reason(thresholds: Thresholds | None = None) -> pl.Expr:
    """The column `drop_out` for a frame of `sessions`: one of REASONS, or null if eligible."""
    thresholds = thresholds or Thresholds()
    is_unsteered = pl.col("is_automated") | (pl.col("human_prompts") == 0)
    failures = (
        pl.col("lines") < thresholds.min_lines,
        is_unsteered & thresholds.needs_person,
        pl.col("prompts") < thresholds.min_prompts,
        pl.col("edits") < thresholds.min_edits,
    )
    return pl.coalesce(
        pl.when(fails).then(pl.lit(reason)) for fails, reason in zip(failures, REASONS, strict=True)
    ).alias("drop_out")
