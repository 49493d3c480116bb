"""The five tasks on real audio: each must tell a system that listens from one that does not."""

import asyncio
import re
import time
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
from aiohttp import web

import earmark
from earmark.audio.files import FileClip
from earmark.data.load import load
from earmark.data.sample import Sample
from earmark.errors import InputError, UnreadableAudioError
from earmark.runner.grouping import grouping
from earmark.suites.build import build
from earmark.suites.stimuli import make
from earmark.systems.column import ReferenceSystem
from earmark.systems.composites.cascade import Cascade, NoAudio
from tests.support import read_jsonl, write_jsonl
from tests.support.hub import Hub, HubSet, audio, parquet
from tests.support.listeners import Function, always_yes_or_a, envelope, guess, pauses, recognising
from tests.support.services import OpenAICompletions
from tests.support.sounds import clip_of, decibels

DEAF = {
    "constant": Function(always_yes_or_a),
    "transcript": Cascade(ReferenceSystem(), Function(guess)),
    "no audio": NoAudio(Function(guess)),
}


@pytest.fixture(scope="module")
def sources(shared):
    names = {"sounds": "esc10", "speech": "librispeech", "multilingual": "fleurs"}
    names["vocal"] = "noncommercial/nonverbal"
    return {role: str(shared / "data" / name / "manifest.jsonl") for role, name in names.items()}


def rows_of(shared, name):
    folder = shared / "data" / name
    return [r | {"audio": str(folder / r["audio"])} for r in read_jsonl(folder / "manifest.jsonl")]


def figure(report, system, metric="accuracy", part=None, **slice):
    (result,) = (
        r
        for r in report.results
        if (r["system"], r["slice"]) == (system, slice) and part in (None, r["part"])
    )
    return result["metrics"][metric]["value"]


def said_to_be_at_chance(report, part):
    lines = [s for s in report.verdict.splitlines() if "no better than" in s]
    lines = [s for s in lines if s.startswith(part) or len(report.to_dict()["parts"]) == 1]
    return {name for name in {r["system"] for r in report.results} for s in lines if name in s}


@pytest.mark.parametrize("sounds", ["esc10", "ambience"])
def test_movement_is_plain_to_an_envelope_listener_and_to_nothing_else(sounds, shared):
    report = earmark.run(
        "beyond-speech/movement",
        {"envelope": Function(envelope), **DEAF},
        sources={"sounds": shared / "data" / sounds},
    )
    assert report.results[0]["scored"] >= 25
    assert figure(report, "envelope") >= 0.95
    assert {figure(report, name) for name in DEAF} == {0.2}
    assert said_to_be_at_chance(report, "movement") == set(DEAF)


def test_the_papers_three_movements_have_the_papers_envelopes():
    tone = Sample("tone", (clip_of(np.tile([0.5, -0.5], 40_000)),), {})
    time = np.linspace(0, 1, 80_000)
    expected = {
        "approaching": np.linspace(0.1, 1, 80_000),
        "receding": np.linspace(1, 0.1, 80_000),
        "oscillating": 0.6 + 0.4 * np.sin(2 * np.pi * 4 * time),
    }
    for sample in make("movement", {"sounds": [tone]}, {"movements": list(expected)}, 1):
        gains = np.abs(sample.clips[0].load().samples)
        assert np.allclose(gains / gains.max(), expected.pop(sample.fields["movement"]), atol=1e-4)
        assert decibels(gains, np.ones(1)) == pytest.approx(-26, abs=0.01)
    assert not expected


def test_each_movement_takes_each_letter_equally_often(sources):
    (part,) = build("beyond-speech/movement", sources=sources, settings={"most_sounds": 10})
    fields = [sample.fields for sample in part.samples]
    cells = Counter((f["movement"], f["options"].index(f["answer"])) for f in fields)
    assert list(cells.values()) == [2] * 25


def test_a_background_is_heard_only_by_listening(sources):
    parts = build("beyond-speech/background", sources=sources)

    def word(sample, prompt):
        label = sample.fields["label"]
        if asked := re.search(r"heard in the recording: (.+)\?", prompt):
            return "Yes." if asked[1] == label else "No."
        if "yes or no" in prompt:
            return "No." if sample.fields["level"] == "clean" else "Yes."
        others = {"dog": "Something barks.", "sea waves": "I hear the ocean, not rain."}
        return others.get(label, f"There is {label}.")

    systems = {"ear": recognising(parts[2:], word), **DEAF}
    names = "beyond-speech/background-presence,background-description"
    report = earmark.run(names, systems, sources=sources, limit=120)
    for part in ("background-presence", "background-description"):
        assert figure(report, "ear", part=part) == 1
        assert said_to_be_at_chance(report, part) == set(DEAF)
    assert figure(report, "constant", part="background-presence") == 0.5
    assert figure(report, "constant", "false_yes", "background-presence") == 1
    assert figure(report, "ear", "invented", "background-description") == 0
    assert figure(report, "no audio", "accuracy", "background-description") < 0.15


def test_a_listener_that_measures_the_pauses_hears_a_steady_background(sources, shared):
    report = earmark.run(
        "beyond-speech/background-presence",
        {"pauses": Function(pauses)},
        sources=sources | {"sounds": shared / "data" / "ambience"},
        settings={"levels": 0},
    )
    assert figure(report, "pauses", asks="any") >= 0.85
    assert figure(report, "pauses", asks="named") == 0.5


def test_the_sound_is_at_the_level_asked_for_under_speech_with_its_transcript(sources):
    settings = {"levels": [15, 5]}
    (part,) = build("beyond-speech/background-transcript", sources=sources, settings=settings)
    speech = {sample.id: sample for sample in load(sources["speech"]).samples}
    assert Counter(s.fields["level"] for s in part.samples) == {
        "clean": 80,
        "snr15": 80,
        "snr5": 80,
    }
    for sample in part.samples[:40]:
        voice = speech[sample.fields["speech_clip"]]
        mix, clean = sample.clips[0].load().samples, voice.clips[0].load().samples
        if np.abs(mix).max() < 0.98:
            level = float(sample.fields["level"].removeprefix("snr"))
            assert decibels(clean, mix - clean) == pytest.approx(level, abs=0.1)
        assert sample.fields["text"] == voice.fields["text"]
        assert "licence: CC" in sample.fields["credits"][0]


def test_an_absent_sound_is_never_kin_to_the_one_that_is_there(shared, sources):
    sounds = load(shared / "data" / "ambience").samples
    material = {"sounds": sounds, "speech": load(sources["speech"]).samples}
    for seed in range(20):
        asked = {s.id: s.fields["question"] for s in make("presence", material, {}, seed)}
        assert not re.search("rain|storm|wind", asked["rain/snr0/named/no"].replace("train", ""))


def test_the_papers_protocol_has_only_questions_whose_answer_is_yes(sources):
    (part,) = build("beyond-speech/background-presence", sources=sources, protocol="paper")
    assert {(s.fields["answer"], s.fields["level"]) for s in part.samples} == {("yes", "recorded")}
    mix = part.samples[0].clips[0]
    assert decibels(mix.load().samples, mix.clip.load().samples) > 0


class Clocked(OpenAICompletions):
    """A server whose delays pass on a clock of its own, which a busy machine cannot slow."""

    now, unread = 0.0, False

    def clock(self):
        self.unread = False
        return self.now

    def wait(self, asked, answer):
        self.now += super().wait(asked, answer)
        return 0

    async def stream(self, request, opening, pieces, closing):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        self.unread = True
        await response.write("".join([*opening, pieces[0]]).encode())
        while self.unread:  # noqa: ASYNC110  # Time stands still until the client has seen it.
            await asyncio.sleep(0.001)
        self.now += self.per_token * len(pieces)
        await response.write("".join([*pieces[1:], *closing]).encode())
        return response


def test_latency_recovers_the_delays_of_a_local_server(sources, monkeypatch):
    def answer(asked):
        return " ".join(f"word{n}" for n in range(int(re.search(r"\d+", asked.prompt)[0])))

    with Clocked(answer, delay=0.6, per_second=0.08, per_token=0.02) as server:
        monkeypatch.setattr(time, "perf_counter", server.clock)
        server.point(monkeypatch)
        settings = {"clip_seconds": [1, 9], "reply_words": [3, 33], "repeats": 2}
        report = earmark.run(
            "beyond-speech/latency", server.spec, sources=sources, settings=settings
        )
    assert server.peak == 1
    assert sorted(asked.seconds for asked in server.asked) == [1] * 4 + [9] * 4
    known = {"fixed_delay": 0.6, "per_audio_second": 0.08, "per_reply_word": 0.02}
    known |= {"first_token": 0.6 + 5 * 0.08, "first_token_per_audio_second": 0.08}
    assert {name: figure(report, server.spec, name) for name in known} == pytest.approx(known)


def test_code_switching_is_scored_in_all_three_ways(sources, shared, tmp_path):
    german = {"translation": "Damn, I got nothing done again."}  # Model-labelled.
    rows = [row | german for row in rows_of(shared, "thorsten-styles")] + rows_of(shared, "fleurs")
    given = {"multilingual": str(write_jsonl(tmp_path / "speech.jsonl", rows))}
    parts = build("beyond-speech/joined", sources=given)

    def word(sample, prompt):
        if prompt.startswith("Which"):
            return ", ".join(sample.fields["languages"])
        return sample.fields["translation" if prompt.startswith("Translate") else "text"]

    def english_only(sample, prompt):
        return " ".join(s["text"] for s in sample.fields["segments"] if s["language"] == "en-US")

    systems = {"ear": recognising(parts, word), "half": recognising(parts, english_only)}
    systems["no audio"] = DEAF["no audio"]
    report = earmark.run("beyond-speech/joined", systems, sources=given)
    assert figure(report, "ear", "mer", "joined-transcript") == 0
    assert figure(report, "half", "dropped", "joined-transcript") == 0.5
    assert figure(report, "half", "mer_zh", "joined-transcript") == pytest.approx(1, abs=0.05)
    assert figure(report, "half", "mer_en", "joined-transcript") < 0.05
    assert figure(report, "ear", part="joined-languages") == 1
    assert "no audio" in said_to_be_at_chance(report, "joined-languages")
    assert figure(report, "ear", "chrf", "joined-translation") == 1
    assert figure(report, "half", "chrf", "joined-translation") < 0.9


@pytest.mark.parametrize("name", ["joined-transcript", "joined-languages", "background-presence"])
def test_made_clips_that_share_a_source_are_resampled_together(sources, name):
    (part,) = build(f"beyond-speech/{name}", sources=sources)
    groups = defaultdict(set)
    for sample, number in zip(part.samples, grouping(part).numbers, strict=True):
        for credit in sample.fields["credits"]:
            groups[credit].add(number)
    assert len(groups) < 2 * len(part.samples)  # Some sources are used more than once.
    assert {len(numbers) for numbers in groups.values()} == {1}


def test_joined_clips_are_at_one_level_though_their_sources_are_not(sources):
    (part,) = build("beyond-speech/joined-transcript", sources=sources, limit=10)
    for sample in part.samples:
        (joined,) = sample.clips
        sound, edge = joined.load(), joined.clips[0].seconds()
        first, second = np.split(sound.samples, [round(edge * sound.rate)])
        assert abs(decibels(first, second)) < 3


def test_voicing_is_heard_only_by_listening(sources):
    parts = build("beyond-speech/vocal", sources=sources)
    labels = Counter(sample.fields["label"] for sample in parts[0].samples)
    assert [labels[name] for name in ("neutral", "laugh", "cry", "cough", "panting")] == [3] * 5
    assert {"whisper", "mumble"} < set(parts[0].samples[0].fields["options"])
    assert not any(sample.language for sample in parts[0].samples)

    def word(sample, prompt):
        label = sample.fields["label"]
        told = {"laugh": "Someone is giggling.", "neutral": "A person speaks in a normal voice."}
        return label if "Labels" in prompt else told.get(label, f"I hear {label}.")

    systems = {"ear": recognising(parts, word), **DEAF}
    report = earmark.run("beyond-speech/vocal", systems, sources=sources)
    for part in ("vocal-choice", "vocal-description"):
        assert figure(report, "ear", part=part) == 1
        assert said_to_be_at_chance(report, part) == set(DEAF)


def test_a_set_with_neutral_clips_and_classes_of_its_own_is_used_as_it_is(sources, shared):
    given = sources | {"vocal": str(shared / "data" / "thorsten-styles")}
    (part,) = build("beyond-speech/vocal-choice", sources=given)
    assert {"whisper", "neutral", "drunk"} < {sample.fields["label"] for sample in part.samples}
    assert len(part.samples) == 8


def test_a_folder_for_each_class_labels_a_users_sounds(sources, shared, tmp_path):
    for name in ("rain", "train"):
        (tmp_path / "mine" / "outdoors" / name).mkdir(parents=True)
        original = shared / "data" / "ambience" / "audio" / f"{name}.flac"
        (tmp_path / "mine" / "outdoors" / name / "1.flac").symlink_to(original)
    (part,) = build("beyond-speech/background-description", sources=sources | {"sounds": "mine"})
    assert part.task.classes == ["rain", "train"]


def test_a_users_own_mixed_speech_is_kept_whatever_its_main_language(tmp_path):
    rows = [
        {"id": "listed", "text": "quiero el refund", "language": "es", "languages": "es, en"},
        {"id": "by script", "text": "这个 project 很难", "language": "zh"},
        {"id": "plain", "text": "这个很难", "language": "zh"},
    ]
    path = write_jsonl(tmp_path / "own.jsonl", [row | {"audio": "a.wav"} for row in rows])
    transcript, languages = build("beyond-speech/mixed", sources={"mixed": str(path)})
    assert [sample.id for sample in transcript.samples] == ["listed", "by script"]
    assert [sample.id for sample in languages.samples] == ["listed", "plain"]


@pytest.mark.parametrize("kind", ["background", "presence", "movement", "latency", "switching"])
def test_stimuli_depend_on_the_seed_and_not_on_the_order_of_rows(kind, sources):
    sounds, speech = load(sources["sounds"]).samples[:16], load(sources["multilingual"]).samples

    def made(seed, step):
        roles = {"sounds": sounds[::step], "speech": speech[::step]}
        roles.pop(
            {"movement": "speech", "latency": "sounds", "switching": "sounds"}.get(kind), None
        )
        return [(s.id, s.clips[0].digest(), s.fields) for s in make(kind, roles, {}, seed)]

    assert made(1, 1) == made(1, -1) != made(2, 1)


def test_a_source_that_suits_no_part_is_refused_and_one_that_suits_some_is_noted(sources, shared):
    with pytest.raises(InputError, match="steady enough"):
        build(
            "beyond-speech/movement", sources={"sounds": str(shared / "data" / "thorsten-styles")}
        )
    parts = build("beyond-speech/joined", sources=sources)
    assert [part.name for part in parts] == ["joined-transcript", "joined-languages"]
    assert "`translation`" in parts[-1].notes[-1]


@pytest.mark.parametrize(
    ("part", "settings", "cause"),
    [
        ("background-presence", {"levels": "loud"}, "levels"),
        ("background-presence", {"levels": []}, "levels"),
        ("movement", {"movements": ["still", "up"]}, "two or more of"),
        ("latency", {"clip_seconds": [0]}, "clip_seconds"),
        ("latency", {"repeats": 10**9}, "repeats"),
    ],
)
def test_a_wrong_setting_is_named(part, settings, cause, sources):
    with pytest.raises(InputError, match=cause):
        build(f"beyond-speech/{part}", sources=sources, settings=settings)


def test_a_silent_or_missing_sound_is_unreadable_and_not_a_wrong_truth(sources, tmp_path):
    speech = load(sources["speech"]).samples
    silent = Sample("silent", (clip_of(np.zeros(80_000)),), {"label": "dog"})
    gone = replace(silent, id="gone", clips=(FileClip(tmp_path / "gone.wav"),))
    mixes = make("background", {"sounds": [silent, gone], "speech": speech}, {"controls": False}, 1)
    moving = make("movement", {"sounds": [silent, gone]}, {}, 1)
    assert (len(mixes), len(moving)) == (4, 5)
    for sample in mixes + moving:
        with pytest.raises(UnreadableAudioError, match=r"is silent|gone\.wav: no such file"):
            sample.clips[0].load()


def test_the_whole_suite_runs_on_the_hubs_layouts(shared, monkeypatch, tmp_path):
    def cell(row, **options):
        return audio(row["audio"], name=f"{row['id']}.wav", **options)

    sounds = [r for r in rows_of(shared, "esc10") if r["label"] in ("rain", "dog")]
    speech, fleurs = rows_of(shared, "librispeech")[:4], rows_of(shared, "fleurs")
    tags = {
        "en_us": "en-US",
        "cmn_hans_cn": "cmn-Hans",
        "es_419": "es-419",
        "hi_in": "ru",
        "pt_br": "pt-BR",
    }
    tables = {
        ("ashraq/esc50", "data/train-00000-of-00001.parquet"): [
            {"category": r["label"], "src_file": n // 2, "audio": cell(r)}
            for n, r in enumerate(sounds)
        ],
        ("eustlb/dailytalk-conversations-grouped", "data/train-00000-of-00001.parquet"): [
            {"texts": ["Hi.", r["text"]], "audio_cut_idxs": [[0, 800], [800, 24_000]]}
            | {"conversation_id": n, "audio": cell(r)}
            for n, r in enumerate(speech)
        ],
        ("CAiRE/ASCEND", "main/test-00000-of-00001.parquet"): [
            {"id": str(n), "transcription": text, "language": tag, "original_speaker_id": n}
            | {"audio": cell(speech[n], seconds=1)}
            for n, (tag, text) in enumerate(
                [("zh", "很难"), ("en", "so"), ("mixed", "这个project")]
            )
        ],
        ("W4ng1204/Nonspeech7k", "test.parquet"): [
            {"classname": name, "audio": cell(r, seconds=1)}
            for name, r in zip(["crying", "yawm", "laugh"], sounds, strict=False)
        ],
    }
    for config, tag in tags.items():
        tables["google/fleurs", f"parquet-data/{config}/test-00000-of-00001.parquet"] = [
            {"id": n // 2, "raw_transcription": r["text"], "num_samples": 16_000, "language": tag}
            | {"audio": cell(r, subtype="FLOAT", seconds=1)}
            for n, r in enumerate([r for r in fleurs if r["language"] == tag][:4])
        ]
    sets = {name: {} for name, _ in tables}
    for (name, path), rows in tables.items():
        sets[name][path] = parquet(rows)
    pinned = {"google/fleurs": "70bb2e84b976b7e960aa89f1c648e09c59f894dd"}
    with Hub({name: HubSet(files, pinned.get(name, "")) for name, files in sets.items()}) as hub:
        hub.point(monkeypatch, tmp_path)
        systems = {"guess": Function(guess), "transcript": DEAF["transcript"]}
        report = earmark.run("beyond-speech", systems, limit=4)
        parts = {part.name: part.samples for part in build("beyond-speech")}
    assert report.complete
    assert len({result["part"] for result in report.results}) == len(parts) == 12
    turn = parts["background-transcript"][0]
    assert turn.clips[0].load().seconds == 1.45
    assert turn.fields["text"] in [row["text"] for row in speech]
    assert [sample.fields["text"] for sample in parts["mixed-transcript"]] == ["这个project"]
    assert [s.fields["languages"] for s in parts["mixed-languages"]] == [
        ["zh"],
        ["en"],
        ["en", "zh"],
    ]
    assert {s.fields["label"] for s in parts["vocal-choice"]} == {"cry", "yawn", "laugh", "neutral"}
    assert len(parts["joined-translation"]) == 16
