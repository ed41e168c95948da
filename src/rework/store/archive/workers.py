"""One pass over a log, which hashes, archives and normalizes it. Runs in light worker processes."""

import gc
import hashlib
import io
import os
import signal
import sys
import threading
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import BinaryIO, cast

import msgspec
import zstandard
from msgspec import Struct, structs

from rework.errors import ReworkError
from rework.files import make_private_folder
from rework.logs import journal
from rework.logs.clients import CLIENTS, store_at
from rework.logs.events import NORMALIZER_VERSION, Log
from rework.logs.lines import CHUNK_BYTES, NotALog, open_log
from rework.signals import end_with_parent
from rework.store.archive.clones import Clone
from rework.store.archive.screening import Screener
from rework.store.manifest import Version
from rework.store.schema import TABLES

TASK_BYTES = 8 << 20  # The logs that a worker takes at once.
_POOL_BYTES = 16 << 20  # Less is read sooner than workers start.
_MAX_WORKERS = 8
_CHUNK_ROWS = 256
_LINE_BYTES = 4 << 20  # DuckDB's buffers grow with the longest line.
# Logs repeat themselves in long runs, so long matches are both faster and smaller.
_COMPRESSION = zstandard.ZstdCompressionParameters.from_level(
    1, window_log=22, hash_log=14, min_match=7, write_checksum=True
)


class Job(Struct):
    log_id: int
    path: Path
    name: str
    size: int
    contributor: str
    parts: tuple[str, ...]  # Paths, or else blobs of the repository.
    repository: Path | None = None
    is_archived: bool = False  # The path is the archive's own copy.
    earlier: Log | None = None  # What the log gave before, if it is being read again.
    screen: Screener | None = None
    stored_id: str | None = None  # If `path` is a store, the session in it.
    kept: tuple[str, Path] | None = None  # Its client and the archive's copy, which is to go on.


class Reading(Struct):
    """What a job gave: a version, or the reason why not."""

    job: Job
    version: Version | None = None
    problem: str | None = None
    is_no_log: bool = False
    is_forgotten: bool = False  # It is a copy of a forgotten session, and no more.


class Batch(Struct):
    """Readings whose rows wait in `folder`, as one JSON Lines file per table."""

    folder: Path | None  # Null in a dry run, which writes nothing.
    readings: list[Reading] = []
    line_limit: int = _LINE_BYTES  # No line has more bytes.

    def archive_draft(self, job: Job) -> Path:
        assert self.folder
        return self.folder / f"{job.log_id}.zst"

    def spool(self, table: str) -> Path:
        assert self.folder
        return self.folder / f"{table}.json"


class _WriteFailed(Exception):
    """Carries a fault of the store's disk past the code that handles faults of a source."""


class _Tap:
    """Hands a stream's bytes on, and hashes and copies them on the way."""

    def __init__(self, chunks: Iterator[bytes], copy: BinaryIO | None) -> None:
        self.chunks = chunks
        self.copy = copy
        self.hash = hashlib.sha256()
        self.size = 0

    def read(self, size: int = -1) -> bytes:
        """The next chunk, whatever size is asked for."""
        try:
            chunk = next(self.chunks, b"")
        except ReworkError as error:  # A damaged .gz or .zst may well be a log.
            raise OSError(str(error)) from None
        self.hash.update(chunk)
        self.size += len(chunk)
        if self.copy:
            try:
                self.copy.write(chunk)
            except OSError as error:
                raise _WriteFailed from error
        return chunk


def read_all(
    jobs: Sequence[Job], scratch: Path | None, workers: int | None
) -> Generator[Batch, None, None]:
    """The jobs' readings in their order, in batches that do not depend on the worker count."""
    tasks = list(_tasks(jobs))
    folders = [scratch / str(task[0].log_id) if scratch else None for task in tasks]
    if workers is None:
        is_small = len(tasks) == 1 or sum(job.size for job in jobs) < _POOL_BYTES
        workers = 1 if is_small else min(_cores(), _MAX_WORKERS)
    if workers == 1 or not tasks:
        yield from map(read_batch, tasks, folders)
        return

    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(min(workers, len(tasks)), get_context("spawn"), _follow_parent)
    with _interrupted_once():
        try:
            with _interrupts_held():
                batches = pool.map(read_batch, tasks, folders)
            yield from batches
        except BrokenProcessPool:
            raise ReworkError(
                "A worker process was ended, perhaps for want of memory; nothing is lost: "
                "run `rework ingest --workers 1`."
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def _interrupted_once() -> Iterator[None]:
    """A second Ctrl-C would cut the pool's shutdown short, and the exit would then wait forever."""
    before = signal.getsignal(signal.SIGINT)
    if not callable(before) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        before(number, frame)

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers inherit this, so that a Ctrl-C while they start is the parent's alone."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _tasks(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    task: list[Job] = []
    size = 0
    for job in jobs:
        task.append(job)
        size += job.size
        if size >= TASK_BYTES:
            yield task
            task, size = [], 0
    if task:
        yield task


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and ends with it even if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()
    gc.set_threshold(100_000)  # Reading makes many objects and next to no cycles.


def read_batch(jobs: Sequence[Job], folder: Path | None) -> Batch:
    batch = Batch(folder and make_private_folder(folder))
    compressor = zstandard.ZstdCompressor(compression_params=_COMPRESSION)
    with ExitStack() as stack:
        spools = {
            table: stack.enter_context(batch.spool(table).open("wb"))
            for table in (TABLES if folder else ())
        }
        for job in jobs:
            draft = batch.archive_draft(job) if folder and not job.is_archived else None
            with _archiving(draft, compressor) as copy:
                reading = _read(job, copy)
            if draft and job.screen and reading.version:
                reading = _screened(reading, reading.version.log, job.screen, draft, compressor)
            if version := reading.version:
                if job.screen and job.screen.rename(version.log) and not version.log.agent_id:
                    version.name = f"{version.log.session_id}.jsonl"
                _spool(batch, spools, job.log_id, version.log)
                version.log = structs.replace(version.log, **{table: [] for table in TABLES})
            batch.readings.append(reading)
    return batch


def _screened(
    reading: Reading, log: Log, screen: Screener, draft: Path, compressor: zstandard.ZstdCompressor
) -> Reading:
    """A fork of a forgotten session is read again from what is left of it."""
    if not screen.is_fork(log, draft):
        return reading
    job, rest = reading.job, draft.with_suffix(".rest")
    with rest.open("wb") as file:
        file.writelines(screen.emptied(log, draft))
    again = Job(
        job.log_id, job.path, job.name, job.size, job.contributor, (str(rest),), earlier=log
    )
    with _archiving(draft, compressor) as copy:
        reading = _read(again, copy)
    rest.unlink()
    if reading.version and reading.version.log.events:
        reading.version.is_emptied = True
        return Reading(job, reading.version)
    return Reading(
        job, problem=reading.problem, is_forgotten=reading.is_no_log or not reading.problem
    )


@contextmanager
def _archiving(
    draft: Path | None, compressor: zstandard.ZstdCompressor
) -> Iterator[BinaryIO | None]:
    if draft is None:
        yield None
        return
    with draft.open("wb") as file, compressor.stream_writer(file, closefd=False) as copy:
        yield cast(BinaryIO, copy)


def _read(job: Job, copy: BinaryIO | None) -> Reading:
    from rework.logs import parentage  # The workers' parent starts them sooner without these.
    from rework.logs.claude import teams
    from rework.logs.reader import normalize

    try:
        with closing(_log_chunks(job)) as chunks:
            tap = _Tap(chunks, copy)
            log = normalize(cast(BinaryIO, tap), job.name)
            while tap.read():
                pass
        parentage.complete(log, job.path, job.earlier)
        teams.join_lead(log, job.path, job.earlier)
    except _WriteFailed as failure:
        raise cast(OSError, failure.__cause__) from None
    except NotALog as error:
        return Reading(job, problem=str(error), is_no_log=True)
    except OSError as error:
        return Reading(job, problem=error.strerror or str(error))
    except Exception as error:  # One log that defeats the reader must not cost the others.
        return Reading(job, problem=f"{type(error).__name__}: {error}")
    digest = tap.hash.hexdigest()
    version = Version(
        job.log_id, digest, tap.size, job.name, job.contributor, NORMALIZER_VERSION, log
    )
    return Reading(job, version)


def _log_chunks(job: Job) -> Generator[bytes, None, None]:
    store = store_at(job.path) if job.stored_id else None
    chunks = store.lines(job.stored_id or "") if store else chunks_of(job.parts, job.repository)
    if job.kept:
        client, copy = job.kept
        kept = b""
        with suppress(OSError, ReworkError):  # A copy that is lost or damaged is made anew.
            kept = b"".join(_file_chunks(str(copy)))
        whole = io.BytesIO(journal.continued(CLIENTS[client], kept, b"".join(chunks)))
        chunks = iter(lambda: whole.read(CHUNK_BYTES), b"")
    yield from chunks


def chunks_of(parts: Sequence[str], repository: Path | None) -> Generator[bytes, None, None]:
    """The parts are files, or else the repository's blobs. Each begins on a line of its own."""
    streams: Iterable[Iterator[bytes]] = map(
        Clone(repository).chunks if repository else _file_chunks, parts
    )
    chunk = b"\n"
    for stream in streams:
        if not chunk.endswith(b"\n"):
            yield (chunk := b"\n")
        for chunk in stream:
            yield chunk


def _file_chunks(path: str) -> Iterator[bytes]:
    with open_log(Path(path)) as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def _spool(batch: Batch, spools: Mapping[str, BinaryIO], log_id: int, log: Log) -> None:
    for table, file in spools.items():
        rows = getattr(log, table)
        for start in range(0, len(rows), _CHUNK_ROWS):
            for line in _by_column(TABLES[table], log_id, rows[start : start + _CHUNK_ROWS]):
                batch.line_limit = max(batch.line_limit, file.write(line + b"\n"))


def _by_column(columns: Iterable[str], log_id: int, rows: Sequence[Struct]) -> Iterator[bytes]:
    """Rows as JSON with a list for each column, which is twice as fast as an object for each."""
    lists = zip(*map(structs.astuple, rows), strict=True)
    line = msgspec.json.encode(dict(zip(columns, (log_id, *lists), strict=True)))
    if len(line) < _LINE_BYTES or len(rows) == 1:
        yield line
    else:
        for row in rows:
            yield from _by_column(columns, log_id, [row])
