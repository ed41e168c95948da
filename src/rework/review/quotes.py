"""The words that stand for a request, a delivery and a complaint."""

import re
from functools import lru_cache

from rework.asking.words import plan_of, safe
from rework.phrases import load_phrases, own_words
from rework.review import wording
from rework.review.history import Prompt, Turn
from rework.text import shorten
from rework.traces.words import content_stems, is_filler, stem, words

TITLE_LENGTH = 90
_MOST_TURNS_BACK = 4
_MOST_SENTENCES = 10
_MIN_QUOTED = 5  # Words. Fewer may be the same by chance.
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?]+(?=\s)|[。！？]+|$)", re.MULTILINE)
_NOT_SAID = re.compile(
    r"(?i)\[(?:image|pasted text)[^\]\n]{0,300}\]|<?\b(?:https?|file)://\S+|\blocalhost:\d\S*"
    r"|\A\s*/[\w:-]+(?=\s|\Z)|^[ \t]*(?:[-*•#]+|\d{1,2}[.)])[ \t]",
    re.MULTILINE,
)
_PLAIN_WORD = re.compile(r"[(\"'“¿¡]*[^\W\d_]+(?:['’-][^\W\d_]+)*[)\"'”]*[.,:;!?…]*")
_HEADING = re.compile(r"(?m)^#{1,3} +(?:Plan: *)?(.+)")
# Any complaint and any answer to one may have these, whatever its subject.
_OF_ANY_COMPLAINT = frozenset(
    content_stems(
        """
        apologies broke broken bug catch cause change check correct crash error exception fail
        failure fault fix fixed found happen help hmm incorrect issue looks mistake nope problem
        properly result seeing getting sorry works wrong
        """
    )
)
_OF_A_GO_AHEAD = frozenset(
    content_stems(
        "apply approach continue fine implement option plan proceed sounds start step suggestion"
    )
)


def subject(text: str) -> frozenset[str]:
    """The stems that say what a complaint, or the answer to it, is about."""
    return frozenset(content_stems(text)) - _OF_ANY_COMPLAINT


def request(delivery: Turn) -> Prompt:
    """The prompt that says what was wanted: the delivery's own, or the one that it agrees to."""
    turn = delivery
    for _ in range(_MOST_TURNS_BACK):
        prompt, before = turn.prompts[0], turn.before
        about = subject(prompt.text[:300]) - _OF_A_GO_AHEAD
        if not before or (about and (prompt.is_command or not prompt.is_housekeeping)):
            return prompt
        turn = before
    return delivery.prompts[0]


def asked(delivery: Turn, limit: int) -> str:
    return wording.said(request(delivery), limit)


def delivered(delivery: Turn, limit: int) -> str:
    """What the agent said that it had done. Its last words are often only of a commit."""
    return wording.prose(delivery.report, limit) or "(It stopped before saying what it had done.)"


def complaint(prompt: Prompt, limit: int) -> str:
    """As `wording.said`, but begun where the person complains, if that would be cut off."""
    return wording.said(prompt, limit, [complaining(prompt)[:30]])


def title(prompt: Prompt) -> str:
    return shorten(complaining(prompt), TITLE_LENGTH)


@lru_cache(maxsize=4096)
def complaining(prompt: Prompt) -> str:
    """The person's own words, from the sentence that complains. Empty if they only pasted."""
    if prompt.is_plan:
        heading = _HEADING.search(plan_of(prompt.text))
        return safe(heading[1]) if heading else ""
    sentences = _own_sentences(prompt)
    marked = (
        at
        for kinds in (("undo", "rework", "symptom"), ("doubt",))
        for at, sentence in enumerate(sentences)
        if any(load_phrases().find(kind, sentence) for kind in kinds)
    )
    start = next(marked, 0) if sentences[1:] else 0
    if start and len(" ".join(sentences[: start + 1])) <= TITLE_LENGTH:
        start = 0
    said = ""
    for sentence in sentences[start:]:
        if said and len(said) + len(sentence) >= TITLE_LENGTH and len(subject(said)) > 1:
            break
        said = f"{said} {sentence}".strip()
    return said.rstrip(" :：")


def _own_sentences(prompt: Prompt) -> list[str]:
    """Less output, addresses, and what the agent had just said."""
    text = safe(prompt.text)
    pairs = zip(text.split("\n"), own_words(text).split("\n"), strict=True)
    written = _NOT_SAID.sub("", "\n".join(line for line, own in pairs if own.strip()))
    earlier = filter(None, (prompt.turn.before, prompt.replies_to))
    agents = " ".join(words(" ".join(f"{t.opening} {t.report} {t.closing}" for t in earlier)))
    found = []
    for match in _SENTENCE.finditer(written):
        sentence = " ".join(match[0].partition("```")[0].split())
        its_words = words(sentence)
        is_quoted = len(its_words) >= _MIN_QUOTED and " ".join(its_words) in agents
        if not is_quoted and _is_prose(sentence):
            found.append(sentence)
        if len(found) == _MOST_SENTENCES:
            break
    return found


def _is_prose(sentence: str) -> bool:
    """Output that no pattern knows is mostly names, numbers and signs, with no small words."""
    parts = own_words(sentence).split()
    plain = [part for part in parts if _PLAIN_WORD.fullmatch(part)]
    if not sentence.isascii() and sum(c.isalpha() and not c.isascii() for c in sentence) > 2:
        return True
    is_worded = any(
        is_filler(word) or stem(word) in _OF_ANY_COMPLAINT for word in words(" ".join(plain))
    )
    is_sentence = len(parts) == len(plain) and sentence[:1].isupper()
    return bool(plain) and len(plain) >= 0.7 * len(parts) and (is_worded or is_sentence)
