"""A hypothesis of a result, in words."""

from collections.abc import Mapping
from typing import Any


def claim_of(hypothesis: Mapping[str, Any]) -> str:
    size = f"{100 * (hypothesis['smallest_effect'] or 0):g} points"
    return {
        "more": "redone more often",
        "less": "redone less often",
        "no more": f"no rise of {size}",
        "no less": f"no fall of {size}",
        "no effect": f"no change of {size}",
    }[hypothesis["claim"]]


def points(difference: Mapping[str, Any]) -> str:
    """An estimate with its interval, in percentage points."""
    if difference["estimate"] is None:
        return "-"
    return "{:+.1f} [{:+.1f} to {:+.1f}]".format(
        *(100 * difference[key] for key in ("estimate", "low", "high"))
    )
