"""`rework lesson`: keep a lesson, put it where the agent reads it, and follow its point."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TypeVar

import click
import msgspec

from rework.changes import Draft
from rework.cli.ingest import reading, tell_unread
from rework.cli.output import has_terminal, say, say_json, say_table, warn
from rework.errors import ReworkError
from rework.registration.founding import own_study
from rework.review import wording
from rework.review.actions import repeats
from rework.review.corrections import find_position
from rework.review.history import History, Prompt
from rework.review.lessons import keeping
from rework.review.lessons.courses import Courses, quotation
from rework.review.lessons.placing import Placing, require_harmless
from rework.review.suggestions.stored import read_suggestions
from rework.store.ingest import catch_up
from rework.store.labels.sheet import quoted
from rework.store.lessons import Lesson, read_lessons
from rework.study import Study
from rework.text import plural

Function = TypeVar("Function", bound=Callable[..., None])

_SHOWN = 12  # The latest prompts of a new lesson.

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
        "--to", metavar="FILE", help="Write the line to this instruction file, or to `feedback`."
    )
    pause = click.option(
        "--pause", type=int, metavar="N", help="If the feedback is full, the entry that gives way."
    )
    return to(pause(yes_option(function)))


@click.group()
def lesson_command() -> None:
    """A lesson is one line of instruction, and the words by which its point is known.

    `rework review` shows whether the point still comes up. Lessons are private, and no file of
    yours is changed without your yes.
    """


@lesson_command.command()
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
    if not has_terminal() and (text is None or not (watch or source)):
        raise ReworkError(
            "There is no terminal to ask in, so give the lesson's line and its words: "
            "`rework lesson add TEXT --watch WORDS`, or --from SESSION:LINE in place of --watch."
        )
    study = own_study()
    courses = _courses(study)
    prompt = _prompt_at(source, courses) if source else None
    if prompt:
        say(f"On {wording.day(prompt.said_at)} you said: {wording.said(prompt, 400)}\n")
    line = click.prompt("The lesson, as one line for the agent") if text is None else text
    lesson = keeping.new_lesson(line, watch, day)
    lesson.included = [prompt.position] if prompt else []
    if not watch:
        _choose_words(lesson, prompt, courses)
    keeping.refuse_twin(read_lessons(study), lesson)
    prompts = courses.making_point(lesson)
    say(f"The lesson {courses.of(lesson).watched}, in {plural(len(prompts), 'past prompt')}.")
    _list(prompts[-_SHOWN:], lesson.watch)
    placing = courses.placer(prompts).place(lesson.text, to, pause) if to else None
    keeping.note_sources(lesson, [*courses.audiences(lesson), *(placing or Placing([])).audiences])
    is_agreed = placing and _agrees(placing.drafts, placing.notes, yes)
    keeping.keep(study, lesson, placing if is_agreed else None)
    say(f"Lesson {lesson.number} is kept. `rework review` shows whether its point still comes up.")
    if placing and is_agreed:
        _tell_placed(placing)
    else:
        say(f"`rework lesson write {lesson.number}` tells the agent the line.")


@lesson_command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_lessons(as_json: bool) -> None:
    """List the lessons, retired ones too."""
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


@lesson_command.command()
@number_argument
def show(number: int) -> None:
    """Show a lesson, and every prompt that makes its point."""
    study = own_study()
    _show(read_lessons(study).lesson(number), _courses(study))


@lesson_command.command()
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
    if text is None and not (watch or day or include or exclude):
        raise click.UsageError("Give --text, --watch, --date, --include or --exclude.")
    study = own_study()
    lesson, courses = read_lessons(study).lesson(number), _courses(study)
    verdicts = {
        _prompt_at(reference, courses).position: makes_point
        for references, makes_point in ((include, True), (exclude, False))
        for reference in references
    }
    drafts = []
    if text is not None and not lesson.retired_at:
        drafts = keeping.replacements(read_lessons(study), number, keeping.as_line(text))
        require_harmless(drafts, courses.audiences(lesson))
    drafts = drafts if _agrees(drafts, [], yes) else []
    lesson = keeping.revise(
        study, number, text=text, watch=watch, day=day, verdicts=verdicts, drafts=drafts
    )
    _show(lesson, Courses(courses.history))


@lesson_command.command()
@number_argument
@place_options
def write(number: int, to: str | None, pause: int | None, yes: bool) -> None:
    """Put a lesson's line where your clients read it. Without --to, the file is chosen for you."""
    study = own_study()
    lesson, courses = keeping.followed(read_lessons(study), number), _courses(study)
    placing = courses.placer(courses.making_point(lesson)).place(lesson.text, to, pause)
    if _agrees(placing.drafts, placing.notes, yes):
        keeping.write(study, number, placing)
        _tell_placed(placing)


@lesson_command.command()
@number_argument
@click.option("--undo", is_flag=True, help="Take the lesson up again.")
@yes_option
def retire(number: int, undo: bool, yes: bool) -> None:
    """Stop following a lesson, and offer to take its line out of your files."""
    study = own_study()
    if undo:
        keeping.take_up(study, number)
    else:
        drafts = keeping.replacements(read_lessons(study), number, None)
        keeping.retire(study, number, drafts if _agrees(drafts, [], yes) else [])
    say(f"Lesson {number} is {'followed again' if undo else 'retired'}.")


@lesson_command.command()
@click.option("--force", is_flag=True, help="Even if the file has changed again since.")
def undo(force: bool) -> None:
    """Put back the files that a lesson changed last. The lesson itself stays."""
    for target in keeping.undo_latest(force=force).targets:
        say(f"{target.path} is as it was before.")


@lesson_command.command()
@click.argument("repeat")
@click.option("--undo", is_flag=True, help="Show it again.")
def dismiss(repeat: str, undo: bool) -> None:
    """Say that a repeat is none. Name it by its words, or by a prompt as SESSION:LINE."""
    study = own_study()
    groups = read_suggestions(study).groups
    known = repeats.all_repeats(_courses(study).sayings, read_lessons(study), groups)
    repeats.dismiss(study, _named(repeat, known), undo=undo)
    say("The review shows it again." if undo else "The review will not show it again.")


def _courses(study: Study) -> Courses:
    with reading(meanwhile="duckdb") as progress:
        tell_unread(catch_up(study, progress=progress, notify=warn))
    return Courses(History(study))


def _prompt_at(reference: str, courses: Courses) -> Prompt:
    prompts = courses.history.prompts
    return prompts[find_position(reference, prompts, "prompt")]


def _choose_words(lesson: Lesson, source: Prompt | None, courses: Courses) -> None:
    words = proposed = courses.sayings.words_for(source) if source else ""
    if has_terminal():
        words = click.prompt("The words by which you know its point", proposed or None)
    elif not proposed:
        raise ReworkError("That prompt has no telling word; name the point with --watch WORDS.")
    lesson.watch = keeping.as_watch(words.split("|"))
    lesson.words_from = source.position if source and words == proposed else None


def _agrees(drafts: Sequence[Draft], notes: Sequence[str], yes: bool) -> bool:
    """Shows the change. Without a terminal, silence is a no."""
    for note in notes:
        say(note)
    for draft in drafts:
        say(f"\n{draft.path}{' (a new file)' if draft.before is None else ''}")
        say("\n".join(f"  {line[0]} {line[1:]}" for line in draft.difference() if line[0] != "@"))
    if not drafts or yes or (has_terminal() and click.confirm("Make this change?")):
        return True
    say("No file was changed." + ("" if has_terminal() else " With --yes, it would be."))
    return False


def _tell_placed(placing: Placing) -> None:
    if placing.drafts:
        say(f"Done: the line is sent to {placing.clients}. `rework lesson undo` takes that back.")
    else:
        say(f"The line is sent to {placing.clients} already.")


def _show(lesson: Lesson, courses: Courses) -> None:
    course = courses.of(lesson)
    say(f"Lesson {lesson.number}: {course.line}\nIt {course.watched}.")
    for carrier in course.carriers:
        say(f"It is in {carrier.file}.")
    say(f"Before {course.added_at:%Y-%m-%d}: {course.before.tally}.")
    _list(course.before.prompts, lesson.watch)
    say(f"Since: {course.since.tally}.")
    _list(course.since.prompts, lesson.watch)
    if course.is_recurring:
        say(f"{course.alarm} {course.next_step}")
    if related := courses.related_to(lesson):
        say("Not counted, but perhaps the same point (`rework lesson edit --include`):")
        for prompt, words in related.items():
            _list([prompt], [words])


def _list(prompts: Sequence[Prompt], watch: Sequence[str]) -> None:
    for prompt in prompts:
        words = "".join(text for text, _ in quotation(prompt, watch, 90))
        say(f"  {wording.day(prompt.said_at):>6}  {wording.reference(prompt):<13} {words}")


def _named(name: str, known: list[repeats.Repeat]) -> repeats.Repeat:
    for repeat in known:
        if repeat.words and sorted(repeat.words.split()) == sorted(name.lower().split()):
            return repeat
    if ":" not in name:
        raise ReworkError(f"No repeat is named {quoted(name)}; dismiss it on the review's page.")
    holders = {prompt.position: repeat for repeat in reversed(known) for prompt in repeat.prompts}
    holders |= {repeat.marked.position: repeat for repeat in known if repeat.marked}
    return holders[find_position(name, holders, "prompt of a repeat")]
