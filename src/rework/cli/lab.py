"""`rework lab`"""

import os
import subprocess
import sys

import click

from rework.cli.notebooks import offer
from rework.cli.output import warn
from rework.study import current_study


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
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
