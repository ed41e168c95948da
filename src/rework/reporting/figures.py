"""The paper's two forest plots."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rework.reporting.prose import fraction, percent, points
from rework.reporting.style import BLUE, INK, MUTED, ORANGE, PALE_GREEN, new_figure, styled
from rework.scoring.deliveries.result import prediction_of
from rework.statistics.differences import claimed_range
from rework.statistics.estimates import Share
from rework.text import printable, shorten


class Shares(NamedTuple):
    name: str
    caught: Share | None
    false_alerts: Share | None
    is_baseline: bool = False


@styled()
def shares_forest(rows: Sequence[Shares], floor: float, limit: float, footer: str = "") -> Figure:
    """One row for each rule, in two panels: what it caught, and at the price of what alerts."""
    names = [shorten(printable(row.name), 60) for row in rows]
    columns = max(20, *(len(name) // 2 - 4 for name in names))  # Three lines at most.
    names = [fill(name, columns) for name in names]
    row_height = max(0.36, *(0.25 + 0.16 * name.count("\n") for name in names))
    figure = new_figure(0.95 + row_height * len(rows) + (0.25 if footer else 0))
    left, right = figure.subplots(1, 2, sharey=True)
    for place, row in enumerate(rows):
        _share(left, place, row.caught, MUTED if row.is_baseline else BLUE)
        _share(right, place, row.false_alerts, MUTED if row.is_baseline else ORANGE)
    for axes, passing, title in (
        (left, (floor, 1), f"Caught in time\nneeds over {percent(floor)}"),
        (right, (0, limit), f"False alerts\nneeds {percent(limit)} or less"),
    ):
        axes.axvspan(*passing, color=PALE_GREEN, linewidth=0, zorder=0)
        axes.set(title=title, xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), xticks=[0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0, pad=8)
    left.set_yticks(range(len(rows)), names)
    if footer:
        figure.supxlabel(footer, x=0.01, ha="left", color=MUTED, fontsize=9)
    return figure


def _share(axes: Axes, place: int, share: Share | None, colour: str) -> None:
    if share and share["share"] is not None:
        axes.plot([share["low"] or 0, share["high"] or 0], [place, place], color=colour)
        axes.plot(share["share"], place, "o", color=colour, clip_on=False, zorder=3)
    axes.annotate(
        fraction(share), (1, place), (6, 0), textcoords="offset points", va="center",
        color=MUTED, fontsize=9.5,
    )  # fmt: skip


@styled()
def differences_forest(
    hypotheses: Sequence[Mapping[str, Any]], confidence: float, footer: str = ""
) -> Figure:
    """Each is a hypothesis of a result, with a `title`. One that is too few is named, not drawn."""
    figure = new_figure(1.15 + 0.8 * len(hypotheses) + 0.16 * len(footer.splitlines()))
    axes = figure.subplots()
    intervals = [one for row in hypotheses for one in (row, _by_contributor(row))]
    ends = [one[end] for one in intervals for end in ("low", "high") if one[end] is not None]
    low, high = min(-0.15, *ends, 0) - 0.02, max(0.15, *ends, 0) + 0.02
    for place, row in enumerate(hypotheses):
        _difference(axes, place, row, low, high)
    axes.set(xlim=(low, high), ylim=(len(hypotheses) - 0.75, -0.62), yticks=[])
    axes.set_xlabel("Difference in the share redone, in points")
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(lambda x, _: _signed(round(100 * x)))
    axes.spines["left"].set_visible(False)
    keys = [
        Line2D([], [], color=INK, linewidth=2.5, label=f"{percent(confidence)} interval"),
        Line2D([], [], color=INK, linewidth=0.8, label="by contributor"),
        Patch(color=PALE_GREEN, label="predicted"),
    ]
    figure.legend(
        handles=keys, loc="outside upper right", ncols=3, fontsize=9, handlelength=1.4,
        columnspacing=1.2, labelcolor=MUTED,
    )  # fmt: skip
    if footer:
        figure.supxlabel(footer, x=0.01, ha="left", color=MUTED, fontsize=9)
    return figure


def _signed(number: int) -> str:
    return f"{number:+}".replace("-", "−") if number else "0"


def _difference(axes: Axes, place: int, row: Mapping[str, Any], low: float, high: float) -> None:
    is_drawn = row["low"] is not None
    # "Supported" alone would read as "it helps", where the claim is that it does not.
    verdict = f"Predicted: {prediction_of(row)}. {row['verdict'].capitalize()}."
    axes.text(low, place - 0.4, shorten(printable(row["title"]), 32))
    axes.text(low, place - 0.19, verdict, color=MUTED, fontsize=9)
    if not is_drawn:
        return
    axes.text(high, place - 0.4, points(row), ha="right", fontsize=9.5)
    start, end = claimed_range(row["claim"], row["smallest_effect"])
    span = max(start, low), min(end, high)
    axes.fill_between(span, place - 0.1, place + 0.1, color=PALE_GREEN, linewidth=0)
    axes.vlines(0, place - 0.12, place + 0.2, color=MUTED, linewidth=0.8)
    colour = BLUE if row["supported"] else MUTED
    if (wider := _by_contributor(row))["low"] is not None:
        axes.hlines(place, wider["low"], wider["high"], color=colour, linewidth=0.8)
    axes.hlines(place, row["low"], row["high"], color=colour, linewidth=2.5)
    axes.plot(row["estimate"], place, "o", color=colour, markersize=7)


def _by_contributor(row: Mapping[str, Any]) -> Any:
    return row["checks"]["clustered_by_contributor"]
