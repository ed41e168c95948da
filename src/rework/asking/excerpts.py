"""Turns log text into what a digest shows: masked, inert, and short enough to take in."""

import re
from collections.abc import Iterable, Sequence

from rework.logs.events import Event
from rework.masking import fit_to_show
from rework.phrases import Phrases, own_words
from rework.text import shorten

TITLE_LENGTH = 80
_READ_AT_MOST = 100_000  # Characters at each end of a text; nobody reads the middle of more.
_HEAD, _TAIL = 4_000, 1_500
_REQUEST_LENGTH = 500
_LEAD_IN = 70
_MIN_REQUEST = 12
_HANDOFF_OPENING = re.compile(r"\A\s*Implement the following plan:\s*")
_HANDOFF_CLOSING = "If you need specific details from before exiting plan mode"
_HEADING = re.compile(r"^#{1,4}[ \t]+(.+)$", re.MULTILINE)
_PLAN_WORD = re.compile(
    r"\A(?:(?:implementation )?plan|plano|計画|계획|计划|計畫)\s*[:：]\s*", re.I
)
_CONTEXT = re.compile(
    r"\W*(?:context|contexto|background|problem|problema|goal|objetivo|overview|summary|why"
    r"|背景|概要|目的|目标|目標|问题|問題|배경|개요|목표)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|(?<=[。！？])|\n")
PLACEHOLDER = re.compile(r"(?i)\[(?:image|pasted text)[^\]\n]{0,300}\]")  # As a client writes it.
_BLANK_LINES = re.compile(r"\n(?:[ \t]*+\n)+")
_RULE = re.compile(r"([-=_─━═])\1{3,}")


def safe(text: str | None) -> str:
    """Text with no secret and no control character in it."""
    text = text or ""
    if len(text) > 2 * _READ_AT_MOST:
        text = f"{text[:_READ_AT_MOST]}\n…\n{text[-_READ_AT_MOST:]}"
    return fit_to_show(text).strip()


def _safe_start(text: str, length: int) -> str:
    """Masking is slow, so only what will show is masked. Whole lines keep each secret whole."""
    end = text.find("\n", length)
    return safe(text if end < 0 else text[:end])


def abridged(text: str) -> str:
    """A long text's start and end, where a person's own words are when they paste."""
    text = _BLANK_LINES.sub("\n", text)
    if len(text) <= _HEAD + _TAIL:
        return text
    return f"{text[:_HEAD]}\n\n[…]\n\n{text[-_TAIL:]}"


def excerpt(text: str, phrases: Iterable[str], limit: int) -> str:
    """One line of the text, moved along if need be to hold the first phrase that is in it."""
    line = " ".join(_RULE.sub(r"\1\1\1", text).split())
    start = next((at for phrase in phrases if (at := line.find(phrase)) >= 0), 0)
    if len(line) <= limit or start < limit * 0.6:
        return shorten(line, limit)
    begin = start - min(_LEAD_IN, limit // 3)
    return shorten("…" + line[line.find(" ", begin, start) + 1 or begin :], limit)


def highlighted(text: str, phrases: Iterable[str]) -> list[tuple[str, str | None]]:
    """The text in pieces, each with the phrase that it is, if any."""
    by_length = sorted(filter(None, phrases), key=len, reverse=True)
    if not by_length:
        return [(text, None)]
    any_of = "|".join(re.escape(phrase).replace(r"\ ", r"\s+") for phrase in by_length)
    pieces = re.split(f"((?<![a-zA-Z])(?:{any_of}))", text)
    return [(piece, " ".join(piece.split()) if at % 2 else None) for at, piece in enumerate(pieces)]


def plan_of(handoff: str) -> str:
    """A plan hand-off without what the client wraps around it."""
    return _HANDOFF_OPENING.sub("", handoff).partition(_HANDOFF_CLOSING)[0].strip()


def opening_prompt(prompts: Sequence[Event], phrases: Phrases) -> Event | None:
    """The first prompt that asks for something: not "hi", "continue" or a bare command."""
    worded = [prompt for prompt in prompts if (prompt.text or "").strip()]
    return next((p for p in worded if _is_request(p, phrases)), worded[0] if worded else None)


def _is_request(prompt: Event, phrases: Phrases) -> bool:
    text = PLACEHOLDER.sub("", prompt.text or "").strip()
    if prompt.kind == "command":
        return " " in text
    has_substance = " " in text or len(text.encode()) >= _MIN_REQUEST
    return has_substance and not phrases.is_housekeeping(text)


def title_of(logged_title: str | None, opening: Event | None) -> str:
    """The log's own title, else the plan's, else how the opening request begins."""
    if title := safe(logged_title):
        return shorten(title, TITLE_LENGTH)
    if opening and opening.origin == "plan":
        heading = _HEADING.search(plan_of(opening.text or ""))
        title = _PLAN_WORD.sub("", safe(heading[1]).strip("#* ")) if heading else ""
        if title and not _CONTEXT.fullmatch(title) and title.lower() != "plan":
            return shorten(title, TITLE_LENGTH)
    sentence = _first_sentence(_safe_start(_request(opening), _HEAD))
    return shorten(sentence, TITLE_LENGTH) or "Untitled session"


def _first_sentence(text: str) -> str:
    """From the first line that the person wrote rather than pasted, up to a sentence's end."""
    lines = PLACEHOLDER.sub("", text[:_HEAD]).split("\n")
    own = own_words("\n".join(lines)).split("\n")
    written = [line for line, words in zip(lines, own, strict=True) if words.strip()]
    title = ""
    for sentence in _SENTENCE_END.split("\n".join(written or lines)):
        title = f"{title} {sentence.strip('#* ')}".strip()
        if len(title.encode()) >= 2 * _MIN_REQUEST:
            break
    return title.rstrip(".。:")


def request_of(opening: Event | None) -> str:
    """How the opening request begins, or the context that its plan gives."""
    return shorten(_safe_start(_request(opening), 2 * _REQUEST_LENGTH), _REQUEST_LENGTH)


def _request(opening: Event | None) -> str:
    text = (opening.text or "").strip() if opening else ""
    return _context_of(plan_of(text)) if opening and opening.origin == "plan" else text


def _context_of(plan: str) -> str:
    preamble, *parts = _HEADING.split(plan)
    sections = [(name, body.strip()) for name, body in zip(parts[::2], parts[1::2], strict=True)]
    named = (body for name, body in sections if body and _CONTEXT.match(name))
    return next(named, preamble.strip() or next((body for _, body in sections if body), plan))
