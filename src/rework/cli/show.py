"""`rework show`: one labelled session, with its alerts."""

from dataclasses import asdict

import click

from rework.cli.output import say, say_json, say_table, warn


@click.command()
@click.argument("session")
@click.option("--json", "as_json", is_flag=True, help="Print the same as JSON.")
@click.option("--registration", metavar="DIR", help="Whose rules to apply; the first by default.")
@click.option(
    "--exploratory", is_flag=True, help="Show it before a freeze. This is recorded and disclosed."
)
def command(session: str, as_json: bool, registration: str | None, exploratory: bool) -> None:
    """Show a labelled session's timeline, and the files behind each alert.

    SESSION is its id, or the start of it. The output holds private text and paths.
    """
    from rework.registration.rules import find_registration
    from rework.scoring.alerts import alerts_in
    from rework.study import current_study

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
