"""study.zip and bundle.zip are as the first release wrote them. Never write them anew.

The study holds 18 invented sessions of two contributors, and is no evidence of anything. It is not
marked as an example, which could not be confirmatory. Its history: both registrations are frozen,
the first is amended, the sessions are labelled, and `rework run` scores them.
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
