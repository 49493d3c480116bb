"""voicepro and mmsu from end to end, with scripted systems whose scores can be worked out."""

import json
import re
from collections import Counter

import numpy as np
import pytest

import earmark
from earmark.audio.effects.conditions import make_conditions
from earmark.audio.files import BytesClip
from earmark.cli import main
from earmark.errors import InputError
from earmark.suites.build import build
from earmark.tasks.extraction.slots import true_slots
from tests.support import read_jsonl, write_jsonl
from tests.support.benchmarks import Scripted, slurp_gold
from tests.support.hub import HubSet, parquet


@pytest.fixture
def gold(shared):
    return {row["slurp_id"]: row for row in slurp_gold()}


def knowing(sets, answer):
    """A system that tells from the audio's bytes which row it is hearing."""
    return Scripted(lambda request: answer(sets.rows[request.clips[0].digest()], request))


def transcript(row, request=None):
    return row.get("raw_transcription") or row.get("raw_text") or row["sentence"]


def figures(report, metric, **match):
    """One metric, by part and system, for whole parts in clean audio unless `match` differs."""
    wanted = {"slice": {}, "condition": "clean"} | match
    return {
        (result["part"], result["system"]): result["metrics"][metric]["value"]
        for result in report.to_dict()["results"]
        if metric in result["metrics"] and all(result[k] == v for k, v in wanted.items())
    }


def test_transcription_scores_a_copy_zero_and_keeps_characters_apart(hub, sets):
    def deaf_to_cjk(row, request):
        return "" if request.language[:2] in ("cm", "zh", "ja") else transcript(row)

    systems = {"copy": knowing(sets, transcript), "deaf": knowing(sets, deaf_to_cjk)}
    report = earmark.run("voicepro/transcription", systems=systems)
    wer = figures(report, "wer")
    assert wer.pop(("transcription-cjk", "deaf")) == 1
    assert list(wer.values()) == [0] * 5
    results = [r for r in report.to_dict()["results"] if r["system"] == "copy"]
    # VoxPopuli's empty and unverified references are left out: two of each eight.
    assert [r["samples"] for r in results if not r["slice"]] == [5 * 4 + 6, 2 * 4, 6]
    assert {r["slice"]["accent"] for r in results if "accent" in r["slice"]} == {"en_de", "en_pl"}
    assert {name for name, *_ in hub.served} == {"google/fleurs", "facebook/voxpopuli"}


def test_the_papers_protocol_pools_the_languages_and_filters_by_length(hub):
    [part] = build("voicepro/transcription", protocol="paper")
    assert len({sample.fields["config"] for sample in part.samples}) == 8
    assert all(sample.fields.get("num_samples", 80_000) >= 80_000 for sample in part.samples)


def test_the_tiers_divide_the_rows_by_how_much_there_is_to_transcribe(hub):
    tiers = {t: build("voicepro/accents", tier=t)[0].samples for t in ("medium", "hard", "full")}
    assert {sample.language for sample in tiers["full"]} == {"en"}
    lengths = {t: [len(s.fields["text"]) for s in samples] for t, samples in tiers.items()}
    assert max(lengths["medium"]) < min(lengths["hard"])
    assert len(lengths["medium"]) > len(lengths["hard"]) > 0
    with pytest.raises(InputError, match="Choose from: voicepro/transcription"):
        build("voicepro/emotion", tier="hard")


def test_a_part_with_no_rows_in_a_tier_is_left_out(shared):
    rows = read_jsonl(shared / "data/fleurs/manifest.jsonl")
    rows = [row | {"audio": str(shared / "data/fleurs" / row["audio"])} for row in rows]
    kept = [r for r in rows if r["language"] == "ru"] + [r for r in rows if r["id"] == "ja-00"]
    tiers = [row | {"tier": "easy" if row["language"] == "ru" else "hard"} for row in kept]
    given = dict.fromkeys(("fleurs", "voxpopuli"), str(write_jsonl("mine.jsonl", tiers)))
    parts = build("voicepro/transcription", tier="easy", sources=given)
    assert [part.name for part in parts] == ["transcription", "accents"]
    assert parts[-1].notes[-1] == (
        "voicepro/transcription-cjk was not run. None of its rows is in that tier."
    )
    with pytest.raises(InputError, match=r"cannot run with --tier medium\. None of its rows"):
        build("voicepro/transcription", tier="medium", sources=given)


def test_intent_entities_and_refusals(hub, sets, gold):
    def answer(row, request):
        truth = gold[row["slurp_id"]]
        if request.transcription:
            refuses = truth["scenario"] == "play"
            return "I'm sorry, but I can't play music or games." if refuses else row["sentence"]
        asked_for_label = "scenario" in request.messages[0].text
        return truth["scenario"] if asked_for_label else json.dumps(truth["entities"])

    report = earmark.run("voicepro/intent", systems={"s": knowing(sets, answer)})
    assert figures(report, "accuracy") == {("scenario", "s"): 1}
    assert figures(report, "slu_f1") == figures(report, "entity_f1") == {("entities", "s"): 1}
    [commands] = [r for r in report.to_dict()["results"] if r["part"] == "commands"]
    heard = {row["slurp_id"] for row in sets.rows.values() if "slurp_id" in row}
    plays = sum(gold[sentence]["scenario"] == "play" for sentence in heard)
    assert commands["outcomes"] == {"ok": 12 - plays, "refusal": plays}


def test_every_slurp_test_sentence_gets_its_official_scenario_and_entities(hub, gold):
    intents = sorted({row["intent"] for row in gold.values()})
    rows = [
        {"slurp_id": i, "sentence": r["sentence"], "annotation": r["sentence_annotation"]}
        | {"intent": intents.index(r["intent"]), "audio": {"bytes": b"-", "path": f"{i}.flac"}}
        for i, r in gold.items()
    ]
    files = {"data/test-00000-of-00001.parquet": parquet(rows, 1000, {"intent": intents})}
    hub.sets["qmeeus/slurp"] = HubSet(files)
    samples = build("voicepro/entities", tier="full")[0].samples
    assert len(samples) == 2974
    for sample in samples:
        truth = gold[sample.fields["slurp_id"]]
        assert sample.fields["label"] == truth["scenario"]
        ours = [(slot.name, slot.value.lower()) for slot in true_slots(sample, "slots")]
        theirs = [(entity["type"], entity["filler"]) for entity in truth["entities"]]
        assert Counter((n, v.replace(" ", "")) for n, v in ours) == Counter(
            (n, v.replace(" ", "")) for n, v in theirs
        )

    shares = Counter(row["scenario"] for row in gold.values())
    drawn = Counter(s.fields["label"] for s in build("voicepro/scenario")[0].samples)
    assert drawn.total() == 200
    assert all(abs(drawn[name] - 200 * count / 2974) < 1 for name, count in shares.items())


def test_emotion_reads_the_label_from_melds_sentences(hub, sets):
    def last_word(row, request):
        return row["answer"].removesuffix(".").removesuffix(" state").split()[-1]

    systems = {"right": knowing(sets, last_word), "neutral": Scripted(lambda _: "Neutral.")}
    report = earmark.run("voicepro/emotion", systems=systems)
    assert figures(report, "accuracy") == {("emotion", "right"): 1, ("emotion", "neutral"): 0.5}
    assert figures(report, "f1_weighted")["emotion", "neutral"] == pytest.approx(1 / 3)


def test_noise_reaches_the_system_at_each_level_and_only_noise_files_are_fetched(hub, sets):
    clean = [
        (BytesClip(row["audio"]["bytes"], "").load().samples, row)
        for row in sets.rows.values()
        if "raw_transcription" in row or "raw_text" in row
    ]

    def deaf_below_7_db(request):
        heard = request.clips[0].load().samples
        speech, row = next((s, row) for s, row in clean if len(s) == len(heard))
        speech = speech * (heard @ speech / (speech @ speech))
        return transcript(row) if np.sum((heard - speech) ** 2) < 0.2 * (speech @ speech) else ""

    report = earmark.run("voicepro/noise", systems={"s": Scripted(deaf_below_7_db)}, limit=4)
    levels = ["clean", "snr20", "snr10", "snr5", "snr0"]
    assert [figures(report, "wer", condition=c)["noise", "s"] for c in levels] == [0, 0, 0, 1, 1]
    paths = {path for _, path, *_ in hub.served}
    assert {"noise/free-sound/0.wav", "noise/sound-bible/0.wav"} < paths
    assert not [path for path in paths if re.search("music|train|de_de|accented", path)]


def test_a_users_levels_keep_the_suites_noise(hub):
    [own] = build("voicepro/noise")
    [part] = build("voicepro/noise", conditions=make_conditions(snr=[3]))
    assert [condition.name for condition in part.conditions] == ["clean", "snr3"]
    assert part.conditions[1].pool.digest() == own.conditions[1].pool.digest()


def test_the_whole_suite_runs_without_questions_and_again_with_the_hub_gone(hub):
    system = Scripted(lambda request: "neutral")
    first = earmark.run("voicepro", systems={"s": system}, limit=2).to_dict()
    assert len({result["part"] for result in first["results"]}) == 8
    assert "earmark questions hf:edinburghcstr/ami" in json.dumps(first)
    hub.stop()
    second = earmark.run("voicepro", systems={"s": system}, limit=2).to_dict()
    assert second["calls"]["made"] == 0
    assert second["results"] == first["results"]


def test_a_local_copy_gives_the_same_samples_and_needs_no_hub(hub, tmp_path):
    def drawn(**sources):
        parts = build("voicepro/transcription-cjk,scenario", limit=3, sources=sources)
        return [(s.id, s.fields, s.clips[0].digest()) for part in parts for s in part.samples]

    from_hub = drawn()
    assert drawn(fleurs="hf:google/fleurs@main") == from_hub
    hub.stop()
    copies = {"fleurs": "google/fleurs", "slurp": "qmeeus/slurp"}
    assert (
        drawn(**{n: str(hub.sets[s].copy_to(tmp_path / n)) for n, s in copies.items()}) == from_hub
    )


def test_a_users_own_audio_takes_a_sources_place(hub, shared):
    data = shared / "data"
    rows = read_jsonl(data / "emodb/manifest.jsonl")
    write_jsonl(
        "mine.jsonl",
        [{"audio": str(data / "emodb" / r["audio"]), "label": r["emotion"]} for r in rows],
    )
    [part] = build("voicepro/emotion", sources={"meld": "mine.jsonl"})
    assert (len(part.samples), part.published, part.samples[0].language) == (105, {}, None)
    assert "boredom" in part.task.classes
    assert hub.requests == 0

    sources = {"fleurs": str(data / "speechocean"), "musan": str(data / "ambience/audio")}
    [part] = build("voicepro/noise", sources=sources, limit=10)
    assert Counter(s.id.split("/")[0] for s in part.samples) == {"fleurs": 5, "voxpopuli": 5}
    assert len(part.conditions[1].pool.clips) == 11 + 2
    with pytest.raises(InputError, match=r"no source 'MELD'\. Did you mean 'meld'"):
        build("voicepro", sources={"MELD": "mine.jsonl"})


def right_letter(row, request):
    assert request.clips[0].load().seconds > 0.5
    return re.search(rf"(?m)^([A-D])\. {row['answer_gt']}$", request.messages[0].text)[1]


def test_mmsu_gives_every_level_and_the_official_figure_beside_ours(hub, sets):
    def wordy(row, request):
        perceives = row["category"] == "Perception"
        return right_letter(row, request) if perceives else "i cannot tell from this"

    systems = {"right": knowing(sets, right_letter), "wordy": knowing(sets, wordy)}
    report = earmark.run("mmsu", systems=systems | {"A": Scripted(lambda _: "A")})
    assert list(figures(report, "accuracy").values()) == [1, 0.5, 0.25]
    assert list(figures(report, "accuracy_official").values()) == [1, 1, 0.25]
    assert figures(report, "accuracy", slice={"category": "Reasoning"})["mmsu", "wordy"] == 0
    paper = earmark.run("mmsu", systems={"wordy": systems["wordy"]}, protocol="paper")
    assert list(figures(paper, "accuracy").values()) == [1]
    slices = Counter(tuple(r["slice"]) for r in report.to_dict()["results"] if r["system"] == "A")
    assert list(slices.values()) == [1, 2, 3, 4, 4]
    assert "Gemini-1.5-Pro" in json.dumps(report.to_dict())


def test_mmsu_noise_is_white_and_runs_only_when_named(hub):
    assert [part.name for part in build("mmsu")] == ["mmsu"]
    [part] = build("mmsu/noise", limit=4)
    assert len({sample.fields["task_name"] for sample in part.samples}) == 4
    sample = part.samples[0]
    speech = sample.clips[0].load().samples
    for condition, ratio in zip(part.conditions[1:], (0.5, 1), strict=True):
        noise = condition.apply(sample.clips[0], sample.id).load().samples - speech
        assert noise.std() / np.sqrt(np.mean(speech**2)) == pytest.approx(ratio, rel=0.02)
        assert abs(np.corrcoef(noise[1:], noise[:-1])[0, 1]) < 0.2


def test_the_command_runs_a_suite_and_a_hub_set(hub, capsys, tmp_path):
    (tmp_path / "guess.py").write_text("def answer(audio, prompt):\n    return 'A'\n")
    for data in (["mmsu"], ["hf:ddwang2000/MMSU", "--task", "choose", "--target", "answer_gt"]):
        assert main(["run", *data, "-s", "python:guess.py:answer", "--json"]) == 0
        result = json.loads(capsys.readouterr().out)
        assert result["results"][0]["metrics"]["accuracy"]["value"] == 0.25
    assert result["calls"] == {"made": 0, "reused": 16}


def test_a_users_own_speech_goes_to_the_part_for_its_language(shared):
    given = {name: str(shared / "data" / "fleurs") for name in ("fleurs", "voxpopuli")}
    spaced, unspaced, _ = build("voicepro/transcription", sources=given)
    assert {sample.language for sample in unspaced.samples} == {"cmn-Hans", "yue-Hant", "ja"}
    assert {s.language for s in spaced.samples}.isdisjoint(s.language for s in unspaced.samples)


def test_a_part_whose_truth_a_users_data_lacks_is_left_out(shared):
    (part,) = build("voicepro/intent", sources={"slurp": str(shared / "data" / "coffee-orders")})
    assert part.name == "entities"
    assert "no column 'label'" in part.notes[-2]
    given = {"meld": str(shared / "data" / "emodb")}
    with pytest.raises(InputError, match="--set target=COLUMN"):
        build("voicepro/emotion", sources=given)
    assert build("voicepro/emotion", sources=given, settings={"target": "emotion"})[0].samples
