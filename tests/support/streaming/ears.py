"""What listens behind a stand-in: a recogniser of synthetic tones, or PocketSphinx."""

from typing import NamedTuple

import numpy as np

from tests.support.streaming.tones import STALL, word_at


class Word(NamedTuple):
    text: str
    start: float
    end: float


class Heard(NamedTuple):
    """A recogniser's news. `end` is "silence", "forced" or "closed" if the turn is over."""

    settled: list[Word]
    """More words that will not change."""
    unsettled: list[Word]
    end: str | None = None


class ToneEars:
    """Each burst of sound is a word, which its pitch names. `silence` of quiet ends a turn.

    The first two words of a turn settle when the third is heard. After the word `STALL` it ends no
    turn, even if it is told to, until the stream is closed.
    """

    def __init__(self, rate, silence):
        self.rate, self.silence, self.frame = rate, silence, rate // 100
        self.rest, self.frames, self.burst = b"", 0, []
        self.words, self.stalled = [], False

    def feed(self, pcm):
        pcm = self.rest + pcm
        whole = len(pcm) - len(pcm) % (2 * self.frame)
        self.rest, news = pcm[whole:], []
        frames = np.frombuffer(pcm[:whole], "<i2").reshape(-1, self.frame)
        for frame, level in zip(frames, np.abs(frames).sum(axis=1).tolist(), strict=True):
            self.frames += 1
            if level > 2000 * self.frame:
                self.burst.append(frame)
            elif self.burst:
                news.append(self._word())
            elif self._is_quiet():
                news.append(self.end("silence"))
        return news

    def end(self, cause):
        if self.stalled and cause != "closed":
            return None
        words, self.words = self.words, []
        return Heard(words, [], cause)

    def _is_quiet(self):
        if self.stalled or self.silence is None or not self.words:
            return False
        return self.frames / 100 >= self.words[-1].end + self.silence - 1e-6

    def _word(self):
        signs, end = np.signbit(np.concatenate(self.burst)), (self.frames - 1) / 100
        seconds, self.burst = len(signs) / self.rate, []
        text = word_at(np.count_nonzero(signs[1:] != signs[:-1]) / 2 / seconds)
        self.stalled |= text == STALL
        self.words.append(Word(text, round(end - seconds, 2), end))
        settled = self.words[:2] if len(self.words) == 3 else []
        del self.words[: len(settled)]
        return Heard(settled, list(self.words))


class SphinxEars:
    """PocketSphinx and its own endpointer, at 16 kHz. A new decoder repeats exactly."""

    def __init__(self, rate, silence):
        from pocketsphinx import Decoder, Endpointer

        self.decoder = Decoder(
            samprate=rate, fwdflat=False, bestpath=False, maxhmmpf=3000, loglevel="FATAL"
        )
        self.endpointer = Endpointer(window=silence, sample_rate=rate)
        self.rest, self.start, self.shown = b"", None, []

    def feed(self, pcm):
        self.rest, size, news = self.rest + pcm, self.endpointer.frame_bytes, []
        while len(self.rest) >= size:
            frame, self.rest = self.rest[:size], self.rest[size:]
            if (speech := self.endpointer.process(frame)) is None:
                continue
            if self.start is None:
                self.start = self.endpointer.speech_start
                self.decoder.start_utt()
            self.decoder.process_raw(speech)
            if not self.endpointer.in_speech:
                news.append(self.end("silence"))
            elif (words := self._words()) != self.shown:
                self.shown = words
                news.append(Heard([], words))
        return news

    def end(self, cause):
        if self.start is None:
            return Heard([], [], cause)
        self.decoder.end_utt()
        words, self.start, self.shown = self._words(), None, []
        return Heard(words, [], cause)

    def _words(self):
        return [
            Word(
                part.word.partition("(")[0],
                self.start + part.start_frame / 100,
                self.start + part.end_frame / 100,
            )
            for part in self.decoder.seg() or ()
            if part.word[0] not in "<["
        ]
