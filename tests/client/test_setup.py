"""The audit's numbers, against what the real client sends to the model and logs."""

import json
import re

import pytest

from rework.logs.claude import instructions
from rework.logs.setup import real
from rework.loop.audit.extensions import loaded_agents
from tests.client.rig import call, say
from tests.loop.audit.setups import Setup, agent, report, write
from tests.loop.hooks.driver import git, make_repository

pytestmark = pytest.mark.client

IMPORTS = r"""
@1.md `@span.md` me@mail.md @a\ b.md#top @dot.md. @comma.md, @close.md)

**@bold.md** (@paren.md)

```
@fenced.md
```

    @indented.md

- @listed.txt

<!-- @comment.md -->

@a.png @rules/scoped-too.md @plain @a.json @a.pdf
"""
INSTRUCTIONS = {
    "CLAUDE.md": IMPORTS,
    **dict.fromkeys(("comma.md", "close.md", "plain", "a.json", "a.pdf"), ""),
    **{f"{n}.md": f"@{n + 1}.md" for n in range(1, 7)},
    **dict.fromkeys(("span.md", "mail.md", "a b.md", "dot.md", "bold.md", "paren.md"), ""),
    **dict.fromkeys(("fenced.md", "indented.md", "listed.txt", "comment.md", "a.png"), ""),
    "feedback.md": "",
    "rules/plain.md": "",
    "rules/.old/hidden.md": "",
    "rules/excluded.md": "",
    "rules/scoped.md": "---\npaths:\n  - src/**\n---\n@../from-scoped.md",
    "from-scoped.md": "",
    "rules/bare.md": "---\npaths: **/*.ts\n---\n",
    "rules/everywhere.md": "---\npaths: ['**']\n---\n",
    "rules/empty.md": "---\npaths:\n---\n",
    "rules/globs.md": "---\nglobs: src/**\n---\n",
    "rules/importer.md": "@../scoped-import.md",
    "rules/scoped-too.md": "---\npaths: src/**\n---\n",
    "rules/header.md": "---\ntitle: a @../headed.md\n---\n",
    "headed.md": "",
    "scoped-import.md": "---\npaths: src/**\n---\n",
}
AGENTS = {
    "agents/a.md": agent("agent-plain"),
    "agents/.old/b.md": agent("agent-hidden"),
    "agents/deep/er/c.md": "---\nname: agent-colon\ndescription: Use when: a <b>: c\n---\nWork.",
    "agents/d.md": "---\nname: agent-undescribed\n---\nWork.",
    "agents/agent-unnamed.md": "---\ndescription: Works.\n---\nWork.",
}


def test_the_audit_counts_what_reaches_the_model(client, model, home, tmp_path, monkeypatch):
    monkeypatch.setattr(instructions, "MANAGED_FOLDER", home / "managed")
    setup, project = Setup(home), real(tmp_path)
    memory = setup.folder / "projects" / re.sub(r"\W|_", "-", str(project)) / "memory/MEMORY.md"
    files = {setup.folder / name: text for name, text in INSTRUCTIONS.items()}
    own = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/rules/a.md", "src/CLAUDE.md")
    files |= dict.fromkeys([memory, *(project / name for name in own)], "")
    tokens = {path: f"token{number}end" for number, path in enumerate(files)}
    for path, text in files.items():
        write(path, f"{text}\n\n{tokens[path]}\n")
    setup.add(AGENTS | {"settings.json": {"claudeMdExcludes": ["**/excluded.md"]}})

    client.run("Hello there.")

    sent = json.dumps(model.requests_of("Hello there.")[0])
    counted = instructions.loaded_instructions(setup.folder, project)
    reached = {path for path, token in tokens.items() if token in sent}
    assert (set(counted) - reached, reached - set(counted)) == (set(), set())
    names = set(re.findall(r"agent-(?:plain|hidden|colon|undescribed|unnamed)", sent))
    assert {agent.name for agent in loaded_agents(setup.folder, project)} == names


@pytest.mark.parametrize(
    "block", ["echo No. >&2; exit 2", """echo '{"decision": "block", "reason": "No."}'"""]
)
def test_the_audit_counts_each_block_and_failure_once(client, model, home, block):
    hook = {"type": "command", "command": f"grep -q 'stop_hook_active.:true' || {{ {block}; }}"}
    broken = {"type": "command", "command": "exit 1"}
    Setup(home).add({"settings.json": {"hooks": {"Stop": [{"hooks": [hook, broken]}]}}})
    bait = call("Bash", command="echo 'Stop hook feedback:'; echo 'you broke it'")
    model.script("Hello there.", call("Bash", command="exit 3"), bait, say("Done."))
    client.run("Hello there.")
    metrics = report()["metrics"]
    assert (metrics["stopspam"], metrics["frustration"], metrics["toolerr"]) == (1, 0, 1)


def test_a_worktree_without_a_claude_md_is_counted_as_it_loads(
    client, model, home, tmp_path, monkeypatch
):
    monkeypatch.setattr(instructions, "MANAGED_FOLDER", home / "managed")
    setup, main, side = Setup(home), real(tmp_path) / "shop", real(home) / "code" / "side"
    make_repository(main)
    git("-C", main, "worktree", "add", side)
    files = [setup.folder / "CLAUDE.md"]
    for folder in (main, side, side.parent, home):
        files += [folder / "AGENTS.md", folder / ".claude/AGENTS.md"]
        files.append(
            setup.folder / "projects" / re.sub(r"\W|_", "-", str(folder)) / "memory/MEMORY.md"
        )
    tokens = {write(path, f"token{n}end"): f"token{n}end" for n, path in enumerate(files)}
    monkeypatch.chdir(side)

    client.run("Hello there.")

    sent = json.dumps(model.requests_of("Hello there.")[0])
    reached = {path for path, token in tokens.items() if token in sent}
    assert set(instructions.loaded_instructions(setup.folder, side)) == reached
