"""The weekly job, on Sunday at 08:30, for launchd, a systemd user timer or cron."""

import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from rework.errors import ReworkError
from rework.files import folder_from, write_atomically
from rework.logs.clients import CLIENTS
from rework.loop.state import State
from rework.text import shorten

_USUAL_PATH = ("/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin")
# The job must find the same files as the shell that installed it. Webhook URLs stay out of it.
_PLACES = (
    *(variable for client in CLIENTS.values() for variable in client.variables),
    *("CLAUDE_CODE_PLUGIN_CACHE_DIR", "XDG_DATA_HOME", "XDG_STATE_HOME"),
    *("REWORK_CONFIG", "REWORK_STATE_DIR"),
)
_OVERRIDES = ("REWORK_AUDIT_", "REWORK_FEED_", "REWORK_HOOKS_", "REWORK_MARKERS_", "REWORK_REPAIR_")


@dataclass(frozen=True)
class Job:
    name: str  # One for each setup.
    arguments: list[str]
    environment: dict[str, str]
    log: Path


def weekly_job(state: State, study: Path | None = None, client: Path | None = None) -> Job:
    """The job of this setup. With a client, it repairs."""
    arguments = [sys.executable, "-P", "-m", "rework", "audit", "weekly"]
    environment = {name: text for name, text in os.environ.items() if name.startswith(_OVERRIDES)}
    for name in _PLACES:
        if place := os.environ.get(name):
            environment[name] = str(Path(place).expanduser().absolute())
    programs = [sys.executable, shutil.which("git")]
    if study:
        arguments += ["--study", str(study)]
    if client:
        arguments.append("--repair")
        environment["REWORK_REPAIR_CLIENT"] = str(client)
        programs += [str(client), shutil.which("node")]
    folders = [str(Path(program).absolute().parent) for program in programs if program]
    environment["PATH"] = os.pathsep.join(dict.fromkeys([*folders, *_USUAL_PATH]))
    log = state.folder / "weekly.log"
    if not "".join([*arguments, *environment.values(), str(log)]).isprintable():
        raise ReworkError("A path of the job holds a control character; rename it.")
    return Job(f"rework-audit-{state.folder.name[-8:]}", arguments, environment, log)


class Launchd:
    caveat = "The job runs while you are logged in. A Mac that is off on Sunday misses the week."

    def files(self, job: Job) -> dict[Path, str]:
        agent = {
            "Label": job.name,
            "ProgramArguments": job.arguments,
            "EnvironmentVariables": job.environment,
            "StartCalendarInterval": {"Weekday": 0, "Hour": 8, "Minute": 30},
            "RunAtLoad": False,
            "StandardOutPath": str(job.log),
            "StandardErrorPath": str(job.log),
        }
        path = Path.home() / "Library" / "LaunchAgents" / f"{job.name}.plist"
        return {path: plistlib.dumps(agent).decode()}

    def text(self, job: Job) -> str:
        return "".join(self.files(job).values())

    def install(self, job: Job) -> None:
        self.remove(job)
        (path,) = self.files(job)
        _load(self.files(job), ["launchctl", "bootstrap", f"gui/{os.getuid()}", str(path)])

    def remove(self, job: Job) -> bool:
        return _unload(self.files(job), ["launchctl", "bootout", f"gui/{os.getuid()}/{job.name}"])


class Systemd:
    caveat = (
        "The timer stops while you are logged out, and catches up at your next login; "
        "`loginctl enable-linger` keeps it running."
    )

    def files(self, job: Job) -> dict[Path, str]:
        command = " ".join(_quoted(word.replace("$", "$$")) for word in job.arguments)
        service = [
            "[Unit]",
            "Description=Weekly audit of the Claude Code setup",
            "",
            "[Service]",
            "Type=oneshot",
            *(f"Environment={_quoted(f'{name}={text}')}" for name, text in job.environment.items()),
            f"ExecStart={command}",
            "SuccessExitStatus=3",  # Red is a result, not a failure.
            f"StandardOutput=append:{str(job.log).replace('%', '%%')}",
        ]
        timer = [*service[:3], "[Timer]", "OnCalendar=Sun *-*-* 08:30:00", "Persistent=true", ""]
        timer += ["[Install]", "WantedBy=timers.target"]
        configs = folder_from("XDG_CONFIG_HOME", "~/.config")
        return {
            configs / "systemd" / "user" / f"{job.name}.{kind}": "\n".join(lines) + "\n"
            for kind, lines in (("service", service), ("timer", timer))
        }

    def text(self, job: Job) -> str:
        return "\n".join(f"# {path}\n{text}" for path, text in self.files(job).items())

    def install(self, job: Job) -> None:
        reload = ["systemctl", "--user", "daemon-reload"]
        _load(self.files(job), reload, ["systemctl", "--user", "enable", "--now", self._timer(job)])

    def remove(self, job: Job) -> bool:
        stop = ["systemctl", "--user", "disable", "--now", self._timer(job)]
        if was_installed := _unload(self.files(job), stop):
            _run(["systemctl", "--user", "daemon-reload"], check=False)
        return was_installed

    def _timer(self, job: Job) -> str:
        return f"{job.name}.timer"


class Cron:
    caveat = "A machine that is off or asleep on Sunday at 08:30 misses the week."

    def text(self, job: Job) -> str:
        variables = [f"{name}={text}" for name, text in job.environment.items()]
        words = ["/usr/bin/env", *variables, *job.arguments]
        command = f"{' '.join(map(_cron_word, words))} >>{_cron_word(str(job.log))} 2>&1"
        return f"30 8 * * 0 {command} # {job.name}\n"

    def install(self, job: Job) -> None:
        self._write([*self._others(job, self._lines()), os.fsencode(self.text(job).rstrip())])

    def remove(self, job: Job) -> bool:
        lines = self._lines()
        if (others := self._others(job, lines)) != lines:
            self._write(others)
        return others != lines

    def _lines(self) -> list[bytes]:
        listing = _run(["crontab", "-l"], check=False)
        # Any other failure must not pass for an empty table, which we would then write back.
        is_absent = b"no crontab" in listing.stderr or b"No such file" in listing.stderr
        if listing.returncode and not is_absent:
            raise _failure(listing)
        return listing.stdout.removesuffix(b"\n").split(b"\n") if listing.stdout else []

    def _others(self, job: Job, lines: list[bytes]) -> list[bytes]:
        return [line for line in lines if not line.rstrip().endswith(f"# {job.name}".encode())]

    def _write(self, lines: list[bytes]) -> None:
        _run(["crontab", "-"], input=b"".join(line + b"\n" for line in lines))


def scheduler(name: str | None, job: Job) -> Launchd | Systemd | Cron:
    """The scheduler of this name, or else this system's own."""
    if sys.platform == "win32":
        study = [] if "--study" in job.arguments else ["--study", "DIR"]
        raise ReworkError(
            f"On Windows, give Task Scheduler `{subprocess.list2cmdline(job.arguments + study)}`; "
            "--study names the study that keeps your logs."
        )
    if name == "launchd" or (not name and sys.platform == "darwin"):
        return Launchd()
    if name == "systemd" or (not name and Path("/run/systemd/system").is_dir()):
        return Systemd()
    return Cron()


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _cron_word(word: str) -> str:
    """Cron ends a command at a bare %. Outside quotes, `\\%` is right for every cron."""
    return "\\%".join(map(shlex.quote, word.split("%")))


def _load(files: dict[Path, str], *commands: list[str]) -> None:
    try:
        for path, text in files.items():
            write_atomically(path, text)
        for command in commands:
            _run(command)
    except (ReworkError, OSError):
        for path in files:
            path.unlink(missing_ok=True)
        raise


def _unload(files: dict[Path, str], command: list[str]) -> bool:
    present = [path for path in files if path.exists()]
    if present:
        _run(command, check=False)  # It fails for a job that is not loaded.
    for path in present:
        path.unlink()
    return bool(present)


def _run(
    command: list[str], *, input: bytes = b"", check: bool = True
) -> subprocess.CompletedProcess[bytes]:
    if not shutil.which(command[0]):
        raise ReworkError(f"{command[0]} is not on the PATH; choose another --scheduler.")
    environment = os.environ | {"LC_ALL": "C"}
    done = subprocess.run(command, input=input, env=environment, capture_output=True, check=False)
    if check and done.returncode:
        raise _failure(done)
    return done


def _failure(done: subprocess.CompletedProcess[bytes]) -> ReworkError:
    said = shorten(done.stderr.decode(errors="replace"), 200)
    return ReworkError(
        f"`{shlex.join(done.args)}` failed ({said}); correct that, or choose another --scheduler."
    )
