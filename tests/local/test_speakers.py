"""Segments from a user's function, and one system's words with another's speakers."""

import json
import random
from collections import namedtuple
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import earmark
from earmark.audio.codecs.encode import encode
from earmark.errors import InputError
from earmark.systems import CallError, Segment
from earmark.systems.composites.diarized import with_speakers
from earmark.systems.python.given_function import GivenFunction
from earmark.systems.registry import resolve
from earmark.systems.roles import profile
from tests.support.local import hearing, replies
from tests.support.services.client import tone

TURNS = (Segment("", 0, 1.5, "A"), Segment("", 1.5, 3, "B"))
SAID = (Segment("hello there", 0, 1.5, "A"), Segment("hi", 1.5, 3, "B"))
WORDS = (Segment("hello", 0, 0.5), Segment("there", 0.5, 1))
Turn = namedtuple("Turn", "speaker start end")


@dataclass(frozen=True)
class Span:
    start: float
    end: float


def returned(value):
    system = GivenFunction("f", lambda samples: value)
    return replies(system, hearing(tone(), word_times=True, speakers=True))[0]


def rows(segments, text="text"):
    return [{text: s.text, "start": s.start, "end": s.end, "speaker": s.speaker} for s in segments]


@pytest.mark.parametrize(
    ("value", "segments"),
    [
        (list(SAID), SAID),
        (TURNS, TURNS),
        (rows(SAID), SAID),
        ([{"start": 0, "end": 1.5, "label": "A"}, {"start": 1.5, "end": 3, "label": "B"}], TURNS),
        ([(0, 1.5, "A"), (np.float32(1.5), np.int64(3), np.str_("B"))], TURNS),
        ([(0, 1, 0)], (Segment("", 0, 1, "0"),)),
        ([(0, 1.5, "A", "hello there"), [1.5, 3, "B", "hi"]], SAID),
        ([Turn("A", 0, 1.5), Turn("B", 1.5, 3)], TURNS),
        (iter([(Span(0, 1.5), "_", "A"), (Span(1.5, 3), "B")]), TURNS),
        ([{"speaker": "A", "text": "hi"}], (Segment("hi", speaker="A"),)),
        (
            [SimpleNamespace(start=0, end=1, text="x", words=[*map(dict, rows(WORDS, "word"))])],
            WORDS,
        ),
        ({"segments": rows(SAID), "language": "en"}, SAID),
        (
            {
                "text": "",
                "chunks": [{"text": w.text, "timestamp": (w.start, w.end)} for w in WORDS],
            },
            WORDS,
        ),
        ([], ()),
    ],
)
def test_a_function_may_return_segments_as_its_library_gives_them(value, segments):
    reply = returned(value)
    assert reply.segments == segments
    assert reply.text == " ".join(segment.text for segment in segments if segment.text)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([(2, 1, "A")], "the end .* is before the start"),
        ([("A", 0, 1)], "as its segment 1. Give a Segment"),
        (["hello", "there"], "as its segment 1"),
        ([(0, 1, "well I think that we should")], "words in the speaker's place"),
        ([(n, n + 1, f"word{n}") for n in range(20)], "words in the speaker's place"),
        ([{"who": "A"}], "needs a 'text' or a 'start'"),
        ({"transcript": "hello"}, "dict, with no 'segments'"),
        ((1 / n for n in (0,)), "ZeroDivisionError"),
        (None, "not a str, a list of segments or a Reply"),
    ],
)
def test_what_is_unclear_is_refused_with_the_cause(value, cause):
    with pytest.raises(CallError, match=cause):
        returned(value)


def test_a_word_goes_to_who_talks_most_during_it_or_else_nearest():
    turns = [Segment("", 0, 4, "A"), Segment("", 3, 6, "B"), Segment("", 9, 10, "A")]
    times = [(1, 2), (3.2, 3.6), (3.8, 4.6), (3.2, 3.6), (6.5, 7), (None, None), (8, 8), (12, 13)]
    words = with_speakers([Segment("w", *pair, "old") for pair in times], turns)
    assert "".join(word.speaker for word in words) == "AABBBBAA"


@pytest.mark.parametrize("seed", range(30))
def test_the_speaker_is_one_that_counting_tenths_of_a_second_finds_best(seed):
    rng = random.Random(seed)

    def span(longest):
        return (start := rng.randrange(100)), start + rng.randint(1, longest)

    turns = [(*span(20), rng.choice("ABC")) for _ in range(rng.randint(1, 8))]
    words = [span(8) for _ in range(20)]
    found = with_speakers(
        [Segment("w", a / 10, b / 10) for a, b in words],
        [Segment("", a / 10, b / 10, name) for a, b, name in turns],
    )
    for (start, end), word in zip(words, found, strict=True):
        fits = {}
        for name in {name for *_, name in turns}:
            own = [(a, b) for a, b, who in turns if who == name]
            shared = sum(any(a <= t < b for a, b in own) for t in range(start, end))
            fits[name] = shared or -min(max(a - end, start - b) for a, b in own)
        assert fits[word.speaker] == max(fits.values())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.wav").write_bytes(encode(tone(3).load(), "wav"))
    row = {"audio": "a.wav", "text": "hello there hi", "turns": rows(SAID)}
    (tmp_path / "calls.jsonl").write_text(json.dumps(row))
    (tmp_path / "parts.py").write_text(
        "def words(audio):\n"
        "    return [(0, 0.5, None, 'hello'), (0.5, 1, None, 'there'), (2, 2.5, None, 'hi')]\n"
        "def turns(audio):\n"
        "    return [(0, 1.5, 'x'), (1.5, 3, 'y')]\n"
        "def deaf(audio):\n"
        "    return []\n"
        "def frames(audio):\n"
        "    return [(0, 150, 'x'), (150, 300, 'y')]\n"
    )
    (tmp_path / "earmark.toml").write_text(
        '[systems.voices]\nsystem = "python:parts.turns"\n'
        '[systems.both]\nsystem = "python:parts.words + speakers:voices"\n'
    )


def test_a_diariser_is_a_system_alone_and_gives_another_its_speakers(folder):
    systems = ["voices", "both", "python:parts.words+speakers:python:parts.deaf"]
    result = json.loads(earmark.run("calls.jsonl", systems, task="conversation").to_json())
    alone, both, deaf = (row["metrics"] for row in result["results"])
    assert (alone["der"]["value"], alone["cpwer"]["value"]) == (0, None)
    assert both["cpwer"]["errors"] == 0
    assert deaf["cpwer"]["errors"] == 2  # All the words are one speaker's.
    assert result["calls"]["made"] == 3


def test_the_diariser_is_not_asked_for_a_plain_transcript(folder):
    result = json.loads(earmark.run("calls.jsonl", ["both"]).to_json())
    assert (result["calls"]["made"], result["results"][0]["metrics"]["wer"]["value"]) == (1, 0)


def test_turns_outside_the_audio_are_named_alone_and_in_a_cascade(folder):
    systems = ["both", "python:parts.frames", "python:parts.words+speakers:python:parts.frames"]
    first = earmark.run("calls.jsonl", systems, task="conversation")
    again = earmark.reopen(first.run, settings={"pause": 0.1})
    for report in (first, again):
        notes = report.to_dict()["notes"]
        assert [n.partition(",")[0] for n in notes if "outside the audio" in n] == systems[1:]
        assert not any("names one speaker" in note for note in notes)


@pytest.mark.parametrize(
    ("name", "text", "metric"),
    [
        ("a.stm", "a 1 A 0 1.5 hello there\na 1 B 1.5 3 hi", "cpwer"),
        ("a.jsonl", json.dumps({"audio": "a.wav", "turns": rows(SAID)}), "cpwer"),
        (
            "a.rttm",
            "SPEAKER a 1 0 1.5 <NA> <NA> A <NA> <NA>\nSPEAKER a 1 1.5 1.5 <NA> <NA> B <NA> <NA>",
            "der_confusion",
        ),
    ],
)
def test_the_reference_is_a_system_where_the_data_has_only_turns(folder, name, text, metric):
    Path(name).write_text(text)
    systems = ["reference", "python:parts.words+speakers:reference"]
    results = earmark.run(name, systems, task="conversation").to_dict()["results"]
    assert [result["metrics"][metric]["value"] for result in results] == [0, 0]


def test_true_speakers_make_a_control():
    assert profile(resolve("whisper:base+speakers:reference")).role == "control"
    assert profile(resolve("whisper:base+speakers:deepgram:nova-3")).role == "tested"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("whisper:base+deepgram:nova-3", r"write whisper:base\+speakers:deepgram:nova-3"),
        ("whisper:base+speakers:whisper:tiny", "whisper:tiny cannot name speakers"),
        ("openai-stt:gpt-transcribe+speakers:deepgram:nova-3", "gpt-transcribe gives no times"),
        ("whisper:base+speakers:openai:gpt-audio-1.5", "gpt-audio-1.5 gives no times"),
        ("whisper:base+speakers:", "name a system after speakers:"),
        ("speakers:deepgram:nova-3", "follows a transcriber"),
        ("whisper:base+speakers:deepgram:nova-3+openai:gpt-text", "no cascade"),
    ],
)
def test_a_cascade_that_cannot_work_is_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        resolve(spec)
