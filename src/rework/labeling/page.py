"""The labeler as HTML. Whatever comes from a log is escaped here, and nowhere else."""

from html import escape

from rework.labeling.digest import Digest, local_time
from rework.labeling.labeler import Labeler
from rework.labeling.selection import Selection
from rework.labeling.timeline import Moment, Words
from rework.labeling.wording import highlighted
from rework.traces.trace import DESCRIPTIONS, FAINT

_PROMPT_LENGTH = 220
_BRIEF_LENGTH = 90
_SIGNS_SHOWN = 3
_KEYS = {
    "↑ ↓": "move",
    "space": "the agent's words",
    "h": "housekeeping",
    "t": "note",
    "/": "search",
}


class Html(str):
    """Markup. Any other string that goes into an element is text."""


def _tag(name: str, *children: str, **attributes: object) -> Html:
    """`"div.a.b"` has the classes a and b, and `data_line` is the attribute data-line."""
    name, *classes = name.split(".")
    attributes |= {"class": " ".join(filter(None, classes))}
    written = "".join(
        f' {key.replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value != ""
    )
    content = "".join(each if isinstance(each, Html) else escape(each) for each in children)
    return Html(f"<{name}{written}>{content}</{name}>")


def status(labeler: Labeler) -> Html:
    """The progress. It is widget state, so it holds no log text."""
    progress = labeler.progress
    meters = [
        _meter(f"{label} {count}/{least}", count, least, label)
        for label, (count, least) in progress.cohorts.items()
    ]
    labelled = f"{progress.labelled} of {progress.total} labelled"
    return _tag(
        "div.rw-status",
        _meter(labelled, progress.labelled, progress.total),
        *meters,
        _tag("span.rw-outlook", progress.outlook),
    )


def _meter(caption: str, count: int, goal: int, kind: str = "all") -> Html:
    share = min(count / goal, 1) if goal else 1
    bar = _tag("span.rw-bar", _tag(f"span.rw-{kind}", style=f"width:{share:.0%}"))
    return _tag("span.rw-meter", caption, bar)


def page(labeler: Labeler) -> Html:
    error = ".rw-error" if labeler.is_error else ""
    message = _tag(f"div.rw-message{error}", labeler.message, role="status")
    if not (selection := labeler.selection):
        return _tag("div.rw-sheet", message, _tag("div.rw-end", *map(_paragraph, labeler.ending)))
    timeline = (
        _fold(row) if isinstance(row, list) else _row(row, selection) for row in selection.rows
    )
    keys = (_tag("span", _tag("kbd", key), f" {what}") for key, what in _KEYS.items())
    return _tag(
        f"div.rw-sheet.rw-stage-{selection.stage}",
        message,
        _heading(selection.digest, labeler.remarks),
        _tag("div.rw-columns", _tag("div.rw-timeline", *timeline), _side(selection)),
        _tag("div.rw-keys", _tag("b.rw-asleep", "Click here to use the keys."), *keys),
    )


def _paragraph(text: str) -> Html:
    parts = (_tag("code", part) if at % 2 else part for at, part in enumerate(text.split("`")))
    return _tag("p", *parts)


def _heading(digest: Digest, remarks: list[str]) -> Html:
    return _tag(
        "div.rw-heading",
        _tag("div.rw-title", digest.title, title=digest.title),
        _tag(
            "div.rw-facts",
            _tag("b", digest.project),
            _tag("span", digest.date),
            _tag("span.rw-id", digest.short_id),
            *(_tag("span.rw-remark", remark) for remark in remarks),
        ),
        _tag(
            "div.rw-request",
            _tag("span.rw-who", "Plan" if digest.opens_with_plan else "Asked"),
            digest.request,
            title=digest.request,
        ),
        _files(digest) if digest.files else "",
    )


def _side(selection: Selection) -> Html:
    digest = selection.digest
    if discovery := digest.moment(selection.discovery_line):
        parts = [_tag("div.rw-label", "Surfaced at"), _tag("div.rw-card", _brief(discovery))]
    else:
        cards = [
            _button("rw-card", "choose", moment, _tag("kbd", str(rank)), _brief(moment))
            for rank, moment in enumerate(selection.suggested, 1)
        ]
        none = _tag("div.rw-quiet", "Rework can be quiet: skim the prompts.")
        caption = "It may have surfaced at" if digest.flagged else "No clear sign of rework"
        parts = [_tag("div.rw-label", caption), *(cards or [none])]
    for each in digest.neighbours:
        gap = _tag("div.rw-quiet", each.gap)
        parts += [_tag("div.rw-label", f"Session {each.side}"), _tag("div", each.title, gap)]
    return _tag("div.rw-side", *parts)


def _files(digest: Digest) -> Html:
    named = zip(digest.file_names, digest.files, strict=True)
    names = (_tag("span.rw-file", name, title=path) for name, path in named)
    return _tag("div.rw-files", _tag("span.rw-who", "Files"), *names)


def _brief(moment: Moment) -> Html:
    said = _marked(moment.words, moment.words.excerpt(_BRIEF_LENGTH))
    return _tag("span", said, " ", _tag("small.rw-quiet", f"line\xa0{moment.line}"))


def _button(look: str, action: str, moment: Moment, *children: str) -> Html:
    return _tag(f"button.{look}", *children, data_action=action, data_line=moment.line)


def _fold(moments: list[Moment]) -> Html:
    said = " · ".join(moment.words.excerpt(40) for moment in moments)
    return _tag("button.rw-fold", f"⋯ {said}", data_action="unfold", title="Show housekeeping")


def _row(moment: Moment, selection: Selection) -> Html:
    is_open = moment.line in selection.opened
    is_cause_stage = selection.stage == "cause"
    can_choose = moment.line in selection.causes or not is_cause_stage
    point = selection.points.get(moment.line)
    looks = {
        "cursor": moment.line == selection.cursor,
        "traced": any(sign not in FAINT for sign in moment.signs),
        "beyond": not can_choose and not point,
        "open": is_open,
        moment.kind: True,
    }
    signs = [
        _tag(f"span.rw-sign{'.rw-faint' * (sign in FAINT)}", DESCRIPTIONS[sign])
        for sign in moment.signs[:_SIGNS_SHOWN]
    ]
    choose = _button("rw-pick", "choose", moment, "Cause" if is_cause_stage else "Surfaced here")
    more = _button("rw-more", "open", moment, "Less" if is_open else "More")
    return _tag(
        "div.rw-row" + "".join(f".rw-{look}" for look, applies in looks.items() if applies),
        _tag("div.rw-when", local_time(moment.timestamp), _tag("small", f"line {moment.line}")),
        _tag(
            "div.rw-body",
            _tag("div.rw-actions", choose if can_choose else "", more),
            *_conversation(moment, is_open),
            _tag("div.rw-signs", _tag("span.rw-point", point) if point else "", *signs),
        ),
        data_action="point",
        data_line=moment.line,
    )


def _conversation(moment: Moment, is_open: bool) -> list[Html]:
    words, before, reply = moment.words, moment.before, moment.reply
    who = {"prompt": "You" if is_open else "", "plan": "Plan", "revert": "Ran"}[moment.kind]
    if is_open:
        turns = (("Agent", before), (who, words), ("Agent", reply))
        return [_speech(name, each, each.whole()) for name, each in turns if each]
    said = [_speech(who, words, words.excerpt(_PROMPT_LENGTH))]
    if reply and reply.traces:
        said.append(_speech("Agent", reply, reply.excerpt(_BRIEF_LENGTH)))
    return said


def _speech(who: str, words: Words, text: str) -> Html:
    look = "rw-agent" if who == "Agent" else "rw-said"
    return _tag(f"div.{look}", _tag("span.rw-who", who) if who else "", _marked(words, text))


def _marked(words: Words, text: str) -> Html:
    pieces = (
        _tag("mark.rw-faint" if words.phrases.get(phrase) else "mark", piece) if phrase else piece
        for piece, phrase in highlighted(text, words.phrases)
    )
    return _tag("span.rw-text", *pieces)
