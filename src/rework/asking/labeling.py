"""The dialogue in which a person labels whole sessions."""

from dataclasses import replace
from functools import partial

from rework.asking.dialogue import Act, Box, Choice, Dialogue, Meter, Screen
from rework.asking.digest import Digest, digest_of
from rework.asking.digest_sheet import DigestSheet, EndingSheet, Selection
from rework.asking.route import QueueProgress, Route
from rework.asking.sessions import Sessions
from rework.errors import ReworkError
from rework.registration.rules import drafts
from rework.store.labels import files as store
from rework.store.labels.answers import read_answers
from rework.store.labels.label import PERSON, Label
from rework.study import Study
from rework.text import printable, shorten

MAX_NOTE = 2_000
_HELP = "↑↓ move  space agent's words  h unfold"
_DETAILS = {"f": "defect", "d": "direction", "i": "minor", "m": "major"}


class LabelingDialogue(Dialogue):
    saving_keys = frozenset({"n", "u", "x", "z", "enter"})

    def __init__(self, study: Study, *, second_pass: bool = False) -> None:
        super().__init__()
        self.study = study
        self.second_pass = second_pass
        self.sessions = Sessions(study)
        if reason := self.sessions.why_no_text:
            raise ReworkError(reason)
        self.route = Route(study, self.sessions, second_pass)
        self._needed = {} if second_pass else self.sessions.cohort_minimums
        self.labels: dict[str, Label] = {}  # Those that still cover their sessions.
        self.digest: Digest | None = None
        self.selection: Selection | None = None
        self.saved: Label | None = None  # This session's label as the person has been shown it.
        self.prefilled: Label | None = None  # What follows from their answers about its deliveries.
        self.note = ""
        self.skip()

    @property
    def query(self) -> str:
        return self.route.query

    @property
    def progress(self) -> QueueProgress:
        return QueueProgress.of(self.route.main.order, self.labels, self._needed)

    @property
    def question(self) -> str:
        if not self.selection:
            is_empty = not self.route.main.order
            return "No session is eligible." if is_empty else "That is the end of the queue."
        if self.selection.stage == "cause" and not self.selection.causes:
            return "Was the work that was redone from an earlier session?"
        return {
            "label": "Did delivered work have to be undone or done again?",
            "discovery": "Where did the rework first surface?",
            "cause": "Which prompt launched the work that was redone?",
        }[self.selection.stage]

    @property
    def remarks(self) -> list[str]:
        """What the person should know about the session in front of them."""
        remarks = []
        if self.query:
            place = f"{self.route.queue.position + 1} of {len(self.route.queue.order)}"
            remarks.append(f"Match {place} for “{shorten(self.query, 40)}”")
        if self.saved:
            remarks.append(f"Labelled {describe(self.saved)}")
            if self.sessions.has_outgrown(self.saved):
                remarks.append(f"It has gone on since, after line {self.saved.lines_seen}")
        if self.prefilled:
            remarks.append(f"From your answers in the review: {describe(self.prefilled)}")
        if self.digest and self.digest.session.session_id not in self.route.main.order:
            remarks.append("Not eligible: it joins no cohort")
        if self.study.is_example:
            remarks.append("Invented example")
        return remarks

    @property
    def ending(self) -> list[str]:
        """Where labeling stands, and what to do next."""
        progress = self.progress
        if not progress.total:
            return ["`rework status` says why sessions drop out; a search still opens any of them."]
        left = progress.total - progress.labelled
        lines = [f"{progress}."] if self.second_pass else [f"{progress}.", progress.outlook]
        # Shown after every answer, agreement would give the first pass away.
        if self.second_pass and not self.selection and (agreement := store.agreement(self.study)):
            lines.append(str(agreement))
        if left:
            return [*lines, f"Still to label: {left}. They come up again next time."]
        lines += [
            f"To test {draft.name}, run `rework freeze {draft.name}` before you score."
            for draft in drafts(self.study)
        ]
        return [*lines, "Next: `rework run` scores the sessions and writes the reports."]

    def screen(self) -> Screen:
        progress, selection = self.progress, self.selection
        labelled = f"{progress.labelled} of {progress.total} labelled"
        meters = [Meter("all", labelled, progress.labelled, progress.total)]
        for label, (count, least) in progress.cohorts.items():
            meters.append(Meter(label, f"{label} {count}/{least}", count, least))
        boxes = [
            Box("g", "line", "Go to line", "", self._go_to if selection else None),
            Box("t", "note", "Note (private)", self.note, self.set_note if selection else None),
            Box("/", "search", "Search, or label:unsure", self.query, self.search),
        ]
        sheet = DigestSheet(selection, self.remarks) if selection else EndingSheet(self.ending)
        help = _HELP if selection else ""
        return Screen(meters, progress.outlook, self.question, self.choices(), sheet, boxes, help)

    def choices(self) -> list[Choice]:
        selection = self.selection
        back = Choice("b", "Back", self.back, "move")
        if not selection:
            is_done = self.progress.labelled == self.progress.total
            return (
                [back] if is_done else [Choice("s", "Go to the skipped", self.skip, "move"), back]
            )
        cancel = Choice("escape", "Cancel", selection.cancel, "move")
        here = partial(self.choose, selection.cursor)
        if selection.stage == "discovery":
            return [Choice("enter", f"At line {selection.cursor}", here), cancel]
        if selection.stage == "cause":
            at_line = [Choice("enter", f"Line {selection.cursor}", here)]
            if selection.keeps_cause:
                at_line = [Choice("enter", "Same cause", self._change_details)]
            elif selection.cursor not in selection.causes:
                at_line = []
            return [
                *at_line,
                Choice("e", "Earlier session", partial(self._rework, cause_is_earlier=True)),
                Choice("c", "Cannot tell", self._rework),
                *(
                    Choice(
                        key, word, partial(selection.toggle, word), "detail", selection.has(word)
                    )
                    for key, word in _DETAILS.items()
                ),
                cancel,
            ]
        prefilled = self.prefilled
        return [
            *([Choice("enter", "Accept", partial(self._save, prefilled))] if prefilled else []),
            Choice("n", "Normal", partial(self._answer, "normal")),
            Choice("r", "Rework", selection.begin),
            Choice("u", "Unsure", partial(self._answer, "unsure")),
            Choice("x", "Exclude", partial(self._answer, "exclude")),
            back,
            Choice("s", "Next", self._step, "move")
            if self.saved or self.query
            else Choice("s", "Skip", self.skip, "move"),
            *([Choice("z", "Unlabel", self._unlabel, "move")] if self.saved else []),
        ]

    def keys(self) -> dict[str, Act]:
        keys = super().keys()
        if self.query:
            keys.setdefault("escape", partial(self.search, ""))
        if selection := self.selection:
            keys |= selection.keys()
            for rank, moment in enumerate(selection.suggested, 1):
                keys[str(rank)] = partial(self.choose, moment.line)
        return keys

    def clicks(self, line: int) -> dict[str, Act]:
        if not (selection := self.selection):
            return {}
        at_line = {"choose": self.choose, "open": selection.open, "point": selection.point}
        clicks: dict[str, Act] = {name: partial(act, line) for name, act in at_line.items()}
        return clicks | {"unfold": selection.unfold}

    def _go_to(self, line: str) -> None:
        if not line.strip().isdecimal() or len(line) > 12:
            raise ReworkError("Give a line's number, as the timeline shows it.")
        if self.selection:
            self.selection.point(int(line))

    def choose(self, line: int) -> None:
        """Take a line as the discovery point or, once there is one, as the cause point."""
        if not self.selection:
            return
        if self.selection.stage != "cause":
            self.selection.discover(line)
        elif line in self.selection.causes:
            self._rework(cause_line=line)
        else:
            raise ReworkError("The cause is a prompt before the discovery; choose an earlier one.")

    def _rework(self, cause_line: int | None = None, cause_is_earlier: bool = False) -> None:
        if chosen := self.selection:
            label = Label(
                chosen.digest.session.session_id, "rework", chosen.kind, chosen.size,
                cause_line, cause_is_earlier, chosen.discovery_line,
            )  # fmt: skip
            self._save(label)

    def _change_details(self) -> None:
        if (chosen := self.selection) and chosen.saved:
            self._save(replace(chosen.saved, kind=chosen.kind, size=chosen.size))

    def _answer(self, label: str) -> None:
        if self.digest:
            self._save(Label(self.digest.session.session_id, label))

    def _save(self, label: Label) -> None:
        # A kept list of rework lines says nothing of what the log has gained since.
        seen = label.lines_seen if label.rework_lines else self.sessions.lines[label.session_id]
        label = replace(label, labelled_by=PERSON, lines_seen=seen)
        other = store.replace_label(self.study, label, self.saved, self.second_pass)
        self._stop_at(other, "answer again to replace that")
        self.saved = label
        title = shorten(self.digest.title, 40) if self.digest else ""
        self.skip()
        self.message = f"Saved “{title}” as {describe(label)}."

    def _unlabel(self) -> None:
        if self.saved:
            other = store.withdraw_label(self.study, self.saved, self.second_pass)
            self._stop_at(other, "unlabel it again to remove that")
            self._open()
            self.message = "The label is removed."

    def _stop_at(self, other: Label | None, way_on: str) -> None:
        """Show a label that has come from elsewhere, before it can be lost."""
        if other:
            self.saved = other
            raise ReworkError(
                f"Meanwhile this session was labelled {describe(other)} elsewhere; "
                f"{way_on}, or go on to keep it."
            )

    def set_note(self, note: str) -> None:
        note = " ".join(printable(note).split())
        if len(note) > MAX_NOTE:
            raise ReworkError(
                f"A note holds at most {MAX_NOTE:,} characters; shorten it, or drop it with Esc."
            )
        if self.digest and note != self.note:
            notes = {self.digest.session.session_id: note}
            store.save_labels(self.study, [], self.second_pass, notes)
            self.note, self.message = note, "The note is saved, privately."

    def skip(self) -> None:
        """Go on, past whatever has been labelled by now, here or elsewhere."""
        self._read_labels()
        self.route.step(self.labels, skips_labelled=True)
        self._open()

    def _step(self) -> None:
        self.route.step(self.labels, skips_labelled=False)
        self._open()

    def back(self) -> None:
        self.route.back()
        self._open()

    def search(self, query: str) -> None:
        """Walk through the sessions that match instead; an empty query returns to the queue."""
        if (query := " ".join(printable(query).split())) or self.query:
            self.route.search(query, self.labels)
            self._open()

    def leave(self) -> None:
        self.digest = self.selection = self.saved = self.prefilled = None
        self.note = ""
        self.turn += 1

    def _read_labels(self) -> dict[str, Label]:
        saved = store.read_labels(self.study, self.second_pass)
        self.labels = {id: one for id, one in saved.items() if not self.sessions.has_outgrown(one)}
        return saved

    def _open(self) -> None:
        self.leave()  # First, so that no answer goes astray if this session fails to load.
        saved = self._read_labels()
        if (id := self.route.queue.current) is not None:
            self.note = printable(store.read_notes(self.study, self.second_pass).get(id, ""))
            self.saved = saved.get(id)
            self.digest = digest_of(self.sessions, self.sessions.by_id[id])
            if id not in self.labels and not self.second_pass:
                self.prefilled = label_from_answers(self.sessions, self.digest)
            self.selection = Selection(self.digest, self.prefilled or self.saved)


def describe(label: Label) -> str:
    if label.label != "rework":
        return label.label
    cause = f"cause at line {label.cause_line}" if label.cause_line else "cause unknown"
    cause = "cause in an earlier session" if label.cause_is_earlier else cause
    details = filter(None, (label.kind, label.size, f"surfaced at line {label.discovery_line}"))
    return f"rework ({', '.join(details)}, {cause})"


def label_from_answers(sessions: Sessions, digest: Digest) -> Label | None:
    """Rework from the first delivery that was redone; normal only if every one was fine."""
    id = digest.session.session_id
    answers = {
        line: answer.redone
        for (session_id, line), answer in read_answers(sessions.study).items()
        if session_id == id and answer.redone is not None
    }
    replies = sessions.replies.get(id, {}) if answers else {}
    for line, reply in replies.items():
        if answers.get(line):
            likely = (moment.line for moment in digest.suggested if moment.line in reply)
            return Label(id, "rework", cause_line=line, discovery_line=next(likely, reply.start))
    return Label(id, "normal") if replies and replies.keys() <= answers.keys() else None
