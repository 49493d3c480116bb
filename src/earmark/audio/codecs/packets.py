"""Where a file's packets lie, so that some of them can be read without a demuxer.

A demuxer's work grows with the file. To seek in MP3 or in a live WebM it reads all that comes
before, and to open an M4A it reads the table of every packet.
"""

import zlib
from array import array
from collections.abc import Iterator
from typing import BinaryIO

_PAGE = 1024
"""The packets that are compressed together. A packet then takes about three bytes of memory."""
_LONGEST_HEADER = 256
"""The most bytes between the place that a demuxer gives for a packet and its content."""


class PacketTable:
    """The place and size of each packet, in the order in which they were added."""

    def __init__(self) -> None:
        self._pages: list[bytes] = []
        # The byte from which a page counts, then each packet's gap from the last and its size.
        self._open_page = array("q", [0])
        self._end = 0

    def __len__(self) -> int:
        return len(self._pages) * _PAGE + len(self._open_page) // 2

    def add(self, file: BinaryIO, position: int | None, content: bytes) -> bool:
        """Note a packet that starts at or soon after `position`. False if it is not there whole."""
        start = file.seek(max(position or 0, self._end))
        if (header := file.read(_LONGEST_HEADER + len(content)).find(content)) < 0:
            return False
        self._open_page.extend((start + header - self._end, len(content)))
        self._end = start + header + len(content)
        if len(self._open_page) > 2 * _PAGE:
            self._pages.append(zlib.compress(self._open_page, 1))
            self._open_page = array("q", [self._end])
        return True

    def read(self, file: BinaryIO, first: int) -> Iterator[bytes]:
        """The content of each packet, from the one with this number to the last."""
        for number in range(first // _PAGE, len(self._pages) + 1):
            full = number < len(self._pages)
            page = array("q", zlib.decompress(self._pages[number])) if full else self._open_page
            skipped = 1 + 2 * max(0, first - number * _PAGE)
            end = sum(page[:skipped])
            for gap, size in zip(page[skipped::2], page[skipped + 1 :: 2], strict=True):
                end = file.seek(end + gap) + size
                yield file.read(size)
