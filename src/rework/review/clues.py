"""What the logs alone say of a prompt: whether it complains, of which work, and what repaired it.

None of it depends on an answer, so it is worked out once while a person answers.
"""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache, cached_property
from itertools import pairwise

from rework.logs.paths import file_class
from rework.review.history import History, Link, Prompt, Turn
from rework.traces.candidates import EVEN_ODDS
from rework.traces.words import content_stems

# A prompt's sureness is its trace weight, and SAME_FILES more if the agent then changes a file of
# the work before it. benchmarks/episodes.py measures these.
SAME_FILES = 12
PLAUSIBLE = 30
LIKELY = 52

_CHANGES = 5
_RECENT_HOURS = 48  # A fault in older work is taken for an old bug, unless the person says so.
_READ = 400  # Characters of a complaint; further in come pasted logs, which name every file.
_MOST_TURNS_BACK = 40
_MOST_TOUCHED = 8
_NO_WORK = re.compile(
    r"(?i)[.-]lock(?:b|\.\w+)?$|(?:^|/)(?:package\.json|pyproject\.toml|cargo\.toml|go\.(?:mod|sum)"
    r"|package\.resolved|pom\.xml|composer\.json|gemfile|requirements[\w-]*\.txt|changelog[^/]*"
    r"|\.git(?:ignore|attributes|modules)|\.ds_store)$"
    r"|(?:^|/)(?:node_modules|dist|obj|__pycache__|\.changeset)/"
    r"|\.(?:sln|slnx|\w{2,3}proj|xc\w+|iml|snap|log|map|tsbuildinfo|min\.\w+|png|jpe?g|gif|webp|ico"
    r"|icns|pdf|zip|gz|tar|woff2?|ttf|otf|mp[34]|wav|dll|exe|so|dylib|[oa]|bin|wasm|jar|class|pyc"
    r"|xnb|db|sqlite3?|parquet|docx|xlsx|pptx)$"
)


@cache
def is_work(file: str) -> bool:
    """Lock files, project files and binaries change with any work, and are nobody's complaint."""
    has_kind = file_class(file) != "other" or "." in file.rpartition("/")[2]
    return has_kind and not _NO_WORK.search(file)


@dataclass
class Origin:
    """A delivery of an earlier session, and what ties a repair to it."""

    delivery: Turn
    hours_between: int
    files: set[str] = field(default_factory=set)  # Those that both changed.
    lines_rewritten: int = 0
    naming: float = 0  # How plainly the complaint's words name its files; a rare word counts more.

    @property
    def is_credible(self) -> bool:
        """Whether to assume it unasked. All kinds of work change documents and settings."""
        has_code = any(file_class(file) in ("source", "ui", "test") for file in self.files)
        is_tied = bool(has_code or self.lines_rewritten or self.naming)
        return is_tied and self.hours_between < _RECENT_HOURS

    @property
    def strength(self) -> float:
        return self.naming + math.log1p(self.lines_rewritten) + math.log1p(len(self.files))


class Clues:
    def __init__(self, history: History) -> None:
        self.history = history
        self._carried_out_by = dict(_carrying_out(history))
        self._by_project: dict[str | None, list[Turn]] = defaultdict(list)
        for delivery in history.deliveries.values():
            self._by_project[delivery.session.project].append(delivery)
        self.sureness, self.origins = cache(self._sureness), cache(self._origins)
        self.work_meant, self.raising = cache(self._work_meant), cache(self._raising)
        self.repair_if_redone = cache(self._repair_if_redone)
        self._file_words = cache(lambda turn: set(content_stems(" ".join(turn.files))))

    @cached_property
    def asked_about(self) -> list[Turn]:
        """The deliveries with a reply."""
        return [delivery for delivery in self.history.deliveries.values() if delivery.reply]

    @cached_property
    def later(self) -> list[Prompt]:
        """Prompts that reply to no delivery and may complain, such as a session's first."""
        return [
            prompt
            for prompt in self.history.prompts.values()
            if not prompt.replies_to and "complaint" in prompt.signs
            if prompt.turn.steps or not prompt.turn.is_copy
            if prompt.signs & {"rework", "earlier"} or self.sureness(prompt) >= PLAUSIBLE
        ]

    @cached_property
    def labelled(self) -> list[Prompt]:
        return [prompt for prompt in self.history.prompts.values() if prompt.is_labelled_rework]

    def repair_of(self, prompt: Prompt) -> list[Turn]:
        later = self._carried_out_by.get(prompt.turn)
        return [prompt.turn, later] if later else [prompt.turn]

    def files_of(self, prompt: Prompt) -> set[str]:
        """Those that its repair changed."""
        return {file for turn in self.repair_of(prompt) for file in turn.files if is_work(file)}

    def deliveries_before(self, prompt: Prompt) -> list[Turn]:
        """The project's last few, the latest first."""
        own = self._by_project[prompt.turn.session.project]
        end = bisect_left(own, prompt.turn.order, key=lambda turn: turn.order)
        return own[max(0, end - _MOST_TURNS_BACK) : end][::-1]

    def work_touched(self, prompt: Prompt) -> list[Turn]:
        """The last few deliveries whose files its repair changed."""
        changed, since = self.files_of(prompt), timedelta(hours=_RECENT_HOURS)
        return [
            each
            for each in self.deliveries_before(prompt)
            if prompt.order[0] - each.order[0] < since and not changed.isdisjoint(each.files)
        ][:_MOST_TOUCHED]

    def likeliest(self, prompts: list[Prompt]) -> Prompt:
        """To be the complaint. Among equals, the one that led to a change, and then the later."""
        return max(
            reversed(prompts),
            key=lambda p: (
                self.sureness(p) + _CHANGES * bool(self.files_of(p) and not p.is_mid_turn)
            ),
        )

    def _raising(self, delivery: Turn, lines_seen: int | None = None) -> list[Prompt]:
        """The prompts of a reply that complain, if any does. A label names them; a yes does not."""
        reply = [each for each in delivery.reply if each.line <= (lines_seen or each.line)]
        if labelled := [prompt for prompt in reply if prompt.is_labelled_rework]:
            return labelled
        best = self.likeliest(reply or delivery.reply)
        plain = (p for p in reply if p.trace_weight >= EVEN_ODDS or self.sureness(p) >= LIKELY)
        return sorted({best, *plain}, key=lambda prompt: prompt.line)

    def _repair_if_redone(self, delivery: Turn) -> list[Turn]:
        turns = (turn for prompt in self.raising(delivery) for turn in self.repair_of(prompt))
        return list(dict.fromkeys(turns))

    def _sureness(self, prompt: Prompt) -> int:
        if prompt.is_mid_turn:
            return prompt.trace_weight
        if prompt.replies_to:
            is_same = not set(prompt.replies_to.files).isdisjoint(prompt.turn.files)
        else:
            is_same = bool(prompt.turn.files) and any(o.is_credible for o in self.origins(prompt))
        return prompt.trace_weight + SAME_FILES * is_same

    def _work_meant(self, prompt: Prompt) -> Turn | None:
        """A reply is about the delivery before it, unless its repair takes up other work only."""
        changed, turn = self.files_of(prompt), prompt.replies_to
        for _ in range(_MOST_TURNS_BACK):
            if turn and turn.is_delivery and not changed.isdisjoint(turn.files):
                return turn
            turn = turn and turn.before
        for origin in self.origins(prompt):
            if origin.is_credible and (origin.lines_rewritten or not prompt.replies_to):
                return origin.delivery
        return prompt.replies_to

    def _origins(self, prompt: Prompt) -> list[Origin]:
        """The deliveries of earlier sessions whose files the repair changed, likeliest first."""
        found: dict[Turn, Origin] = {}
        for turn in self.repair_of(prompt):
            start = prompt.line if turn is prompt.turn else turn.line
            for link in turn.session.links:
                is_its = link.line >= start and turn.session.turn_at(link.line) is turn
                if is_its and (delivery := self._last_to_change(link, prompt)):
                    origin = found.setdefault(delivery, Origin(delivery, link.hours_between))
                    origin.files.add(link.file or "")
                    origin.lines_rewritten += link.lines_rewritten
        said = set(content_stems(prompt.text[:_READ])) if found else set()
        for delivery, origin in found.items():
            origin.naming = sum(map(self._rarity, sorted(said & self._file_words(delivery))))
        return sorted(found.values(), key=lambda o: (o.strength, o.delivery.order), reverse=True)

    def _last_to_change(self, link: Link, prompt: Prompt) -> Turn | None:
        session = self.history.sessions.get(link.earlier_session_id)
        if not (session and link.file and is_work(link.file)) or session is prompt.turn.session:
            return None
        changing = (t for t in reversed(session.turns) if t.is_delivery and link.file in t.files)
        return next((turn for turn in changing if turn.order < prompt.turn.order), None)

    @cached_property
    def _files_with(self) -> Counter[str]:
        files = {file for delivery in self.history.deliveries.values() for file in delivery.files}
        return Counter(word for file in files for word in {"", *content_stems(file)})

    def _rarity(self, word: str) -> float:
        return math.log((self._files_with[""] + 1) / (self._files_with[word] or 1))


def _carrying_out(history: History) -> Iterator[tuple[Turn, Turn]]:
    """Each turn that only proposed, with the one that did it: after a go-ahead, or a hand-off."""
    for session in history.sessions.values():
        for turn, later in pairwise(session.turns):
            if later.is_delivery and not turn.files and later.prompts[0].is_housekeeping:
                yield turn, later
        for link in session.links:
            earlier = history.sessions.get(link.earlier_session_id)
            if link.link == "handoff" and earlier and earlier.turns:
                later_turn = session.turn_at(link.line)
                if later_turn and not earlier.turns[-1].files:
                    yield earlier.turns[-1], later_turn
