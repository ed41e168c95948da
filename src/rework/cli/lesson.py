"""`rework lesson`: keep a lesson, put it where the agent reads it, and follow its point."""

from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

import click

from rework.cli.output import say, say_json, say_table
from rework.errors import ReworkError

if TYPE_CHECKING:
    from rework.cli.lesson_dialogue import Dialogue

Function = TypeVar("Function", bound=Callable[..., None])

number_argument = click.argument("number", type=int)
yes_option = click.option("--yes", is_flag=True, help="Change the file without asking.")
watch_option = click.option(
    "--watch",
    metavar="WORDS",
    multiple=True,
    help="A prompt that holds all these words makes the point. Repeat it for other wordings.",
)
date_option = click.option(
    "--date",
    "day",
    metavar="YYYY-MM-DD",
    type=click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"]),
    help="When the lesson began, if not just now.",
)


def place_options(function: Function) -> Function:
    to = click.option(
        "--to", metavar="FILE", help="Write the line to this Markdown file, or to `feedback`."
    )
    pause = click.option(
        "--pause", type=int, metavar="N", help="If the feedback is full, the entry that gives way."
    )
    return to(pause(yes_option(function)))


@click.group(short_help="Turn a point that you keep making into a line of instructions.")
def command() -> None:
    """A lesson is one line of instruction, and the words by which its point is known.

    `rework review` shows whether the point still comes up. Lessons are private, and no file of
    yours is changed without your yes.
    """


def _dialogue(*, yes: bool = False) -> "Dialogue":
    from rework.cli.lesson_dialogue import Dialogue
    from rework.registration.founding import own_study

    return Dialogue(own_study(), has_yes=yes)


@command.command()
@click.argument("text", required=False)
@watch_option
@click.option("--from", "source", metavar="SESSION:LINE", help="Start from this prompt's words.")
@date_option
@place_options
def add(
    text: str | None,
    watch: tuple[str, ...],
    source: str | None,
    day: datetime | None,
    to: str | None,
    pause: int | None,
    yes: bool,
) -> None:
    """Keep a lesson. In a terminal it asks for whatever you leave out."""
    from rework.cli.lesson_files import offer_to_write
    from rework.review.lessons import keeping

    dialogue = _dialogue(yes=yes)
    if not dialogue.can_ask and (text is None or not (watch or source)):
        raise ReworkError(
            "There is no terminal to ask in, so give the lesson's line and its words: "
            "`rework lesson add TEXT --watch WORDS`, or --from SESSION:LINE in place of --watch."
        )
    lesson = keeping.new_lesson(text, watch, day)
    dialogue.settle_words(lesson, dialogue.prompt_at(source) if source else None)
    if text is None:
        lesson.text = dialogue.ask_line(lesson)
    keeping.keep(dialogue.study, lesson)
    say(f"Lesson {lesson.number} is kept. `rework review` shows whether its point still comes up.")
    offer_to_write(dialogue, lesson, to, pause)


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_lessons(as_json: bool) -> None:
    """List the lessons, retired ones too."""
    import msgspec

    from rework.registration.founding import own_study
    from rework.store.lessons import read_lessons

    lessons = read_lessons(own_study()).lessons
    if as_json:
        say_json(msgspec.to_builtins(lessons))
    elif not lessons:
        say("There is no lesson yet; `rework lesson add` makes one.")
    else:
        rows = [
            (
                each.number,
                each.added_at.date(),
                each.retired_at and each.retired_at.date(),
                " | ".join(each.watch),
                each.text,
            )
            for each in lessons
        ]
        say_table(("lesson", "added", "retired", "watches for", "line"), rows)


@command.command()
@number_argument
def show(number: int) -> None:
    """Show a lesson, and every prompt that makes its point."""
    dialogue = _dialogue()
    dialogue.show_course(dialogue.lesson(number))


@command.command()
@number_argument
@click.option("--text", help="A new line, also for the files that hold the old one.")
@watch_option
@date_option
@click.option("--include", metavar="SESSION:LINE", multiple=True, help="It makes the point too.")
@click.option(
    "--exclude", metavar="SESSION:LINE", multiple=True, help="It is about something else."
)
@yes_option
def edit(
    number: int,
    text: str | None,
    watch: tuple[str, ...],
    day: datetime | None,
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    yes: bool,
) -> None:
    """Change a lesson's line, words or date, or correct single prompts."""
    from rework.cli.lesson_files import offer_to_replace
    from rework.review.lessons import keeping

    if text is None and not (watch or day or include or exclude):
        raise click.UsageError("Give --text, --watch, --date, --include or --exclude.")
    dialogue = _dialogue(yes=yes)
    verdicts = {
        dialogue.prompt_at(reference).position: makes_point
        for references, makes_point in ((include, True), (exclude, False))
        for reference in references
    }
    lesson = keeping.revise(dialogue.study, number, text, watch, day, verdicts)
    dialogue.show_course(lesson)
    if text is not None:
        offer_to_replace(dialogue, lesson, lesson.text)


@command.command()
@number_argument
@place_options
def write(number: int, to: str | None, pause: int | None, yes: bool) -> None:
    """Put a lesson's line into CLAUDE.md, AGENTS.md or the hooks' feedback."""
    from rework.cli.lesson_files import offer_to_write

    dialogue = _dialogue(yes=yes)
    if not to and not dialogue.can_ask:
        raise click.UsageError("Give --to CLAUDE.md, --to AGENTS.md or --to feedback.")
    offer_to_write(dialogue, dialogue.lesson(number), to, pause)


@command.command()
@number_argument
@click.option("--undo", is_flag=True, help="Take the lesson up again.")
@yes_option
def retire(number: int, undo: bool, yes: bool) -> None:
    """Stop following a lesson, and offer to take its line out of your files."""
    from rework.cli.lesson_files import offer_to_replace
    from rework.review.lessons import keeping

    dialogue = _dialogue(yes=yes)
    lesson = keeping.retire(dialogue.study, number, undo=undo)
    say(f"Lesson {number} is {'followed again' if undo else 'retired'}.")
    if not undo:
        offer_to_replace(dialogue, lesson, None)


@command.command()
@click.option("--force", is_flag=True, help="Even if the file has changed again since.")
def undo(force: bool) -> None:
    """Put back the file that a lesson changed last. The lesson itself stays."""
    from rework.review.lessons.writing import undo_latest

    say(f"{undo_latest(force=force).targets[0].path} is as it was before.")


@command.command()
@click.argument("repeat")
@click.option("--undo", is_flag=True, help="Show it again.")
def dismiss(repeat: str, undo: bool) -> None:
    """Say that one of the review's repeats is none. The page gives this command for each."""
    from rework.review.repeats import dismissing

    dialogue = _dialogue()
    dismissing.dismiss(dialogue.study, dialogue.courses.sayings, repeat, undo=undo)
    say("The review shows it again." if undo else "The review will not show it again.")
