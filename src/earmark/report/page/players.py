"""The audio that the page carries: what the systems heard, compressed, within a budget."""

import base64
from collections.abc import Callable

from earmark.audio.clip import Clip
from earmark.audio.codecs.encode import encode
from earmark.data.sample import Sample
from earmark.data.samples import ids
from earmark.errors import UnreadableAudioError
from earmark.hashing import digest
from earmark.runner.record import Trial
from earmark.tasks.part import Part

AUDIO_BUDGET = 8_000_000
_BITRATE = 32_000
LONG_BUDGET, _LONG_BITRATE = 10_000_000, 16_000
"""Recordings that would take over a third of the first budget have this one, at a lower quality."""
_RATE = 16_000
_MOST_MISSES = 200
"""After this many clips have failed to fit or to load, no more are tried."""


class Players:
    """Collects the recordings that the page embeds."""

    def __init__(self, with_audio: Callable[[Trial], Part | None]) -> None:
        self.recordings: list[str] = []
        """MP3 in base 64, which every browser plays."""
        self.changed = 0
        """Samples whose audio is gone, or is no longer what the systems heard."""
        self._with_audio = with_audio
        self._parts: dict[str, Part | None] = {}
        self._places: dict[str, dict[str, int]] = {}
        self._numbers: dict[str, int] = {}
        self._room = {_BITRATE: AUDIO_BUDGET, _LONG_BITRATE: LONG_BUDGET}
        self._misses = 0

    def add(self, trial: Trial, condition: str, index: int) -> list[int]:
        """Embed a sample's clips, and return their places in `recordings`.

        The list is empty if the audio is gone, has changed, or does not fit the budget.
        """
        audio_hash = trial.audio[condition][index].decode() if trial.audio else ""
        if self._misses > _MOST_MISSES or (trial.audio and not audio_hash):
            return []
        try:
            clips = self._clips(trial, condition, index)
            if audio_hash and digest([clip.digest() for clip in clips]) != audio_hash:
                self.changed += 1
                return []
            new = {clip.digest(): clip for clip in clips if clip.digest() not in self._numbers}
            seconds = sum(clip.seconds() for clip in new.values())
            bitrate = _BITRATE if _size(seconds, _BITRATE) <= AUDIO_BUDGET / 3 else _LONG_BITRATE
            if _size(seconds, bitrate) > self._room[bitrate]:
                self._misses += 1
                return []
            for name, clip in new.items():
                self._embed(name, clip, bitrate)
            return [self._numbers[clip.digest()] for clip in clips]
        except UnreadableAudioError:
            self.changed += 1
            self._misses += 1
            return []

    def _clips(self, trial: Trial, condition: str, index: int) -> list[Clip]:
        if trial.part.name not in self._parts:
            self._parts[trial.part.name] = self._with_audio(trial)
        part, name = self._parts[trial.part.name], trial.part.samples[index].id
        if part is None or (sample := self._find(part, name, index)) is None:
            return []
        changes = [change for change in part.conditions if change.name == condition]
        return [change.apply(clip, name) for change in changes for clip in sample.clips]

    def _find(self, part: Part, name: str, index: int) -> Sample | None:
        """The sample with that id. It is at `index` unless the data was edited since the run."""
        if index < len(part.samples) and (sample := part.samples[index]).id == name:
            return sample
        if part.name not in self._places:
            self._places[part.name] = {key: place for place, key in enumerate(ids(part.samples))}
        place = self._places[part.name].get(name)
        return None if place is None else part.samples[place]

    def _embed(self, name: str, clip: Clip, bitrate: int) -> None:
        waveform = clip.load()
        compressed = encode(waveform.at(min(waveform.rate, _RATE)), "mp3", bitrate=bitrate)
        self._numbers[name] = len(self.recordings)
        self.recordings.append(base64.b64encode(compressed).decode())
        self._room[bitrate] -= len(self.recordings[-1])


def _size(seconds: float, bitrate: int) -> float:
    """The bytes that so much audio takes in base 64."""
    return seconds * bitrate / 8 * 4 / 3
