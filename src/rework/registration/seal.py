"""The seal and the amendments: the hashes of a registration's files, and what was seen by then."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from rework.files import (
    decode_text,
    read_versioned,
    readable_json,
    with_lf,
    write_atomically,
)

SEAL_FORMAT = 1
SEAL = "seal.json"
AMENDMENTS = "amendments"

_LITTER = re.compile(
    # File managers and file systems.
    r"\.DS_Store|\._.*|Icon\r|Thumbs\.db|desktop\.ini|\.directory|.*:Zone\.Identifier|\.nfs\w+"
    # The folders of tools.
    r"|\.git|\.ipynb_checkpoints|\.virtual_documents|__pycache__|\.idea|\.vscode|\.obsidian"
    # Editors' backups, and the halves of a save.
    r"|.*~|.*\.(bak|orig|rej|tmp|crswap)|#.*#|.*___jb_\w+|\.goutputstream-.*"
    # The locks of Word, LibreOffice, Emacs, Vim and Kate.
    r"|~\$.*|\.~.*|\.#.*|\..*\.sw[a-p]|\..*\.kate-swp",
    re.IGNORECASE,
)
_AMENDMENT = re.compile(r"[0-9]{2,6}\.json")

Hashes = dict[str, str]  # SHA-256, by path within the registration.
Time = Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\Z")]


class Seal(Struct, frozen=True):
    format: int
    frozen_at: Time
    normalizer: int
    files: Hashes
    prior_knowledge: str  # In the person's words.
    seen: tuple[str, ...]  # Sessions whose metric values had been shown, beyond `seen.txt`.

    def __post_init__(self) -> None:
        datetime.fromisoformat(self.frozen_at)  # The pattern lets a 13th month pass.


class Amendment(Struct, frozen=True):
    format: int
    number: int  # From 1.
    amended_at: Time
    what: str
    why: str
    results_seen: bool
    changes: tuple[str, ...]  # What differed, as `rework verify` words it.
    follows: str  # The fingerprint of the seal and the amendments before this one.
    normalizer: int
    files: Hashes
    seen: tuple[str, ...]


Sealing = Seal | Amendment  # An amendment seals the files anew.


def is_seal(name: str) -> bool:
    folder, _, file = name.partition("/")
    return name == SEAL or (folder == AMENDMENTS and bool(_AMENDMENT.fullmatch(file)))


def is_litter(name: str) -> bool:
    return any(map(_LITTER.fullmatch, name.split("/")))


def is_sealed_file(name: str) -> bool:
    return not is_seal(name) and not is_litter(name)


def hash_content(data: bytes) -> str:
    """Equal for one text, whatever its line ends and Unicode encoding."""
    try:
        text = decode_text(data)
    except UnicodeDecodeError:
        return hashlib.sha256(data).hexdigest()
    return hashlib.sha256(with_lf(text).encode()).hexdigest()


def hash_files(folder: Path) -> Hashes:
    paths = {path.relative_to(folder).as_posix(): path for path in _files_under(folder)}
    names = sorted(filter(is_sealed_file, paths))
    return {name: hash_content(paths[name].read_bytes()) for name in names}


def _files_under(folder: Path) -> list[Path]:
    # A linked `metrics` folder is read when scoring, so it is hashed too.
    return [path for path in (*folder.rglob("*"), *folder.glob("metrics/*")) if path.is_file()]


def digest(files: Mapping[str, str]) -> str:
    """One hash for a set of files: that of their `sha256sum` listing."""
    listing = "".join(f"{files[name]}  {name}\n" for name in sorted(files))
    return hashlib.sha256(listing.encode("utf-8", "backslashreplace")).hexdigest()


def fingerprint(seals: Sequence[Sealing]) -> str:
    """Changes with any field of a seal or of its amendments."""
    return hashlib.sha256(msgspec.json.encode(seals, order="sorted")).hexdigest()


def fingerprints(seals: Sequence[Sealing]) -> set[str]:
    """Each that a registration has had: as it was frozen, and after each amendment."""
    return {fingerprint(seals[:count]) for count in range(1, len(seals) + 1)}


def composed(name: str) -> str:
    """One spelling of a name: macOS may store accents and Hangul decomposed, and git composed."""
    return unicodedata.normalize("NFC", name)


def differences(sealed: Mapping[str, str], found: Mapping[str, str]) -> list[str]:
    # An earlier release sealed some of what is now known for litter, such as a lock file.
    sealed, found = (
        {composed(name): hash for name, hash in files.items() if is_sealed_file(name)}
        for files in (sealed, found)
    )
    verbs = {(True, True): "changed", (True, False): "removed", (False, True): "added"}
    return [
        f"{name} was {verbs[name in sealed, name in found]}"
        for name in sorted({*sealed, *found})
        if sealed.get(name) != found.get(name)
    ]


def read_seals(folder: Path) -> list[Sealing]:
    """The seal, then the amendments in order. The last one is in force; a draft has none."""
    if not (folder / SEAL).is_file():
        return []
    paths = [path for path in folder.glob(f"{AMENDMENTS}/*") if _AMENDMENT.fullmatch(path.name)]
    paths.sort(key=lambda path: int(path.stem))
    amendments = (read_versioned(path, Amendment, SEAL_FORMAT) for path in paths)
    return [read_versioned(folder / SEAL, Seal, SEAL_FORMAT), *amendments]


def name_of(seal: Sealing) -> str:
    return SEAL if isinstance(seal, Seal) else f"{AMENDMENTS}/{seal.number:02}.json"


def write_seal(folder: Path, seal: Sealing) -> None:
    write_atomically(folder / name_of(seal), readable_json(seal))
