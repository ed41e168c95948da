"""`rework run`: the reports."""

import click

from rework.cli.notebooks import offer
from rework.cli.output import say, warn


@click.command()
@click.option(
    "--registration", metavar="DIR", help="The one to lead with; the first frozen one by default."
)
@click.option(
    "--exploratory", is_flag=True, help="Score before a freeze. This is recorded and disclosed."
)
def command(registration: str | None, exploratory: bool) -> None:
    """Execute the notebooks and write reports/, with index.html."""
    from rework.reporting.gathering import gather
    from rework.reporting.notebooks import public_notebooks
    from rework.reporting.sections import answer, status
    from rework.reporting.site import write_reports
    from rework.scoring.result_format import UNTESTED
    from rework.store.bundles.tables import refresh_tables
    from rework.study import Study

    study = Study.find()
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
    for lack, mend in status.lacks(main):
        say(f"{lack} Run `{mend}`.")
    offer(study)
    say(f"Open {index}")
