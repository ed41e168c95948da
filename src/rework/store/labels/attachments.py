"""What a person has said of single complaints. The file holds no text."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rework.store.keyed import KeyedTable, Position
from rework.store.labels.sheet import Row
from rework.study import Study

ATTACHMENTS_FORMAT = 1
COLUMNS = ("session_id", "line", "earlier_session_id", "earlier_line")


class Attachment(NamedTuple):
    """Each field is None where the person has said nothing."""

    delivery: Position | None = (
        None  # The work that it is about. Its own position: none in the logs.
    )
    is_rework: bool | None = None
    episode: Position | None = None  # Complaints that name the same prompt here belong together.
    part: float | None = None  # The share of its repair that was rework.


Attachments = dict[Position, Attachment]  # By the complaint's session and line.


def _attachment(row: Row) -> tuple[Position, Attachment]:
    """A row that names a delivery confirms its complaint; one that names nothing detaches it."""
    complaint, part = _position(row), row.decimal("part")
    if part is not None and not 0 < part <= 1:
        raise ValueError("part must be over 0 and at most 1")
    delivery, episode = (
        _position(row, prefix)
        if row.word(f"{prefix}session_id") or row.word(f"{prefix}line")
        else None
        for prefix in ("earlier_", "episode_")
    )
    is_rework = row.yes_or_no("is_rework")
    said = Attachment(
        delivery, True if delivery and is_rework is None else is_rework, episode, part
    )
    return complaint, Attachment(episode=complaint) if said == Attachment() else said


def _position(row: Row, prefix: str = "") -> Position:
    id, line = row.cells.get(f"{prefix}session_id"), row.whole(f"{prefix}line")
    if not id or not line:
        raise ValueError(f"it needs both {prefix}session_id and {prefix}line")
    return id, line


def _cells(complaint: Position, said: Attachment) -> tuple[object, ...]:
    if said in (
        Attachment(said.delivery, bool(said.delivery) or None),
        Attachment(episode=complaint),
    ):
        return *complaint, *(said.delivery or ("", "")), "", "", "", ""
    word = {True: "yes", False: "no", None: ""}[said.is_rework]
    return *complaint, *(said.delivery or ("", "")), word, *(said.episode or ("", "")), said.part


ATTACHMENTS = KeyedTable[Position, Attachment](
    "attachment",
    lambda study: study.data / "attachments.csv",
    columns=COLUMNS,
    required=COLUMNS,
    version=ATTACHMENTS_FORMAT,
    from_row=_attachment,
    to_cells=_cells,
    sessions=lambda complaint, said: [
        position[0] for position in (complaint, said.delivery, said.episode) if position
    ],
    optional=("is_rework", "episode_session_id", "episode_line", "part"),
)


def read_attachments(study: Study) -> Attachments:
    return ATTACHMENTS.read(study)


def change_attachments(
    study: Study, changes: dict[Position, dict[str, Any]]
) -> Callable[[], object]:
    """Set these fields of each complaint's row. Gives what sets those fields back."""
    before = {}
    with ATTACHMENTS.editing(study) as saved:
        for complaint, fields in changes.items():
            old = saved.pop(complaint, Attachment())
            before[complaint] = {name: getattr(old, name) for name in fields}
            if (new := old._replace(**fields)) != Attachment():
                saved[complaint] = new
    return lambda: change_attachments(study, before)


def move_attachments(study: Study, moved: Callable[[Position], Position | None]) -> None:
    """Follow a changed log. A row goes if its complaint or its delivery is gone."""
    with ATTACHMENTS.editing(study) as saved:
        rows = list(saved.items())
        saved.clear()
        for old, said in rows:
            delivery, episode = (at and moved(at) for at in (said.delivery, said.episode))
            new = said._replace(delivery=delivery, episode=episode)
            if (
                (complaint := moved(old))
                and (delivery or not said.delivery)
                and new != Attachment()
            ):
                saved[complaint] = new
