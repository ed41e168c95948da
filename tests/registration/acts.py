"""What a person does to a study, without the cost of scoring it."""

import subprocess

from rework.logs.events import NORMALIZER_VERSION
from rework.registration import freezing
from rework.registration.standing import enter_showing, standing_of
from rework.registration.trail import read_trail


def git(study, *words):
    identity = ["-c", "user.name=Kim", "-c", "user.email=kim@example.org"]
    command = ["git", "-C", str(study.root), *identity, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def commit(study):
    git(study, "add", "-A")
    git(study, "commit", "--allow-empty", "-m", "Work")


def first(study):
    return study.registrations / "01-replication"


def trail(study, folder=None):
    return read_trail(study, folder or first(study))


def freeze(study, folder=None):
    return freezing.freeze(study, trail(study, folder), "")


def amend(study):
    return freezing.amend(study, trail(study), "the plan", "a typo", results_seen=False)


def change(study, name="plan.md", old="", new="# More\n"):
    path = first(study) / name
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def show(study, *sessions, folder=None, labels=None):
    """Show these sessions' values, and give their standing."""
    labels = labels or dict.fromkeys(sessions, "normal")
    shown = enter_showing(study, trail(study, folder), list(sessions), labels)
    return standing_of(study, shown, dict.fromkeys(sessions, NORMALIZER_VERSION), labels)
