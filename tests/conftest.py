import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from rework.cli import rework as rework_command

sys.modules.setdefault("rfc3987_syntax", None)  # As `rework.reporting` does, but before nbformat.

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

IS_WINDOWS = sys.platform == "win32"
KEPT_VARIABLES = ("PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TMPDIR", "TEMP", "TMP", "CI")
KEPT_PREFIXES = ("PYTEST_", "REWORK_TEST_", "WINE")  # Wine keeps the user's name in a variable.


def pytest_runtest_setup(item):
    if IS_WINDOWS and (mark := item.get_closest_marker("posix")):
        pytest.skip(f"needs {mark.args[0]}")


@pytest.fixture(scope="session", autouse=True)
def cleaned_environment(tmp_path_factory):
    """Fixtures of any scope see neither the real home nor the real environment."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name not in KEPT_VARIABLES and not name.startswith(KEPT_PREFIXES):
                patch.delenv(name)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("MPLCONFIGDIR", str(tmp_path_factory.mktemp("matplotlib")))
        # Stand-ins that come first on the PATH keep tests from the real client and scheduler.
        guards = tmp_path_factory.mktemp("guards")
        clients = ("claude", "codex", "copilot", "opencode", "pi")
        for program in (*clients, "crontab", "launchctl", "systemctl"):
            script = f"#!/bin/sh\necho 'tests may not run the real {program}' >&2\nexit 127\n"
            (guards / program).write_text(script, encoding="utf-8")
            (guards / program).chmod(0o755)
            if IS_WINDOWS:
                (guards / f"{program}.cmd").write_text("@exit /b 127\n", encoding="utf-8")
        patch.setenv("PATH", f"{guards}{os.pathsep}{os.environ['PATH']}")
        use_home(patch, tmp_path_factory.mktemp("home"))
        yield


def use_home(patch, home):
    patch.setenv("HOME", str(home))
    patch.setenv("USERPROFILE", str(home))
    # On Windows, platformdirs asks the system, which would name the real personal study.
    patch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home / "AppData" / "Local"))
    patch.setenv("CLAUDE_CONFIG_DIR", str(home / ".claude"))


@pytest.fixture(autouse=True)
def home(cleaned_environment, tmp_path_factory, tmp_path, monkeypatch):
    """A scratch home of each test's own; the test starts in its `tmp_path`."""
    folder = tmp_path_factory.mktemp("home")
    use_home(monkeypatch, folder)
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture(scope="session")
def rework():
    """Runs the command in this process. It must succeed, unless `fails=True` says otherwise."""

    def run(*arguments, fails=False, input=None):
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(rework_command, words, input=input, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run


@pytest.fixture(scope="session")
def rework_process():
    """Runs the command in a process of its own, with further environment variables."""

    def run(*arguments, **variables):
        words = [sys.executable, "-m", "rework", *map(str, arguments)]
        return subprocess.run(words, capture_output=True, env=os.environ | variables, check=False)

    return run
