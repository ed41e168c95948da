"""Gives a study the notebooks of this release, and never loses an edit to the ones that it has.

Only the commands that are about to run notebooks do so. Any other might find one open in an editor.
"""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rework.errors import ReworkError
from rework.files import read_text, write_atomically
from rework.privacy import is_private
from rework.study import Study, published_files

# Each notebook of an earlier release, by its `digest`. To change one, add its digest here and
# raise `rework.edition` in its metadata.
EARLIER: dict[str, tuple[str, ...]] = {
    "01-logs.ipynb": ("ec50126f8a2396cc", "f4f58d2bd2ff61d6"),
    "02-labeling.ipynb": ("4ddc2235dd90276c", "530fe415d2a8bc2c"),
    "03-contact-scope.ipynb": ("93eeea1506f8a52e", "f96168d230bc7365"),
    "04-tokens-per-progress.ipynb": ("fe5a306b2d0e2244", "e8af28c1de07ada3"),
    "05-reload-rate.ipynb": ("b652972d8f498749", "5daec5d8c2a4b36d"),
    "06-verdict.ipynb": ("3b9cdb4572569863", "30ffcbfee92cd173"),
    "07-cost.ipynb": ("233e3bbcc0cd4ba1", "86755b2aa04d8e35"),
    "08-exploration.ipynb": ("a5ecb94f27e43387", "cf97c3ab76b19957"),
    "09-advice.ipynb": ("1586c4eae3f41a6e",),
    "any-rule.ipynb": ("c1b6eef24d1a162f",),
}
ADDED_IN = {"09-advice.ipynb": 2, "any-rule.ipynb": 2}  # The edition that first had each.
BESIDE = "new"  # A folder in notebooks/, which `rework run` does not look into.
SEARCH, SEARCH_PARTS = "08-exploration.ipynb", ("trial_rules.py", "trial_features.sql")
# A file that is missing or no notebook is left alone. Whatever runs it will say so.
_NO_NOTEBOOK = (OSError, ReworkError, ValueError, KeyError, TypeError, AttributeError)


def renew(study: Study) -> list[Path]:
    """Replaces the unedited, and adds those that came later. One that was deleted stays deleted."""
    own = [study.notebooks / name for name in EARLIER if (study.notebooks / name).is_file()]
    newest = max((_edition(path) for path in own), default=0)
    due = [path for path in own if _is_outdated(path)]
    added = [name for name, edition in ADDED_IN.items() if 0 < newest < edition]
    if successor_of(study.notebooks / SEARCH):
        added += SEARCH_PARTS
    # The additions come first, since a renewed study no longer shows that it lacks them.
    absent = [study.notebooks / name for name in added if not (study.notebooks / name).exists()]
    return [_take(path) for path in (*absent, *due)]


def edited(study: Study) -> Iterator[Path]:
    """The edited notebooks of an earlier release whose successors are not yet beside them."""
    for path in (study.notebooks / name for name in EARLIER):
        beside = path.parent / BESIDE / path.name
        is_free = not beside.exists() or _is_outdated(beside)
        if successor_of(path) and not _is_outdated(path) and is_free:
            yield path


def put_beside(path: Path) -> Path:
    return _take(path.parent / BESIDE / path.name)


def successor_of(path: Path) -> Path | None:
    """This release's notebook of that name, if this one is of an earlier edition."""
    is_earlier = path.name in EARLIER and 0 < _edition(path) < _edition(_shipped(path))
    return _shipped(path) if is_earlier else None


def digest(notebook: dict[str, Any]) -> str:
    """Of all that a person can type or set. Running and saving a notebook leaves it the same."""
    cells = [
        (cell["cell_type"], "".join(cell["source"]), cell["metadata"].get("tags", []))
        for cell in notebook["cells"]
        if "".join(cell["source"]).strip()
    ]
    return hashlib.sha256(json.dumps([cells, is_private(notebook)]).encode()).hexdigest()[:16]


def _shipped(path: Path) -> Path:
    return published_files() / "notebooks" / path.name


def _take(path: Path) -> Path:
    write_atomically(path, _shipped(path).read_bytes())
    return path


def _is_outdated(path: Path) -> bool:
    """Whether it is an earlier release's, unedited, and this release has another."""
    try:
        own, shipped = (digest(json.loads(read_text(one))) for one in (path, _shipped(path)))
    except _NO_NOTEBOOK:
        return False
    return own in EARLIER[path.name] and own != shipped


def _edition(path: Path) -> int:
    try:
        return int(json.loads(read_text(path))["metadata"].get("rework", {}).get("edition", 1))
    except _NO_NOTEBOOK:
        return 0
