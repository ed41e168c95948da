"""`rework notebooks` and `lab`: keeping a study's notebooks current, and opening them."""

import os
import subprocess
import sys

import click

from rework.cli.output import say, warn
from rework.study import Study, current_study
from rework.text import listed
from rework.upgrade.notebooks import edited, put_beside, renew


@click.command()
def notebooks_command() -> None:
    """Replace the notebooks that an earlier release copied into this study.

    One that you have edited stays as it is, and the new one goes into notebooks/new/.
    `rework run` and `rework lab` replace the unedited ones by themselves.
    """
    study = current_study()
    lines = [f"Wrote {study.name_of(path)}." for path in renew(study)]
    for path in edited(study):
        name = study.name_of(put_beside(path))
        lines.append(f"Kept your edited {path.name}; the new one is {name}.")
    for line in lines or ["There is no newer notebook to take."]:
        say(line)


def offer(study: Study) -> None:
    """For a command that is about to run notebooks."""
    if written := renew(study):
        warn(f"Took this release's {listed(path.name for path in written)}.")
    if kept := [path.name for path in edited(study)]:
        warn(
            f"Kept your edits to {listed(kept)}. `rework notebooks` puts this release's "
            "notebooks beside them."
        )


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def lab_command(arguments: tuple[str, ...]) -> None:
    """Open the labeling notebook in JupyterLab.

    Further ARGUMENTS go to JupyterLab, such as --no-browser or --port=8899.
    """
    from rework.asking.lab import NOTEBOOK, lab_command, lab_environment

    study = current_study()
    offer(study)
    words, environment = lab_command(study, arguments), lab_environment()
    warn(f"Starting JupyterLab. Run the cell in {NOTEBOOK} to label; press Ctrl-C here to stop.")
    if os.name == "posix":  # Signals then reach JupyterLab itself, which ends its kernels.
        os.execve(words[0], words, environment)
    sys.exit(subprocess.call(words, env=environment))
