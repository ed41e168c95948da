"""The search in words, tables and one figure."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rework.exploration.moments import Moments, Timing
from rework.exploration.search import LIMIT, PROCEDURES, alerts_elsewhere
from rework.exploration.weights import equal_weights
from rework.reporting import style
from rework.reporting.blocks import Block, folded, heading, joined, paragraph, table
from rework.reporting.sections.search import search_in_brief
from rework.reporting.wording import amount, capitalized, counted, p_value, percent
from rework.statistics.clock import clock_within
from rework.statistics.estimates import share

GOAL = 0.5
_IS_SCORE = pl.col("candidate").is_in(list(PROCEDURES))


@dataclass(frozen=True)
class Search:
    cohorts: pl.DataFrame
    moments: dict[str, Moments]
    candidates: pl.DataFrame
    short_sessions: dict[Timing, Moments]  # With an edit, but too few prompts to be eligible.
    features: pl.DataFrame

    def size(self, cohort: str) -> int:
        return len(self.cohorts.filter(cohort=cohort))


def answer(search: Search) -> Block:
    rework, normal = search.size("rework"), search.size("normal")
    sentences = search_in_brief(search.candidates, rework, normal, goal=GOAL, limit=LIMIT)
    caption = "Exploratory. One point per candidate; a useful rule would lie in the green corner."
    alt = "Caught share against false-alert share for every candidate, beside the clock."
    return paragraph(*sentences) + style.picture(_figure(search), alt, caption)


@style.styled()
def _figure(search: Search) -> Figure:
    rework, normal = search.size("rework"), search.size("normal")
    figure = style.new_figure(4.4)
    axes = figure.subplots()
    axes.fill_between([0, LIMIT], GOAL, 1, color=style.PALE_GREEN, linewidth=0)
    axes.text(0.008, GOAL + 0.02, "the goal", color=style.GREEN)
    sessions = search.cohorts.with_columns(is_catchable=True)
    clocks = [clock_within(sessions, alerts) for alerts in range(0, normal, normal // 50 + 1)]
    axes.plot(
        [clock["false_alerts"]["count"] / normal for clock in clocks],
        [clock["caught"]["count"] / rework for clock in clocks],
        color=style.MUTED,
        label="a clock",
    )
    kinds = (
        (~_IS_SCORE, style.BLUE, "one feature"),
        (_IS_SCORE, style.ORANGE, "chosen in each fold"),
    )
    for kind, color, label in kinds:
        rows = search.candidates.filter(kind)
        shares = rows["false_alerts"] / normal, rows["caught"] / rework
        axes.scatter(*shares, s=18, color=color, alpha=0.7, linewidths=0, label=label)
    widest = max(search.candidates["false_alerts"].to_list()) / normal
    highest = max(search.candidates["caught"].to_list()) / rework
    axes.set(xlim=(0, max(widest + 0.03, 0.3)), ylim=(0, max(highest + 0.05, 0.7)))
    axes.set(xlabel="False alerts in normal sessions", ylabel="Rework caught before discovery")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="upper right")
    return figure


def timing(search: Search) -> Block:
    rows = []
    for when, moments in search.moments.items():
        scored = moments.is_rework[np.unique(moments.session)]
        rows.append((when, len(moments.step), counted(share(scored.sum(), search.size("rework")))))
    header = ("A rule that looks", "Moments", "Rework sessions with a moment before discovery")
    caption = (
        "A moment is a step at which such a rule may alert. The last column is the ceiling of any "
        "rule with that timing."
    )
    return table(header, rows, caption)


def searched_rows(search: Search) -> pl.DataFrame:
    rows = search.features.join(search.cohorts, on="session_id", how="semi")
    return rows.sort("session_id", "step")


def weights(search: Search) -> pl.DataFrame:
    rows = [
        (when, name, weight)
        for when, moments in search.moments.items()
        if moments.can_be_tuned
        for weight, name in sorted(
            zip(equal_weights(moments, 6).tolist(), moments.features, strict=True), reverse=True
        )
        if weight
    ]
    schema = {"timing": pl.String, "feature": pl.String, "weight": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


def scores(search: Search) -> Block:
    sums = (
        (when, ", ".join(f"{weight:+g} {name}" for _, name, weight in terms.iter_rows()))
        for (when,), terms in weights(search).group_by("timing", maintain_order=True)
    )
    caption = "The sum of six, tuned on everybody. Each weight multiplies ln(1 + feature)."
    tables = (
        heading(capitalized(when), 3) + _table(search, when, _IS_SCORE) for when in search.moments
    )
    return joined([*tables, heading("Weights", 3), table(("Timing", "Weights"), sums, caption)])


def features(search: Search) -> Block:
    return joined(
        folded(f"Each feature alone, {when}", _table(search, when, ~_IS_SCORE))
        for when in search.moments
    )


def short_sessions(search: Search) -> Block:
    rows = [
        (when, counted(share(alerts_elsewhere(search.moments[when], short), len(short.is_rework))))
        for when, short in search.short_sessions.items()
        if search.moments[when].can_be_tuned
    ]
    caption = (
        f"The sum of six, tuned to alert in {percent(LIMIT)} of the normal cohort. These sessions "
        "have an edit by a file tool, and count whatever their label."
    )
    return table(("Timing", "Alerts in sessions with too few prompts"), rows, caption)


def _table(search: Search, when: str, kept: pl.Expr) -> Block:
    header = (
        "Candidate", "Tuned to", "Caught", "False alerts", "Clock", "p, same step",
        "p, same hand-over", "Median lead",
    )  # fmt: skip
    rows = [
        (
            row["candidate"].replace("_", " "),
            percent(row["tuned_to"]),
            percent(row["caught"] / search.size("rework")),
            percent(row["false_alerts"] / search.size("normal")),
            percent(row["clock_caught"] / search.size("rework")),
            p_value(row["same_step_p"]),
            p_value(row["same_hand_over_p"]),
            amount(row["median_lead"]),
        )
        for row in search.candidates.filter(kept, timing=when).to_dicts()
    ]
    return table(header, rows, "Exploratory. The p-values are not corrected for the search.")
