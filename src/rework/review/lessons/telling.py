"""A lesson's course in words, alike on the page, in the terminal and in the audit.

They count, and never explain: a point is noticed when it is most frequent, so it tends to grow
rarer whatever one does.
"""

import re
from collections.abc import Sequence

from rework.asking.words import safe
from rework.review import wording
from rework.review.history import Prompt
from rework.review.lessons.courses import Course, Span
from rework.review.lessons.instructions import Standing
from rework.store.lessons import Lesson
from rework.text import plural, shorten

CAVEAT = (
    "A drop does not show that a lesson worked: you notice a point when it is most frequent, "
    "so it tends to grow rarer anyway."
)


def line_of(lesson: Lesson) -> str:
    return safe(lesson.text)


def watched(lesson: Lesson) -> str:
    if not lesson.watch:
        return "watches for no words, since they came from a forgotten session"
    return "watches for " + " or ".join(f"“{safe(words)}”" for words in lesson.watch)


def untold(lesson: Lesson) -> str:
    if lesson.placements:
        return "The agent is no longer told this line: it was removed, paused or displaced."
    return "The agent has not been told this line."


def argument(words: str) -> str:
    """As every shell takes it. The words of a repeat hold no quotation mark."""
    return f'"{safe(words)}"' if " " in words else safe(words)


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def tally(span: Span) -> str:
    if not span.sessions:
        return "no sessions"
    sessions = plural(span.sessions, "session")
    if not span.prompts:
        return f"not once in {sessions}"
    return f"{times(len(span.prompts))}, in {span.sessions_with:,} of {sessions}"


def place_of(standing: Standing) -> str:
    return "the hooks' feedback" if standing.is_feedback else wording.name(standing.file.name)


def alarm(course: Course) -> str:
    """Empty unless the point came up in a session that had been told the line."""
    if not course.unheeded:
        return ""
    last = wording.day(next(reversed(course.relapses)).said_at)
    came_up = f"came up {times(len(course.relapses))}"
    told = f"It is in {place_of(course.unheeded)}, and still {came_up}, last on {last}."
    return told if course.is_recurring else f"{told} It has been quiet for over a week since."


def next_step(course: Course) -> str:
    """What to try once the agent has been told in vain."""
    check = (
        "enforce it with a test, a lint rule or a hook that checks what the agent writes, as the "
        "content guard does, or have the stop gate demand the step"
    )
    if course.unheeded and course.unheeded.is_feedback:
        return f"Next, move it to the project's own instructions; failing that, {check}."
    return (
        "Next, look for a line that says otherwise in the instructions or the agent's memory. "
        f"If there is none, {check}."
    )


def excerpt(prompt: Prompt, watch: Sequence[str], limit: int) -> str:
    """The person's words. Where they do not all fit, those around the first word watched for."""
    text = " ".join(safe(prompt.whole_text).split())
    roots = (word[: max(4, len(word) - 3)] for words in watch for word in words.split())
    found = (re.search(re.escape(root), text, re.IGNORECASE) for root in roots)
    at = min((match.start() for match in found if match), default=0)
    if len(text) > limit and at > limit * 2 // 3:
        lead = text[at - limit // 3 : at]
        text = f"…{lead.partition(' ')[2] or lead}{text[at:]}"
    return shorten(text, limit) or "(no words)"
