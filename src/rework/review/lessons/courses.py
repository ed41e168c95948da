"""Did it change? The times that a lesson's point was made, before the lesson and since.

Their words count, and never explain: a point is noticed when it is most frequent, so it tends to
grow rarer whatever one does.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

from rework.asking.excerpts import safe
from rework.logs.clients import CLIENTS
from rework.loop.audit.findings import Finding, fingerprint_of, read_findings, update_findings
from rework.loop.state import State
from rework.review import wording
from rework.review.history import Conversation, History, Prompt, Turn
from rework.review.lessons.placing import Placer
from rework.review.lessons.reach import Audience, Carrier, Reach, live_versions, on_own_clock
from rework.review.lessons.sayings import Sayings, is_remark, matches_in, own_lines, terms_of
from rework.store.ingest import catch_up
from rework.store.lessons import Lesson, read_lessons
from rework.study import Study
from rework.text import plural, shorten

CAVEAT = (
    "A drop does not show that a change worked: you notice a thing when it is most frequent, "
    "so it tends to grow rarer anyway."
)

_RECENT = timedelta(days=7)  # From one weekly audit to the next.
_RELATED_FROM = 20  # The latest prompts of a point.
_RARE = 3  # Further prompts. Words that bring in more are about something else.
_AROUND = 2000  # Characters on each side of a match that masking gets to see.


@dataclass(frozen=True)
class Span:
    """The time before a change, or since."""

    prompts: list[Prompt]  # Those that make the point.
    sessions: list[Conversation]  # All in which the person said anything, in order of time.

    @classmethod
    def around(
        cls, moment: datetime, said: Sequence[Prompt], counted: Collection[Prompt]
    ) -> tuple["Span", "Span"]:
        before = [prompt for prompt in said if prompt.order[0] < moment]
        first, second = (
            cls([p for p in side if p in counted], list({p.turn.session: 1 for p in side}))
            for side in (before, said[len(before) :])
        )
        return first, second

    @cached_property
    def counts(self) -> Counter[Conversation]:
        return Counter(prompt.turn.session for prompt in self.prompts)

    @property
    def tally(self) -> str:
        sessions = plural(len(self.sessions), "session")
        if not self.prompts:
            return f"not once in {sessions}" if self.sessions else "no sessions"
        return f"{times(len(self.prompts))}, in {len(self.counts):,} of {sessions}"

    @property
    def per_session(self) -> float:
        return len(self.prompts) / max(len(self.sessions), 1)


@dataclass(frozen=True)
class Course:
    lesson: Lesson
    added_at: datetime
    before: Span
    since: Span
    carriers: list[Carrier]  # The files from which the line is sent today.
    relapses: dict[Prompt, Carrier]  # Made again in a session that had been told the line.
    is_recurring: bool  # One of those is from the logs' last seven days.

    @property
    def prompts(self) -> list[Prompt]:
        return self.before.prompts + self.since.prompts

    @property
    def line(self) -> str:
        return safe(self.lesson.text)

    @property
    def watched(self) -> str:
        if not self.lesson.watch:
            return "watches for no words, since they came from a forgotten session"
        return "watches for " + " or ".join(f"“{safe(words)}”" for words in self.lesson.watch)

    @property
    def verdict(self) -> str:
        if not self.since.sessions:
            return "There has been no session since; your next review will tell."
        if not self.since.prompts:
            projects = {prompt.turn.session.project for prompt in self.before.prompts}
            there = sum(session.project in projects for session in self.since.sessions)
            quiet = f"It has not come up again, in {plural(len(self.since.sessions), 'session')}"
            if projects and there < len(self.since.sessions):
                return f"{quiet}, {there or 'none'} of them in a project where it had."
            return f"{quiet}."
        if self.alarm:
            return self.alarm
        untold = " None of those is known to have been told the line." * bool(self.carriers)
        return f"It came up again: {self.since.tally}.{untold}"

    @property
    def alarm(self) -> str:
        """Empty unless the point came up in a session that had been told the line."""
        if not self.relapses:
            return ""
        last, carrier = next(reversed(self.relapses.items()))
        came_up = f"came up {times(len(self.relapses))}, last on {wording.day(last.said_at)}"
        told = f"It is in {place_of(carrier)}, and still {came_up}."
        return told if self.is_recurring else f"{told} It has been quiet for over a week since."

    @property
    def next_step(self) -> str:
        """What to try once the agent has been told in vain."""
        check = (
            "enforce it with a test, a lint rule or a hook that checks what the agent writes, as "
            "the content guard does, or have the stop gate demand the step"
        )
        if any(carrier.is_feedback for carrier in list(self.relapses.values())[-1:]):
            return f"Next, move it to the project's own instructions; failing that, {check}."
        return (
            "Next, look for a line that says otherwise in the instructions or the agent's memory. "
            f"If there is none, {check}."
        )


class Courses:
    def __init__(self, history: History, covers: Callable[[Turn], bool] = bool) -> None:
        """`covers` narrows the counts to some of the history's turns."""
        self.sayings, self.reach = Sayings.of(history), Reach()
        self.said = [prompt for prompt in self.sayings.prompts if covers(prompt.turn)]
        self.history = history

    def of(self, lesson: Lesson) -> Course:
        added_at = on_own_clock(lesson.added_at)
        before, since = Span.around(added_at, self.said, set(self.making_point(lesson)))
        relapses = {
            prompt: carrier
            for prompt in since.prompts
            if (carrier := self.reach.told(lesson, prompt.turn.session))
            if prompt.position in lesson.included or not _is_only_pasted(prompt, lesson)
        }
        is_recurring = any(self.said[-1].order[0] - each.order[0] <= _RECENT for each in relapses)
        carriers = self.reach.carriers(lesson, self.audiences(lesson))
        return Course(lesson, added_at, before, since, carriers, relapses, is_recurring)

    def making_point(self, lesson: Lesson) -> list[Prompt]:
        by_words = {prompt.position for prompt in self.sayings.holding(lesson.watch)}
        return self.sayings.at(by_words.difference(lesson.excluded).union(lesson.included))

    def audiences(self, lesson: Lesson) -> list[Audience]:
        """Wherever its point came up, or its line was written."""
        sessions = {prompt.turn.session for prompt in self.making_point(lesson)}
        live = live_versions(sessions)
        found = [each.of_today(live) for each in map(Audience.of, sessions)]
        for placement in lesson.placements:
            folder = Path(placement.file.partition(".claude")[0] + "_").parent
            found += [Audience(client, folder) for client in CLIENTS.values()]
        return sorted(set(found), key=lambda each: (each.folder, each.client.key))

    def placer(self, prompts: Sequence[Prompt]) -> Placer:
        return Placer(self.history.sessions.values(), [each.turn.session for each in prompts])

    def related_to(self, lesson: Lesson, most: int = 3) -> dict[Prompt, str]:
        """Prompts that may make the same point in other words, with a rare pair that they share."""
        prompts = self.making_point(lesson)
        known = {*(prompt.position for prompt in prompts), *lesson.excluded}
        remarks = list(filter(is_remark, prompts))[-_RELATED_FROM:]
        found: dict[Prompt, str] = {}
        for pair in dict.fromkeys(t for each in remarks for t in terms_of(each) if " " in t):
            further = [each for each in self.sayings.holding([pair]) if each.position not in known]
            if len(further) <= _RARE and all(is_remark(p) and pair in terms_of(p) for p in further):
                found = dict.fromkeys(further, pair) | found
        likeliest = sorted(found, key=lambda prompt: -prompt.trace_weight)[:most]
        return {prompt: found[prompt] for prompt in likeliest}


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def place_of(carrier: Carrier) -> str:
    return "the hooks' feedback" if carrier.is_feedback else wording.name(carrier.file.name)


def quotation(prompt: Prompt, watch: Sequence[str], limit: int) -> list[tuple[str, bool]]:
    """The person's words around each that matched, in pieces, and whether a piece is a match."""
    stretches = _stretches(prompt.whole_text, watch, _AROUND)
    if len(prompt.whole_text) <= 4 * _AROUND or not stretches:
        stretches = [(0, 4 * _AROUND)]
    masked = " … ".join(safe(prompt.whole_text[start:end]) for start, end in stretches)
    places = matches_in(masked, watch)
    reach = len(masked) if len(masked) <= limit else limit // (2 * len(places) or 1)
    if not places:
        return [(shorten(" ".join(masked.split()), limit) or "(no words)", False)]
    pieces = []
    for start, end in _stretches(masked, watch, reach):
        at, lead = start, "…" * (start > 0)
        for first, last in sorted({span for spans in places for span in spans}):
            if at <= first and last <= end:
                pieces += [(lead + masked[at:first], False), (masked[first:last], True)]
                at, lead = last, ""
        pieces.append((lead + masked[at:end] + "… " * (end < len(masked)), False))
    return [(_spaced(text), is_match) for text, is_match in pieces if text]


def _stretches(text: str, watch: Sequence[str], reach: int) -> list[tuple[int, int]]:
    """Whole words around one match of each watched word: in the person's own lines, if any is."""
    own = own_lines(text)
    firsts = [
        next((span for span in spans if own[slice(*span)].strip()), spans[0])
        for spans in matches_in(text, watch)
    ]
    stretches: list[tuple[int, int]] = []
    for first, last in sorted(firsts):
        start, end = max(first - reach, 0), min(last + reach, len(text))
        if start and (space := text.find(" ", start, first)) >= 0:
            start = space + 1
        if end < len(text) and (space := text.rfind(" ", last, end)) >= 0:
            end = space
        if stretches and start <= stretches[-1][1]:
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches


def _spaced(text: str) -> str:
    return " ".join(f"|{text}|".split())[1:-1]


def _is_only_pasted(prompt: Prompt, lesson: Lesson) -> bool:
    """Words that stand only in a pasted log or in code are too little to raise an alarm."""
    return not matches_in(own_lines(prompt.whole_text), lesson.watch)


def renew_findings(study: Study, state: State) -> None:
    """Tell the audit of each lesson whose point still comes up, though the agent is told it.

    They name no session and quote none. Those of other studies stay as they are.
    """
    tag = "" if study.is_personal else fingerprint_of(str(study.root))[:4]
    known = [finding for finding in read_findings(state) if finding.kind == "lesson"]
    others = [finding for finding in known if finding.name.partition("@")[2] != tag]
    found = []
    if lessons := read_lessons(study).active:
        catch_up(study)
        found = [
            Finding(
                "lesson",
                f"{each.lesson.number}@{tag}".removesuffix("@"),
                f"The point of lesson {each.lesson.number} recurs, though the agent is told.",
                [*([] if each.lesson.text_from else [each.line]), each.alarm, each.next_step],
            )
            for each in map(Courses(History(study)).of, lessons)
            if each.is_recurring
        ]
    if found or len(others) < len(known):
        update_findings(state, others + found, ("lesson",))
