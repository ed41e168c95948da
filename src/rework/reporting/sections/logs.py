"""The logs: what was read, which sessions count, and whether a study is feasible."""

import polars as pl

from rework.logs.clients import CLIENTS
from rework.reporting.blocks import Block, joined, paragraph, table
from rework.reporting.evidence import Evidence
from rework.reporting.figures import sessions as figures
from rework.reporting.sections.status import missing
from rework.reporting.style import picture
from rework.reporting.wording import amount, capitalized, counted, percent
from rework.text import listed, plural

SPENT = {
    "responses": "Responses",
    "output_tokens": "Output",
    "input_tokens": "Uncached input",
    "cache_creation_tokens": "Cache writes",
    "cache_read_tokens": "Cache reads",
}
_NO_SESSIONS = paragraph("No session has been found yet.", kind="aside")


def contents(evidence: Evidence) -> Block:
    sessions, by_client = evidence.scoring.sessions, evidence.totals
    if sessions.is_empty():
        return missing(evidence)
    days = sessions["started_on"].drop_nulls().sort()
    totals = {column.name: int(column.sum()) for column in by_client.drop("client")}
    rows = (
        (CLIENTS[client].name, len(sessions.filter(client=client)), *map(int, spent))
        for client, *spent in by_client.select("client", *SPENT).iter_rows()
    )
    period = f", begun from {days[0]} to {days[-1]}" if len(days) else ""
    subagents = f"Subagents wrote {totals['subagent_logs'] or 'none'} of the logs"
    if orphans := totals["orphan_logs"]:
        subagents += f"; for {orphans:,} of theirs the main log is missing"
    return paragraph(
        f"The study holds {plural(len(sessions), 'session')} of "
        f"{plural(sessions['contributor'].n_unique(), 'contributor')} in "
        f"{plural(sessions['project'].n_unique(), 'project')}{period}.",
        f"It has read {plural(totals['logs'], 'log')}. {subagents}.",
        f"Of {plural(totals['lines'], 'line')}, {totals['damaged_lines'] or 'none'} could not be "
        f"read as written, and {totals['unknown_records'] or 'none'} had an unknown type.",
    ) + table(
        ("Client", "Sessions", *SPENT.values()),
        rows,
        "Tokens as the client logged them, subagents included. What a fork copied counts once.",
    )


def funnel(evidence: Evidence) -> Block:
    counts, cohorts = evidence.funnel, evidence.registration.cohorts
    if not counts["found"]:
        return _NO_SESSIONS
    stages = {
        "Found": counts["found"],
        "Eligible": counts["eligible"],
        "Labelled": counts["labelled"],
        "Scored" if evidence.results else "Ready to score": counts["scored"],
    }
    dropped = [
        *((capitalized(why), "eligible", count) for why, count in counts["ineligible"].items()),
        ("No label yet", "labelled", counts["unlabelled"]),
        ("Labelled unsure", "scored", counts["unsure"]),
        ("Labelled exclude", "scored", counts["excluded"]),
        ("Rework with no discovery point", "scored", counts["no_discovery_point"]),
    ]
    alt = listed(f"{count:,} {stage.lower()}" for stage, count in stages.items())
    return joined([
        paragraph(
            f"A session is eligible with at least {plural(cohorts.min_lines, 'log line')}, "
            f"{plural(cohorts.min_prompts, 'prompt')} and {plural(cohorts.min_edits, 'edit')}, "
            "if a person steered it."
        ),
        picture(figures.bars(stages), f"The funnel of sessions: {alt}."),
        table(
            ("Why a session dropped out", "The stage it missed", "Sessions"),
            (row for row in dropped if row[2]),
            "Each session counts under the first reason that applies.",
        ),
    ])  # fmt: skip


def feasibility(evidence: Evidence) -> Block:
    eligible, computable = evidence.funnel["eligible"], evidence.scoring.computable
    if not eligible:
        return paragraph("Not yet: no session is eligible.", kind="aside")
    rows = (
        (rule.heading, computable[rule.name], percent(computable[rule.name] / eligible))
        for rule in evidence.registration.rules
    )
    caption = (
        f"Of the {plural(eligible, 'eligible session')}, labelled or not. "
        "A rework session in which a metric is not computable counts as a miss."
    )
    return joined([
        table(("Metric", "Computable in", "Share"), rows, caption),
        paragraph("" if evidence.is_untested else evidence.labels_needed),
        missing(evidence),
    ])  # fmt: skip


def labels(evidence: Evidence) -> Block:
    scored, rework = evidence.funnel["scored"], evidence.cost["overall"]["rework"]["count"]
    if not scored:
        return paragraph("No eligible session is labelled rework or normal yet.", kind="aside")
    second = evidence.labels["second_pass"]
    agreement = "No second pass has checked the labels."
    if second:
        kappa = "" if second["kappa"] is None else f"; Cohen's kappa is {second['kappa']:.2f}"
        agreement = f"A second pass agreed on {counted(second['agreed'], 'session')}{kappa}."
    return paragraph(
        f"The cohorts hold {rework:,} rework and {plural(scored - rework, 'normal session')}, "
        f"{evidence.labels['description']}.",
        agreement,
    )


def lengths(evidence: Evidence) -> Block:
    sessions = evidence.scoring.sessions
    if sessions.is_empty():
        return _NO_SESSIONS
    rework, normal = sessions.filter(cohort="rework"), sessions.filter(cohort="normal")
    groups = {"All sessions": sessions["steps"]}
    reading = f"The median session runs to step {_median(sessions['steps'])}."
    if len(rework) and len(normal):
        groups = {
            "Rework": rework["steps"],
            "Normal": normal["steps"],
            "Rework, until discovery": rework["discovery_step"],
        }
        reading = (
            f"The median rework session runs to step {_median(rework['steps'])}, and the median "
            f"normal one to step {_median(normal['steps'])}. Rework surfaces at a median step of "
            f"{_median(rework['discovery_step'])}: a warning has only the steps before that."
        )
    alt = f"The share of sessions that reach each step. {reading}"
    return picture(figures.lengths(groups), alt) + paragraph(reading)


def _median(steps: pl.Series) -> str:
    return amount(steps.to_frame().median().item())
