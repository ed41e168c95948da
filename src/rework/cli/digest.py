"""`rework digest`"""

import click

from rework.cli.output import say_json, say_table, warn
from rework.study import current_study


@click.command()
@click.argument("session", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print a list of objects.")
def command(session: str | None, as_json: bool) -> None:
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
