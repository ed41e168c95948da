"""Which of a study's notebooks become pages, and under what names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode

from rework.reporting.kernel import read_notebook
from rework.reporting.wording import capitalized
from rework.study import Study

_LABELING = re.compile(r"labell?ing", re.IGNORECASE)
_USES_LABELING = re.compile(r"rework\.labeling|from\s+rework\s+import[^\n]*labeling")
_GENERATED = re.compile(r"index$|plan-|rule-|notebook-", re.IGNORECASE)


@dataclass(frozen=True)
class Notebook:
    path: Path
    code: str

    @property
    def page(self) -> str:
        """It never takes the name of a page that needs no notebook."""
        stem = self.path.stem
        return f"notebook-{stem}.html" if _GENERATED.match(stem) else f"{stem}.html"

    @property
    def short_title(self) -> str:
        words = re.sub(r"^\d+[-_ ]+(?=.)", "", self.path.stem).replace("-", " ").replace("_", " ")
        return capitalized(words)

    def is_about(self, rule: str) -> bool:
        """Whether this rule is the only one that it asks for."""
        return set(re.findall(r"""\.rule\(["'](\w+)["']\)""", self.code)) == {rule}


def public_notebooks(study: Study, tell: Callable[[str], None]) -> list[Notebook]:
    """All but those that show private text: known by name, by a mark, or by what they import."""
    public = []
    for path in sorted(study.notebooks.glob("[!.]*.ipynb"), key=lambda path: path.name):
        content = None if _LABELING.search(path.stem) else read_notebook(path)
        if content is None or _is_private(content):
            tell(f"{path.name} is private, so it is not run or exported.")
        else:
            public.append(Notebook(path, _code(content)))
    return public


def _code(content: NotebookNode) -> str:
    return "\n".join(cell.source for cell in content.cells if cell.cell_type == "code")


def _is_private(content: NotebookNode) -> bool:
    settings = content.metadata.get("rework")
    is_marked = isinstance(settings, dict) and settings.get("private")
    return bool(is_marked or _USES_LABELING.search(_code(content)))
