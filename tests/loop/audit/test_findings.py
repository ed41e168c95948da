"""The command's output, its history, and the life of a finding."""

import re
from datetime import UTC, datetime

import pytest

from rework.logs.invented import InventedLog
from rework.loop.audit.measure import read_history
from rework.loop.hooks.ending import recheck
from tests.loop.audit.setups import (
    FAILED,
    GREEN,
    RED,
    age,
    audit,
    log,
    open_findings,
    report,
    skill,
    write,
)

NO_FOLDER = "[markers]\nmin_turns = 1\ntargets = { a = 1 }\npending_file = 'config.toml/a.md'"


def test_green_is_one_line_and_leaves_the_setup_alone(setup):
    setup.add({"CLAUDE.md": "Be brief.\n"})
    before = setup.contents()
    assert re.fullmatch(
        r"Green: inject_bytes 10, agents_loaded 0; since [\d-]+ [\d:]+ "
        r"stopspam 0, frustration 0, toolerr 0; 10 B on disk\.\n",
        audit().output,
    )
    assert setup.contents() == before


def test_many_findings_flood_no_audit_and_are_acknowledged_by_kind(setup):
    setup.add({f"skills/{name}/SKILL.md": skill("Anything.") for name in "abcdefg"})
    (line,) = audit(code=GREEN).output.splitlines()
    assert line.endswith("skill:d:description, skill:e:description and 2 more.")
    assert "skills/g/SKILL.md" in audit("findings").output
    assert "skills/g/SKILL.md" in audit("--since", "2000-01-01").output
    setup.add({"CLAUDE.md": "a" * 50_000})
    assert "skills/e/SKILL.md\nskill: 2 more" in audit(code=RED).output
    audit("acknowledge", "skill")
    assert list(open_findings()) == ["inject_bytes"]


def test_a_missing_setup_gives_zeros_and_a_warning(home):
    assert "does not exist" in audit().stderr
    assert set(report(code=GREEN)["metrics"].values()) == {0}
    assert not (home / ".claude").exists()


@pytest.mark.parametrize("text", ["[audit]\ntoolerr = 'few'", "[notify]\nteams = 'x'", NO_FOLDER])
def test_a_bad_config_is_a_failure_that_uses_up_no_window(setup, text):
    setup.configure(text)
    setup.save(log().prompt("Go.").say("Done."))
    assert audit(code=FAILED).output.count("\n") == 1
    assert read_history(setup.state) == []


def test_a_variable_overrides_a_threshold(setup, monkeypatch):
    setup.add({"CLAUDE.md": "abc"})
    setup.configure("[audit]\ninject_bytes = 2")
    audit(code=RED)
    monkeypatch.setenv("REWORK_AUDIT_INJECT_BYTES", "3")
    audit(code=GREEN)


def test_collect_only_appends_to_the_history_and_does_no_more(setup):
    setup.add({"CLAUDE.md": "a" * 50_000, "skills/a/SKILL.md": skill("Anything.")})
    setup.configure("[notify]\nslack = 'not a URL'")
    assert [f["id"] for f in report("--collect-only", code=RED)["findings"]] == ["inject_bytes"]
    first = (setup.state.folder / "history.jsonl").read_bytes()
    audit("--collect-only", code=RED)
    assert (setup.state.folder / "history.jsonl").read_bytes().startswith(first)
    assert [run.occasion for run in read_history(setup.state)] == ["collect", "collect"]
    assert [path.name for path in setup.state.folder.glob("*.json*")] == ["history.jsonl"]


def test_an_acknowledged_breach_is_quiet_until_it_changes(setup):
    setup.add({"CLAUDE.md": "a" * 50_000})
    audit(code=RED)
    assert setup.state.open_findings() == 1
    audit("acknowledge", "inject_bytes")
    assert setup.state.open_findings() == 0
    [line] = audit(code=GREEN).output.splitlines()
    assert line.endswith("Acknowledged: inject_bytes.")
    assert report()["breaches"][0]["acknowledged"]
    assert "inject_bytes (acknowledged)" in audit("findings").output
    setup.add({"CLAUDE.md": "a" * 60_000})
    audit(code=RED)
    assert "No finding is named x" in audit("acknowledge", "x", code=FAILED).output


def test_a_long_run_of_zero_frustration_suggests_checking_the_phrases(setup, days_ago):
    setup.save(log(days=25).prompt("Thanks."))
    for days, is_suggested in ((22, False), (8, False), (0, True)):
        days_ago(days)
        assert ("phrases:frustration" in open_findings()) == is_suggested
    setup.save(log("s2", days=-0.5).prompt("wtf"))
    days_ago(-1)
    assert open_findings() == {}


def test_a_hooks_fault_is_shown_for_a_week_and_at_least_once(setup, days_ago):
    audit()
    setup.state.record_fault("guard", ValueError("a bad pattern"))
    days_ago(-30)
    audit("--collect-only")
    assert "1 × ValueError: a bad pattern" in audit().output
    assert open_findings() == {}


@pytest.mark.parametrize(
    ("description", "is_reported"),
    [
        ("Writes reports. Use when asked for a report.", True),
        ("Takes notes, and cannot format notebooks.", True),
        ("Writes reports. Do NOT use for short answers.", False),
        (">\n  Writes reports.\n  Not for slides.", False),
        ("Use when: asked. Skip when: a draft exists.", False),
        ("보고서를 씁니다. 짧은 답에는 사용하지 않습니다.", False),
        ("報告書を書く。短い回答には使わない。", False),
        ("Escreve relatórios. Use apenas quando pedirem um.", False),
        ("Deploys.\ndisable-model-invocation: true", False),
        *((f"Deploys.\ndisable-model-invocation: {yes}", False) for yes in ("Yes", "on", "1")),
        ("Deploys.\ndisable-model-invocation: no", True),
    ],
)
def test_a_skill_should_say_when_not_to_use_it(setup, description, is_reported):
    setup.add({"skills/a/SKILL.md": skill(description)})
    assert list(open_findings()) == ["skill:a:description"] * is_reported


def test_a_file_that_the_client_does_not_load_is_no_skill(setup):
    names = ("SKILL.md", "a/OLD-SKILL.md", "a/templates/SKILL.md")
    setup.add({f"skills/{name}": skill("Anything.") for name in names})
    assert open_findings() == {}


@pytest.mark.parametrize(("days", "is_stale"), [(89, False), (91, True)])
def test_a_skill_is_stale_when_none_of_its_files_was_touched(setup, days, is_stale):
    age(write(setup.folder / "skills/a/SKILL.md", skill("Not for slides.")), 200)
    age(write(setup.folder / "skills/a/run.py", ""), days)
    assert list(open_findings()) == ["skill:a:stale"] * is_stale


def test_a_recheck_resolves_a_skill_and_keeps_the_other_findings(setup):
    setup.add({"CLAUDE.md": "a" * 50_000, "skills/a/SKILL.md": skill("Anything.")})
    audit(code=RED)
    setup.add({"skills/a/SKILL.md": skill("Not for slides.")})
    recheck()
    assert [finding["id"] for finding in report("findings")] == ["inject_bytes"]
    assert len(read_history(setup.state)) == 1


def failing(times, days=1):
    session = log(f"s{days}", days).prompt("Go.")
    for _ in range(times):
        session.shell("make test", "Exit code 2", is_error=True)
    return session


def test_a_breach_outlasts_a_second_run_until_the_next_weekly_one(setup, days_ago):
    setup.configure("[audit]\ntoolerr = 1")
    setup.save(failing(2))
    (first,) = report(code=RED)["findings"]
    assert "Still open from an earlier audit: toolerr" in audit(code=GREEN).output
    third = report()
    assert third["breaches"] == []
    assert third["findings"][0]["evidence"] == first["evidence"]
    assert third["findings"][0]["summary"].endswith(first["summary"])
    days_ago(-6.9)
    assert open_findings() == {}


def test_a_projects_breach_outlasts_a_run_elsewhere_but_not_its_cure(setup, tmp_path, monkeypatch):
    write(tmp_path / "CLAUDE.md", "a" * 69_000)
    assert report(code=RED)["metrics"]["inject_bytes"] == 69_000
    monkeypatch.chdir(setup.home)
    assert report("--repair", code=GREEN)["project"] is None
    assert list(open_findings()) == ["inject_bytes"]
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "CLAUDE.md", "Short.")
    assert open_findings() == {}


def test_green_gives_the_top_causes_once_a_number_is_worth_a_look(setup):
    setup.add({"CLAUDE.md": "Be brief."})
    setup.save(failing(3))
    assert audit(code=GREEN).output.splitlines()[1:] == [
        "Top causes of inject_bytes (9 bytes of instructions load at the start of a session):",
        "  | 9 bytes: CLAUDE.md",
        "Top causes of toolerr (3 tool calls failed):",
        '  | 3 × "Bash: `make test …` failed", last at projects/shop/s1.jsonl:7',
    ]
    assert report()["causes"]["inject_bytes"] == ["9 bytes: CLAUDE.md"]


@pytest.mark.parametrize(
    ("window", "count"),
    [
        ("--since 2026-01-01 --until 2026-01-20", 2),
        ("--since 2026-01-20 --until 2026-01-20", 1),
        ("--since 2026-01-01 --until 2026-01-20T23:50", 1),
        ("--until 2026-01-21", 2),
        ("--since 0001-01-01 --until 9999-12-31", 3),
    ],
)
def test_until_ends_the_window_with_its_day(setup, window, count):
    for day, time in ((10, "12:00"), (20, "23:55"), (21, "00:05")):
        start = datetime.fromisoformat(f"2026-01-{day}T{time}").astimezone(UTC).isoformat()
        setup.save(InventedLog(f"s{day}", start=start).prompt("wtf"))
    assert report(*window.split())["metrics"]["frustration"] == count
    assert read_history(setup.state) == []


def test_a_window_cannot_end_before_it_begins(setup):
    assert "must come after" in audit("--since=2026-02-01", "--until=2026-01-01", code=2).output
