"""Spots, from the stored run to the verdict, through the files that people fill in."""

import csv
import json
import random
import shutil
from pathlib import Path

import jiwer
import jsonschema
import numpy as np
import openpyxl
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import earmark
from earmark.cli import main
from earmark.review.spots.alignment import LONGEST, differences
from earmark.review.spots.finder import Spots
from earmark.systems import Reply, System
from earmark.text.segment import Segment
from tests.support import ROOT, read_jsonl, write_jsonl
from tests.support.spot_truths import truths
from tests.test_contract import SCHEMA, closed

TEXTS = st.lists(st.lists(st.sampled_from("abcde"), max_size=60), min_size=2, max_size=4)
SAID = "please send the new card to my home address before the end of next week".split()
FIXTURE = ROOT / "tests/fixtures/spots-v1"


def stored(rows, systems=("a", "b"), **options):
    return earmark.score(rows, systems, store=".earmark", **options)


def review_of(*rows, **options):
    numbered = [{"id": f"c{n}"} | row for n, row in enumerate(rows)]
    systems = [name for name in "abc" if name in rows[0]]
    return earmark.review_spots(stored(numbered, systems, **options), rater="ada")


def calls(count=300, speakers=30, worse=lambda row: row % 5):
    """One system errs once in each row: b where `worse`, and a elsewhere."""
    rows = []
    for row in range(count):
        wrong = " ".join("banana" if at == row % len(SAID) else w for at, w in enumerate(SAID))
        texts = (" ".join(SAID), wrong) if worse(row) else (wrong, " ".join(SAID))
        rows.append({"id": f"c{row}", "speaker": f"s{row * speakers // count}"})
        rows[-1] |= dict(zip("ab", texts, strict=True))
    return rows


def right(readings):
    return next(words for words in readings if words != "banana")


def exported(*flags, name="spots.jsonl"):
    assert main(["review", "--export", name, *flags]) == 0
    return read_jsonl(name) if name.endswith(".jsonl") else None


def filled(lines):
    return [line | {"truth": right(line["readings"].values())} for line in lines]


def verdict(capsys, *files):
    capsys.readouterr()
    assert main(["review", *(w for file in files for w in ("--answers", str(file))), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def refusal(capsys, *words):
    capsys.readouterr()
    assert main(["review", *map(str, words)]) == 2
    return capsys.readouterr().err


@given(TEXTS)
def test_all_the_words_outside_the_regions_are_agreed(texts):
    regions = differences(texts)
    rests = set()
    for n, text in enumerate(texts):
        edges = [
            0,
            *(e for region in regions for e in (region[n].start, region[n].stop)),
            len(text),
        ]
        assert edges == sorted(edges)
        rests.add(tuple(tuple(text[a:b]) for a, b in zip(edges[::2], edges[1::2], strict=True)))
    assert len(rests) == 1
    for region in regions:
        assert len({tuple(t[r.start : r.stop]) for t, r in zip(texts, region, strict=True)}) > 1


@given(TEXTS)
def test_no_system_leads_the_alignment(texts):
    assert differences(texts) == [region[::-1] for region in differences(texts[::-1])]


def test_a_call_that_one_system_missed_is_asked_in_pieces():
    words = [f"w{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(500)]
    review = review_of({"a": " ".join(words), "b": ""}, normalizer="none")
    assert max(len(spot.readings["a"].split()) for spot in review.spots) <= LONGEST
    for spot in review.spots:
        assert spot.readings["a"] in " ".join(words)
        assert {spot.earlier, spot.later} <= {"", "…"}
        review.save(spot.id, spot.readings["a"])
    (test,) = review.result().comparisons
    assert (test["difference"], test["better"]) == (pytest.approx(-1), "a")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Hello, Dr. Smith!", "hello doctor smith"),
        ("it costs $25", "it costs twenty five dollars"),
        ("he's gone home", "he has gone home"),
        ("my code is 4620 thanks", "my code is four six two zero thanks"),
        ("um the colour is grey", "the color is gray"),
    ],
)
def test_format_alone_makes_no_spot(a, b, capsys):
    assert not review_of({"a": a, "b": b}).spots
    assert exported() == []
    (test,) = verdict(capsys, "spots.jsonl")["comparisons"]
    assert (test["difference"], test["low"], test["high"], test["better"]) == (0, 0, 0, None)
    assert review_of({"a": a, "b": b}, normalizer="none").spots


@pytest.mark.parametrize(
    ("truth", "errors"),
    [
        ("15", -1),
        (" Fifteen. ", -1),
        ("FIFTY", 1),
        ("sixty", 0),
        ("", 0),
        ("We need about fifteen more boxes.", -1),
    ],
)
def test_a_typed_truth_is_normalised(truth, errors):
    review = review_of({"a": "we need about 15 more boxes", "b": "We need about fifty more boxes"})
    (spot,) = review.spots
    assert (spot.before, spot.after) == ("we need about", "more boxes")
    review.save(spot.id, truth)
    (test,) = review.result().comparisons
    assert test["difference"] == pytest.approx(errors / (5 + bool(truth)))
    assert (test["better"], test["low"], test["enough"]) == (None, None, False)


def test_a_script_without_spaces_is_asked_by_character():
    review = review_of({"a": "我今天去银行办卡", "b": "我明天去银行办卡", "language": "zh"})
    (spot,) = review.spots
    assert (spot.before, spot.readings, spot.after) == (
        "我",
        {"a": "今", "b": "明"},
        "天去银行办卡",
    )
    review.save(spot.id, "明。")
    assert review.result().comparisons[0]["difference"] == pytest.approx(1 / 8)


@pytest.mark.parametrize(
    ("name", "size", "systems"),
    [
        ("librispeech-systems/test-other", 400, ("rnnt_baseline", "rnnt_nnlm", "deep_biasing")),
        ("earnings21/eval10", 1, ("amazon", "rev_kaldi", "kaldi_librispeech")),
    ],
)
def test_every_spot_answered_gives_jiwers_gaps(shared, name, size, systems):
    rows = read_jsonl(shared / f"data/transcripts/{name}.jsonl")[:size]
    said = {row["id"]: row.pop("text").lower() for row in rows}
    rows = [row | {system: row[system].lower() for system in systems} for row in rows]
    report = stored(rows, systems, normalizer="none")
    (analysis,) = report._analyses
    heard, review = truths(Spots(analysis.trial, analysis.task), said), earmark.review_spots(report)
    write_jsonl("a.jsonl", [{"id": s.id, "truth": heard[s.number]} for s in review.spots])
    wer = {s: jiwer.wer(list(said.values()), [row[s] for row in rows]) for s in systems}
    tests = review.result("a.jsonl").comparisons
    assert len(tests) == 3
    for test in tests:
        gap = wer[test["a"]] - wer[test["b"]]
        assert test["difference"] == pytest.approx(gap, rel=0.03, abs=0.002)
        assert test["low"] < gap < test["high"]


def test_the_contracts_plain_lines_give_a_valid_result(capsys):
    stored(calls())
    lines = exported("--spots", "100", "--seed", "7")
    assert len({line["id"] for line in lines}) == 100
    assert {(line["truth"], round(line["probability"], 4)) for line in lines} == {(None, 0.3333)}
    assert all(len(line[side].split()) <= 10 for line in lines for side in ("before", "after"))
    assert exported("--spots", "20", "--seed", "7")[19]["sample"] == lines[19]["sample"]
    assert [line["sample"] for line in exported()] != [line["sample"] for line in lines]
    keys = ("id", "sample", "before", "after", "readings", "truth")
    plain = [{key: line[key] for key in keys} for line in filled(lines)]
    random.Random(0).shuffle(plain)
    result = verdict(capsys, write_jsonl("answers.jsonl", plain))
    jsonschema.validate(result, closed(SCHEMA))
    (test,) = result["comparisons"]
    assert (test["metric"], test["better"], test["only_for"]) == ("wer", "a", None)
    assert test["low"] < -0.6 / len(SAID) < test["high"] < 0
    assert (result["review"]["shortlist"], result["review"]["stop"]) == (["a"], True)
    Path("result.json").write_text(json.dumps(result))
    assert main(["report", "result.json", "--html", "page.html", "--markdown", "page.md"]) == 0
    assert "a is more accurate" in capsys.readouterr().out
    assert all("a is more accurate" in Path(f"page.{e}").read_text() for e in ("md", "html"))
    assert main(["gate", "result.json", "result.json"]) == 2


@pytest.mark.parametrize(
    ("rows", "only_for"),
    [
        (calls(speakers=3), "3 speakers"),
        (calls(speakers=8, worse=lambda row: row >= 75), "8 speakers"),
    ],
)
def test_a_gap_that_few_speakers_make_is_for_these_recordings(rows, only_for, capsys):
    stored(rows)
    result = verdict(capsys, write_jsonl("answers.jsonl", filled(exported())))
    assert [(t["better"], t["only_for"]) for t in result["comparisons"]] == [("a", only_for)]
    assert "not shown for other speakers" in result["verdict"][1]


def test_equal_systems_get_advice_to_go_on_and_then_to_stop(capsys):
    stored(calls(worse=lambda row: row % 2))
    for count, advice in ((20, (False, 50)), (100, (False, 200)), (999, (True, None))):
        lines = filled(exported("--spots", str(count)))
        result = verdict(capsys, write_jsonl("answers.jsonl", lines))
        assert (result["review"]["stop"], result["review"]["next_look"]) == advice
        assert result["verdict"][0].startswith("Too close to call")
    assert result["comparisons"][0]["difference"] == pytest.approx(0)


def test_spots_with_no_answer_are_left_out_and_not_taken_for_silence(capsys):
    stored(calls(worse=lambda row: True))
    lines = filled(exported())
    for turn in range(0, 90, 2):
        lines[turn]["truth"] = (None, "?", "(??)")[turn % 3]
    result = verdict(capsys, write_jsonl("answers.jsonl", lines))
    assert [result["review"][key] for key in ("answered", "cannot_tell", "skipped")] == [55, 30, 15]
    assert result["comparisons"][0]["difference"] == pytest.approx(-1 / len(SAID))
    assert any("went the other way" in sentence for sentence in result["verdict"])
    lines = [lines[2], *filled(lines[:2] + lines[3:])]
    assert "the other way" not in str(verdict(capsys, write_jsonl("answers.jsonl", lines)))


def test_a_second_rater_adds_no_spots(capsys):
    stored(calls())
    lines = filled(exported())
    one = verdict(capsys, write_jsonl("ada.jsonl", lines))
    two = verdict(capsys, "ada.jsonl", write_jsonl("bo.jsonl", lines))
    assert two["comparisons"] == one["comparisons"]
    assert two["review"]["raters"] == ["ada.jsonl", "bo.jsonl"]
    contrary = write_jsonl("cy.jsonl", [line | {"truth": "banana"} for line in lines])
    split = verdict(capsys, "ada.jsonl", contrary)
    assert split["comparisons"][0]["difference"] == pytest.approx(0)
    assert any("in 0 of 100 cases" in note for note in split["notes"])


def test_rows_with_references_count_in_full_and_failures_are_left_out(capsys):
    rows = calls(100, worse=lambda row: row >= 30)
    for at, row in enumerate(rows):
        row["c"] = " ".join(SAID) if at % 2 else None
        row["text"] = " ".join(SAID) if at < 40 else None
    stored(rows, "a b c".split())
    lines = exported()
    assert {line["sample"] for line in lines} == {row["id"] for row in rows[40:]}
    tests = verdict(capsys, write_jsonl("answers.jsonl", filled(lines)))["comparisons"]
    assert [(t["a"], t["b"], t["samples"]) for t in tests] == [
        ("a", "b", 100), ("a", "c", 50), ("b", "c", 50),
    ]  # fmt: skip
    assert [t["difference"] * len(SAID) for t in tests] == pytest.approx([-0.4, 0.3, 0.7])


def test_twins_do_not_end_a_review_before_it_starts():
    review = review_of(*({"a": row["a"], "b": row["b"], "c": row["a"]} for row in calls(60)))
    assert review.result().to_dict()["review"]["stop"] is False
    write_jsonl("a.jsonl", [{"id": s.id, "truth": right(s.choices())} for s in review.spots])
    assert "a and c say the same words" in review.result("a.jsonl").verdict


def test_answers_are_saved_at_once_undone_and_resumed(capsys):
    stored(calls())
    ada, bo = (earmark.review_spots(rater=name) for name in ("ada", "bo"))
    first, second, third = (ada.spots[turn] for turn in range(3))
    ada.save(first.id, "?")
    ada.save(second.id, "")
    bo.save(first.id, right(first.choices()))
    stored(calls())  # The same command again has the same spots.
    again = earmark.review_spots(rater="ada")
    assert (again.answers(), again.next()) == ({first.id: "?", second.id: ""}, third)
    assert (bo.next(), bo.next(shared=True)) == (second, third)
    assert verdict(capsys, ada.path)["comparisons"] == again.result().comparisons
    assert (again.undo(), again.undo(), again.undo()) == (second, first, None)
    assert list(bo.answers()) == [first.id]
    firsts = [spot.choices("ada")[0] == spot.readings["a"] for spot in ada.spots]
    assert 0.4 < np.mean(firsts) < 0.6


@pytest.mark.parametrize("form", ["semicolons", "xlsx"])
def test_a_spreadsheet_is_blind_and_gives_the_same_result(form, capsys):
    stored([{"id": r["id"], "acme": r["a"], "globex": r["b"]} for r in calls()], ["acme", "globex"])
    expected = verdict(capsys, write_jsonl("answers.jsonl", filled(exported())))["comparisons"]
    exported(name="spots.csv")
    text = Path("spots.csv").read_text("utf-8-sig")
    assert "acme" not in text
    rows = list(csv.DictReader(text.splitlines()))
    for turn, row in enumerate(rows):
        letter = "B" if row["A"] == "banana" else "A"
        row.update({"choice": letter.lower()} if turn % 2 else {"truth": row[letter].upper()})
    cells = [list(rows[0]), *(list(row.values()) for row in rows[::-1])]
    if form == "xlsx":
        book = openpyxl.Workbook()
        for line in cells:
            book.active.append(line)
        book.save(name := "done.xlsx")
    else:
        with Path(name := "done.csv").open("w", encoding="cp1252", newline="") as file:
            csv.writer(file, delimiter=";").writerows(cells)
    assert verdict(capsys, name)["comparisons"] == expected


def test_a_reading_is_never_a_formula():
    review_of({"a": "=1+1", "b": "two"}, normalizer="none").export("spots.csv")
    assert ",'=1+1," in Path("spots.csv").read_text()


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("{id},C,", "row 2: this spot's readings go from A to B"),
        ("{id},card,", "row 2: `choice` must be"),
        ("{id},,B", "row 2: `truth` is 'B'"),
        ("17,A,", "row 2: '17' is not a spot's id"),
        ("{id}000,A,", "is not a spot of the run"),
        ("v2_ab_42_1,A,", "a newer earmark"),
        ("{id},A,\n{id},B,", "row 3: this spot already has another answer"),
        ("{id},A,\n{other},B,", "row 3: this spot was drawn with --seed 1"),
        ("{id},,", "no spot has an answer"),
    ],
)
def test_a_faulty_sheet_is_refused(cells, cause, capsys):
    stored(calls(20))
    names = {key: earmark.review_spots(seed=n).spots[0].id for n, key in enumerate(("id", "other"))}
    Path("a.csv").write_text(f"id,choice,truth\n{cells.format(**names)}\n")
    assert cause in refusal(capsys, "--answers", "a.csv")


def test_answers_to_another_run_are_refused_and_none_is_written_over(capsys):
    first = stored(calls(20)).run
    write_jsonl("answers.jsonl", filled(exported()))
    write_jsonl("data.jsonl", calls(21))
    stored("data.jsonl")
    assert "answers.jsonl, row 1" in refusal(capsys, "--answers", "answers.jsonl")
    assert main(["review", first, "--answers", "answers.jsonl"]) == 0
    for name in ("answers.jsonl", "data.jsonl"):
        before = Path(name).read_bytes()
        assert "Name another file" in refusal(capsys, "--export", name)
        assert Path(name).read_bytes() == before


def test_one_system_has_nothing_to_review(capsys):
    stored(calls(5), ["a"])
    assert "a reply from two" in refusal(capsys, "--export", "spots.jsonl")


class Scripted(System):
    """Says a word every second, and `odd` for the fortieth."""

    def __init__(self, odd, timed):
        self.odd, self.timed = odd, timed

    def identity(self):
        return {"odd": self.odd, "timed": self.timed}

    async def reply(self, request):
        words = [
            self.odd if n == 40 else f"w{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(60)
        ]
        segments = [Segment(word, n, n + 1) for n, word in enumerate(words)] * self.timed
        return Reply(" ".join(words), segments=tuple(segments))


def record(seconds, seed=0):
    Path("calls").mkdir(exist_ok=True)
    sound = np.random.default_rng(seed).uniform(-0.5, 0.5, seconds * 8000)
    soundfile.write("calls/one.wav", sound, 8000)
    return soundfile.read("calls/one.wav")[0]


@pytest.mark.parametrize(
    ("seconds", "timed", "basis", "span"),
    [(60, True, "times", (36.5, 44.5)), (10, False, "clip", (0, 10)), (60, False, "guess", None)],
)
def test_a_snippet_holds_its_spot(seconds, timed, basis, span):
    sound = record(seconds)
    earmark.run("calls", {"a": Scripted("cat", timed), "b": Scripted("hat", False)})
    (line,), review = exported(), earmark.review_spots()
    assert review.excerpt(review.spots[0]).basis == basis
    start, end = line["start"], line["end"]
    assert (start, end) == span if span else 25 < start < 40 < 41 < end < 55
    cut = sound[round(start * 8000) : round(end * 8000)]
    assert soundfile.read(line["audio"])[0] == pytest.approx(cut, abs=1e-4)


def test_a_local_model_finds_the_spot_in_a_long_call(shared):
    call = read_jsonl(shared / "data/harper-valley/calls.jsonl")[0]
    turn = max(call["turns"], key=lambda turn: len(turn["text"]) * (turn["start"] > 15))
    words = turn["text"].split()
    other = " ".join("banana" if at == len(words) // 2 else w for at, w in enumerate(words))
    row = {"audio": str(shared / "data/harper-valley" / call["audio"]), "language": "en"}
    row |= {"a": call["text"], "b": call["text"].replace(turn["text"], other)}
    stored(write_jsonl("m.jsonl", [row]))
    (line,) = exported("--align", "whisper:tiny")
    assert line["start"] < (turn["start"] + turn["end"]) / 2 < line["end"] < line["start"] + 8


@pytest.mark.parametrize("heard", [True, False])
def test_answers_to_changed_audio_are_refused(heard, capsys):
    record(2)
    if heard:
        earmark.run("calls", {"a": Scripted("cat", False), "b": Scripted("hat", False)})
    else:
        stored(write_jsonl("m.jsonl", [{"audio": "calls/one.wav", "a": "a cat", "b": "a hat"}]))
    (line,) = exported()
    write_jsonl("answers.jsonl", [({"id": line["id"]} if heard else line) | {"truth": "cat"}])
    record(2, seed=1)
    assert "has changed since" in refusal(capsys, "--answers", "answers.jsonl")
    shutil.rmtree("calls")  # The verdict needs no audio.
    assert verdict(capsys, "answers.jsonl")["review"]["answered"] == 1


@pytest.mark.parametrize("name", ["exported.jsonl", "exported.csv", "saved.jsonl"])
def test_answers_of_the_first_version_still_open(name, capsys):
    stored(FIXTURE / "replies.jsonl")
    result = verdict(capsys, FIXTURE / name)
    assert [result["review"][key] for key in ("answered", "cannot_tell")] == [5, 1]
    # Three answers favour b, and two favour a.
    assert result["comparisons"][0]["difference"] == pytest.approx(0.2 / len(SAID))


def test_a_guessed_place_is_not_blamed_on_files_that_have_word_times(capsys):
    record(60)
    (recording,) = Path("calls").glob("*.wav")
    for name, last in (("a", "cat"), ("b", "hat")):
        words = [{"word": w, "start": n, "end": n + 1} for n, w in enumerate([*SAID, last])]
        result = {"text": " ".join([*SAID, last]), "words": words}
        Path(name).mkdir()
        Path(name, f"{recording.stem}.json").write_text(json.dumps(result))
    stored("calls")
    exported()
    shown = " ".join(capsys.readouterr().out.split())
    assert "`score` takes only the text from a result file" in shown
    assert "--align whisper:tiny" in shown
