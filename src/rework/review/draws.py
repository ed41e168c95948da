"""The random order in which deliveries are asked about. `statistics.samples` has the method.

A delivery keeps its place for good, so an answer counts whenever and however it is given.
The frames here have one row per delivery with a reply: session_id, line, `stratum` by all that is
known, `by_traces` its stratum by traces alone, `stake` the minutes of its repair if that is likely,
and what `Sample` needs.
"""

import secrets
from collections.abc import Mapping

import numpy as np
import polars as pl

from rework.review.clues import LIKELY, PLAUSIBLE
from rework.statistics.samples import FIRST, WEIGHTS, Sample, priorities
from rework.store.keyed import Position, locked
from rework.store.labels.answers import Answer, read_answers, save_draws
from rework.study import Study

_ASKED_FIRST = 3
_DELIVERY = ("session_id", "line")
_DRAW = {"round": pl.String, "weight": pl.Float64, "priority": pl.Float64}
_NUMBER = pl.col("round").str.extract(r"^(\d{1,9})-").cast(pl.Int64).fill_null(0)
_is_known = pl.col("answer").is_not_null()


def stratum_of(sureness: int, suggested: bool | None = None) -> int:
    """A model's suggestion counts for more than the traces."""
    if suggested is None:
        return (sureness >= PLAUSIBLE) + (sureness >= LIKELY)
    return 2 if suggested else int(sureness >= LIKELY)


def draw(study: Study, deliveries: pl.DataFrame) -> pl.DataFrame:
    """The deliveries with their round, weight and priority. New ones are given theirs."""
    with locked(study):  # Two reviews at once must not each draw an order of their own.
        stored = _with_stored(deliveries, read_answers(study))
        drawn = dealt(stored, np.random.default_rng())
        is_changed = pl.any_horizontal(drawn[name].ne_missing(stored[name]) for name in _DRAW)
        if rows := drawn.filter(is_changed).select(*_DELIVERY, *_DRAW).to_dicts():
            save_draws(study, [Answer(redone=None, **row) for row in rows])
    return drawn


def dealt(deliveries: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """New deliveries join a round that does not count yet, or else begin one.

    In a round that nobody has answered in, a delivery whose stratum has changed is dealt again.
    """
    frame = deliveries.with_row_index().with_columns(is_new=pl.col("round").is_null())
    if frame["is_new"].any():
        frame = _with_open_round(frame)
    is_untouched = ~(_is_known & ~pl.col("is_labelled") & (pl.col("priority") > 0)).any().over(
        "round"
    )
    is_free = pl.col("is_new") | (is_untouched & ~_is_known)
    stake = pl.when(is_free & ~_is_known).then("stake").otherwise(0)
    frame = frame.with_columns(is_free=is_free, stake=stake)
    is_first = (pl.col("stake") > 0) & (
        pl.col("stake").rank("ordinal", descending=True).over("round") <= _ASKED_FIRST
    )
    wanted = (
        pl.when(is_first)
        .then(FIRST)
        .otherwise(pl.lit(pl.Series(WEIGHTS)).gather(pl.col("stratum")))
    )
    fresh = frame.with_columns(wanted=wanted).filter(
        "is_free", pl.col("weight").ne_missing(pl.col("wanted"))
    )
    places = pl.Series(priorities(fresh["wanted"].to_numpy(), random))
    fresh = fresh.select(
        "index", weight="wanted", priority=pl.when(_is_known).then(0.0).otherwise(places)
    )
    return (
        frame.update(fresh, on="index").with_columns(deliveries["stake"]).select(deliveries.columns)
    )


def sample_of(drawn: pl.DataFrame) -> Sample:
    """A delivery stays in the stratum that it was dealt from, whatever is suggested later."""
    by_weight = pl.col("weight").replace_strict(WEIGHTS.tolist(), range(len(WEIGHTS)), default=None)
    return Sample(
        drawn.with_columns(stratum=by_weight.fill_null(pl.col("by_traces")), number=_NUMBER)
    )


def _with_open_round(frame: pl.DataFrame) -> pl.DataFrame:
    old = frame.filter(~pl.col("is_new"))
    counted = old.filter(sample_of(old).is_counted)["round"].unique()
    is_open = pl.col("is_new") | ~pl.col("round").is_in(counted.implode())
    if (name := frame.filter(is_open).sort(_NUMBER, "round")["round"].drop_nulls().last()) is None:
        # With a random part, so that rounds from different studies can be pooled.
        name = f"{(old.select(_NUMBER.max()).item() or 0) + 1}-{secrets.token_hex(4)}"
    return frame.with_columns(round=pl.when(is_open).then(pl.lit(name)).otherwise("round"))


def _with_stored(deliveries: pl.DataFrame, answers: Mapping[Position, Answer]) -> pl.DataFrame:
    rows = [
        (*answer.delivery, answer.round, answer.weight, answer.priority)
        for answer in answers.values()
        if answer.round and (answer.weight or 0) > 0 and answer.priority is not None
    ]
    schema = {name: deliveries.schema[name] for name in _DELIVERY} | _DRAW
    stored = pl.DataFrame(rows, schema, orient="row")
    drawn = deliveries.join(stored, on=_DELIVERY, how="left", maintain_order="left")
    # One that was known at its draw, and whose answer or label is gone, has no place in the order.
    has_place = _is_known | (pl.col("priority") > 0)
    return drawn.with_columns(pl.when(has_place).then(pl.col(name)).alias(name) for name in _DRAW)
