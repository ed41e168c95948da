"""Offers a study the notebooks of this release, and never loses an edit to the ones it has."""

import hashlib
from pathlib import Path

from nbformat import NotebookNode

from rework.files import write_atomically
from rework.privacy import is_private
from rework.reporting.kernel import read_notebook
from rework.study import Study, published_files

# Each notebook of an earlier release, by `_digest`. To change one, add its digest here and raise
# `rework.edition` in its metadata.
_EARLIER = {
    "01-logs.ipynb": ("7addd661c457d0be",),
    "02-labeling.ipynb": ("e6d5bcf9782b5e0e",),
    "03-contact-scope.ipynb": ("91ccba85c18b63a7",),
    "04-tokens-per-progress.ipynb": ("ac8d01c599b85c3a",),
    "05-reload-rate.ipynb": ("25dbeb4d19a1c8c6",),
    "06-verdict.ipynb": ("a0479e3375a28cc5",),
    "07-cost.ipynb": ("fd68da23b4b7910a",),
    "08-exploration.ipynb": ("1c99a9e288fe6ce8",),
}
BESIDE = "new"  # A folder in notebooks/, which `rework run` does not look into.


def offers(study: Study) -> dict[Path, Path]:
    """Where each newer notebook would go, and its source. One that was deleted stays deleted."""
    found = {}
    sources = sorted(published_files().glob("notebooks/*.ipynb"))
    for source in sources:
        own, beside = study.notebooks / source.name, study.notebooks / BESIDE / source.name
        if source.name in _EARLIER and own.is_file() and not beside.exists():
            content = read_notebook(own)
            if _edition(content) < _edition(read_notebook(source)):
                is_untouched = _digest(content) in _EARLIER[own.name] and not is_private(content)
                found[own if is_untouched else beside] = source
    added = {study.notebooks / one.name: one for one in sources if one.name not in _EARLIER}
    return found and found | {path: one for path, one in added.items() if not path.exists()}


def renew(study: Study) -> list[Path]:
    written = offers(study)
    for path, source in written.items():
        write_atomically(path, source.read_bytes())
    return list(written)


def _edition(notebook: NotebookNode) -> int:
    settings = notebook.metadata.get("rework")
    edition = settings.get("edition") if isinstance(settings, dict) else None
    return edition if isinstance(edition, int) else 1


def _digest(notebook: NotebookNode) -> str:
    """Of what a person typed. Running and saving a notebook leaves it the same."""
    sources = (cell.source for cell in notebook.cells if cell.source.strip())
    return hashlib.sha256("\0".join(sources).encode("utf-8", "replace")).hexdigest()[:16]
