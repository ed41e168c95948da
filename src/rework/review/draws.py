"""The random order in which deliveries are asked about, and each one's chance of being asked.

This is priority sampling: a delivery's priority is a uniform random number over its weight, and
the lowest comes first. Wherever a person stops, the next priority gives every delivery's chance.
A round is the deliveries that were drawn together. docs/review-method.md has the whole method.

The frames here have one row per delivery with a reply: session_id, line, redone (null while
unknown), likelihood and minutes (what its redo takes, if it is redone).
"""

import secrets
from collections.abc import Collection

import numpy as np
import polars as pl

from rework.store.keyed import locked
from rework.store.labels.answers import Answer, read_answers, save_draws
from rework.study import Study

MIN_ANSWERS = 10  # With fewer, a round's interval says next to nothing.

# Every delivery keeps a fair chance, and a long one more, since traces miss some rework.
_FLOOR = 0.1
_MOST_ODDS = 3.0
_MOST_LENGTH = 10.0  # In mean redos.

# The share of some deliveries that must be answered before the answers speak for the rest. It is
# higher for a person who seldom says "fine", since they may be picking episodes to confirm.
_LEAST_ANSWERED = 0.2
_LEAST_IF_PICKING = 0.5
_FINE_IF_PICKING = 0.2

_DELIVERY = ("session_id", "line")
_DRAW = {"round": pl.String, "weight": pl.Float64, "priority": pl.Float64}
_is_known = pl.col("redone").is_not_null()


def draw(study: Study, deliveries: pl.DataFrame, *, afresh: Collection[str] = ()) -> pl.DataFrame:
    """The deliveries with their stored draw and `with_chances`. New ones begin a round.

    A round that does not count yet is drawn again with them. So are the rounds named in
    `afresh`, for when their likelihoods have changed.
    """
    with locked(study):  # Two reviews at once must not each draw an order of their own.
        frame = with_chances(_with_stored_draws(study, deliveries))
        if not afresh and not frame["round"].has_nulls():
            return frame
        is_open = pl.col("chance").is_null() | pl.col("round").is_in(list(afresh))
        # With a random part, so that rounds from different studies can be pooled.
        name = f"{_latest_number(frame) + 1}-{secrets.token_hex(4)}"
        fresh = new_round(frame.filter(is_open), name, np.random.default_rng())
        draws = fresh.select(*_DELIVERY, *_DRAW)
        save_draws(study, [Answer(redone=None, **row) for row in draws.iter_rows(named=True)])
    return with_chances(frame.update(draws, on=_DELIVERY))


def new_round(deliveries: pl.DataFrame, name: str, random: np.random.Generator) -> pl.DataFrame:
    """With round, weight and priority. A known answer gets 0, and stands only for itself."""
    odds = (pl.col("likelihood") / (1 - pl.col("likelihood"))).clip(0, _MOST_ODDS)
    length = (pl.col("minutes") / pl.col("minutes").mean()).fill_nan(1).fill_null(1)
    uniform = pl.Series(1 - random.random(len(deliveries)))
    return deliveries.with_columns(
        round=pl.lit(name), weight=odds**2 + _FLOOR * length.clip(1, _MOST_LENGTH)
    ).with_columns(priority=pl.when(_is_known).then(0.0).otherwise(uniform / pl.col("weight")))


def queue(drawn: pl.DataFrame) -> pl.DataFrame:
    """The unanswered deliveries in the order of asking: the latest round first."""
    rounds = sorted(drawn["round"].unique(), key=lambda name: (-_number(name), name))
    return drawn.filter(~_is_known).sort(pl.col("round").cast(pl.Enum(rounds)), "priority")


def latest_round(drawn: pl.DataFrame) -> pl.DataFrame:
    """The deliveries that were drawn last."""
    return drawn.filter(pl.col("round").str.starts_with(f"{_latest_number(drawn)}-"))


def with_chances(drawn: pl.DataFrame) -> pl.DataFrame:
    """Adds `is_sampled`, for an answer that stands for 1 / `chance` deliveries.

    The chance is null in a round that does not count yet. An answer given out of turn is not
    sampled, since a person who picks episodes to confirm picks the redone ones.
    """
    blank = drawn.with_columns(is_sampled=False, chance=pl.lit(None, pl.Float64)).with_row_index()
    rounds = blank.filter(pl.col("round").is_not_null()).partition_by("round")
    parts = [blank.filter(pl.col("round").is_null()), *map(_round_with_chances, rounds)]
    return pl.concat(parts).sort("index").drop("index")


def _round_with_chances(round: pl.DataFrame) -> pl.DataFrame:
    in_turn = round.filter(pl.col("priority") > 0).sort("priority")
    reached = _reached(in_turn["redone"])
    answers = in_turn["redone"].head(reached).count()
    if answers >= MIN_ANSWERS:
        bar = in_turn["priority"][reached] if reached < len(in_turn) else np.inf
        chance = (pl.col("weight") * bar).clip(0, 1) * answers / reached
        return round.with_columns(
            is_sampled=_is_known & (pl.col("priority") < bar),
            chance=pl.when(pl.col("priority") > 0).then(chance).otherwise(1.0),
        )
    # A later round can hold answers from an earlier order, which picked the likely ones.
    least = _least_answered(round["redone"]) if _latest_number(round) == 1 else _LEAST_IF_PICKING
    known = round["redone"].count()
    if known == len(round) or known >= max(MIN_ANSWERS, least * len(round)):
        # Answered by other means, such as sessions' labels: the rest could be anything.
        return round.with_columns(is_sampled=_is_known, chance=_is_known.cast(pl.Float64))
    return round


def _reached(redone: pl.Series) -> int:
    """How far down the order a person got: to where answers most exceed their least share."""
    surplus = redone.is_not_null().to_numpy() - _least_answered(redone)
    return int(np.argmax(np.cumsum([0, *surplus])))


def _least_answered(redone: pl.Series) -> float:
    is_picking = (~redone).sum() < _FINE_IF_PICKING * redone.count()
    return _LEAST_IF_PICKING if is_picking else _LEAST_ANSWERED


def _with_stored_draws(study: Study, deliveries: pl.DataFrame) -> pl.DataFrame:
    rows = [
        (*answer.delivery, answer.round, answer.weight, answer.priority)
        for answer in read_answers(study).values()
        if answer.round and (answer.weight or 0) > 0 and answer.priority is not None
    ]
    schema = {name: deliveries.schema[name] for name in _DELIVERY} | _DRAW
    stored = pl.DataFrame(rows, schema, orient="row")
    drawn = deliveries.drop(*_DRAW, strict=False).join(
        stored, on=_DELIVERY, how="left", maintain_order="left"
    )
    # One that was known at its draw, and whose answer or label is gone, has no place in the order.
    has_place = _is_known | (pl.col("priority") > 0)
    return drawn.with_columns(pl.when(has_place).then(pl.col(name)) for name in _DRAW)


def _latest_number(drawn: pl.DataFrame) -> int:
    return max(map(_number, drawn["round"].drop_nulls().unique()), default=0)


def _number(round: str) -> int:
    digits = round.partition("-")[0]
    return int(digits) if digits.isdigit() else 0
