import random
import shutil

import pytest

from rework.logs.invented import InventedLog
from rework.registration.founding import found_study, start_history
from rework.store.ingest import ingest
from rework.store.labels.files import save_labels
from rework.store.labels.label import Label
from rework.study import Study


def session(id, chance):
    """Four deliveries with replies. Untested work nearly always comes back, and tested hardly."""
    log, raised = InventedLog(id).prompt("Add a cart"), []
    for _ in range(4):
        log.edit("src/cart.py")
        if is_tested := chance.random() < 0.6:
            log.shell("pytest")
        log.say("Done.")
        if chance.random() < (0.1 if is_tested else 0.9):
            raised.append(log.prompt("That is wrong, it does not work").line)
        else:
            log.prompt("Now add a filter")
    points = {"discovery_line": raised[0], "rework_lines": tuple(raised)} if raised else {}
    return log.say("I will."), Label(id, "rework" if raised else "normal", **points)


@pytest.fixture(scope="package")
def _labelled(tmp_path_factory):
    root, chance = tmp_path_factory.mktemp("deliveries"), random.Random(1)
    study = found_study(root / "study")
    assert start_history(study) is None
    for person in ("ana", "bo"):
        logs, labels = zip(*(session(f"{person}-{n}", chance) for n in range(15)), strict=True)
        ingest(study, [log.save(root / person) for log in logs], contributor=person, workers=1)
        save_labels(study, labels)
    return study


@pytest.fixture
def study(_labelled, tmp_path, monkeypatch):
    """A new study with 120 labelled deliveries and nothing frozen, as the current folder."""
    monkeypatch.chdir(shutil.copytree(_labelled.root, tmp_path / "study"))
    return Study.find()
