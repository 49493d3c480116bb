"""Word times from real local models, against AMI's and against where the audio was put."""

import re
from dataclasses import replace
from functools import partialmethod
from itertools import pairwise

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from earmark.audio.clip import Waveform
from earmark.audio.effects.recipes import Joined
from earmark.audio.files import FileClip, WaveClip
from earmark.systems.composites.pieces import cut
from earmark.systems.hf.system import HuggingFace
from earmark.systems.timed_words import Token, grouped, voiced, written
from earmark.systems.whisper.model import Model
from earmark.systems.whisper.system import Whisper
from earmark.text.segment import Segment
from tests.support import read_jsonl
from tests.support.local import downloaded, hearing, recordings, replies

END_OF_TEXT = 50257


@pytest.fixture(scope="module")
def meetings(shared):
    folder = shared / "golden" / "ami-audio"
    rows = read_jsonl(folder / "manifest.jsonl")
    return {row["id"]: row | {"clip": FileClip(folder / row["audio"])} for row in rows}


def silence(seconds):
    return WaveClip(Waveform(np.zeros(round(16_000 * seconds), np.float32), 16_000))


def start_errors(row, segments):
    """For the words that were heard rightly, how far each start is from AMI's."""
    truth = sorted(row["words"], key=lambda word: word["start"])
    said = [word["word"].lower() for word in truth]
    heard = [re.sub(r"[^\w']", "", segment.text.lower()) for segment in segments]
    blocks = Levenshtein.opcodes(said, heard).as_matching_blocks()
    pairs = [(block.a + n, block.b + n) for block in blocks for n in range(block.size)]
    return np.abs([segments[b].start - truth[a]["start"] for a, b in pairs])


def in_order(words):
    times = [time for word in words for time in (word.start, word.end)]
    return all(earlier <= later for earlier, later in pairwise(times))


def test_whisper_times_its_words_as_ami_does_and_writes_the_same_ones(meetings):
    downloaded("openai/whisper-base")
    row = meetings["ES2003a-0000"]
    plain, timed = replies(
        Whisper("base"), hearing(row["clip"]), hearing(row["clip"], word_times=True, speakers=True)
    )
    assert plain.segments == ()
    assert [word.text for word in timed.segments] == plain.text.split() == timed.text.split()
    assert in_order(timed.segments)
    assert {word.speaker for word in timed.segments} == {None}
    errors = start_errors(row, timed.segments)
    assert len(errors) > 15
    assert np.median(errors) < 0.06
    # Two seconds pass before the first word, and the alignment alone would start it at 0.
    assert errors[0] < 0.5


def test_the_words_of_long_audio_are_where_their_sound_is(shared):
    downloaded("openai/whisper-tiny")
    rows = [row for row in recordings(shared, "librispeech") if 8 < row["duration"] < 12][:4]
    parts = [part for row in rows for part in (silence(21), row["clip"])]
    (reply,) = replies(Whisper("tiny"), hearing(Joined(parts), word_times=True))
    edges = np.cumsum([part.seconds() for part in parts]).reshape(-1, 2)
    inside = [[w for w in reply.segments if a - 0.35 <= w.start <= w.end <= b] for a, b in edges]
    assert [word.text for words in inside for word in words] == reply.text.split()
    assert in_order(reply.segments)
    for row, words in zip(rows, inside, strict=True):
        assert len(words) == pytest.approx(len(row["text"].split()), abs=3)


def test_a_window_that_fills_the_decoder_is_still_timed(shared, monkeypatch):
    downloaded("openai/whisper-tiny")
    # A model that hears one phrase over and over, and may not end its text, repeats itself.
    generate = partialmethod(Model._generate, suppress_tokens=[-1, END_OF_TEXT])
    monkeypatch.setattr(Model, "_generate", generate)
    short = min(recordings(shared, "librispeech"), key=lambda row: row["duration"])["clip"]
    repeated = Joined([replace(short, end=1.5)] * 19)
    (reply,) = replies(Whisper("tiny"), hearing(repeated, word_times=True))
    assert reply.finish == "cut_short"
    assert [word.text for word in reply.segments] == reply.text.split()
    assert in_order(reply.segments)


def test_chinese_is_timed_in_whole_characters(shared):
    downloaded("openai/whisper-tiny")
    row = next(row for row in recordings(shared, "fleurs") if row["language"].startswith("cmn"))
    (reply,) = replies(Whisper("tiny"), hearing(row["clip"], "zh", word_times=True))
    texts = [word.text for word in reply.segments]
    assert "".join(texts) == reply.text.replace(" ", "")
    assert len(texts) > len(reply.text) / 3
    assert in_order(reply.segments)


@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        (' "|Hel|lo|,"| we|\'re| 3|.|5|%', {'"Hello,"': (1, 3), "we're": (4, 6), "3.5%": (6, 9)}),
        ("「|你好|,|i|Phone|的", {"「你好,": (1, 2), "iPhone": (3, 5), "的": (5, 6)}),
        ("ก|ิน|ข้าว", {"กิน": (0, 2), "ข้าว": (2, 3)}),
        ("A| | |B|| -", {"A": (0, 1), "B": (3, 4), "-": (5, 6)}),
    ],
)
def test_tokens_are_joined_into_words_whose_punctuation_takes_no_time(tokens, words):
    found = grouped(Token(text, n, n + 1) for n, text in enumerate(tokens.split("|")))
    assert {written(w): (voiced(w)[0].start, voiced(w)[-1].end) for w in found} == words


def test_a_word_is_not_stretched_across_dead_air():
    tone = WaveClip(Waveform(np.sin(np.arange(16_000, dtype=np.float32)), 16_000))
    (piece,) = cut(Joined([tone, silence(40), tone]), 30, skip_dead_air=True)
    word = Segment("word", 1.2, 1.9)  # The 40 seconds were taken out at 1.3.
    assert piece.place(word) == replace(word, start=40.7, end=41.3)
    assert piece.place(Segment("word", 0.8, 1.4)) == Segment("word", 0.8, 1.28)


def test_a_ctc_model_has_the_offsets_that_transformers_gives(shared):
    import torch
    from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

    folder = downloaded("facebook/wav2vec2-base-960h")
    clip = min(recordings(shared, "librispeech"), key=lambda row: abs(row["duration"] - 3))["clip"]
    (reply,) = replies(HuggingFace(str(folder)), hearing(clip, word_times=True))
    processor = Wav2Vec2Processor.from_pretrained(folder)
    inputs = processor(clip.load().samples, sampling_rate=16_000, return_tensors="pt")
    with torch.no_grad():
        best = Wav2Vec2ForCTC.from_pretrained(folder)(**inputs).logits.argmax(-1)[0]
    words = processor.tokenizer.decode(best, output_word_offsets=True).word_offsets
    assert [word.text for word in reply.segments] == [word["word"] for word in words]
    times = [(word["start_offset"] / 50, word["end_offset"] / 50) for word in words]
    assert np.allclose([(word.start, word.end) for word in reply.segments], times, atol=0.03)
