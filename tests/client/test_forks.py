"""The real Claude Code forks a session, and the work before the fork must stay its original's."""

import pytest

from rework.store.ingest import ingest
from tests.client.rig import call
from tests.store.studies import new_study, rows

pytestmark = pytest.mark.client


def test_an_original_that_goes_on_for_longer_keeps_its_cost(client, model, tmp_path, monkeypatch):
    (project := tmp_path / "pottery").mkdir()
    monkeypatch.chdir(project)
    model.script("Fire the kiln", call("Write", file_path=str(project / "kiln.py"), content="1"))
    original = client.run("Fire the kiln")[-1]["session_id"]
    fork = client.run("Hotter", "--resume", original, "--fork-session")[-1]["session_id"]
    client.run("Cooler", "--resume", original)
    ingest(study := new_study(tmp_path / "study"), [client.config])
    steps = "select session_id, list(step order by step) from responses group by all"
    assert dict(rows(study, steps)) == {original: [1, 2, 3], fork: [3]}
