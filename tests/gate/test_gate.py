import json

import numpy as np
import pytest

import earmark
from earmark.api.gate import gate
from earmark.cli import main
from earmark.errors import InputError
from earmark.systems.base import Reply
from tests.support.replies import (
    Answering,
    librispeech,
    reply,
    rows_of,
    saved,
    scored,
    snr_of,
    with_audio,
)

GOOD = [0, 1, 2, 1] * 10
BAD = [count + 1 for count in GOOD]


def run_of(errors, columns=None, **options):
    return scored({"v": errors}, columns, **options)


def listening(name, answer, **options):
    rows = with_audio(rows_of({"unused": [0] * 12}))
    return earmark.run(rows, {name: Answering(name, answer)}, normalizer="none", **options)


def test_real_systems_from_two_files_alone(shared, tmp_path, capsys):
    rows = librispeech(shared, "test-other")
    best, worst = (
        saved(earmark.score(rows, [name], normalizer="none"), tmp_path / f"{name}.json")
        for name in ("deep_biasing", "rnnt_baseline")
    )
    assert main(["gate", best, worst, "--json"]) == 1
    (check,) = json.loads(capsys.readouterr().out)["checks"]
    assert check["difference"] == pytest.approx((5029 - 3065) / 52343)
    assert len(check["worst"]) == check["got_worse"] > 1000
    assert main(["gate", best, worst]) == 1
    assert check["worst"][0]["id"] in capsys.readouterr().out
    assert main(["gate", worst, best]) == main(["gate", best, best]) == 0
    assert main(["gate", best, worst, "--tolerance", "3.7%"]) == 1
    assert main(["gate", best, worst, "--tolerance", "0.038"]) == 0
    assert "really worse, but within the tolerance" in capsys.readouterr().out


def test_noise_alone_rarely_fails_it_even_with_slices():
    random = np.random.default_rng(0)
    columns = {"speaker": [f"s{i % 12}" for i in range(96)], "line": list("xy" * 48)}
    hard = np.tile(random.uniform(0.05, 0.4, 12), 8)
    runs = [run_of(random.binomial(10, hard), columns, by=["line", "speaker"]) for _ in range(9)]
    decisions = [gate(old, new) for old in runs for new in runs if old is not new]
    assert np.mean([not decision for decision in decisions]) <= 0.07


@pytest.mark.parametrize("speakers", [1, 3, 10])
def test_a_regression_in_one_slice_fails_it_however_few_its_speakers(speakers):
    columns = {
        "accent": ["scots"] * 20 + ["us"] * 60,
        "speaker": [f"s{i % speakers}" for i in range(20)] + [f"u{i % 12}" for i in range(60)],
    }
    old, new = [2] * 80, [5] * 20 + [1] * 60
    assert gate(run_of(old, columns), run_of(new, columns))
    decision = gate(run_of(old, columns), run_of(new, columns, by="accent"))
    assert [c["slice"] for c in decision.checks if c["status"] == "fail"] == [{"accent": "scots"}]
    assert "accent = scots" in str(decision)


def test_a_new_model_that_suits_some_voices_less_rarely_fails_in_slices_of_two():
    random, speakers = np.random.default_rng(0), np.repeat(np.arange(16), 20)
    columns = {"speaker": speakers.tolist(), "accent": (speakers // 2).tolist()}
    rates = (0.2 * random.lognormal(0, 0.3, 16)[speakers] for _ in range(9))
    runs = [run_of(random.binomial(10, rate), columns, by="accent") for rate in rates]
    decisions = [gate(old, new) for old in runs for new in runs if old is not new]
    assert np.mean([decision.status == "fail" for decision in decisions]) <= 0.07
    assert any("worse on these recordings, but the groups are too few" in str(d) for d in decisions)


def test_a_failure_on_three_speakers_says_whom_it_holds_for():
    columns = {"speaker": [n % 3 for n in range(40)]}
    decision = gate(run_of(GOOD, columns), run_of(BAD, columns))
    assert decision.status == "fail"
    assert "these recordings of 3 speakers only" in str(decision)


def test_a_large_loss_on_five_of_six_speakers_is_too_few_to_judge_and_does_not_pass():
    columns = {"speaker": [str(n // 5) for n in range(30)]}
    old, new = [1] * 30, [6] * 25 + [1] * 5
    assert gate(run_of(old, columns), run_of(new, columns)).status == "inconclusive"
    assert "Too few groups to judge" in scored({"old": old, "new": new}, columns).verdict
    slip = [2] + [1] * 29
    assert gate(run_of(old, columns), run_of(slip, columns)).status == "pass"


def test_each_metric_that_is_named_is_tested(tmp_path, capsys):
    old, new = (saved(run_of(e), tmp_path / f"{n}.json") for n, e in enumerate((GOOD, BAD)))
    assert main(["gate", old, new, "--metric", "wer", "--metric", "cer", "--json"]) == 1
    checks = json.loads(capsys.readouterr().out)["checks"]
    assert [(c["metric"], c["status"]) for c in checks] == [("wer", "fail"), ("cer", "fail")]


def test_a_regression_in_noise_alone_fails_it_and_run_ids_work():
    old = listening("old", lambda request: reply(0), snr=[10, 0])
    new = listening("new", lambda request: reply(5 * (snr_of(request) == 0)), snr=[10, 0])
    decision = gate(old.run, new.run)
    assert [c["condition"] for c in decision.checks if c["status"] == "fail"] == ["snr0"]
    assert gate(new.run, new.run, maximum={"wer": 0.1})
    assert not gate(new.run, new.run, maximum={"wer@snr0": 0.1})
    with pytest.raises(InputError, match=r"no .* results under snr10"):
        gate(old, listening("new", lambda request: reply(0), snr=[0]))
    with pytest.raises(InputError, match=r"snr.* audio differs"):
        gate(old, listening("new", lambda request: reply(0), snr=[10, 0], seed=1))


@pytest.mark.parametrize(
    ("name", "value"),
    [("wer", 0.1), ("empty", 0), ("coverage", 1), ("latency_p50", 2), ("latency_p95", 2)],
)
def test_each_limit_holds_on_both_sides(name, value):
    report = listening("v", lambda request: Reply(reply(1), latency=2.0))
    assert gate(report, report, maximum={name: value}, minimum={name: value})
    assert gate(report, report, maximum={name: value - 0.01}).status == "fail"
    assert gate(report, report, minimum={name: value + 0.01}).status == "fail"


@pytest.mark.parametrize("name", ["cost", "cost_per_hour", "real_time_factor"])
def test_a_limit_on_an_unknown_figure_fails(name):
    report = run_of(GOOD)
    assert f"{name} is unknown" in str(decision := gate(report, report, maximum={name: 1}))
    assert decision.status == "fail"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"maximum": {"were": 1}}, "no such figure"),
        ({"maximum": {"wer@snr0": 1}}, "no condition"),
        ({"maximum": {"wer": "low"}}, "must be a number"),
        ({"maximum": {"wer": 5}}, "write 5% or 0.05"),
        ({"maximum": {"empty": 2}}, "write 2% or 0.02"),
        ({"tolerance": -1}, "0 or more"),
        ({"tolerance": 2}, "would pass anything"),
        ({"metric": "bleu"}, "no metric"),
        ({"candidate_system": "w"}, "no system 'w'"),
    ],
)
def test_a_mistaken_option_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        gate(run_of(GOOD), run_of(GOOD), **options)


def test_runs_on_other_data_or_scored_otherwise_are_refused():
    old = run_of(GOOD)
    for new, cause in (
        (run_of(GOOD, normalizer="standard"), "normalizer differs"),
        (run_of(GOOD[:30]), "30 samples are in both"),
        (run_of(GOOD, {"text": ["other words"] * 40}), "truth or language differs"),
        (scored({"x": GOOD, "y": GOOD}), "Say which to compare"),
    ):
        with pytest.raises(InputError, match=cause):
            gate(old, new)
    assert "Only those were compared" in str(gate(old, run_of(GOOD[:30]), overlap=True))
    assert not gate(old, run_of(BAD[:30]), overlap=True)


def test_an_incomplete_run_does_not_pass_unless_allowed(tmp_path):
    whole = saved(run_of(GOOD), tmp_path / "whole.json")
    holed = saved(run_of([None] * 4 + GOOD[4:]), tmp_path / "holed.json")
    assert main(["gate", whole, holed]) == main(["gate", holed, whole]) == 3
    assert main(["gate", whole, holed, "--min", "coverage=0.9"]) == 0
    assert main(["gate", whole, holed, "--min", "coverage=95%"]) == 1


def test_runs_with_no_answer_in_common_do_not_pass():
    old, new = run_of([0, None] * 10), run_of([None, 9] * 10)
    assert gate(old, new, minimum={"coverage": 0.5}).status == "inconclusive"


def test_a_stopped_run_and_too_few_samples_are_inconclusive():
    rows = rows_of({"a": GOOD * 3, "b": BAD * 3})
    stopped = earmark.run(rows, ["column:a", "column:b"], until_decided=True)
    assert gate(stopped, stopped).status == "inconclusive"
    assert gate(run_of([0] * 4), run_of([9] * 4)).status == "inconclusive"


@pytest.mark.parametrize(
    "edit",
    [
        lambda d: d["results"][0]["metrics"]["wer"].update(value=0.01),
        lambda d: d["results"][0].update(signature="normalizer:other"),
        lambda d: d["results"][0].update(coverage="all", metrics=None),
        lambda d: d["results"].clear(),
        lambda d: d["parts"].clear(),
        lambda d: d["parts"][0].pop("evidence"),
        lambda d: d["parts"][0].update(evidence=d["parts"][0]["evidence"][:60]),
        lambda d: d["parts"][0].update(evidence=7),
        lambda d: d["parts"][0].update(task="sing"),
        lambda d: d["parts"][0].update(conditions=[]),
        lambda d: d.pop("results"),
    ],
)
def test_an_edited_or_damaged_file_is_refused(edit, tmp_path, capsys):
    report = run_of(GOOD)
    files = saved(report, tmp_path / "old.json"), saved(report, tmp_path / "new.json", edit)
    assert main(["gate", *files]) == 2
    error = capsys.readouterr().err
    assert "new.json" in error or "The candidate holds no results" in error


def test_a_file_that_another_tool_reformatted_is_fine(tmp_path):
    report = run_of(GOOD)
    path = tmp_path / "sorted.json"
    path.write_text(json.dumps(report.to_dict(), sort_keys=True, indent=1).replace(".0,", ","))
    assert gate(report, path)


@pytest.mark.parametrize(
    ("task", "truths", "bad", "metric"),
    [
        ("classify", {"label": ["cat", "dog"]}, ["cat", "cat"], None),
        ("classify", {"label": ["cat", "dog"]}, ["cat", "cat"], "f1_macro"),
        ("extract", {"slots": [{"size": "big"}] * 2}, [{"size": "big", "milk": "soy"}] * 2, None),
    ],
)
def test_other_tasks(task, truths, bad, metric, tmp_path):
    ((column, good),) = truths.items()
    rows = [
        {"id": str(n), column: good[n % 2], "good": good[n % 2], "bad": bad[n % 2]}
        for n in range(30)
    ]
    old, new = (
        saved(earmark.score(rows, [name], task=task), tmp_path / f"{name}.json")
        for name in ("good", "bad")
    )
    decision = gate(old, new, metric=metric)
    assert decision.status == "fail"
    assert "1" in [sample["id"] for sample in decision.checks[0]["worst"]]
    assert gate(new, old, metric=metric)


@pytest.mark.parametrize(
    ("typed", "points", "status"), [("0.9", "90", 0), ("0.9%", "0.9", 1), ("0", "0", 1)]
)
def test_the_tolerance_is_shown_in_points(typed, points, status, tmp_path, capsys):
    runs = [saved(run_of(e), tmp_path / f"{n}.json") for n, e in enumerate((GOOD, BAD))]
    page = tmp_path / "gate.md"
    assert main(["gate", *runs, "--tolerance", typed, "--markdown", str(page)]) == status
    for shown in (capsys.readouterr().out, page.read_text().replace("\\", "")):
        assert f"The tolerance is {points} points." in shown
        assert ("a far worse candidate can pass" in shown) == (typed == "0.9")
        assert ("write 0.9%" in shown) == (typed == "0.9")
    decision = gate(*runs, tolerance=f"{points}%")
    assert decision.to_dict()["tolerance"] == pytest.approx(float(points) / 100)
