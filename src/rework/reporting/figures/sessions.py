"""Sessions: how many, how long, what became of each, and how a score moved within one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from rework.reporting.style import AMBER, BLUE, FAINT, INK, MUTED, ORANGE, WASH, new_figure, styled
from rework.reporting.wording import amount
from rework.scoring.result_format import RuleResult
from rework.text import printable

PANELS_IN_A_ROW = 3
MARKS: dict[str, dict[str, Any]] = {
    "Score": {"color": BLUE, "linewidth": 1.3},
    "Threshold": {"color": MUTED, "linewidth": 0.8, "linestyle": "--"},
    "First alert": {"color": ORANGE, "marker": "o", "linestyle": "none", "zorder": 4},
    "Cause": {"color": INK, "linewidth": 1, "linestyle": ":"},
    "Discovery": {"color": INK, "linewidth": 1.3},
}


@styled()
def bars(counts: Mapping[str, int]) -> Figure:
    figure = new_figure(0.2 + 0.32 * len(counts))
    axes = figure.subplots()
    drawn = axes.barh(list(counts), list(counts.values()), height=0.62, color=BLUE)
    axes.bar_label(drawn, [f"{count:,}" for count in counts.values()], padding=5)
    axes.set(xticks=[], xlim=(0, 1.1 * max(1, *counts.values())))
    axes.invert_yaxis()
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(length=0, pad=8)
    return figure


@styled()
def lengths(steps: Mapping[str, pl.Series]) -> Figure:
    """For each group of sessions, the share that is still running at each step."""
    figure = new_figure(3.2)
    axes = figure.subplots()
    styles = ((BLUE, "-"), (MUTED, "-"), (INK, ":"))
    for (name, series), (colour, dashes) in zip(steps.items(), styles, strict=False):
        if len(series):
            ends, counts = np.unique(series.clip(1).to_numpy(), return_counts=True)
            running = 1 - np.cumsum(counts) / len(series)
            axes.step([1, *ends], [1, *running], dashes, where="post", color=colour, label=name)
    axes.set(xscale="log", xlabel="Step (logarithmic)", ylabel="Sessions that reach it")
    axes.set(ylim=(0, 1.02), xlim=(1, max(10, axes.get_xlim()[1])))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda step, _: amount(step)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
    figure.legend(loc="outside upper center", ncols=len(steps))
    return figure


@styled()
def outcome_bars(rule: RuleResult) -> Figure:
    figure = new_figure(1.7)
    axes = figure.subplots()
    rework, normal = rule["outcomes"]["rework"], rule["outcomes"]["normal"]
    wholes = np.maximum([rule["caught"]["of"], rule["false_alerts"]["of"]], 1)
    start = np.zeros(2)
    for name, counts, colour, ink in (
        ("Early", (rework["early"], 0), BLUE, "white"),
        ("Late", (rework["late"], 0), AMBER, INK),
        ("False alert", (0, normal["early"]), ORANGE, "white"),
        ("Silent", (rework["silent"], normal["silent"]), FAINT, INK),
        ("Not computable", (rework["not_computable"], normal["not_computable"]), WASH, INK),
    ):
        widths = np.divide(counts, wholes)
        drawn = axes.barh(["Rework", "Normal"], widths, 0.7, start, color=colour, label=name)
        pairs = zip(counts, widths, strict=True)
        fitting = [str(count) if width > 0.018 * len(str(count)) else "" for count, width in pairs]
        axes.bar_label(drawn, fitting, label_type="center", color=ink)
        start += widths
    axes.set(xlim=(0, 1), xticks=[])
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, pad=8)
    figure.legend(loc="outside lower center", ncols=5, handlelength=1, columnspacing=1.2)
    return figure


@styled()
def trajectories(
    sessions: Sequence[Mapping[str, Any]], scores: pl.DataFrame, threshold: float
) -> Figure:
    """One panel per session: a row of the scoring's sessions, with its outcome and a `title`."""
    columns = min(PANELS_IN_A_ROW, len(sessions))
    rows = -(-len(sessions) // columns)
    figure = new_figure(0.9 + 1.45 * rows)
    figure.set_layout_engine("constrained", h_pad=0.08)
    for place, session in enumerate(sessions, 1):
        own = scores.filter(session_id=session["session_id"])
        _trajectory(figure.add_subplot(rows, columns, place), session, own, threshold)
    handles = [Line2D([], [], label=name, **mark) for name, mark in MARKS.items()]
    figure.legend(handles=handles, loc="outside upper center", ncols=5, columnspacing=1.2)
    figure.supxlabel("Step", color=MUTED)
    return figure


def _trajectory(
    axes: Axes, session: Mapping[str, Any], scores: pl.DataFrame, threshold: float
) -> None:
    axes.axhline(threshold, **MARKS["Threshold"])
    dots = "." if len(scores) < 12 else ""  # A single score draws no line.
    axes.step(scores["step"], scores["score"], where="post", marker=dots, **MARKS["Score"])
    for name, column in (("Cause", "cause_step"), ("Discovery", "discovery_step")):
        if session["cohort"] == "rework" and session[column] is not None:
            axes.axvline(session[column], **MARKS[name])
    if session["alert_step"] is not None:
        alert = scores.filter(pl.col("score") > threshold)["score"][0]
        axes.plot(session["alert_step"], alert, **MARKS["First alert"])
    last = max(session["steps"], 1)
    top = max(session["peak_score"], threshold) or 1
    axes.update_datalim([(0, 0), (last, top * 1.1)])
    axes.autoscale_view()
    axes.set_title(printable(session["title"]), fontsize=9.5)
    axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.tick_params(labelsize=9, labelcolor=MUTED)
