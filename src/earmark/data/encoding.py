"""Text files as editors and spreadsheets really save them."""

import codecs
import gzip
import math
import zlib
from pathlib import Path

from earmark.data import limits
from earmark.errors import InputError

_UNICODE = ("ascii", "utf_8", "utf_16", "utf_32")
_ASSUMED = ("utf_16_le", "utf_16_be", "cp1252")
_MOST_CHAOS = 0.2
"""charset-normalizer's own limit on how garbled a reading may look."""


def read_text(path: str | Path, notes: list[str] | None = None, encoding: str | None = None) -> str:
    """A user's text file, with `\\n` for every line end. `encoding` serves if it is not Unicode."""
    return read_utf8(Path(path), notes, encoding).decode()


def read_utf8(path: Path, notes: list[str] | None = None, encoding: str | None = None) -> bytes:
    """`read_text` as UTF-8, which takes a quarter of the memory where there are emoji."""
    data = _decoded(_read(path), path, [] if notes is None else notes, encoding).encode()
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n")  # Line ends that were converted twice.
        data = data.replace(b"\r\n", b"\n")
        data = data.replace(b"\r", b"\n")
    if 0xEF in data:  # Files joined with `cat` have a mark at the start of each part.
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    return data


def _decoded(data: bytes, path: Path, notes: list[str], encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    others = [_codec(encoding)] if encoding else _ASSUMED
    # With no threshold, because it would also turn down UTF-8 that is rich in symbols.
    readings = from_bytes(
        data, cp_isolation=[*_UNICODE, *others], threshold=math.inf, preemptive_behaviour=False
    )
    texts = [reading for reading in readings if "\0" not in str(reading)]
    best = min(texts, key=lambda reading: reading.encoding not in _UNICODE, default=None)
    if best is not None and (encoding or best.encoding in _UNICODE):
        return str(best)
    if best is None or best.chaos > _MOST_CHAOS:
        row = data.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        raise InputError(
            f"{path}, row {row}: not a text file in UTF-8, UTF-16 or {encoding or 'Windows-1252'}. "
            "Save it as UTF-8, or name its encoding, as in --encoding cp1251."
        )
    name = "Windows-1252" if best.encoding == "cp1252" else "UTF-16"
    notes.append(f"{path} is not UTF-8, and was read as {name}. If that is wrong: --encoding NAME.")
    return str(best)


def _codec(name: str) -> str:
    """charset-normalizer's name for an encoding."""
    from charset_normalizer.constant import IANA_SUPPORTED

    try:
        wanted = codecs.lookup(name).name.removesuffix("-sig")
        return next(known for known in IANA_SUPPORTED if codecs.lookup(known).name == wanted)
    except (LookupError, StopIteration, ValueError):
        raise InputError(f"--encoding {name}: unknown. Try a name such as cp1251 or gbk.") from None


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise InputError(f"{path}: over the limit of {limits.FILE_BYTES // limits.MB:,} MB.")
        with path.open("rb") as file:
            if not file.peek(2).startswith(b"\x1f\x8b"):
                return file.read()
            packed = path.stat().st_size
            data = gzip.GzipFile(fileobj=file).read(limits.room(packed) + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip data is cut short or damaged ({error}).") from None
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or str(error)).lower()}.") from None
    if len(data) > limits.room(packed):
        raise limits.bomb(path, packed)
    return data
