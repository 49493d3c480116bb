"""Decode MP3, M4A, WebM and rarer formats with the FFmpeg libraries inside PyAV.

FFmpeg gets an open file, a list of demuxers and no protocols. So it cannot take a file for a
playlist, or open anything that a file points to.
"""

import threading
from bisect import bisect_right
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import av
import numpy as np

from earmark.audio.clip import Samples, Waveform
from earmark.audio.containers import PROBED, BrokenAudioError, mp3_frame_size
from earmark.audio.folders import HEADERLESS
from earmark.audio.source import Selection, Shape, Source, finite_peak

_RUN_UP = 1.0
"""Seconds decoded before a span, in which a lossy decoder settles."""
_SHORTFALL = 0.25
"""Seconds by which audio may fall short of its header, which counts the encoder's padding."""
_SELF_CONTAINED = (
    "ac3,amr,ape,avi,dss,dts,eac3,flv,ircam,mov,mpc,mpc8,mpeg,mpegts,qcp,rm,tak,tta,voc,w64,wv"
)
"""The further containers that FFmpeg may try. None of them can point to another file."""
_AMR_PAUSE = 6
"""The most bytes in an AMR frame that stands for 20 ms of a pause."""
_indexing = threading.Lock()


@dataclass(frozen=True, slots=True)
class _Index:
    """For a packet in each second or so: its timestamp, and the frame at which its audio ends.

    Timestamps alone would not do. WebM rounds them to milliseconds, and a browser's drift.
    """

    shape: Shape
    stamps: list[int]
    ends: list[int]


def measure(source: Source, demuxer: str) -> Shape:
    """The length, rate and channels, from one pass over the packets."""
    return _index(source, demuxer).shape


def decode(source: Source, demuxer: str, selection: Selection) -> Waveform:
    """The selected audio, as mono at its own rate."""
    index = _index(source, demuxer)
    wanted = selection.frames(index.shape)
    rate = index.shape.rate
    blocks = []
    with closing(_frames(source, demuxer, index, wanted.start)) as frames:
        for position, frame in frames:
            if frame.sample_rate != rate:
                raise BrokenAudioError("its sampling rate changes part of the way through")
            if position + frame.samples > wanted.start:
                selection.check_channel(frame.layout.nb_channels)
                blocks.append(selection.mono(_floats(frame))[max(0, wanted.start - position) :])
            if selection.end is not None and position + frame.samples >= wanted.stop:
                break
    samples = np.concatenate(blocks)[: len(wanted)] if blocks else np.empty(0, np.float32)
    if not len(samples) or len(samples) < len(wanted) - _SHORTFALL * rate:
        raise BrokenAudioError("the file is damaged: some of its audio cannot be decoded")
    if finite_peak(samples) > 1:
        np.clip(samples, -1, 1, out=samples)
    return Waveform(samples, rate)


@contextmanager
def _stream(source: Source, demuxer: str) -> Iterator[Any]:
    options = {"protocol_whitelist": "none", "err_detect": "crccheck"}
    if demuxer == PROBED:
        options["format_whitelist"] = _SELF_CONTAINED
    elif demuxer in ("s16le", "mulaw", "alaw"):
        options["sample_rate"] = str(HEADERLESS[source.suffix][1])
    opened = False
    try:
        with (
            source.open() as file,
            av.open(
                file, "r", demuxer or None, container_options=options, metadata_errors="ignore"
            ) as box,
        ):
            opened = True
            if not box.streams.audio or box.streams.audio[0].codec_context is None:
                raise BrokenAudioError("it has no audio track that can be decoded")
            yield box.streams.audio[0]
    except av.FFmpegError as error:
        if demuxer == PROBED and not opened:
            raise BrokenAudioError("it is not audio in a known format") from None
        raise BrokenAudioError(f"the file is truncated or damaged ({error.strerror})") from None


def _index(source: Source, demuxer: str) -> _Index:
    if isinstance(source.content, bytes):
        return _scan(source, demuxer)
    with _indexing:
        return _scan_once(source, demuxer)


def _scan(source: Source, demuxer: str) -> _Index:
    """Count every packet's frames. Only the first and last are decoded, if the codec allows."""
    stamps: list[int] = []
    ends: list[int] = []
    total = latest = 0
    with _stream(source, demuxer) as stream:
        codec = stream.codec_context
        for packet, last in _packets(stream):
            started = total > codec.sample_rate // 4
            known = _length(packet, stream) if started and not last else None
            total += known or sum(frame.samples for frame in _decode(packet))
            if last:
                total += sum(frame.samples for frame in codec.decode(None))
            # A mark is found again by its timestamp, which must be later than all before it.
            if packet.pts is not None and packet.pts > latest:
                latest = packet.pts
                if started and not last and (not ends or total - ends[-1] >= codec.sample_rate):
                    stamps.append(packet.pts)
                    ends.append(total)
        if not total:
            raise BrokenAudioError("it holds no audio")
        shape = Shape(total, codec.sample_rate, codec.layout.nb_channels)
        # Other containers' durations are guesses, and `containers` has checked their bytes.
        if demuxer in ("flac", "ogg") and stream.duration:
            promised = float(stream.duration * stream.time_base)
            if total / shape.rate < promised - _SHORTFALL:
                raise BrokenAudioError(
                    f"the file is truncated or damaged: it has {total / shape.rate:.2f} s "
                    f"of {promised:.2f} s"
                )
    return _Index(shape, stamps, ends)


_scan_once = lru_cache(maxsize=256)(_scan)


def _packets(stream: Any) -> Iterator[tuple[Any, bool]]:
    """Each packet that holds audio, and whether it is the last."""
    held = None
    mp3 = stream.container.format.name == "mp3"
    for packet in stream.container.demux(stream):
        if packet.size and not (mp3 and _is_tag(bytes(packet))):
            if held is not None:
                yield held, False
            held = packet
    if held is not None:
        if mp3 and held.size < mp3_frame_size(bytes(held)):
            raise BrokenAudioError("the file is truncated: it ends inside an MP3 frame")
        yield held, True


def _is_tag(packet: bytes) -> bool:
    """Tags and padding follow MP3 audio, and lie between files that were joined."""
    padding = len(packet) < 4096 and not packet[0] and not any(packet)
    return padding or packet.startswith((b"ID3", b"TAG", b"APETAGEX", b"LYRICS"))


def _length(packet: Any, stream: Any) -> int | None:
    """A packet's frames, where they can be known without decoding it."""
    codec = stream.codec_context
    if codec.name in ("opus", "libopus"):
        # RFC 6716, section 3.1: the first byte gives the size of the frames and their number.
        head = bytes(packet)[:2].ljust(2, b"\0")
        config, code = head[0] >> 3, head[0] & 3
        silk, hybrid = (480, 960, 1920, 2880)[config % 4], 480 << config % 2
        size = silk if config < 12 else hybrid if config < 16 else 120 << config % 4
        return size * (1, 2, 2, head[1] & 63)[code]
    return codec.frame_size if codec.name.startswith(("mp3", "aac")) else None


def _frames(
    source: Source, demuxer: str, index: _Index, start: int
) -> Generator[tuple[int, Any], None, None]:
    """Decoded frames with their positions, from shortly before `start` if the file can seek."""
    mark = bisect_right(index.ends, start - _RUN_UP * index.shape.rate) - 1
    # Ogg comes here when streams were joined, and FFmpeg cannot seek across the joins.
    if mark > 0 and demuxer != "ogg":
        with _stream(source, demuxer) as stream:
            if _seek(stream, index.stamps[mark - 1], index.stamps[mark]):
                yield from _decoded(stream, index.ends[mark])
                return
    with _stream(source, demuxer) as stream:
        yield from _decoded(stream, 0)


def _seek(stream: Any, earlier: int, stamp: int) -> bool:
    """Go to just after the packet with this timestamp. False if the demuxer overshoots it."""
    try:
        stream.container.seek(earlier, stream=stream)
        for packet in stream.container.demux(stream):
            if packet.pts is not None and packet.pts >= stamp:
                _decode(packet)
                return bool(packet.pts == stamp)
    except av.FFmpegError:
        pass
    return False


def _decoded(stream: Any, position: int) -> Iterator[tuple[int, Any]]:
    for packet, last in _packets(stream):
        for frame in _decode(packet) + (stream.codec_context.decode(None) if last else []):
            yield position, frame
            position += frame.samples


def _decode(packet: Any) -> list[Any]:
    """Phones send no speech frames in a pause, and FFmpeg's AMR decoder fails on what they send."""
    if packet.size > _AMR_PAUSE or packet.stream.codec_context.name != "amrnb":
        return list(packet.decode())
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 160), np.float32), "fltp", "mono")
    frame.sample_rate = 8000
    return [frame]


def _floats(frame: Any) -> Samples:
    """A frame as an array of shape (channels, frames), between -1 and 1."""
    block = frame.to_ndarray()
    if not frame.format.is_planar:
        block = block.reshape(frame.samples, -1).T
    if block.dtype.kind == "f":
        return np.asarray(block, np.float32)
    half = np.float32(2 ** (8 * block.itemsize - 1))
    scaled: Samples = block.astype(np.float32) / half
    return scaled - 1 if block.dtype.kind == "u" else scaled
