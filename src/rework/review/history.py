"""What a person asked and what the agent did, turn by turn, as the review reads it from a study.

The words here are as logged. `wording` makes them fit to show.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from itertools import compress, pairwise
from typing import Any, NamedTuple, get_args

from duckdb import DuckDBPyConnection

from rework.files import sql_of
from rework.review.contributors import whose_review
from rework.store.database import connect_to
from rework.store.keyed import Position
from rework.store.labels.files import read_labels
from rework.store.manifest import read_manifest
from rework.study import Study
from rework.traces import Sign

Tables = dict[str, dict[str, list[Any]]]  # The rows of each query in sql/, by session.


class Link(NamedTuple):
    """A row of `lineage`."""

    line: int
    earlier_session_id: str
    link: str
    file: str | None
    lines_rewritten: int
    hours_between: int


@dataclass(eq=False)
class Conversation:
    """A session, with its turns."""

    session_id: str
    contributor: str
    project: str | None
    project_name: str
    folder: str | None
    client: str
    client_version: str | None
    turns: list["Turn"] = field(default_factory=list, repr=False)
    links: list[Link] = field(default_factory=list, repr=False)

    def turn_at(self, line: int) -> "Turn | None":
        at = bisect_right(self.turns, line, key=lambda turn: turn.line)
        return self.turns[at - 1] if at else None


@dataclass(eq=False)
class Prompt:
    turn: "Turn" = field(repr=False)  # The one that it began, or was typed in the middle of.
    line: int
    said_at: datetime | None  # On the person's own clock.
    whole_text: str
    is_plan: bool
    is_command: bool
    trace_weight: int
    signs: frozenset[Sign]  # Those that earn that weight.
    is_labelled_rework: bool = False
    replies_to: "Turn | None" = field(default=None, repr=False)  # The delivery, if any.

    @property
    def position(self) -> Position:
        return self.turn.session.session_id, self.line

    @property
    def text(self) -> str:
        """As much as is ever shown: masking a long paste would be slow."""
        return self.whole_text[:6000]

    @property
    def order(self) -> tuple[datetime, Position]:
        return self.said_at or datetime.min, self.position

    def as_json(self) -> dict[str, Any]:
        return {"session_id": self.turn.session.session_id, "line": self.line}

    @property
    def is_mid_turn(self) -> bool:
        return self.line != self.turn.line

    @property
    def is_housekeeping(self) -> bool:
        return "housekeeping" in self.signs


@dataclass(eq=False)
class Turn:
    session: Conversation = field(repr=False)
    line: int
    last_line: int
    is_delivery: bool
    is_copy: bool
    replies_to: int | None
    reply_line: int | None
    reply_end_line: int | None
    redone_by_label: bool | None
    raises_by_label: bool | None
    steps: int
    minutes: float
    tokens: int
    is_undercounted: bool
    opening: str  # The agent's first words.
    closing: str  # Its last words.
    report: str  # The most that it said after its last change of a file. Empty if it was cut off.
    context: int | None = None  # Of a delivery: the most tokens that one of its steps was given.
    model: str | None = None  # The one that took most of its steps.
    before: "Turn | None" = field(default=None, repr=False)  # In its session.
    prompts: list[Prompt] = field(default_factory=list, repr=False)
    files: list[str] = field(default_factory=list, repr=False)
    reply: list[Prompt] = field(default_factory=list, repr=False)

    @property
    def position(self) -> Position:
        return self.session.session_id, self.line

    @property
    def started_at(self) -> datetime | None:
        return self.prompts[0].said_at

    @cached_property
    def day(self) -> date | None:
        return self.started_at.date() if self.started_at else None

    @cached_property
    def order(self) -> tuple[datetime, Position]:
        return self.started_at or datetime.min, self.position

    def as_json(self) -> dict[str, Any]:
        return {"session_id": self.session.session_id, "line": self.line}


class History:
    """One person's or a team's sessions that a person steered, less those labelled `exclude`.

    It holds no answer, so it stays true while a person answers. Only benchmarks, which have the
    published tables, take sessions without text.
    """

    def __init__(
        self,
        study: Study,
        contributor: str | None = None,
        is_team: bool = False,
        *,
        needs_text: bool = True,
    ) -> None:
        labels = read_labels(study)
        excluded = {id for id, label in labels.items() if label.label == "exclude"}
        tables = _read(study)
        sessions = [
            Conversation(id, *row)
            for id, [[has_text, *row]] in tables["sessions"].items()
            if id not in excluded and (has_text or not needs_text)
        ]
        counts = Counter(session.contributor for session in sessions)
        self.whose = whose_review(counts, contributor, is_team)
        self.sessions = {
            session.session_id: session
            for session in sessions
            if session.contributor in self.whose.contributors
        }
        self._add_turns(tables)
        self.instruction_changes, self.model_uses = tables["instruction_changes"], tables["models"]
        self.turns = sorted(
            (turn for session in self.sessions.values() for turn in session.turns),
            key=lambda turn: turn.order,
        )
        self.deliveries = {turn.position: turn for turn in self.turns if turn.is_delivery}
        self.prompts = {prompt.position: prompt for turn in self.turns for prompt in turn.prompts}
        for id, label in labels.items():
            for line in {*label.rework_lines, label.discovery_line} if id in self.sessions else ():
                if line and (turn := self.sessions[id].turn_at(line)):
                    # A label may also name a revert command, which the prompt before it led to.
                    self.prompts.get((id, line), turn.prompts[0]).is_labelled_rework = True

    def _add_turns(self, tables: Tables) -> None:
        for id, session in self.sessions.items():
            session.turns = [Turn(session, *row) for row in tables["turns"][id]]
            session.links = [Link(*row) for row in tables["links"][id]]
            for earlier, later in pairwise(session.turns):
                later.before = earlier
            for line, seconds, text, is_plan, is_command, weight, *shown in tables["prompts"][id]:
                if turn := session.turn_at(line):
                    said = line, local_time(seconds), text, is_plan, is_command
                    signs = frozenset(compress(get_args(Sign), shown))
                    turn.prompts.append(Prompt(turn, *said, weight, signs))
            for line, context, model in tables["contexts"][id]:
                if turn := session.turn_at(line):
                    turn.context, turn.model = context, model
            for line, file in tables["changes"][id]:
                if (turn := session.turn_at(line)) and file not in turn.files:
                    turn.files.append(file)
            for turn in session.turns:
                if turn.replies_to and (work := session.turn_at(turn.replies_to)):
                    for prompt in turn.prompts:
                        if prompt.line <= (work.reply_end_line or 0):
                            work.reply.append(prompt)
                            prompt.replies_to = work if work.is_delivery else None


def _read(study: Study) -> Tables:
    """Traces are found in Python, on one core, so the other queries run meanwhile."""
    manifest = read_manifest(study)

    def query(*names: str, traces: bool = False) -> Tables:
        with connect_to(study, manifest, shareable=False, traces=traces) as connection:
            return {name: _rows(connection, name) for name in names}

    with ThreadPoolExecutor(1) as other_thread:
        others = other_thread.submit(
            query, "sessions", "turns", "changes", "links", "instruction_changes", "models"
        )
        return query("prompts", "contexts", traces=True) | others.result()


def _rows(connection: DuckDBPyConnection, name: str) -> dict[str, list[Any]]:
    query = sql_of("review", name)
    by_session = defaultdict(list)
    for session_id, *rest in connection.execute(query).fetchall():
        by_session[session_id].append(rest)
    return by_session


def local_time(seconds: float | None) -> datetime | None:
    """A clock that was never set, or is far ahead, gives no time at all."""
    is_plausible = seconds is not None and 1e9 < seconds < 4e9
    return datetime.fromtimestamp(seconds or 0) if is_plausible else None
