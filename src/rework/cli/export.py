"""`rework export`"""

from pathlib import Path

import click

from rework.cli.output import say, say_table, warn
from rework.study import current_study
from rework.text import shorten

DISCLOSURE = """\
It holds no prompt, reply, command, code, title, note or time of day. Paths, projects,
contributors and custom tool names are hashed with a salt that stays in data/private/.
What could still be inferred from it:
  - the days on which you worked, for how long, with which models, and the tokens spent;
  - the shape of each project, and by frequency which hash is a common name such as src;
  - the lengths of prompts and replies, and the sizes of edits;
  - which prompts read as complaints, and which sessions and deliveries had rework;
  - who you are, by anyone who knows one of your session ids, which are not hashed;
  - the names behind some hashes, by anyone who also has one of the logs.
To see every value before you share it: rework sql --shareable "from events\""""


@click.command("export", short_help="Write a text-free bundle of events and labels.")
@click.argument("file", type=Path)
def command(file: Path) -> None:
    """Write the study's events and labels to FILE, a zip without text that others can pool."""
    from rework.store.allowlist import ALLOWED
    from rework.store.bundles.export import export
    from rework.store.labels import answers, label

    study = current_study()
    written = export(study, file)
    say(
        f"Wrote {file} ({written.size / 1e6:.1f} MB). "
        f"Sessions: {written.rows['sessions.parquet']:,}{', invented' * study.is_example}. "
        f"Contributors: {written.contributors:,}.\n"
    )
    columns = {f"{table}.parquet": tuple(names) for table, names in ALLOWED.items()}
    columns[answers.ANSWERS_FILE] = (*answers.ANSWERS.columns, "format", "lines_seen")
    label_columns = (*label.LABEL_TABLES[False].columns, "format", "lines_seen")
    say_table(
        ("file", "rows", "columns"),
        (
            (name, f"{rows:,}", ", ".join(columns.get(name, label_columns)))
            for name, rows in written.rows.items()
        ),
    )
    say(f"\n{DISCLOSURE}")
    if written.named_ids and not study.is_example:
        warn(
            "Read these session ids before you share them, since an earlier release named these "
            f"logs after their files: {shorten(', '.join(written.named_ids), 300)}"
        )
