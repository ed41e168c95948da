"""How figures are written in a sentence or a table."""

from collections.abc import Mapping
from typing import Any

from rework.scoring.deliveries import result
from rework.statistics.estimates import Estimate, Share, Spread
from rework.text import plural

DASH = "–"


def percent(value: float | None, limit: float | None = None) -> str:
    """Rounded, but never onto 0%, 100% or a limit that it is not exactly at."""
    if value is None:
        return DASH
    edges = [edge for edge in (0.0, 1.0, limit) if edge is not None and edge != value]
    for digits in (0, 1, 2):
        text = f"{value:.{digits}%}"
        if all(text != f"{edge:.{digits}%}" for edge in edges):
            break
    return text.replace("-", "−")


def interval(estimate: Share | Estimate) -> str:
    low, high = estimate["low"], estimate["high"]
    if low is None or high is None:
        return DASH
    between = " to " if low < 0 else DASH
    return f"{round(low * 100)}{between}{round(high * 100)}%".replace("-", "−")


def points(difference: Mapping[str, Any], unit: str = "") -> str:
    """A difference between shares, such as "+9.2 (+2.4 to +15.9)"."""
    if difference["low"] is None:
        return DASH
    estimate, _, bounds = result.points(difference).partition(" [")
    return f"{estimate}{unit} ({bounds[:-1]})".replace("-", "−")


def counted(share: Share, noun: str = "", limit: float | None = None) -> str:
    """Such as "3 of 5 rework sessions (60%)"."""
    whole = plural(share["of"], noun) if noun else f"{share['of']:,}"
    part = f" ({percent(share['share'], limit)})" if share["of"] else ""
    return f"{share['count']:,} of {whole}{part}"


def fraction(share: Share | None) -> str:
    return f"{share['count']:,}/{share['of']:,}" if share and share["of"] else DASH


def with_interval(share: Share | None, limit: float | None = None) -> str:
    """Such as "60% (15–95%)"."""
    if not share or not share["of"]:
        return DASH
    return f"{percent(share['share'], limit)} ({interval(share)})"


def amount(value: float | None) -> str:
    """A quantity, to about three digits once it is large."""
    if value is None:
        return DASH
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value >= max(size * 0.9995, 1e4):
            return f"{float(f'{value / size:.3g}'):g}{suffix}"
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 1):g}"


def median(spread: Spread) -> str:
    """The median, with its interval where there are enough sessions for one."""
    if spread["low"] is None or spread["high"] is None:
        return amount(spread["median"])
    return f"{amount(spread['median'])} ({amount(spread['low'])}{DASH}{amount(spread['high'])})"


def p_value(p: float | None) -> str:
    if p is None:
        return DASH
    return "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_is(p: float | None) -> str:
    text = p_value(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def in_sentence(title: str) -> str:
    """A title without its opening capital, unless it opens with a name such as UI or CodeBurn."""
    first = title.partition(" ")[0]
    return title[:1].lower() + title[1:] if first[1:] == first[1:].lower() else title
