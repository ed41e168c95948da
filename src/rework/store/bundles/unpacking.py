"""Copies a bundle's files out of a zip or a folder that someone else made."""

import lzma
import shutil
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path, PurePosixPath, PureWindowsPath

from rework.errors import ReworkError
from rework.store.allowlist import ALLOWED
from rework.store.bundles.contents import CONTENTS, LABEL_FILES, read_contents
from rework.store.labels.answers import ANSWERS_FILE
from rework.text import shorten

MAX_BYTES = 1 << 30  # Unpacked: some 300,000 sessions.
MAX_TEXT_BYTES = 64 << 20  # Of a label file.
_MAX_CONTENTS_BYTES = 1 << 20
_MAX_RATIO = 200  # Parquet is compressed already, so only filler shrinks this much in a zip.

TEXT_FILES = (*LABEL_FILES.values(), ANSWERS_FILE)
_FILES = (CONTENTS, *(f"{table}.parquet" for table in ALLOWED), *TEXT_FILES)


def refusal(bundle: Path, cause: str) -> ReworkError:
    return ReworkError(
        f"The bundle {bundle} was refused: {cause}. Nothing was changed; ask for a new "
        "`rework export`."
    )


def unpack(bundle: Path, draft: Path) -> None:
    """Only files of a bundle's own names are written, whatever names the source has."""
    if bundle.is_dir():
        files = [bundle / name for name in _FILES if (bundle / name).is_file()]
        _check_sizes(bundle, [(file.name, file.stat().st_size) for file in files])
        for file in files:
            shutil.copyfile(file, draft / file.name)
        return
    with bundle.open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                _unzip(bundle, archive, draft)
        except (
            zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError
        ) as error:  # fmt: skip
            raise refusal(bundle, f"it is damaged or no zip ({shorten(str(error), 100)})") from None


def _unzip(bundle: Path, archive: zipfile.ZipFile, draft: Path) -> None:
    members = []
    for member in archive.infolist():
        path = PureWindowsPath(member.filename)  # Takes either slash, and knows drives.
        if path.anchor or ".." in path.parts or member.external_attr >> 28 == 0o12:
            raise refusal(bundle, f"the path {shorten(member.filename, 80)!r} leads outside it")
        # Zipping it again by hand adds a folder, and on macOS some files.
        if not member.is_dir() and "__MACOSX" not in path.parts and path.name != ".DS_Store":
            members.append((PurePosixPath(*path.parts).name, member))
    names = [name for name, _ in members]
    _check_sizes(bundle, [(name, member.file_size) for name, member in members])
    if CONTENTS not in names:
        raise refusal(bundle, f"it has no {CONTENTS} (if it holds logs, unzip it first)")
    # The list comes first: a newer format may well have files that this release does not know.
    for name, member in sorted(members, key=lambda pair: pair[0] != CONTENTS):
        if name not in _FILES or names.count(name) > 1:
            raise refusal(bundle, f"it holds the unexpected file {shorten(name, 80)!r}")
        if member.file_size > max(member.compress_size * _MAX_RATIO, _MAX_CONTENTS_BYTES):
            raise refusal(bundle, f"{name} is too large for its packed size")
        # A member yields no more than its stated size.
        with archive.open(member) as source, (draft / name).open("wb") as copy:
            shutil.copyfileobj(source, copy)
        if name == CONTENTS:
            read_contents(draft, bundle)


def _check_sizes(bundle: Path, sizes: Collection[tuple[str, int]]) -> None:
    if sum(size for _, size in sizes) > MAX_BYTES:
        raise refusal(bundle, f"it is too large (the limit is {MAX_BYTES >> 20:,} MiB unpacked)")
    limits = {CONTENTS: _MAX_CONTENTS_BYTES} | dict.fromkeys(TEXT_FILES, MAX_TEXT_BYTES)
    for name, size in sizes:
        if size > limits.get(name, MAX_BYTES):
            raise refusal(bundle, f"{name} is too large (the limit is {limits[name] >> 20} MiB)")
