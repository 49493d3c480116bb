"""A voice that is raised, quietens or echoes, made from plain speech."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

import numpy as np

from earmark.audio.analysis.pauses import sound_spans
from earmark.audio.clip import Clip
from earmark.audio.dsp import power
from earmark.audio.effects.recipes import Span
from earmark.audio.effects.scenes import Delivered
from earmark.data.sample import Sample
from earmark.errors import UnreadableAudioError
from earmark.suites.stimuli.base import (
    Sources,
    Stimuli,
    UnsuitedError,
    latin_order,
    require_range,
    stimulus,
    utterances,
)

_SHORTEST, _LONGEST = 2.0, 30.0
_EVEN = 4.0
"""The most decibels between an utterance's thirds. A raised voice gains about 16 across them."""
_QUESTION = "Whatever the words are, what happens to the voice in this recording?"
_OPTIONS = {
    "raised": "Raised: it gets louder and louder",
    "quieting": "Quieting: it gets quieter and quieter",
    "echoing": "Echoing: an echo repeats it",
    "steady": "Steady: it keeps one volume and has no echo",
}


@dataclass(frozen=True)
class Delivery(Stimuli):
    """Every delivery of each utterance, with the same words, length, level and options.

    So whatever does not hear the delivery is right exactly once for each utterance.
    """

    roles: ClassVar[tuple[str, ...]] = ("speech",)

    most_utterances: int = 40

    def make(self, sources: Sources, seed: int) -> Iterator[Sample]:
        require_range("most_utterances", [self.most_utterances], 1, math.inf)
        voices = utterances(sources["speech"], seed)
        even = ((voice, clip) for voice in voices if (clip := _even_speech(voice.clips[0])))
        if not (chosen := list(islice(even, self.most_utterances))):
            raise UnsuitedError(
                f"No speech in {voices[0].file} is even enough to be raised or quietened: it must "
                f"last {_SHORTEST:g} to {_LONGEST:g} seconds, and its thirds must be within "
                f"{_EVEN:g} dB of each other."
            )
        for number, (voice, clip) in enumerate(chosen):
            options = [_OPTIONS[name] for name in latin_order(list(_OPTIONS), number, seed)]
            for delivery, answer in _OPTIONS.items():
                yield stimulus(
                    f"{voice.id}/{delivery}",
                    Delivered(clip, delivery),
                    [voice],
                    question=_QUESTION,
                    options=options,
                    answer=answer,
                    delivery=delivery,
                    text=voice.fields.get("text") or "",
                    language=voice.language,
                )


def _even_speech(clip: Clip) -> Clip | None:
    """The speech without the silence around it, if its own level is even. Decodes it."""
    try:
        speech = clip.load()
    except UnreadableAudioError:
        return clip  # So that the run lists it.
    if not (spans := sound_spans(speech)):
        return None
    start, end = spans[0][0], spans[-1][1]
    if not _SHORTEST <= end - start <= _LONGEST:
        return None
    spoken = speech.samples[round(start * speech.rate) : round(end * speech.rate)]
    thirds = [power(third) for third in np.array_split(spoken, 3)]
    return Span(clip, start, end) if max(thirds) <= 10 ** (_EVEN / 10) * min(thirds) else None
