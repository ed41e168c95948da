"""Shares with their intervals, set against the acceptance criterion."""

from collections.abc import Sequence
from textwrap import fill
from typing import Literal, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rework.reporting.style import BLUE, INK, MUTED, ORANGE, PALE_GREEN, WASH, new_figure, styled
from rework.reporting.wording import fraction, percent
from rework.scoring.result_format import Criterion, RuleResult
from rework.statistics.estimates import Share
from rework.text import printable, shorten

Role = Literal["own", "pooled", "reference"]


class Row(NamedTuple):
    name: str
    caught: Share | None
    false_alerts: Share | None
    role: Role = "own"


@styled()
def forest(rows: Sequence[Row], criterion: Criterion, footer: str = "") -> Figure:
    """One row each, in two panels: what was caught, and at the price of what false alerts."""
    names = [shorten(printable(row.name), 60) for row in rows]
    columns = max(20, *(len(name) // 2 - 4 for name in names))  # Three lines at most.
    names = [fill(name, columns) for name in names]
    row_height = max(
        0.42 if len(rows) < 7 else 0, *(0.25 + 0.16 * name.count("\n") for name in names)
    )
    figure = new_figure(0.95 + row_height * len(rows) + (0.25 if footer else 0))
    left, right = figure.subplots(1, 2, sharey=True)
    floor, limit = criterion["caught_above"], criterion["false_alerts_at_most"]
    roles = [row.role for row in rows]
    _intervals(left, [row.caught for row in rows], roles, BLUE)
    _intervals(right, [row.false_alerts for row in rows], roles, ORANGE)
    for axes, span, title in (
        (left, (floor, 1), f"Caught in time\nneeds over {percent(floor)}"),
        (right, (0, limit), f"False alerts\nneeds {percent(limit)} or less"),
    ):
        axes.axvspan(*span, color=PALE_GREEN, linewidth=0, zorder=0)
        axes.set_title(title)
    left.set_yticks(range(len(rows)), names)
    if footer:
        figure.supxlabel(footer, x=0.01, ha="left", color=MUTED, fontsize=9)
    return figure


@styled()
def rework_shares(names: Sequence[str], shares: Sequence[Share], overall: Share) -> Figure:
    figure = new_figure(0.95 + 0.25 * len(names))
    axes = figure.subplots()
    roles: list[Role] = ["own" for _ in names]
    _intervals(axes, [*shares, overall], [*roles, "pooled"], BLUE)
    axes.axvline(overall["share"] or 0, color=MUTED, linewidth=0.8, linestyle=":")
    axes.set_yticks(range(len(names) + 1), [*(shorten(name, 30) for name in names), "all"])
    axes.set_title("Sessions with rework")
    return figure


def _intervals(
    axes: Axes, shares: Sequence[Share | None], roles: Sequence[Role], colour: str
) -> None:
    for place, (share, role) in enumerate(zip(shares, roles, strict=True)):
        ink = {"own": colour, "pooled": INK, "reference": MUTED}[role]
        if place and role != roles[place - 1]:
            axes.axhline(place - 0.5, color=WASH, linewidth=1, zorder=1)
        if share and share["share"] is not None:
            axes.plot([share["low"] or 0, share["high"] or 0], [place, place], color=ink)
            axes.plot(
                share["share"], place, marker="D" if role == "pooled" else "o", color=ink,
                markerfacecolor="white" if role == "reference" else ink, clip_on=False, zorder=3,
            )  # fmt: skip
        axes.annotate(
            fraction(share), (1, place), (6, 0), textcoords="offset points", va="center",
            color=MUTED, fontsize=9.5,
        )  # fmt: skip
    axes.set(xlim=(0, 1), ylim=(len(shares) - 0.5, -0.5), xticks=[0, 0.5, 1])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0, pad=8)


@styled()
def sweep_curve(rule: RuleResult, criterion: Criterion) -> Figure:
    figure = new_figure(3.6)
    axes = figure.subplots()
    floor, limit = criterion["caught_above"], criterion["false_alerts_at_most"]
    axes.fill_between([0, limit], floor, 1, color=PALE_GREEN, linewidth=0)
    axes.text(0.01, 0.97, "Would\npass", va="top", color=MUTED)
    points = rule["sweep"]["points"]
    axes.plot(
        [point["false_alerts"]["share"] or 0 for point in points],
        [point["caught"]["share"] or 0 for point in points],
        color=BLUE, marker=".", label="Other thresholds", clip_on=False,
    )  # fmt: skip
    axes.plot(
        rule["false_alerts"]["share"] or 0, rule["caught"]["share"] or 0, "D", color=INK,
        label=f"The rule's own, {rule['threshold']:g}", clip_on=False,
    )  # fmt: skip
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="False alerts", ylabel="Caught in time")
    axes.set_title("Exploratory: thresholds tried after seeing the data")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside lower center", ncols=2)
    return figure
