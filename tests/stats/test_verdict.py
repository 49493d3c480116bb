import numpy as np
import pytest

import earmark
from tests.support import read_jsonl
from tests.support.replies import reply, rows_of, scored

SOME = [0, 1, 2, 1] * 10
SHIFTED = [1, 2, 1, 0] * 9 + [1, 2, 2, 1]
WORSE = [count + 1 + index % 2 for index, count in enumerate(SOME)]


def noisy(seed, size=90):
    random = np.random.default_rng(seed)
    rates = {"a": 0.1, "b": 0.13, "c": 0.2}
    errors = {name: random.binomial(10, rate, size).tolist() for name, rate in rates.items()}
    columns = {"speaker": [f"s{i % 30}" for i in range(size)], "line": ["x", "y"] * (size // 2)}
    return errors, columns


@pytest.mark.parametrize(("seed", "protocol"), [*enumerate(["default"] * 4), (4, "paper")])
def test_verdict_p_and_interval_agree_overall_and_in_slices(seed, protocol):
    report = scored(*noisy(seed), by="line", protocol=protocol)
    assert {bool(c["slice"]) for c in report.comparisons} == {True, False}
    for c in report.comparisons:
        assert (c["better"] is not None) == (c["p"] < 0.05) == (c["low"] > 0 or c["high"] < 0)
        assert c["better"] in (None, "a" if c["difference"] < 0 else "b")
    first = [r["rank"] for r in report.results if not r["slice"]].count(1)
    assert ("the gap is real" in report.verdict) == (first == 1)


@pytest.mark.parametrize("options", [{}, {"cluster": "id"}, {"protocol": "paper"}])
def test_the_order_of_the_rows_changes_nothing(options):
    errors, columns = noisy(0, 60)
    rows = rows_of(errors, **columns)
    one, other = (earmark.score(r, ["a", "b"], **options) for r in (rows, rows[::-1]))
    for first, second in zip(one.comparisons, other.comparisons, strict=True):
        for key in ("difference", "low", "high", "p"):
            assert first[key] == pytest.approx(second[key])
    assert one.results[0]["metrics"]["wer"] == pytest.approx(other.results[0]["metrics"]["wer"])


@pytest.mark.parametrize(
    ("errors", "start"),
    [
        ({"a": SOME}, "a scores WER 10.0% (95% interval "),
        (
            {"b": WORSE, "a": SOME},
            "a is better than b, and the gap is real: its WER is 15.0 points",
        ),
        ({"a": SOME, "c": [9] * 40, "b": WORSE}, "a is the best of 3, and the gap is real"),
        ({"a": SHIFTED, "b": SOME}, "Too close to call between b and a: b leads by 0.5 points"),
        ({"a": SOME, "b": SOME}, "Too close to call between a and b: a and b have the same WER"),
        ({"a": [0] * 5, "b": [9] * 5}, "Too few samples to judge between a and b"),
        ({"a": [0, None] * 9, "b": [None, 1] * 9}, "No verdict: some systems have no answered"),
        # A column's name does not make it a control.
        ({"a": SOME, "reference+m": [0] * 40}, "reference+m is better than a"),
    ],
)
def test_the_verdict_in_words(errors, start):
    assert scored(errors).verdict.startswith(start)


def test_a_tie_for_first_names_who_is_beaten_and_how_far_apart_the_rest_could_be():
    report = scored({"a": SOME, "b": SHIFTED, "c": WORSE})
    assert [r["rank"] for r in report.results] == [1, 1, 3]
    assert "practically equal, to within 3.9 points. a is better than c." in report.verdict


def test_a_system_whose_calls_all_failed_is_named():
    rows = rows_of({"a": SOME, "b": [None] * 40})
    assert "column:b could not be ranked" in earmark.run(rows, ["column:a", "column:b"]).verdict
    assert earmark.run(rows, ["column:b"]).verdict == "No sample was scored."


def test_an_undefined_metric_gives_no_verdict():
    rows = [{"id": str(n), "text": "", "a": "", "b": "hello"} for n in range(9)]
    assert earmark.score(rows, ["a", "b"]).verdict.startswith("No verdict: WER is undefined")


def test_a_slice_in_which_the_winner_loses_is_named():
    errors = {"a": [0] * 60 + [3] * 12, "b": [2] * 60 + [0] * 12}
    report = scored(errors, {"accent": ["us"] * 60 + ["scots"] * 12}, by="accent")
    assert report.verdict.startswith("a is better than b")
    assert "But b is better than a where accent is scots." in report.verdict


@pytest.mark.parametrize(
    ("column", "options", "few"),
    [("speaker", {}, "4 speakers"), ("call", {"cluster": "call"}, "4 call groups")],
)
def test_under_six_groups_the_verdict_is_for_these_recordings_and_says_so(column, options, few):
    groups = {column: [f"c{i % 4}" for i in range(40)]}
    report = scored({"a": SOME, "b": WORSE}, groups, **options)
    assert report.verdict.startswith(f"a is better than b on these recordings only, as {few} ")
    assert "real" not in report.verdict
    assert [report.comparisons[0][key] for key in ("better", "only_for")] == ["a", few]
    assert f"{few} are too few" in report.to_dict()["notes"][0]
    tie = scored({"a": SOME, "b": SHIFTED, "c": WORSE}, groups, **options)
    assert tie.verdict.endswith(f"All this holds for these recordings of {few} only.")


def test_a_slice_of_one_speaker_is_named_as_such():
    errors = {"a": [0] * 60 + [3] * 12, "b": [2] * 60 + [0] * 12}
    speakers = [f"s{i % 20}" for i in range(60)] + ["ann"] * 12
    report = scored(errors, {"speaker": speakers}, by="speaker")
    assert "speaker is ann (on these recordings of 1 speaker only)." in report.verdict
    assert "b (for 1 speaker only)" in str(report)


@pytest.mark.parametrize(("groups", "systems"), [(6, 3), (6, 25), (9, 7), (16, 34)])
def test_a_system_that_is_far_worse_in_each_group_is_named_worse(groups, systems):
    random = np.random.default_rng(groups)
    speakers = np.repeat(np.arange(groups), random.integers(4, 16, groups)).tolist()
    errors = {f"s{n}": random.binomial(10, 0.1, len(speakers)) for n in range(1, systems)}
    errors["bad"] = random.binomial(10, 0.6, len(speakers))
    report = scored(errors, {"speaker": speakers})
    tests = [c for c in report.comparisons if c["metric"] == "wer" and c["b"] == "bad"]
    assert [c["better"] for c in tests] == ["a"] * (systems - 1)
    assert "bad" not in report.verdict.partition(":")[0]


def test_nine_earnings_calls_tell_the_worst_of_seven_systems(shared):
    rows = read_jsonl(shared / "data/transcripts/earnings21/eval10.jsonl")[:9]
    names = "amazon google microsoft speechmatics rev_kaldi rev_espnet kaldi_librispeech".split()
    report = earmark.score(rows, names, normalizer="whisper-basic")
    tests = [c for c in report.comparisons if (c["metric"], c["b"]) == ("wer", names[-1])]
    assert [(c["better"], c["p"]) for c in tests] == [("a", pytest.approx(1 / 256))] * 6


def test_a_system_that_a_third_has_beaten_is_in_no_tie():
    steady = [2] * 40
    errors = {"wild": [0, 0, 0, 7] * 10, "steady": steady, "behind": [3] * 10 + steady[10:]}
    report = scored(errors)
    assert [c["better"] for c in report.comparisons[:3]] == [None, None, "a"]
    assert report.verdict.startswith("Too close to call between wild and steady: ")
    assert report.verdict.endswith(" steady is better than behind.")


def test_too_few_is_told_from_too_close_in_one_verdict():
    errors = {"a": SOME, "b": SHIFTED, "c": [2, 3, 4, 3] + [None] * 36}
    verdict = scored(errors).verdict
    assert "Too close to call between a and b: " in verdict
    assert "Too few samples to judge between a and c: " in verdict


def test_an_interval_that_rules_nothing_out_is_not_printed():
    report = scored({"a": [0, 1, 7], "b": [5, 0, 9]})
    assert report.results[0]["metrics"]["wer"]["high"] > 1
    for text in (str(report), report.to_markdown(), report.to_html(audio=False)):
        assert "interval too wide to show" in text
        assert "0.0 to " not in text


def test_samples_that_share_a_member_of_a_list_are_one_group():
    halves = [[f"english{n % 7}", f"other{n}"] for n in range(39)] + [["english0", "english1"]]
    report = scored({"a": SOME, "b": WORSE}, {"halves": halves}, cluster="halves")
    assert report.comparisons[0]["groups"] == 6


def test_the_papers_bootstrap_names_no_winner_on_three_samples():
    report = scored({"a": [0, 1, 0], "b": [5, 7, 6]}, protocol="paper")
    assert report.verdict.startswith("Too few samples")


def test_pairs_are_compared_on_the_samples_that_both_answered():
    errors = {"a": [1] * 20 + [None] * 20, "b": [1] * 20 + [8] * 20}
    test = scored(errors).comparisons[0]
    assert (test["samples"], test["difference"], test["better"]) == (20, 0, None)
    worst = scored(errors, missing="worst")
    test = worst.comparisons[0]
    assert (test["samples"], test["difference"], test["better"]) == (40, pytest.approx(0.1), "b")
    assert worst.results[0]["coverage"] == 0.5


@pytest.mark.parametrize("wrong", ["the weather in paris is mild for the time of year", "a b", ""])
def test_a_wrong_reference_is_a_suspect_and_a_hard_clip_is_not(wrong):
    rows = rows_of({"a": [0] * 9, "b": [1] * 9, "c": [0, 2, 0] * 3})
    rows[3]["text"] = wrong
    rows[5] |= {"a": "a b c q r s t u v w", "b": "k l m n o p q h i j", "c": "y z y z e f g z y z"}
    found = earmark.score(rows, ["a", "b", "c"], normalizer="none").to_dict()["suspects"]
    assert [(s["id"], s["reference"], s["agreed"]) for s in found] == [("r0003", wrong, reply(0))]


def test_a_wrong_label_is_a_suspect():
    labels = ["cat", "dog", "cow"] * 4
    rows = [{"id": str(n), "label": x, "a": x, "b": x, "c": x} for n, x in enumerate(labels)]
    rows[0]["label"] = "dog"
    rows[1] |= {"a": "cat", "b": "cow", "c": "cat"}
    found = earmark.score(rows, ["a", "b", "c"], task="classify").to_dict()["suspects"]
    assert [(s["id"], s["agreed"]) for s in found] == [("0", "cat")]


@pytest.mark.parametrize("protocol", ["default", "paper"])
@pytest.mark.parametrize("heard", ["pay 40 to me ", "pay 14 to me "])
def test_one_recording_gives_no_interval_however_long(heard, protocol):
    rows = [{"text": "pay 40 to me " * 500, "a": heard * 500}]
    report = earmark.score(rows, "a", protocol=protocol)
    metrics = report.results[0]["metrics"]
    assert {"wer", "cer", "number_error_rate"} <= set(metrics)
    assert {(figure["low"], figure["high"]) for figure in metrics.values()} == {(None, None)}
    assert "on 1 sample. That holds for this sample only." in report.verdict
