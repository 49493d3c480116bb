"""Takes the pieces of one clip through the model, until all of its speech has been heard."""

import asyncio
from dataclasses import dataclass, replace
from itertools import pairwise

from earmark.audio.analysis.pauses import sound_spans
from earmark.audio.clip import Samples, Waveform
from earmark.audio.files import WaveClip
from earmark.audio.split import quietest
from earmark.systems.base import AnySystem, Finish, Reply, Request
from earmark.systems.composites.pieces import AudioPiece, cut, joined
from earmark.systems.whisper.batcher import Batcher
from earmark.systems.whisper.features import RATE, Features
from earmark.systems.whisper.model import Decoding, Transcript, Window
from earmark.systems.whisper.words import timed_words
from earmark.text.replies.outcome import is_loop
from earmark.text.segment import Segment

_SHORTEST_HALVED = 8.0
_UNHEARD = 2.0
"""Seconds of sound between two tokens that are more than one word could fill."""
_FEWEST_FOUND = 4
"""Tokens that a second try must add. Fewer are what Whisper makes of a noise: "Thank you."."""


@dataclass(frozen=True, slots=True)
class _Heard:
    transcript: Transcript
    words: tuple[Segment, ...]
    """Empty unless they were asked for. Their times are in the audio that was handed over."""


class Listener:
    """The pieces are decoded side by side. With `retries`, skipped speech is heard again."""

    def __init__(
        self, batcher: Batcher, request: Request, decoding: Decoding, *, retries: bool
    ) -> None:
        self.latency = 0.0
        self._retries, self._word_times = retries, request.word_times
        self._batcher, self._alone, self._decoding = batcher, request.timed, decoding
        self._language = batcher.model.vocabulary.language(request.language)
        self._context = batcher.model.vocabulary.context(request.keywords)
        self._detecting = asyncio.Lock()

    async def call(self, _: AnySystem, request: Request) -> Reply:
        """The reply for one piece of the clip."""
        samples, heard = request.clips[0].load().samples, None
        # The first words decide the language of the rest. A ring tone or music does not.
        async with self._detecting:
            if self._language is None:
                heard = await self._piece(samples)
        if heard is None:
            heard = await self._piece(samples)
        parts = [part.transcript for part in heard]
        finish: Finish = "cut_short" if any(part.cut_short for part in parts) else "stop"
        words = tuple(word for part in heard for word in part.words)
        return Reply(joined([part.text for part in parts]), finish, segments=words)

    async def _transcribe(self, todo: list[AudioPiece]) -> list[_Heard]:
        heard: list[_Heard] = []
        while todo and self._language is None:
            heard += await self._placed(todo[0])
            todo = todo[1:]
        for parts in await asyncio.gather(*map(self._placed, todo)):
            heard += parts
        return heard

    async def _placed(self, piece: AudioPiece) -> list[_Heard]:
        parts = await self._piece(piece.clip.load().samples)
        return [replace(part, words=tuple(map(piece.place, part.words))) for part in parts]

    async def _piece(self, samples: Samples) -> list[_Heard]:
        features = await asyncio.to_thread(Features.of, samples, self._batcher.model.bands)
        window = Window(features, self._language, self._context, self._decoding)
        heard = await self._batcher.transcribe(window, alone=self._alone)
        self.latency += heard.latency
        if heard.text:
            self._language = heard.language
        if heard.cut_short and features.seconds > _SHORTEST_HALVED and not is_loop(heard.text):
            # Real words filled the decoder, as they can in Thai or Tamil.
            return await self._transcribe(cut(_clip(samples), features.seconds * 0.6, True))
        whole = [_Heard(heard, self._words(samples, heard))]
        if not self._retries or heard.failed or (edge := _unheard(samples, heard)) is None:
            return whole
        # Whisper may skip speech or stop early, often at a new voice. It does not skip a start.
        halves = [
            AudioPiece(_clip(samples[:edge]), 0.0),
            AudioPiece(_clip(samples[edge:]), edge / RATE),
        ]
        again = await self._transcribe(halves)
        parts = [part.transcript for part in again]
        found = sum(len(part.tokens) for part in parts if part.text) - len(heard.tokens)
        sound = not any(part.failed or part.cut_short for part in parts)
        return again if sound and found >= _FEWEST_FOUND else whole

    def _words(self, samples: Samples, heard: Transcript) -> tuple[Segment, ...]:
        if not (self._word_times and heard.text and heard.times):
            return ()
        tokens = self._batcher.model.vocabulary.timed(heard.tokens, heard.times)
        return tuple(timed_words(tokens, Waveform(samples, RATE)))


def _clip(samples: Samples) -> WaveClip:
    return WaveClip(Waveform(samples, RATE))


def _unheard(samples: Samples, heard: Transcript) -> int | None:
    """Where to cut a piece that has a stretch of sound with no words. None if it has none."""
    if not heard.text or not heard.times:
        return None
    waveform = Waveform(samples, RATE)
    spans = sound_spans(waveform)
    for first, last in pairwise([0.0, *heard.times, waveform.seconds]):
        if sum(max(0.0, min(end, last) - max(start, first)) for start, end in spans) > _UNHEARD:
            # The cut is in the pause at its start or, if nothing comes before it, at its end.
            near = first + 0.5 if first > _UNHEARD / 2 else last - 0.5
            before, after = (round((near + step) * RATE) for step in (-0.5, 0.5))
            edge = quietest(waveform, before, after)
            return edge if RATE <= edge <= len(samples) - RATE else None
    return None
