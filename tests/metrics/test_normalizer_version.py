"""A seal names the normalizer's version, so that version has to move with what metrics read."""

import hashlib
from pathlib import Path

from rework import phrases
from rework.files import read_toml
from rework.logs.events import NORMALIZER_VERSION
from rework.logs.invented import InventedLog
from rework.scoring.metrics.sandbox import RELATIONS
from rework.store.ingest import ingest
from rework.traces.candidates import POINTS
from tests.store.studies import new_study, rows

LINE = "total = sum(item.price for item in cart)"


def invented_logs():
    yield InventedLog("first").prompt("Add totals").write("src/cart.py", LINE).say("Done.")
    log = InventedLog("second", start="2026-01-06T09:00:00+00:00")
    log.prompt("Mend src/cart.py and `ui/`\nScope: src/**").read("src/cart.py", offset=5, limit=9)
    log.approved_plan("Change **tests/test_cart.py**").edit("src/cart.py", LINE, "total = 0")
    log.shell("cd ui && sed -i s/a/b/ Cart.tsx; pytest | tail", "1 failed").compact()
    log.rejected_edit("README.md", "Not that").shell("git commit -m x").say("Please try it.")
    yield log


def test_a_change_to_what_metrics_read_comes_with_a_new_version(tmp_path):
    study = new_study(tmp_path / "study")
    ingest(study, [log.save(tmp_path) for log in invented_logs()], contributor="ana")
    read = {
        name: rows(study, f"from (\n{sql.read_text(encoding='utf-8')}\n) order by all")
        for name, sql in RELATIONS.items()
    }
    assert all(read.values())
    digest = hashlib.sha256(repr(read).encode()).hexdigest()[:12]
    assert (NORMALIZER_VERSION, digest) == (4, "c472b7d17dc0")


def test_so_does_a_change_to_the_traces_that_a_rule_on_deliveries_reads():
    lists = sorted(Path(phrases.__file__).parent.glob("*.toml"))
    digest = hashlib.sha256(repr([POINTS, *map(read_toml, lists)]).encode()).hexdigest()[:12]
    assert (NORMALIZER_VERSION, digest) == (4, "35a4af3c3092")
