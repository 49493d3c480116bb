"""Long audio, transcribed in pieces by a system that hears a limited window."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from earmark.audio.clip import Cached, Clip, Waveform
from earmark.audio.effects.recipes import Span
from earmark.audio.files import WaveClip
from earmark.audio.split import split
from earmark.systems.base import (
    Call,
    Composite,
    Event,
    Finish,
    Reply,
    Request,
    System,
    gather_replies,
    with_clips,
)
from earmark.text.replies.outcome import visible
from earmark.text.segment import Segment
from earmark.text.transcripts.dialogue import read_turns

_FRAME = 0.02
_LONGEST_SILENCE = 0.6
_SILENCE = 1e-3
"""60 dB below the loudest frame."""

Timeline = tuple[NDArray[np.floating], NDArray[np.floating]]
"""Where dead air was left out: times in the shortened audio, and the same moments in the clip."""


@dataclass(frozen=True, slots=True)
class AudioPiece:
    clip: Clip
    offset: float
    """Where it starts in the audio that was cut."""
    timeline: Timeline | None = None

    def time(self, seconds: float | None) -> float | None:
        """A time in the piece, as a time in the whole clip."""
        if seconds is None:
            return None
        time = self.offset + seconds
        return round(float(np.interp(time, *self.timeline) if self.timeline else time), 6)

    def place(self, segment: Segment) -> Segment:
        """A segment of the piece, with its times in the whole clip."""
        start, end = segment.start, segment.end
        if self.timeline and start is not None and end is not None:
            start, end = self._on_one_side(start, end, self.timeline)
        return replace(segment, start=self.time(start), end=self.time(end))

    def _on_one_side(self, start: float, end: float, timeline: Timeline) -> tuple[float, float]:
        """A word that reaches across dead air is put on the side that has more of it."""
        first, last = np.searchsorted(timeline[0], (self.offset + start, self.offset + end))
        short, whole = (times[max(first - 1, 0) : last + 1] for times in timeline)
        # The step before a gap is stretched across it, so it belongs to neither side.
        gaps = np.flatnonzero(np.diff(whole - short) > _FRAME / 2)
        starts = np.maximum(np.append(0.0, short[gaps + 1] - self.offset), start)
        ends = np.minimum(np.append(short[gaps] - self.offset, np.inf), end)
        side = np.argmax(ends - starts)
        return float(starts[side]), float(max(starts[side], ends[side]))


class InPieces(Composite):
    """Cuts a clip in its pauses, has each piece transcribed, and joins the replies.

    The segments of the joined reply say where in the clip each piece's words belong.
    """

    def __init__(self, system: System, longest: float, *, skip_dead_air: bool = False) -> None:
        self.system, self.longest, self.skip_dead_air = system, longest, skip_dead_air

    @property
    def parts(self) -> tuple[System]:
        return (self.system,)

    async def compose(self, request: Request, call: Call) -> Reply:
        pieces = await asyncio.to_thread(cut, request.clips[0], self.longest, self.skip_dead_air)
        replies = await gather_replies(
            call(self.system, with_clips(request, piece.clip)) for piece in pieces
        )
        if len(pieces) == 1 and pieces[0].clip is request.clips[0]:
            return replies[0]
        return Reply(
            joined([reply.text for reply in replies]),
            joined_finish(replies),
            next((reply.model for reply in replies), None),
            latency=sum(reply.latency or 0.0 for reply in replies),
            seconds=sum(reply.seconds for reply in replies),
            segments=tuple(_segments(pieces, replies, request)),
            events=tuple(_events(pieces, replies)),
            extra={"pieces": extras} if any(extras := [reply.extra for reply in replies]) else {},
        )


def needs_pieces(system: System, request: Request, seconds: float) -> bool:
    """Whether so much audio is too long for one request. A piece may be over by a rounding."""
    whole = request.transcription and not request.live
    return whole and seconds > (system.longest_for(request) or math.inf) + 1e-6


def cut(clip: Clip, longest: float, skip_dead_air: bool) -> list[AudioPiece]:
    """Pieces of at most `longest` seconds. Audio that fits is left as it is.

    Local models invent words in a window that is mostly silent, and stop at a long gap. For them,
    `skip_dead_air` shortens the silences first, and nothing but silence gives no piece.
    """
    if clip.seconds() <= longest:
        return [AudioPiece(clip, 0.0)] if clip.seconds() else []
    timeline = None
    if skip_dead_air:
        if not clip.load().samples.any():
            return []
        shortened, timeline = _shortened(clip.load())
        clip = WaveClip(shortened)
    pieces = [
        AudioPiece(Cached(span), span.start if isinstance(span, Span) else 0.0, timeline)
        for span in split(clip, longest)
    ]
    for piece in () if skip_dead_air else pieces:
        piece.clip.digest()  # For its key, which must not be worked out on the event loop.
    return pieces


def resampled(request: Request, rate: int) -> Request:
    """The request with its audio at a model's own rate. Resampling comes before cutting."""
    return with_clips(request, lambda clip: WaveClip(clip.load().at(rate)))


def joined_finish(replies: Sequence[Reply]) -> Finish:
    """How the whole ended: as the first of its pieces that did not simply stop."""
    return next((reply.finish for reply in replies if reply.finish != "stop"), "stop")


def joined(texts: Sequence[str]) -> str:
    """The pieces' transcripts as one."""
    return " ".join(stripped for text in texts if (stripped := text.strip()))


def _segments(
    pieces: Sequence[AudioPiece], replies: Sequence[Reply], request: Request
) -> Iterator[Segment]:
    for number, (piece, reply) in enumerate(zip(pieces, replies, strict=True), 1):
        # A chat model names its speakers in its text, where "Speaker 1" would pass for one person.
        own = reply.segments or (read_turns(visible(reply.text)) if request.speakers else ())
        yield from (_placed(segment, piece, number) for segment in own)
        if own:
            continue
        if not (request.word_times or request.speakers):
            yield Segment(reply.text.strip(), piece.time(0.0), piece.time(piece.clip.seconds()))
        elif reply.text.strip():
            # It gets no times. They would be scored, and they are earmark's, not the system's.
            yield Segment(visible(reply.text).strip())


def _events(pieces: Sequence[AudioPiece], replies: Sequence[Reply]) -> Iterator[Event]:
    """Timed as the joined latency is: as if each piece's call began when the last had ended."""
    began = 0.0
    for number, (piece, reply) in enumerate(zip(pieces, replies, strict=True), 1):
        for event in reply.events:
            segments = tuple(_placed(segment, piece, number) for segment in event.segments)
            yield replace(event, time=began + event.time, segments=segments)
        began += reply.latency or 0.0


def _placed(segment: Segment, piece: AudioPiece, number: int) -> Segment:
    # A system names its speakers afresh in each piece, so equal names prove nothing.
    speaker = None if segment.speaker is None else f"{number}:{segment.speaker}"
    return replace(piece.place(segment), speaker=speaker)


def _shortened(waveform: Waveform) -> tuple[Waveform, Timeline | None]:
    samples, size = waveform.samples, round(_FRAME * waveform.rate)
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    energy = np.einsum("ij,ij->i", frames, frames)
    sound = energy > energy.max() * _SILENCE**2
    margin = round(_LONGEST_SILENCE / _FRAME / 2)
    near_sound = np.convolve(sound, np.ones(2 * margin + 1), "same") > 0
    if near_sound.all():
        return waveform, None
    kept, step = np.flatnonzero(near_sound), size / waveform.rate
    edges = np.append(kept, kept[-1] + 1)
    timeline = np.arange(len(edges)) * step, edges * step
    return Waveform(frames[near_sound].ravel(), waveform.rate), timeline
