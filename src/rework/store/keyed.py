"""A CSV file with one row for each key: how a study keeps what people have judged."""

import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from rework import files
from rework.errors import require_format
from rework.files import make_private_folder, write_atomically
from rework.store.forgotten import forgotten_among, refuse_forgotten
from rework.store.labels.sheet import Row, csv_line, read_sheet, refuse_rows, rows_of
from rework.study import Study

Position = tuple[str, int]  # A session, and a line of its log: mostly that of a prompt.
Key = TypeVar("Key", bound=str | tuple[object, ...])
Value = TypeVar("Value")

_LOCK_SECONDS = 30


def locked(study: Study) -> AbstractContextManager[None]:
    """For the one process that may change what people have judged. It may be nested."""
    return files.locked(make_private_folder(study.private) / "labels.lock", _LOCK_SECONDS)


class NotInStudy(ValueError):
    """Refuses a row that may well be right, with what to do about it."""

    def __init__(self, cause: str, mend: str) -> None:
        super().__init__(cause)
        self.mend = mend


class _Parsed(NamedTuple, Generic[Key, Value]):
    text: str
    rows: dict[Key, Value]


@dataclass(eq=False)
class KeyedTable(Generic[Key, Value]):
    """The file is sorted by key, and its values are immutable.

    The last text read and each row's line are remembered, so that saving one row of many
    thousands neither parses nor formats the others again.
    """

    noun: str  # What a row is, for messages.
    path: Callable[[Study], Path]
    columns: Sequence[str]  # Then comes `format`: a spreadsheet would sort or drop a comment.
    required: Sequence[str]
    version: int
    from_row: Callable[[Row], tuple[Key, Value] | None]  # ValueError says why a row is refused.
    to_cells: Callable[[Key, Value], Sequence[object]]  # For `columns`, then for `optional`.
    sessions: Callable[[Key, Value], Iterable[str]]  # A row goes when one of these is forgotten.
    optional: Sequence[str] = ()  # Last columns, which a file has only if some row needs them.
    agree: Callable[[Value, Value], bool] = operator.eq  # Two rows with one key must.
    is_private: bool = False
    _parsed: _Parsed[Key, Value] = field(default_factory=lambda: _Parsed("", {}), init=False)
    _lines: dict[Key, tuple[Value, str]] = field(default_factory=dict, init=False)

    def read(self, study: Study) -> dict[Key, Value]:
        """Less the rows of forgotten sessions, which git can bring back."""
        path = self.path(study)
        return dict(study.once(path, lambda: self._remembered(study, self.read_file(path))))

    def session_ids(self, study: Study) -> set[str]:
        return set(self._sessions_of(self.read(study)))

    def read_file(self, path: Path, name: str | None = None) -> dict[Key, Value]:
        """Nothing, if there is no such file. Messages call it `name`."""
        text, parsed = read_sheet(path) if path.exists() else "", self._parsed
        if text != parsed.text:
            rows = self.parse(text, name or str(path)) if text.strip() else {}
            parsed = self._parsed = _Parsed(text, rows)
        return dict(parsed.rows)

    @contextmanager
    def editing(self, study: Study) -> Iterator[dict[Key, Value]]:
        """The rows as they are on disk now, under the lock; written back once, if changed."""
        with locked(study):
            old = self.read_file(self.path(study))
            rows = dict(self._remembered(study, old))
            yield rows
            new = {key: row for key, row in rows.items() if key not in old or old[key] is not row}
            if new or len(rows) < len(old):
                refuse_forgotten(study, self._sessions_of(new))
                # What could not be read again is not written.
                as_read = self.parse(self.format(new), "What was to be saved")
                self._write(study, {key: rows[key] for key in rows if key not in new} | as_read)

    def forget(self, study: Study, session_ids: Collection[str]) -> None:
        with self.editing(study) as rows:
            for key in rows.keys() - self._without(rows, set(session_ids)).keys():
                del rows[key]

    def parse(
        self,
        text: str,
        source: str,
        admit: Callable[[Key, Value], tuple[Key, Value]] = lambda *entry: entry,
    ) -> dict[Key, Value]:
        """Every row, or an error that names those refused. `admit` may mend or refuse a row."""
        rows: dict[Key, Value] = {}
        numbers: dict[Key, int] = {}
        refusals, mend = [], "correct that and try again"
        for row in rows_of(text, source, self.required):
            try:
                row.require_whole()
                if (version := row.whole("format")) is not None:
                    require_format(f"{source}, row {row.number},", version, self.version)
                if entry := self.from_row(row):
                    key, value = admit(*entry)
                    first = numbers.setdefault(key, row.number)
                    if not self.agree(rows.setdefault(key, value), value):
                        raise ValueError(f"conflicting duplicate of row {first}")
            except ValueError as error:
                refusals.append(f"row {row.number}: {error}")
                mend = error.mend if isinstance(error, NotInStudy) else mend
        if refusals:
            raise refuse_rows(source, refusals, f"No {self.noun} was taken; {mend}")
        return rows

    def format(self, rows: Mapping[Key, Value]) -> str:
        lines = [self._line(key, rows[key]) for key in sorted(rows)]
        header, blank = [*self.columns, "format"], "," * len(self.optional)
        if all(line.endswith(blank) for line in lines):
            lines = [line.removesuffix(blank) for line in lines]
        else:
            header += self.optional
        return "\n".join([csv_line(header), *lines, ""])

    def _line(self, key: Key, value: Value) -> str:
        known = self._lines.get(key)
        if not known or known[0] is not value:
            cells = list(self.to_cells(key, value))
            cells.insert(len(self.columns), self.version)
            known = self._lines[key] = value, csv_line(cells)
        return known[1]

    def _write(self, study: Study, rows: dict[Key, Value]) -> None:
        text = self.format(rows)
        if text == self._parsed.text:
            return
        # Only private files hold more than ASCII, and the mark makes Excel read them as UTF-8.
        mark = "\ufeff" if self.is_private else ""
        write_atomically(self.path(study), mark + text, private=self.is_private)
        self._parsed = _Parsed(text, dict(sorted(rows.items(), key=operator.itemgetter(0))))

    def _remembered(self, study: Study, rows: dict[Key, Value]) -> dict[Key, Value]:
        gone = forgotten_among(study, self._sessions_of(rows))
        return self._without(rows, gone) if gone else rows

    def _without(self, rows: Mapping[Key, Value], ids: set[str]) -> dict[Key, Value]:
        return {key: row for key, row in rows.items() if ids.isdisjoint(self.sessions(key, row))}

    def _sessions_of(self, rows: Mapping[Key, Value]) -> Iterator[str]:
        return (id for key, row in rows.items() for id in self.sessions(key, row))
