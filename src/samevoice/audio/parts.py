"""Parts of an open file, each of which reads like a file of its own."""

import io
import os
from itertools import pairwise
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# From RFC 3533, section 6: a page's capture pattern, version and "beginning of stream" flag, and its header's size.
_OGG_FIRST_PAGE = b"OggS\x00\x02"
_OGG_HEADER_BYTES = 27
_SCANNED_BYTES = 1 << 20


class FilePart(io.RawIOBase):
    """A range of a file's bytes with a position of its own, so that several decoders can read one file in turn."""

    def __init__(self, file: "BinaryIO | FilePart", name: str, start: int = 0, end: int | None = None) -> None:
        self.name, self._file, self._start, self._position = name, file, start, 0
        self.size = (file.seek(0, os.SEEK_END) if end is None else end) - start
        self.furthest_read = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = self.size - self._position
        if left <= 0:
            return b""
        self._file.seek(self._start + self._position)
        content = self._file.read(left if size < 0 else min(size, left))
        self._position += len(content)
        self.furthest_read = max(self.furthest_read, self._position)
        return content

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        content = self.read(len(view))
        view[: len(content)] = content
        return len(content)

    def bytes_at(self, position: int, size: int) -> bytes:
        self.seek(position)
        return self.read(size)

    def reopened(self) -> "FilePart":
        return FilePart(self._file, self.name, self._start, self._start + self.size)


def ogg_links(file: FilePart) -> list[FilePart]:
    """The recordings that are chained end to end in an Ogg file. Each may have its own codec, rate and channels."""
    first_pages = []
    for scanned in range(0, file.size, _SCANNED_BYTES):
        content, found = file.bytes_at(scanned, _SCANNED_BYTES + len(_OGG_FIRST_PAGE) - 1), -1
        while (found := content.find(_OGG_FIRST_PAGE, found + 1)) >= 0:
            first_pages.append(scanned + found)
    # The first pages of streams that play together follow one another.
    starts = [page for before, page in pairwise(first_pages) if page != _page_end(file, before)]
    if not starts:
        return [file]
    spans = enumerate(pairwise([0, *starts, file.size]), 1)
    return [FilePart(file, f"{file.name}, part {number}", start, end) for number, (start, end) in spans]


def has_one_ogg_stream(link: FilePart) -> bool:
    return link.bytes_at(_page_end(link, 0), len(_OGG_FIRST_PAGE)) != _OGG_FIRST_PAGE


def _page_end(file: FilePart, page: int) -> int:
    segment_count = int.from_bytes(file.bytes_at(page + _OGG_HEADER_BYTES - 1, 1))
    return page + _OGG_HEADER_BYTES + segment_count + sum(file.read(segment_count))
