"""One run of the served page: what its tabs show, and what they ask for.

The state changes on the event loop only, where answers are taken too. All that is slow, such as
the figures, is made on one other thread, so the next question never waits for it.
"""

import asyncio
import gc
import itertools
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from rework import templating
from rework.asking import page as asking
from rework.asking.dialogue import explained
from rework.errors import ReworkError
from rework.review.focus import Focus
from rework.review.operations import Fields, Job, Report
from rework.review.suggestions.stored import suggestions_path
from rework.store.labels.label import labels_path
from rework.store.manifest import manifest_path
from rework.study import Study

if TYPE_CHECKING:
    from rework.review.dialogue import DeliveryDialogue
    from rework.review.review import Review

T = TypeVar("T")
Update = dict[str, Any]
Stamps = dict[Path, tuple[int, int]]
# Takes in new logs. It may call its second argument, which waits until those so far are shown.
Intake = Callable[[Report, Callable[[], None]], None]

PARTS = ("bar", "contents", "status", "top", "gauge", "questions", "rest")
_WATCH_SECONDS = 1.0
_PATIENCE_SECONDS = 3.0  # For the newest logs, before those of earlier runs are shown.
# After each system call, the event loop waits this long for a busy thread. Saving an answer makes
# many, but the shorter wait slows the first reading, so it begins with the first key.
_SWITCH_SECONDS, _SWITCH_SECONDS_IF_ANSWERING = 0.001, 0.00005


class Request(Struct):
    reading: int  # Which reading of the logs the tab shows.
    name: str = ""  # Of a key, an operation or a view.
    number: int = 0  # The dialogue's turn, or what is to be undone.
    fields: dict[str, Any] = {}


class _EndedError(Exception):
    """Unwinds a job when the page ends."""


class Sitting:
    def __init__(self, study: Study, focus: Focus, intake: Intake) -> None:
        self.study, self.focus = study, focus
        self._intake = Job("Reading your logs", lambda report: intake(report, self._show_so_far))
        self.review: Review | None = None
        self.tabs: set[Callable[[Update], None]] = set()
        self.left_at: float | None = None  # When the last tab closed.
        self.failure: BaseException | None = None  # Why there is nothing to show, for good.
        self.failed_at: float | None = None
        self._dialogue: DeliveryDialogue | None = None
        self._parts = dict.fromkeys(PARTS, "")
        self._serial = self._reading = self._changes = 0
        self._jobs: dict[Job, float | None] = {self._intake: None}  # With the share that is done.
        self._trouble = ""
        self._undos: dict[int, Callable[[], object]] = {}
        self._undo_numbers = itertools.count(1)
        self._stamps: Stamps = {}
        self._has_figures = self._has_ended = False
        self._has_tried = threading.Event()  # To show the logs that are in.
        self._is_outdated = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._worker = ThreadPoolExecutor(1)
        self._status = templating.environment("rework.review").get_template("status.html.j2")
        self._show_status()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._loop = asyncio.get_running_loop()
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._start(self._run(self._intake))
        self._start(self._keep_current())
        try:
            yield
        finally:
            self._has_ended = True
            self._has_tried.set()
            for task in self._tasks:
                task.cancel()
            self._worker.shutdown(wait=False, cancel_futures=True)

    def whole(self) -> Update:
        return {"serial": self._serial, "reading": self._reading, "parts": self._parts}

    def enter(self, tab: Callable[[Update], None]) -> None:
        self.tabs.add(tab)
        self.left_at = None
        tab(self.whole())

    def leave(self, tab: Callable[[Update], None]) -> None:
        if self.tabs == {tab}:
            self.left_at = time.monotonic()
        self.tabs.discard(tab)

    async def take(self, kind: str, request: Request) -> Update:
        """The reply to one tab. What has changed goes to all of them."""
        try:
            if not (self.review and self._dialogue):
                raise ReworkError("There is nothing to act on yet.")
            if kind == "press":
                return self._press(self._dialogue, request)
            if request.reading != self._reading:
                raise ReworkError("Your logs were read again meanwhile; look, and try once more.")
            if kind == "undo":
                return await self._undo(request.number)
            return await self._take_named(kind, self.review, request)
        except (ReworkError, OSError) as error:
            return {"message": explained(error), "is_error": True}

    def _press(self, dialogue: "DeliveryDialogue", request: Request) -> Update:
        sys.setswitchinterval(_SWITCH_SECONDS_IF_ANSWERING)
        turn = dialogue.turn
        asking.press(dialogue, request.name, request.number)
        if dialogue.turn != turn or dialogue.message:
            self._outdate()
        return self._show(questions=asking.html(dialogue))

    async def _take_named(self, kind: str, review: "Review", request: Request) -> Update:
        from rework.review import page

        fields = Fields(request.fields, review.history)
        if kind == "view":
            return {"html": await self._work(page.view, request.name, review, fields)}
        if request.name == "focus":
            focus = page.refocused(review, self.focus, fields)
            await self._work(self._review, review, focus)  # It refuses one that holds nothing.
            self.focus = focus
            self._outdate()
            return {}
        # The page may be a change behind.
        done = await self._change(lambda: page.operate(request.name, review.renewed(), fields))
        if done.job and all(job.caption != done.job.caption for job in self._jobs):
            self._jobs[done.job] = None
            self._start(self._run(done.job))
        if not done.undo:
            return {"message": done.message}
        self._undos[number := next(self._undo_numbers)] = done.undo
        return {"message": done.message, "undo": number}

    async def _undo(self, number: int) -> Update:
        if number not in self._undos:
            raise ReworkError("That can no longer be undone from here.")
        await self._change(self._undos[number])
        self._undos.pop(number, None)
        return {"message": "Undone."}

    async def _change(self, change: Callable[[], T]) -> T:
        try:
            return await self._work(change)
        finally:
            self._outdate()

    def _outdate(self) -> None:
        self._changes += 1
        self._is_outdated.set()

    def _show_so_far(self) -> None:
        """Called by the intake, which leaves the cores to the first question meanwhile."""
        self._loop.call_soon_threadsafe(self._outdate)
        self._has_tried.wait()

    async def _keep_current(self) -> None:
        """Renew the page after each change: one made here, or by another run to the files."""
        await self._work(import_module, "rework.review.page")  # The page opens before polars loads.
        seconds = _PATIENCE_SECONDS
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_outdated.wait(), seconds)
            if self.review:
                await asyncio.sleep(0.05)  # First the next question.
            stamps, is_reading = _stamps(self.study), self._intake in self._jobs
            if is_reading and self.review:  # Once more at its end is enough.
                stamps |= {path: self._stamps[path] for path in _sources(self.study)}
            if self._is_outdated.is_set() or stamps != self._stamps:
                self._is_outdated.clear()
                try:
                    await self._renew(stamps, is_reading)
                except (ReworkError, OSError) as error:
                    self._show_nothing(error, is_reading)
            self._has_tried.set()
            seconds = _WATCH_SECONDS

    async def _renew(self, stamps: Stamps, is_reading: bool) -> None:
        from rework.review import page

        is_same = all(stamps[path] == self._stamps.get(path) for path in _sources(self.study))
        earlier, changes, self._stamps = self.review if is_same else None, self._changes, stamps
        review = await self._work(self._review, earlier, self.focus)
        gauge = await self._work(page.gauge, review)
        if is_new := not earlier or review.history is not earlier.history:
            self._reading += 1
            self._undos.clear()
        self.review, self._trouble = review, ""
        if not is_new and changes != self._changes:  # It is a change behind, and the next follows.
            self._show(gauge=gauge)
            return
        self._show(gauge=gauge, questions=asking.html(self._following(review)))
        # Advice and totals wait for all the logs, or they would change under the reader's eyes.
        parts = {} if is_reading else await self._work(page.parts, review)
        self._has_figures = not is_reading
        self._show(**parts, status=self._status_html())

    def _review(self, earlier: "Review | None", focus: Focus) -> "Review":
        from rework.review.review import Review

        whose = attrgetter("contributor", "is_team")
        if earlier and whose(earlier.focus) == whose(focus):
            review = earlier.renewed(focus)
        else:
            gc.unfreeze()
            review = Review(self.study, focus)
            gc.freeze()  # A search of all those turns for garbage would hold up an answer.
        _ = review.questions
        return review

    def _following(self, review: "Review") -> "DeliveryDialogue":
        from rework.review.dialogue import DeliveryDialogue

        if self._dialogue:
            self._dialogue.follow(review)
        else:
            self._dialogue = DeliveryDialogue(review)
            self._dialogue.turn = self._serial  # Past every turn that a tab may still show.
        return self._dialogue

    def _show_nothing(self, error: ReworkError | OSError, is_reading: bool) -> None:
        """What was shown goes, since the cause may be that it was forgotten."""
        self.review = self._dialogue = None
        self._has_figures = False
        if not is_reading:
            self._trouble = explained(error)
            if not self._reading:
                self._fail(error)
        self._show(**dict.fromkeys(PARTS, "") | {"status": self._status_html()})

    async def _run(self, job: Job) -> None:
        def advance(share: float) -> None:
            if job in self._jobs:
                self._jobs[job] = share
                self._show_status()

        def report(done: int, total: int) -> None:
            if self._has_ended:
                raise _EndedError
            self._loop.call_soon_threadsafe(advance, round(done / (total or 1), 2))

        self._show_status()
        try:
            told: Update = {"message": await asyncio.to_thread(job.run, report)}
        except (ReworkError, OSError) as error:
            if job is self._intake:
                return self._fail(error)
            told = {"message": explained(error), "is_error": True}
        finally:
            del self._jobs[job]
        self._outdate()
        self._show_status()
        return self._tell(told)

    def _start(self, work: Coroutine[None, None, None]) -> None:
        def on_end(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._fail(error)

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(on_end)

    def _fail(self, error: BaseException) -> None:
        if not self.failure:
            self.failure, self.failed_at = error, time.monotonic()
        self._show_status()

    async def _work(self, function: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._worker, function, *arguments)

    def _status_html(self) -> str:
        trouble = self._trouble
        if isinstance(self.failure, ReworkError | OSError):
            trouble = explained(self.failure)
        elif self.failure:
            trouble = "Something went wrong. The terminal says what; your answers are saved."
        return self._status.render(
            jobs=self._jobs, trouble=trouble, can_ask=self.review, has_figures=self._has_figures
        )

    def _show_status(self) -> None:
        self._show(status=self._status_html())

    def _show(self, **parts: str) -> Update:
        changed = {name: html for name, html in parts.items() if html != self._parts[name]}
        self._parts |= changed
        self._serial += 1
        self._tell(update := self.whole() | {"parts": changed})
        return update

    def _tell(self, update: Update) -> None:
        for tab in list(self.tabs):
            tab(update)


def _sources(study: Study) -> tuple[Path, ...]:
    """The files after whose change the logs are read from the store again."""
    return manifest_path(study), labels_path(study)


def _stamps(study: Study) -> Stamps:
    stamps = dict.fromkeys(_sources(study), (0, 0))
    beside = (*study.data.glob("*.*"), *study.private.glob("*.*"), suggestions_path(study))
    for path in {*_sources(study), *beside}:
        if path.suffix != ".lock":
            with suppress(FileNotFoundError):
                status = path.stat()
                stamps[path] = status.st_mtime_ns, status.st_size
    return stamps
