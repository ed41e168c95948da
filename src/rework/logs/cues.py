"""What a text shows about the state of the work, as a class that a metric can read.

Cues come from tool output and from the agent's closing words, in English. They are no traces: none
is the person's complaint or the agent's admission of a mistake.
"""

import re

from rework.logs.events import Cue

_END_CHARACTERS = 600  # A verdict, like an invitation to try something, comes last.
_CHECKS = frozenset(("test", "lint", "build"))
_FAILING = re.compile(
    r"\b[1-9]\d* (?:fail(?:ed|ing|ures?)?|errors?)\b|\bFAIL(?:ED)?\b|Failed: +[1-9]"
    r"|\berror(?: [A-Z]+\d+|\[E\d+\]):|^Traceback |^panic: ",
    re.MULTILINE,
)
# One of these is in every match, and they are many times faster to find.
_FAILING_WORDS = (" fail", "error", "FAIL", "Failed: ", "Traceback ", "panic: ")
_TRY_IT = re.compile(
    r"should (?:now|be (?:fixed|working|able|visible)|work|fix|see|show|resolve)"
    r"|try (?:it|again|now|run|re|the|click|open)|give it a|let me know (?:if|how|what)"
    r"|(?:please|can you|you can(?: now)?) (?:test|verify|check|try|run)|ready (?:for|to) test"
)


def output_cue(command_classes: tuple[str, ...], output: str) -> Cue | None:
    """A check piped through `tail` exits with 0 even when it fails, so its output is read."""
    if _CHECKS.isdisjoint(command_classes):
        return None
    end = output[-_END_CHARACTERS:]
    may_fail = any(map(end.__contains__, _FAILING_WORDS))
    return "failing" if may_fail and _FAILING.search(end) else None


def closing_cue(words: str) -> Cue | None:
    """Whether a hand-over leaves the checking to the person, or ends in a question."""
    end = words[-_END_CHARACTERS:].lower().rstrip("*_ \n")
    if _TRY_IT.search(end):
        return "try_it"
    return "question" if end.endswith(("?", "？")) else None
