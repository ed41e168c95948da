"""The files that a shell command changed, from the diff that the client takes around it.

That diff holds whatever changed in the repository meanwhile, so an editor's or a watcher's writes
are in it too. A file counts only if the command can have written it.
"""

import re

from msgspec import Raw

from rework.logs.builder import Call, LogBuilder
from rework.logs.claude.entries import EditDiff, ShellDetails
from rework.logs.claude.tools import hunks_change
from rework.logs.lines import EntryDecoder
from rework.logs.programs import Effects
from rework.logs.targets import Change, Target

_DETAILS = EntryDecoder(ShellDetails)


def add_script_edits(builder: LogBuilder, call: Call, details: Raw) -> None:
    """Complete a shell call's targets from its result's details."""
    found = _DETAILS.part(details) if b'"bashEditDiff"' in bytes(details) else None
    if not (found and (diff := found.bash_edit_diff)):
        return

    def file_of(target: Target) -> str:
        return builder.project.locate(target.path, call.cwd)[1] or ""

    changed = {file_of(edit): edit for edit in _edits(diff)}
    targets = [
        changed.pop(file_of(target), target) if target.action == "edit" else target
        for target in call.targets
    ]
    builder.set_targets(call, targets)
    command = (call.event.text or "").lower()
    named = [file for file in changed if file.rpartition("/")[2].lower() in command]
    # Tools keep their own notes in hidden folders. `shared` says that commands ran side by side.
    others = [file for file in changed if not re.match(r"\.[^/]+/", file) and not diff.shared]
    if call.may_write_unnamed and (written := named or others):
        builder.add_command(call, Effects(classes={"edit"}), [changed[file] for file in written])


def _edits(diff: EditDiff) -> list[Target]:
    changes: dict[str, Change | None] = dict.fromkeys(diff.changed_files)  # Some have no hunks.
    for file in diff.files:
        change = changes[file.file_path] = hunks_change(file.hunks)
        change.is_new = file.created
    return [Target("edit", path, change=change) for path, change in changes.items() if path]
