"""Writes `reports/`. Every page is made before any is written, so a failure changes nothing."""

import os
import pickle
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from nbformat import NotebookNode

from rework.files import write_atomically
from rework.registration.rules import Registration
from rework.reporting import paper
from rework.reporting.blocks import Block
from rework.reporting.evidence import Evidence, plan_page_of
from rework.reporting.export import Link, notebook_of, render, title_of
from rework.reporting.gathering import frozen_on_deliveries, gather_deliveries, gather_other_corpora
from rework.reporting.notebooks import Notebook, run_notebooks, write_rule_notebook
from rework.reporting.report import SHARED_EVIDENCE
from rework.reporting.result_files import READINGS, result_files
from rework.reporting.sections import answer, status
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


def write_reports(
    study: Study,
    gathered: Sequence[Evidence],
    notebooks: Sequence[Notebook],
    tell: Callable[[str], None],
) -> Path:
    """Returns the path of the first page."""
    gathered = _with_pages(gathered, notebooks)
    main = gathered[0]
    page = partial(render, navigation=_menu(study, gathered, notebooks))
    with tempfile.TemporaryDirectory(prefix="rework-") as scratch:
        shared = Path(scratch, "evidence")
        shared.write_bytes(pickle.dumps(gathered))
        leading = str(main.registration.folder)
        variables = {SHARED_EVIDENCE: str(shared), LEADING: leading}
        variables[SHOWN_DRAFT] = leading if main.results else ""
        folder = study.notebooks if study.notebooks.is_dir() else study.root
        about = {name: one for one in gathered for name in one.pages.values()}
        queue = [*notebooks, *_rule_notebooks(gathered, notebooks, Path(scratch))]
        kernels = kernel_count(main.scoring.sessions.height)
        with run_notebooks(queue, folder=folder, variables=variables, kernels=kernels) as runs:
            files = _own_files(study, gathered, page)  # While the kernels work.
            for notebook, executed in runs:
                tell(f"Ran {notebook.path.name}.")
                banner = status.status(about.get(notebook.page, main))
                files[notebook.page] = page(
                    executed,
                    title=title_of(executed, notebook.short_title),
                    current=notebook.page,
                    notices=[] if _shows_status(executed) else [banner],
                    folder=folder,
                )
    _replace(study.reports, files)
    return study.reports / INDEX


def kernel_count(sessions: int) -> int:
    """How many notebooks run side by side."""
    affordable = max(MOST_SESSIONS_IN_KERNELS // max(sessions, 1), 1)
    return min(os.cpu_count() or 1, MOST_KERNELS, affordable)


def _with_pages(gathered: Sequence[Evidence], notebooks: Sequence[Notebook]) -> list[Evidence]:
    """Gives each rule its notebook's page, or else one of its own."""
    placed: list[Evidence] = []
    for evidence in gathered:
        pages = {}
        for rule in evidence.registration.rules:
            # A notebook that asks for a rule gets that of the first registration to have it.
            is_first = not any(rule.name in earlier.pages for earlier in placed)
            own = (one.page for one in notebooks if is_first and one.is_about(rule.name))
            pages[rule.name] = next(own, f"rule-{evidence.registration.name}-{rule.name}.html")
        placed.append(replace(evidence, pages=pages))
    return placed


def _menu(study: Study, gathered: Sequence[Evidence], notebooks: Sequence[Notebook]) -> list[Link]:
    """The paper and the notebooks, then a row for each registration: its plan and its rules."""
    of_rules = {page for evidence in gathered for page in evidence.pages.values()}
    links = [Link("Paper", INDEX)]
    links += [Link(one.short_title, one.page) for one in notebooks if one.page not in of_rules]
    for evidence in gathered:
        name, rules = evidence.registration.name, evidence.registration.rules
        links.append(Link("Plan", evidence.plan_page, name))
        links += [Link(rule.heading, evidence.pages[rule.name], name) for rule in rules]
    return links + [
        Link("Plan", plan_page_of(one), one.name) for one in frozen_on_deliveries(study)
    ]


def _rule_notebooks(
    gathered: Sequence[Evidence], notebooks: Sequence[Notebook], folder: Path
) -> list[Notebook]:
    taken = {notebook.page for notebook in notebooks}
    return [
        write_rule_notebook(one.scoring.study, one.registration, rule, folder / page)
        for one in gathered
        for rule in one.registration.rules
        if (page := one.pages[rule.name]) not in taken
    ]


def _own_files(
    study: Study, gathered: Sequence[Evidence], page: Callable[..., str]
) -> dict[str, str]:
    """All that needs no notebook: the results, the paper with its figure, and the plans."""
    elsewhere, on_deliveries = gather_other_corpora(study), gather_deliveries(study)
    files = result_files(study, [*gathered, *elsewhere], [*chain(*on_deliveries)])
    pages = {INDEX: (answer.QUESTION, paper.paper(gathered, elsewhere, on_deliveries, [*files]))}
    plans: list[tuple[Registration, Block]] = [
        *((one.registration, status.status(one)) for one in gathered),
        *((tests[0].registration, Block()) for tests in on_deliveries),
    ]
    for registration, banner in plans:
        blocks = [banner, *paper.plan_page(study, registration)]
        pages[plan_page_of(registration)] = registration.title, blocks
    for name, (title, blocks) in pages.items():
        files[name] = page(notebook_of(blocks), title=title, current=name)
    if results := answer.together(answer.alike(gathered)).findings:
        files[FIGURE] = as_svg(answer.answer_figure(results))
    return files


def _shows_status(executed: NotebookNode) -> bool:
    outputs = (output for cell in executed.cells for output in cell.get("outputs", ()))
    return any(status.MARK in output.get("data", {}).get("text/html", "") for output in outputs)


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
