"""What every run of a client has in common: its limits, and a folder that does not outlast it."""

import os
import secrets
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any, NamedTuple

from rework.errors import ReworkError
from rework.files import locked
from rework.logs.setup import real
from rework.masking import masked_line
from rework.model import keeper
from rework.signals import unwinding_on_signals

_PREFIX = "rework-run-"
_LOCK = "lock"
_LOOK_SECONDS = 0.2
_KEEPERS_GRACE = 2  # Seconds. The command gets to end its client first, and to say why.
# Out of reach of what a terminal sends to the command's process group.
_APART: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0),
}


class Run(NamedTuple):
    """Which client is to run, and how far."""

    table: str  # Where the user sets the rest.
    client: str
    model: str
    max_dollars: float
    max_seconds: float


class Reply(NamedTuple):
    text: str  # The client's last words.
    dollars: float = 0  # By its own estimate, if it makes one.
    tokens: int = 0  # If it reports these instead.


class Ending(NamedTuple):
    code: int
    stdout: str
    stderr: str


class ClientFailed(ReworkError):
    """The client gave no usable answer."""

    def __init__(self, message: str, dollars: float = 0) -> None:
        super().__init__(message)
        self.dollars = dollars


def excerpt(said: object) -> str:
    """Of what a client printed, for a message."""
    return masked_line(str(said), 200) or "no answer"


def failure(ending: Ending, said: object = None, dollars: float = 0) -> ClientFailed:
    why = excerpt(said or ending.stderr)
    return ClientFailed(f"The client failed with exit code {ending.code} ({why}).", dollars)


def find_client(client: str, table: str) -> Path:
    if not (found := shutil.which(os.path.expanduser(client))):
        raise ClientFailed(f"The client {client} was not found; set {table}.client.")
    return Path(found).absolute()


class Scratch:
    """A private folder. The client works in `folder`, and its own files go beside that."""

    def __init__(self, root: Path, to_keeper: IO[bytes], on_wait: Callable[[], object]) -> None:
        self.root, self.folder = root, root / "work"
        self._to_keeper, self._on_wait = to_keeper, on_wait
        self.folder.mkdir()

    def call(
        self, run: Run, arguments: Sequence[str], variables: Mapping[str, str], text: str = ""
    ) -> Ending:
        """Run the client to its end. What it is told and what it says get no name on the disk."""
        environment = {
            name: value
            for name, value in {**os.environ, **variables}.items()
            if not name.startswith("REWORK_NOTIFY_")
        }
        command = [str(find_client(run.client, run.table)), *arguments]
        with TemporaryFile(dir=self.root) as stdout, TemporaryFile(dir=self.root) as stderr:
            try:
                process = subprocess.Popen(
                    command, cwd=self.folder, env=environment, bufsize=0,
                    stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, **_APART,
                )  # fmt: skip
            except OSError as error:
                raise ClientFailed(f"The client could not start ({error.strerror}).") from None
            except ValueError as error:
                raise ClientFailed(
                    f"The client could not start ({error}); correct `env`."
                ) from None
            return Ending(self._await(process, run, text), _read(stdout), _read(stderr))

    def _await(self, process: "subprocess.Popen[bytes]", run: Run, text: str) -> int:
        deadline = time.monotonic() + run.max_seconds
        try:
            # The keeper hears of a client before that has anything to work on.
            self._to_keeper.write(b"%d %d\n" % (process.pid, run.max_seconds + _KEEPERS_GRACE))
            threading.Thread(target=_tell, args=(process.stdin, text), daemon=True).start()
            while (left := deadline - time.monotonic()) > 0:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(min(left, _LOOK_SECONDS))
                self._on_wait()
            raise ClientFailed(
                f"The client ran out of time after {run.max_seconds:g} s; "
                f"see {run.table}.max_seconds."
            )
        finally:  # Nothing that it started may write while its work is checked.
            if sys.platform != "win32" or process.poll() is None:
                keeper.end_tree(process.pid)
            process.kill()
            process.wait()
            with suppress(OSError):
                self._to_keeper.write(b"\n")


@contextmanager
def scratch(on_wait: Callable[[], object] = lambda: None) -> Iterator[Scratch]:
    """`on_wait` is called while a client runs, and may raise to end it."""
    temporary = real(Path(gettempdir()))
    _sweep(temporary)
    root = temporary / f"{_PREFIX}{secrets.token_hex(6)}"
    command = [sys.executable, "-IS", keeper.__file__, str(root)]
    with (
        unwinding_on_signals(),
        subprocess.Popen(
            command, cwd=temporary, bufsize=0, stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **_APART,
        ) as keeping,
    ):  # fmt: skip
        assert keeping.stdin
        root.mkdir(mode=0o700)
        try:
            with locked(root / _LOCK):
                yield Scratch(root, keeping.stdin, on_wait)
        finally:
            shutil.rmtree(root, ignore_errors=True)


def _sweep(temporary: Path) -> None:
    """Remove what runs have left whose keeper died with them, as in a power cut."""
    for root in temporary.glob(f"{_PREFIX}*"):
        with suppress(ReworkError, OSError):  # It is in use, or another user's.
            if not root.is_symlink() and (root / "work").is_dir():
                with locked(root / _LOCK, seconds=0):
                    pass
                shutil.rmtree(root)


def _tell(stdin: IO[bytes], text: str) -> None:
    with suppress(OSError), stdin, open(stdin.fileno(), "wb", closefd=False) as whole:
        whole.write(text.encode("utf-8", "replace"))


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode("utf-8", "replace")
