"""`rework label`"""

from collections import Counter
from functools import partial
from pathlib import Path

import click

from rework.cli.output import has_terminal, say, warn
from rework.errors import ReworkError
from rework.study import Study, current_study
from rework.text import plural


@click.command()
@click.option(
    "--import",
    "sheet",
    metavar="CSV",
    type=click.Path(path_type=Path),
    help="Take all the labels or answers of this file, or none if a row is refused.",
)
@click.option("--second-pass", is_flag=True, help="Label again, blind, to measure agreement.")
def label_command(sheet: Path | None, second_pass: bool) -> None:
    """Label sessions in the terminal, or import labels or answers.

    Each label is saved at once. Stop whenever you like: the next run resumes there.

    To import labels of sessions, give a CSV with the columns session_id and label. To import
    answers about deliveries, give one with session_id, line and redone (yes or no).
    """
    study = current_study()
    if sheet:
        _import(study, sheet, second_pass)
    else:
        _label(study, second_pass)


def _import(study: Study, sheet: Path, second_pass: bool) -> None:
    from rework.store.labels.sheet import has_columns, read_sheet

    text = read_sheet(sheet)
    has = partial(has_columns, text, str(sheet))
    if not (has(["session_id", "redone"]) or (has(["line"]) and not has(["label"]))):
        _import_labels(study, sheet, text, second_pass)
    elif second_pass:
        raise ReworkError("Answers about deliveries have no second pass; leave that option out.")
    else:
        _import_answers(current_study(own=True), sheet, text)


def _import_answers(study: Study, sheet: Path, text: str) -> None:
    from rework.store.database import connect
    from rework.store.labels.answers import answers_path, parse_answers, save_answers, take_draws

    with connect(study) as store:
        rows = store.sql("select session_id, line, reply_line from deliveries").fetchall()
    replies = {(id, line): reply_line for id, line, reply_line in rows}
    # A colleague's own file also covers their other projects, and work that they never committed.
    every = parse_answers(text, str(sheet), replies).values()
    parsed = [answer for answer in every if answer.delivery in replies]
    elsewhere = sum(each.redone is not None and each.delivery not in replies for each in every)
    given = [answer for answer in parsed if answer.redone is not None]
    if elsewhere and not given:
        raise ReworkError(f"No answer in {sheet} is about this study's logs; take those in first.")
    if not given:
        raise ReworkError(f"{sheet} has no answered row; write yes or no in its redone column.")
    taken = [answer for answer in given if replies[answer.delivery]]
    take_draws(study, parsed)
    reversals = save_answers(study, taken)
    redone = sum(answer.redone is True for answer in taken)
    path = study.name_of(answers_path(study))
    say(
        f"Imported {plural(len(taken), 'answer')} into {path}: "
        f"{redone} redone, {len(taken) - redone} fine."
    )
    if reversals:
        warn(f"{reversals} of them replaced a different answer.")
    if elsewhere:
        warn(f"Rows left out: {elsewhere}. They are about work that this study does not hold.")
    if unreplied := len(given) - len(taken):
        warn(f"Rows left out: {unreplied}. A delivery with no reply is neither redone nor fine.")


def _import_labels(study: Study, sheet: Path, text: str, second_pass: bool) -> None:
    from rework.asking.sessions import Sessions
    from rework.store.labels.files import agreement, import_labels
    from rework.store.labels.label import LABELS, labels_path

    labels, changed = import_labels(study, sheet, Sessions(study).lines, second_pass, text)
    counts = Counter(label.label for label in labels)
    listed = ", ".join(f"{counts[label]} {label}" for label in LABELS if counts[label])
    path = study.name_of(labels_path(study, second_pass))
    say(f"Imported {plural(len(labels), 'label')} into {path}: {listed}.")
    if changed:
        warn(f"{changed} of them replaced a different answer.")
    if unnamed := sum(label.made_by == "unknown" for label in labels):
        warn(f"Rows with no labelled_by: {unnamed}. Their labeller is recorded as unknown.")
    if second_pass and (agreed := agreement(study)):
        say(str(agreed))


def _label(study: Study, second_pass: bool) -> None:
    from rework.asking.labeling import LabelingDialogue
    from rework.asking.terminal import Terminal

    dialogue = LabelingDialogue(study, second_pass=second_pass)
    if not has_terminal():
        raise ReworkError(
            "Labeling needs a terminal; run it in one, or use `rework lab` or "
            "`rework label --import CSV`."
        )
    if dialogue.progress.total:
        Terminal(dialogue).run()
    else:
        say(dialogue.question)
    dialogue.leave()
    say("\n".join(dialogue.ending))
