"""Writes `reports/`. Every page is made before any is written, so a failure changes nothing."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from rework.files import write_atomically
from rework.reporting.evidence import READINGS, Evidence, result_files
from rework.reporting.headlines import is_groundwork
from rework.reporting.notebook_page import Link, framed, render, title_of
from rework.reporting.notebooks import Notebook, run_notebooks, write_rule_notebook
from rework.reporting.paper import TITLE, Pages, Paper, plan_page_of
from rework.reporting.style import as_svg
from rework.study import LEADING, SHOWN_DRAFT, Study

INDEX, FIGURE = "index.html", "answer.svg"
MOST_KERNELS = 4
# Each kernel queries all sessions, so the kernels at work may have only so many between them.
MOST_SESSIONS_IN_KERNELS = 5000
# How a later run knows its own files from the user's, and so which ones it may remove.
OWN_FILES = {
    "*.html": b'<nav aria-label="Pages of the study">',
    "results*.json": b'\n "registration": ',
    READINGS: b'\n  "recorded_results": ',
    FIGURE: b'id="figure_1"',
}
STATUS = 'class="status"'  # A notebook that shows its own is given none.


def write_reports(
    study: Study,
    evidence: Sequence[Evidence],
    notebooks: Sequence[Notebook],
    tell: Callable[[str], None],
) -> Paper:
    pages = _pages(evidence, notebooks)
    paper = Paper(study, evidence, pages)
    notebooks = [*notebooks, *_further_verdicts(paper, pages, notebooks)]
    menu, leading = _menu(paper, pages, notebooks), str(paper.lead.registration.folder)
    variables = {LEADING: leading, SHOWN_DRAFT: "" if paper.lead.is_withheld else leading}
    folder = study.notebooks if study.notebooks.is_dir() else study.root
    kernels = kernel_count(paper.lead.results["funnel"]["found"])
    with tempfile.TemporaryDirectory(prefix="rework-") as scratch:
        queue = [*notebooks, *_rule_notebooks(paper, pages, notebooks, Path(scratch))]
        with run_notebooks(queue, folder=folder, variables=variables, kernels=kernels) as runs:
            files = _own_files(paper, menu)  # While the kernels work.
            for notebook, executed in runs:
                tell(f"Ran {notebook.path.name}.")
                body = render(executed, folder=notebook.folder or folder)
                if STATUS not in body.html:
                    about = paper.subject_of(notebook.page)
                    body = paper.render("status", about or paper.lead, bool(about)) + body
                title = title_of(executed, notebook.short_title)
                files[notebook.page] = framed(body, title, menu, notebook.page)
    _replace(study.reports, files)
    return paper


def kernel_count(sessions: int) -> int:
    """How many notebooks run side by side."""
    affordable = max(MOST_SESSIONS_IN_KERNELS // max(sessions, 1), 1)
    return min(os.cpu_count() or 1, MOST_KERNELS, affordable)


def _pages(evidence: Sequence[Evidence], notebooks: Sequence[Notebook]) -> Pages:
    """Gives each rule its notebook's page, or else one of its own."""

    def named(ending: str) -> str | None:
        return next((one.page for one in notebooks if one.path.stem.endswith(ending)), None)

    lead, verdict = evidence[0], named("-verdict")
    tests = [one for one in evidence if not is_groundwork(one, evidence)]
    results, rules = {}, {}
    free = list(notebooks)  # One that asks for a rule gets that of the first plan to have it.
    for one in (one for one in tests if not one.is_on_deliveries):
        is_here = one.study.corpus == lead.study.corpus
        if verdict:
            results[one.key] = verdict if is_here else f"verdict-{one.study.corpus}.html"
        for rule in one.registration.rules if is_here else ():
            own = [notebook for notebook in free if notebook.is_about(rule.name)]
            free = [notebook for notebook in free if notebook not in own]
            rules[*one.key, rule.name] = own[0].page if own else f"rule-{one.name}-{rule.name}.html"
    if advice := named("-advice"):
        results |= {one.key: advice for one in [one for one in tests if one.is_on_deliveries][:1]}
    return Pages(results, rules, named("-logs"), named("-cost"), named("-exploration"))


def _menu(paper: Paper, pages: Pages, notebooks: Sequence[Notebook]) -> list[Link]:
    """The paper and the notebooks, then a row for each registration: its plan and its rules."""
    links, of_rules = [Link("Paper", INDEX)], pages.rules.values()
    links += [Link(one.short_title, one.page) for one in notebooks if one.page not in of_rules]
    links += [Link("Plan", plan_page_of(plan), plan.name) for plan in paper.plans]
    for one in paper.on_sessions:
        own = ((rule, pages.rules.get((*one.key, rule.name))) for rule in one.registration.rules)
        links += [Link(rule.heading, page, one.name) for rule, page in own if page]
    return links


def _further_verdicts(paper: Paper, pages: Pages, notebooks: Sequence[Notebook]) -> list[Notebook]:
    """The verdict notebook once more for each other corpus. In its folder, it opens that one."""
    others = {one.study.corpus: one for one in paper.on_sessions}
    del others[paper.lead.study.corpus]
    return [
        replace(
            notebook,
            page=pages.results[one.key],
            short_title=f"{notebook.short_title} on {corpus}",
            folder=one.study.corpus_folder,
        )
        for notebook in notebooks
        if notebook.page == pages.results.get(paper.lead.key)
        for corpus, one in others.items()
    ]


def _rule_notebooks(
    paper: Paper, pages: Pages, notebooks: Sequence[Notebook], scratch: Path
) -> list[Notebook]:
    taken = {None, *(notebook.page for notebook in notebooks)}
    return [
        write_rule_notebook(one.study, one.registration, rule, scratch / str(page))
        for one in paper.on_sessions
        for rule in one.registration.rules
        if (page := pages.rules.get((*one.key, rule.name))) not in taken
    ]


def _own_files(paper: Paper, menu: Sequence[Link]) -> dict[str, str]:
    """All that needs no notebook: the results, the paper with its figure, and the plans."""
    files = result_files(paper.evidence)
    files[INDEX] = framed(paper.render("whole"), TITLE, menu, INDEX)
    for plan in paper.plans:
        name = plan_page_of(plan)
        files[name] = framed(paper.render("plan_page", plan), plan.title, menu, name)
    if figure := paper.first_figure():
        files[FIGURE] = as_svg(figure)
    return files


def _replace(folder: Path, files: dict[str, str]) -> None:
    """A page left from an earlier run could show a value or a status that no longer holds."""
    for name, text in files.items():
        path, content = folder / name, text.encode("utf-8", "replace")
        if not path.is_file() or path.read_bytes() != content:
            write_atomically(path, content)
    written = [folder / name for name in files]
    for pattern, mark in OWN_FILES.items():
        for path in folder.glob(pattern):
            is_current = any(path.samefile(current) for current in written)
            if not is_current and path.is_file() and mark in path.read_bytes():
                path.unlink()
