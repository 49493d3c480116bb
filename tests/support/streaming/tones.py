"""Synthetic turns whose words are tones, so that every time in them is known exactly."""

from pathlib import Path

import numpy as np
import soundfile

from tests.support import write_jsonl

STALL = "um"
WORDS = ("please", "send", "my", "new", "card", STALL)
_LOWEST, _STEP, _LENGTH = 400, 200, 0.1

PLAIN = {0.29: "please", 0.5: "send", 0.7: "my", 0.9: "new", 1.1: "card"}
"""When each word starts. The first word and the turn's end are heard just as a chunk ends."""
PAUSED = {0.29: "please", 0.5: "send", 1.5: "my", 1.7: "new", 1.9: "card"}
"""With a pause of 0.9 s."""
STALLED = {0.29: "please", 0.5: "send", 0.7: STALL, 0.9: "new", 1.1: "card"}


def word_at(pitch):
    index = round((pitch - _LOWEST) / _STEP)
    return WORDS[index] if 0 <= index < len(WORDS) else "noise"


def sound(turn, rate, seed=0):
    """The turn over faint noise, and 0.2 s more."""
    samples = np.random.default_rng(seed).normal(0, 0.001, round((max(turn) + 0.3) * rate))
    times = np.arange(round(_LENGTH * rate)) / rate
    for start, word in turn.items():
        tone = 0.3 * np.sin(2 * np.pi * (_LOWEST + _STEP * WORDS.index(word)) * times)
        samples[round(start * rate) :][: len(tone)] += tone
    return np.round(samples * 32767).astype("<i2")


def manifest(turns, rate=16_000, folder=".", **columns):
    rows = []
    for number, turn in enumerate(turns):
        soundfile.write(Path(folder, f"{number}.wav"), sound(turn, rate, number), rate)
        speech = {"speech_start": min(turn), "speech_end": round(max(turn) + _LENGTH, 3)}
        row = {"id": f"c{number}", "audio": f"{number}.wav", "text": " ".join(turn.values())}
        rows.append(row | speech | columns)
    return str(write_jsonl(Path(folder, "manifest.jsonl"), rows))
