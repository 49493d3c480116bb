"""Runs with no references, or with only some."""

import json
import shlex
from pathlib import Path

import jiwer
import pytest
import soundfile

import earmark
from earmark.errors import InputError
from tests.support import cli, read_jsonl, write_jsonl
from tests.support.judging import write_tone

ROWS = [
    {"id": "1", "a": "I paid $25 for the card.", "b": "i paid twenty five dollars for the cart"},
    {"id": "2", "a": "Thank you for calling.", "b": "thank you for calling us"},
    {"id": "3", "a": "Good morning.", "b": "good morning"},
]


def scored(rows=ROWS, **options):
    return earmark.score(rows, ["a", "b"], **options)


def recordings(count=3):
    Path("calls").mkdir()
    for n in range(count):
        write_tone(Path(f"calls/{n}.wav"), 200 + 50 * n)
    return "calls"


def test_the_page_reuses_the_distances_between_the_systems(monkeypatch):
    report = scored()
    expected = scored().to_html(audio=False).partition('id="data"')[2]
    monkeypatch.setattr("earmark.tasks.transcription.transcribe.Transcribe.compared", None)
    assert report.to_html(audio=False).partition('id="data"')[2] == expected != ""


def test_rows_have_items_and_no_error_rate_and_nobody_wins():
    report = scored()
    assert report.complete
    assert [(i["truth"], i["errors"], i["outcome"]) for i in report.items()] == [
        (None, None, "ok")
    ] * 6
    for result in report.results:
        assert (result["scored"], result["unreferenced"], result["rank"]) == (0, 3, None)
        assert result["metrics"]["wer"]["value"] is None
    assert report.comparisons == []
    assert (report.decision["ship"], report.decision["shortlist"]) == (None, ["a", "b"])
    (pair,) = report.to_dict()["disagreement"]
    assert (pair["a"], pair["b"], pair["edits"]) == ("a", "b", 2)  # "$25" is only format.
    assert "no winner" in report.verdict
    assert "Disagreement" in report.to_markdown()


def test_disagreement_counts_as_jiwer_does_in_either_order(shared):
    rows = read_jsonl(shared / "data/transcripts/librispeech-systems/test-other.jsonl")[::15]
    names = ["rnnt_baseline", "deep_biasing"]
    theirs = jiwer.process_words(*([row[name] for row in rows] for name in names))
    for normalizer in ("standard", "none"):
        options = {"columns": {"text": ""}, "normalizer": normalizer}
        one, other = (
            earmark.score(rows, order, **options).to_dict()["disagreement"][0]
            for order in (names, names[::-1])
        )
        assert one["low"] < one["rate"] == other["rate"] < one["high"]
    assert one["edits"] == theirs.substitutions + theirs.deletions + theirs.insertions


@pytest.mark.parametrize("missing", ["skip", "worst"])
def test_only_rows_with_a_reference_are_in_the_error_rate(missing):
    rows = [
        ROWS[0] | {"text": None, "b": None},
        ROWS[1] | {"text": "thank you for calling"},
        ROWS[2],
    ]
    report = scored(rows, missing=missing)
    wer = report.results[1]["metrics"]["wer"]
    assert (wer["errors"], wer["units"], report.results[1]["scored"]) == (1, 4, 1)
    assert "invented_on_silence" not in report.results[1]["metrics"]
    assert "Only 1 of the 3 samples has a reference" in report.verdict


def test_a_run_with_all_its_references_gains_no_key():
    document = scored([row | {"text": "hello"} for row in ROWS]).to_dict()
    assert document.keys().isdisjoint({"disagreement", "drift", "next_step"})


@pytest.mark.parametrize(
    ("a", "b", "outcome"),
    [
        ("", "good morning", "empty"),
        ("", "", "ok"),
        ("no " * 40, "no", "loop"),
        ("no " * 40, "no " * 30, "ok"),
        ("I'm sorry, I can't transcribe this audio.", "good morning", "refusal"),
        ("I'm sorry, I can't help with that.", "i am sorry i can help with that", "ok"),
    ],
)
def test_a_fault_needs_another_system_to_show_it(a, b, outcome):
    assert [item["outcome"] for item in scored([{"a": a, "b": b}]).items()] == [outcome, "ok"]


@pytest.mark.parametrize(
    "name", ["txet", "trancript", "Manual Check", "groundTruthText", "ref_1", "texte", "notiz"]
)
def test_a_misnamed_column_is_refused_before_any_request(name):
    asked = []

    def listener(audio):
        asked.append(audio)
        return "one two three"

    rows = [{"audio": f"calls/{n}.wav", name: f"one two number {n}"} for n in range(3)]
    recordings()
    write_jsonl(Path("m.jsonl"), rows)
    with pytest.raises(InputError, match=f"Its columns are 'audio', '{name}'.*--target"):
        earmark.run("m.jsonl", {"a": listener})
    assert not asked
    assert earmark.run("m.jsonl", {"a": listener}, target=name).results[0]["scored"] == 3
    assert earmark.run("m.jsonl", {"a": listener}, columns={"text": ""}).results[0]["scored"] == 0


def test_other_systems_and_metadata_are_named_and_not_refused():
    extra = {"c_text": "a third system wrote this", "accent": "Scottish", "ref_id": "x1"}
    rows = [{"a_text": r["a"], "b_text": r["b"]} | extra for r in ROWS]
    (note,) = earmark.score(rows, ["a_text", "b_text"]).to_dict()["notes"]
    assert "'c_text', 'accent', 'ref_id'. If one holds them, name it with --target" in note
    with pytest.raises(InputError, match="no column 'text'"):
        scored(target="text")


@pytest.mark.parametrize("name", ["txet", "sentence"])
def test_a_row_with_its_reference_under_another_name_is_refused(name):
    with pytest.raises(InputError, match=f"row 2: it has no reference in 'text', but has '{name}'"):
        scored([ROWS[0] | {"text": "hello"}, ROWS[1] | {name: "thank you"}])


def test_an_empty_cell_is_silence_and_is_flagged():
    Path("m.csv").write_text("text,a,b\nhi you,hi you,hi Hugh\n,one two,one two\n,three,three\n")
    report = scored("m.csv")
    assert report.results[0]["metrics"]["wer"]["errors"] == 3
    assert "empty in 2 of 3 rows" in str(report)
    assert "Check the 2 empty references" in report.verdict
    report = scored("m.csv", assume={"empty_text": "missing"})
    assert [r["metrics"]["wer"]["value"] for r in report.results] == [0, 0.5]
    assert "empty in" not in str(scored("m.csv", assume={"empty_text": "silence"}))


def test_a_folder_is_run_whole_and_noise_is_held_against_each_systems_own_text():
    def frail(audio):
        return (
            "one two three four" if abs(soundfile.read(audio)[0]).max() < 0.31 else "one two three"
        )

    recordings()
    Path("calls/0.txt").write_text("one two three four")
    report = earmark.run("calls", {"frail": frail, "firm": lambda audio: "one"}, snr=[0])
    assert [(r["scored"], r["unreferenced"]) for r in report.results] == [(1, 2)] * 4
    assert all(result["latency"] for result in report.results)
    drift = {row["system"]: row["rate"] for row in report.to_dict()["drift"]}
    assert drift == {"frail": 0.25, "firm": 0}


def test_stereo_calls_need_no_references_to_be_heard_by_channel():
    Path("calls").mkdir()
    soundfile.write("calls/x.wav", [[0.1, -0.2]] * 800, 8000)
    report = earmark.run("calls", {"a": lambda audio: "hello"}, channel="each")
    assert [(item["id"], item["truth"]) for item in report.items()] == [
        ("x-0", None),
        ("x-1", None),
    ]


def test_limits_still_rule_systems_out():
    report = scored(prices={"a": 1, "b": 3}, maximum={"cost_per_hour": 2})
    assert (report.decision["ship"], report.decision["excluded"][0]["system"]) == ("a", "b")
    assert "accuracy of a is unknown" in report.verdict
    assert scored(maximum={"wer": 0.5}).decision["shortlist"] == []


def test_until_decided_is_refused_and_the_gate_cannot_pass():
    with pytest.raises(InputError, match="--until-decided"):
        earmark.run(
            recordings(), {"a": lambda audio: "x", "b": lambda audio: "y"}, until_decided=True
        )
    decision = earmark.gate(scored(), scored())
    assert decision.status == "inconclusive"
    assert "no references" in str(decision)


@pytest.mark.parametrize("flags", [(), ("--store", "my runs")])
def test_score_keeps_the_run_that_it_tells_you_to_review(flags):
    write_jsonl(Path("m.jsonl"), ROWS)
    done = cli("score", "m.jsonl", "-o", "a", "-o", "b", "--json", *flags)
    document = json.loads(done.stdout)
    assert done.returncode == 0
    assert shlex.split(document["next_step"]) == ["earmark", "review", document["run"], *flags]
    again = earmark.reopen(document["run"], store=flags[1] if flags else ".earmark", volume=1)
    assert again.verdict.endswith(document["next_step"])
    assert again.verdict.count("earmark review") == 1


def test_the_note_on_missing_references_goes_once_they_are_added():
    write_jsonl(Path("m.jsonl"), [ROWS[0] | {"text": ROWS[0]["a"]}, *ROWS[1:]])
    report = earmark.score("m.jsonl", ["a", "b"], store=".earmark")
    note = "m.jsonl: 2 of 3 samples have no reference."
    assert any(note in line for line in report.to_dict()["notes"])
    write_jsonl(Path("all.jsonl"), [{"id": row["id"], "text": row["a"]} for row in ROWS])
    again = earmark.reopen(report.run, references="all.jsonl")
    assert not any(note in line for line in again.to_dict()["notes"])


def test_references_are_added_to_a_stored_run_and_an_empty_cell_adds_none():
    run = scored(store=".earmark").run
    Path("few.csv").write_text("id,text\n1,\n2,thank you for calling\n3,good morning\n")
    report = earmark.reopen(run, references="few.csv")
    assert [r["metrics"]["wer"]["value"] for r in report.results] == [0, 1 / 6]
    assert "adds a reference to 2 of the 3" in str(report)
    assert "has no column of references" not in str(report)
    write_jsonl(Path("all.jsonl"), [{"id": row["id"], "text": row["a"]} for row in ROWS])
    assert "disagreement" not in earmark.reopen(run, references="all.jsonl").to_dict()


def test_the_page_shades_differences_and_calls_none_an_error(visit):
    long = [f"word{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(200)]
    rows = [
        *ROWS,
        {"id": "4", "a": " ".join(long), "b": " ".join([*long[:150], "<b>", *long[151:]])},
    ]
    page = visit(scored(rows).to_html())
    assert page.locator("#list del, .ranking").count() == 0
    shown = page.locator("#list").inner_text()
    assert "error" not in shown
    assert "Reference" not in shown
    shaded = page.locator("#list ins").all_inner_texts()
    assert sorted(shaded) == sorted(["card", "cart", "us", long[150], "b"])
    page.select_option("#show", "wrong")
    assert page.locator("article").count() == 0
