import shutil

import pytest

from rework.registration.founding import found_study, start_history
from rework.store.ingest import ingest
from rework.store.labels.files import save_labels
from rework.store.labels.label import Label
from rework.study import Study
from tests.metrics.scripts import write

ASTRAY = "12 read lib/secret_name.py; edit lib/b.py; say; prompt go on; 30 edit src/a.py"
STEADY = "12 edit src/a.py; say; prompt go on; 30 edit src/a.py"
END = "; say; prompt thanks; say"
# The first alert of contact_scope in ASTRAY is at step 10, line 21. Its second prompt is line 29.
SESSIONS = {
    "early": (ASTRAY, {"label": "rework", "cause_line": 1, "discovery_line": 29}),
    "late": (ASTRAY, {"label": "rework", "cause_line": 1, "discovery_line": 21}),
    "inherited": (ASTRAY, {"label": "rework", "cause_is_earlier": True, "discovery_line": 29}),
    "foreseen": (ASTRAY, {"label": "rework", "cause_line": 29, "discovery_line": 91}),
    "noisy": (ASTRAY, {"label": "normal"}),
    "quiet": (STEADY, {"label": "normal"}),
    "terse": ("45 edit src/a.py", {"label": "normal"}),
    "doubt": (STEADY, {"label": "unsure"}),
    "short": ("edit src/a.py", {"label": "normal"}),
    "unlabelled": (STEADY, None),
}


def _copy(source, tmp_path, monkeypatch):
    shutil.copytree(source.root, tmp_path / "study")
    monkeypatch.chdir(tmp_path / "study")
    return Study.find()


@pytest.fixture(scope="package")
def _new(tmp_path_factory):
    study = found_study(tmp_path_factory.mktemp("new") / "study")
    assert start_history(study) is None
    return study


@pytest.fixture(scope="package")
def _labelled(_new, tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    study = Study.find(shutil.copytree(_new.root, folder / "study"))
    for id, (script, _) in SESSIONS.items():
        write(script + END, "fix src/a.py", id).save(folder / "logs" / "projects" / "shop")
    ingest(study, [folder / "logs"], workers=1)
    save_labels(study, [Label(id, **answer) for id, (_, answer) in SESSIONS.items() if answer])
    return study


@pytest.fixture
def new(_new, tmp_path, monkeypatch):
    """A study as `rework init` leaves it, and the current folder."""
    return _copy(_new, tmp_path, monkeypatch)


@pytest.fixture
def labelled(_labelled, tmp_path, monkeypatch):
    """The same with SESSIONS ingested and labelled, and nothing frozen."""
    return _copy(_labelled, tmp_path, monkeypatch)
