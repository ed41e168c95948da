"""The pages that need no notebook: the paper, and each plan."""

import re
from collections.abc import Sequence
from itertools import groupby

from rework.files import read_text
from rework.registration.rules import PLAN, RULES, Registration, drafts
from rework.reporting.blocks import Block, code, element, heading, link, paragraph
from rework.reporting.evidence import DeliveryEvidence, Evidence
from rework.reporting.markdown import from_markdown
from rework.reporting.sections import (
    answer,
    checks,
    cost,
    deliveries,
    logs,
    method,
    readings,
    trail,
    verdict,
)
from rework.reporting.sections.status import earned, status
from rework.study import Study
from rework.text import listed, printable

CREDITS = "CREDITS.md"


def paper(
    gathered: Sequence[Evidence],
    elsewhere: Sequence[Evidence],
    on_deliveries: Sequence[list[DeliveryEvidence]],
    files: Sequence[str],
) -> list[Block]:
    """`elsewhere` is the evidence of the study's other corpora. `files` hold the results."""
    main, leading = gathered[0], answer.alike(gathered)
    further = [one for one in gathered if not any(one is other for other in leading)]
    return [
        heading(answer.QUESTION, 1),
        method.introduction(main),
        answer.answer(*leading),
        Block() if earned(*leading) else status(main),
        answer.answer_picture(answer.together(leading)) or logs.funnel(main),
        *(readings.earlier_results(one.readings) for one in leading),
        heading("Method"),
        method.method(gathered),
        *_results(leading),
        *([heading("Other registrations")] if further else []),
        *map(verdict.further_registration, further),
        *map(deliveries.section, on_deliveries),
        *_other_corpora(main, elsewhere),
        *_descriptions(main),
        heading("Audit trail"),
        trail.audit_trail(main, gathered[1:]),
        _files(main, files),
        heading("Limits"),
        trail.limits(main),
        *_credits(main.scoring.study),
    ]


def _results(leading: Sequence[Evidence]) -> list[Block]:
    main = leading[0]
    if not (results := main.findings):
        return []
    blocks = [heading("Results")]
    for evidence in leading:
        title = heading(verdict.title_of(evidence), 3) if len(leading) > 1 else Block()
        later = readings.later_reading(evidence.readings, evidence.results or {})
        blocks += [title, verdict.registered_result(evidence), later]
    return [*blocks, verdict.strongest_cohort(main, results)]


def _other_corpora(main: Evidence, elsewhere: Sequence[Evidence]) -> list[Block]:
    blocks = []
    for corpus, group in groupby(elsewhere, lambda one: one.scoring.study.corpus):
        gathered = list(group)
        is_exploration = not any(earned(one) for one in gathered)
        came_before = is_exploration and corpus < main.scoring.study.corpus
        blocks += [
            heading("The exploration that came before" if came_before else f"The corpus {corpus}"),
            paragraph(
                "This is another corpus, with other people's sessions, in",
                code(f"data/{corpus}") + Block("."),
                "The answer above does not rest on it.",
            ),
            *map(verdict.further_registration, gathered),
        ]
    return blocks


def _descriptions(evidence: Evidence) -> list[Block]:
    spent = [heading("What rework cost"), cost.cost_in_brief(evidence)]
    if not (results := evidence.findings):
        return spent if evidence.funnel["scored"] else []
    return [
        heading("Beside other studies and tools"),
        verdict.other_studies(evidence, results),
        checks.contributor_forest(evidence, results, results["metrics"][0]),
        paragraph(verdict.comparators_in_brief(results)),
        *spent,
    ]


def _files(main: Evidence, names: Sequence[str]) -> Block:
    links = Block(listed(link(name, name).html for name in names))
    folders = drafts(main.scoring.study)
    unscored = [folder.name for folder in folders if folder.name != main.registration.name]
    return paragraph(
        element("span", "Every result is in ", links, ".") if names else "",
        f"Not frozen, and so not scored here: {listed(unscored)}." if unscored else "",
    )


def _credits(study: Study) -> list[Block]:
    """Whoever gathered the data knows whose it is and how it is biased, and says so in a file."""
    blocks = []
    for corpus in study.corpora or [study]:
        if (path := corpus.corpus_folder / CREDITS).is_file():
            untitled = re.sub(r"\A\s*# .*\n", "", read_text(path))
            title = f"Data and credit: {corpus.corpus}" if corpus.corpus else "Data and credit"
            blocks += [heading(title), from_markdown(untitled, demotion=1)]
    return blocks


def plan_page(study: Study, registration: Registration) -> list[Block]:
    """A registration as it stands, so that a reader needs no clone to see what was promised."""
    plan = registration.folder / PLAN
    sources = {RULES: read_text(registration.folder / RULES)}
    sources |= {f"metrics/{name}.sql": sql for name, sql in registration.sql.items()}
    return [
        trail.borrowed_plan(study, registration.name),
        from_markdown(read_text(plan)) if plan.is_file() else heading(registration.title, 1),
        heading("Rules and SQL"),
        *(
            heading(name, 3) + element("pre", code(printable(text)))
            for name, text in sources.items()
        ),
    ]
