"""Keeps a turn that made a diff from ending before the project's verification reports exist.

A task begins with a person's first prompt since the agent stopped. Its diff is the files that
changed since, committed or not, and a report belongs to it if written after the last of those.
"""

import os
from pathlib import Path

from rework.errors import ReworkError
from rework.loop.hooks.occasion import TAG, Occasion, Reply, listed

# These end, and then resume the turn. A server may never end, and a teammate is listed as
# running even while it is idle.
_AWAITED_TASKS = ("subagent", "workflow")


def on_start(occasion: Occasion) -> None:
    if (gated := _gated(occasion)) and occasion.text("source") != "compact":
        occasion.memory.forget("turn")
        _begin_task(occasion)
        _note_deletions(occasion, _changed(occasion, gated[0])[1])


def on_prompt(occasion: Occasion) -> None:
    # Only the first prompt since a stop counts, or the work before a later one would pass.
    if _gated(occasion) and occasion.prompt is not None and occasion.memory.first_time("turn", ""):
        _begin_task(occasion)


def _begin_task(occasion: Occasion) -> None:
    """Only the time is noted: git is too slow to ask at every prompt."""
    occasion.memory.drop("task")  # If the write fails, the last task's time must not stand in.
    occasion.memory.first_time("task", "begun")  # An empty file, which fits on a full disk.
    occasion.memory.write("task", {})


def on_stop(occasion: Occasion) -> Reply | None:
    gated = _gated(occasion)
    if gated is None or _awaits_subagents(occasion):
        return None
    occasion.memory.forget("turn")
    project, names = gated
    began = occasion.memory.written_at("task") or 0  # 0 if the gate was set up during this task.
    if not began and occasion.memory.has_had("task", "begun"):
        return None  # Its start could not be written, so its changes cannot be told from leftovers.
    folder, files = _changed(occasion, project, began)
    reports = {name: (folder / name).resolve() for name in names}
    last_change = _last_change(occasion, files, set(reports.values()), began)
    unmet = [
        f"{name} ({flaw})"
        for name, path in reports.items()
        if last_change is not None and (flaw := _flaw(path, last_change))
    ]
    limit = occasion.settings.gate.max_blocks
    for block in range(1, limit + 1 if unmet else 0):
        if occasion.memory.first_time("block", f"{began} {block}"):
            # On a full disk this fails, and so would the agent in writing its reports.
            occasion.memory.write("blocked", {"unmet": unmet})
            return Reply(
                block=f"{TAG} This task has changed files, and the project requires "
                f"verification reports on them: {listed(unmet, 20)}. Verify the changes as they "
                f"now stand, then write each report. This is block {block} of at most {limit}."
            )
    _note_deletions(occasion, files)
    if unmet and occasion.memory.first_time("gave-up", str(began)):
        return Reply(
            to_user=f"{TAG} The stop gate gave up after {limit} blocks. "
            f"The changes are unverified: {listed(unmet, 20)}."
        )
    return None


def _gated(occasion: Occasion) -> tuple[Path, tuple[str, ...]] | None:
    """The innermost configured project that holds this session, and the reports that it needs."""
    projects = {
        occasion.config.path_of(folder).resolve(): reports
        for folder, reports in occasion.settings.gate.projects.items()
    }
    start = Path(occasion.folder).resolve() if projects else Path()
    return next(((at, projects[at]) for at in (start, *start.parents) if at in projects), None)


def _changed(
    occasion: Occasion, project: Path, began: int | None = None
) -> tuple[Path, list[Path]]:
    """The project's folder in the working tree that the session is in, and its changed files."""
    from rework.loop.worktree import committed, git, top_of, uncommitted

    top = top_of(project)
    if top is None:
        raise ReworkError(f"The stop gate needs git in {project}; correct hooks.gate.projects.")
    current = top_of(Path(occasion.text("cwd") or project))
    if current and current != top:
        worktrees = (git(top, "worktree", "list", "--porcelain") or "").splitlines()
        if f"worktree {current.as_posix()}" in worktrees:
            project, top = current / project.relative_to(top), current
    return project, uncommitted(top, project) + (committed(top, project, began) if began else [])


def _awaits_subagents(occasion: Occasion) -> bool:
    """A verifier may be at work. The turn resumes, and stops again, when it reports."""
    tasks = occasion.fields.get("background_tasks") or []
    return any(task.get("type") in _AWAITED_TASKS for task in tasks)


def _note_deletions(occasion: Occasion, files: list[Path]) -> None:
    """A deleted file has no time of its own, so those of earlier tasks are known by name."""
    occasion.memory.write("deleted", {"files": [str(f) for f in files if not os.path.lexists(f)]})


def _last_change(
    occasion: Occasion, files: list[Path], reports: set[Path], began: int
) -> int | None:
    from rework.loop.worktree import changed_at

    leftovers = set(occasion.memory.read("deleted").get("files", []))
    times = []
    for file in set(files) - reports:
        is_gone = not os.path.lexists(file)
        if (is_gone and str(file) in leftovers) or (time := changed_at(file)) < began:
            continue
        # A deleted file goes by its folder's time, which writing a report there moves too.
        beside = [r for r in reports if is_gone and r.parent in file.parents and r.exists()]
        times.append(began if any(changed_at(report) >= time for report in beside) else time)
    return max(times, default=None)


def _flaw(report: Path, last_change: int) -> str | None:
    if not report.is_file():
        return "missing"
    status = report.stat()
    if not status.st_size:
        return "empty"
    return "older than the last change" if status.st_mtime_ns < last_change else None
