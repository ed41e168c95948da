from pathlib import Path

import nbformat
import pytest

from rework.loop.audit.health import Health
from tests.loop.audit.setups import FAILED, audit, skill, write


@pytest.fixture
def five_weeks(setup, days_ago):
    setup.add({"skills/&lt/SKILL.md": skill("Anything."), "CLAUDE.md.bak": "a"})
    for week in range(5):
        days_ago(7 * (4 - week))
        setup.add({"CLAUDE.md": "a" * (20_000 + 6_000 * week)})
        audit(code=None)
    audit("clean", "--apply")
    return setup


def test_the_report_needs_an_audit(setup):
    assert "run `rework audit`" in audit("report", code=FAILED).output


def test_the_blocks_show_what_was_recorded(five_weeks):
    health = Health()
    assert "Over the threshold: inject_bytes." in health.latest().html
    assert f"those of {Path.cwd().name}." in health.latest().html
    assert "1 of 5 measurements had a breach" in health.trend().html
    assert all(f">{size},000<" in health.runs().html for size in (20, 26, 32, 38, 44))
    assert "skill:&amp;lt:description" in health.findings().html
    assert "44.0 kB" in health.disk().html
    assert "rework audit undo 1" in health.changes().html
    audit("undo")
    assert "rework audit undo 1" not in health.changes().html


def test_the_notebook_can_be_had_and_overwrites_nothing(setup, tmp_path):
    audit("report", "health.ipynb")
    cells = nbformat.read(tmp_path / "health.ipynb", 4).cells
    assert "health.trend()" in [cell.source for cell in cells]
    assert not any(cell.get("outputs") for cell in cells)
    audit("report", "health.ipynb", code=FAILED)


def test_the_report_overwrites_no_unrelated_file(setup, tmp_path):
    audit()
    notes = write(tmp_path / "notes.md", "Mine.")
    assert "no earlier health report" in audit("report", notes, code=FAILED).output
    assert notes.read_bytes() == b"Mine."


@pytest.mark.slow
def test_the_report_replaces_an_earlier_one(setup, tmp_path):
    audit()
    audit("report", "health.html")
    first = (tmp_path / "health.html").read_bytes()
    audit()
    audit("report", "health.html")
    assert (tmp_path / "health.html").read_bytes() != first
