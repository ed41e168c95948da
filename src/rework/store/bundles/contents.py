"""bundle.json: the list of a bundle's files, which also gives the bundle its identity."""

import hashlib
from pathlib import Path

import msgspec
from msgspec import Struct

from rework.files import decode_versioned, read_text
from rework.store.allowlist import BUNDLE_FORMAT
from rework.study import Study

CONTENTS = "bundle.json"


class Contents(Struct):
    format: int
    is_example: bool  # Its sessions are invented.
    files: dict[str, str]  # The SHA-256 of each.

    def to_bytes(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self, order="deterministic")) + b"\n"

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:20]


def read_contents(folder: Path, name: object = None) -> Contents:
    """The contents of an unpacked bundle. Messages call it `name`."""
    text, what = read_text(folder / CONTENTS, "replace"), f"The bundle {name or folder}"
    return decode_versioned(text, Contents, BUNDLE_FORMAT, f"{what}'s {CONTENTS}", "get a new copy")


def file_digest(path: Path) -> str:
    if path.suffix == ".csv":  # A checkout with CRLF is no change.
        return hashlib.sha256(read_text(path, "replace").encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_whole(folder: Path) -> bool:
    return (folder / CONTENTS).exists() and all(
        (folder / name).exists() and file_digest(folder / name) == digest
        for name, digest in read_contents(folder).files.items()
    )


def tables_digest(study: Study) -> str | None:
    folder = study.tables
    return read_contents(folder).digest if (folder / CONTENTS).exists() else None
