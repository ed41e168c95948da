"""Bytes in, entries out: compression, encodings, limits, and what a damaged line still holds."""

import codecs
import gzip
import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

import msgspec

from rework.errors import ReworkError
from rework.files import encoding_of
from rework.logs.events import Tally

MAX_LINE_BYTES = 64 * 2**20  # The longest line seen in a real log has 2.6 MB.
CHUNK_BYTES = 2**20
_KEPT_CHARACTERS = 100_000  # Of each string in a longer line.
_MAX_QUOTES = 200_000  # A line with more is not long for its strings.
_PACKED_BYTES = 2**12  # Few, since each can unpack to 32 KiB.
_MAX_RETRIES = 200  # Per damaged line, so that no line takes quadratic time.

_GZIP = b"\x1f\x8b"
_ZSTANDARD = b"\x28\xb5\x2f\xfd"
_SURROGATE = re.compile(
    r"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
)
_LOCATION = re.compile(r"\.(\w+)|\[(\d+)\]")
_OBJECT = re.compile(r'\{\s*"\w+"\s*:')  # Cannot occur inside a JSON string.
_JSON = json.JSONDecoder(strict=False)

T = TypeVar("T")


class NotALog(ReworkError):
    """A file that holds no session, or cannot be unpacked."""


def open_log(path: Path) -> BinaryIO:
    """A log's raw bytes. Compression is told by content, since names mislead."""
    file = path.open("rb")
    magic = file.peek(4)[:4]  # A pipe can be opened and read only once.
    if magic.startswith(_GZIP):
        return io.BufferedReader(_Unpacked(_gzip_chunks(file), file))
    if magic == _ZSTANDARD:
        return io.BufferedReader(_Unpacked(_zstandard_chunks(file), file))
    return file


def _gzip_chunks(file: BinaryIO) -> Iterator[bytes]:
    with gzip.GzipFile(fileobj=file) as unpacked:
        while chunk := unpacked.read(CHUNK_BYTES):
            yield chunk


def _zstandard_chunks(file: BinaryIO) -> Iterator[bytes]:
    """Frame by frame, because the library's own reader takes a cut file for a whole one."""
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    packed = b""
    while packed := packed or file.read(_PACKED_BYTES):
        frame = decompressor.decompressobj()
        yield frame.decompress(packed)
        while not frame.eof:
            if not (packed := file.read(_PACKED_BYTES)):
                raise EOFError("the file ends early")
            yield frame.decompress(packed)
        packed = frame.unused_data


class _Unpacked(io.RawIOBase):
    """A decompressing stream whose faults name the file."""

    def __init__(self, chunks: Iterator[bytes], file: BinaryIO) -> None:
        self._chunks = filter(None, chunks)
        self._file = file
        self._chunk = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._chunk.readinto(buffer):
            return size
        try:
            self._chunk = io.BytesIO(next(self._chunks, b""))
        except Exception as error:  # Each decompressor has error types of its own.
            name = self._file.name
            raise NotALog(f"{name} cannot be unpacked ({error}); copy it again.") from None
        return self._chunk.readinto(buffer)

    def close(self) -> None:
        self._file.close()
        super().close()


def numbered_lines(stream: BinaryIO, tally: Tally) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, as UTF-8. Only LF ends one: U+2028 is legal inside JSON."""
    number = 0
    pending = _Line()
    for chunk in _utf8_chunks(stream):
        lines = io.BytesIO(chunk).readlines()  # Several times faster than `split`.
        rest = lines.pop() if lines and not chunk.endswith(b"\n") else b""
        if lines and pending.size:
            pending.add(lines[0])
            tally.oversized += pending.is_cut
            lines[0], pending = b"".join(pending.parts) or b"\n", _Line()
        for line in lines:
            number += 1
            if not line.isspace():
                yield number, line
        pending.add(rest)


class _Line:
    """A line that spans chunks. Past the limit its long strings are cut, so its entry survives."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self.size = 0
        self.is_cut = False

    def add(self, part: bytes) -> None:
        if self.size > MAX_LINE_BYTES:  # Cutting did not help.
            return
        self.parts.append(part)
        self.size += len(part)
        if self.size > MAX_LINE_BYTES:
            kept = min(MAX_LINE_BYTES // 10, _KEPT_CHARACTERS)
            string = (
                rb'("(?:[^"\\][\x80-\xbf]*+|\\u.{0,4}|\\.){0,%d}+)(?:[^"\\]++|\\.)*+("?)' % kept
            )
            line = b"".join(self.parts)
            self.parts, self.is_cut = [], True
            if line.count(b'"') - line.count(b'\\"') < _MAX_QUOTES:
                line = re.sub(string, rb"\1\2", line)
            if len(line) < MAX_LINE_BYTES * 0.75:
                self.parts, self.size = [line], len(line)


def _utf8_chunks(stream: BinaryIO) -> Iterator[bytes]:
    chunk = stream.read(CHUNK_BYTES)
    encoding = encoding_of(chunk)
    decoder = (
        None if encoding.startswith("utf-8") else codecs.getincrementaldecoder(encoding)("replace")
    )
    chunk = chunk.removeprefix(codecs.BOM_UTF8)
    while chunk:
        yield decoder.decode(chunk).encode("utf-8") if decoder else chunk
        chunk = stream.read(CHUNK_BYTES)
    yield b"\n"  # A last line need not end.


class EntryDecoder(Generic[T]):
    """Decodes JSON into a struct. A field of the wrong type is left out, not the whole entry."""

    def __init__(self, shape: type[T]) -> None:
        self._decode = msgspec.json.Decoder(shape).decode
        # Tools that rewrite JSON may turn 12 into 12.0 or "12".
        self._decode_leniently = msgspec.json.Decoder(shape, strict=False).decode

    def entries(self, line: bytes, tally: Tally) -> list[T]:
        try:
            return [self._decode(line)]
        except RecursionError:
            tally.oversized += 1
            return []
        except (msgspec.DecodeError, UnicodeDecodeError):
            return self._salvage(line, tally)

    def part(self, raw: msgspec.Raw) -> T | None:
        """A field that was kept undecoded, if it is an object."""
        data = bytes(raw)
        found = self.entries(data, Tally()) if data.startswith(b"{") else []
        return found[0] if found else None

    def _salvage(self, line: bytes, tally: Tally) -> list[T]:
        try:
            fitted = map(self._fit, salvaged_objects(line, _is_entry))
            entries = [entry for entry in fitted if entry is not None]
            if not (entries and _parses(line)):
                tally.damaged += 1
                tally.salvaged += len(entries)
        except RecursionError:
            tally.oversized += 1
            return []
        return entries

    def _fit(self, value: dict[str, Any]) -> T | None:
        for _ in range(_MAX_RETRIES):
            try:
                return self._decode_leniently(msgspec.json.encode(value))
            except msgspec.ValidationError as error:
                if not _remove(value, str(error).rpartition(" - at `$")[2]):
                    break
        return None


def embedded_json(text: str) -> Any:
    """The value of JSON that an entry holds as a string, or None if it is not JSON."""
    try:
        return _JSON.decode(_without_lone_surrogates(text))
    except (ValueError, RecursionError):
        return None


def _without_lone_surrogates(json_text: str) -> str:
    if "\\u" not in json_text:
        return json_text
    return _SURROGATE.sub(lambda match: match[1] or "\ufffd", json_text)


def _parses(line: bytes) -> bool:
    try:
        msgspec.json.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return False
    return True


def salvaged_objects(
    data: bytes, is_whole: Callable[[dict[str, Any], bool], bool]
) -> Iterator[dict[str, Any]]:
    """The whole objects in damaged JSON. Past a break `is_whole` decides, told if one is last."""
    text = data.replace(b"\0", b"").decode("utf-8", "replace").strip("\ufeff \t\r\n")
    text = _without_lone_surrogates(text)
    end, is_adrift = 0, not text.startswith("{")
    retries = _MAX_RETRIES * CHUNK_BYTES // max(len(text), CHUNK_BYTES)
    while retries and (opening := _OBJECT.search(text, end)):
        try:
            value, end = _JSON.raw_decode(text, opening.start())
        except ValueError:
            end, is_adrift, retries = opening.end(), True, retries - 1
            continue
        if not is_adrift or is_whole(value, end == len(text)):
            yield value


def _is_entry(value: dict[str, Any], ends_line: bool) -> bool:
    """Inside a broken entry, a whole object is mostly just one of its parts."""
    marks = {"sessionId", "payload", "parentId"} | (
        {"uuid", "message", "attachment"} if ends_line else set()
    )
    return "type" in value and not marks.isdisjoint(value)


def _remove(value: Any, location: str) -> bool:
    """Delete what a validation error points to, such as `.message.content[0].text`."""
    keys = [name or int(index) for name, index in _LOCATION.findall(location)]
    try:
        for key in keys[:-1]:
            value = value[key]
        del value[keys[-1]]
    except (LookupError, TypeError):
        return False
    return True
