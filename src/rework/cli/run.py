"""`rework run`: the reports."""

import click

from rework.cli.notebooks import offer
from rework.cli.output import say, warn
from rework.errors import ReworkError


@click.command()
@click.option(
    "--registration", metavar="DIR", help="The one to lead with; the first frozen one by default."
)
@click.option(
    "--exploratory", is_flag=True, help="Score before a freeze. This is recorded and disclosed."
)
def command(registration: str | None, exploratory: bool) -> None:
    """Execute the notebooks and write reports/, with index.html."""
    from rework.registration.rules import command_for, find_folder, is_on_deliveries
    from rework.reporting.gathering import frozen_on_deliveries, gather
    from rework.reporting.notebooks import public_notebooks
    from rework.reporting.sections import answer, status
    from rework.reporting.site import write_reports
    from rework.scoring.result_format import UNTESTED
    from rework.store.bundles.tables import refresh_tables
    from rework.study import current_study

    study = current_study()
    if registration and is_on_deliveries(folder := find_folder(study, registration)):
        raise ReworkError(
            f"{folder.name} counts deliveries, so it cannot lead the report; leave the option "
            "out, since `rework run` reports every frozen registration."
        )
    offer(study)
    notebooks = public_notebooks(study, warn)
    refresh_tables(study)
    gathered = gather(study, registration, exploratory=exploratory)
    index = write_reports(study, gathered, notebooks, warn)
    main = gathered[0]
    say(f"{answer.QUESTION} {answer.headline(main)}")
    if results := main.findings:
        say(f"The sessions are {results['labels']['description']}.")
    for evidence in gathered:
        if results := evidence.findings:
            say(
                f"{results['registration']}: {results['decision']}; {results['verdict']} by the "
                f"intervals. This is {results['status']}."
            )
            for reason in (*results["reasons"], *([UNTESTED] if evidence.is_untested else [])):
                say(f"  - {reason}")
    for one in frozen_on_deliveries(study):
        scoring = command_for("score --registration", study, one.folder)
        say(f"{one.name} has its own section in the report, and `{scoring}` prints its result.")
    for lack, mend in status.lacks(main):
        say(f"{lack} Run `{mend}`.")
    say(f"Open {index}")
