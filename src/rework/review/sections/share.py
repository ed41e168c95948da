"""The share of deliveries that were redone, beside the public corpora's."""

from typing import Any

from rework.review.review import Review
from rework.text import plural

# By the corpus's folder: its name, and its share. A test holds these to the published data.
PUBLIC = {
    "01-exploration": ("First public corpus", 0.23),
    "02-confirmation": ("Second public corpus", 0.19),
}
_SHARES = sorted(share for _, share in PUBLIC.values())


def context(review: Review) -> dict[str, Any]:
    highest = max(review.share.high if review.share else 0, *_SHARES)
    return {"public": PUBLIC.values(), "scale": min(1, highest * 1.1)}


def lines(review: Review) -> list[str]:
    if not (share := review.share):
        return []
    interval = f" ({share.low:.0%} to {share.high:.0%})" if share.low < share.high else ""
    deliveries = plural(share.deliveries, "delivery", "deliveries")
    public = f"in public logs, {_SHARES[0]:.0%} to {_SHARES[-1]:.0%}"
    return [f"{share.value:.0%}{interval} of {deliveries} were redone; {public}."]
