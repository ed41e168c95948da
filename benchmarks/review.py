"""Simulates each contributor answering the review's questions, with the labels as the answers.

    python benchmarks/review.py STUDY [--runs N]

STUDY holds labelled logs, one contributor per person. Use a scratch study: it gains a draw.
"""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import polars as pl

from rework.review import draws, estimates
from rework.review.comparison import compare
from rework.review.likelihood import with_suggestion
from rework.review.review import Review
from rework.study import Study

STOPS = (20, 40, 80)
ROUNDING = 1e-9
TRUTH = pl.col("truth")
# Invented models: how often each suggests "redone" for a redone delivery, and for a fine one.
SUGGESTIONS = {
    "none": None,
    "all right": (1, 0),
    "mostly right": (0.75, 0.1),
    "by chance": (0.25, 0.25),
    "all wrong": (0, 1),
}


def contributors(study: Study) -> list[pl.DataFrame]:
    review = Review(study)
    names = {id: session.contributor for id, session in review.history.sessions.items()}
    labelled = review.drawn.drop_nulls("redone").sort("session_id", "line")
    return labelled.with_columns(
        truth="redone",
        redone=pl.lit(None, pl.Boolean),
        contributor=pl.col("session_id").replace_strict(names),
    ).partition_by("contributor")


def told(own: pl.DataFrame, model: str, random: np.random.Generator) -> pl.DataFrame:
    if not (rates := SUGGESTIONS[model]):
        return own
    suggested = pl.lit(random.random(len(own)) < np.where(own["truth"], *rates))
    return own.with_columns(likelihood=with_suggestion(pl.col("likelihood"), suggested))


def stopped_at(drawn: pl.DataFrame, answers: int) -> pl.DataFrame:
    is_asked = pl.col("priority").rank() <= answers
    return draws.with_chances(drawn.with_columns(redone=pl.when(is_asked).then(TRUTH)))


def answering(own: pl.DataFrame, random: np.random.Generator) -> Iterator[dict[str, object]]:
    """One run, at each stop that leaves some of the contributor's deliveries unanswered."""
    drawn = draws.new_round(own, "1", random)
    true_share, true_minutes = own["truth"].mean(), own.filter(TRUTH)["minutes"].sum()
    for stop in (stop for stop in STOPS if stop < len(own)):
        asked = stopped_at(drawn, stop)
        share, minutes = estimates.share(asked), estimates.total(asked, "minutes")
        yield {
            "contributor": own["contributor"][0],
            "stop": stop,
            "share_held": share.low - ROUNDING <= true_share <= share.high + ROUNDING,
            "minutes_held": minutes.low - ROUNDING <= true_minutes <= minutes.high + ROUNDING,
            "error": share.value - true_share,
            "width": share.high - share.low,
            "found": asked["redone"].sum(),
            "even": stop * true_share,
        }


def summary(runs: pl.DataFrame) -> pl.DataFrame:
    each = runs.group_by("stop", "contributor").mean()
    held = pl.col("share_held", "minutes_held")
    return each.group_by("stop").agg(
        pl.len().alias("contributors"),
        held.mean(),
        pl.min_horizontal(held).min().alias("worst_contributor"),
        pl.col("error", "width").mean(),
        times_even=pl.col("found").sum() / pl.col("even").sum(),
    )


def comparing(own: pl.DataFrame, random: np.random.Generator) -> Iterator[dict[str, object]]:
    """The comparison at the date of a random delivery, where both sides allow one."""
    drawn = draws.new_round(own, "1", random)
    day = own["started_at"].drop_nulls().sample(seed=random.integers(1 << 31)).item().date()
    for name, answers in (("40", 40), ("all", len(own))):
        if (found := compare(stopped_at(drawn, answers), day)).difference:
            yield {"answers": name, "claimed": found.is_different, "detectable": found.detectable}


@click.command(help=__doc__)
@click.argument("study", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--runs", default=200, help="For each contributor.")
def main(study: Path, runs: int) -> None:
    people, random = contributors(Study.find(study)), np.random.default_rng(1)
    print(f"{sum(map(len, people))} labelled deliveries of {len(people)} contributors")
    pl.Config(tbl_cols=-1, tbl_width_chars=160, float_precision=3, tbl_hide_column_data_types=True)
    for model in SUGGESTIONS:
        frames = (told(own, model, random) for own in people for _ in range(runs))
        rows = [row for frame in frames for row in answering(frame, random)]
        print(f"\nSuggestions: {model}\n{summary(pl.DataFrame(rows)).sort('stop')}")
    rows = [row for own in people for _ in range(runs) for row in comparing(own, random)]
    dates = pl.DataFrame(rows).group_by("answers")
    print(dates.agg(pl.len(), pl.col("claimed").mean(), pl.col("detectable").median()))


if __name__ == "__main__":
    main()
