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
from itertools import chain
from typing import Any, NamedTuple

import av
import numpy as np

from earmark.audio.clip import Samples, Waveform
from earmark.audio.codecs.containers import PROBED, BrokenAudioError, NoSamplesError, mp3_frame_size
from earmark.audio.codecs.packets import PacketTable
from earmark.audio.codecs.source import EncodedAudio, Selection, Shape, finite_peak
from earmark.audio.folders import HEADERLESS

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
_STANDALONE = frozenset(
    "aac ac3 alac amrnb amrwb eac3 flac g722 gsm mp2 mp3float opus vorbis".split()
)
"""The decoders that need nothing from a container but a rate, a layout and its extra data."""
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)
"""Before version 19, which has no such option, PyAV fails on a title that is not UTF-8."""
_indexing = threading.Lock()


class _SeekPoint(NamedTuple):
    """A packet from which decoding can start.

    Timestamps alone would not do. WebM rounds them, and in a browser's recording they drift.
    """

    number: int
    stamp: int
    end: int
    """The frame at which its audio ends."""


class _Codec(NamedTuple):
    """What it takes to make a stream's decoder again."""

    name: str
    rate: int
    layout: Any
    extradata: bytes | None

    def decoder(self) -> Any:
        decoder: Any = av.CodecContext.create(self.name, "r")
        decoder.sample_rate, decoder.layout = self.rate, self.layout
        decoder.extradata = self.extradata
        return decoder


@dataclass(frozen=True, slots=True)
class _PacketIndex:
    """What one pass over a file's packets found."""

    shape: Shape
    codec: _Codec
    marks: list[_SeekPoint]
    """There is about one for each second of audio."""
    table: PacketTable | None
    """None for a small file, and where only the demuxer can give the packets."""


def measure(source: EncodedAudio, demuxer: str) -> Shape:
    """The length, rate and channels, from one pass over the packets."""
    return _index(source, demuxer).shape


def decode(source: EncodedAudio, demuxer: str, selection: Selection) -> Waveform:
    """The selected audio, as mono at its own rate."""
    index = _index(source, demuxer)
    wanted = selection.frames(index.shape)
    rate = index.shape.rate
    samples, filled = np.empty(len(wanted), np.float32), 0
    with closing(_frames(source, demuxer, index, wanted.start)) as frames:
        for position, frame in frames:
            if frame.sample_rate != rate:
                raise BrokenAudioError("its sampling rate changes part of the way through")
            if position + frame.samples > wanted.start:
                selection.check_channel(frame.layout.nb_channels)
                block = selection.mono(_floats(frame))[max(0, wanted.start - position) :]
                block = block[: len(samples) - filled]
                samples[filled : filled + len(block)] = block
                filled += len(block)
            if selection.end is not None and position + frame.samples >= wanted.stop:
                break
    samples = samples[:filled]
    if not len(samples) or len(samples) < len(wanted) - _SHORTFALL * rate:
        raise BrokenAudioError("the file is damaged: some of its audio cannot be decoded")
    if finite_peak(samples) > 1:
        np.clip(samples, -1, 1, out=samples)
    return Waveform(samples, rate)


@contextmanager
def _stream(source: EncodedAudio, demuxer: str) -> Iterator[Any]:
    options = {"protocol_whitelist": "none", "err_detect": "crccheck"}
    if demuxer == PROBED:
        options["format_whitelist"] = _SELF_CONTAINED
    elif demuxer in ("s16le", "mulaw", "alaw"):
        options["sample_rate"] = str(HEADERLESS[source.suffix][1])
    opened = False
    try:
        with (
            source.open() as file,
            av.open(file, "r", demuxer or None, container_options=options, **_ANY_TAGS) as box,
        ):
            opened = True
            if not box.streams.audio or box.streams.audio[0].codec_context is None:
                raise BrokenAudioError("it has no audio track that can be decoded")
            yield box.streams.audio[0]
    except av.FFmpegError as error:
        if demuxer == PROBED and not opened:
            raise BrokenAudioError("it is not audio in a known format") from None
        raise _damaged(error) from None


def _damaged(error: av.FFmpegError) -> BrokenAudioError:
    return BrokenAudioError(f"the file is truncated or damaged ({error.strerror})")


def _index(source: EncodedAudio, demuxer: str) -> _PacketIndex:
    if isinstance(source.content, bytes):
        return _scan(source, demuxer)
    with _indexing:
        return _scan_once(source, demuxer)


def _scan(source: EncodedAudio, demuxer: str) -> _PacketIndex:
    """Count every packet's frames. Only the first and last are decoded, if the codec allows."""
    marks: list[_SeekPoint] = []
    total = latest = 0
    with _stream(source, demuxer) as stream, source.open() as file:
        codec = stream.codec_context
        settings = _Codec(codec.name, codec.sample_rate, codec.layout, codec.extradata)
        standalone = codec.name in _STANDALONE and demuxer != "ogg"
        table = PacketTable() if standalone and source.is_large_file else None
        counted: tuple[Any, int] | None = None
        for number, (packet, last) in enumerate(_packets(stream)):
            started = total > codec.sample_rate // 4
            if last and counted and demuxer == "mp3":
                # The encoder's padding, which the decoder drops, may fill more than one packet.
                total += _count(_decode(codec, counted[0])) - counted[1]
            known = _length(packet, stream) if started and not last else None
            counted = (packet, known) if known else None
            total += known or _count(_decode(codec, packet))
            if last:
                total += _count(codec.decode(None))
            if table is not None:
                edited_out = started and not last and packet.is_discard
                if edited_out or not table.add(file, packet.pos, bytes(packet)):
                    table = None
            # A mark is found again by its timestamp, which must be later than all before it.
            if packet.pts is not None and packet.pts > latest:
                latest = packet.pts
                due = not marks or total - marks[-1].end >= codec.sample_rate
                if started and not last and due:
                    marks.append(_SeekPoint(number, packet.pts, total))
        if not total:
            raise NoSamplesError("it holds no audio")
        shape = Shape(total, codec.sample_rate, codec.layout.nb_channels)
        # Other containers' durations are guesses, and `containers` has checked their bytes.
        if demuxer in ("flac", "ogg") and stream.duration:
            promised = float(stream.duration * stream.time_base)
            if total / shape.rate < promised - _SHORTFALL:
                raise BrokenAudioError(
                    f"the file is truncated or damaged: it has {total / shape.rate:.2f} s "
                    f"of {promised:.2f} s"
                )
    return _PacketIndex(shape, settings, marks, table)


_scan_once = lru_cache(maxsize=256)(_scan)


def _count(frames: list[Any]) -> int:
    return sum(frame.samples for frame in frames)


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
    source: EncodedAudio, demuxer: str, index: _PacketIndex, start: int
) -> Generator[tuple[int, Any], None, None]:
    """Decoded frames with their positions, from shortly before `start` if the file can seek."""
    marks = index.marks
    at = bisect_right(marks, start - _RUN_UP * index.shape.rate, key=lambda mark: mark.end) - 1
    # Ogg comes here when streams were joined, and FFmpeg cannot seek across the joins.
    if at > 0 and demuxer != "ogg":
        if index.table is not None:
            yield from _from_table(source, index.table, index.codec.decoder(), marks[at])
            return
        with _stream(source, demuxer) as stream:
            if _seek(stream, marks[at - 1].stamp, marks[at].stamp):
                yield from _decoded(stream.codec_context, _packets_of(stream), marks[at].end)
                return
    with _stream(source, demuxer) as stream:
        yield from _decoded(stream.codec_context, _packets_of(stream), 0)


def _from_table(
    source: EncodedAudio, table: PacketTable, codec: Any, mark: _SeekPoint
) -> Iterator[tuple[int, Any]]:
    """Decoded frames from just after the mark, at a cost that the file's length does not change."""
    with source.open() as file:
        packets = map(_packet, table.read(file, mark.number))
        try:
            _decode(codec, next(packets))
            yield from _decoded(codec, packets, mark.end)
        except av.FFmpegError as error:
            raise _damaged(error) from None


def _packet(content: bytes) -> Any:
    """A packet in FFmpeg's own memory, which has the padding that decoders read into."""
    packet = av.Packet(len(content))
    packet.update(content)
    return packet


def _seek(stream: Any, earlier: int, stamp: int) -> bool:
    """Go to just after the packet with this timestamp. False if the demuxer overshoots it."""
    try:
        stream.container.seek(earlier, stream=stream)
        for packet in stream.container.demux(stream):
            if packet.pts is not None and packet.pts >= stamp:
                _decode(stream.codec_context, packet)
                return bool(packet.pts == stamp)
    except av.FFmpegError:
        pass
    return False


def _packets_of(stream: Any) -> Iterator[Any]:
    return (packet for packet, _ in _packets(stream))


def _decoded(codec: Any, packets: Iterator[Any], position: int) -> Iterator[tuple[int, Any]]:
    # None asks the decoder for what it still holds.
    for packet in chain(packets, [None]):
        for frame in _decode(codec, packet):
            yield position, frame
            position += frame.samples


def _decode(codec: Any, packet: Any) -> list[Any]:
    """A packet's frames. An AMR pause becomes silence here, since FFmpeg's decoder fails on it."""
    if packet is None or packet.size > _AMR_PAUSE or codec.name != "amrnb":
        return list(codec.decode(packet))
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
