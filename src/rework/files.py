"""Reading files as people save them, and writing files that a crash cannot leave half done."""

import codecs
import os
from pathlib import Path

from rework.errors import ReworkError

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from typing import Any


def encoding_of(head: bytes) -> str:
    """The Unicode encoding of a file that begins with these bytes."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # Without a mark, UTF-16 shows as a NUL beside each of the first two ASCII characters.
    nuls = [byte == 0 for byte in head[:4]]
    if nuls == [False, True, False, True]:
        return "utf-16-le"
    if nuls == [True, False, True, False]:
        return "utf-16-be"
    return "utf-8-sig"


def read_text(path: Path, errors: str = "strict") -> str:
    """A file's text with LF line ends, whether it has a BOM, CRLF or is UTF-16."""
    data = path.read_bytes()
    try:
        text = data.decode(encoding_of(data), errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ReworkError(f"{path} is not UTF-8 text (line {line}); save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> "dict[str, Any]":
    import tomllib  # Hooks import this module and are timed.

    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ReworkError(f"{path} is not valid TOML: {error}; correct it.") from None


def write_atomically(path: Path, content: str | bytes, *, private: bool = False) -> None:
    """Replace a file in one step. A private one is readable by its owner alone."""
    path = path.resolve()  # A symlinked file stays a link.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    try:
        with open(os.open(draft, flags, 0o600 if private else 0o666), "wb") as file:
            if not private and path.exists():
                draft.chmod(path.stat().st_mode)
            file.write(content.encode("utf-8") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def make_private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.chmod(0o700)
    return path
