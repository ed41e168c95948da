"""Runs `claude -p` in one folder, with limited tools, turns, money and time."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rework.errors import ReworkError
from rework.files import read_text, write_atomically
from rework.logs.locations import config_folder
from rework.logs.setup import json_object
from rework.loop.audit.snapshot import LOGIN_SETTINGS, SETTINGS, json_bytes
from rework.masking import mask
from rework.signals import unwinding_on_signals
from rework.text import shorten

# The client deletes logs that are older than the period that it is told of.
_CARRIED_SETTINGS = (*LOGIN_SETTINGS, "model", "cleanupPeriodDays")


class RepairSettings(NamedTuple):
    """The table [repair]."""

    client: str = "claude"
    model: str = ""
    max_turns: int = 30
    max_dollars: float = 1.0
    max_seconds: float = 600


class Run(NamedTuple):
    """How the client is to run once."""

    table: str  # Where the user sets the next four.
    client: str
    model: str
    max_dollars: float
    max_seconds: float
    flags: tuple[str, ...]  # Its tools and turns.


class Reply(NamedTuple):
    text: str  # The client's last words.
    dollars: float  # By its own estimate.


class ClientFailed(ReworkError):
    """The client gave no usable answer."""

    def __init__(self, message: str, dollars: float = 0) -> None:
        super().__init__(message)
        self.dollars = dollars


def find_client(client: str, table: str) -> Path:
    if not (found := shutil.which(os.path.expanduser(client))):
        raise ClientFailed(f"The client {client} was not found; set {table}.client.")
    return Path(found).absolute()


@unwinding_on_signals()
def run_client(run: Run, setup: Path, folder: Path, prompt: str) -> Reply:
    """The client's own files go beside the folder, which should be private."""
    files = {name: folder.with_name(name) for name in ("settings", "stdin", "stdout", "stderr")}
    own = json_object(setup / SETTINGS) or {}
    carried = {key: own[key] for key in _CARRIED_SETTINGS if key in own}
    environment = _environment(carried.pop("env", None))
    write_atomically(files["settings"], json_bytes(carried), private=True)
    write_atomically(files["stdin"], prompt.encode("utf-8", "replace"))
    command = [
        str(find_client(run.client, run.table)),
        *("-p", "--output-format", "json", "--no-session-persistence"),
        # Without the user's settings, none of their allow rules opens a way out of the folder.
        *("--safe-mode", "--setting-sources", "", "--settings", str(files["settings"])),
        *("--strict-mcp-config", "--permission-mode", "dontAsk", *run.flags),
        *("--max-budget-usd", str(run.max_dollars)),
        *(("--model", run.model) if run.model else ()),
    ]
    code = _run(command, environment, folder, files, run)
    result = _result(read_text(files["stdout"], "replace"))
    dollars = cost if isinstance(cost := result.get("total_cost_usd"), int | float) else 0
    if code or result.get("subtype") != "success" or result.get("is_error"):
        said = (
            result.get("result") or result.get("subtype") or read_text(files["stderr"], "replace")
        )
        why = shorten(mask(str(said)), 200) or "no answer"
        raise ClientFailed(f"The client failed with exit code {code} ({why}).", dollars)
    return Reply(str(result.get("result") or ""), dollars)


def _environment(from_settings: object) -> dict[str, str]:
    """The settings' `env` may hold a key, so it reaches the client without touching the disk."""
    environment = dict(os.environ)
    if isinstance(from_settings, dict):
        environment |= {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in from_settings.items()
        }
    if environment.get("CLAUDE_CONFIG_DIR"):
        environment["CLAUDE_CONFIG_DIR"] = str(config_folder().absolute())
    return {k: v for k, v in environment.items() if not k.startswith("REWORK_NOTIFY_")}


def _run(
    command: list[str],
    environment: dict[str, str],
    folder: Path,
    files: dict[str, Path],
    run: Run,
) -> int:
    with (
        files["stdin"].open("rb") as stdin,
        files["stdout"].open("wb") as stdout,
        files["stderr"].open("wb") as stderr,
    ):
        try:
            process = subprocess.Popen(
                command, cwd=folder, env=environment, start_new_session=True,
                stdin=stdin, stdout=stdout, stderr=stderr,
            )  # fmt: skip
        except OSError as error:
            raise ClientFailed(f"The client could not start ({error.strerror}).") from None
        except ValueError as error:
            raise ClientFailed(f"The client could not start ({error}); correct `env`.") from None
    try:
        return process.wait(run.max_seconds)
    except subprocess.TimeoutExpired:
        raise ClientFailed(
            f"The client ran out of time after {run.max_seconds:g} s; see {run.table}.max_seconds."
        ) from None
    finally:
        _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End the client and all that it started, so that nothing writes while we check."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:  # npm's `claude` is a batch file, whose child is the client.
        with suppress(OSError):
            subprocess.run(["taskkill", "/f", "/t", "/pid", str(process.pid)], capture_output=True)
    process.kill()
    process.wait()


def _result(output: str) -> dict[str, Any]:
    with suppress(ValueError):
        result = json.loads(output)
        # With `verbose` on, the client lists every message, and the result comes last.
        result = result[-1] if isinstance(result, list) and result else result
        if isinstance(result, dict):
            return result
    return {}
