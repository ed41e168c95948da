"""What rework cost. It rests on labels alone, so it is shown before a freeze too."""

from typing import Literal

from rework.errors import ReworkError
from rework.reporting.blocks import Block, folded, joined, notice, paragraph, table
from rework.reporting.evidence import Evidence
from rework.reporting.figures.sessions import bars
from rework.reporting.figures.shares import rework_shares
from rework.reporting.style import picture
from rework.reporting.wording import DASH, amount, counted, interval, median, percent, with_interval
from rework.scoring.result_format import CostGroup
from rework.statistics.estimates import Spread
from rework.text import plural

Grouping = Literal["project", "model", "month"]
MOST_DRAWN = 20
TOOLS_DRAWN = 10
_NO_LABELS = paragraph("Nothing to show: no session is labelled rework or normal.", kind="aside")


def cost_in_brief(evidence: Evidence) -> Block:
    overall, part = evidence.cost["overall"], evidence.cost["share_of_all"]["steps"]
    if not overall["rework"]["of"]:
        return _NO_LABELS
    spans = overall["steps"]["sessions"]
    confidence = percent(evidence.registration.analysis.confidence)
    return paragraph(
        f"Rework surfaced in {counted(overall['rework'], 'session')}; the {confidence} interval is "
        f"{interval(overall['rework'])}.",
        f"In the {spans:,} with a known cause in the same session, a median of "
        f"{amount(overall['steps']['median'])} steps and "
        f"{amount(overall['active_minutes']['median'])} active minutes lay between cause and "
        f"discovery: together, {percent(part)} of all the steps in both cohorts."
        if spans
        else "",
    )


def cost(evidence: Evidence) -> Block:
    whole = evidence.cost
    overall, parts = whole["overall"], whole["share_of_all"]
    if not overall["steps"]["sessions"]:
        return cost_in_brief(evidence)
    rows = [
        _spread_row("Steps", overall["steps"], parts["steps"]),
        _spread_row("Active minutes", overall["active_minutes"], parts["active_minutes"]),
        _spread_row("Tokens", overall["tokens"], parts["tokens"]),
    ]
    if overall["unreliable_tokens"]:
        rows.append(_spread_row("Tokens, plausible counts only", whole["reliable_tokens"], None))
    caption = (
        "The main thread between the cause and the discovery of a session's first rework; the "
        "repair that follows is not counted. Tokens are output, uncached input and cache writes. "
        "A pause counts as five minutes at most."
    )
    if whole["without_span"]:
        left_out = plural(whole["without_span"], "rework session")
        caption += f" Left out: {left_out} with an earlier or unknown cause."
    header = ("", "Sessions", "Median (interval)", "Middle half", "Total", "Of all spent")
    warning = whole["token_warning"]
    return joined([
        cost_in_brief(evidence),
        table(header, rows, caption),
        notice("Token counts are unreliable.", warning) if warning else Block(),
    ])  # fmt: skip


def _spread_row(name: str, spread: Spread, part: float | None) -> tuple[object, ...]:
    half = f"{amount(spread['lower_quartile'])}{DASH}{amount(spread['upper_quartile'])}"
    return (
        name, spread["sessions"], median(spread), half if spread["sessions"] else DASH,
        amount(spread["total"]), percent(part),
    )  # fmt: skip


def cost_by(evidence: Evidence, grouping: Grouping) -> Block:
    whole = evidence.cost
    by = {"project": whole["by_project"], "model": whole["by_model"], "month": whole["by_month"]}
    if grouping not in by:
        raise ReworkError(f"Cost is not grouped by {grouping}; choose from {', '.join(by)}.")
    if not (groups := by[grouping]):
        return _NO_LABELS
    largest = sorted(groups, key=lambda group: -group["rework"]["of"])
    groups = groups if grouping == "month" else largest
    drawn = [group for group in groups if group in largest[:MOST_DRAWN]]
    names, shares = [group["name"] for group in drawn], [group["rework"] for group in drawn]
    caption = f"The {len(drawn)} largest of {len(groups):,}. " if drawn != groups else ""
    caption += "Lines are exact intervals. Groups differ in much else, so a gap shows no cause."
    alt = f"The share of sessions with rework by {grouping}; the table below has the figures."
    figure = picture(rework_shares(names, shares, whole["overall"]["rework"]), alt, caption)
    details = _group_table(groups, grouping)
    if len(groups) > MOST_DRAWN:
        details = folded(f"Steps, minutes and tokens for all {len(groups):,} {grouping}s", details)
    return figure + details if len(groups) > 1 else details


def _group_table(groups: list[CostGroup], grouping: Grouping) -> Block:
    def name(group: CostGroup) -> str:
        session = group["first_session"] if grouping == "project" else None
        return f"{group['name']} ({session[:8]})" if session else group["name"]

    rows = (
        (
            name(group), group["rework"]["of"], with_interval(group["rework"]),
            median(group["steps"]), median(group["active_minutes"]),
            median(group["tokens"]) + ("*" if group["unreliable_tokens"] else ""),
        )
        for group in groups
    )  # fmt: skip
    caption = (
        "Steps, minutes and tokens are medians between cause and discovery, with intervals where "
        "there are enough rework sessions."
    )
    if any(group["unreliable_tokens"] for group in groups):
        caption += " * Some of these token counts are implausibly low."
    if grouping == "project":
        caption += (
            " Projects are not named here. Beside each is the start of one of its sessions' ids, "
            "which its owner can look up with rework sql."
        )
    header = (grouping.capitalize(), "Sessions", "Rework", "Steps", "Minutes", "Tokens")
    return table(header, rows, caption)


def tools(evidence: Evidence) -> Block:
    if not (uses := evidence.cost["tools"]):
        return paragraph("No tool call has been found yet.", kind="aside")
    uses = sorted(uses, key=lambda use: -use["calls"])
    calls, failed = sum(use["calls"] for use in uses), sum(use["failed"] for use in uses)
    reading = (
        f"All the sessions, labelled or not, made {plural(calls, 'call')}, of which {failed:,} "
        f"({percent(failed / calls)}) failed. The tool called most was {uses[0]['tool']}."
    )
    rows = (
        (use["tool"], use["calls"], use["failed"], percent(use["failed"] / use["calls"]),
         use["sessions"])
        for use in uses
    )  # fmt: skip
    header = ("Tool", "Calls", "Failed", "Share failed", "Sessions")
    most = {use["tool"]: use["calls"] for use in uses[:TOOLS_DRAWN]}
    return joined([
        picture(bars(most), f"Calls of the tools used most. {reading}"),
        paragraph(reading),
        folded("Every tool", table(header, rows, "Custom tools are counted together.")),
    ])  # fmt: skip
