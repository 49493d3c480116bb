"""Text files as editors and spreadsheets really save them."""

import codecs
import gzip
import io
import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from earmark.data.readers import limits
from earmark.errors import InputError

_UNICODE = ("ascii", "utf_8", "utf_16", "utf_32")
_ASSUMED = ("utf_16_le", "utf_16_be", "cp1252")
_MOST_CHAOS = 0.2
"""charset-normalizer's own limit on how garbled a reading may look."""
BLOCK_BYTES = 8 * limits.MB
"""How much is decoded at a time. The first block that is not plain ASCII shows the encoding."""


def read_text(path: str | Path, notes: list[str] | None = None, encoding: str | None = None) -> str:
    """A user's text file, perhaps gzipped, with `\\n` for every line end.

    `encoding` is used if the file is not Unicode. Without it, an encoding that had to be assumed
    is added to `notes`. Raises `InputError` if the file cannot be opened or decoded.
    """
    return read_utf8(Path(path), notes, encoding).decode()


def read_utf8(path: Path, notes: list[str] | None = None, encoding: str | None = None) -> bytes:
    """`read_text` as UTF-8, which takes a quarter of the memory where there are emoji."""
    with open_utf8(path, notes, encoding) as file:
        return file.read()


@contextmanager
def open_utf8(
    path: Path, notes: list[str] | None = None, encoding: str | None = None
) -> Iterator[IO[bytes]]:
    """`read_utf8` as a file that can be read again and again. A long one is kept on disk."""
    texts = _decoded(_read(path), path, [] if notes is None else notes, encoding)
    with SpooledTemporaryFile(4 * BLOCK_BYTES) as file:
        for lines in _whole_lines(text.encode() for text in texts):
            file.write(_with_plain_line_ends(lines))
        file.seek(0)
        yield file


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut only after a line feed."""
    waiting: list[bytes] = []
    for block in blocks:
        if end := block.rfind(b"\n") + 1:
            yield b"".join([*waiting, block[:end]])
            waiting.clear()
        waiting.append(block[end:])
    yield b"".join(waiting)


def _with_plain_line_ends(data: bytes) -> bytes:
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n")  # Line ends that were converted twice.
        data = data.replace(b"\r\n", b"\n")
        data = data.replace(b"\r", b"\n")
    if 0xEF in data:  # Files joined with `cat` have a mark at the start of each part.
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    return data


def _decoded(
    blocks: Iterable[bytes], path: Path, notes: list[str], encoding: str | None
) -> Iterator[str]:
    """Each block's text. The first that is not ASCII settles the encoding of all the others."""
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {encoding}: unknown. Try a name such as cp1251 or gbk."
        ) from None
    decoder, row = None, 1
    for block in chain(blocks, [b""]):
        try:
            if decoder is None and (b"\0" in block or not block.isascii()):
                codec = _detect(block, encoding)
                decoder = codecs.getincrementaldecoder(codec)()
                if not encoding and codec in _ASSUMED:
                    name = "Windows-1252" if codec == "cp1252" else "UTF-16"
                    notes.append(
                        f"{path} is not UTF-8, and was read as {name}. "
                        "If that is wrong: --encoding NAME."
                    )
            text = decoder.decode(block, final=not block) if decoder else block.decode()
            if "\0" in text:
                raise UnicodeError
        except UnicodeError:
            good = block.partition(b"\0")[0].decode(errors="replace").partition("\ufffd")[0]
            row += good.count("\n")
            advice = "Save it as UTF-8, or name its encoding, as in --encoding cp1251."
            if block.startswith(b"\0", len(good.encode())):
                advice = "It has a NUL byte there. If it is text, remove those bytes."
            raise InputError(
                f"{path}, row {row}: not a text file in UTF-8, UTF-16 or "
                f"{encoding or 'Windows-1252'}. {advice}"
            ) from None
        row += text.count("\n")
        yield text


def _detect(data: bytes, named: str | None) -> str:
    """The encoding of a block. Raises `UnicodeError` if none fits.

    Unicode comes first, since one `--encoding` serves all of a run's files.
    """
    from charset_normalizer import from_bytes

    # There is no threshold, because it would also turn down UTF-8 that is rich in symbols.
    candidates = [*_UNICODE, *(() if named else _ASSUMED)]
    readings = from_bytes(
        data, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False
    )
    texts = [reading for reading in readings if "\0" not in str(reading)]
    best = min(texts, key=lambda reading: reading.encoding not in _UNICODE, default=None)
    if best is None and named:
        return named
    if best is None or (best.encoding not in _UNICODE and best.chaos > _MOST_CHAOS):
        raise UnicodeError
    if best.encoding == "cp1252" and _is_partly_utf8(data):
        raise UnicodeError
    return "utf_8_sig" if best.encoding == "utf_8" else best.encoding


def _is_partly_utf8(data: bytes) -> bool:
    """Whether over a tenth of the bytes beyond ASCII are valid UTF-8, as in a mixed or cut file."""
    valid = data.decode(errors="ignore").encode()
    return 9 * (len(valid) - len(valid.decode("ascii", "ignore"))) > len(data) - len(valid)


def _read(path: Path) -> Iterator[bytes]:
    try:
        if (size := path.stat().st_size) > limits.FILE_BYTES:
            raise InputError(f"{path}: over the limit of {limits.FILE_BYTES // limits.MB:,} MB.")
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(b"\x1f\x8b")
            source = gzip.GzipFile(fileobj=file) if zipped else file
            while block := _block(source):
                if zipped and source.tell() > limits.most_unpacked(size):
                    raise limits.expansion_error(path, size)
                yield block
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip data is cut short or damaged ({error}).") from None
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or str(error)).lower()}.") from None


def _block(file: io.BufferedIOBase) -> bytes:
    """About `BLOCK_BYTES`. It ends between two characters, whatever the encoding proves to be."""
    parts = [file.read(BLOCK_BYTES)]
    while not (parts[-1][-2:].isascii() or parts[-1].endswith(b"\n")) and len(parts) < limits.MB:
        parts.append(file.read(4))
    return b"".join(parts)
