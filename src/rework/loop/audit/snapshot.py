"""A setup as one zip file, without credentials or logs, and the way back from one."""

import io
import json
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from rework.errors import ReworkError, require_format
from rework.files import decode_text
from rework.logs.claude.instructions import loaded_instructions
from rework.logs.setup import MAX_FILE_BYTES, files_under, json_object, name_in, real
from rework.masking import MASK, mask
from rework.model.claude import LOGIN_SETTINGS, SETTINGS

SNAPSHOT_FORMAT = 1
MANIFEST = "snapshot.json"
MAX_BYTES = 200_000_000
AGENT_MEMORY = "agent-memory"
_FOLDERS = (
    "rules", "agents", "skills", "commands", "hooks", "scripts", "output-styles", "workflows",
    "themes", AGENT_MEMORY,
)  # fmt: skip
_CLIENT_FOLDERS = (
    "projects", "plans", "plugins", "todos", "tasks", "sessions", "file-history", "paste-cache",
    "shell-snapshots", "session-env", "debug", "backups", "cache",
)  # fmt: skip
_SYNCED = "skills/synced/"  # The client fetches these from the account, on every machine.
_PRIVATE = re.compile(
    r"(?:^|/)(?:\.env[^/]*|\.netrc|\.npmrc|\.claude\.json[^/]*|id_(?:rsa|ecdsa|ed25519)"
    r"|[^/]*(?:credential|secret|token)s?(?:\.(?:json|ya?ml|toml|txt))?)$"
    r"|\.(?:jsonl(?:\.gz|\.zst)?|log|pem|key|p12|pfx|env)$",
    re.IGNORECASE,
)
# Instructions often speak of secrets: by a placeholder, or in a sentence after "Password:".
_NO_SECRET = re.compile(
    r"\b(?:(?i:your|example|dummy)[-_][A-Za-z_-]+|(?:sk-(?:ant-)?)?(?i:x{3,}))(?![\w-])"
    r"|\bsk-(?:ant-)?\.{3}|(?<=:)(?:password|pass|postgres)(?=@)"
    r"|(?:(?<=: )|(?<=:\*\* ))(?i:[a-z]+ed|always|never|should|must|only|from|read|keep)(?= [a-z])"
)


class Snapshot(NamedTuple):
    files: dict[str, bytes]
    executable: set[str]
    left_out: dict[str, str]  # With the reason.

    def to_zip(self) -> bytes:
        buffer = io.BytesIO()
        manifest = {"format": SNAPSHOT_FORMAT, "executable": sorted(self.executable)}
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(MANIFEST, json.dumps(manifest))
            for name, content in self.files.items():
                archive.writestr(f"setup/{name}", content)
        return buffer.getvalue()


def is_portable(name: str) -> bool:
    """Whether a relative path is of the kind that a person keeps in a setup."""
    parts = name.split("/")
    if not name.isprintable() or re.search(r"[\\:]", name) or _PRIVATE.search(name):
        return False
    if any(part.rstrip(". ").lower() in ("", ".git") for part in parts):
        return False
    if len(parts) == 1:
        return name in (SETTINGS, "keybindings.json") or name.endswith((".md", ".sh"))
    is_own_folder = parts[0].lower() not in _CLIENT_FOLDERS and not name.startswith(".")
    return parts[0] in _FOLDERS or (is_own_folder and name.endswith(".md"))


def has_secret(content: bytes) -> bool:
    try:
        text = decode_text(content)
    except UnicodeDecodeError:  # A picture or a program: only its runs of ASCII can be searched.
        text = b"\n".join(re.findall(rb"[ -~]{24,}", content)).decode()
    text = _NO_SECRET.sub(MASK, text)
    return mask(text) != text


def take_snapshot(setup: Path) -> Snapshot:
    paths = [path for path in sorted(setup.glob("*")) if is_portable(path.name) and path.is_file()]
    paths += [path for folder in (*_FOLDERS, "notes") for path in files_under(setup / folder)]
    paths += loaded_instructions(setup)
    snapshot = Snapshot({}, set(), _passed_over(setup, paths))
    for path in dict.fromkeys(paths):
        name = name_in(setup, path)
        if name.startswith(_SYNCED):
            snapshot.left_out[_SYNCED] = "the client keeps it up from your account"
        elif not path.is_relative_to(setup):
            snapshot.left_out[name] = "it is imported from outside the setup"
        elif not is_portable(name) or _PRIVATE.search(real(path).as_posix()):
            snapshot.left_out[name] = "it is named like a log or a credential, or not portably"
        elif path.stat().st_size > MAX_FILE_BYTES:
            snapshot.left_out[name] = "it is over 4 MiB"
        elif name == SETTINGS:
            _add_settings(snapshot, json_object(path))
        elif has_secret(content := path.read_bytes()):
            snapshot.left_out[name] = "it seems to hold a secret"
        else:
            snapshot.files[name] = content
            if path.stat().st_mode & 0o100:
                snapshot.executable.add(name)
    if sum(map(len, snapshot.files.values())) > MAX_BYTES:
        raise ReworkError(f"A snapshot of {setup} would be over 200 MB; move its large files out.")
    return snapshot


def _passed_over(setup: Path, paths: list[Path]) -> dict[str, str]:
    """Whatever else lies in the setup and may be the person's own, with the reason."""
    known, others = {*_FOLDERS, "notes", *_CLIENT_FOLDERS}, {}
    for entry in sorted(setup.glob("[!.]*")):
        if entry.name in known or _PRIVATE.search(entry.name):
            continue
        if set(files_under(entry) if entry.is_dir() else [entry]).difference(paths):
            name = entry.name + "/" * entry.is_dir()
            others[name] = "a snapshot takes such files only if the instructions import them"
    return others


def _add_settings(snapshot: Snapshot, settings: dict[str, Any] | None) -> None:
    if settings is None:
        snapshot.left_out[SETTINGS] = "it is not valid JSON"
        return
    for key in list(settings):
        if key in LOGIN_SETTINGS or has_secret(json_bytes({key: settings[key]})):
            snapshot.left_out[f"{key} in {SETTINGS}"] = "it may hold a secret"
            del settings[key]
    snapshot.files[SETTINGS] = json_bytes(settings)


def json_bytes(value: object) -> bytes:
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    return text.encode("utf-8", "backslashreplace")


def read_snapshot(path: Path) -> Snapshot:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES + MAX_FILE_BYTES:
                raise ReworkError(f"{path} unpacks to over 200 MB, so it is no snapshot of ours.")
            manifest = json.loads(archive.read(MANIFEST))
            require_format(str(path), manifest.get("format"), SNAPSHOT_FORMAT)
            names = [name for name in archive.namelist() if name != MANIFEST and name[-1] != "/"]
            for name in names:
                if not (name.startswith("setup/") and is_portable(name.removeprefix("setup/"))):
                    raise ReworkError(f"{path} holds {name}, which no snapshot may; take another.")
            files = {name.removeprefix("setup/"): archive.read(name) for name in names}
            if not isinstance(json.loads(files.get(SETTINGS, "{}")), dict):
                raise ValueError(SETTINGS)
            return Snapshot(files, set(manifest["executable"]), {})
    except (
        zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError,
        AttributeError, RuntimeError,
    ):  # fmt: skip
        raise ReworkError(
            f"{path} is not an intact snapshot; take one with `rework audit snapshot FILE`."
        ) from None


def edits_to_restore(setup: Path, snapshot: Snapshot) -> dict[str, bytes]:
    """The files that differ. Settings that the snapshot lacks, such as the login, stay."""
    files = {name: file for name, file in snapshot.files.items() if not name.startswith(_SYNCED)}
    if SETTINGS in files and (setup / SETTINGS).exists():
        own = json_object(setup / SETTINGS)
        if own is None:
            raise ReworkError(f"{setup / SETTINGS} is not valid JSON; correct it or move it away.")
        settings = own | json.loads(files.pop(SETTINGS))
        if settings != own:
            files[SETTINGS] = json_bytes(settings)
    return {
        name: content
        for name, content in files.items()
        if not ((setup / name).exists() and (setup / name).read_bytes() == content)
    }
