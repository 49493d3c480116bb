"""Tell a file's container from its content, and whether the file is whole.

Decoders are forgiving: given half a file, most return half the audio without a word, and a system
would then be blamed for the words that it never heard. So we check each container's own lengths.
"""

import io
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

from earmark.audio.folders import HEADERLESS

PROBED = ""
"""The name of any other container, which FFmpeg must tell from its content."""


class BrokenAudioError(Exception):
    """Why some audio cannot be read. The clip adds its name."""


class NoSamplesError(BrokenAudioError):
    """The audio is not damaged, but empty."""


@dataclass(frozen=True, slots=True)
class Container:
    """FFmpeg's name for a container, and whether libsndfile reads this file quietly and whole."""

    name: str
    plain: bool = False


def inspect(file: BinaryIO, suffix: str = "") -> Container:
    """The container of a seekable file. Raises `BrokenAudioError` if it is none, or cut short."""
    size = file.seek(0, io.SEEK_END)
    if not size:
        raise BrokenAudioError("the file is empty")
    # Audio without a header can start with any bytes, even those of an MP3 frame.
    if suffix in HEADERLESS and _read(file, 0, 4) != b"RIFF":
        return Container(HEADERLESS[suffix][0])
    start = _after_tags(file)
    head = _read(file, start, 64)
    for magic, check in _CONTAINERS:
        if magic.match(head):
            try:
                container = check(file, start, size)
            except (struct.error, IndexError):
                raise BrokenAudioError("the file is truncated: it ends inside a header") from None
            return Container(container.name) if start else container
    if head.startswith(b"version https://git-lfs"):
        raise BrokenAudioError("it is a Git LFS pointer, not the audio; run `git lfs pull`")
    if start >= size:
        raise BrokenAudioError("the file is truncated: it ends before any audio")
    return Container(PROBED)


def _read(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def _after_tags(file: BinaryIO) -> int:
    """Where the audio starts, past any ID3 tags and the zeros that pad them."""
    start = 0
    while len(tag := _read(file, start, 10)) == 10 and tag.startswith(b"ID3"):
        start += 10 + (tag[6] << 21 | tag[7] << 14 | tag[8] << 7 | tag[9]) + 10 * (tag[5] >> 4 & 1)
        padding = _read(file, start, 4096)
        start += len(padding) - len(padding.lstrip(b"\0"))
    return start


def _require(promised: int, size: int) -> None:
    if promised > size:
        raise BrokenAudioError(f"the file is truncated: it has {size:,} of {promised:,} bytes")


def _is_placeholder(length: int) -> bool:
    """A writer that streams cannot know the length, and puts one near 2 or 4 GiB."""
    return min(abs(length - 2**31), 2**32 - length) <= 2**24


def _wav(file: BinaryIO, start: int, size: int) -> Container:
    magic = _read(file, start, 8)
    order = ">" if magic.startswith(b"RIFX") else "<"
    offset, plain, long_length = start + 12, True, None
    for _ in range(1000):
        chunk = _read(file, offset, 24)
        name, length = struct.unpack_from(order + "4sI", chunk)
        offset += 8
        if name == b"data":
            break
        if name == b"fmt ":
            # libsndfile's MP3 decoder writes to standard error.
            plain = struct.unpack_from(order + "H", chunk, 8)[0] not in (0x50, 0x55)
        elif name == b"ds64":
            long_length = struct.unpack_from("<Q", chunk, 16)[0]
        offset += length + length % 2
    else:
        raise BrokenAudioError("the WAV file has no data chunk")
    if long_length:
        _require(offset + long_length, size)
    elif length == 0:
        # Zero is a placeholder too, unless the outer length is right.
        if struct.unpack_from(order + "I", magic, 4)[0] + 8 == size - start:
            raise NoSamplesError("it holds no audio")
        plain = False
    elif not _is_placeholder(length):
        _require(offset + length, size)
    return Container("wav", plain)


def _flac(file: BinaryIO, start: int, size: int) -> Container:
    # The decoders compare the length in this header with what they get. A streamed file has none.
    (fields,) = struct.unpack(">Q", _read(file, start + 18, 8))
    return Container("flac", plain=fields % 2**36 > 0)


def _ogg(file: BinaryIO, start: int, size: int) -> Container:
    """Each page must be whole. An end mark is not asked for: many recorders leave it out."""
    streams, ended = 0, False
    while start < size:
        page = _read(file, start, 27 + 255)
        if not b"OggS".startswith(page[:4]):
            if ended:  # A tag may follow.
                break
            raise BrokenAudioError(f"the file is damaged at byte {start:,}")
        streams += bool(page[5] & 2)
        ended = bool(page[5] & 4)
        start += 27 + page[26] + sum(page[27 : 27 + page[26]])
        _require(start, size)
    # Of streams joined end to end, libsndfile would read only the first.
    return Container("ogg", plain=streams == 1)


def _mp4(file: BinaryIO, start: int, size: int) -> Container:
    while start + 8 <= size:
        box = _read(file, start, 16)
        length, name = struct.unpack_from(">I4s", box)
        if length == 1:
            (length,) = struct.unpack_from(">Q", box, 8)
        if length < 8 or not name.isalnum():  # It runs to the end, or is a maker's trailer.
            break
        start += length
        _require(start, size)
    return Container("mov")


def _matroska(file: BinaryIO, start: int, size: int) -> Container:
    """Each block must be whole. A live recording leaves the lengths around them open."""
    segment, cluster = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
    while start < size:
        head = _read(file, start, 12)
        name = 9 - head[0].bit_length()
        if name > 4 or not head[name]:
            raise BrokenAudioError(f"the file is damaged at byte {start:,}")
        width = 9 - head[name].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[name : name + width]) & unknown
        start += name + width
        if length != unknown:
            _require(start + length, size)
        if head.startswith(segment) and 0 < length < unknown:
            size = start + length
        if not head.startswith((segment, cluster)):
            start += length
    _require(start, size)
    return Container("matroska")


def _mp3(file: BinaryIO, start: int, size: int) -> Container:
    """Most encoders put the stream's length in the first frame. See also `mp3_frame_size`."""
    frame = _read(file, start, 64)
    if tag := re.search(rb"Xing|Info", frame):
        flags, *counts = struct.unpack_from(">3I", frame, tag.end())
        if flags & 2:
            # Some count the tags too.
            _require(counts[flags & 1], size)
    return Container("mp3")


def mp3_frame_size(header: bytes) -> int:
    """The bytes that a layer III frame should have, or 0 if this is not the header of one."""
    if len(header) < 4 or not re.match(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]", header):
        return 0
    version, speed, rate = header[1] >> 3 & 3, header[2] >> 4, header[2] >> 2 & 3
    if speed in (0, 15) or rate == 3:
        return 0
    if version == 3:
        kbits = 2 * (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)[speed - 1]
    else:
        kbits = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)[speed - 1]
    hertz = (44100, 48000, 32000)[rate] // {3: 1, 2: 2, 0: 4}[version]
    return 72_000 * kbits // hertz + (header[2] >> 1 & 1)


def _aiff(file: BinaryIO, start: int, size: int) -> Container:
    (length,) = struct.unpack(">I", _read(file, start + 4, 4))
    if not _is_placeholder(length):
        _require(start + length + 7, size)  # The last byte may be padding that was left out.
    return Container("aiff", plain=True)


def _au(file: BinaryIO, start: int, size: int) -> Container:
    offset, length = struct.unpack(">2I", _read(file, start + 4, 8))
    if not _is_placeholder(length):
        _require(start + offset + length, size)
    return Container("au", plain=True)


def _caf(file: BinaryIO, start: int, size: int) -> Container:
    start += 8
    while start + 12 <= size and (length := struct.unpack(">4xq", _read(file, start, 12))[0]) >= 0:
        start += 12 + length
        _require(start, size)
    return Container("caf")


def _asf(file: BinaryIO, start: int, size: int) -> Container:
    """The audio follows the header. A broadcast leaves its length open, as zero."""
    (header,) = struct.unpack("<Q", _read(file, start + 16, 8))
    (audio,) = struct.unpack("<Q", _read(file, min(start + header, size) + 16, 8))
    _require(start + header + audio, size)
    return Container("asf")


def _sphere(file: BinaryIO, start: int, size: int) -> Container:
    header = _read(file, start, 1024)
    if b"shorten" in header:
        raise BrokenAudioError("it is compressed with Shorten; convert it with sph2pipe")
    length = 1
    for field in (b"sample_count", b"channel_count", b"sample_n_bytes"):
        if found := re.search(field + rb" -\w+ (\d+)", header):
            length *= int(found[1])
    _require(start + 1024 + length, size)
    return Container("nistsphere", plain=True)


_Check = Callable[[BinaryIO, int, int], Container]
_MAGIC: dict[bytes, _Check] = {
    rb"(RIFF|RIFX|RF64)....WAVE": _wav,
    rb"fLaC": _flac,
    rb"OggS": _ogg,
    rb"....(ftyp|moov|mdat)": _mp4,
    rb"\x1a\x45\xdf\xa3": _matroska,
    rb"\xff[\xe2-\xe5\xf2-\xf5\xfa-\xfd]": _mp3,
    rb"\xff[\xf0\xf1\xf8\xf9]": lambda *_: Container("aac"),
    rb"FORM....AIF[FC]": _aiff,
    rb"\.snd": _au,
    rb"NIST_1A": _sphere,
    rb"caff": _caf,
    rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11": _asf,
}
_CONTAINERS = [(re.compile(magic, re.DOTALL), check) for magic, check in _MAGIC.items()]
