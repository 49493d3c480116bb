"""Systems that speak: functions, voices and cascades, through the runner and the store."""

import io
from pathlib import Path

import numpy as np
import pytest
import soundfile

from earmark.audio.codecs.encode import encode
from earmark.audio.files import WaveClip
from earmark.errors import InputError
from earmark.runner.ask import ask
from earmark.runner.settings import Settings
from earmark.systems import Reply
from earmark.systems.python.given_function import GivenFunction
from earmark.systems.registry import resolve
from tests.support.judging import tone
from tests.support.local import saying

WAVE = tone(200, 0.1).samples
PARTS = """
from earmark.systems import Reply

def ears(samples):
    return Reply("where is my parcel", latency=1)

def brain(prompt):
    return Reply("" if "hush" in prompt else f"<think>Hm.</think> Re: {prompt[-19:]}", latency=2)

def voice(text):
    return Reply("", audio=text.encode(), first_sound=0.5, latency=4, cost=0.25)
"""


def spoken(system, *prompts):
    return ask(system, [saying(prompt, speech=True) for prompt in prompts], Settings())


@pytest.mark.parametrize(
    "result",
    [
        (WAVE, 16_000),
        [WAVE.tolist(), 16_000.0],
        ((WAVE * 2**15).astype(np.int16), np.int64(16_000)),
        ((WAVE * 2**31).astype(np.int32), 16_000),
        (np.stack([WAVE * 2, WAVE * 0]), 16_000),
        (np.stack([WAVE, WAVE], axis=1), 16_000),
        (WAVE[None, None], 16_000),
        encode(tone(200, 0.1), "flac"),
        tone(200, 0.1),
    ],
    ids=range(9),
)
def test_a_function_may_return_sound_in_the_usual_forms(result):
    (reply,) = spoken(GivenFunction("f", lambda prompt: result), "Hello")
    samples, rate = soundfile.read(io.BytesIO(reply.audio))
    assert rate == 16_000
    assert samples == pytest.approx(WAVE, abs=1e-4)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("Hello", "add a voice"),
        (None, "returned None, not (samples, rate)"),
        (WAVE, "returned ndarray"),
        ((16_000, WAVE), "no sampling rate"),
        ((WAVE * np.nan, 16_000), "not numbers"),
        (([1, 2, 3], 16_000), "not floats, int16 or int32"),
        ((np.ones((20, 20)), 16_000), "not one recording"),
    ],
    ids=range(7),
)
def test_what_is_no_sound_is_a_failed_call(result, message):
    (error,) = spoken(GivenFunction("f", lambda prompt: result), "Hello")
    assert not isinstance(error, Reply)
    assert message in str(error)


def test_a_voice_is_keyed_by_its_text_and_speech_apart_from_writing():
    Path("parts.py").write_text(PARTS)
    for _ in range(2):
        replies = spoken(resolve("python:parts.voice"), "One", "Two")
        assert [(r.audio, r.first_sound) for r in replies] == [(b"One", 0.5), (b"Two", 0.5)]
    either = GivenFunction("f", lambda request: b"sound" if request.speech else "words")
    replies = ask(either, [saying("Hi"), saying("Hi", speech=True)], Settings())
    assert [(r.text, r.audio) for r in replies] == [("words", None), ("", b"sound")]


@pytest.mark.parametrize(
    "spec", ["python:parts.ears+python:parts.brain+python:parts.voice", "ears+brain+voice"]
)
def test_a_cascade_may_end_in_a_voice_whose_first_sound_waits_for_the_rest(spec):
    Path("parts.py").write_text(PARTS)
    names = ("ears", "brain", "voice")
    Path("earmark.toml").write_text(
        "".join(f'[systems.{name}]\nsystem = "python:parts.{name}"\n' for name in names)
    )
    heard, written, hushed = spoken(resolve(spec), WaveClip(tone(100)), "Hi", "hush")
    assert (heard.audio, heard.heard) == (b"Re: where is my parcel", "where is my parcel")
    assert (heard.first_sound, heard.latency) == (3.5, 7)
    assert (written.text, written.audio, written.first_sound) == ("Re: Hi", b"Re: Hi", 2.5)
    assert hushed.audio is None


def test_a_voice_can_only_come_last():
    Path("parts.py").write_text(PARTS)
    with pytest.raises(InputError, match="ends in a voice"):
        resolve("python:parts.brain+python:parts.voice+python:parts.voice")
    with pytest.raises(InputError, match="a voice takes `text`"):
        resolve("python:parts.brain+python:parts.brain")
