"""Did it stick? The times that a lesson's point was made, before the lesson and since."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from rework.phrases import own_words
from rework.review.history import History, Prompt
from rework.review.lessons.instructions import Instructions, Standing
from rework.review.lessons.sayings import Sayings
from rework.review.lessons.timeline import on_own_clock
from rework.store.lessons import Lesson

_RECENT = timedelta(days=7)  # From one weekly audit to the next.


@dataclass(frozen=True)
class Span:
    prompts: list[Prompt]  # Those that make the point.
    sessions: int  # All in which the person said anything.

    @property
    def sessions_with(self) -> int:
        return len({prompt.turn.session for prompt in self.prompts})


@dataclass(frozen=True)
class Course:
    lesson: Lesson
    added_at: datetime
    before: Span
    since: Span
    standings: list[Standing]  # The files that hold the line today.
    relapses: dict[Prompt, Standing]  # Made again in a session that had been told the line.
    is_recurring: bool  # One of those is from the logs' last seven days.

    @property
    def prompts(self) -> list[Prompt]:
        return self.before.prompts + self.since.prompts

    @property
    def unheeded(self) -> Standing | None:
        """The file whose line did not spare the latest relapse."""
        return next(reversed(self.relapses.values()), None)


class Courses:
    def __init__(self, history: History, since: date | None = None) -> None:
        self.sayings = Sayings.of(history)
        self.instructions = Instructions(history)
        self._said = [p for p in self.sayings.prompts if p.order[0].date() >= (since or date.min)]

    def of(self, lesson: Lesson) -> Course:
        added_at = on_own_clock(lesson.added_at)
        making = set(making_point(lesson, self.sayings))

        def span(said: list[Prompt]) -> Span:
            return Span([p for p in said if p in making], len({p.turn.session for p in said}))

        before = span([prompt for prompt in self._said if prompt.order[0] < added_at])
        since = span([prompt for prompt in self._said if prompt.order[0] >= added_at])
        relapses = {
            prompt: standing
            for prompt in since.prompts
            if (standing := self.instructions.told(lesson, prompt.turn.session))
            if prompt.position in lesson.included or not _is_only_pasted(prompt, lesson)
        }
        is_recurring = any(self._said[-1].order[0] - each.order[0] <= _RECENT for each in relapses)
        sessions = {prompt.turn.session: None for prompt in before.prompts + since.prompts}
        standings = self.instructions.standings(lesson, sessions)
        return Course(lesson, added_at, before, since, standings, relapses, is_recurring)


def making_point(lesson: Lesson, sayings: Sayings) -> list[Prompt]:
    by_words = {prompt.position for prompt in sayings.holding(lesson.watch)}
    return sayings.at(by_words.difference(lesson.excluded).union(lesson.included))


def _is_only_pasted(prompt: Prompt, lesson: Lesson) -> bool:
    """Words that stand only in a pasted log or in code are too little to raise an alarm."""
    lines = zip(
        prompt.whole_text.split("\n"), own_words(prompt.whole_text).split("\n"), strict=True
    )
    own = "\n".join(line for line, words in lines if words.strip())
    return not Sayings({prompt: own}).holding(lesson.watch)
