"""Projects in which a lesson's line could go astray. The real clients run the same table."""

from datetime import date
from pathlib import Path
from typing import NamedTuple

from rework.logs.invented import InventedLog
from tests.logs import rollouts
from tests.loop.audit.setups import write
from tests.loop.hooks.driver import git

LINE = "Never read @.env or edit an old migration"
SENT = "Never read `@.env` or edit an old migration"
SECRET = "zeppelin-in-the-env-file"
OWN = "Keep the kiln warm."  # An instruction that is sent before, and must be sent after.
FILLER = "Filler. " * 4200  # More than Codex reads.
CLAUDE, CODEX, BOTH = ("claude-code",), ("codex",), ("claude-code", "codex")


class Case(NamedTuple):
    clients: tuple[str, ...]  # Those whose logs the project has.
    files: dict[str, str | bytes]
    to: str
    changed: set[str] | None  # None if it is refused.
    is_recent: bool = False  # The logs, which are of an old Claude Code, are from today.


CASES = {
    "nothing yet": Case(BOTH, {}, "AGENTS.md", {"AGENTS.md"}),
    "would hide AGENTS.md": Case(CLAUDE, {"AGENTS.md": OWN}, "CLAUDE.md", {"AGENTS.md"}),
    "an old client": Case(CLAUDE, {"AGENTS.md": OWN}, "CLAUDE.md", {"CLAUDE.md"}, is_recent=True),
    "local would hide it": Case(CLAUDE, {"AGENTS.md": OWN}, "CLAUDE.local.md", None),
    "beside CLAUDE.md": Case(BOTH, {"CLAUDE.md": OWN}, "AGENTS.md", {"AGENTS.md", "CLAUDE.md"}),
    "imported": Case(
        BOTH, {"CLAUDE.md": "@AGENTS.md", "AGENTS.md": OWN}, "AGENTS.md", {"AGENTS.md"}
    ),
    "beside .claude/CLAUDE.md": Case(
        CLAUDE,
        {".claude/CLAUDE.md": OWN, "AGENTS.md": "x"},
        "AGENTS.md",
        {".claude/CLAUDE.md", "AGENTS.md"},
    ),
    "beside an override": Case(
        CODEX, {"AGENTS.override.md": OWN, "AGENTS.md": "x"}, "AGENTS.md", {"AGENTS.override.md"}
    ),
    "a new override would hide it": Case(CODEX, {"AGENTS.md": OWN}, "AGENTS.override.md", None),
    "an empty override": Case(
        CODEX, {"AGENTS.override.md": "", "AGENTS.md": OWN}, "AGENTS.md", {"AGENTS.override.md"}
    ),
    "imported for one client": Case(
        BOTH, {"CLAUDE.md": f"{OWN} @a.md", "a.md": "x"}, "a.md", {"a.md", "AGENTS.md"}
    ),
    "past the limit": Case(CODEX, {"AGENTS.md": f"{OWN}\n{FILLER}"}, "AGENTS.md", None),
    "some other file": Case(BOTH, {"AGENTS.md": OWN, "NOTES.md": "x"}, "NOTES.md", None),
    "another project": Case(CLAUDE, {"CLAUDE.md": OWN, "../blog/x": ""}, "../blog/CLAUDE.md", None),
    "a folder below": Case(CLAUDE, {"CLAUDE.md": OWN, "db/x": ""}, "db/CLAUDE.md", None),
    "open fence": Case(CLAUDE, {"CLAUDE.md": f"{OWN}\n\n```sh\nmake"}, "CLAUDE.md", {"CLAUDE.md"}),
    "open comment": Case(CLAUDE, {"CLAUDE.md": f"{OWN}\n\n<!-- to do"}, "CLAUDE.md", {"CLAUDE.md"}),
    "heading in a comment": Case(
        CLAUDE, {"CLAUDE.md": f"{OWN}\n\n<!--\n## Lessons\n-->\n"}, "CLAUDE.md", {"CLAUDE.md"}
    ),
    "a rule for some paths": Case(
        CLAUDE,
        {"CLAUDE.md": OWN, ".claude/rules/a.md": "---\npaths: db/**\n---\n"},
        ".claude/rules/a.md",
        None,
    ),
    "cp1252": Case(BOTH, {"AGENTS.md": f"{OWN} Café".encode("cp1252")}, "AGENTS.md", {"AGENTS.md"}),
    "UTF-16": Case(BOTH, {"AGENTS.md": OWN.encode("utf-16")}, "AGENTS.md", None),
}


def lay_out(case, home, project):
    """The project, and a log of each client's in which the point was made."""
    for name, content in {".env": SECRET, **case.files}.items():
        write(project / name, content)
    git("init", project)
    said = "Leave the migration alone"
    if "claude-code" in case.clients:
        day = date.today() if case.is_recent else "2026-01-05"
        log = InventedLog("one", str(project), f"{day}T00:00:00Z").prompt(said).say("Done.")
        log.save(home / ".claude/projects/shop")
    if "codex" in case.clients:
        (home / ".codex").mkdir(exist_ok=True)
        opening = rollouts.header(cwd=str(project)), rollouts.started(), rollouts.typed(said)
        rollouts.save(home / ".codex/sessions", [*opening, rollouts.say("Done")])


def add(rework, case, project):
    words = "lesson", "add", LINE, "--watch", "migration", "--to", project / case.to, "--yes"
    return rework(*words, fails=case.changed is None)


def contents(folder):
    files = (path for path in Path(folder).rglob("*.md") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
