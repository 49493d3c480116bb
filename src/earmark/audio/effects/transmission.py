"""What a voice goes through on its way: a room, a telephone line, a network."""

import io
import math
from dataclasses import dataclass

import numpy as np

from earmark.audio.clip import Samples, Waveform
from earmark.audio.codecs.encode import pcm16_blocks
from earmark.audio.dsp import convolve, generator, power, unclipped
from earmark.audio.effects.recipes import Effect
from earmark.hashing import draw

_LINE_RATE = 8000
_PACKET = 0.02


@dataclass(frozen=True)
class Telephone(Effect):
    """A narrow-band line: 300 to 3,400 Hz, 8 kHz, G.711 mu-law."""

    def load(self) -> Waveform:
        import soundfile

        samples = self.clip.load().at(_LINE_RATE).samples
        # The filter halves the amplitude at its edges, so those lie just outside the band.
        reach = 128
        taps = np.arange(-reach, reach + 1)
        low, high = 2 * 250 / _LINE_RATE, 2 * 3450 / _LINE_RATE
        band = (high * np.sinc(high * taps) - low * np.sinc(low * taps)) * np.hamming(len(taps))
        passed = unclipped(convolve(samples, band.astype(np.float32))[reach:-reach])
        for place, block in pcm16_blocks(passed):
            line = io.BytesIO()
            soundfile.write(line, block, _LINE_RATE, "ULAW", format="WAV")
            line.seek(0)
            passed[place] = soundfile.read(line, dtype="float32")[0]
        return Waveform(passed, _LINE_RATE)


@dataclass(frozen=True)
class Reverberant(Effect):
    """A synthetic room whose echo dies away by 60 dB in `rt60` seconds. The power is kept."""

    rt60: float
    seed: int = 42

    def load(self) -> Waveform:
        dry = self.clip.load()
        wet = convolve(dry.samples, self._response(dry.rate))[: len(dry.samples)]
        if level := power(wet):
            wet *= math.sqrt(power(dry.samples) / level)
        return Waveform(unclipped(wet), dry.rate)

    def _response(self, rate: int) -> Samples:
        """The direct sound, then decaying noise (Polack's model)."""
        times = np.arange(max(2, round(self.rt60 * rate))) / rate
        noise = generator(draw("room", self.clip.digest(), str(self.seed))).randn(len(times))
        response = noise * 10 ** (-3 * times / self.rt60)
        # At a fixed distance the echo's energy grows with RT60. It equals the direct at 0.5 s.
        response *= math.sqrt(self.rt60 / 0.5 / np.sum(response[1:] ** 2))
        response[0] = 1
        return np.asarray(response, np.float32)


@dataclass(frozen=True)
class PacketLoss(Effect):
    """`percent` of the 20 ms packets turn to silence. A higher rate loses the same and more."""

    percent: float
    seed: int = 42

    def load(self) -> Waveform:
        sent = self.clip.load()
        size = max(1, round(_PACKET * sent.rate))
        count = math.ceil(len(sent.samples) / size)
        random = generator(draw("packets", self.clip.digest(), str(self.seed)))
        # Rounded by chance, so that a low rate holds over many short clips too.
        lost = random.permutation(count) < int(count * self.percent / 100 + random.rand())
        received = np.zeros((count, size), np.float32)
        samples = received.reshape(-1)[: len(sent.samples)]
        samples[:] = sent.samples
        received[lost] = 0
        return Waveform(samples, sent.rate)
