"""The copy that a repair works on, and the checks that its changes must pass."""

import json
import os
import re
from pathlib import Path
from typing import Any

from rework.errors import ReworkError
from rework.files import read_text
from rework.logs.disk import imports
from rework.logs.setup import (
    MAX_FILE_BYTES,
    json_object,
    name_in,
    real,
    split_frontmatter,
    text_of,
)
from rework.loop.audit.snapshot import (
    AGENT_MEMORY,
    Snapshot,
    has_secret,
    is_portable,
    json_bytes,
)
from rework.model.claude import SETTINGS

REMOVALS = "REMOVE.txt"
_STOP_EVENTS = ("Stop", "SubagentStop")
_NEW_FILE = re.compile(r"(?:rules|notes)/.+\.md")
# Any other field may grant a tool or run a hook, and so may taking one away.
_HARMLESS_FIELDS = ("description", "when_to_use", "paths", "disable-model-invocation")
_INLINE_COMMAND = re.compile(r"!`[^`]*`|```!.*?(?:```|\Z)", re.DOTALL)
_LOG_ENTRY = re.compile(r'"(?:sessionId|parentUuid|tool_use_id|toolUseResult)"\s*:')


class Refused(ReworkError):
    """A change that a repair may not make."""


class Stage:
    """The setup's Markdown and its hooks, without secrets and links, in a folder of their own."""

    def __init__(self, setup: Path, snapshot: Snapshot, folder: Path) -> None:
        self.setup, self.folder = setup, folder
        # An agent's memory is drawn from its sessions, whose text the client must not get.
        wanted = [
            name
            for name in (*snapshot.files, *snapshot.left_out)
            if name.endswith(".md") and not name.startswith(f"{AGENT_MEMORY}/")
        ]
        self.originals = {
            name: snapshot.files[name]
            for name in wanted
            if name in snapshot.files and real(setup / name) == setup / name
        }
        self._staged = dict(self.originals)
        self.hooks = json.loads(snapshot.files.get(SETTINGS, "{}")).get("hooks")
        if self.hooks and real(setup / SETTINGS) == setup / SETTINGS:
            self.originals[SETTINGS] = (setup / SETTINGS).read_bytes()
            self._staged[SETTINGS] = json_bytes({"hooks": self.hooks})
        self.withheld = [name for name in wanted if name not in self._staged]
        for name, content in self._staged.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def stop_commands(self) -> list[str]:
        handlers = _handlers(self.hooks) if SETTINGS in self._staged else []
        stops = [hook for event, _, hook in handlers if event in _STOP_EVENTS]
        return [str(hook.get("command")) for hook in stops if isinstance(hook, dict)]

    def edits(self, *, may_drop_hooks: bool) -> dict[str, bytes | None]:
        """What the copy now asks of the setup. One bad change refuses them all."""
        files = self._files()
        removals = text_of(self.folder / REMOVALS).split("\n")
        files.pop(REMOVALS, None)
        for entry in filter(None, map(str.strip, removals)):
            prefix = entry.replace("\\", "/").removeprefix("./").rstrip("/") + "/"
            names = [name for name in self._staged if f"{name}/".startswith(prefix)]
            if not names:
                raise Refused(f"{REMOVALS} names a path that is not in the copy")
            files = {name: content for name, content in files.items() if name not in names}
        edits: dict[str, bytes | None] = {}
        for name in sorted(self._staged.keys() | files.keys()):
            content = files.get(name)
            if content == self._staged.get(name):
                continue
            if name == SETTINGS and name in self._staged:
                edits |= self._with_fewer_hooks(content)
                continue
            if content is not None:
                self._check(name, content, files)
            edits[name] = content
        if SETTINGS in edits and not may_drop_hooks:
            raise Refused(f"{SETTINGS} would lose a stop hook, though stopspam is no breach")
        return edits

    def _files(self) -> dict[str, bytes]:
        files = {}
        for parent, subfolders, names in os.walk(self.folder):
            for path in (Path(parent, name) for name in subfolders + names):
                name = name_in(self.folder, path)
                if path.is_symlink() or not (path.is_dir() or path.is_file()):
                    raise Refused(f"{name} is a link or a special file")
                if path.is_file():
                    if path.stat().st_size > MAX_FILE_BYTES:
                        raise Refused(f"{name} is over 4 MiB")
                    files[name] = path.read_bytes()
        return files

    def _check(self, name: str, content: bytes, files: dict[str, bytes]) -> None:
        target = self.setup / name
        if name not in self._staged:
            if not (_NEW_FILE.fullmatch(name) and is_portable(name)):
                raise Refused(f"{name} is not a file that a repair may add")
            if real(target) != target or os.path.lexists(target):
                raise Refused(f"{name} would replace a file that was withheld, or follow a link")
        try:
            new = read_text(self.folder / name)
        except ReworkError:
            raise Refused(f"{name} is not text") from None
        old = self._original_text(name)
        if has_secret(content):
            raise Refused(f"{name} would hold a secret")
        if len(_LOG_ENTRY.findall(new)) > len(_LOG_ENTRY.findall(old)):
            raise Refused(f"{name} would hold log entries")
        if _powers(new) != _powers(old):
            raise Refused(f"{name} would change the tools, hooks or other fields in its header")
        if set(_INLINE_COMMAND.findall(new)) - set(_INLINE_COMMAND.findall(old)):
            raise Refused(f"{name} would run a new command")
        for path in set(imports(new, target.parent)) - set(imports(old, target.parent)):
            is_outside = not path.is_relative_to(self.setup)
            if name_in(self.setup, path) not in files and (is_outside or os.path.lexists(path)):
                raise Refused(f"{name} would import a file from outside the copy")

    def _original_text(self, name: str) -> str:
        return text_of(self.setup / name) if name in self._staged else ""

    def _with_fewer_hooks(self, content: bytes | None) -> dict[str, bytes | None]:
        staged = None if content is None else json_object(self.folder / SETTINGS)
        if staged is None or staged.keys() - {"hooks"}:
            raise Refused(f"{SETTINGS} must stay valid JSON, with no setting or permission added")
        hooks = staged.get("hooks", {})
        old, new = _handlers(self.hooks), _handlers(hooks)
        if any(new.count(handler) > old.count(handler) for handler in new):
            raise Refused(f"{SETTINGS} would gain a new or altered hook")
        if any(h[0] not in _STOP_EVENTS and new.count(h) < old.count(h) for h in old):
            raise Refused(f"{SETTINGS} would lose a hook that is no stop hook, and may be a guard")
        if len(new) == len(old):
            return {}
        return {SETTINGS: json_bytes((json_object(self.setup / SETTINGS) or {}) | {"hooks": hooks})}


def _powers(text: str) -> dict[str, Any]:
    fields, _ = split_frontmatter(text)
    return {key: value for key, value in fields.items() if key not in _HARMLESS_FIELDS}


def _handlers(hooks: Any) -> list[tuple[str, object, Any]]:
    """Each hook, with its event and the conditions of its group."""
    try:
        return [
            (event, group | {"hooks": None}, handler)
            for event, groups in hooks.items()
            for group in groups
            for handler in group["hooks"]
        ]
    except (AttributeError, TypeError, KeyError):
        raise Refused(f"the hooks in {SETTINGS} are not in the client's format") from None
