import hashlib
import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.audio.clip import Waveform
from earmark.audio.codecs.encode import encode
from earmark.audio.effects.conditions import make_conditions, noise_clips
from earmark.audio.effects.recipes import Joined, Span
from earmark.audio.files import BytesClip, FileClip, WaveClip
from earmark.audio.split import split
from earmark.errors import InputError
from tests.support import read_jsonl
from tests.support.sounds import by_soundfile, clip_of, decibels, sweep

HISS = np.random.default_rng(0).normal(0, 0.05, 80_000)


def changed(clip, sample_id="id", **settings):
    return make_conditions(**settings)[1].apply(clip, sample_id)


def added(clip, **settings):
    return changed(clip, **settings).load().samples - clip.load().samples


def sent(waveform):
    """As a service gets it: a 16-bit WAV file."""
    return BytesClip(encode(waveform, "wav"), "upload").load()


def recording(shared, name, index=0):
    manifest = shared / "data" / name / "manifest.jsonl"
    rows = read_jsonl(manifest)
    row = rows[index] if isinstance(index, int) else next(r for r in rows if index in r["id"])
    return FileClip(manifest.parent / row["audio"])


@pytest.fixture(scope="module")
def speech(shared):
    voice = recording(shared, "librispeech").load()
    calls = shared / "data" / "harper-valley"
    whistle = 0.02 * np.sin(2 * np.pi * 11_000 * np.arange(3 * len(voice.samples)) / 48_000)
    return {
        "usual": WaveClip(voice),
        "quiet": recording(shared, "fleurs", "en-04"),
        "fainter": clip_of(voice.samples / 300),
        "loud": clip_of(np.clip(voice.samples * 20, -1, 1)),
        "8 kHz": recording(shared, "harper-valley"),
        "stereo": FileClip(calls / read_jsonl(calls / "calls.jsonl")[0]["audio"], 0, 12),
        "44 kHz": WaveClip(voice.at(44_100)),
        "treble": clip_of(voice.at(48_000).samples + whistle, 48_000),
    }


@pytest.mark.parametrize(
    "kind", ["usual", "quiet", "fainter", "loud", "8 kHz", "stereo", "44 kHz", "treble"]
)
@pytest.mark.parametrize("noise", ["built-in", "ambience", "hiss"])
def test_the_snr_holds_in_the_audio_that_a_system_receives(kind, noise, speech, shared):
    clip = speech[kind]
    pool = {
        "built-in": lambda: None,
        "ambience": lambda: noise_clips(shared / "data" / "ambience"),
        "hiss": lambda: [clip_of(HISS, 48_000)],
    }[noise]()
    for condition in make_conditions(snr=[30, 5, -5], noise=pool)[1:]:
        recipe = condition.apply(clip, "id")
        mix = recipe.load()
        assert np.abs(mix.samples).max() < 1
        voice = clip.load().at(mix.rate)
        hum = Waveform(recipe.noise.excerpt(recipe.number, len(mix.samples), mix.rate), mix.rate)
        for heard in (sent(mix), sent(mix).at(16_000), sent(mix.at(16_000))):
            parts = np.stack([voice.at(heard.rate).samples, hum.at(heard.rate).samples], axis=1)
            # A mix may be turned up or down as a whole. All that is not the speech is noise.
            gain = np.linalg.lstsq(parts.astype(float), heard.samples)[0][0]
            snr = decibels(gain * parts[:, 0], heard.samples - gain * parts[:, 0])
            assert snr == pytest.approx(condition.snr, abs=0.1)


@pytest.mark.parametrize("kind", ["usual", "quiet", "8 kHz", "44 kHz"])
def test_the_speech_keeps_its_level_and_rate(kind, speech):
    for snr in (20, 0):
        heard, clean = sent(changed(speech[kind], snr=[snr]).load()), speech[kind].load()
        assert decibels(clean.samples, heard.samples - clean.samples) == pytest.approx(
            snr, abs=0.01
        )


def test_a_clip_has_one_noise_at_every_level_and_another_with_another_seed(shared):
    clip, noise = recording(shared, "librispeech"), noise_clips(shared / "data" / "ambience")
    at_20, at_5 = (added(clip, snr=[snr], noise=noise) for snr in (20, 5))
    assert np.corrcoef(at_20, at_5)[0, 1] > 0.999
    assert abs(np.corrcoef(at_5, added(clip, snr=[5], noise=noise, seed=1))[0, 1]) < 0.2


def test_names_of_clips_and_of_noise_files_change_nothing(shared, tmp_path):
    files = sorted((shared / "data" / "ambience").rglob("*.flac"))[:4]
    for number, file in enumerate(files):
        shutil.copy(file, tmp_path / f"{9 - number}.flac")
    (tmp_path / "._9.flac").write_bytes(b"what a Mac leaves behind")
    for index in range(4):
        clip = recording(shared, "librispeech", index)
        first = changed(clip, "a", snr=[5], noise=[FileClip(file) for file in files])
        second = changed(clip, "b", snr=[5.0], noise=noise_clips(tmp_path))
        assert first.digest() == second.digest()
        assert np.array_equal(first.load().samples, second.load().samples)


def test_the_papers_protocol_picks_by_the_md5_of_id_and_snr():
    times = np.arange(16_000) / 16_000
    tones = {hertz: clip_of(0.1 * np.sin(2 * np.pi * hertz * times)) for hertz in (3e3, 4e3, 5e3)}
    order = sorted(tones, key=lambda hertz: tones[hertz].digest())
    for snr in (20, 10, 5, 0):
        noise = added(
            clip_of(sweep(1, 16_000)), snr=[snr], noise=[*tones.values()], protocol="paper"
        )
        pick = int(hashlib.md5(f"id{snr}".encode()).hexdigest(), 16) % 3
        assert np.abs(np.fft.rfft(noise)).argmax() == order[pick]


def test_noise_that_is_short_or_mostly_silence_still_gives_the_snr():
    clip = clip_of(sweep(0.5, 16_000) / 4)
    for noise in (HISS[:900], np.r_[np.zeros(400_000), HISS[:900]]):
        for seed in range(5):
            extra = added(clip, snr=[10], noise=[clip_of(noise), clip_of(np.zeros(99))], seed=seed)
            assert decibels(clip.load().samples, extra) == pytest.approx(10, abs=0.1)


def test_silent_speech_stays_silent_under_every_condition():
    for condition in make_conditions(snr=[0], telephone=True, reverb=[1], packet_loss=[5]):
        assert not condition.apply(clip_of(np.zeros(8000)), "id").load().samples.any()


@given(st.integers(1, 400), st.sampled_from([4000, 8000, 16_000, 48_000]))
def test_the_shortest_clips_stay_finite_under_every_condition(length, rate):
    for condition in make_conditions(snr=[-20], telephone=True, reverb=[0.05], packet_loss=[50]):
        assert np.all(np.abs(condition.apply(clip_of(HISS[:length], rate), "").load().samples) < 1)


def test_a_noise_file_is_decoded_once_for_many_clips():
    loads = []

    class Counted(WaveClip):
        def load(self):
            loads.append(1)
            return self.waveform

    noise = [Counted(Waveform(HISS[7:].astype(np.float32), 16_000))]
    for condition in make_conditions(snr=[10, 0], noise=noise):
        for length in range(1000, 1010):
            condition.apply(clip_of(HISS[:length]), "id").load()
    assert len(loads) == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"snr": [float("nan")]}, "an SNR must be"),
        ({"snr": ["loud"]}, "an SNR must be"),
        ({"reverb": [600]}, "seconds"),
        ({"packet_loss": [0.05]}, "percent"),
        ({"snr": [5], "noise": [clip_of(np.zeros(99))]}, "noise is silent"),
        ({"snr": [5], "noise": [clip_of(np.full(99, 0.1))]}, "noise is silent"),
        ({"snr": [5], "noise": []}, "no noise"),
    ],
)
def test_impossible_conditions_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        make_conditions(**settings)


def test_a_bad_noise_path_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="no audio files"):
        noise_clips(tmp_path)
    with pytest.raises(InputError, match=r"gone\.wav: no such file"):
        noise_clips(tmp_path / "gone.wav")
    (tmp_path / "cut.wav").write_bytes(by_soundfile(HISS, 8000, "WAV")[:999])
    with pytest.raises(InputError, match=r"cut\.wav: the file is truncated"):
        noise_clips(tmp_path)


def test_conditions_are_named_and_ordered_from_mild_to_harsh():
    conditions = make_conditions(
        snr=[-0.0, 20, -5, 2.5, 20.0], telephone=True, reverb=[1, 0.3], packet_loss=[10]
    )
    names = "clean snr20 snr2.5 snr0 snr-5 telephone reverb0.3 reverb1 loss10"
    assert [condition.name for condition in conditions] == names.split()


@pytest.mark.parametrize(("hertz", "passes"), [(100, 0), (300, 1), (1e3, 1), (3400, 1), (3800, 0)])
def test_the_telephone_passes_its_band_in_mu_law(hertz, passes):
    tone = 0.3 * np.sin(2 * np.pi * hertz * np.arange(16_000) / 16_000)
    line = changed(clip_of(tone), telephone=True).load()
    assert (line.rate, line.seconds) == (8000, 1)
    loss = decibels(tone, line.samples[500:-500] + 1e-9)
    assert abs(loss) < 0.5 if passes else loss > 40
    # G.711's 255 levels, from the standard's formula.
    levels = {((8 * step + 132) << segment) - 132 for step in range(16) for segment in range(8)}
    assert set(np.abs(line.samples * 32768)) <= levels


@pytest.mark.parametrize("rt60", [0.2, 0.6, 1.5])
@pytest.mark.parametrize("rate", [8000, 44_100])
def test_a_room_has_the_rt60_asked_for(rt60, rate):
    click = np.r_[0.5, np.zeros(2 * rate)]
    response = changed(clip_of(click, rate), reverb=[rt60]).load().samples.astype(float)
    assert decibels(response, click) == pytest.approx(0, abs=0.01)
    # ISO 3382: the slope of Schroeder's backward integral, here over 30 dB of the tail.
    remaining = np.cumsum(response[:0:-1] ** 2)[::-1]
    decay = 10 * np.log10(remaining / remaining[0] + 1e-30)
    (fitted,) = np.nonzero((decay < -5) & (decay > -35))
    assert -60 / np.polyfit(fitted / rate, decay[fitted], 1)[0] == pytest.approx(rt60, rel=0.05)


def test_packets_are_lost_whole_at_the_rate_asked_for_and_more_at_a_higher_one():
    clip = clip_of(np.full(160_000, 0.1))
    few, many = (changed(clip, packet_loss=[p]).load().samples.reshape(-1, 320) for p in (5, 20))
    assert ((few == 0).mean(), (many == 0).mean()) == (0.05, 0.2)
    assert np.array_equal(few.min(axis=1), few.max(axis=1))
    assert not many[few == 0].any()


def test_a_recipe_is_plain_data_and_its_digest_covers_all_of_it():
    clip = clip_of(sweep(1, 8000))
    mixed = changed(clip, snr=[5])
    recipes = [
        *(c.apply(clip, "id") for c in make_conditions(telephone=True, reverb=[1, 2])),
        *(changed(clip, packet_loss=[p], seed=seed) for p, seed in ((1, 1), (2, 1), (1, 2**70))),
        mixed,
        replace(mixed, snr=6),
        replace(mixed, seed=1),
        replace(mixed, clip=Span(clip, 0, 0.5)),
        changed(clip, snr=[5], noise=[clip_of(HISS)]),
        changed(clip, snr=[5], protocol="paper"),
        Joined([clip, mixed]),
        Joined([mixed, clip]),
        Joined([clip, mixed], gap=0.1),
    ]
    assert len({recipe.digest() for recipe in recipes}) == len(recipes)
    for recipe in recipes[1:]:
        assert json.loads(json.dumps(recipe.describe()))["version"] == 1
        assert np.array_equal(
            pickle.loads(pickle.dumps(recipe)).load().samples, recipe.load().samples
        )


def test_joined_clips_take_the_highest_rate():
    joined = Joined([clip_of(sweep(1, 8000), 8000), clip_of(sweep(2, 16_000))], gap=0.5)
    waveform = joined.load()
    assert (waveform.rate, waveform.seconds, joined.seconds()) == (16_000, 3.5, 3.5)
    assert np.array_equal(waveform.samples[16_000:], np.r_[np.zeros(8000), sweep(2, 16_000)])


def test_long_speech_is_cut_in_its_pauses(shared):
    whole = Joined([recording(shared, "librispeech", index) for index in range(14)], gap=0.2)
    pieces = [piece.load().samples for piece in split(whole, 15)]
    assert len(pieces) > 4
    for piece in pieces[:-1]:
        assert decibels(piece, piece[-800:] + 1e-9) > 15


@given(st.integers(1, 50_000), st.floats(0.005, 3), st.sampled_from([8000, 11_025]))
def test_pieces_hold_every_sample_once_and_none_is_too_long(length, longest, rate):
    clip = clip_of(HISS[:length], rate)
    pieces = [piece.load() for piece in split(clip, longest)]
    assert max(piece.seconds for piece in pieces) <= longest
    assert np.array_equal(np.concatenate([p.samples for p in pieces]), clip.load().samples)


def test_white_noise_needs_no_file():
    (noise,) = noise_clips("white")
    powers = np.abs(np.fft.rfft(noise.load().samples)) ** 2
    low, high = (band.mean() for band in np.array_split(powers, 2))
    assert low == pytest.approx(high, rel=0.02)
