"""Decides which files to read, and enters what they held in the manifest."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rework.logs.clients import CLIENTS
from rework.logs.events import NORMALIZER_VERSION, Log
from rework.store import manifest as manifests
from rework.store.archive.screening import Screener
from rework.store.archive.sources import File, name_contributors
from rework.store.archive.versions import choose_versions
from rework.store.archive.workers import Batch, Job, Reading, read_all
from rework.store.forgotten import is_kept_out, let_in
from rework.store.labels.following import Judged, following
from rework.store.manifest import Key, Manifest, Selection, Source, Version
from rework.store.schema import TABLES
from rework.study import Study

SEGMENT_BYTES = 192 << 20  # So much of logs makes a segment, and is the most that a kill undoes.
_LEAST_SEGMENT_BYTES = 32 << 20
_NO_LOG = f"no log to normalizer {NORMALIZER_VERSION}"

OnBytesRead = Callable[[int, int], object]  # Takes the bytes read, and those to read in all.


@dataclass
class IngestSummary:
    is_first: bool = False
    sessions: int = 0  # That the store has logs of, afterwards.
    added: list[Version] = field(default_factory=list)
    updated: list[Version] = field(default_factory=list)
    redone: int = 0
    orphans: int = 0  # New subagent logs whose session is not in the store.
    unchanged: int = 0  # Files, as are the next three.
    duplicates: int = 0
    left_out: int = 0
    postponed: int = 0  # For a later run to read.
    standing_selections: list[Selection] = field(default_factory=list)  # Of earlier runs, if used.
    no_logs: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)
    other_agents: Counter[str] = field(default_factory=Counter)  # Sessions in git, by agent.
    pooled: dict[Path, int] = field(default_factory=dict)  # The new sessions of each bundle.
    warnings: list[str] = field(default_factory=list)

    @property
    def has_changes(self) -> bool:
        return bool(self.added or self.updated or self.redone or any(self.pooled.values()))

    @property
    def saw_logs(self) -> bool:
        passed = self.unchanged + self.duplicates + self.left_out
        return bool(self.added or self.updated or passed)


@dataclass
class ArchiveUpdate:
    """One ingest's work on logs, in a manifest that the caller has locked."""

    study: Study
    manifest: Manifest
    selection: Selection
    contributor: str | None
    include_forgotten: bool
    dry_run: bool
    report: IngestSummary
    files: dict[int, File] = field(default_factory=dict, init=False)  # To be read, by log id.
    stale: dict[int, Version] = field(default_factory=dict, init=False)  # To be redone, by log id.
    originals: dict[str, File] = field(default_factory=dict, init=False)  # Unchanged, by digest.
    is_taken: dict[str, bool] = field(default_factory=dict, init=False)  # By session id.
    is_dirty: bool = False

    def take_logs(
        self,
        files: Iterable[File],
        rebuild: bool,
        workers: int | None,
        progress: OnBytesRead | None,
    ) -> None:
        # Subagents come last, since they follow their session in or out.
        files = sorted(files, key=lambda f: (f.name.startswith("agent-"), f.name, f.real_path))
        fresh = [file for file in files if self._needs_reading(file)]
        stale = [v for v in self.manifest.versions.values() if rebuild or self._is_stale(v)]
        on_disk = (file for file in files if not file.is_in_git)
        names = name_contributors(self.manifest, on_disk, self.contributor)
        has_work = bool(stale or fresh)
        warn = self.report.warnings.append
        with nullcontext() if self.dry_run else following(self.study, warn, may_change=has_work):
            if has_work:
                self._read(self._jobs(stale, fresh, names), workers, progress)

    def finish(self) -> None:
        if self.dry_run:
            return
        if self.is_dirty:
            manifests.save_manifest(self.study, self.manifest)
        manifests.empty_trash(self.study, self.manifest)

    def _is_stale(self, version: Version) -> bool:
        if version.segment in self._lost or version.normalizer_version < NORMALIZER_VERSION:
            return True
        copy = f"{self._private}/{version.archive}"  # A `Path` for each log would be slower.
        return version.digest in self.originals and not os.path.exists(copy)

    @cached_property
    def _private(self) -> str:
        return str(self.study.private)

    @cached_property
    def _lost(self) -> set[str]:
        """The segments that lack a table."""
        return {
            name
            for name in self.manifest.segments
            for table in TABLES
            if not (self.study.private / "segments" / name / f"{table}.parquet").exists()
        }

    @cached_property
    def fingerprint(self) -> str:
        """Changes with whatever decides that a file is left out."""
        forgotten = [] if self.include_forgotten else sorted(self.manifest.forgotten)
        return self.manifest.mark((self.selection, forgotten, NORMALIZER_VERSION))

    def _needs_reading(self, file: File) -> bool:
        source = self.manifest.source_at(file.real_path)
        if self.selection.excludes(file.path, file.place):
            self.report.left_out += 1
        elif source is None or source.stamp != file.stamp:
            return True
        elif version := self.manifest.versions.get(source.digest or ""):
            if version.is_emptied and self.include_forgotten:
                return True
            self.report.unchanged += 1
            self.originals[version.digest] = file
            self._reassign(version)
        elif source.left_out_by == self.fingerprint:
            self.report.left_out += 1
        elif source.left_out_by == _NO_LOG:
            self._skip(file)
        else:
            return True
        return False

    def _skip(self, file: File) -> None:
        if file.is_in_git:  # A checkpoint need not name its agent.
            self.report.other_agents["unknown"] += 1
        else:
            self.report.no_logs.append(file.path)

    def _reassign(self, version: Version) -> None:
        """A log keeps its contributor, until the user names another."""
        if self.contributor not in (None, version.contributor) and self._takes(version.log):
            version.contributor = self.contributor or version.contributor
            self.report.updated.append(version)
            self.is_dirty = True

    def _jobs(
        self, stale: Sequence[Version], fresh: Sequence[File], names: dict[Path | None, str]
    ) -> list[Job]:
        first = self.manifest.next_log_id
        self.manifest.next_log_id += len(stale) + len(fresh)
        self.stale = dict(enumerate(stale, first))
        self.files = dict(enumerate(fresh, first + len(stale)))
        jobs = []
        for log_id, v in self.stale.items():
            original = self.originals.get(v.digest)  # Reading it renews the archive's copy.
            if original and not (v.is_emptied and (self.study.private / v.archive).exists()):
                job = self._job(log_id, original, v.contributor)
                job.name, job.size = v.name, v.size
            else:
                copy = self.study.private / v.archive
                job = Job(log_id, copy, v.name, v.size, v.contributor, (str(copy),), None, True)
            job.earlier = v.log
            jobs.append(job)
        for log_id, f in self.files.items():
            jobs.append(self._job(log_id, f, self.contributor or f.author or names[f.root]))
        screen = Screener.of(self.manifest, lets_all_in=self.include_forgotten)
        as_archived = Screener.of(self.manifest, lets_all_in=True)  # A redone log keeps its bytes.
        for job in jobs:
            is_whole = job.log_id in self.stale and not self.stale[job.log_id].is_emptied
            job.screen = as_archived if is_whole else screen
        return jobs

    def _job(self, log_id: int, file: File, contributor: str) -> Job:
        job = Job(log_id, file.path, file.name, file.stamp[0], contributor, file.parts)
        job.repository, job.stored_id = file.repository, file.stored_id
        source = self.manifest.source_at(file.real_path)
        last = source and self.manifest.versions.get(source.digest or "")
        if last and CLIENTS[last.log.client].journal_entries and not last.is_emptied:
            job.kept = last.log.client, self.study.private / last.archive
        return job

    def _read(self, jobs: Sequence[Job], workers: int | None, progress: OnBytesRead | None) -> None:
        scratch = None if self.dry_run else manifests.scratch_folder(self.study)
        total = sum(job.size for job in jobs)
        done = committed = 0
        waiting = []
        with closing(read_all(jobs, scratch, workers)) as batches:
            for batch in batches:
                waiting.append(batch)
                # Here, so that no worker waits for the disk.
                for copy in batch.folder.glob("*.zst") if batch.folder else ():
                    manifests.settle(copy)
                done += sum(reading.job.size for reading in batch.readings)
                if progress:
                    progress(done, total)
                # Writing is some four times as quick as reading, so near the end a smaller segment
                # is written while the workers finish, and little is left for after them.
                due = min(SEGMENT_BYTES, max(4 * (total - done), _LEAST_SEGMENT_BYTES))
                if done - committed >= due and done < total:
                    self._commit(waiting)
                    waiting, committed = [], done
        self._commit(waiting, is_last=True)

    def _commit(self, batches: Sequence[Batch], *, is_last: bool = False) -> None:
        """Make these batches part of the store, in one step."""
        known = {version.key: version for version in self.manifest.served()}
        taken = [
            (batch, reading.job, reading.version)
            for batch in batches
            for reading in batch.readings
            if self._admit(reading, known) and reading.version
        ]
        if self.dry_run:
            return
        from rework.store.archive.segments import add_segment, compact  # Loads DuckDB.

        if taken:
            add_segment(self.study, self.manifest, batches, [version for _, _, version in taken])
        for batch, job, version in taken:
            if not job.is_archived:
                manifests.archive(self.study, self.manifest, batch.archive_draft(job), version)
        versions = [r.version for batch in batches for r in batch.readings if r.version]
        keys = {version.key for version in versions}
        redone = keys - {version.key for version in versions if version.log_id in self.files}
        notes = choose_versions(self.study, self.manifest, keys, self._judged.holds_back, redone)
        self.report.warnings += [note for note in notes if note not in self.report.warnings]
        if is_last:
            compact(self.study, self.manifest)
        manifests.save_manifest(self.study, self.manifest)
        self.is_dirty = False
        for batch in batches:
            if batch.folder:
                shutil.rmtree(batch.folder, ignore_errors=True)

    def _admit(self, reading: Reading, known: dict[Key, Version]) -> bool:
        """Enter a reading in the manifest and the report. True if its rows are wanted."""
        job, version, manifest = reading.job, reading.version, self.manifest
        if job.log_id in self.stale:
            return self._admit_redone(reading, self.stale[job.log_id])
        file = self.files[job.log_id]
        mark = manifest.mark(file.real_path)
        if version is None and not reading.is_forgotten:
            if reading.is_no_log:
                manifest.sources[mark] = Source(file.stamp, left_out_by=_NO_LOG)
                self._skip(file)
            else:
                self.report.unreadable[file.path] = reading.problem or ""
            return False
        if not version or not self._takes(version.log):
            manifest.sources[mark] = Source(file.stamp, left_out_by=self.fingerprint)
            self.report.left_out += 1
            return False
        for part in () if file.is_in_git else file.parts[1:]:  # It may have come in alone once.
            manifest.sources.pop(manifest.mark(os.path.realpath(part)), None)
        before = manifest.sources.get(mark)
        manifest.sources[mark] = Source(file.stamp, version.digest)
        if twin := manifest.versions.get(version.digest):
            if before and before.digest == version.digest:
                self.report.unchanged += 1
            else:
                self.report.duplicates += 1
            self._reassign(twin)
            return False
        manifest.versions[version.digest] = version
        if earlier := known.get(version.key):
            version.contributor = self.contributor or earlier.contributor
        if earlier and not earlier.is_served:
            self.report.duplicates += 1
        else:
            (self.report.updated if earlier else self.report.added).append(version)
        known.setdefault(version.key, version)
        return True

    def _admit_redone(self, reading: Reading, earlier: Version) -> bool:
        version = reading.version
        if not version or version.digest != earlier.digest:
            self.report.unreadable[reading.job.path] = reading.problem or "Its bytes have changed"
            if version and (file := self.originals.get(earlier.digest)):
                # The lost copy held turns that its client has deleted. The rest comes in afresh.
                self.manifest.sources.pop(self.manifest.mark(file.real_path), None)
            if earlier.segment in self._lost:  # Else one lost log would keep the store shut.
                self.manifest.versions.pop(earlier.digest, None)
                self.manifest.repositories.clear()  # One of them may have it.
                self.manifest.tables = None  # They may hold all that is left of it.
                self.report.warnings.append(
                    f"Session {earlier.log.session_id} has lost a log; ingest its source again."
                )
            return False
        version.is_served, version.is_emptied = earlier.is_served, earlier.is_emptied
        version.contributor = earlier.contributor
        self.manifest.versions[version.digest] = version
        self.report.redone += 1
        return True

    def _takes(self, log: Log) -> bool:
        is_taken = self.selection.takes(log)
        if log.agent_id is not None:
            is_taken = self.is_taken.get(log.session_id, is_taken)
        if is_taken and self.include_forgotten:
            let_in(self.manifest, log)
        is_taken = is_taken and not is_kept_out(self.manifest, log)
        if log.agent_id is None:
            self.is_taken[log.session_id] = is_taken
        return is_taken

    @cached_property
    def _judged(self) -> Judged:
        return Judged(self.study)
