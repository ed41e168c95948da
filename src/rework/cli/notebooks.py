"""`rework notebooks`"""

import click

from rework.cli.output import say, warn
from rework.study import Study, current_study


@click.command("notebooks", short_help="Take this release's notebooks, keeping your edits.")
def command() -> None:
    """Replace the notebooks that an earlier release copied into this study.

    One that you have edited stays as it is, and the new one goes into notebooks/new/.
    """
    from rework.reporting.editions import BESIDE, renew

    study = current_study()
    written = renew(study)
    for path in written:
        name = path.relative_to(study.root).as_posix()
        if path.parent.name == BESIDE:
            say(f"Kept your edited {path.name}; the new one is {name}.")
        else:
            say(f"Wrote {name}.")
    if not written:
        say("There is no newer notebook to take.")


def offer(study: Study) -> None:
    from rework.reporting.editions import offers

    if offers(study):
        warn(
            "This release has newer notebooks. `rework notebooks` takes them and keeps your edits."
        )
