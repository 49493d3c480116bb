"""A user's own suite: what it can say, and how its mistakes are named."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from earmark.audio.files import FileClip
from earmark.errors import InputError
from earmark.suites import catalog
from earmark.suites.build import build
from earmark.suites.schema import read_suite
from tests.support import write_jsonl
from tests.support.hub import HubSet, audio, parquet

SUITE = """
[sources.voices]
path = "MANIFEST"
columns = { label = "emotion" }
where = { age = { min = 25 }, emotion = { not = "boredom" } }
derive = [{ column = "calm", from = "emotion", map = { neutral = "yes" }, otherwise = "no" }]

[parts.mood]
task = "classify"
sources = "voices"
size = 12
strata = "label"
equal = true
by = "calm+gender"
cluster = "speaker"
conditions = { telephone = true }
settings = { question = "How do they sound?" }
paper = { size = 6, settings = { prompt = "Emotion?" } }

[parts.words]
default = false
task = "transcribe"
sources = "voices"

[tiers]
women = { where = { gender = "female" }, size = 4 }
"""


@pytest.fixture
def write(shared):
    def write(old="", new=""):
        assert old in SUITE
        manifest = (shared / "data/emodb/manifest.jsonl").as_posix()
        Path("my.toml").write_text(SUITE.replace(old, new).replace("MANIFEST", manifest))
        return "my.toml"

    return write


def test_a_suite_filters_derives_and_samples(write):
    [part] = build(write())
    rows = [sample.fields for sample in part.samples]
    assert set(Counter(row["label"] for row in rows).values()) == {2}
    assert all(row["age"] >= 25 and row["label"] != "boredom" for row in rows)
    assert all((row["calm"] == "yes") == (row["label"] == "neutral") for row in rows)
    assert [c.name for c in part.conditions] == ["clean", "telephone"]
    assert (part.by, part.cluster) == (("calm+gender",), "speaker")


def test_a_smaller_sample_is_part_of_a_larger_one_and_asks_the_same(write):
    small, large, other = (
        build(write(), limit=n, seed=s)[0] for n, s in ((2, 42), (30, 42), (30, 1))
    )
    ids = [{sample.id for sample in part.samples} for part in (small, large, other)]
    assert ids[0] < ids[1] != ids[2]
    assert small.task.ask(small.samples[0], []) == large.task.ask(small.samples[0], [])


def test_the_paper_table_is_laid_over_its_part(write):
    [part] = build(write(), protocol="paper")
    assert len(part.samples) == 6
    assert (part.task.prompt, part.task.question) == ("Emotion?", "How do they sound?")
    assert part.task.protocol == "paper"


def test_a_tier_narrows_the_sample_but_not_the_labels(write):
    [whole], [part] = build(write()), build(write(), tier="women")
    assert [sample.fields["gender"] for sample in part.samples] == ["female"] * 4
    assert part.task == whole.task


def test_a_setting_reaches_only_the_parts_that_have_it(write):
    mood, words = build(f"{write()}/words,mood", settings={"normalizer": "none"})
    assert (mood.name, words.task.normalizer) == ("mood", "none")
    with pytest.raises(InputError, match=r"setting 'normaliser'. Did you mean 'normalizer'"):
        build("my.toml/words", settings={"normaliser": "none"})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("size = 12", "size = 12 12", r"not valid TOML.*line 11"),
        ("strata =", "stratas =", r"parts\.mood\.stratas: unknown key\. Did you mean 'strata'"),
        ("[tiers]", "[tier]", r"tier: unknown key\. Did you mean 'tiers'"),
        ("size = 12", 'size = "12"', r'parts\.mood\.size: must be a whole number or "all"'),
        ("size = 12", "size = true", r"parts\.mood\.size: must be a whole number"),
        ("size = 12", "size = 0", r"parts\.mood\.size: must be 1 or more"),
        ("size = 6", "sise = 6", r"under `paper`.*parts\.mood\.sise: unknown key"),
        ('task = "classify"', "", r"parts\.mood: the key 'task' is missing"),
        ('"classify"', '"clasify"', r"parts\.mood\.task: .*Did you mean 'classify'"),
        ('sources = "voices"', 'sources = "voice"', r"mood\.sources: .*Did you mean 'voices'"),
        ("path =", 'hub = "a/b"\npath =', r"sources\.voices: give exactly one of"),
        ("path =", 'revision = "v1"\npath =', r"sources\.voices: `revision` goes with `hub`"),
        ("path =", 'language = "Elvish!"\npath =', r"voices\.language: .* is not a language"),
        ('"MANIFEST"', '"gone.csv"', r"sources\.voices: gone\.csv: no such file"),
        ("min = 25", "least = 25", r"voices\.where\.age\.least: unknown key"),
        ("min = 25", "min = 250", r"sources\.voices: no row is left"),
        ("{ age =", "{ ages =", r"voices\.where\.ages: .*Did you mean 'age'"),
        ('label = "emotion"', 'label = "emotoin"', r"columns\.label: .*Did you mean 'emotion'"),
        (
            'from = "emotion"',
            'from = "emotion", pattern = "("',
            r"derive\[1\]\.pattern: this is no",
        ),
        ("calm+gender", "calm+gendre", r"parts\.mood\.by: .*Did you mean 'gender'"),
        ('"speaker"', '"speeker"', r"parts\.mood\.cluster: .*Did you mean 'speaker'"),
        ("{ question =", "{ questoin =", r"settings\.questoin: .*Did you mean 'question'"),
        ('"How do they sound?"', "3", r"parts\.mood\.settings: .*must be text"),
        ("telephone = true", "snr = 900", r"parts\.mood\.conditions: an SNR must be"),
        ("telephone = true", 'snr = 5, noise = "cafe"', r"conditions\.noise: there is no source"),
        ("telephone = true", 'noise = "white"', r"conditions: `noise` needs `snr`"),
        (
            "size = 12",
            "published = { X = { acuracy = 0.5 } }",
            r"published\.X\.acuracy: .*'accuracy'",
        ),
        ("path =", 'join = { source = "voices", on = "a", to = "b" }\npath =', "in a loop"),
    ],
)
def test_a_mistake_is_named_by_file_key_and_cause(write, old, new, message):
    with pytest.raises(InputError, match=rf"^my\.toml.*{message}"):
        build(write(old, new))


def test_rows_get_several_clips_and_the_columns_of_another_source(hub, shared):
    rain = shared / "data/ambience/audio/rain.flac"
    rows = [
        {"i": i, "a": audio(rain, seconds=1), "b": audio(rain, seconds=2 + i)} for i in range(3)
    ]
    hub.sets["a/pairs"] = HubSet({"data/train-0.parquet": parquet(rows)})
    write_jsonl("labels.jsonl", [{"index": i, "said": {"words": f"#{i}"}} for i in "27"])
    Path("my.toml").write_text("""
        sources.labels = { needs = "Get the labels." }
        parts.pairs = { task = "answer", sources = "pairs", settings = { question = "Which?" } }
        [sources.pairs]
        hub = "a/pairs"
        audio = ["b", "a"]
        join = { source = "labels", on = "i", to = "index" }
        derive = { column = "answer", from = "said.words" }
    """)
    with pytest.raises(InputError, match=r"cannot run yet. Get the labels"):
        build("my.toml")
    [sample] = build("my.toml", sources={"labels": "labels.jsonl"})[0].samples
    assert [clip.seconds() for clip in sample.clips] == [4, 1]
    assert sample.fields["answer"] == "#2"


def test_file_names_are_looked_up_beside_the_table_and_then_in_another_source(hub, shared):
    sounds = shared / "data/ambience/audio"
    files = {"x/task/1.flac": "train.flac", "y/task/1.flac": "rain.flac"}
    hub.sets["a/loose"] = HubSet({p: (sounds / name).read_bytes() for p, name in files.items()})
    shutil.copy(sounds / "wind.flac", "wind.flac")
    write_jsonl("rows.jsonl", [{"one": "out/y/task/1.flac", "two": "wind.flac", "answer": "a"}] * 2)
    Path("my.toml").write_text("""
        sources.loose = { hub = "a/loose", files = "*" }
        sources.rows = { path = "rows.jsonl", audio_in = { one = "loose", two = "loose" } }
        parts.pairs = { task = "answer", sources = "rows", settings = { question = "Which?" } }
    """)
    [part] = build("my.toml")
    expected = [FileClip(sounds / name).digest() for name in ("rain.flac", "wind.flac")]
    assert [clip.digest() for clip in part.samples[0].clips] == expected
    assert any(hub.sets["a/loose"].commit in note for note in part.notes)


@pytest.mark.parametrize("name", catalog.names())
def test_each_shipped_suite_is_sound_and_its_datasheet_names_every_set(name):
    suite, sheet = read_suite(catalog.locate(name)[0]), catalog.datasheet(name)
    assert suite.summary
    assert "licence" in sheet.lower()
    assert [s.hub for s in suite.sources.values() if s.hub and s.hub not in sheet] == []


def test_what_counts_as_a_suite():
    assert all(map(catalog.is_suite, ["mmsu", "voicepro/emotion", "a/b.toml", "a/b.toml/part"]))
    assert not any(map(catalog.is_suite, ["calls", "calls/mmsu", "hf:a/b", "mmsu.jsonl"]))
    Path("mmsu").mkdir()
    assert not catalog.is_suite("mmsu")
    assert not catalog.is_suite("mmsu/missing.jsonl")
    with pytest.raises(InputError, match=r"no part 'emotions'. Did you mean 'emotion'"):
        build("voicepro/emotions")


def test_a_source_is_read_in_the_encoding_that_is_named():
    Path("a.csv").write_bytes("audio,text\na.wav,привет мир\n".encode("cp1251"))
    Path("s.toml").write_text(
        '[sources.a]\npath = "a.csv"\n[parts.p]\ntask = "transcribe"\nsources = "a"'
    )
    Path("a.wav").write_bytes(b"")
    (part,) = build("s.toml", encoding="cp1251")
    assert part.samples[0].fields["text"] == "привет мир"
