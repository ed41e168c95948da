"""The pages that need no notebook: the paper, each plan, and any rule without one of its own."""

import re
from collections.abc import Sequence

from rework.files import read_text
from rework.registration.rules import PLAN, RULES, registration_folders
from rework.reporting.blocks import Block, code, element, heading, joined, link, paragraph, table
from rework.reporting.evidence import Evidence
from rework.reporting.markdown import from_markdown
from rework.reporting.report import RuleReport
from rework.reporting.sections import answer, checks, cost, logs, trail, verdict
from rework.reporting.sections.status import status
from rework.reporting.wording import listed, plural
from rework.text import printable

CREDITS = "CREDITS.md"


def results_file(evidence: Evidence, main: Evidence) -> str:
    return "results.json" if evidence is main else f"results-{evidence.registration.name}.json"


def paper(main: Evidence, others: Sequence[Evidence]) -> list[Block]:
    return [
        heading(answer.QUESTION, 1),
        answer.answer(main),
        status(main),
        answer.answer_picture(main) or logs.funnel(main),
        heading("Method"),
        _method(main),
        *_results(main),
        *([heading("Other registrations")] if others else []),
        *map(verdict.further_registration, others),
        heading("Audit trail"),
        trail.audit_trail(main, others),
        _files(main, others),
        heading("Limits"),
        trail.limits(main),
        _credits(main),
    ]


def _method(evidence: Evidence) -> Block:
    funnel, results = evidence.funnel, evidence.findings
    rules = (
        (link(rule.heading, evidence.pages[rule.name]), rule.description, f"{rule.threshold:g}")
        for rule in evidence.registration.rules
    )
    sample = (
        f"Of {plural(funnel['found'], 'session')} found, {funnel['eligible']:,} were eligible, "
        f"{funnel['labelled']:,} labelled and {funnel['scored']:,} scored, from "
        f"{plural(results['contributors'], 'contributor')}."
        if results
        else ""
    )
    return joined([
        paragraph(
            "Rework is work that a coding agent delivered, and that had to be undone or done again "
            "because it turned out wrong. A session's label says whether rework surfaced in it, "
            "and at which line; the labeling tools show no metric. A session without rework is "
            "called normal.",
            sample,
        ),
        paragraph(
            "Each rule replays a session one step, or model response, at a time. It reads nothing "
            "after that step and calls no model, and only its first alert counts.",
            answer.criterion(evidence),
        ),
        table(("Rule", "Its score", "Alerts above"), rules),
    ])  # fmt: skip


def _results(evidence: Evidence) -> list[Block]:
    spent = [heading("What rework cost"), cost.cost_in_brief(evidence)]
    if not (results := evidence.findings):
        return spent if evidence.funnel["scored"] else []
    return [
        heading("Results"),
        verdict.decisions(evidence, results),
        verdict.length_in_brief(evidence, results),
        paragraph(verdict.comparators_in_brief(results)),
        verdict.strongest_cohort(evidence, results),
        heading("Beside other studies"),
        verdict.other_studies(evidence, results),
        checks.contributor_forest(evidence, results, results["metrics"][0]),
        *spent,
    ]


def _files(main: Evidence, others: Sequence[Evidence]) -> Block:
    scored = [main, *others]
    names = [results_file(evidence, main) for evidence in scored if evidence.results]
    links = Block(listed(link(name, name).html for name in names))
    reported = {evidence.registration.name for evidence in scored}
    drafts = [
        folder.name
        for folder in registration_folders(main.scoring.study)
        if folder.name not in reported
    ]
    return paragraph(
        element("span", "Every result is in ", links, ".") if names else "",
        f"Not frozen, and so not scored here: {listed(drafts)}." if drafts else "",
    )


def _credits(evidence: Evidence) -> Block:
    """Whoever gathered the data knows whose it is and how it is biased, and says so in a file."""
    path = evidence.scoring.study.corpus_folder / CREDITS
    if not path.is_file():
        return Block()
    untitled = re.sub(r"\A\s*# .*\n", "", read_text(path))
    return heading("Data and credit") + from_markdown(untitled, demotion=1)


def plan_page(evidence: Evidence) -> list[Block]:
    """A registration as it stands, so that a reader needs no clone to see what was promised."""
    registration = evidence.registration
    plan = registration.folder / PLAN
    sources = {RULES: read_text(registration.folder / RULES)}
    sources |= {f"metrics/{name}.sql": sql for name, sql in registration.sql.items()}
    return [
        status(evidence),
        from_markdown(read_text(plan)) if plan.is_file() else heading(registration.title, 1),
        heading("Rules and SQL"),
        *(
            heading(name, 3) + element("pre", code(printable(text)))
            for name, text in sources.items()
        ),
    ]


def rule_page(rule: RuleReport, title: str) -> list[Block]:
    return [
        heading(title, 1),
        rule.status(),
        rule.definition(),
        heading("Did it warn in time?"),
        rule.result(),
        heading("When did it alert?"),
        rule.trajectories(),
        heading("Is it more than length?"),
        rule.against_length(),
        heading("Does it hold across people?"),
        rule.across_people(),
        heading("Does it work for some sessions?"),
        rule.subgroups(),
        heading("Would another threshold do? (exploratory)"),
        rule.sweep(),
    ]
