"""A label covers the lines that its giver saw."""

import json

from rework.store.ingest import ingest
from tests.metrics.scripts import write
from tests.registration.conftest import ASTRAY, END, STEADY


def test_a_session_that_goes_on_changes_no_figure_until_it_is_labelled_again(
    rework, labelled, tmp_path
):
    def scored(option):
        return json.loads(rework("score", "--exploratory", option).stdout)

    before = scored("--full")
    resumed = write(
        f"{STEADY}{END}; prompt go on; 40 read lib/c.py; {ASTRAY}", "fix src/a.py", "quiet"
    )
    ingest(labelled, [resumed.save(tmp_path)], contributor="logs")
    after = scored("--full")
    assert after["metrics"] == before["metrics"]
    assert after["cost"]["overall"] == before["cost"]["overall"]
    (sheet := tmp_path / "again.csv").write_bytes(b"session_id,label,lines_seen\nquiet,normal,999")
    rework("label", "--import", sheet)
    alerts = before["metrics"][0]["false_alerts"]["count"]
    assert scored("--json")["metrics"][0]["false_alerts"] == alerts + 1
