"""How `rework lesson` changes a person's files: it shows the change, and needs their yes."""

from collections import Counter
from pathlib import Path

from rework.cli.lesson_dialogue import Dialogue
from rework.cli.output import say, warn
from rework.config import Config
from rework.errors import ReworkError
from rework.loop.hooks import feedback
from rework.loop.hooks.settings import FeedbackSettings, HookSettings
from rework.review.lessons import keeping
from rework.review.lessons.courses import making_point
from rework.review.lessons.writing import Draft
from rework.store.lessons import Lesson, Placement
from rework.text import shorten

_FEEDBACK = "feedback"
_FILES = ("CLAUDE.md", "AGENTS.md")
_MOST_PROJECTS = 2


def offer_to_write(dialogue: Dialogue, lesson: Lesson, to: str | None, pause: int | None) -> None:
    to = to or (_choose_place(dialogue, lesson) if dialogue.can_ask else None)
    if not to:
        say(f"No file was changed. `rework lesson write {lesson.number}` tells the agent the line.")
        return
    draft = _feedback_draft(dialogue, lesson, pause) if to == _FEEDBACK else _file_draft(lesson, to)
    if draft and _confirmed(dialogue, draft):
        placement = Placement(str(draft.path), lesson.text, keeping.now(), to == _FEEDBACK)
        _apply(dialogue, draft, lesson, placement)


def offer_to_replace(dialogue: Dialogue, lesson: Lesson, text: str | None) -> None:
    """In each file that the line was written to. Without a text, the line is taken out."""
    for file, is_feedback in dict.fromkeys((e.file, e.is_feedback) for e in lesson.placements):
        draft = Draft.of(Path(file))
        for each in lesson.placements:
            draft.replace(each.text, text)
        if draft.preview() and _confirmed(dialogue, draft):
            placement = Placement(file, text, keeping.now(), is_feedback) if text else None
            _apply(dialogue, draft, lesson, placement)


def _confirmed(dialogue: Dialogue, draft: Draft) -> bool:
    say(f"\n{draft.path}{' (a new file)' if draft.original is None else ''}")
    say("\n".join(f"  {line}" for line in draft.preview()))
    if dialogue.agrees("Make this change?"):
        return True
    say("No file was changed." + ("" if dialogue.can_ask else " With --yes, it would be."))
    return False


def _apply(dialogue: Dialogue, draft: Draft, lesson: Lesson, placement: Placement | None) -> None:
    deed = "written to" if placement else "taken out of"
    draft.apply(lesson.number, f"{deed} {draft.path.name}")
    if placement:
        keeping.note_placement(dialogue.study, lesson.number, placement)
    say("Done. `rework lesson undo` puts the file back.")


def _choose_place(dialogue: Dialogue, lesson: Lesson) -> str | None:
    places = [str(folder / name) for folder in _projects(dialogue, lesson) for name in _FILES]
    places.sort(key=lambda place: not Path(place).exists())
    say("\nWhere should the agent read it?")
    for number, place in enumerate(places, 1):
        say(f"  {number}  {place}{'' if Path(place).exists() else ' (a new file)'}")
    say(f"  {len(places) + 1}  the feedback that the hooks give every Claude Code session")
    offered = {str(number): place for number, place in enumerate([*places, _FEEDBACK], 1)}

    def read(answer: str) -> str | None:
        if answer and answer not in offered:
            _markdown_file(answer)
        return offered.get(answer, answer or None)

    return dialogue.ask("A number or a file, or Enter for nowhere yet", read, "")


def _projects(dialogue: Dialogue, lesson: Lesson) -> list[Path]:
    """Those on this machine in which the point came up most, or else the current folder."""
    prompts = making_point(lesson, dialogue.courses.sayings)
    counts = Counter(filter(None, (prompt.turn.session.project for prompt in prompts)))
    folders = [Path(name) for name, _ in counts.most_common() if Path(name).is_dir()]
    return folders[:_MOST_PROJECTS] or [Path.cwd()]


def _markdown_file(name: str) -> Path:
    path = Path(name).expanduser().absolute()
    if path.suffix.lower() != ".md":
        raise ReworkError(f"{name} is no Markdown file; give CLAUDE.md, AGENTS.md or feedback.")
    if not path.parent.is_dir():
        raise ReworkError(f"There is no folder {path.parent}; give a file in your project.")
    return path


def _file_draft(lesson: Lesson, name: str) -> Draft | None:
    path = _markdown_file(name)
    draft = Draft.of(path)
    if draft.holds(lesson.text):
        say(f"{path} holds the line already.")
        return None
    has_own, has_shared = (path.with_name(each).exists() for each in _FILES)
    if (path.name == "CLAUDE.md" and not has_own and has_shared) or (
        path.name == "AGENTS.md" and has_own
    ):
        warn("Beside a CLAUDE.md, Claude Code reads AGENTS.md only if that says @AGENTS.md.")
    draft.add_instruction(lesson.text)
    return draft


def _feedback_draft(dialogue: Dialogue, lesson: Lesson, pause: int | None) -> Draft | None:
    config = Config()
    settings = config.table("hooks", HookSettings).feedback
    if not settings.enabled or not settings.entries:
        raise ReworkError(f"The feedback hook is switched off in {config.path}; choose a file.")
    draft = Draft.of(feedback.feedback_file(config, settings))
    told = feedback.told_entries(draft.text, settings)[::-1]
    if any(advice == lesson.text for _, advice in told):
        say("The feedback holds the line already.")
        return None
    if len(told) == settings.entries:
        draft.pause(_giving_way(dialogue, told, pause, config, settings))
    draft.add_feedback(lesson.text, f"{keeping.now():%Y-%m-%d}")
    say("The feedback reaches a session only after `rework hooks install`.")
    return draft


def _giving_way(
    dialogue: Dialogue,
    told: list[tuple[str, str]],
    pause: int | None,
    config: Config,
    settings: FeedbackSettings,
) -> tuple[str, str]:
    say(f"\nThe hooks tell a session only {len(told)} entries, so one of these has to give way:")
    for number, (title, advice) in enumerate(told, 1):
        say(f"  {number}  {shorten(f'{title}: {advice}' if advice else title, 100)}")
    say(f"To keep them all, set entries = {len(told) + 1} under [hooks.feedback] in {config.path}.")

    def read(answer: object) -> tuple[str, str]:
        for number, entry in enumerate(told, 1):
            if str(answer) == str(number):
                return entry
        option = (
            "" if dialogue.can_ask else ", as in `rework lesson write N --to feedback --pause 1`"
        )
        raise ReworkError(f"The feedback is full; choose an entry from 1 to {len(told)}{option}.")

    if pause is None and dialogue.can_ask:
        return dialogue.ask("Pause which one? (Ctrl-C changes no file)", read)
    return read(pause)
