"""A review as Markdown, for CI or a chat. It quotes nobody and names no person."""

import re
from typing import Any

from rework.associations import LARGE_CONTEXT
from rework.text import plural

Json = dict[str, Any]

_MOST_ROWS = 5
_ACTIONS = {
    "retyped": "Save a request that keeps being typed",
    "repeat": "Make a lesson of a correction that keeps being made",
    "context": "Turn on the notice of a large context",
    "second_attempt": "Try a fresh session for work that came back twice",
}


def markdown(review: Json) -> str:
    """From the review's JSON."""
    days = f", {review['first_day']} to {review['last_day']}" if review["first_day"] else ""
    blocks = [
        f"# Rework{' in invented logs' * review['is_example']}{days}",
        _figures(review),
        *_episodes([each for each in review["episodes"] if each["is_confirmed"]]),
        *(block for by, parts in review["splits"].items() for block in _split(by, parts)),
    ]
    if actions := dict.fromkeys(_ACTIONS[each["kind"]] for each in review["actions"]):
        blocks += "## To do", "\n".join(f"- {action}." for action in actions)
    return "\n\n".join(blocks)


def _figures(review: Json) -> str:
    deliveries = plural(review["deliveries"], "delivery", "deliveries")
    people = plural(len(review["contributors"]), "person", "people")
    lines = [f"{deliveries} by {people}, with {plural(review['answered'], 'answer')}."]
    to_go = plural(review["answers_to_go"], "more answer")
    if review["redone"] and (minutes := review["minutes"]):
        low, high = round(minutes["low"]), round(minutes["high"])
        within = f" ({low:,} to {high:,})" if low < high else ""
        counted = plural(minutes["deliveries"], "delivery", "deliveries")
        lines.append(f"Redone: **{_share(review['redone'])}** of {counted} with a reply.")
        lines.append(f"Redoing took **{minutes['value']:,.0f} active minutes**{within}.")
        if waiting := review["with_reply"] - minutes["deliveries"]:
            new = plural(waiting, "new delivery", "new deliveries")
            lines.append(f"Not in these figures yet: {new}, which {to_go} will bring in.")
        lines += ["Brackets hold 95% intervals."] * bool(within)
    elif review["answers_to_go"]:
        lines.append(f"No rate yet: it takes {to_go}.")
    else:
        lines.append("No rate: no delivery has a reply yet.")
    if known := review["context"]["deliveries"]:
        large = review["context"]["large"]
        lines.append(f"Done with over {LARGE_CONTEXT:,} tokens of context: {large:,} of {known:,}.")
    return "\n".join(f"- {line}" for line in lines)


def _episodes(episodes: list[Json]) -> list[str]:
    rows = [
        (
            f"{each['minutes']:,.0f}",
            str(len(each["complaints"])),
            _name(each["project"]),
            each["day"] or "",
            " ".join(map(_commit, each["commits"][:_MOST_ROWS])),
        )
        for each in episodes[:_MOST_ROWS]
    ]
    header = ("minutes", "came back", "project", "day", "commits")
    width = len(header) - (not any(row[-1] for row in rows))  # Only some clones name commits.
    table = _table(header[:width], [row[:width] for row in rows])
    return ["## The costliest stories", table] if rows else []


def _split(by: str, parts: list[Json]) -> list[str]:
    if len(parts) < 2 or not any(part["redone"] for part in parts):
        return []
    rows = [
        (_name(part["name"]), f"{part['deliveries']:,}", _share(part["redone"]))
        for part in parts[:_MOST_ROWS]
    ]
    return [f"## By {by}", _table((by, "deliveries", "redone"), rows)]


def _share(redone: Json | None) -> str:
    if not redone:
        return "too few answers"
    share = f"{redone['share']:.0%}"
    if redone["low"] == redone["high"]:
        return share
    return f"{share} ({redone['low']:.0%} to {redone['high']:.0%})"


def _commit(commit: Json) -> str:
    short: str = commit["id"][:7]
    return f"[{short}]({commit['url']})" if commit["url"] else short


def _name(text: str) -> str:
    """As code, so that it makes no link, markup or mention, in a chat too."""
    return "`" + re.sub(r"[`|\\<>@\s]+", " ", text).strip() + "`"


def _table(header: tuple[str, ...], rows: list[Any]) -> str:
    lines = (header, ("---",) * len(header), *rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
