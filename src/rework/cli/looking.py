"""`rework digest`, `show`, `events` and `sql`: looking into a session, a log or the store."""

import json
from dataclasses import asdict
from pathlib import Path

import click
import msgspec

from rework.cli.output import corpus_option, say, say_json, say_table, warn
from rework.errors import ReworkError
from rework.study import current_study


@click.command()
@click.argument("session", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print a list of objects.")
def digest_command(session: str | None, as_json: bool) -> None:
    """List the sessions with their traces, or show one's digest.

    SESSION is an id, or how one begins. A digest holds private text and no metric value.
    """
    from rework.asking import digest, digest_sheet
    from rework.asking.sessions import Sessions

    sessions = Sessions(current_study(own=True))
    if session is not None:
        whole = digest.digest_of(sessions, sessions.find(session))
        if as_json:
            say_json([digest.as_json(whole, whole=True)])
        else:
            digest_sheet.print_digest(whole)
        return
    if reason := sessions.why_no_text:
        warn(reason)
    conversations = sessions.conversations(list(sessions.by_id.values()))
    outlines = (digest.outline_of(sessions, *conversation) for conversation in conversations)
    if as_json:
        say_json([digest.as_json(outline) for outline in outlines])
    elif sessions.by_id:
        say_table(digest_sheet.LIST_HEADER, map(digest_sheet.list_row, outlines))


@click.command()
@click.argument("session")
@click.option("--json", "as_json", is_flag=True, help="Print the same as JSON.")
@click.option("--registration", metavar="DIR", help="Whose rules to apply; the first by default.")
@click.option(
    "--exploratory", is_flag=True, help="Show it before a freeze. This is recorded and disclosed."
)
def show_command(session: str, as_json: bool, registration: str | None, exploratory: bool) -> None:
    """Show a labelled session's timeline, and the files behind each alert.

    SESSION is its id, or the start of it. The output holds private text and paths.
    """
    from rework.registration.rules import find_registration
    from rework.scoring.sessions.alerts import alerts_in

    study = current_study()
    shown = alerts_in(
        study, find_registration(study, registration), session, exploratory=exploratory
    )
    if not shown.has_text:
        warn(
            "This session came from a clone or a bundle: it has no text, and its paths are hashed."
        )
    if as_json:
        say_json(asdict(shown))
        return
    say(f"Session {shown.session_id}: {shown.label}")
    say(" ".join([f"This is {shown.status}.", *shown.reasons]))
    say()
    say_table(("rule", "outcome"), shown.outcomes.items())
    say()
    rows: list[tuple[object, ...]] = []
    for moment in shown.timeline:
        is_point = moment.what in ("cause", "discovery", "alert")
        what = moment.what.upper() if is_point else moment.what
        rows.append((moment.step, moment.line, what, moment.text))
        rows += [("", "", "", f"{count} x {file}") for file, count in moment.files.items()]
    say_table(("step", "line", "what", ""), rows)


@click.command()
@click.argument("log", type=click.Path(path_type=Path))
def events_command(log: Path) -> None:
    """Print one log's normalized events as JSON Lines.

    It needs no study. The events hold the log's own text, unmasked.
    """
    from rework.logs.reader import read_log

    if log.is_dir():
        raise ReworkError(f"{log} is a folder; name one log in it, or run `rework ingest` on it.")
    normalized = read_log(log)
    for event in normalized.events:
        # ASCII, so that no line separator or terminal escape in a text takes effect.
        print(json.dumps(msgspec.structs.asdict(event), separators=(",", ":")))
    tally = normalized.tally
    unknown = ", ".join(f"{name} {count}" for name, count in sorted(tally.unknown.items()))
    warn(
        f"{len(normalized.events)} events from {normalized.lines} lines: "
        f"{tally.metadata} metadata, {tally.repeated} repeated, "
        f"{tally.damaged} damaged ({tally.salvaged} entries salvaged), "
        f"{tally.oversized} past a limit, {sum(tally.unknown.values())} of unknown type"
        + (f" ({unknown})." if unknown else ".")
    )
    if tally.unread:
        warn(f"Unknown, and perhaps a prompt or an edit: {', '.join(sorted(tally.unread))}.")


# A query that opens with a comment looks like an option.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("query")
@click.option("--json", "as_json", is_flag=True, help="A list of row objects.")
@click.option("--shareable", is_flag=True, help="Query the store as a bundle would show it.")
@corpus_option
def sql_command(query: str, as_json: bool, shareable: bool, corpus: str | None) -> None:
    """Run one SELECT, or EXPLAIN one, in DuckDB's dialect, on the store.

    The relations are sessions, events, responses, steps, touches, planned_paths, lineage, logs,
    turns, deliveries, labels, answers and traces; `describe events` lists the columns of one.
    None holds a metric value.
    What a metric reads is in the schema `metric`, such as metric.touches.
    """
    from rework.workbench.query import run_query

    answer = run_query(current_study(corpus), query, shareable=shareable)
    if answer.warning:
        warn(answer.warning)
    if as_json:
        say_json([dict(zip(answer.columns, row, strict=True)) for row in answer.rows])
    elif answer.is_plan:
        say("\n".join(str(plan) for _, plan in answer.rows))
    else:
        say_table(answer.columns, ([_cell(value) for value in row] for row in answer.rows))


def _cell(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else value
