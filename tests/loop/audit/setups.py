"""Invented setups, and the audit command run on them."""

import json
import os
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from click.testing import CliRunner

from rework.cli import rework
from rework.logs.invented import InventedLog
from rework.loop.state import State

GREEN, FAILED, USAGE, RED = 0, 1, 2, 3
SECRET = "sk-ant-" + "invented0Key1" * 3


def write(path, content):
    if isinstance(content, dict):
        content = json.dumps(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def program(path, source):
    """An executable Python script. On Windows a batch file starts it, as npm's start programs."""
    if sys.platform == "win32":
        script = write(path.with_suffix(".py"), source)
        return write(path.with_suffix(".cmd"), f'@"{sys.executable}" -IS "{script}" %*\r\n')
    write(path, f"#!{sys.executable} -IS\n{source}").chmod(0o755)
    return path


@contextmanager
def files_of_at_most(size):
    """Writes fail as they do on a full disk: the first in part, and the next with an error."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def age(path, days):
    os.utime(path, (time.time() - days * 86_400,) * 2)


def agent(name, more=""):
    return f"---\nname: {name}\ndescription: Does {name} things.\n{more}---\nYou are {name}.\n"


def skill(description):
    return f"---\nname: a-skill\ndescription: {description}\n---\nSteps.\n"


def log(name="s1", days=1, **options):
    """A log that began so many days ago."""
    return InventedLog(name, start=(datetime.now(UTC) - timedelta(days)).isoformat(), **options)


def blocked(log, reason="Run the tests first."):
    return log.say("Done.").prompt(f"Stop hook feedback:\n{reason}", isMeta=True)


def audit(*arguments, code=GREEN):
    words = ["audit", *map(str, arguments)]
    result = CliRunner().invoke(rework, words, catch_exceptions=False)
    assert code is None or result.exit_code == code, result.output
    return result


def report(*arguments, code=None):
    return json.loads(audit(*arguments, "--json", code=code).stdout)


def open_findings(*arguments):
    return {f["id"]: f for f in report(*arguments)["findings"] if not f["acknowledged"]}


class Setup:
    def __init__(self, home):
        self.home = home
        self.folder = home / ".claude"
        self.folder.mkdir()

    @property
    def state(self):
        return State()

    def add(self, files):
        for name, content in files.items():
            write(self.folder / name, content)

    def save(self, *logs):
        return [log.save(self.folder / "projects" / "shop") for log in logs]

    def configure(self, text):
        return write(self.home / ".config" / "rework" / "config.toml", text)

    def contents(self):
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}
