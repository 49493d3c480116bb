"""Pitch, loudness and pauses, held against known signals, Praat and pyloudnorm."""

import numpy as np
import parselmouth
import pyloudnorm
import pytest

from earmark.audio.analysis.loudness import loudness
from earmark.audio.analysis.pauses import sound_spans
from earmark.audio.analysis.pitch import STEP, pitch
from earmark.audio.clip import Waveform
from earmark.audio.files import FileClip
from tests.support import read_jsonl
from tests.support.judging import tone


def speech(shared, name, step):
    folder = shared / "data" / name
    return [
        FileClip(folder / r["audio"]).load() for r in read_jsonl(folder / "manifest.jsonl")[::step]
    ]


def joined(*pieces):
    return Waveform(np.concatenate([piece.samples for piece in pieces]), pieces[0].rate)


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
@pytest.mark.parametrize("harmonics", [(1,), (1, 2, 3, 4, 5), (2, 3, 4)], ids=str)
def test_pitch_is_within_two_per_cent_from_60_to_600_hz(rate, harmonics):
    for hertz in np.geomspace(60, 600, 13):
        samples = sum(tone(hertz * k, 0.3, rate, 0.3 / k).samples for k in harmonics)
        assert pitch(Waveform(samples, rate))[4:-4] == pytest.approx(hertz, rel=0.02)


def test_pitch_follows_a_glide_across_blocks_of_frames():
    hertz = np.geomspace(80, 500, 12 * 16_000)
    samples = np.sin(2 * np.pi * np.cumsum(hertz) / 16_000).astype(np.float32)
    assert pitch(Waveform(samples, 16_000))[4:1196] == pytest.approx(hertz[::160][4:-4], rel=0.01)


@pytest.mark.parametrize(("name", "step"), [("emodb", 7), ("librispeech", 25), ("speechocean", 8)])
def test_pitch_agrees_with_praat_on_real_speech(shared, name, step):
    ours, theirs = [], []
    for waveform in speech(shared, name, step):
        sound = parselmouth.Sound(waveform.samples.astype(float), waveform.rate)
        praat = sound.to_pitch(time_step=STEP)
        theirs += list(praat.selected_array["frequency"])
        ours += list(np.nan_to_num(pitch(waveform)[np.round(praat.xs() / STEP).astype(int)]))
    ours, theirs = np.array(ours), np.array(theirs)
    both = (ours > 0) & (theirs > 0)
    gaps = np.abs(ours[both] / theirs[both] - 1)
    assert np.mean((ours > 0) == (theirs > 0)) > 0.93
    assert np.median(gaps) < 0.005
    assert np.mean(gaps < 0.05) > 0.94


def test_a_hiss_is_not_taken_for_a_high_note_but_a_held_one_is_kept(shared):
    sad_man = FileClip(shared / "data/emodb/audio/03a04Ta.flac").load()
    assert np.nanmax(pitch(sad_man)) < 200
    squeak = joined(sad_man, tone(500, 0.2))
    assert np.nanmax(pitch(squeak)) == pytest.approx(500, rel=0.02)


def test_noise_and_silence_have_no_pitch():
    noise = np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32)
    for samples in (noise, noise * 0, noise * 0 + 0.5, noise[:3]):
        assert np.isnan(pitch(Waveform(samples, 16_000))).all()


@pytest.mark.parametrize("rate", [8000, 22_050, 48_000, 96_000])
def test_a_full_scale_997_hz_tone_reads_what_the_standard_says(rate):
    assert loudness(tone(997, 4, rate, 1.0)).integrated == pytest.approx(-3.01, abs=0.01)


@pytest.mark.parametrize("name", ["emodb", "librispeech", "ambience"])
def test_loudness_is_within_a_tenth_of_an_independent_meter(shared, name):
    for waveform in speech(shared, name, 10):
        theirs = pyloudnorm.Meter(waveform.rate).integrated_loudness(waveform.samples.astype(float))
        assert loudness(waveform).integrated == pytest.approx(theirs, abs=0.1)


def test_telephone_speech_reads_as_it_would_at_the_standards_own_rate(shared):
    meter = pyloudnorm.Meter(48_000)
    for waveform in speech(shared, "harper-valley", 13):
        theirs = meter.integrated_loudness(waveform.at(48_000).samples.astype(float))
        assert loudness(waveform).integrated == pytest.approx(theirs, abs=0.1)


def test_the_gates_leave_out_silence_and_quiet_stretches():
    loud = tone(997, 10, level=0.1)
    measured = loudness(joined(tone(997, 3, level=0), loud, tone(997, 10, level=0.01)))
    assert measured.integrated == pytest.approx(loudness(loud).integrated, abs=0.15)
    assert np.isnan(measured.blocks[:20]).all()
    assert np.isnan(measured.blocks[-90:]).all()
    assert loudness(tone(997, 1, level=1e-4)) is None


@pytest.mark.parametrize("noise", [0, 0.02])
def test_pauses_are_found_and_short_gaps_are_not_pauses(noise):
    lengths = [0.3, 0.5, 0.1, 0.5, 0.6, 0.4, 0.2]
    clean = joined(*(tone(200, s, level=0.3 * (n % 2)) for n, s in enumerate(lengths)))
    hiss = np.random.default_rng(0).normal(0, noise, len(clean.samples)).astype(np.float32)
    spans = sound_spans(Waveform(clean.samples + hiss, clean.rate))
    assert np.array(spans) == pytest.approx(np.array([(0.3, 1.4), (2.0, 2.4)]), abs=0.02)


def test_a_pause_put_into_real_speech_is_found(shared):
    voice = FileClip(shared / "data/emodb/audio/03a01Wa.flac").load()
    (alone,) = sound_spans(voice)
    first, second = sound_spans(joined(voice, tone(1, 1, level=0), voice))
    expected = 1 + voice.seconds - alone[1] + alone[0]
    assert second[0] - first[1] == pytest.approx(expected, abs=0.1)
