from functools import cache

import pytest

from rework.asking.digest import digest_of
from rework.asking.example import add_example
from rework.asking.sessions import Sessions
from rework.study import Study
from tests.asking.studies import copy_of, marked_up_log, study_of


@pytest.fixture(scope="session")
def example_template(tmp_path_factory):
    study = Study.create(tmp_path_factory.mktemp("example"), is_example=True)
    add_example(study)
    return study


@pytest.fixture
def example(example_template, tmp_path, monkeypatch):
    """The example study, unlabelled, as the current folder."""
    study = copy_of(example_template, tmp_path / "example")
    monkeypatch.chdir(study.root)
    return study


@pytest.fixture(scope="session")
def read_once(example_template):
    return Sessions(example_template), cache(digest_of)


@pytest.fixture
def quick_example(example, read_once, monkeypatch):
    """The example, whose dialogues share one reading of the store. Its labels are its own."""
    sessions, cached_digest_of = read_once
    monkeypatch.setattr("rework.asking.labeling.Sessions", lambda study: sessions)
    monkeypatch.setattr("rework.asking.labeling.digest_of", cached_digest_of)
    return example


@pytest.fixture(scope="session")
def marked_up(tmp_path_factory):
    """A study of one session that is full of markup. Tests share it, so none may label it."""
    return study_of(tmp_path_factory.mktemp("marked-up"), marked_up_log())
