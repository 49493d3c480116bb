"""Sources that really move, and voices that are raised, quieten or echo."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile

import earmark
from earmark.data.load import load
from earmark.data.sample import Sample
from earmark.errors import InputError
from earmark.suites.build import build
from earmark.suites.catalog import locate
from earmark.suites.schema import read_suite
from earmark.suites.stimuli import make
from earmark.systems.column import ReferenceSystem
from earmark.systems.composites.cascade import Cascade, NoAudio
from tests.support import write_jsonl
from tests.support.listeners import Function, always_yes_or_a, delivery, envelope, guess
from tests.support.sounds import clip_of, decibels

DEAF = {
    "constant": Function(always_yes_or_a),
    "transcript": Cascade(ReferenceSystem(), Function(guess)),
    "no audio": NoAudio(Function(guess)),
}


def accuracies(report):
    whole = (result for result in report.results if not result["slice"])
    return {result["system"]: result["metrics"]["accuracy"]["value"] for result in whole}


def test_a_delivery_is_plain_to_a_listener_and_to_nothing_else(shared):
    report = earmark.run(
        "beyond-speech/vocal-delivery",
        {"listener": Function(delivery), **DEAF},
        sources={"speech": shared / "data/librispeech"},
        settings={"most_utterances": 8},
    )
    assert report.results[0]["scored"] == 32
    assert accuracies(report) == {"listener": 1, **dict.fromkeys(DEAF, 0.25)}


def test_the_deliveries_differ_in_their_shape_and_in_nothing_else():
    hiss = np.random.default_rng(0).normal(0, 0.1, 48_000)
    padded = np.concatenate([np.zeros(8000), hiss, np.zeros(24_000)])
    made = make("delivery", {"speech": [Sample("s", (clip_of(padded),), {})]}, {}, 1)
    sounds = {sample.fields["delivery"]: sample.clips[0].load().samples for sample in made}
    assert {len(samples) for samples in sounds.values()} == {64_000}
    assert {sample.clips[0].seconds() for sample in made} == {4}
    for samples in sounds.values():
        assert decibels(samples, np.ones(1)) == pytest.approx(-26, abs=0.01)
    for name, gain in (("raised", 24), ("quieting", -24), ("steady", 0)):
        gains = sounds[name][:48_000] / hiss
        assert 20 * np.log10(gains[-1] / gains[0]) == pytest.approx(gain, abs=0.1)
    repeats = [sounds["echoing"][at : at + 48_000] @ hiss for at in range(0, 16_001, 4000)]
    assert np.divide(repeats, repeats[0]) == pytest.approx(
        [1, 1 / 2, 1 / 4, 1 / 8, 1 / 16], abs=0.02
    )


def test_speech_that_fades_by_itself_or_is_short_is_not_used():
    hiss = np.random.default_rng(0).normal(0, 0.1, 48_000)
    unfit = {
        "fades": hiss * np.linspace(1, 0.3, 48_000),
        "short": hiss[:24_000],
        "silent": 0 * hiss,
    }
    speech = [Sample(name, (clip_of(samples),), {}) for name, samples in unfit.items()]
    with pytest.raises(InputError, match="even enough"):
        make("delivery", {"speech": speech}, {}, 1)
    made = make("delivery", {"speech": [*speech, Sample("even", (clip_of(hiss),), {})]}, {}, 1)
    assert {sample.fields["source_clip"] for sample in made} == {"even"}


@pytest.fixture
def passes(shared):
    """Synthetic: real steady sounds, as heard two metres from a path that they take at 8 m/s."""
    rows = []
    for number, name in enumerate(["rain", "train", "wind"]):
        samples, rate = soundfile.read(shared / f"data/ambience/audio/{name}.flac", frames=112_000)
        closest = 3 + number / 2
        distance = np.hypot(2, 8 * (np.arange(len(samples)) / rate - closest))
        soundfile.write(f"{name}.wav", samples / distance, rate)
        rows.append({"id": name, "audio": f"{name}.wav", "closest": closest})
    return rows


def recorded(rows):
    sources = {"moving": str(write_jsonl("moving.jsonl", rows))}
    return build("beyond-speech/movement-recorded", sources=sources)[0].samples


def test_a_pass_is_cut_into_three_movements_of_one_length(passes):
    samples = recorded(passes)
    lengths = Counter((s.fields["source_clip"], s.clips[0].load().seconds) for s in samples)
    assert lengths == {("rain", 3): 3, ("train", 3.5): 3, ("wind", 3): 3}
    assert {len(sample.fields["options"]) for sample in samples} == {3}
    report = earmark.run(
        "beyond-speech/movement",
        {"listener": Function(envelope), **DEAF},
        sources={"moving": "moving.jsonl", "sounds": "moving.jsonl"},
    )
    assert accuracies(report) == pytest.approx({"listener": 1, **dict.fromkeys(DEAF, 1 / 3)})


def test_a_labelled_recording_is_played_as_it_is(passes):
    for folder, name in (("Approaching", "rain"), ("still", "wind")):
        Path("mine", folder).mkdir(parents=True)
        Path(f"{name}.wav").rename(f"mine/{folder}/{name}.wav")
    (part,) = build("beyond-speech/movement-recorded", sources={"moving": "mine"})
    originals = {sample.id: sample.clips[0].load().samples for sample in load("mine").samples}
    assert sorted(s.fields["movement"] for s in part.samples) == ["approaching", "still"]
    for sample in part.samples:
        heard, original = sample.clips[0].load().samples, originals[sample.fields["source_clip"]]
        assert np.corrcoef(heard, original)[0, 1] == pytest.approx(1)
        assert len(sample.fields["options"]) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"closest": "soon"}, r"moving\.jsonl.* 2\b.*`closest` must be a number of seconds"),
        ({"closest": 6}, r"is 6 in a clip of 7\.00 seconds, and a pass needs 1\.5"),
        ({"closest": "nan"}, "is nan in a clip"),
        ({"closest": None}, "give its `movement`"),
        ({"closest": None, "movement": "receeding"}, "Did you mean 'receding'"),
    ],
)
def test_a_row_that_does_not_say_how_it_moves_is_refused(passes, change, cause):
    with pytest.raises(InputError, match=cause):
        recorded([passes[0], passes[1] | change])


def test_one_movement_is_no_test_and_a_missing_file_is_unreadable(passes):
    with pytest.raises(InputError, match="is passing, which leaves nothing to choose"):
        recorded([{"audio": row["audio"], "movement": "passing"} for row in passes])
    recorded([passes[0], passes[1] | {"audio": "gone.wav"}])
    system = {"listener": Function(envelope)}
    report = earmark.run(
        "beyond-speech/movement-recorded", system, sources={"moving": "moving.jsonl"}
    )
    assert report.results[0]["outcomes"] == {"ok": 3, "unreadable": 3}


def test_both_movement_parts_read_the_same_words():
    parts = read_suite(locate("beyond-speech")[0]).parts
    assert parts["movement-recorded"].settings["synonyms"] == parts["movement"].settings["synonyms"]
