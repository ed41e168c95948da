"""The sessions that the Entire tool keeps in a git repository.

At each commit of code it saves a checkpoint: a folder with a subfolder for each session at work,
holding the log so far and a `metadata.json`. Checkpoints lie side by side on one branch, or each
under a ref of its own.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count, takewhile

import msgspec
from msgspec import Struct

from rework import git
from rework.logs.clients import CLIENTS
from rework.store.archive.clones import Clone
from rework.store.archive.sources import File

# A session's log, or a subagent's under tasks/. Past 50 MB either goes on in numbered parts.
_LOG = re.compile(
    r"((?:.*/)?)(?:full\.(?:jsonl|log)|tasks/[^/]+/(agent-[\w-]+)\.jsonl)(?:\.(\d+))?"
)
_OUR_AGENTS = re.compile(
    "|".join(["^(?:agent|unknown|)$", *(client.entire_name for client in CLIENTS.values())]),
    re.IGNORECASE,
)
_DATE = re.compile(r"^\d{4}-\d\d-\d\d-(?=.{36}$)")  # Early versions put it before the agent's id.
_SESSION_ID = re.compile(rb'"(?:sessionId|payload":\s*\{\s*"id)":\s*"([^"]+)"')


class _Metadata(Struct):
    session_id: str | None = None
    agent: str | None = None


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

    @property
    def name(self) -> str:
        """As the agent would name the file."""
        stem = self.subagent or re.sub(r"[^\w.-]", "-", self.session_id)
        return f"{stem}.jsonl" if stem else self.path.rpartition("/")[2]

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
    others = set()
    for log in transcripts(clone, commits):
        if not _OUR_AGENTS.search(log.agent):
            if not log.subagent:
                others.add((log.agent, log.session_id))
        elif log.size is None:
            found.lacking += 1
        elif log.size:
            key = log.name if log.subagent or log.session_id else log.blobs[0]
            rivals = (log, fullest.get(key, log))
            fullest[key] = max(rivals, key=lambda one: (one.size, one.blobs))
    found.other_agents.update(agent for agent, _ in sorted(others))
    authors = clone.authors(commits)
    found.files = [
        log.as_file(clone, key, authors.get(log.blobs[-1])) for key, log in fullest.items()
    ]
    return found


def transcripts(clone: Clone, commits: Collection[str]) -> list[Transcript]:
    """Every log of every checkpoint, with its session and agent."""
    logs = [log for files in clone.files(commits) for log in _logs_among(files)]
    sizes = clone.sizes((blob for log in logs for blob in (*log.blobs, *log.metadata)), commits)
    described = (blob for log in logs for blob in log.metadata if blob in sizes)
    metadata = {id: _metadata(data) for id, data in git.contents(clone.root, described).items()}
    for log in logs:
        if all(blob in sizes for blob in log.blobs):
            log.size = sum(sizes[blob] for blob in log.blobs)
        about = [metadata[blob] for blob in log.metadata if blob in metadata]
        agents = [one.agent or "" for one in about]
        log.agent = max(agents, key=lambda agent: bool(_OUR_AGENTS.search(agent)), default="")
        if not log.subagent:
            log.session_id = _DATE.sub("", about[0].session_id or "") if about else ""
            if log.size and not log.session_id:
                log.session_id = _first_session_id(clone, log.blobs[0])
    return logs


def _logs_among(files: dict[str, str]) -> Iterator[Transcript]:
    parts: dict[tuple[str, str | None, str], dict[int, str]] = defaultdict(dict)
    for path, blob in files.items():
        if found := _LOG.fullmatch(path):
            folder, subagent, part = found.groups()
            parts[folder, subagent, path.removesuffix(f".{part}")][int(part or 0)] = blob
    for (folder, subagent, path), blobs in parts.items():
        folders = [folder]
        if subagent and f"{folder}0/metadata.json" in files:
            numbered = (f"{folder}{number}/" for number in count())
            folders = list(takewhile(lambda one: f"{one}metadata.json" in files, numbered))
        metadata = filter(None, (files.get(f"{one}metadata.json") for one in folders))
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
