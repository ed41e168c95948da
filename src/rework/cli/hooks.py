import sys
from pathlib import Path

import click

from rework.changes import Draft, apply_drafts
from rework.cli.output import say, warn
from rework.config import Config
from rework.errors import ReworkError
from rework.loop.hooks import installation
from rework.loop.hooks.feedback import TEMPLATE, feedback_file
from rework.loop.hooks.occasion import HookSettings
from rework.loop.state import State
from rework.loop.worktree import is_tracked, keep_out_of_git

_project = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    is_flag=False,
    flag_value=".",
    metavar="[DIR]",
    help="Use this project's local settings instead of your own.",
)
_notice = click.option(
    "--context-notice",
    "notice",
    is_flag=True,
    help="Only the notice that tells you when a session's context has become large.",
)
_dry_run = click.option("--dry-run", is_flag=True, help="Show the change, and make none.")


@click.group("hooks")
def command() -> None:
    """Install or remove the live hooks."""


@command.command()
@_project
@_notice
@_dry_run
@click.option(
    "--template/--no-template",
    default=None,
    help="Create feedback.md from a template if it is missing. On a terminal, you are asked.",
)
def install(project: Path | None, notice: bool, dry_run: bool, template: bool | None) -> None:
    """Add the hooks to the settings, and keep every other entry."""
    config = Config()
    feedback = feedback_file(config, config.table("hooks", HookSettings).feedback)
    draft = installation.plan_install(installation.settings_file(project), notice=notice)
    if project and is_tracked(draft.path):
        advice = "`git rm --cached` it, since the hooks' command holds a path of this machine"
        if draft.after != draft.before:
            raise ReworkError(f"Git tracks {draft.path}, so nothing was installed; {advice}.")
        warn(f"Git tracks {draft.path}; {advice}.")
    what = "the context notice" if notice else "the hooks"
    _carry_out(draft, dry_run, done=f"Installed {what} in", idle=f"Found {what} already in")
    if project and not dry_run:
        keep_out_of_git(draft.path)
    if installation.is_switched_off(draft):
        warn(f"{draft.path} sets disableAllHooks, so no hook runs; remove that setting.")
    if dry_run or notice or feedback.exists():
        return
    if template is None and sys.stdin.isatty():
        template = click.confirm(f"Create {feedback} from a template?", default=True, err=True)
    if template:
        apply_drafts(State(), [Draft(feedback, None, TEMPLATE.encode())], "Feedback was begun.")
        say(f"Created {feedback}.")
    elif template is None:
        warn(f"There is no {feedback} yet; `rework hooks install --template` creates one.")


@command.command()
@_project
@_notice
@_dry_run
def uninstall(project: Path | None, notice: bool, dry_run: bool) -> None:
    """Take the hooks out of the settings, and nothing else."""
    draft = installation.plan_uninstall(installation.settings_file(project), State(), notice=notice)
    what = "context notice" if notice else "hooks"
    _carry_out(draft, dry_run, done=f"Removed the {what} from", idle=f"Found no {what} of ours in")


def _carry_out(draft: Draft, dry_run: bool, *, done: str, idle: str) -> None:
    if draft.after == draft.before:
        say(f"{idle} {draft.path}.")
    elif dry_run:
        say("\n".join([f"--- {draft.path}", f"+++ {draft.path}", *draft.difference()]))
    else:
        change = installation.apply(draft, State())
        say(f"{done} {draft.path}. `{change.revert}` puts the file back.")
