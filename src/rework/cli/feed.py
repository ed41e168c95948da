from pathlib import Path

import click

from rework.cli.output import say, say_json, say_table, warn


@click.command("feed")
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
def command(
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
    from rework.config import Config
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
        say_json(feed)
    else:
        rows = [
            (project["project"], entry["time"], entry["commit"] or "prompt", entry["text"])
            for project in feed["projects"]
            for entry in project["entries"]
        ]
        if rows:
            say_table(("project", "time", "what", "text"), rows)
        else:
            span = "day" if settings.days == 1 else f"{settings.days} days"
            say(f"No prompt or commit in the last {span}; `--days N` looks further back.")
