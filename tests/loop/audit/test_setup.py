"""What loads at the start of a session."""

import re

import pytest

from rework.logs.claude.instructions import loaded_instructions
from rework.loop.audit.extensions import loaded_agents
from tests.loop.audit.setups import GREEN, RED, agent, open_findings, report, write
from tests.loop.hooks.driver import git, make_repository

CHAIN = {"CLAUDE.md": "@1.md"} | {f"{n}.md": f"@{n + 1}.md" for n in range(1, 7)}


@pytest.mark.parametrize(
    ("files", "loaded"),
    [
        ({"CLAUDE.md": "a", "feedback.md": "b", "rules/c.txt": "c"}, ["CLAUDE.md"]),
        ({"rules/a.md": "a", "rules/.old/b.md": "b"}, ["rules/a.md", "rules/.old/b.md"]),
        ({"rules/a.md": "---\npaths:\n  - src/**\n---\n@../b.md", "b.md": "b"}, ["b.md"]),
        (
            {"CLAUDE.md": "Read **@a.md**, then @b.md.", "a.md": "a", "b.md": "b"},
            ["CLAUDE.md", "a.md", "b.md"],
        ),
        ({"rules/a.md": "---\npaths: **/*.ts\n---\na"}, []),
        ({"rules/a.md": "---\r\npaths: [a]\r\n---\r\na".encode("utf-16")}, []),
        ({"rules/a.md": "---\ntitle: a\n---\npaths: a"}, ["rules/a.md"]),
        (
            {"CLAUDE.md": "See @d/a.md#top", "d/a.md": "@b.md", "d/b.md": "b", "b.md": "no"},
            ["CLAUDE.md", "d/a.md", "d/b.md"],
        ),
        ({"CLAUDE.md": "@~/.claude/a\\ b.md @gone.md", "a b.md": "a"}, ["CLAUDE.md", "a b.md"]),
        ({"CLAUDE.md": "@a.md @a.md", "a.md": "@CLAUDE.md"}, ["CLAUDE.md", "a.md"]),
        ({"CLAUDE.md": "`x @a.md ` me@a.md\n```\n@a.md\n```\n", "a.md": "a"}, ["CLAUDE.md"]),
        ({"CLAUDE.md": "a\n<!-- @a.md -->\n", "a.md": "a"}, ["CLAUDE.md"]),
        (CHAIN, ["CLAUDE.md", "1.md", "2.md", "3.md", "4.md"]),
        ({"CLAUDE.md": "a" * (4 * 2**20 + 1)}, []),
        ({"rules/a.md": "a", "settings.json": {"claudeMdExcludes": ["**/rules/*"]}}, []),
    ],
    ids=lambda value: str(value)[:40],
)
def test_which_instructions_load(setup, files, loaded):
    setup.add(files)
    assert list(loaded_instructions(setup.folder)) == [setup.folder / name for name in loaded]


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("한글\n", 7),
        ("---\ntitle: a\n---\nabc", 3),
        ("a\n<!-- long\nnote -->\nb", 3),
        ("```\n<!-- a -->\n```", 18),
        ("<!-- never closed", 17),
    ],
)
def test_bytes_are_those_that_reach_the_model(setup, text, size):
    setup.add({"CLAUDE.md": text})
    assert report()["metrics"]["inject_bytes"] == size


@pytest.mark.posix("links")
def test_links_are_followed_once(setup, tmp_path):
    write(tmp_path / "shared" / "a.md", "abc")
    setup.add({"rules/b.md": "b"})
    (setup.folder / "rules" / "shared").symlink_to(tmp_path / "shared")
    (setup.folder / "rules" / "again.md").symlink_to(tmp_path / "shared" / "a.md")
    (setup.folder / "rules" / "loop").symlink_to(setup.folder / "rules")
    (setup.folder / "rules" / "broken.md").symlink_to(tmp_path / "gone")
    assert report()["metrics"]["inject_bytes"] == 4


def test_a_project_adds_its_own_files_its_ancestors_and_its_memory(setup, monkeypatch):
    project = setup.home / "code" / "shop"
    memory = {"autoMemoryDirectory": str(setup.home / "memory")}
    setup.add({"CLAUDE.md": "1", "settings.json": memory})
    write(setup.home / "managed" / "CLAUDE.md", "2" * 2)
    write(project / "CLAUDE.local.md", "3" * 10)
    write(project.parent / "CLAUDE.md", "4" * 100)
    write(project / "src" / "CLAUDE.md", "on demand")
    write(project / "AGENTS.md", "only without a CLAUDE.md")
    write(project / ".claude" / "agents" / "a.md", agent("a"))
    write(setup.home / "memory" / "MEMORY.md", "line\n" * 300)
    monkeypatch.setenv("REWORK_AUDIT_PROJECT", str(project))
    metrics = report()["metrics"]
    assert (metrics["inject_bytes"], metrics["agents_loaded"]) == (1_113, 1)


def test_which_agents_load(setup):
    plugins = {name: [{"installPath": f"plugins/cache/m/{name}"}] for name in ("on@m", "off@m")}
    setup.add(
        {
            "agents/a.md": agent("a"),
            "agents/.old/a.md": agent("a"),
            "agents/deep/er/b.md": "---\nname: b\ndescription: Use: when <x>: y\n---\n",
            "agents/.old/c.md": agent("c"),
            "agents/README.md": "No header.",
            "agents/d.md": "---\nname: d\n---\n",
            "plugins/installed_plugins.json": {"version": 2, "plugins": plugins},
            "plugins/cache/m/on@m/agents/a.md": agent("a"),
            "plugins/cache/m/off@m/agents/a.md": agent("a"),
            "settings.json": {"enabledPlugins": {"on@m": True, "off@m": False}},
        }
    )
    assert {agent.name for agent in loaded_agents(setup.folder)} == {"a", "b", "c", "on@m:a"}
    assert open_findings()["agents:dot-folders"]["evidence"] == ["agents/.old/c.md"]


def test_a_breach_is_a_number_above_its_threshold_and_shows_its_evidence(setup):
    setup.add({"CLAUDE.md": "a" * 40_000} | {f"agents/{n}.md": agent(n) for n in range(60)})
    assert report(code=GREEN)["breaches"] == []
    setup.add({"rules/b.md": "b", "agents/.archive/x.md": agent("x")})
    assert {b["metric"]: b["evidence"] for b in report(code=RED)["breaches"]} == {
        "inject_bytes": ["40,000 bytes: CLAUDE.md", "1 bytes: rules/b.md"],
        "agents_loaded": [
            "60 in agents/",
            "1 in agents/.archive/",
            "in a dot-folder: agents/.archive/x.md",
        ],
    }


def test_without_a_claude_md_every_agents_md_above_counts(setup, tmp_path, monkeypatch):
    setup.add({"CLAUDE.md": "1"})
    for name, size in {"AGENTS.md": 10, "a/.claude/AGENTS.md": 100, "a/b/AGENTS.md": 1_000}.items():
        write(tmp_path / name, "a" * size)
    monkeypatch.chdir(tmp_path / "a")
    assert report()["metrics"]["inject_bytes"] == 111


def test_a_worktree_has_the_memory_of_its_repository(setup, tmp_path):
    make_repository(tmp_path / "shop")
    git("-C", "shop", "worktree", "add", tmp_path / "side")
    memory = f"projects/{re.sub('[^A-Za-z0-9]', '-', str(tmp_path / 'shop'))}/memory/MEMORY.md"
    setup.add({memory: "abc"})
    assert loaded_instructions(setup.folder, tmp_path / "side") == {setup.folder / memory: 3}
