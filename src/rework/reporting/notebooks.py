"""Which of a study's notebooks become pages, and under what names."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from rework.privacy import is_private
from rework.registration.rules import Registration, Rule
from rework.reporting.blocks import heading
from rework.reporting.kernel import read_notebook
from rework.reporting.wording import capitalized
from rework.study import Study, published_files

ANY_RULE = "any-rule.ipynb"
_LABELING = re.compile(r"labell?ing", re.IGNORECASE)
_GENERATED = re.compile(r"index$|plan-|rule-|notebook-", re.IGNORECASE)


@dataclass(frozen=True)
class Notebook:
    path: Path
    code: str
    page: str
    short_title: str

    @classmethod
    def at(cls, path: Path, code: str) -> "Notebook":
        """Its page never takes the name of one that `rework run` makes by itself."""
        page = f"notebook-{path.stem}" if _GENERATED.match(path.stem) else path.stem
        words = re.sub(r"^\d+[-_ ]+(?=.)", "", path.stem).replace("-", " ").replace("_", " ")
        return cls(path, code, f"{page}.html", capitalized(words))

    def is_about(self, rule: str) -> bool:
        """Whether this rule is the only one that it asks for."""
        return set(re.findall(r"""\.rule\(["'](\w+)["']\)""", self.code)) == {rule}


def public_notebooks(study: Study, tell: Callable[[str], None]) -> list[Notebook]:
    """All but those that show private text: known by name, by a mark, or by what they import."""
    public = []
    for path in sorted(study.notebooks.glob("[!.]*.ipynb"), key=lambda path: path.name):
        content = None if _LABELING.search(path.stem) else read_notebook(path)
        if content is None or is_private(content):
            tell(f"{path.name} is private, so it is not run or exported.")
        elif path.name != ANY_RULE and not _is_idle_search(study, _code(content)):
            public.append(Notebook.at(path, _code(content)))
    return public


def _code(content: NotebookNode) -> str:
    return "\n".join(cell.source for cell in content.cells if cell.cell_type == "code")


def _is_idle_search(study: Study, code: str) -> bool:
    """Outside the published study the search runs only on request, and its page would be empty."""
    is_search = re.search(r"= *Exploration\((exploratory *= *False)?\)", code)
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
    return Notebook(path, _code(notebook), page.name, rule.heading)
