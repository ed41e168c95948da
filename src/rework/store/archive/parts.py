"""A log's bytes, whether it is one file, goes on in further files, or lies in git."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path

from rework.logs.lines import CHUNK_BYTES, open_log
from rework.store.archive.clones import Clone


def chunks_of(parts: Sequence[str], repository: Path | None) -> Generator[bytes, None, None]:
    """The parts are files, or else the repository's blobs. Each begins on a line of its own."""
    streams: Iterable[Iterator[bytes]] = map(
        Clone(repository).chunks if repository else _file_chunks, parts
    )
    chunk = b"\n"
    for stream in streams:
        if not chunk.endswith(b"\n"):
            yield (chunk := b"\n")
        for chunk in stream:
            yield chunk


def _file_chunks(path: str) -> Iterator[bytes]:
    with open_log(Path(path)) as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
