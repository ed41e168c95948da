"""A lesson's line goes where pi, OpenCode or Copilot CLI will be sent it, and hides nothing."""

import pytest

from rework.store.ingest import ingest
from rework.study import Study
from tests.logs.chats import FOLDER, CopilotSession, OpenCodeSession, PiSession

LINE = "Never edit an old migration."
COPILOT = ".github/copilot-instructions.md"


@pytest.mark.posix("a path that needs no escaping in JSON")
@pytest.mark.parametrize(
    ("session", "existing", "named", "written"),
    [
        (PiSession(), "CLAUDE.md", "CLAUDE.md", {"CLAUDE.md"}),
        (PiSession(), "AGENTS.md", "CLAUDE.md", {"AGENTS.md"}),
        (OpenCodeSession(version="1.14.0"), "CLAUDE.md", "CLAUDE.md", {"CLAUDE.md"}),
        (OpenCodeSession(version="1.14.0"), "CLAUDE.md", "AGENTS.md", {"CLAUDE.md"}),
        (OpenCodeSession(version="2.2.5"), "CLAUDE.md", "CLAUDE.md", {"AGENTS.md", "CLAUDE.md"}),
        (CopilotSession(), COPILOT, COPILOT, {COPILOT}),
    ],
)
def test_the_line_reaches_the_projects_client(rework, tmp_path, session, existing, named, written):
    project = tmp_path / "pottery"
    for folder in (".git", ".github"):
        (project / folder).mkdir(parents=True)
    (project / existing).write_text("# Pottery\n", encoding="utf-8")
    log = tmp_path / "log.jsonl"
    data = session.delivery("Fire it").delivery("Not the old migration").to_bytes()
    log.write_bytes(data.replace(FOLDER.encode(), bytes(project)))
    ingest(Study.create(tmp_path), [log])
    rework("lesson", "add", LINE, "--watch", "migration", "--to", project / named, "--yes")
    files = (path for path in project.rglob("*.md") if LINE in path.read_text(encoding="utf-8"))
    assert {path.relative_to(project).as_posix() for path in files} == written
