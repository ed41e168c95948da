"""`rework run`: the reports."""

import click

from rework.cli.notebooks import offer
from rework.cli.output import say, warn
from rework.errors import ReworkError
from rework.registration.rules import find_folder, is_on_deliveries
from rework.reporting.evidence import Evidence, gather
from rework.reporting.headlines import CIRCUMSTANCES, FORESIGHT, circumstances_headline
from rework.reporting.notebooks import public_notebooks
from rework.reporting.site import INDEX, write_reports
from rework.scoring.result_format import UNTESTED
from rework.scoring.verdict import in_words, standing_in_words
from rework.store.bundles.tables import refresh_tables
from rework.study import current_study


@click.command()
@click.option(
    "--registration", metavar="DIR", help="The one to lead with; the first frozen one by default."
)
@click.option(
    "--exploratory", is_flag=True, help="Score before a freeze. This is recorded and disclosed."
)
def run_command(registration: str | None, exploratory: bool) -> None:
    """Execute the notebooks and write reports/, with index.html."""
    study = current_study()
    if registration and is_on_deliveries(folder := find_folder(study, registration)):
        raise ReworkError(
            f"{folder.name} counts deliveries, so it cannot lead the report; leave the option "
            "out, since `rework run` reports every frozen registration."
        )
    offer(study)
    notebooks = public_notebooks(study, warn)
    refresh_tables(study)
    evidence = gather(study, registration, exploratory=exploratory)
    paper = write_reports(study, evidence, notebooks, warn)
    say(f"{FORESIGHT} {paper.answers[0].headline}")
    for one in paper.on_sessions:
        _say_result(one)
    for one in paper.on_deliveries:
        say(f"{CIRCUMSTANCES} {circumstances_headline(one)}")
        _say_result(one)
    say(f"Open {study.reports / INDEX}")


def _say_result(one: Evidence) -> None:
    results, notes = one.results, one.lacks
    if one.has_values:
        corpus = f", on the corpus {one.study.corpus}" if one.study.corpus else ""
        say(f"{one.name}: {in_words(results)}.")
        say(f"  {standing_in_words(results)}{corpus}.")
        say(f"  The sessions are {results['labels']['description']}.")
        notes = [*results["reasons"], *[UNTESTED] * one.is_untested, *notes]
    for note in notes:
        say(f"  - {note}")
