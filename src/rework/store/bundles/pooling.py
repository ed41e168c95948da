"""Pools other people's bundles with the store."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rework.files import read_text, write_atomically
from rework.store import manifest as manifests
from rework.store.bundles.checking import Checked, check, unpack
from rework.store.bundles.contents import read_contents, tables_digest
from rework.store.bundles.export import copy_without
from rework.store.database import bundle_folders, session_lines
from rework.store.labels import answers
from rework.store.labels.files import read_labels, save_labels
from rework.store.labels.following import following
from rework.store.labels.label import LABEL_FILES, Label, format_labels, parse_labels
from rework.store.manifest import Manifest
from rework.study import SETTINGS, Study


def open_bundles(study: Study, bundles: Sequence[Path], scratch: Path) -> dict[Path, Checked]:
    """Unpack and check them all outside the study, so that a refusal changes nothing in it."""
    checked = {}
    for number, bundle in enumerate(bundles):
        (draft := scratch / str(number)).mkdir(mode=0o700)
        unpack(bundle, draft)
        checked[bundle] = check(study, draft, bundle)
        _add_study_labels(bundle, checked[bundle])
    return checked


def pool(
    study: Study,
    manifest: Manifest,
    checked: dict[Path, Checked],
    contributor: str | None,
    *,
    include_forgotten: bool,
    dry_run: bool,
) -> dict[Path, int]:
    """Add these bundles and their labels to the store. Gives the new sessions of each."""
    own_labels = {second_pass: read_labels(study, second_pass) for second_pass in LABEL_FILES}
    known = set(session_lines(study, manifest))
    own_answers = answers.read_answers(study)
    pooled_before = bundle_folders(study, manifest)
    counts = {}
    for bundle, offer in checked.items():
        if include_forgotten:
            names = (*offer.lines, *offer.projects.values())
            for mark in map(manifest.mark, names):
                manifest.forgotten.discard(mark)
                manifest.forgotten_turns.pop(mark, None)
        new = offer.lines.keys() - known - _forgotten(manifest, offer)
        counts[bundle] = len(new)
        known |= new
        if not dry_run:
            _keep(study, manifest, offer, contributor)
    if not dry_run:
        # Labels follow the tables. If a kill parts them, the same command completes them.
        with following(study):
            manifests.save_manifest(study, manifest)
        lines = session_lines(study, manifest)
        for second_pass, own in own_labels.items():
            _pool_labels(study, second_pass, own, list(checked.values()), pooled_before, lines)
        _pool_answers(study, own_answers, list(checked.values()), pooled_before, lines)
    return counts


def adopt_tables(study: Study, manifest: Manifest) -> None:
    """Pool tables that came by git, since they may hold sessions that exist nowhere else."""
    if (digest := tables_digest(study)) not in (None, manifest.tables):
        draft = manifests.scratch_folder(study)
        unpack(study.tables, draft)
        _keep(study, manifest, check(study, draft, study.tables), contributor=None)
        manifest.tables = digest
        manifests.save_manifest(study, manifest)


def _keep(study: Study, manifest: Manifest, offer: Checked, contributor: str | None) -> None:
    """Move a checked bundle into the store, less what the study has forgotten."""
    folder = manifests.scratch_folder(study)
    if forgotten := _forgotten(manifest, offer):
        copy_without(study, offer.folder, forgotten, folder)
    else:
        for file in offer.folder.iterdir():
            shutil.move(file, folder / file.name)
    for file in folder.iterdir():
        manifests.settle(file)
    digest = read_contents(folder).digest
    manifests.move_in(study, manifest, folder, f"bundles/{digest}")
    manifest.bundles[digest] = contributor or manifest.bundles.get(digest)


def _forgotten(manifest: Manifest, offer: Checked) -> set[str]:
    if not manifest.forgotten:
        return set()
    return {
        id
        for id, project in offer.projects.items()
        if {manifest.mark(id), manifest.mark(project)} & manifest.forgotten
    }


def _add_study_labels(bundle: Path, offer: Checked) -> None:
    """A study keeps its labels and answers beside its tables, not in them."""
    places = (bundle.parent, bundle.parent.parent)  # data/, or a corpus's folder in it.
    if not (bundle.is_dir() and any((place / SETTINGS.name).is_file() for place in places)):
        return
    for second_pass, name in LABEL_FILES.items():
        if (path := bundle.parent / name).is_file():
            labels = parse_labels(read_text(path), str(path))
            offer.labels[second_pass] = {id: labels[id] for id in labels if id in offer.lines}
            write_atomically(offer.folder / name, format_labels(offer.labels[second_pass].values()))
    given = answers.ANSWERS.read_file(bundle.parent / answers.ANSWERS_FILE)
    offer.answers.update({key: one for key, one in given.items() if one.session_id in offer.lines})
    if offer.answers:
        text = answers.format_answers(offer.answers.values())
        write_atomically(offer.folder / answers.ANSWERS_FILE, text)


def _pool_labels(
    study: Study,
    second_pass: bool,
    own: dict[str, Label],
    offers: Sequence[Checked],
    pooled_before: Sequence[Path],
    lines: dict[str, int],
) -> None:
    """Take the bundles' labels, except where this study has given an answer of its own."""
    inherited = set()
    for folder in pooled_before:
        if (path := folder / LABEL_FILES[second_pass]).exists():
            inherited |= set(parse_labels(read_text(path), str(path)).values())
    taken = [
        label
        if label.lines_seen or offer.lines[id] >= lines[id]
        else replace(label, lines_seen=offer.lines[id])  # The store has more than its giver had.
        for offer in offers
        for id, label in offer.labels[second_pass].items()
        if (id not in own or own[id] in inherited) and label.last_point <= lines.get(id, -1)
    ]
    if taken:
        save_labels(study, taken, second_pass)


def _pool_answers(
    study: Study,
    own: dict[answers.Delivery, answers.Answer],
    offers: Sequence[Checked],
    pooled_before: Sequence[Path],
    lines: dict[str, int],
) -> None:
    """Take the bundles' answers and draws, except where this study has one of its own."""
    inherited: set[answers.Answer] = set()
    for folder in pooled_before:
        inherited.update(answers.ANSWERS.read_file(folder / answers.ANSWERS_FILE).values())
    taken = [
        answer
        if answer.lines_seen or offer.lines[answer.session_id] >= lines[answer.session_id]
        else replace(answer, lines_seen=offer.lines[answer.session_id])
        for offer in offers
        for delivery, answer in offer.answers.items()
        if answer.session_id in lines and (delivery not in own or own[delivery] in inherited)
    ]
    if taken:
        answers.save_draws(study, taken)
        answers.save_answers(study, taken)
