"""`rework label`"""

import sys
from collections import Counter
from pathlib import Path

import click

from rework.cli.output import say, warn
from rework.errors import ReworkError
from rework.study import Study


@click.command()
@click.option(
    "--import",
    "sheet",
    metavar="CSV",
    type=click.Path(path_type=Path),
    help="Take all the labels of this file, or none if a row is refused.",
)
@click.option("--second-pass", is_flag=True, help="Label again, blind, to measure agreement.")
def command(sheet: Path | None, second_pass: bool) -> None:
    """Label sessions in the terminal, or import labels.

    Each answer is saved at once. Stop whenever you like: the next run resumes there.
    """
    study = Study.find()
    if sheet:
        _import(study, sheet, second_pass)
    else:
        _label(study, second_pass)


def _import(study: Study, sheet: Path, second_pass: bool) -> None:
    from rework.labeling.sessions import Sessions
    from rework.store.labels.files import agreement, import_labels, labels_path
    from rework.store.labels.label import LABELS

    labels, changed = import_labels(study, sheet, Sessions(study).lines, second_pass)
    counts = Counter(label.label for label in labels)
    listed = ", ".join(f"{counts[label]} {label}" for label in LABELS if counts[label])
    path = labels_path(study, second_pass).relative_to(study.root).as_posix()
    say(
        f"Imported {len(labels)} {'label' if len(labels) == 1 else 'labels'} into {path}: {listed}."
    )
    if changed:
        warn(f"{changed} of them replaced a different answer.")
    if unnamed := sum(label.made_by == "unknown" for label in labels):
        warn(f"Rows with no labelled_by: {unnamed}. Their labeller is recorded as unknown.")
    if second_pass and (agreed := agreement(study)):
        say(str(agreed))


def _label(study: Study, second_pass: bool) -> None:
    from rework.labeling.labeler import Labeler
    from rework.labeling.terminal import Terminal

    labeler = Labeler(study, second_pass=second_pass)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ReworkError(
            "Labeling needs a terminal; run it in one, or use `rework lab` or "
            "`rework label --import CSV`."
        )
    if labeler.progress.total:
        Terminal(labeler).run()
    else:
        say(labeler.question)
    labeler.leave()
    say("\n".join(labeler.ending))
