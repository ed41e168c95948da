"""The words that stand for a request, a delivery and a complaint."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import compress
from operator import add

from rework.asking.excerpts import plan_of, safe
from rework.phrases import load_phrases, own_words
from rework.review import wording
from rework.review.history import Prompt, Turn
from rework.traces.words import content_stems, is_filler, stem, words

TITLE_LENGTH = 90
_MOST_TURNS_BACK = 4
_MOST_SENTENCES = 10
_MOST_IF_BRIEF = 6  # Words.
_MOST_IF_ASSENTING = 100  # Characters.
_READ = 1000  # Characters.
_MIN_SUMMARY = 80
_MIN_QUOTED = 5  # Words. Fewer may be the same by chance.
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?]+(?=\s)|[。！？]+|$)", re.MULTILINE)
_NOT_SAID = re.compile(
    r"(?i)\[(?:image|pasted text)[^\]]{0,300}\]|^\s*(?:/[\w:-]+|[-*•#]+|\d{1,2}[.)])(?=\s|$)"
    r"|^[('\"]?(?:~|[a-z]:)?[/\\][^\n]{1,200}?\.(?:png|jpe?g|gif|webp)[)'\"]?"  # A picture.
)
_ADDRESS = re.compile(
    r"<?\b(?:https?|file)://[!-~]+|\blocalhost:\d[!-~]*|\b[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}\b"
)
_ASSENT = re.compile(
    r"(?i)\W*(?:(?:yes|yeah|yep|yup|sure|approved|both|sim|s[ií]|oui|ja|да)\b|1[.)] "
    r"|(?:ok(?:ay)?\W+)?(?:let'?s )?(?:go|do|fix) (?:it|this|that|them|both|ahead|with)\b"
    r"|好|可以|はい|네|.{1,4}吧)"
)
_BEFORE_PASTE = re.compile(r"\A([^\n`]{15,300}?[a-z]): (?=[^\n]{30})")
_OF_A_TOOL = re.compile(r"\s*(?:note|help|curl|bash|zsh|sh|make|git|ld|usage): |\s{4}")
_ANNOUNCEMENT = re.compile(r"[^.。!\n]{0,200}[:：]\Z")  # Of a step that it never took.
_PREAMBLE = re.compile(
    r"(?is)\A.{0,200}?\b(?:summary|what changed|changes made)\b[^\n]{0,30}\n(?:\s*#.*?\n)?"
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
        """
        apply approach continue fine implement option plan proceed recommendation sounds start step
        suggestion
        """
    )
)


def subject(text: str) -> frozenset[str]:
    """The stems that say what a complaint, or the answer to it, is about."""
    return frozenset(content_stems(text)) - _OF_ANY_COMPLAINT


def request(delivery: Turn) -> Prompt:
    """The prompt that says what was wanted: the delivery's own, or the one that it agrees to."""
    turn = delivery
    for _ in range(_MOST_TURNS_BACK):
        if not turn.before or not _only_agrees(turn.prompts[0], turn.before):
            return turn.prompts[0]
        turn = turn.before
    return delivery.prompts[0]


def _only_agrees(prompt: Prompt, before: Turn) -> bool:
    """It says yes, or picks in a few words from what the agent has just proposed."""
    if prompt.is_command or prompt.is_plan:
        return prompt.text.startswith("/compact")  # The work goes on after it.
    about = {each for each in subject(prompt.text[:300]) if each.isalpha()} - _OF_A_GO_AHEAD
    if prompt.is_housekeeping or not about:
        return True
    if before.is_delivery:
        return False
    if len(prompt.text) <= _MOST_IF_ASSENTING and _ASSENT.match(prompt.text):
        return True
    return len(about) <= _MOST_IF_BRIEF and 2 * len(about & subject(before.closing)) > len(about)


def work_named(complaint: Prompt, assumed: Turn, others: Iterable[Turn]) -> Turn:
    """The work that is assumed, unless the complaint's words fit other work far better."""
    said = subject(own_words(complaint.text[:_READ]))

    def fit(delivery: Turn) -> int:
        return len(said & _of_work(delivery))

    best = max(others, key=fit, default=assumed)
    return best if fit(best) >= 1.5 * fit(assumed) + 2 else assumed


@lru_cache(maxsize=4096)
def _of_work(delivery: Turn) -> frozenset[str]:
    return subject(f"{request(delivery).text[:_READ]}\n{delivery.report[:_READ]}")


def asked(delivery: Turn, limit: int) -> str:
    return wording.said(request(delivery), limit)


def delivered(delivery: Turn, limit: int) -> str:
    """What the agent said that it had done. Short last words are often only of a commit."""
    is_full = delivery.report and len(delivery.closing) >= 2 * _MIN_SUMMARY
    report = _ANNOUNCEMENT.sub("", (delivery.closing if is_full else delivery.report).strip())
    summary = _PREAMBLE.sub("", report)
    said = wording.prose(summary if len(summary) >= _MIN_SUMMARY else report, limit)
    return said or "(It stopped before saying what it had done.)"


def complaint(prompt: Prompt, limit: int) -> str:
    """As `wording.said`, but begun where the person complains, if that would be cut off."""
    return wording.said(prompt, limit, [complaining(prompt)[:30]])


def title(prompt: Prompt) -> str:
    """A few words may be no sentence, such as "rebase main", and yet were typed."""
    text = safe(prompt.text)
    is_typed = (
        len(text.split()) <= _MOST_IF_BRIEF
        and prompt.signs.isdisjoint(("evidence", "pasted_error"))
        and not ("\n" in text or _ADDRESS.search(text) or _NOT_SAID.search(text))
        and own_words(text).strip()
        and any(word.islower() for word in _PLAIN_WORD.findall(text))
        and ":" not in text
    )
    return wording.cut(complaining(prompt) or (text if is_typed else ""), TITLE_LENGTH)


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
    said = said.removeprefix("… ").rstrip(" :：\\")
    return said + "…" * said.endswith((" with", " into", " to", " is"))  # What follows was pasted.


def _own_sentences(prompt: Prompt) -> list[str]:
    """People write before or after what they paste, and much output reads like prose."""
    text = safe(prompt.text)
    if "pasted_error" in prompt.signs or ("evidence" in prompt.signs and "\n  " in text):
        text = _BEFORE_PASTE.sub(r"\1:\n> ", text, count=1)
    earlier = filter(None, (prompt.turn.before, prompt.replies_to))
    agents = " ".join(words(" ".join(f"{t.opening} {t.report} {t.closing}" for t in earlier)))

    def sentences_of(line: str, own: str) -> list[str] | None:
        """None if the line was pasted."""
        written = _ADDRESS.sub("…", _NOT_SAID.sub("", line.partition("```")[0])).strip(" …\\")
        if not written:
            return None if "```" in line else []
        found = [" ".join(each.split()) for each in _SENTENCE.findall(written)]
        if not own.strip() or _OF_A_TOOL.match(line) or not any(map(_is_prose, found)):
            return None
        is_own = [_is_prose(each) and not _is_quoted(each, agents) for each in found]
        gaps = ["", *("" if each else "… " for each in is_own)]
        return list(compress(map(add, gaps, found), is_own))

    lines = list(map(sentences_of, text.split("\n"), own_words(text).split("\n")))
    if None not in lines:
        return [each for line in lines for each in line or ()][:_MOST_SENTENCES]
    head: list[str] = []
    for line in lines[: lines.index(None)]:
        head += line or ()
        if head and head[-1].endswith((":", "：")):
            break
    after = lines[len(lines) - lines[::-1].index(None) :]
    # Prose straight after a paste is more of it, unless the person wrote nothing before it.
    is_own = not head or (after[:1] == [[]] and len(subject(" ".join(head))) < 2)
    tail = [each for line in after for each in line or ()] if is_own else []
    return (tail or head)[:_MOST_SENTENCES]


def _is_quoted(sentence: str, agents: str) -> bool:
    return len(its_words := words(sentence)) >= _MIN_QUOTED and " ".join(its_words) in agents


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
    least = 0.6 if len(parts) <= _MOST_IF_BRIEF else 0.7  # One name weighs more among few words.
    is_status = len(parts) == 1 and is_worded and sentence.isupper()  # Such as FAIL.
    return len(plain) >= least * len(parts) > 0 and (is_worded or is_sentence) and not is_status
