"""Which of a study's notebooks become pages, under what names, and in which kernels they run."""

import math
import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_raw_cell

from rework.privacy import is_private
from rework.registration.rules import Registration, Rule
from rework.reporting.blocks import heading, notice
from rework.reporting.kernel import CellFailure, Kernel, new_kernel, read_notebook
from rework.reporting.prose import capitalized
from rework.study import Study, published_files
from rework.upgrade.notebooks import successor_of

ANY_RULE = "any-rule.ipynb"
NOTEBOOKS_TO_A_KERNEL = 12  # Another kernel imports and reads everything again.
PUBLISHED = "published"  # The tag of a cell that no other study's page has.
_NAME_IS_GONE = ("AttributeError", "ImportError", "ModuleNotFoundError")
_LABELING = re.compile(r"labell?ing", re.IGNORECASE)
_GENERATED = re.compile(r"index$|plan-|rule-|notebook-", re.IGNORECASE)


@dataclass(frozen=True)
class Notebook:
    path: Path
    code: str
    page: str
    short_title: str
    is_shipped: bool  # Its code is this release's, which leaves nothing behind in a kernel.
    folder: Path | None = None  # Where it runs, if not where the others do.
    left_out: str = ""  # The tag of cells that are neither run nor shown.

    @classmethod
    def at(cls, path: Path, code: str, left_out: str) -> "Notebook":
        """Its page never takes the name of one that `rework run` makes by itself."""
        page = f"notebook-{path.stem}" if _GENERATED.match(path.stem) else path.stem
        words = re.sub(r"^\d+[-_ ]+(?=.)", "", path.stem).replace("-", " ").replace("_", " ")
        shipped = published_files() / "notebooks" / path.name
        is_shipped = shipped.is_file() and _code(read_notebook(shipped)) == code
        return cls(path, code, f"{page}.html", capitalized(words), is_shipped, None, left_out)

    def is_about(self, rule: str) -> bool:
        """Whether this rule is the only one that it asks for."""
        return set(re.findall(r"""\.rule\(["'](\w+)["']\)""", self.code)) == {rule}


def public_notebooks(study: Study, tell: Callable[[str], None]) -> list[Notebook]:
    """All but those that show private text: known by name, by a mark, or by what they import."""
    public, left_out = [], "" if study.is_published else PUBLISHED
    for path in sorted(study.notebooks.glob("[!.]*.ipynb"), key=lambda path: path.name):
        content = None if _LABELING.search(path.stem) else read_notebook(path)
        if content is None or is_private(content):
            tell(f"{path.name} is private, so it is not run or exported.")
        elif path.name != ANY_RULE and not _is_idle_search(study, _code(content)):
            public.append(Notebook.at(path, _code(content), left_out))
    return public


def _code(content: NotebookNode) -> str:
    return "\n".join(cell.source for cell in content.cells if cell.cell_type == "code")


def _is_idle_search(study: Study, code: str) -> bool:
    """Outside the published study the search runs only on request, and its page would be empty."""
    is_search = re.search(r"= *(trial_rules\.load|Exploration)\((exploratory *= *False)?\)", code)
    return bool(is_search) and not study.is_published


def write_rule_notebook(
    study: Study, registration: Registration, rule: Rule, page: Path
) -> Notebook:
    """The analysis of a rule that has no notebook of its own, written beside `page`."""
    notebook = read_notebook(published_files() / "notebooks" / ANY_RULE)
    cells = {cell.id: cell for cell in notebook.cells}
    where = Path(os.path.relpath(registration.folder, study.root)).as_posix()
    cells["rule"].source = f"rule = study.rule({rule.name!r}, {where!r})"
    title = heading(rule.heading, 1).html  # As HTML, so that a title is never read as Markdown.
    cells["title"].update(cell_type="raw", source=title, metadata={"format": "text/html"})
    notebook.cells.remove(cells["any-rule"])
    path = page.with_suffix(".ipynb")
    path.write_text(nbformat.writes(notebook), encoding="utf-8")  # type: ignore[no-untyped-call]
    return Notebook(path, _code(notebook), page.name, rule.heading, is_shipped=True)


Run = tuple[Notebook, Future[NotebookNode]]


@contextmanager
def run_notebooks(
    notebooks: Sequence[Notebook], *, folder: Path, variables: Mapping[str, str], kernels: int
) -> Iterator[Iterator[tuple[Notebook, NotebookNode]]]:
    """Starts them, at most `kernels` at a time, and gives each with its outputs, in this order.

    The shipped ones share kernels. Any other has its own, since it could change what it imports.
    """
    runs: list[Run] = [(notebook, Future()) for notebook in notebooks]
    shared = deque(run for run in runs if run[0].is_shipped)
    sharing = min(kernels, math.ceil(len(shared) / NOTEBOOKS_TO_A_KERNEL))
    queues = [shared] * sharing + [deque([run]) for run in runs if not run[0].is_shipped]
    with ThreadPoolExecutor(kernels) as threads:
        try:
            for queue in queues:
                threads.submit(_run_in_turn, queue, folder, variables)
            yield ((notebook, answer_first(executed.result())) for notebook, executed in runs)
        finally:
            for queue in queues:
                queue.clear()


def _run_in_turn(queue: deque[Run], folder: Path, variables: Mapping[str, str]) -> None:
    with ExitStack() as stack, suppress(IndexError):  # Until the queue is empty.
        kernel = None
        while True:
            notebook, executed = queue.popleft()
            try:
                kernel = kernel or stack.enter_context(new_kernel(variables))
                executed.set_result(_run(kernel, notebook, notebook.folder or folder))
            except Exception as error:  # It is raised in the thread that waits for this notebook.
                executed.set_exception(error)
                kernel = None


def _run(kernel: Kernel, notebook: Notebook, folder: Path) -> NotebookNode:
    """An edited notebook of an earlier release may call what is gone. Its page is then the new."""
    path = notebook.path
    try:
        return kernel.run(path, folder, notebook.left_out)
    except CellFailure as failure:
        if not failure.cause.startswith(_NAME_IS_GONE) or not (successor := successor_of(path)):
            raise
        executed = kernel.run(successor, folder, notebook.left_out)
        note = notice(
            "This page lacks your edits.",
            f"Your {path.name} is from an earlier release, and uses a name that is gone",
            f"({failure.cause}). `rework notebooks` puts the new one beside it.",
        )
        executed.cells.insert(1, _html_cell(note.html))
        return executed


def _html_cell(html: str) -> NotebookNode:
    cell: NotebookNode = new_raw_cell(html, metadata={"format": "text/html"})  # type: ignore[no-untyped-call]
    return cell


def answer_first(notebook: NotebookNode) -> NotebookNode:
    """Moves what the cells tagged `answer` show to just under the first cell, the title."""
    answers = []
    for cell in notebook.cells:
        if cell.cell_type == "code" and "answer" in cell.metadata.get("tags", ()):
            shown = [one for one in cell.outputs if "text/html" in one.get("data", {})]
            answers += [one.data["text/html"] for one in shown]
            cell.outputs = [one for one in cell.outputs if one not in shown]
    if answers:
        notebook.cells.insert(1, _html_cell("".join(answers)))
    return notebook
