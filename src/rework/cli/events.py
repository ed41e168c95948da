from pathlib import Path

import click


@click.command()
@click.argument("log", type=click.Path(path_type=Path))
def command(log: Path) -> None:
    """Print one log's normalized events as JSON Lines.

    It needs no study. The events hold the log's own text, unmasked.
    """
    import json

    import msgspec

    from rework.cli.output import warn
    from rework.errors import ReworkError
    from rework.logs.reader import read_log

    if log.is_dir():
        raise ReworkError(f"{log} is a folder; name one log in it, or run `rework ingest` on it.")
    normalized = read_log(log)
    for event in normalized.events:
        # ASCII, so that no line separator or terminal escape in a text takes effect.
        print(json.dumps(msgspec.structs.asdict(event), separators=(",", ":")))
    tally = normalized.tally
    unknown = ", ".join(f"{name} {count}" for name, count in sorted(tally.unknown.items()))
    warn(
        f"{len(normalized.events)} events from {normalized.lines} lines: "
        f"{tally.metadata} metadata, {tally.repeated} repeated, "
        f"{tally.damaged} damaged ({tally.salvaged} records salvaged), "
        f"{tally.oversized} past a limit, {sum(tally.unknown.values())} of unknown type"
        + (f" ({unknown})." if unknown else ".")
    )
    if tally.unread:
        warn(f"Unknown, and perhaps a prompt or an edit: {', '.join(sorted(tally.unread))}.")
