"""CSV as people and spreadsheets save it, and CSV that a spreadsheet cannot take for code."""

import csv
import io
import locale
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from rework.errors import ReworkError
from rework.files import decode_text, with_lf
from rework.text import printable, shorten

MAX_BYTES = 20_000_000
EMPTY = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null", "<na>", "\\n"}
_YES, _NO = ("yes", "y", "true", "1", "1.0"), ("no", "n", "false", "0", "0.0")
_REFUSALS_SHOWN = 10
_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 50
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FORMULA = re.compile(r"['\" ]*[=+\-@＝＋－＠#]")  # With what begins a comment.
_INVISIBLE = " \t\n\xa0\u3000\u200b\ufeff\x1a"

# Or else one long note, once saved, would make the file of notes unreadable.
csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))


@dataclass(frozen=True)
class Row:
    number: int  # As a spreadsheet counts, from 1.
    cells: dict[str, str]  # By column name, in lowercase with underscores.
    is_overlong: bool  # It has filled cells beyond the header's, so its columns may have shifted.

    def require_whole(self) -> None:
        if self.is_overlong:
            raise ValueError(
                "it has more cells than the header (quote text that holds a separator)"
            )

    def word(self, column: str) -> str:
        """A cell in lower case. It is empty however the program that saved it spells "nothing"."""
        word = unicodedata.normalize("NFKC", self.cells.get(column, "")).lower()
        return "" if word in EMPTY else word

    def whole(self, column: str) -> int | None:
        return whole_in(column, word) if (word := self.word(column)) else None

    def yes_or_no(self, column: str) -> bool | None:
        if (word := self.word(column)) and word not in (*_YES, *_NO):
            raise ValueError(f"{column} {quoted(word)} is neither yes nor no")
        return word in _YES if word else None

    def decimal(self, column: str) -> float | None:
        if not (word := self.word(column)):
            return None
        # A spreadsheet may group thousands. The last comma or point is the decimal sign.
        plain = re.sub(r"(?<=\d)[ '’](?=\d{3})|[.,](?=\d{3}[.,])", "", word).replace(",", ".")
        with suppress(ValueError):
            if not math.isnan(value := float(plain)):
                return value
        raise ValueError(f"{column} {quoted(word)} is not a number")


def whole_in(column: str, word: str) -> int:
    try:
        return whole_number(word)
    except ValueError as error:
        raise ValueError(f"{column} {quoted(word)} {error}") from None


def quoted(cell: str) -> str:
    return f"'{shorten(printable(cell), 60)}'"


def refuse_rows(source: str, refusals: Sequence[str], ending: str) -> ReworkError:
    more = len(refusals) - _REFUSALS_SHOWN
    listed = "; ".join(refusals[:_REFUSALS_SHOWN]) + (f"; and {more} more" if more > 0 else "")
    return ReworkError(f"{source}, {listed}. {ending}.")


def read_sheet(path: Path) -> str:
    with path.open("rb") as file:
        return decode(file.read(MAX_BYTES + 1), str(path))


def decode(data: bytes, source: str) -> str:
    if len(data) > MAX_BYTES:
        raise ReworkError(f"{source} is over the limit of {MAX_BYTES // 10**6} MB; split it.")
    if data.startswith(_WORKBOOKS):
        raise ReworkError(f"{source} is a workbook or a zip; save the sheet as CSV.")
    try:
        return decode_text(data)
    except UnicodeDecodeError:
        # Excel's plain "CSV" is in the system's code page. Only notes and names go beyond ASCII.
        page = locale.getencoding()
        return data.decode(page if page.lower().startswith("cp") else "cp1252", "replace")


def rows_of(text: str, source: str, required: Sequence[str]) -> Iterator[Row]:
    """The rows below the header, less blank ones, comments and repeats of the header."""
    text = with_lf(text)
    delimiter, start, header = _find_header(text, source, required)
    if '"' in text:
        _refuse_open_quote(text, delimiter, source)
    for number, cells in islice(_split_rows(text, delimiter, source), start, None):
        if not any(cells) or _is_comment(cells, header, required):
            continue
        if _name(cells[0]) == header[0] and _names(cells) == header:
            continue
        named: dict[str, str] = {}
        for name, cell in zip(header, map(_unguard, cells), strict=False):
            if name and named.setdefault(name, cell) != cell:
                raise ReworkError(f"{source}, row {number}: two {name} columns differ; keep one.")
        yield Row(number, named, any(cells[len(header) :]))


def has_columns(text: str, source: str, columns: Sequence[str]) -> bool:
    try:
        _find_header(with_lf(text), source, columns)
    except ReworkError:
        return False
    return True


def _is_comment(cells: Sequence[str], header: Sequence[str], required: Sequence[str]) -> bool:
    """A whole row is none just because it opens with a note or a row number such as #12."""
    filled = {name for name, cell in zip(header[1:], cells[1:], strict=False) if cell}
    return cells[0].startswith("#") and not filled >= set(required)


def _find_header(text: str, source: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    for delimiter in _DELIMITERS:
        for number, cells in islice(_split_rows(text[:65536], delimiter, source), _MAX_TITLE_ROWS):
            if set(required) <= set(names := _names(cells)):
                return delimiter, number, names
    columns = " and ".join(required)
    raise ReworkError(f"{source} has no header row with the columns {columns}; add one.")


def _split_rows(text: str, delimiter: str, source: str) -> Iterator[tuple[int, list[str]]]:
    number = 0
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [cell.strip(_INVISIBLE) for cell in cells]
    except csv.Error as error:
        raise ReworkError(f"{source}, row {number + 1}: {error}; check its quotes.") from None


def _refuse_open_quote(text: str, delimiter: str, source: str) -> None:
    """A quote that never closes would silently swallow every later row into one cell."""
    *_, (number, cells) = _split_rows(f"{text}\nend", delimiter, source)
    if cells != ["end"]:
        raise ReworkError(f"{source}, row {number}: a quote is never closed; close it.")


def _names(cells: Sequence[str]) -> list[str]:
    return [_name(cell) for cell in cells]


def _name(cell: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", cell))
    return re.sub(r"\W+", "_", words.lower()).strip("_")


def whole_number(cell: str) -> int:
    """Reads `1320`, `1320.0`, `1320,00`, `1,320`, `1 320`, `1.320e3`. ValueError says why not."""
    text = unicodedata.normalize("NFKC", cell).lstrip("'+")
    if text.isdecimal() and len(text) <= 12:
        return int(text)
    if match := re.fullmatch(r"([1-9])[.,]?(\d*)e\+?(\d{1,2})", text, re.IGNORECASE):
        first, rest, power = match[1], match[2], int(match[3])
        if len(rest) < power:
            raise ValueError("may have been rounded (write plain digits)")
        if not rest[power:].strip("0"):
            return int(first + rest[:power])
    if re.fullmatch(r"[1-9]\d{0,2}[.,]000", text):
        raise ValueError("could be read in two ways (write plain digits)")
    digits = r"(\d{1,12}|[1-9]\d{0,2}([ .,'’])\d{3}(?:\2\d{3}){0,2})(?:[.,]0*)?"
    if not (match := re.fullmatch(digits, text)):
        raise ValueError("is not a whole number")
    return int(re.sub(r"\D", "", match[1]))


def csv_line(cells: Iterable[object]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerow(map(_guard, cells))
    return buffer.getvalue().removesuffix("\n")


def _guard(value: object) -> str:
    """An apostrophe makes a cell text. It also guards what would start a cell in other locales."""
    text = "" if value is None else str(value)
    parts = re.split(r"(?<=[;\t\n])", text)
    return "".join(f"'{part}" if _FORMULA.match(part) else part for part in parts)


def _unguard(cell: str) -> str:
    if "'" not in cell:
        return cell
    parts = re.split(r"(?<=[;\t\n])", cell)
    return "".join(part.removeprefix("'") if _FORMULA.match(part) else part for part in parts)
