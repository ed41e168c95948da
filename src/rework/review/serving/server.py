"""Serves the page to this machine alone, at an address that holds a secret."""

import asyncio
import logging
import secrets
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application, HTTPError, RequestHandler
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from rework import templating
from rework.errors import ReworkError
from rework.review.serving.sitting import Request, Sitting, Update

CLOSING_SECONDS = 8  # Long enough for a reload.
_LOOPBACK = "127.0.0.1"
_MOST_BYTES = 1 << 20
_ASSETS = {"page.css": "text/css", "page.js": "text/javascript", "icon.svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(
    sitting: Sitting, port: int, on_ready: Callable[[str], object], *, ends_with_page: bool
) -> None:
    """Until Ctrl-C. `on_ready` is given the address. Port 0 is any that is free."""
    logging.getLogger("tornado.general").setLevel(logging.ERROR)
    asyncio.run(_serve(sitting, port, on_ready, ends_with_page))
    if sitting.failure:
        raise sitting.failure


async def _serve(
    sitting: Sitting, port: int, on_ready: Callable[[str], object], ends_with_page: bool
) -> None:
    try:
        sockets = bind_sockets(port, _LOOPBACK)
    except OSError as error:
        raise ReworkError(
            f"Port {port} cannot be used ({error.strerror}); give another, or leave --port out."
        ) from None
    port, secret = sockets[0].getsockname()[1], secrets.token_urlsafe(24)
    names = "|".join(_ASSETS)
    application = Application(
        [
            (r"/[^/]+/", _Page),
            (rf"/[^/]+/({names})", _Asset),
            (r"/[^/]+/updates", _Updates),
            (r"/[^/]+/(press|operate|undo|view)", _Act),
        ],
        default_handler_class=_Guarded,
        log_function=lambda _: None,  # A log line would hold the secret.
        sitting=sitting,
        secret=secret,
        port=port,
    )
    server = HTTPServer(application, max_body_size=_MOST_BYTES)
    server.add_sockets(sockets)
    loop, interrupted = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(interrupted.set))
    on_ready(f"http://{_LOOPBACK}:{port}/{secret}/")
    async with sitting.running():
        while not (interrupted.is_set() or _is_over(sitting, ends_with_page)):
            await asyncio.sleep(0.1)
        server.stop()
        for number in (signal.SIGINT, signal.SIGTERM):  # A second one does not wait for the jobs.
            signal.signal(number, signal.SIG_DFL)


def _is_over(sitting: Sitting, ends_with_page: bool) -> bool:
    def is_past(moment: float | None) -> bool:
        return moment is not None and time.monotonic() - moment > CLOSING_SECONDS

    if sitting.failed_at:  # A browser that is starting gets the time to show why.
        return not ends_with_page or bool(sitting.tabs) or is_past(sitting.failed_at)
    return ends_with_page and is_past(sitting.left_at)


class _Guarded(RequestHandler):
    """Other pages in the browser can send requests here, and so can other users of the machine."""

    @property
    def sitting(self) -> Sitting:
        sitting: Sitting = self.settings["sitting"]
        return sitting

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        headers, port = self.request.headers, self.settings["port"]
        host, origin = headers.get("Host"), headers.get("Origin")
        is_reading = self.request.method == "GET" and not isinstance(self, WebSocketHandler)
        given = self.request.path.removeprefix("/").partition("/")[0]
        if not (
            host in (f"{_LOOPBACK}:{port}", f"localhost:{port}")
            and (origin == f"http://{host}" or (origin is None and is_reading))
            and secrets.compare_digest(given.encode(), self.settings["secret"].encode())
        ):
            raise HTTPError(403)
        if self.request.path == f"/{given}":
            self.redirect(f"/{given}/")
        elif type(self) is _Guarded:
            raise HTTPError(404)

    def write_error(self, status_code: int, **_: Any) -> None:
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        refusal = "Open the address that `rework review` printed; each run has its own."
        self.finish(refusal if status_code == 403 else self._reason)


class _Page(_Guarded):
    def get(self) -> None:
        frame = templating.environment("rework.review").get_template("served.html.j2")
        self.finish(frame.render(self.sitting.whole()))


class _Asset(_Guarded):
    def get(self, name: str) -> None:
        self.set_header("Content-Type", f"{_ASSETS[name]}; charset=utf-8")
        self.finish((Path(__file__).parents[1] / "templates" / name).read_bytes())


class _Act(_Guarded):
    async def post(self, name: str) -> None:
        try:
            request = msgspec.json.decode(self.request.body, type=Request)
        except (ValueError, RecursionError):
            raise HTTPError(400) from None
        self.finish(await self.sitting.take(name, request))


class _Updates(_Guarded, WebSocketHandler):
    """Sends a tab the parts that change. While it is connected, the page is open."""

    def open(self, *_: str, **__: str) -> None:
        self.set_nodelay(True)
        self.sitting.enter(self._send)

    def on_message(self, message: str | bytes) -> None:
        pass

    def on_close(self) -> None:
        self.sitting.leave(self._send)

    def _send(self, update: Update) -> None:
        with suppress(WebSocketClosedError):
            sending = self.write_message(update)
            sending.add_done_callback(
                lambda sent: sent.cancelled() or sent.exception()
            )  # It closed.
