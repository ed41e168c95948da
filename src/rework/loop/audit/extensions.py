"""The agents that load in every session, and skills that are vague or that nobody keeps up."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from rework.logs.claude.instructions import settings_for
from rework.logs.setup import files_under, name_in, split_frontmatter, text_field, text_of
from rework.loop.audit.findings import Finding, fingerprint_of
from rework.loop.audit.leftovers import installed_plugins

_TRUE = ("true", "yes", "on", "1")
_WHEN_NOT = re.compile(
    r"""
    \b(?:not|never|don['’]t|shouldn['’]t)\s+(?:be\s+|to\s+)?
        (?:use|used|trigger|triggered|invoke|invoked|activate|apply|load|run|for|when|if)\b
    | \bnot\s+(?:intended|meant|suitable|suited|needed|appropriate|designed)\b
    | \b(?:skip|avoid)\s+(?:it\s+|this\s+(?:skill\s+)?)?(?:using|for|when|if)\b | \bskip:
    | \b(?:unless|except)\b | \bonly\s+(?:use\s+)?(?:when|if)\b | \buse\b[^.]{0,60}\binstead\b
    | (?:사용하|쓰|적용하|호출하)지\s*(?:않|마|말) | 제외 | 사용\s*금지 | 때만
    | 使わな | (?:使用|利用|適用|起動)しな | 対象外 | 除く | 場合のみ
    | 不要(?:使?用|在) | 不适用 | 不適用 | 请?勿用 | 不用[于於] | [仅僅]在
    | \b(?:exceto|(?:apenas|somente|só)\s+(?:quando|se))\b
    | \b(?:no|não)\s+(?:lo\s+)?(?:usar|uses?|utilizar|utilices?)\b
    | \bне\s+(?:использ|примен|для\b)
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Agent(NamedTuple):
    name: str
    path: Path
    is_in_dot_folder: bool  # As in `agents/.archive/`, which does not keep it from loading.


def loaded_agents(setup: Path, project: Path | None = None) -> list[Agent]:
    """One agent for each name: the user's, a project's and those of the enabled plugins."""
    folders = [("", setup)]
    if project:
        folders.insert(0, ("", project / ".claude"))
    enabled = settings_for(setup, project).get("enabledPlugins")
    for plugin, paths in (installed_plugins(setup) or {}).items():
        if isinstance(enabled, dict) and enabled.get(plugin):
            folders += [(plugin, path) for path in paths]
    agents = [agent for plugin, folder in folders for agent in _agents_in(folder, plugin)]
    by_name: dict[str, Agent] = {}
    for agent in sorted(agents, key=lambda agent: agent.is_in_dot_folder):
        by_name.setdefault(agent.name, agent)
    return list(by_name.values())


def _agents_in(folder: Path, plugin: str) -> list[Agent]:
    agents = []
    for path in files_under(folder / "agents", ".md"):
        fields, _ = split_frontmatter(text_of(path))
        name = text_field(fields, "name")
        if plugin:  # A plugin's agent needs no fields.
            name = f"{plugin}:{name or path.stem}"
        elif not (name and fields.get("description")):
            continue
        parents = path.parent.relative_to(folder).parts
        agents.append(Agent(name, path, any(part.startswith(".") for part in parents)))
    return agents


def skill_findings(setup: Path, now: float, stale_days: int) -> list[Finding]:
    findings = []
    for path in filter(os.path.isfile, sorted(setup.glob("skills/*/SKILL.md"))):
        name, evidence = path.parent.name, [name_in(setup, path)]
        fields, _ = split_frontmatter(text_of(path))
        description = f"{text_field(fields, 'description')} {text_field(fields, 'when_to_use')}"
        is_offered = text_field(fields, "disable-model-invocation").lower() not in _TRUE
        if is_offered and not _WHEN_NOT.search(description):
            summary = f"The description of skill {name} does not say when not to use it."
            fingerprint = fingerprint_of(description)
            findings.append(Finding("skill", f"{name}:description", summary, evidence, fingerprint))
        touched = max(map(os.path.getmtime, files_under(path.parent)), default=now)
        if now - touched >= stale_days * 86_400:
            day = datetime.fromtimestamp(max(touched, 0), UTC).date()
            summary = f"Skill {name} has been untouched since {day}."
            findings.append(Finding("skill", f"{name}:stale", summary, evidence))
    return findings
