"""Reading files as people save them, and writing files that a crash cannot leave half done."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rework.errors import ReworkError, require_format

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    import re
    from typing import Any, TypeVar

    Shape = TypeVar("Shape")

_PAUSES = (0.01, 0.02, 0.05, 0.1, *[0.2] * 24)  # About five seconds in all.


def folder_from(variable: str, default: str | Path) -> Path:
    """A folder that a variable of the environment can move."""
    return Path(os.environ.get(variable) or default).expanduser()


def encoding_of(head: bytes) -> str:
    """The Unicode encoding of a file that begins with these bytes."""
    # A run of NULs is what a crash leaves in a UTF-8 file, and no sign of UTF-32.
    return "utf-8" if b"\0\0\0" in head[:4] else json.detect_encoding(head)


def decode_text(data: bytes, errors: str = "strict") -> str:
    """The text of UTF-8, UTF-16 or UTF-32 bytes, without a byte order mark."""
    return data.decode(encoding_of(data), errors)


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, errors: str = "strict") -> str:
    """A file's text with LF line ends, whether it has a BOM, CRLF or is UTF-16."""
    data = path.read_bytes()
    try:
        text = decode_text(data, errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ReworkError(f"{path} is not UTF-8 text (line {line}); save it as UTF-8.") from None
    return with_lf(text)


def read_toml(path: Path) -> "dict[str, Any]":
    import tomllib  # Hooks import this module and are timed.

    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ReworkError(f"{path} is not valid TOML: {error}; correct it.") from None


def read_versioned(
    path: Path, shape: "type[Shape]", version: int, mend: str = "restore it from git"
) -> "Shape":
    """A JSON or TOML file whose key `format` is at most `version`. An error ends in `mend`."""
    content = read_toml(path) if path.suffix == ".toml" else read_text(path)
    return decode_versioned(content, shape, version, str(path), mend)


def decode_versioned(
    content: "str | bytes | dict[str, Any]",
    shape: "type[Shape]",
    version: int,
    source: str,
    mend: str = "restore it from git",
) -> "Shape":
    """JSON, or a table already read. A newer format is named as such, whatever it holds."""
    import msgspec  # Hooks import this module and are timed.

    try:
        if isinstance(content, dict):
            require_format(source, content.get("format"), version)
            return msgspec.convert(content, shape)
        found = msgspec.json.decode(content, type=dict[str, msgspec.Raw]).get("format", b"null")
        require_format(source, msgspec.json.decode(found), version)
        return msgspec.json.decode(content, type=shape)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise ReworkError(f"{source} is damaged ({error}); {mend}.") from None


def readable_json(value: object) -> bytes:
    """Indented, for a file that git keeps and people read."""
    import msgspec  # Hooks import this module and are timed.

    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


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
        replace_file(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def refuse_unrelated(path: Path, what: str, opening: "re.Pattern[str]") -> None:
    """A page that is written again may replace an earlier `what` of ours, and nothing else."""
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(4_000).decode("utf-8-sig", "replace")
        if not head or opening.match(head):
            return
    raise ReworkError(f"{path} exists and is no earlier {what}; name another file, or delete it.")


def replace_file(draft: Path, path: Path) -> None:
    """Rename over a file. Windows refuses while another process reads either, so this waits."""
    for pause in _PAUSES if sys.platform == "win32" else ():
        try:
            return os.replace(draft, path)
        except PermissionError:
            time.sleep(pause)
    return os.replace(draft, path)


def make_private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.chmod(0o700)
    return path


@contextmanager
def locked(
    path: Path, seconds: float = -1, on_wait: Callable[[], object] | None = None
) -> Iterator[None]:
    """Hold a lock file, waiting for ever unless `seconds` is given. A thread may nest it."""
    from filelock import FileLock, Timeout  # Hooks import this module and are timed.

    lock = FileLock(path, mode=0o600, is_singleton=True)
    try:
        lock.acquire(0 if on_wait else seconds)
    except Timeout:
        if not on_wait:
            raise ReworkError(f"Another run holds {path}; wait for it to end.") from None
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def sql_of(package: str, name: str) -> str:
    """The query `sql/NAME.sql` of one of our packages, such as "store"."""
    return (Path(__file__).parent / package / "sql" / f"{name}.sql").read_text(encoding="utf-8")
