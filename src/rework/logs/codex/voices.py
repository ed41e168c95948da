"""Who spoke in the user's role of a rollout, and in which turn."""

import re

from rework.logs import prompts
from rework.logs.builder import LogBuilder
from rework.logs.codex.entries import Goal, Payload, text_at
from rework.logs.content import has_image, text_of
from rework.logs.events import Event, Kind, Origin
from rework.logs.lines import embedded_json

# The editor and the desktop app put what is open or attached before the person's words.
_PREAMBLE = re.compile(r"(?s).*## My request for Codex:|\s*+[#<].*\n## My request:")
_REPLY_TAG = "send_user_message_question_reply"
_PLAN_BUTTON = "Implement the plan."


class Voices:
    def __init__(self, builder: LogBuilder) -> None:
        self._builder = builder
        self._is_in_turn = False
        self._is_working = False  # The turn has had its opening message, or a call.
        self._turns: list[tuple[int, int]] = []  # The ordinal and line of each that still stands.
        self._last_said: tuple[int, str] | None = None
        self._last_form: str | None = None
        self._goal: tuple[str, int | None] | None = None
        self._plan = ""  # The last that the agent proposed, until the person has answered.
        # During `/review`, the turns begun since. The first is the reviewer's, a subagent.
        self._review_turns: int | None = None
        self.awaits_review = False  # The next message is the reviewer's report.

    def start_turn(self) -> None:
        self._is_in_turn, self._is_working = True, False
        self._review_turns = 1 if self._review_turns == 0 else None
        self.awaits_review = False

    def end_turn(self) -> None:
        self._is_in_turn = self._is_working = self.awaits_review = False
        self._review_turns = None

    def start_review(self, instructions: str, ordinal: int | None) -> None:
        self._utter("human", "builtin", f"/review {instructions}".strip(), ordinal)
        self._review_turns = 0

    def end_review(self) -> None:
        self._review_turns, self.awaits_review = None, True

    def review_report(self, text: str) -> None:
        self.awaits_review = False
        self._builder.add_utterance("agent", "message", text)

    def note_work(self) -> None:
        self._is_working = self._is_in_turn

    def propose_plan(self, plan: str) -> None:
        self._plan = plan or self._plan

    def user_message(self, payload: Payload, ordinal: int | None) -> None:
        text = payload.message or text_of(payload.content)
        if self._review_turns is not None or self._is_twin(text, payload.type):
            return
        is_illustrated = bool(payload.images or payload.local_images) or has_image(payload.content)
        if preamble := _PREAMBLE.match(text):
            text = text[preamble.end() :].strip() or ("" if is_illustrated else text)
        text = self._after_answers(text.strip()) if text.strip() else prompts.IMAGE
        if text == _PLAN_BUTTON and self._plan:
            self._utter("plan", "handoff", f"{text}\n\n{self._plan}", ordinal)
        elif text:
            event = self._utter(*prompts.classify(text), ordinal)
            event.has_image = is_illustrated and event.is_prompt

    def context_message(self, text: str) -> None:
        """A message as the model got it. Most repeat a `user_message` or are the client's."""
        if text.startswith("<user_shell_command>"):
            self._builder.add_utterance("human", "shell", prompts.element(text, "command"))
        elif text.startswith("<hook_prompt"):
            self._builder.add_utterance("hook", "hook_block", text)

    def agent_message(self, text: str) -> None:
        is_task = text.startswith("Message Type: NEW_TASK")
        self._builder.add_utterance("agent", "task" if is_task else "message", text)

    def goal(self, goal: Goal, ordinal: int | None, *, is_the_agents: bool) -> None:
        """A goal is logged again whenever its status or usage changes. Only a new one is said."""
        known, self._goal = self._goal, (goal.objective, goal.created_at)
        is_new = self._goal != known if known else not goal.tokens_used
        if not is_new or is_the_agents or not goal.objective:
            return
        if not self._is_twin(goal.objective, "goal"):
            self._utter("human", "builtin", f"/goal {goal.objective}", ordinal)

    def roll_back(self, turns: int) -> None:
        standing = max(len(self._turns) - max(turns, 0), 0)
        event = self._builder.add("user", "client", "rollback")
        event.undoes_from_line = next((line for _, line in self._turns[standing:]), None)
        del self._turns[standing:]

    def revert_to(self, end_ordinal: int) -> None:
        """The thread goes on in a new file, with the history before this ordinal."""
        if turns := sum(ordinal >= end_ordinal for ordinal, _ in self._turns):
            self.roll_back(turns)

    def _is_twin(self, text: str, form: str | None) -> bool:
        """Whether this is the last message once more, logged in another form."""
        said = (self._builder.step, text.strip().removeprefix("/goal "))
        is_twin = said == self._last_said and form != self._last_form
        self._last_said, self._last_form = None if is_twin else said, form
        return is_twin

    def _after_answers(self, text: str) -> str:
        """Add the answers that a message opens with, and give the rest of it."""
        if not text.startswith(f"<{_REPLY_TAG}>"):
            return text
        wrapped = prompts.element(text, _REPLY_TAG)
        replies = embedded_json(wrapped)
        replies = replies if isinstance(replies, list) else [replies]
        answers = filter(None, (text_at(reply, "answer") for reply in replies))
        self._builder.add_utterance("human", "answer", "\n".join(answers) or wrapped)
        self.note_work()
        return text.partition(f"</{_REPLY_TAG}>")[2].strip()

    def _utter(self, origin: Origin, kind: Kind, text: str, ordinal: int | None) -> Event:
        if origin in ("human", "plan") or kind == "scheduled":
            if not self._is_working:
                self._turns.append((ordinal or 0, self._builder.log.lines))
            elif origin == "human" and prompts.is_prompt(origin, kind, text):
                kind = "queued"
            self._plan = ""
            self.note_work()
        return self._builder.add_utterance(origin, kind, text)
