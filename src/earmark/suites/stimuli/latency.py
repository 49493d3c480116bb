"""Speech of set lengths, crossed with set lengths of reply."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice, product
from typing import ClassVar

from earmark.audio.effects.recipes import Joined, Span
from earmark.data.sample import Sample
from earmark.errors import UnreadableAudioError
from earmark.hashing import draw
from earmark.suites.stimuli.base import Sources, Stimuli, require_range, stimulus, utterances

_GAP = 0.3


@dataclass(frozen=True)
class Lengths(Stimuli):
    """No two items share their audio, so that no cache, ours or a service's, can answer one."""

    roles: ClassVar[tuple[str, ...]] = ("speech",)

    clip_seconds: list[float] = field(default_factory=lambda: [2, 5, 12, 28])
    reply_words: list[int] = field(default_factory=lambda: [5, 30, 100])
    repeats: int = 3

    def make(self, sources: Sources, seed: int) -> Iterator[Sample]:
        require_range("clip_seconds", self.clip_seconds, 0.5, 3600)
        require_range("reply_words", self.reply_words, 1, 10_000)
        require_range("repeats", [self.repeats], 1, 1000)
        voices = utterances(sources["speech"], seed)
        cells = list(product(sorted(set(self.clip_seconds)), sorted(set(self.reply_words))))
        for repeat in range(1, self.repeats + 1):
            # Shuffled, so that a service's slow minute does not fall on one length.
            lots = {draw("latency", seed, repeat, float(s), w): (s, w) for s, w in cells}
            for lot, (seconds, words) in sorted(lots.items()):
                start = lot // len(voices) % 4000 / 16_000
                used = _enough(voices, lot % len(voices), start + seconds)
                speech = Joined(tuple(voice.clips[0] for voice in used), _GAP)
                yield stimulus(
                    f"{seconds:g}s/{words}w/{repeat}",
                    Span(speech, start, start + seconds),
                    used,
                    clip_seconds=seconds,
                    reply_words=words,
                    language=used[0].language,
                )


def _enough(voices: Sequence[Sample], first: int, seconds: float) -> list[Sample]:
    """Utterances from `first` on, until they last long enough."""
    used, total = [], -_GAP
    for voice in islice(cycle(voices), first, None):
        used.append(voice)
        try:
            total += voice.clips[0].seconds() + _GAP
        except UnreadableAudioError:
            break  # The item is unreadable too, and the run lists it.
        if total >= seconds:
            break
    return used
