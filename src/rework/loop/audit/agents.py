"""The agents that the client offers in every session."""

from pathlib import Path
from typing import NamedTuple

from rework.logs.claude.instructions import settings_for
from rework.logs.setup import files_under, split_frontmatter, text_field, text_of
from rework.loop.audit.plugins import installed_plugins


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
