"""Sends a message to Discord or Slack. A webhook's URL is a credential and is never shown."""

import html
import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from rework import __version__
from rework.loop.audit.findings import Finding, fingerprint_of
from rework.loop.state import State
from rework.text import printable

_GONE = "gone-webhooks.json"
_LIMITS = {"discord": 2_000, "slack": 3_000}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Discord asks for this form. The package has no home page, so the address is a reserved one.
_DISCORD_AGENT = f"DiscordBot (https://rework.invalid, {__version__})"
# What Discord would render: emphasis, code, links, mentions, headings, quotes and lists.
_MARKDOWN = re.compile(r"[\\*~`|\[\]()<>#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|^-", re.MULTILINE)
_ATTEMPTS = 3
_MAX_WAIT_SECONDS = 30
_TIMEOUT_SECONDS = 10


class NotifySettings(NamedTuple):
    """The table [notify]: a webhook's URL for each service."""

    discord: str = ""
    slack: str = ""


class _Undelivered(Exception):
    def __init__(self, reason: str, *, is_gone: bool = False) -> None:
        super().__init__(reason)
        self.is_gone = is_gone


class _NoRedirects(HTTPRedirectHandler):
    """A redirected POST turns into a GET without the message, and looks like a success."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


def notify(state: State, settings: NotifySettings, lines: Sequence[str]) -> list[Finding]:
    """Send the lines to each webhook. Returns a finding for each delivery that failed."""
    gone = state.read(_GONE).get("fingerprints", [])
    findings = []
    for service, url in settings._asdict().items():
        try:
            if fingerprint_of(service, url) in gone:
                raise _Undelivered("its webhook no longer exists; set a new URL")
            if url:
                _deliver(_request(service, url.strip(), lines))
        except _Undelivered as failure:
            if failure.is_gone:
                gone.append(fingerprint_of(service, url))
                state.write(_GONE, {"fingerprints": gone})
            summary = f"{service.title()} was not notified: {failure}."
            findings.append(Finding("delivery", service, summary))
    return findings


def body_for(service: str, lines: Sequence[str]) -> dict[str, Any]:
    text = printable("\n".join(lines))
    if service == "discord":
        # Flag 4 keeps a link from unfolding.
        content = _cut(_MARKDOWN.sub(r"\\\g<0>", text), _LIMITS[service])
        return {"content": content, "allowed_mentions": {"parse": []}, "flags": 4}
    text = _cut(html.escape(text, quote=False), _LIMITS[service])
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def _cut(text: str, limit: int) -> str:
    """The services count UTF-16 units, so an emoji is two."""
    units = text.encode("utf-16-le")
    if len(units) <= 2 * limit:
        return text
    return units[: 2 * (limit - 1)].decode("utf-16-le", "ignore") + "…"


def _request(service: str, url: str, lines: Sequence[str]) -> Request:
    agent = _DISCORD_AGENT if service == "discord" else f"rework/{__version__}"
    headers = {"Content-Type": "application/json", "User-Agent": agent}
    try:
        parts = urlsplit(url)
    except ValueError:
        raise _Undelivered("its URL is not valid") from None
    if parts.scheme != "https" and not (parts.scheme == "http" and parts.hostname in _LOOPBACK):
        raise _Undelivered("its URL must begin with https://")
    if service == "discord":  # Otherwise a message that was not saved gives no error.
        parts = parts._replace(query=urlencode(dict(parse_qsl(parts.query), wait="true")))
    return Request(parts.geturl(), json.dumps(body_for(service, lines)).encode(), headers)


def _deliver(request: Request) -> None:
    proxies = ProxyHandler({} if request.type == "http" else None)
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            with build_opener(proxies, _NoRedirects).open(request, timeout=_TIMEOUT_SECONDS):
                return
        except HTTPError as refusal:
            with refusal:
                code, wait = refusal.code, _wait_asked(refusal)
            if code == 410:  # Slack's answer while a channel is archived, which can be undone.
                raise _Undelivered(
                    "its channel is archived; restore it, or set a new URL"
                ) from None
            if code == 404:
                reason = "its webhook no longer exists; set a new URL"
                raise _Undelivered(reason, is_gone=True) from None
            if code != 429 or attempt == _ATTEMPTS or not 0 <= wait <= _MAX_WAIT_SECONDS:
                raise _Undelivered(f"it answered with status {code}") from None
            time.sleep(wait)
        except (OSError, HTTPException, ValueError) as error:
            # The text of these errors can hold the URL.
            cause = getattr(error, "reason", None)
            kind = type(cause if isinstance(cause, Exception) else error).__name__
            raise _Undelivered(f"it could not be reached ({kind})") from None


def _wait_asked(refusal: HTTPError) -> float:
    with suppress(OSError, HTTPException, ValueError, LookupError, TypeError):
        return float(json.loads(refusal.read(10_000))["retry_after"])
    with suppress(ValueError):
        return float(refusal.headers.get("Retry-After", 1))
    return 1
