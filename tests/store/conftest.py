import pytest

from tests.store.studies import new_study


@pytest.fixture
def study(tmp_path, monkeypatch):
    """An empty study, which is the current folder."""
    study = new_study(tmp_path / "study")
    monkeypatch.chdir(study.root)
    return study


@pytest.fixture
def logs(tmp_path):
    """A folder for a contributor's logs."""
    (tmp_path / "ana").mkdir()
    return tmp_path / "ana"
