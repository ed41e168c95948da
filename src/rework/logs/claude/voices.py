"""Who spoke in the user's role, and when: the person, another agent, a hook or the client."""

import re
from collections import Counter, deque

from rework.logs import prompts
from rework.logs.builder import LogBuilder
from rework.logs.claude import teams
from rework.logs.claude.entries import Attachment, Entry, Source
from rework.logs.content import Block, Content, blocks_of, has_image, text_of
from rework.logs.events import Event, Kind, Origin

_MAX_WAITING = 50
_INTERRUPTIONS = re.compile(r"\A(?:\[Request interrupted by user[a-z ]*\]\s*)+")
_STOP_EVENTS = ("Stop", "SubagentStop")
_TOOL_SEARCH_NOTE = "Tool loaded."
# By an entry's `origin.kind`, `turnOrigin` or `promptSource`.
_SOURCES: dict[str | None, tuple[Origin, Kind]] = {
    "task-notification": ("client", "notification"),
    "task_notification": ("client", "notification"),
    "scheduled": ("client", "scheduled"),
    "auto-continuation": ("client", "injected"),
    "system": ("client", "injected"),
    "peer": ("agent", "message"),
    "channel": ("agent", "message"),
    "coordinator": ("agent", "message"),
}
_PERSON_SOURCES = ("human", "typed", "queued", "suggestion_accepted")


class PromptQueue:
    """Text typed while the agent worked. It may be logged up to three times, and counts once."""

    def __init__(self) -> None:
        self._waiting: deque[Event] = deque(maxlen=_MAX_WAITING)
        self._copies: set[tuple[int, int]] = set()

    def enqueue(self, event: Event) -> None:
        """Older clients log nothing but this, so it stands unless the text turns up again."""
        self._waiting.append(event)

    def take(self, text: str) -> None:
        """The waiting text was delivered, or withdrawn. Several may have been joined into one."""
        if not self._waiting:
            return
        text = f"\n{text}\n"
        for event in list(self._waiting):
            if (entry := f"\n{event.text}\n") in text:
                text = text.replace(entry, "\n", 1)
                self._waiting.remove(event)
                self._copies.add((event.line, event.block))

    def without_copies(self, events: list[Event]) -> list[Event]:
        if not self._copies:
            return events
        return [event for event in events if (event.line, event.block) not in self._copies]


class Voices:
    """Reads every route by which text reaches the model as the user's."""

    def __init__(self, builder: LogBuilder) -> None:
        self._builder = builder
        self._queue = PromptQueue()
        self._last: Event | None = None  # The last utterance, or a rejection since.
        self._attached: Event | None = None  # The last queued text that an attachment delivered.
        self._hook_blocks: Counter[tuple[str | None, int, str]] = Counter()
        self._scheduled: set[str] = set()  # Texts that the client will send by itself.
        self._fired_at = -1  # The line that last said that a scheduled task is due.
        self._sent_now_at = -1  # The step that was last cut short to deliver a queued text.
        self._first_prompt: tuple[Event, Entry] | None = None
        self._prompts_by_parent: dict[str, Event] = {}
        self.has_chains = True  # False once the log shows that it names no parents.

    def expect_scheduled(self, text: str) -> None:
        self._scheduled.add(text.strip())

    def scheduled_task_fired(self) -> None:
        self._fired_at = self._builder.log.lines

    def rejection(self, result: Event, feedback: str) -> None:
        self._last = result
        if feedback:
            self._builder.add_utterance("human", "feedback", feedback)

    def user(self, entry: Entry, blocks: list[Block], *, is_beside_result: bool) -> None:
        """A `user` entry's blocks, less its results."""
        if is_beside_result:
            blocks = [block for block in blocks if block.text != _TOOL_SEARCH_NOTE]
        if not (text := _typed_text(blocks)):
            return
        origin, kind, text = prompts.classify(text)
        if entry.interrupted_by_send_now:
            self._sent_now_at = self._builder.step
        if kind == "interruption" and (typed := _INTERRUPTIONS.sub("", text)) not in ("", text):
            self._utter(origin, kind, text.removesuffix(typed).rstrip())
            origin, kind, text = prompts.classify(typed)
        if kind == "message" and self._builder.agent_id and teams.is_task(text):
            kind = "task"
        elif entry.is_compact_summary:
            origin, kind = "client", "summary"
        elif origin == "human":
            origin, kind = self._by_source(entry, text) or (origin, kind)
        is_mid_turn = is_beside_result or self._sent_now_at == self._builder.step
        if kind == "typed" and (is_mid_turn or entry.prompt_source == "queued"):
            kind = "queued"
        event = self._utter(origin, kind, text)
        if event and event.is_prompt:
            event.has_image = has_image([*blocks])
            self._mark_rewind(event, entry)

    def local_command(self, entry: Entry) -> None:
        origin, kind, text = prompts.classify(text_of(entry.content))
        if kind in ("command", "builtin"):
            self._utter(origin, "builtin", text)
        else:
            self._utter("client", "output", text)

    def attachment(self, entry: Entry) -> None:
        attachment = entry.attachment or Attachment()
        if attachment.type == "queued_command":
            self._queued_command(attachment)
        elif attachment.type == "hook_blocking_error" and attachment.hook_event in _STOP_EVENTS:
            error = attachment.blocking_error
            reason = error.get("blockingError") if isinstance(error, dict) else error
            reason = reason if isinstance(reason, str) else ""
            self._utter("hook", "hook_block", f"Stop hook feedback:\n{reason}", "attachment")
        elif attachment.prompt or _named(attachment.origin) == "human":
            self._builder.count_unread(attachment.type)

    def queue_operation(self, entry: Entry) -> None:
        origin, kind, text = _queued(entry.content)
        if entry.operation == "popAll":
            self._queue.take(text)
        elif entry.operation == "enqueue" and self._fired_at == self._builder.log.lines - 1:
            self.expect_scheduled(text)
        elif entry.operation == "enqueue" and kind == "queued" and text not in self._scheduled:
            event = self._builder.add_utterance(origin, kind, text)
            event.has_image = has_image(entry.content)
            self._queue.enqueue(event)

    def finish(self) -> None:
        self._builder.log.events = self._queue.without_copies(self._builder.log.events)

    def _by_source(self, entry: Entry, text: str) -> tuple[Origin, Kind] | None:
        """Who wrote a text that reads like a person's, if its entry says that nobody did."""
        named = _named(entry.origin)
        for source in (named,) if named else (entry.turn_origin, entry.prompt_source):
            if source in _SOURCES:
                return _SOURCES[source]
        if named and named not in _PERSON_SOURCES:
            self._builder.count_unread(named)
        if text in self._scheduled and (named or entry.prompt_source) not in _PERSON_SOURCES:
            return _SOURCES["scheduled"]
        return ("client", "injected") if entry.is_meta else None

    def _queued_command(self, attachment: Attachment) -> None:
        origin, kind, text = _queued(attachment.prompt)
        source = _named(attachment.origin) or attachment.command_mode
        if origin == "human" and source != "human":
            if text in self._scheduled:
                origin, kind = _SOURCES["scheduled"]
            elif source not in (None, "prompt") or attachment.is_meta:
                origin, kind = _SOURCES.get(source, ("client", "injected"))
        self._attached = self._utter(origin, kind, text, "attachment")
        if self._attached and self._attached.is_prompt:
            self._attached.has_image = has_image(attachment.prompt)

    def _mark_rewind(self, prompt: Event, entry: Entry) -> None:
        """A rewind leaves no marker: the new prompt takes the parent of the one that it undoes."""
        first, first_entry = self._first_prompt = self._first_prompt or (prompt, entry)
        undone = prompt
        if entry.parent_uuid:
            undone = self._prompts_by_parent.get(entry.parent_uuid, prompt)
            self._prompts_by_parent[entry.parent_uuid] = prompt
        elif entry.parent_uuid is None and self.has_chains:
            # Another session or client that lost the chain also begins a second root.
            writer = (entry.session_id, entry.version)
            if writer == (first_entry.session_id, first_entry.version):
                undone = first
            self._first_prompt = prompt, entry
        if undone is not prompt:
            prompt.is_rewind, prompt.undoes_from_line = True, undone.line

    def _utter(self, origin: Origin, kind: Kind, text: str, route: str = "user") -> Event | None:
        builder, last = self._builder, self._last
        if kind == "hook_block" and not self._is_new_hook_block(route):
            return None
        if last and last.step == builder.step and last.agent_id == builder.agent_id:
            if kind == "interruption" and last.outcome == "rejected":
                return None  # A rejection and the interruption that follows it are one event.
            if route == "user" and last is self._attached and text == last.text:
                return None
            if text.startswith("<local-command-stdout>") and last.kind == "command":
                # Only the client's own commands print, whatever new name they have.
                last.kind = "builtin"
                last.is_prompt = prompts.is_prompt("human", "builtin", last.text or "")
        self._queue.take(text)
        event = self._last = builder.add_utterance(origin, kind, text)
        if kind == "notification":
            event.child_id = prompts.element(text, "task-id") or None
        elif text == "/clear" or kind == "summary":
            self._first_prompt = None  # What follows may rightly have no parent.
        return event

    def _is_new_hook_block(self, route: str) -> bool:
        """One block can be logged both as a user entry and as an attachment."""
        place = (self._builder.agent_id, self._builder.step)
        self._hook_blocks[*place, route] += 1
        other = "attachment" if route == "user" else "user"
        return self._hook_blocks[*place, route] > self._hook_blocks[*place, other]


def _named(source: Source | None) -> str | None:
    return source.kind if source and source.kind != "unclassified" else None


def _typed_text(blocks: list[Block]) -> str:
    """The text of a user's blocks. An image alone is a prompt too."""
    texts = [block.text for block in blocks if block.type == "text" and block.text]
    # The classifier sees wrappers only at a text's ends, and a block between may be one too.
    texts[1:-1] = [text for text in texts[1:-1] if text.isspace() or prompts.unwrapped(text)]
    return "\n".join(texts).strip() or (prompts.IMAGE if has_image([*blocks]) else "")


def _queued(content: Content) -> tuple[Origin, Kind, str]:
    origin, kind, text = prompts.classify(_typed_text(blocks_of(content)))
    if kind == "typed" and re.match(r"/[\w:-]+(?:\s|$)", text):
        return prompts.command(text)
    return origin, "queued" if kind == "typed" else kind, text
