"""`rework hooks`, `claims` and `feed`: the commands of the loop, apart from the audit."""

import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rework.changes import Draft, apply_drafts
from rework.cli.output import say, say_json, say_table, warn
from rework.config import Config
from rework.errors import ReworkError
from rework.loop.hooks import installation
from rework.loop.hooks.feedback import TEMPLATE, feedback_file
from rework.loop.hooks.occasion import HookSettings
from rework.loop.state import State
from rework.loop.worktree import is_tracked, keep_out_of_git

if TYPE_CHECKING:
    from rework.loop.claims.reports import SubagentReport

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


@click.group()
def hooks_command() -> None:
    """Install or remove the live hooks."""


@hooks_command.command()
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


@hooks_command.command()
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


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--days", type=click.IntRange(1, 15_000), help="Only logs written to this recently.")
@click.option("--json", "as_json", is_flag=True, help="Give the counts and every claim as JSON.")
def claims_command(paths: tuple[Path, ...], days: int | None, as_json: bool) -> None:
    """Check subagents' reports against what they did.

    It reads your own logs, or those under PATHS.
    """
    from rework.logs.reader import recent_logs
    from rework.loop.claims.reports import reports_in
    from rework.loop.forgetting import forgotten_marks, remembered

    since = datetime.now(UTC) - timedelta(days=days) if days else None
    logs, forgotten = recent_logs(paths, since, warn, nested=True), forgotten_marks()
    reports = reports_in(log for log in logs if remembered(log, forgotten))
    claims = [row for row in map(_row, reports) if row]
    answers = Counter(row["answer"] for row in claims)
    counts = {answer: answers[answer] for answer in ("supported", "unsupported", "unknown")}
    checkable = sum(bool(report.thread and report.thread.is_whole) for report in reports)
    if as_json:
        totals = {"format": 1, "reports": len(reports), "checkable": checkable}
        say_json(totals | counts | {"claims": claims})
        return
    for row in claims:
        if row["answer"] == "unsupported":
            say(f"Session {row['session_id']}, line {row['line']}, subagent {row['agent_id']}")
            say(f'  said "{row["words"]}", but {row["reason"]}.')
    tally = ", ".join(f"{answer} {count:,}" for answer, count in counts.items())
    say(f"Reports: {len(reports):,} ({checkable:,} with the subagent's own events).")
    say(f"Claims among them: {len(claims):,} ({tally}).")


def _row(report: "SubagentReport") -> dict[str, Any] | None:
    from rework.masking import masked_line

    answer, reason, claim = report.check()
    if claim is None:
        return None
    return {
        "session_id": report.session_id,
        "agent_id": report.agent_id,
        "line": report.line,
        "answer": answer,
        "reason": reason or None,
        "words": masked_line(claim.words, 200),
        "files": claim.files,
    }


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--project", "projects", multiple=True, help="A project's folder or name. Repeatable."
)
@click.option("--days", type=click.IntRange(min=1), help="How far back to look.  [default: 7]")
@click.option("--json", "as_json", is_flag=True, help="Give JSON.")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a page to this file, or JSON if it ends in .json.",
)
@click.option("--refresh", is_flag=True, help="Write the file that feed.output names, if any.")
def feed_command(
    paths: tuple[Path, ...],
    projects: tuple[str, ...],
    days: int | None,
    as_json: bool,
    output: Path | None,
    refresh: bool,
) -> None:
    """List recent prompts and commits of chosen projects.

    It reads your own logs, or those under PATHS. Secrets are masked.
    """
    from rework.loop.feed import FeedSettings, gather, save, with_projects
    from rework.loop.feed import refresh as refresh_file

    if refresh:
        if paths or projects or days or as_json or output:
            raise click.UsageError("--refresh takes all from the table [feed]; give it alone.")
        if written := refresh_file(warn):
            say(f"Wrote {written}.")
        else:
            warn(f"Nothing was written; set feed.output in {Config().path}.")
        return
    config = Config()
    settings = config.table("feed", FeedSettings)
    settings = settings._replace(projects=projects or settings.projects, days=days or settings.days)
    feed = gather(with_projects(settings, config), paths, warn)
    if output:
        save(feed, output, as_json=as_json)
        say(f"Wrote {output}.")
    elif as_json:
        say_json(feed.as_json)
    else:
        rows = [
            (project["project"], entry["time"], entry["commit"] or "prompt", entry["text"])
            for project in feed.as_json["projects"]
            for entry in project["entries"]
        ]
        if rows:
            say_table(("project", "time", "what", "text"), rows)
        else:
            span = "day" if settings.days == 1 else f"{settings.days} days"
            say(f"No prompt or commit in the last {span}; `--days N` looks further back.")
