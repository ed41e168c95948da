"""Which delivery a complaint is about, where the person has said so. The file holds no text."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rework.errors import require_format
from rework.files import write_atomically
from rework.store.forgotten import refuse_forgotten
from rework.store.keyed import locked
from rework.store.labels.answers import Delivery
from rework.store.labels.sheet import Row, read_sheet, refuse_rows, rows_of, to_csv
from rework.study import Study

ATTACHMENTS_FORMAT = 1
COLUMNS = ("session_id", "line", "earlier_session_id", "earlier_line", "format")

# By the complaint's session and line. None says that it is about no earlier work.
Attachments = dict[tuple[str, int], Delivery | None]


def attachments_path(study: Study) -> Path:
    return study.data / "attachments.csv"


def read_attachments(study: Study) -> Attachments:
    path = attachments_path(study)
    text = read_sheet(path) if path.exists() else ""
    attachments: Attachments = {}
    for row in rows_of(text, str(path), COLUMNS[:4]) if text.strip() else ():
        try:
            row.require_whole()
            require_format(str(path), row.whole("format") or 1, ATTACHMENTS_FORMAT)
            has_earlier = row.word("earlier_session_id") or row.word("earlier_line")
            attachments[_position(row)] = _position(row, "earlier_") if has_earlier else None
        except ValueError as error:
            raise refuse_rows(str(path), [f"row {row.number}: {error}"], "Correct it") from None
    return attachments


def _position(row: Row, prefix: str = "") -> tuple[str, int]:
    id, line = row.cells.get(f"{prefix}session_id"), row.whole(f"{prefix}line")
    if not id or not line:
        raise ValueError(f"it needs both {prefix}session_id and {prefix}line")
    return id, line


def save_attachment(study: Study, complaint: tuple[str, int], delivery: Delivery | None) -> None:
    with _editing(study) as saved:
        refuse_forgotten(study, [complaint[0], *(delivery or ())[:1]])
        saved[complaint] = delivery


def take_back_attachment(study: Study, complaint: tuple[str, int]) -> None:
    with _editing(study) as saved:
        saved.pop(complaint, None)


def remove_attachments(study: Study, session_ids: Iterable[str]) -> None:
    """Drop every row that names one of these sessions, on either side."""
    ids = set(session_ids)
    with _editing(study) as saved:
        for complaint, delivery in list(saved.items()):
            if complaint[0] in ids or (delivery and delivery[0] in ids):
                del saved[complaint]


@contextmanager
def _editing(study: Study) -> Iterator[Attachments]:
    with locked(study):
        old = read_attachments(study)
        new = dict(old)
        yield new
        if new != old:
            rows = [(*key, *(new[key] or ("", "")), ATTACHMENTS_FORMAT) for key in sorted(new)]
            write_atomically(attachments_path(study), to_csv(COLUMNS, rows))
