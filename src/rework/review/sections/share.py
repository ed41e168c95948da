"""The share of deliveries that were redone, beside the public corpora's."""

from typing import Any

from rework.review import wording
from rework.review.review import Review

# Redone deliveries, of those with a reply and an answer. A test holds these to the published data.
PUBLIC = {"01-exploration": (190, 820), "02-confirmation": (193, 1009)}
_NAMES = {"01-exploration": "First public corpus", "02-confirmation": "Second public corpus"}


def context(review: Review) -> dict[str, Any]:
    public = [(_NAMES[corpus], redone / of, of) for corpus, (redone, of) in PUBLIC.items()]
    highest = max(review.share.high if review.share else 0, *(share for _, share, _ in public))
    return {"public": public, "scale": min(1, highest * 1.1)}


def lines(review: Review) -> list[str]:
    if not (share := review.share):
        return []
    redone, of = map(sum, zip(*PUBLIC.values(), strict=True))
    interval = f" ({share.low:.0%} to {share.high:.0%})" if share.low < share.high else ""
    deliveries = wording.count(share.deliveries, "delivery", "deliveries")
    public = f"in public logs, {redone / of:.0%}"
    return [f"{share.value:.0%}{interval} of {deliveries} were redone; {public}."]
