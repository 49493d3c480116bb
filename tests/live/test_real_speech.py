"""The VAD, the tail and batch systems behind the VAD, on real speech."""

import json
import threading
from pathlib import Path

import numpy as np
import pytest

import earmark
from earmark.audio.analysis.vad import speech_span
from earmark.audio.clip import Waveform
from earmark.audio.codecs.encode import encode
from earmark.audio.effects.conditions import make_conditions, noise_clips
from earmark.audio.effects.tail import with_tail
from earmark.audio.files import FileClip
from earmark.systems import Reply
from tests.support import write_jsonl
from tests.support.runs import Counting, manifest
from tests.support.sounds import clip_of, decibels


@pytest.fixture
def turns(shared):
    """Harper Valley's turns, which were cut 150 ms outside their speech."""
    lines = (shared / "data/harper-valley/manifest.jsonl").read_text().splitlines()
    rows = [json.loads(line) for line in lines]
    return [row | {"audio": str(shared / "data/harper-valley" / row["audio"])} for row in rows]


def clip(row):
    return FileClip(Path(row["audio"]))


def test_the_end_of_speech_does_not_move_with_the_end_of_the_file(turns):
    moves, margins = [], []
    for row in turns[:20]:
        start, end = speech_span(clip(row).load())
        moves.append(speech_span(with_tail(clip(row), 3))[1] - end)
        margins += [start, row["duration"] - end]
    assert np.median(np.abs(moves)) < 0.033
    assert max(np.abs(moves)) < 0.2
    assert 0.05 < np.median(margins) < 0.4


def test_silence_and_noise_have_no_speech(shared):
    assert speech_span(clip_of(np.zeros(32_000)).load()) is None
    assert speech_span(noise_clips("white")[0].load()) is None


@pytest.mark.parametrize("name", ["snr10", "snr0+telephone", "reverb0.5+snr5", "loss20"])
def test_the_condition_goes_on_after_the_clip(turns, name):
    original = clip(turns[0])
    _, condition = make_conditions(conditions=[name], noise=noise_clips("white"))
    changed = condition.apply(original, "id")
    batch, live = changed.load(), with_tail(changed, 2)
    size = len(batch.samples)
    assert live.seconds == pytest.approx(batch.seconds + 2, abs=0.001)
    if name == "snr10":
        assert np.array_equal(live.samples[:size], batch.samples)
        assert decibels(original.load().samples, live.samples[size:]) == pytest.approx(10, abs=0.3)
    elif name == "loss20":
        lost = ~live.samples[size : size + 15_840].reshape(-1, 40).any(axis=1)
        assert 0.08 < lost.mean() < 0.3
    else:  # The clip opens with noise alone.
        assert abs(decibels(live.samples[200:1000], live.samples[-4000:-200])) < 1.5


def test_a_clean_clip_goes_on_with_its_own_background(turns):
    speech = clip(turns[0]).load()
    hum = np.random.default_rng(0).normal(0, 0.003, len(speech.samples)).astype(np.float32)
    tail = with_tail(clip_of(speech.samples + hum, speech.rate), 2).samples[len(hum) :]
    assert abs(decibels(tail, hum)) < 2


@pytest.fixture
def paused(turns, tmp_path):
    """Two real turns with a second of silence between them, and when the speech ends."""
    first, second = (clip(row).load() for row in turns[1:3])
    samples = np.concatenate([first.samples, np.zeros(first.rate, np.float32), second.samples])
    (tmp_path / "a.wav").write_bytes(encode(Waveform(samples, first.rate), "wav"))
    return str(write_jsonl(tmp_path / "rows.jsonl", [{"audio": "a.wav", "text": "words words"}]))


def values(result):
    return {name: figure["value"] for name, figure in result["metrics"].items()}


def test_behind_the_vad_the_delay_is_the_silence_and_the_compute_time(paused):
    system = Counting(answer=lambda _: Reply("words", latency=0.25))
    report = earmark.run(paused, {"s": system}, live=True, sweep="0.4,2")
    found = {result["system"]: values(result) for result in report.results}
    assert found["s@0.4"]["final_latency_p50"] == pytest.approx(0.65, abs=0.07)
    assert found["s@2"]["final_latency_p50"] == pytest.approx(2.25, abs=0.07)
    assert (found["s@0.4"]["cut_off_rate"], found["s@2"]["cut_off_rate"]) == (1, 0)
    assert (found["s@0.4"]["wer"], found["s@0.4"]["first_turn_wer"]) == (0, 0.5)
    forced = earmark.run(paused, {"s": system}, live="forced")
    assert values(forced.results[0])["final_latency_p50"] == pytest.approx(0.45)


def test_a_turn_waits_for_the_one_before_it(paused):
    system = Counting(answer=lambda _: Reply("words", latency=4))
    (result,) = earmark.run(paused, system, live=True).results
    assert 4.5 + 1 < values(result)["final_latency_p50"] < 4.5 + 4


def test_a_clip_with_no_speech_is_in_no_timing():
    report = earmark.run(manifest(2, seconds=1), Counting(), live=True)
    assert values(report.results[0])["final_latency_p50"] is None
    assert "No speech was found in 2 clips" in report.to_json()


def test_a_dry_run_stores_nothing(paused, tmp_path):
    system = Counting()
    report = earmark.run(paused, system, live=True, dry_run=True)
    assert (report.calls["planned"], system.calls) == (2, 0)
    assert not (tmp_path / ".earmark").exists()


def test_a_plain_generator_runs_in_a_thread_on_the_real_clock():
    threads = []

    def hears(chunks, rate):
        threads.append(threading.current_thread())
        seconds = sum(len(chunk.samples) for chunk in chunks) / rate
        yield "final", f"{seconds:.1f}"

    data = manifest(1, speech_start=0, speech_end=0.1)
    report = earmark.run(data, hears, live=True, settings={"wait": 0.3})
    assert [item["reply"] for item in report.items()] == ["0.4"]
    assert threads != [threading.main_thread()]


def test_whisper_live_on_a_telephone_line_and_again_from_the_store(turns):
    options = {"live": True, "telephone": True}
    report = earmark.run(turns[:3], "whisper:tiny", **options)
    for result in report.results:
        found = values(result)
        assert found["wer"] < 0.5
        assert found["final_latency_p50"] > 0.4
    again = earmark.run(turns[:3], "whisper:tiny", **options)
    assert again.calls["made"] == 0
    assert list(map(values, again.results)) == list(map(values, report.results))
