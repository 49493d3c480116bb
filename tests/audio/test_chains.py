"""Conditions by name, chains of them, and the registry of their kinds."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest

from earmark.audio.clip import Waveform
from earmark.audio.effects.conditions import (
    KINDS,
    ConditionKind,
    Levels,
    make_conditions,
    noise_in,
    noise_pool,
    uses_noise,
    with_noise,
)
from earmark.audio.effects.recipes import Effect
from earmark.audio.portable import portable
from earmark.errors import InputError
from tests.audio.test_conditions import HISS, changed, recording, sent
from tests.support.sounds import clip_of, decibels

STEADY = clip_of(np.arange(8000) % 64 / 256)


def names(**settings):
    return " ".join(condition.name for condition in make_conditions(**settings))


@pytest.mark.parametrize(
    ("name", "shorthand", "released"),
    [
        ("snr10", {"snr": [10]}, "356eaaae2db26937"),
        ("telephone", {"telephone": True}, "eb17c6bab0d5018e"),
        ("reverb0.3", {"reverb": [0.3]}, "e57e064402614885"),
        ("loss5", {"packet_loss": [5]}, "9ac17f5405243714"),
    ],
)
def test_a_name_and_its_flag_give_the_digest_of_the_first_release(name, shorthand, released):
    for settings in ({"conditions": [name]}, shorthand):
        assert changed(STEADY, **settings, seed=7).digest().startswith(released)


def test_names_join_the_flags_in_order_and_repeats_collapse():
    asked = "telephone+snr5 loss5 SNR10.0 clean snr5+telephone snr-0 telephone+snr5.0 clean+loss5"
    assert names(conditions=asked.split(), snr=[20, 10, -5], telephone=True) == (
        "clean snr20 snr10 snr0 snr-5 telephone loss5 telephone+snr5 snr5+telephone"
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("phone", "'phone' is none of snrN, telephone, reverbN, lossN"),
        ("snr10,telephone", "Join names with"),
        ("snr10+", "an empty name"),
        ("snrnan", "is none of"),
        ("snr", "snr must be followed by an SNR from -40 to 60 dB"),
        ("telephone8", "telephone takes no level"),
        ("telephone+reverb60", r"'telephone\+reverb60'.* an RT60 must be from 0.05 to 10 seconds"),
        (10, "by its name"),
    ],
)
def test_a_wrong_name_is_refused_with_its_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        make_conditions(conditions=[name])


@pytest.mark.parametrize("snr", [30, 10, -5])
def test_noise_after_the_telephone_has_its_snr_against_the_line(snr, shared):
    clip = recording(shared, "librispeech")
    line = changed(clip, telephone=True).load()
    mix = sent(changed(clip, conditions=[f"telephone+snr{snr}"]).load())
    for rate in (8000, 16_000):
        speech, heard = line.at(rate).samples, mix.at(rate).samples
        assert decibels(speech, heard - speech) == pytest.approx(snr, abs=0.1)


def test_noise_before_the_telephone_is_limited_to_its_band(shared):
    def under_the_band(name):
        clip = recording(shared, "librispeech")
        heard = changed(clip, conditions=[name]).load()
        assert heard.rate == 8000
        powers = np.abs(np.fft.rfft(heard.samples)) ** 2
        hertz = np.fft.rfftfreq(len(heard.samples), 1 / heard.rate)
        return 10 * np.log10(powers[(hertz < 200) | (hertz > 3550)].sum() / powers.sum())

    assert under_the_band("snr10+telephone") < -40
    assert under_the_band("telephone+snr10") > -25


def test_a_chain_is_its_steps_in_order_here_and_on_another_machine():
    noise = [clip_of(HISS)]
    chain = changed(STEADY, conditions=["reverb0.3+snr10+telephone"], noise=noise, seed=3)
    stepwise = STEADY
    for settings in ({"reverb": [0.3]}, {"snr": [10], "noise": noise}, {"telephone": True}):
        stepwise = changed(stepwise, **settings, seed=3)
    for other in (stepwise, pickle.loads(pickle.dumps(portable(chain)))):
        assert other.digest() == chain.digest()
        assert np.array_equal(other.load().samples, chain.load().samples)


def test_the_noise_in_a_chain_is_found_checked_and_replaced():
    assert uses_noise(["loss5", "telephone+snr10"])
    assert not uses_noise(["clean", "loss5+telephone"])
    with pytest.raises(InputError, match="noise is silent"):
        make_conditions(conditions=["loss5+snr10"], noise=[clip_of(np.zeros(99))])
    hiss = clip_of(HISS)
    for condition in make_conditions(conditions=["snr10", "snr10+telephone", "loss5+telephone"]):
        clip = with_noise(condition, noise_pool([hiss])).apply(STEADY, "id")
        assert list(noise_in(clip)) == [hiss] * ("snr" in condition.name)


def test_a_new_condition_is_an_effect_and_a_line_in_the_registry(monkeypatch):
    @dataclass(frozen=True)
    class Quieter(Effect):
        decibels: float

        def load(self):
            sound = self.clip.load()
            return Waveform(sound.samples * 10 ** (-self.decibels / 20), sound.rate)

    monkeypatch.setitem(KINDS, "quiet", ConditionKind(Quieter, Levels("a drop", 1, 60, "dB")))
    assert names(conditions=["quiet20+telephone", "quiet20", "quiet6"], snr=[5]) == (
        "clean snr5 quiet6 quiet20 quiet20+telephone"
    )
    quiet = changed(STEADY, conditions=["quiet20"])
    assert decibels(STEADY.load().samples, quiet.load().samples) == pytest.approx(20)
    assert quiet.digest() != changed(STEADY, conditions=["quiet6"]).digest()
    with pytest.raises(InputError, match="a drop must be from 1 to 60 dB"):
        make_conditions(conditions=["quiet99"])
