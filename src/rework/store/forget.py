"""Removes sessions from everywhere in a study that holds anything of them."""

import os
import shutil
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from rework.errors import ReworkError
from rework.files import read_text, sql_of, write_atomically
from rework.store import manifest as manifests
from rework.store.archive.places import forget_places
from rework.store.archive.screening import Screener
from rework.store.archive.segments import add_segment, compact
from rework.store.archive.workers import Job, read_batch
from rework.store.bundles.contents import read_contents
from rework.store.bundles.export import copy_without
from rework.store.bundles.pooling import adopt_tables
from rework.store.bundles.tables import forget_in_kept, sessions_in, write_tables_folder
from rework.store.database import connect_to
from rework.store.forget_request import Request, resolve
from rework.store.forgotten import (
    MIN_QUOTE,
    Gone,
    folder_mark,
    forgotten_in,
    repository_mark,
    text_of,
)
from rework.store.labels.answers import ANSWERS
from rework.store.labels.attachments import ATTACHMENTS
from rework.store.labels.files import remove_labels
from rework.store.labels.following import following
from rework.store.lessons import editing_lessons, forget_in_lessons
from rework.store.manifest import Manifest, Notify
from rework.study import Study

# Whatever keeps rows by session, beside the store itself, is listed here. What can be made again
# needs no entry if it lies in `Study.derived`, which is deleted whole.
REMOVERS: tuple[Callable[[Study, set[str]], object], ...] = (
    remove_labels,
    ANSWERS.forget,
    ATTACHMENTS.forget,
    forget_in_lessons,
    forget_in_kept,
)

_OPENING = 60  # Characters by which a prompt is known where it was cut, masked or filled in.
_UNFINISHED = "forgetting.txt"  # Under data/private/: the sessions of a run, until it is through.


def forget(
    study: Study,
    names: Sequence[str] = (),
    projects: Sequence[str] = (),
    *,
    also: Collection[str] = (),
    elsewhere: Callable[[Gone], object] = lambda gone: None,
    dry_run: bool = False,
    notify: Notify = lambda line: None,
) -> list[str]:
    """Remove sessions and projects, and keep later ingests from taking them in again.

    A name is a session's id or its first characters, and the ids in `also` need not be held.
    `elsewhere` removes them outside the study. Gives the sessions.
    """
    if study.is_published:
        raise ReworkError(
            "This is the published study, which forgets nothing; go to your own study, or leave "
            "this folder to mean the one that `rework review` keeps."
        )
    if dry_run:
        manifest = manifests.read_manifest(study)
        return sorted(_request(study, manifest, names, projects, also).sessions)
    with manifests.writing(study, notify) as manifest:
        with following(study, may_change=False):  # What a killed ingest left undone.
            request = _request(study, manifest, names, projects, also)
        ids = request.sessions
        write_atomically(study.private / _UNFINISHED, "\n".join(sorted(ids)), private=True)
        gone, still_said = _mark(study, manifest, request)
        # These come first: once the store has dropped the words, no later run can look for them.
        _forget_lessons(study, gone, still_said)
        elsewhere(gone)
        _drop_from_store(study, manifest, request, gone)
        shutil.rmtree(study.derived, ignore_errors=True)
        # Only now, since from here on an open dialogue can no longer write a label back.
        for remove in REMOVERS:
            remove(study, ids)
        _refuse_leftovers(study, manifest)
        (study.private / _UNFINISHED).unlink()
    for id in sorted(gone.forks):
        notify(f"Session {id} is a fork. It lost the turns that it had copied, and keeps its own.")
    for id in sorted(gone.originals):
        notify(f"The first turns were copied from session {id}, which keeps them.")
    if request.unmatched:
        notify(f"The study holds no session of {', '.join(request.unmatched)}.")
    if request.folders:
        notify(f"Later ingests keep out {', '.join(sorted(request.folders))}, and all below.")
    return sorted(ids)


def _request(
    study: Study,
    manifest: Manifest,
    names: Sequence[str],
    projects: Sequence[str],
    also: Collection[str],
) -> Request:
    path = study.private / _UNFINISHED
    listed = read_text(path).split("\n") if path.exists() else []
    # A run that was stopped before it saved the manifest removed nothing, and is not taken up.
    return resolve(study, manifest, names, projects, {*forgotten_in(manifest, listed), *also})


def _mark(study: Study, manifest: Manifest, request: Request) -> tuple[Gone, set[str]]:
    """Enter all that is to be kept out in the manifest, which is not saved yet.

    Also gives the prompts of the other sessions: words that those hold too are not forgotten.
    """
    adopt_tables(study, manifest)
    ids = request.sessions
    # Sessions do begin in the home folder, and that is not forgotten with all below it.
    folders = {one for one in request.projects if not Path.home().is_relative_to(one)}
    gone = Gone(manifest.alone(), ids, request.folders | folders)
    with connect_to(study, manifest, shareable=False) as connection:
        given = {"session_ids": list(ids)}
        turns = connection.execute(sql_of("store", "own_turns"), given).fetchall()
        sharing = connection.execute(sql_of("store", "sharing_sessions"), given).fetchall()
        prompts = connection.execute("select session_id, text from own.events where is_prompt")
        related = ids | {id for (id,) in sharing}
        said = {
            " ".join(text.split()) for id, text in prompts.fetchall() if text and id not in related
        }
    for id, texts, message_ids, original in turns:
        if original not in ids:
            gone.originals.add(original)
            continue
        quotes = {text.strip() for text in texts if text and len(text) >= MIN_QUOTE}
        for quote in quotes:
            gone.add_quote(quote)
        own = manifest.forgotten_turns.setdefault(manifest.mark(id), set())
        own.update(map(manifest.mark, (*quotes, *message_ids)))
    manifest.forgotten.update(map(manifest.mark, ids | request.projects))
    manifest.forgotten.update(folder_mark(manifest, folder) for folder in request.folders)
    manifest.forgotten.update(repository_mark(manifest, one) for one in request.repositories)
    gone.forks = {id for (id,) in sharing} - gone.originals
    gone.quotes -= said
    gone.quotes |= {quote[:_OPENING] for quote in gone.quotes} - {text[:_OPENING] for text in said}
    return gone, said


def _forget_lessons(study: Study, gone: Gone, still_said: set[str]) -> None:
    """A lesson goes if it quotes a prompt, or was for a forgotten project alone."""
    prompts = [quote.casefold() for quote in gone.quotes]

    def is_quote(text: str) -> bool:
        words = " ".join(text.casefold().split()).rstrip(".")
        is_part = len(words) >= MIN_QUOTE and any(words in prompt for prompt in prompts)
        is_theirs_alone = is_part and not any(words in other.casefold() for other in still_said)
        return is_theirs_alone or gone.is_quoted_in(text)

    with editing_lessons(study) as book:
        for lesson in book.lessons:
            texts = [lesson.text, *lesson.former_texts]
            placements = [one for one in lesson.placements if not gone.holds(one.file)]
            is_theirs = bool(lesson.placements) and not placements
            is_taken = bool(lesson.text_from and lesson.text_from[0] in gone.sessions)
            lesson.placements = [one for one in placements if not is_quote(one.text)]
            lesson.former_texts = [text for text in lesson.former_texts if not is_quote(text)]
            lesson.found_in = [file for file in lesson.found_in if not gone.holds(file)]
            if is_theirs or is_taken or is_quote(lesson.text):
                lesson.forget_text()
                lesson.watch = []
            gone.lines |= {
                (one.file, one.text) for one in placements if one not in lesson.placements
            }
            for text in set(texts) - {lesson.text, *lesson.former_texts}:
                gone.add_quote(text)
        for decision in book.decisions:
            if decision.prompts and all(id in gone.sessions for id, _ in decision.prompts):
                gone.files.update(map(os.path.realpath, decision.files))
            decision.files = [
                file
                for file in decision.files
                if not (gone.holds(file) or gone.is_quoted_in(text_of(Path(file))))
            ]


def _drop_from_store(study: Study, manifest: Manifest, request: Request, gone: Gone) -> None:
    """Saving the manifest is the one step that makes the sessions forgotten."""
    forget_places(manifest, request.sessions, request.projects)
    _drop_logs(study, manifest, request.sessions)
    gone.forks = _empty_forks(study, manifest, gone.forks | gone.originals)
    compact(study, manifest, purge=True)
    _drop_pooled(study, manifest, request.sessions)
    for spill in study.private.glob("rework-spill-*"):  # What a killed query left.
        manifest.discard(spill.name)
    for draft in study.private.glob(".*.tmp"):  # And a killed writer.
        draft.unlink(missing_ok=True)
    manifests.save_manifest(study, manifest)
    if study.tables.exists():
        write_tables_folder(study, manifest)


def _empty_forks(study: Study, manifest: Manifest, sharing: set[str]) -> set[str]:
    """Replace each log that holds a copy of what is forgotten. Gives their sessions."""
    screen, earlier, jobs = Screener.of(manifest), {}, []
    for old in manifest.versions.values():
        copy = study.private / old.archive
        if copy.exists() and (old.log.session_id in sharing or screen.is_fork(old.log, copy)):
            job = Job(manifest.next_log_id, copy, old.name, old.size, old.contributor, (str(copy),))
            job.earlier, job.screen, earlier[job.log_id] = old.log, screen, old
            jobs.append(job)
            manifest.next_log_id += 1
    batch = read_batch(jobs, manifests.scratch_folder(study))
    forks, successors = set(), []
    for reading in batch.readings:
        old, new = earlier[reading.job.log_id], reading.version
        if not (reading.is_forgotten or (new and new.is_emptied and new.digest != old.digest)):
            continue
        forks.add(old.log.session_id)
        del manifest.versions[old.digest]
        manifest.discard(old.archive_folder)
        for source in manifest.sources.values():
            if source.digest == old.digest:
                source.digest = new.digest if new else None
        if new:
            twin = manifest.versions.get(new.digest)
            new.is_served = old.is_served or bool(twin and twin.is_served)
            manifest.versions[new.digest] = new
            manifests.settle(draft := batch.archive_draft(reading.job))
            manifests.archive(study, manifest, draft, new)
            successors.append(new)
    if successors:
        add_segment(study, manifest, [batch], successors)
    return forks


def _refuse_leftovers(study: Study, manifest: Manifest) -> None:
    trash = (study.private / name for name, due in manifest.trash.items() if due <= time.time())
    if left := [path for path in (*trash, study.derived) if path.exists()]:
        raise ReworkError(
            f"{left[0]} could not be deleted, so text is still on disk; make it "
            "writable, close whatever has it open, and run this command again."
        )


def _drop_logs(study: Study, manifest: Manifest, ids: Collection[str]) -> None:
    for version in list(manifest.versions.values()):
        if version.log.session_id in ids:
            del manifest.versions[version.digest]
            manifest.discard(version.archive_folder)
        elif version.log.handoff_from in ids:
            version.log.handoff_from = "forgotten"
    kept = {version.archive_folder for version in manifest.versions.values()}
    for copy in study.private.glob("archive/*/*"):  # A killed ingest can leave one unlisted.
        folder = f"archive/{copy.parent.name}"
        if folder not in kept and any(id in copy.name for id in ids):
            manifest.discard(folder)
    names = {version.contributor for version in manifest.versions.values()}
    manifest.contributors = {mark: n for mark, n in manifest.contributors.items() if n in names}


def _drop_pooled(study: Study, manifest: Manifest, ids: Collection[str]) -> None:
    for digest in list(manifest.bundles):
        folder = study.private / "bundles" / digest
        if not any(id in ids for id in sessions_in(study, folder)):
            continue
        draft = manifests.scratch_folder(study)
        copy_without(study, folder, ids, draft)
        for file in draft.iterdir():
            manifests.settle(file)
        successor = read_contents(draft).digest
        manifests.move_in(study, manifest, draft, f"bundles/{successor}")
        manifest.bundles[successor] = manifest.bundles.pop(digest)
        manifest.discard(f"bundles/{digest}")
