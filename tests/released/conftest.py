"""Studies and bundles as the releases wrote them. Never write them anew.

Their sessions are invented, and no evidence of anything. They are not marked as examples, which
could not be confirmatory.

study.zip (261851b) holds 18 sessions of two contributors. Both registrations are frozen, the first
is amended, the sessions are labelled, and `rework run` scores them.

second-study.zip (8145a7f) holds 26 sessions of one person. All three registrations are frozen, 18
sessions are labelled, a stand-in model suggests, the review's first 24 questions are answered, two
complaints are moved, two lessons are kept, and `rework score` records each result. The folder that
it was made in reads /invented in its private files.
"""

import shutil
import sys
from pathlib import Path

import pytest

from rework.logs.events import NORMALIZER_VERSION
from rework.study import Study


@pytest.fixture
def released(tmp_path, monkeypatch):
    """The study, as the current folder."""
    shutil.unpack_archive(Path(__file__).with_name("study.zip"), tmp_path / "released")
    monkeypatch.chdir(tmp_path / "released")
    return Study.find()


@pytest.fixture
def second_release(tmp_path, monkeypatch):
    """The study of 8145a7f, as the current folder."""
    shutil.unpack_archive(Path(__file__).with_name("second-study.zip"), tmp_path / "second")
    monkeypatch.chdir(tmp_path / "second")
    return Study.find()


def _set_normalizer(version):
    for name, module in list(sys.modules.items()):
        if name.startswith("rework.") and "NORMALIZER_VERSION" in vars(module):
            module.NORMALIZER_VERSION = version


@pytest.fixture
def next_normalizer():
    """As after an upgrade that raises the normalizer's version."""
    _set_normalizer(NORMALIZER_VERSION + 1)
    yield NORMALIZER_VERSION + 1
    _set_normalizer(NORMALIZER_VERSION)  # Also in the modules that the test was first to import.
