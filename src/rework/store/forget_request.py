"""Which sessions and folders a `forget` means. It cannot be undone, so doubt is refused."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rework.errors import ReworkError
from rework.store.database import connect_to
from rework.store.folders import in_full, matches, plain_parts, repository_name
from rework.store.forgotten import forgotten_in
from rework.store.manifest import Manifest
from rework.store.projects import projects_of
from rework.study import Study
from rework.text import session_id_from

_MIN_PREFIX = 8
_LISTING = '`rework sql "select session_id, project from sessions"`'

Projects = dict[str, str]  # By each folder that is theirs: the main one, or a worktree.


@dataclass
class Request:
    sessions: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)  # To keep out, with all below them.
    projects: set[str] = field(default_factory=set)  # To keep out, each alone.
    repositories: set[str] = field(default_factory=set)  # To keep out: names and remotes.
    unmatched: list[str] = field(default_factory=list)  # Projects that have no session here.


def resolve(
    study: Study,
    manifest: Manifest,
    names: Sequence[str],
    patterns: Sequence[str],
    unfinished: Collection[str],
) -> Request:
    """`unfinished` are the sessions of a run that was cut short, which this one completes."""
    held = _projects_by_session(study, manifest)
    known = {folder: project for own in held.values() for folder, project in own.items()}
    ids = {*held, *unfinished}
    request = Request({*unfinished, *(_session(name, ids, known, manifest) for name in names)})
    for pattern in patterns:
        found, folders = _projects(pattern, known, may_be_gone=bool(unfinished))
        request.sessions |= {id for id, own in held.items() if own.keys() & found}
        request.folders |= folders
        request.projects |= found
        if not found:
            request.unmatched.append(pattern)
    _add_other_checkouts(request, manifest, held)
    return request


def _add_other_checkouts(request: Request, manifest: Manifest, held: dict[str, Projects]) -> None:
    """A project that goes takes along its worktrees and clones, also those still to be made."""
    whole = {project for own in held.values() for project in own.values()} & request.projects
    gone = {id for id, own in held.items() if whole.intersection(own.values())}
    request.projects.update(folder for id in gone for folder in held[id])
    names = set(map(repository_name, whole | request.folders))
    logs = (version.log for version in manifest.versions.values())
    remotes = {log.remote for log in logs if log.session_id in gone and log.remote}
    # A subfolder has the remote of its repository, and another project may have the same name.
    others = (own for id, own in held.items() if id not in request.sessions)
    taken = {repository_name(project) for own in others for project in own.values()}
    request.repositories = (names - taken) | {
        remote for remote in remotes if repository_name(remote) in names
    }


def _projects_by_session(study: Study, manifest: Manifest) -> dict[str, Projects]:
    with connect_to(study, manifest, shareable=False) as connection:
        rows = connection.execute(
            "select session_id, archived.log_id, "
            "sessions.project, archived.project, archived.folder "
            "from logs left join sessions using (session_id) "
            "left join stored.logs as archived using (session_id) "
            "where archived.agent_id is null or sessions.project is null"
        ).fetchall()
    main_folders = {row.log_id: row.project for row in projects_of(manifest.served())}
    held: dict[str, Projects] = {}
    for id, log_id, *columns in rows:
        folders = list(filter(None, (main_folders.get(log_id), *columns)))
        held.setdefault(id, {}).update((folder, folders[0]) for folder in folders)
    return held


def _session(name: str, held: Collection[str], known: Projects, manifest: Manifest) -> str:
    if name in held or forgotten_in(manifest, [name]):
        return name
    if len(name) >= _MIN_PREFIX and (found := session_id_from(name, held)):
        return found
    if name and any(matches(name, project) for project in known):
        raise ReworkError(
            f"{name!r} is a project, not a session; to remove all its sessions, with their labels "
            "and notes, name it with --project (and try --dry-run first)."
        )
    raise ReworkError(
        f"No session matches {name!r}; give at least {_MIN_PREFIX} characters of an id from "
        f"{_LISTING}, or name a project with --project."
    )


def _projects(pattern: str, known: Projects, may_be_gone: bool) -> tuple[set[str], set[str]]:
    """The folders meant, and those to keep out from now on."""
    path = pattern if pattern in known else in_full(pattern)
    if not path.strip():
        raise ReworkError("--project is empty; give a project's name or its folder.")
    parts = plain_parts(path)
    if not parts[-1] or plain_parts(str(Path.home()))[: len(parts)] == parts:
        # Sessions do begin in the home folder, and nearly all other work lies below it.
        if found := {project for project in known if plain_parts(project) == parts}:
            return found, set()
        raise ReworkError(f"{path} holds nearly all projects; name one, or give a glob for all.")
    is_full = not parts[0] or parts[0].endswith(":")
    found = {project for project in known if matches(path, project)}
    if is_full and not _is_glob(path):
        return {one for one in found if plain_parts(one)[: len(parts)] == parts}, {path}
    folders = {_outermost_match(path, project) for project in found}
    if _is_glob(path):
        parent = path.removesuffix("/*").removesuffix("\\*")
        if not _is_glob(parent):
            folders.add(parent)
        if not folders and not may_be_gone:
            raise ReworkError(
                f"No project matches {pattern!r}; to keep one out beforehand, give its name or its "
                "folder."
            )
    elif len(projects := {known[folder] for folder in found}) > 1:
        outermost = {_outermost_match(path, project) for project in projects}
        if len(outermost) > 1 or not outermost <= projects:
            raise ReworkError(
                f"{pattern!r} matches {len(projects)} projects "
                f"({', '.join(sorted(projects)[:3])}); give a folder in full, or a glob for all."
            )
    return found, folders or {path}


def _is_glob(pattern: str) -> bool:
    """Brackets do not count: they are more often part of a folder's name."""
    return "*" in pattern or "?" in pattern


def _outermost_match(pattern: str, project: str) -> str:
    above = (project[: slash.start()] for slash in re.finditer(r"(?<=.)[/\\]", project))
    return next((folder for folder in above if matches(pattern, folder)), project)
