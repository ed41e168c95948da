"""The sessions that the Entire tool keeps in a git repository.

At each commit of code it saves a checkpoint: a folder with a subfolder for each session at work,
holding the log so far and a `metadata.json`. Checkpoints lie side by side on one branch, or each
under a ref of its own. The withdrawn version 2 kept logs and metadata under different refs.
"""

import re
import zlib
from collections import ChainMap, Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import count, takewhile

import msgspec
from msgspec import Struct

from rework import git
from rework.logs.clients import CLIENTS
from rework.store.archive.clones import Clone
from rework.store.archive.sources import File

# A session's log, or a subagent's under tasks/. Past 50 MB either goes on in numbered parts.
_LOG = re.compile(
    r"((?:.*/)?)(?:full\.(?:jsonl|log)|raw_transcript|tasks/[^/]+/(agent-[\w-]+)\.jsonl)"
    r"(?:\.(\d+))?"
)
_OUR_AGENTS = re.compile(
    "|".join(["^(?:agent|unknown|)$", *(client.entire_name for client in CLIENTS.values())]),
    re.IGNORECASE,
)
_NAMED = re.compile(r"(\w{2})/(\w{10,})/")  # A checkpoint's folder spells its id.
_PART = re.compile(r"\.\d+$")
_DATE = re.compile(r"^\d{4}-\d\d-\d\d-(?=.{36}$)")  # Early versions put it before the agent's id.
_SESSION_ID = re.compile(rb'"(?:sessionId|payload":\s*\{\s*"id)":\s*"([^"]+)"')


class _Metadata(Struct):
    session_id: str | None = None
    agent: str | None = None
    checkpoint_id: str | None = None


@dataclass
class Transcript:
    """A log as one checkpoint holds it."""

    path: str
    blobs: tuple[str, ...]  # Its parts.
    subagent: str | None  # As its file is named.
    metadata: list[str]  # The blobs about its session. A subagent's may be any of its checkpoint.
    size: int | None = None  # Null if the clone lacks a part.
    session_id: str = ""
    agent: str = ""
    checkpoint_id: str = ""

    @property
    def name(self) -> str:
        """As the agent would name the file."""
        stem = self.subagent or re.sub(r"[^\w.-]", "-", self.session_id)
        return f"{stem}.jsonl" if stem else self.path.rpartition("/")[2]

    @property
    def is_ours(self) -> bool:
        return bool(_OUR_AGENTS.search(self.agent))

    @property
    def key(self) -> str:
        """The same in every checkpoint that holds some of this log."""
        return self.name if self.subagent or self.session_id else self.blobs[0]

    def as_file(self, clone: Clone, key: str, author: str | None) -> File:
        """The key names it among the clone's logs, whichever checkpoint holds it."""
        stamp = (self.size or 0, zlib.crc32(" ".join(self.blobs).encode()), 0)
        path, real_path = clone.root / self.path, f"{clone.real_root}:{key}"
        return File(path, real_path, stamp, clone.root, False, self.name, self.blobs, True, author)


@dataclass
class Checkpoints:
    files: list[File] = field(default_factory=list)
    other_agents: Counter[str] = field(default_factory=Counter)  # Sessions, by agent.
    lacking: int = 0  # Logs that a checkpoint lists and the clone does not hold.


def read_checkpoints(clone: Clone, commits: Collection[str]) -> Checkpoints:
    """Each log once, from the checkpoint that holds the most of it."""
    found = Checkpoints()
    fullest: dict[str, Transcript] = {}
    logs = transcripts(clone, commits)
    others = {(log.agent, log.session_id) for log in logs if not (log.is_ours or log.subagent)}
    lacking = [log for log in logs if log.is_ours and log.size is None]
    found.lacking = len(lacking)
    for log in (*logs, *_earlier_forms(clone, commits, lacking)):
        if log.is_ours and log.size:
            rivals = (log, fullest.get(log.key, log))
            fullest[log.key] = max(rivals, key=lambda one: (one.size, one.blobs))
    found.other_agents.update(agent for agent, _ in sorted(others))
    authors = clone.authors(commits)
    found.files = [
        log.as_file(clone, key, authors.get(log.blobs[-1])) for key, log in fullest.items()
    ]
    return found


def transcripts(clone: Clone, commits: Collection[str]) -> list[Transcript]:
    """Every log of every checkpoint, with its session and agent."""
    trees = list(clone.files(commits))
    # Only paths that name their checkpoint mean the same under every ref.
    shared = {path: blob for tree in trees for path, blob in tree.items() if _NAMED.match(path)}
    logs = [log for tree in trees for log in _logs_among(tree, ChainMap(tree, shared))]
    return _described(clone, logs, clone.sizes(_blobs_of(logs), commits))


def _earlier_forms(
    clone: Clone, commits: Collection[str], lacking: list[Transcript]
) -> list[Transcript]:
    """What the history holds of the logs that lack a part. Others were cut or removed by intent."""
    if not lacking:
        return []
    logs = [replace(log, blobs=log.blobs[:n]) for log in lacking for n in range(1, len(log.blobs))]
    tree: dict[str, str] = {}
    parts: dict[str, dict[str, str]] = defaultdict(dict)  # By log. A commit may change only one.
    for _, changed in clone.history(commits):
        tree |= changed
        for path in filter(_LOG.fullmatch, changed):
            parts[whole := _PART.sub("", path)][path] = changed[path]
            logs += _logs_among(parts[whole], tree)
    paths = {log.path for log in lacking if not log.session_id and not log.subagent}
    keys = {log.key for log in lacking}
    sizes = clone.sizes(_blobs_of(logs), commits, with_history=True)
    return [log for log in _described(clone, logs, sizes) if log.key in keys or log.path in paths]


def _blobs_of(logs: list[Transcript]) -> set[str]:
    return {blob for log in logs for blob in (*log.blobs, *log.metadata)}


def _described(clone: Clone, logs: list[Transcript], sizes: dict[str, int]) -> list[Transcript]:
    described = (blob for log in logs for blob in log.metadata if blob in sizes)
    metadata = {id: _metadata(data) for id, data in git.contents(clone.root, described).items()}
    for log in logs:
        is_whole = all(blob in sizes for blob in log.blobs)
        log.size = sum(sizes[blob] for blob in log.blobs) if is_whole else None
        about = [metadata[blob] for blob in log.metadata if blob in metadata]
        agents = [one.agent or "" for one in about]
        log.agent = max(agents, key=lambda agent: bool(_OUR_AGENTS.search(agent)), default="")
        ids = ["".join(named.groups())] if (named := _NAMED.match(log.path)) else []
        log.checkpoint_id = next(iter(ids + [one.checkpoint_id or "" for one in about]), "")
        if not log.subagent:
            log.session_id = _DATE.sub("", about[0].session_id or "") if about else ""
            if log.size and not log.session_id:
                log.session_id = _first_session_id(clone, log.blobs[0])
    return logs


def _logs_among(files: dict[str, str], around: Mapping[str, str]) -> Iterator[Transcript]:
    parts: dict[tuple[str, str | None, str], dict[int, str]] = defaultdict(dict)
    for path, blob in files.items():
        if found := _LOG.fullmatch(path):
            folder, subagent, part = found.groups()
            parts[folder, subagent, path.removesuffix(f".{part}")][int(part or 0)] = blob
    for (folder, subagent, path), blobs in parts.items():
        folders = [folder]
        if subagent and f"{folder}0/metadata.json" in around:
            numbered = (f"{folder}{number}/" for number in count())
            folders = list(takewhile(lambda one: f"{one}metadata.json" in around, numbered))
        metadata = filter(None, (around.get(f"{one}metadata.json") for one in folders))
        yield Transcript(path, tuple(blobs[n] for n in sorted(blobs)), subagent, list(metadata))


def _metadata(data: bytes) -> _Metadata:
    try:
        return msgspec.json.decode(data, type=_Metadata)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _Metadata()


def _first_session_id(clone: Clone, blob: str) -> str:
    with closing(clone.chunks(blob)) as chunks:
        found = _SESSION_ID.search(next(chunks))
    return found[1].decode("utf-8", "replace") if found else ""
