"""Instruction files as they are, or as they would be after a change that is only drafted."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from markdown_it import MarkdownIt

from rework.files import decode_text, with_lf
from rework.logs.setup import MAX_FILE_BYTES, files_under, real

BLOCKS = MarkdownIt().disable("inline")  # Most of the time goes into spans, and few matter.
_MARKDOWN = MarkdownIt()
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s#])+)")


class Disk:
    """Reads each file once, and notes its path: what was made of it is stale once it changes."""

    def __init__(self, drafts: Mapping[Path, bytes | None] | None = None) -> None:
        self._drafts = {real(path): content for path, content in (drafts or {}).items()}
        self._contents: dict[Path, bytes | None] = {}

    @property
    def paths(self) -> list[Path]:
        return list(self._contents)

    def read(self, path: Path) -> bytes | None:
        """None where no client could load a file."""
        if path not in self._contents:
            self._contents[path] = self._read(path)
        return self._contents[path]

    def has(self, path: Path) -> bool:
        return self.read(path) is not None

    def text(self, path: Path) -> str:
        return with_lf(decode_text(self.read(path) or b"", "replace"))

    def first(self, paths: Iterable[Path]) -> Path | None:
        return next(filter(self.has, paths), None)

    def texts(self, paths: Iterable[Path]) -> dict[Path, str]:
        """Of those that say anything."""
        return {path: text for path in paths if (text := self.text(path)).strip()}

    def under(self, folder: Path, suffix: str) -> list[Path]:
        drafted = (path for path in self._drafts if path.is_relative_to(real(folder)))
        new = [path for path in drafted if path.suffix == suffix and not path.exists()]
        return [*files_under(folder, suffix), *new]

    def _read(self, path: Path) -> bytes | None:
        try:
            for drafted, content in self._drafts.items():
                if is_same_file(drafted, path):
                    return content if len(content or b"") <= MAX_FILE_BYTES else None
            is_loadable = path.is_file() and path.stat().st_size <= MAX_FILE_BYTES
            return path.read_bytes() if is_loadable else None
        except (OSError, ValueError):
            return None


def is_same_file(one: Path, other: Path) -> bool:
    """Through a symbolic or a hard link too, and whether or not it exists yet."""
    if os.path.exists(one) and os.path.exists(other):
        return one.samefile(other)
    return real(one) == real(other)


def folders_up_to_git_root(folder: Path, markers: tuple[str, ...] = (".git",)) -> list[Path]:
    """From the folder itself upward. Outside a repository, only the folder."""
    folders = [folder, *folder.parents]
    for count, each in enumerate(folders, 1):
        if any(os.path.exists(each / marker) for marker in markers):
            return folders[:count]
    return [folder]


def imports(text: str, folder: Path) -> list[Path]:
    """The paths that a text in this folder imports with `@path`, whether or not they exist."""
    prose = [b.content for b in BLOCKS.parse(text) if b.type == "inline"] if "@" in text else []
    blocks = [block for part in prose if "@" in part for block in _MARKDOWN.parseInline(part)]
    spans = [span for block in blocks for span in block.children or () if span.type == "text"]
    names = (name.replace("\\ ", " ") for span in spans for name in _IMPORT.findall(span.content))
    paths = (os.path.normpath(folder / os.path.expanduser(name)) for name in names)
    return list(map(_without_punctuation, paths))


def _without_punctuation(path: str) -> Path:
    """An import may end a sentence. Windows finds a file with a full stop after its name, too."""
    is_whole = os.path.exists(path) and not path.endswith(".")
    return Path(path if is_whole else path.rstrip(".,;:!?)"))
