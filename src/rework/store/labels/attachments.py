"""Which delivery a complaint is about, where the person has said so. The file holds no text."""

from collections.abc import Callable

from rework.store.keyed import KeyedTable
from rework.store.labels.answers import Delivery
from rework.store.labels.sheet import Row
from rework.study import Study

ATTACHMENTS_FORMAT = 1
COLUMNS = ("session_id", "line", "earlier_session_id", "earlier_line")

Position = tuple[str, int]
# By the complaint's session and line. None says that it is about no earlier work.
Attachments = dict[Position, Delivery | None]


def _attachment(row: Row) -> tuple[Position, Delivery | None]:
    has_earlier = row.word("earlier_session_id") or row.word("earlier_line")
    return _position(row), _position(row, "earlier_") if has_earlier else None


def _position(row: Row, prefix: str = "") -> Position:
    id, line = row.cells.get(f"{prefix}session_id"), row.whole(f"{prefix}line")
    if not id or not line:
        raise ValueError(f"it needs both {prefix}session_id and {prefix}line")
    return id, line


ATTACHMENTS = KeyedTable[Position, Delivery | None](
    "attachment",
    lambda study: study.data / "attachments.csv",
    columns=COLUMNS,
    required=COLUMNS,
    version=ATTACHMENTS_FORMAT,
    from_row=_attachment,
    to_cells=lambda complaint, delivery: (*complaint, *(delivery or ("", ""))),
    sessions=lambda complaint, delivery: (complaint[0], *(delivery or ())[:1]),
)


def read_attachments(study: Study) -> Attachments:
    return ATTACHMENTS.read(study)


def save_attachment(study: Study, complaint: Position, delivery: Delivery | None) -> None:
    with ATTACHMENTS.editing(study) as saved:
        saved[complaint] = delivery


def take_back_attachment(study: Study, complaint: Position) -> None:
    with ATTACHMENTS.editing(study) as saved:
        saved.pop(complaint, None)


def move_attachments(study: Study, moved: Callable[[Position], Position | None]) -> None:
    """Follow a changed log. A row goes if either of its prompts is gone."""
    with ATTACHMENTS.editing(study) as saved:
        rows = [(moved(key), old, old and moved(old)) for key, old in saved.items()]
        saved.clear()
        saved |= {key: new for key, old, new in rows if key and (new or not old)}
