"""The files of a setup: how to walk them, and how the client reads them."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from rework.files import read_text

MAX_FILE_BYTES = 4 * 2**20  # The client skips a larger instruction file.
_FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([^\s:#][^:\n]*):(.*(?:\n(?:[ \t-].*|$))*)", re.MULTILINE)


def files_under(folder: Path, suffix: str = "") -> Iterator[Path]:
    """Regular files in name order, dot-folders included. Links are followed once."""
    visited: set[str] = set()
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(set(subfolders) - {".git", "node_modules", "__pycache__"})
        paths = (Path(parent, name) for name in sorted(names) if name.endswith(suffix))
        yield from filter(os.path.isfile, paths)


def text_of(path: Path) -> str:
    """A file's text; none if the client could not load it either."""
    try:
        is_loadable = path.is_file() and path.stat().st_size <= MAX_FILE_BYTES
        return read_text(path, "replace") if is_loadable else ""
    except (OSError, ValueError):
        return ""


def json_object(path: Path) -> dict[str, Any] | None:
    """The object in a JSON file; None if there is none to be read."""
    try:
        value = json.loads(text_of(path))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def split_frontmatter(text: str) -> tuple[dict[str, Any], str]:
    """A Markdown file's fields, in which every plain value is text, and its body."""
    if not (match := _FRONTMATTER.match(text)):
        return {}, text
    try:
        fields = yaml.load(match[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        # The client forgives what people really write, such as a bare colon or glob in a value.
        fields = {key.strip(): value.strip() for key, value in _FIELD.findall(match[1])}
    return fields if isinstance(fields, dict) else {}, text[match.end() :]


def text_field(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    return value.strip() if isinstance(value, str) else ""


def name_in(setup: Path, path: Path) -> str:
    """A path as reports give it: relative if it is inside the setup."""
    return (path.relative_to(setup) if path.is_relative_to(setup) else path).as_posix()


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this survives a loop of links."""
    return Path(os.path.realpath(path))
