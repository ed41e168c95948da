"""Puts the hooks into a settings file, and takes them out again."""

import codecs
import copy
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rework import changes
from rework.changes import Draft, content_of
from rework.config import Config
from rework.errors import ReworkError
from rework.files import decode_text
from rework.logs.disk import Disk
from rework.logs.locations import config_folder
from rework.loop.hooks.dispatch import EDIT_TOOLS, HANDLERS, NOTICE, NOTICE_HANDLERS
from rework.loop.hooks.guard import unqualified_figures
from rework.loop.hooks.memory import checksum
from rework.loop.hooks.occasion import HookSettings
from rework.loop.state import State

Settings = dict[str, Any]

MODULE = "rework.loop.hooks"
# -E and -P keep the project's files off the import path; -I would also hide a --user install.
_FLAGS = "-E -P"
_OURS = re.compile(rf"(?:& )?(?P<python>.+) {_FLAGS} -m {re.escape(MODULE)}\b.*", re.DOTALL)
_PLUGIN = "rework@rework"
_PLUGIN_COMMAND = "rework-hook"
_MATCHERS = {"PostToolUse": "|".join(EDIT_TOOLS)}
_TIMEOUT_SECONDS = 10


def settings_file(project: Path | None) -> Path:
    """The user's settings, or a project's local ones: the command holds this machine's paths."""
    if project is None:
        return config_folder().absolute() / "settings.json"
    return project.resolve() / ".claude" / "settings.local.json"


def handler(python: str, *, powershell: bool = False, notice: bool = False) -> Settings:
    """The entry that runs the hooks. Its shell exits 0 even when `python` is gone."""
    if powershell:
        program = "& '" + re.sub("(['‘’‚‛])", r"\1\1", python) + "'"
    else:
        program = shlex.quote(Path(python).as_posix())
    argument = f" {NOTICE}" if notice else ""
    entry = {"type": "command", "command": f"{program} {_FLAGS} -m {MODULE}{argument}; exit 0"}
    return entry | {"timeout": _TIMEOUT_SECONDS} | ({"shell": "powershell"} if powershell else {})


def groups(entry: Settings) -> Settings:
    """The `hooks` object that gives every event of ours to one entry."""
    matchers = {event: {"matcher": matcher} for event, matcher in _MATCHERS.items()}
    events = NOTICE_HANDLERS if _is_notice(entry) else HANDLERS
    return {event: [matchers.get(event, {}) | {"hooks": [entry]}] for event in events}


def plan_install(path: Path, *, notice: bool = False) -> Draft:
    """Adds the five hooks, or else the context notice. Whichever is there gets today's command."""
    before = content_of(path)
    settings = _parse(path, before)
    if not _has_package(sys.executable):
        raise ReworkError(f"{sys.executable} finds rework only by PYTHONPATH; install it there.")
    # The client uses Git Bash on Windows where it finds one.
    powershell = os.name == "nt" and not shutil.which("git")
    wanted: Settings = {}
    for is_notice in sorted({notice, *map(_is_notice, _our_entries(settings))}):
        entry = handler(sys.executable, powershell=powershell, notice=is_notice)
        for event, ours in groups(entry).items():
            wanted.setdefault(event, []).extend(ours)
    if _ours(settings) == wanted:
        return Draft(path, before, before)
    settings = _without(settings, _is_ours)
    for event, ours in wanted.items():
        settings.setdefault("hooks", {}).setdefault(event, []).extend(ours)
    return Draft(path, before, _encode(settings, like=before))


def has_notice(path: Path) -> bool:
    return any(map(_is_notice, _our_entries(_parse(path, content_of(path)))))


def plan_uninstall(path: Path, state: State, *, notice: bool = False) -> Draft:
    """Takes out all that is ours, or only the context notice."""
    before = content_of(path)
    settings = _parse(path, before)
    rest = _without(settings, _is_notice if notice else _is_ours)
    if rest == settings:
        return Draft(path, before, before)
    # If nothing else has changed since the install, the very bytes from before it come back.
    if receipt := state.read(_receipt_name(path)):
        original = None if receipt["original"] is None else bytes.fromhex(receipt["original"])
        if _pruned(_parse(path, original)) == _pruned(rest):
            return Draft(path, before, original)
    return Draft(path, before, _encode(rest, like=before))


def apply(draft: Draft, state: State) -> changes.Change:
    """The receipt of an install lets a later uninstall give back the very bytes."""
    had, has = (_our_entries(_parse(draft.path, data)) for data in (draft.before, draft.after))
    deed = "removed from" if len(has) < len(had) else "installed in"
    is_notice = len(has) > len(had) and all(_is_notice(each) for each in has if each not in had)
    what = "The context notice was" if is_notice else "Hooks were"
    change = changes.apply_drafts(state, [draft], f"{what} {deed} {draft.path.name}.")
    if not had:
        original = None if draft.before is None else draft.before.hex()
        state.write(_receipt_name(draft.path), {"path": str(draft.path), "original": original})
    return change


def is_switched_off(draft: Draft) -> bool:
    return _parse(draft.path, draft.after).get("disableAllHooks") is True


def runs_in(folder: Path, disk: Disk) -> bool:
    """Whether a session begun in this folder runs the hooks."""
    files = settings_file(None), folder / ".claude" / "settings.json", settings_file(folder)
    is_installed = has_plugin = is_off = False
    for path in files:
        with suppress(ReworkError):  # The client passes over it too.
            settings = _parse(path, disk.read(path))
            is_installed |= not all(map(_is_notice, _our_entries(settings)))
            if isinstance(plugins := settings.get("enabledPlugins"), dict):
                has_plugin = plugins.get(_PLUGIN, has_plugin) is True
            is_off = settings.get("disableAllHooks", is_off) is True
    return (is_installed or has_plugin) and not is_off


def faults() -> list[str]:
    """What keeps the hooks from running, and so from recording the fault themselves."""
    state = State()
    found: list[str] = []
    pythons: dict[str, Path] = {}
    has_plugin = False
    receipts = (state.read(f"installs/{r.name}") for r in state.folder.glob("installs/*.json"))
    for path in sorted({settings_file(None), *(Path(receipt["path"]) for receipt in receipts)}):
        try:
            settings = _parse(path, content_of(path))
        except (ReworkError, OSError) as error:
            found.append(str(error))
            continue
        pythons |= dict.fromkeys(_pythons(settings), path)
        plugins = settings.get("enabledPlugins")
        has_plugin |= isinstance(plugins, dict) and plugins.get(_PLUGIN) is True
    found += [
        f"The hooks in {path} run {python}, which is gone or lacks rework; "
        "run `rework hooks install` again."
        for python, path in pythons.items()
        if not _has_package(python)
    ]
    if has_plugin and not shutil.which(_PLUGIN_COMMAND):
        found.append(f"The plugin finds no {_PLUGIN_COMMAND}; put rework's scripts on the PATH.")
    try:
        unqualified_figures("", Config().table("hooks", HookSettings).guard)
        if pythons or has_plugin:
            tempfile.TemporaryFile(dir=state.create()).close()
    except ReworkError as error:
        found.append(str(error))
    except OSError as error:
        found.append(f"Hooks cannot write to {state.folder} ({error.strerror}); make it writable.")
    return found


def _pythons(settings: Settings) -> set[str]:
    pythons = set()
    for entry in _our_entries(settings):
        python = _OURS.sub(r"\g<python>", entry["command"])
        if entry.get("shell") == "powershell":
            pythons.add(re.sub("(['‘’‚‛])\\1", r"\1", python[1:-1]))
        else:
            try:
                pythons.add(shlex.split(python)[-1])
            except (ValueError, IndexError):  # Edited by hand, and broken.
                pythons.add(python)
    return pythons


def _has_package(python: str) -> bool:
    probe = [python, *_FLAGS.split(), "-c", f"import {MODULE}.dispatch"]
    try:
        return subprocess.run(probe, capture_output=True, timeout=30, check=False).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _receipt_name(path: Path) -> str:
    return f"installs/{checksum(str(path.resolve()))}.json"


def _is_ours(entry: object) -> bool:
    return isinstance(entry, dict) and bool(_OURS.fullmatch(str(entry.get("command"))))


def _is_notice(entry: Any) -> bool:
    return _is_ours(entry) and f"-m {MODULE} {NOTICE}" in entry["command"]


def _our_entries(settings: Settings) -> list[Settings]:
    return [one for ours in _ours(settings).values() for group in ours for one in group["hooks"]]


def _ours(settings: Settings) -> Settings:
    """The part of the `hooks` object that is ours."""
    found: Settings = {}
    for event, all_groups in settings.get("hooks", {}).items():
        for group in all_groups:
            if entries := list(filter(_is_ours, group.get("hooks", []))):
                found.setdefault(event, []).append(group | {"hooks": entries})
    return found


def _without(settings: Settings, goes: Callable[[object], bool]) -> Settings:
    """The settings without some of our entries, and without any container that held only those."""
    rest = copy.deepcopy(settings)
    for event in _ours(settings):
        kept = []
        for group in rest["hooks"][event]:
            entries = group.get("hooks", [])
            if others := [entry for entry in entries if not goes(entry)]:
                kept.append(group | {"hooks": others})
            elif not entries:
                kept.append(group)
        rest["hooks"][event] = kept
        if not kept:
            del rest["hooks"][event]
        if not rest["hooks"]:
            del rest["hooks"]
    return rest


def _pruned(settings: Settings) -> str:
    """Settings as comparable text, in which an empty list of hooks equals none."""
    hooks = {event: found for event, found in settings.get("hooks", {}).items() if found}
    return json.dumps(settings | {"hooks": hooks}, sort_keys=True)


def _parse(path: Path, data: bytes | None) -> Settings:
    try:
        settings = json.loads(
            decode_text(data or b"").rstrip() or "{}", object_pairs_hook=_without_repeats
        )
        json.dumps(settings, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise ReworkError(f"{path} is not valid JSON ({error}); correct it first.") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(map(_is_list_of_groups, hooks.values())):
        raise ReworkError(f"{path} is not shaped like settings with hooks; correct it first.")
    return dict(settings)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Settings:
    """Writing the file back would silently drop one of two equal keys."""
    found: Settings = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} occurs twice")
        found[key] = value
    return found


def _is_list_of_groups(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(group, dict) and isinstance(group.get("hooks", []), list) for group in value
    )


def _encode(settings: Settings, like: bytes | None) -> bytes:
    """UTF-8 with the indentation, the line ends and the BOM that the file had."""
    old = decode_text(like or b"")
    indent = re.search(r'^([ \t]+)"', old, re.MULTILINE)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    mark = codecs.BOM_UTF8 if like and like.startswith(codecs.BOM_UTF8) else b""
    return mark + text.replace("\n", "\r\n" if "\r\n" in old else "\n").encode(
        "utf-8", "backslashreplace"
    )
