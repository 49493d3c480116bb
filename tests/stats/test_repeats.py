"""`--repeats`: a model's own chance is shown, and no sample counts more than once."""

import random
import statistics
from pathlib import Path

import numpy as np
import pytest

import earmark
from earmark.report.analysis.repeats import RepeatSheet, Variation
from earmark.runner.scoring import Sheet
from earmark.stats.metric import Counts, ratio
from earmark.systems import CallError, Reply, Usage
from earmark.systems.composites.cascade import Cascade
from tests.support.runs import TEXT, Counting, manifest, number_of

LABELS = {"task": "classify", "labels": ["card", "other"]}


def steady(name, every):
    """It gets a word wrong in one clip of `every`, the same each time."""
    return Counting(name, lambda r: TEXT if number_of(r) % every else "please send my old card")


def moody(name, right):
    def answer(request):
        lot = random.Random(f"{name} {number_of(request)} {request.repeat}").random()
        return "card" if lot < right else "other"

    return Counting(name, answer, reads=True)


@pytest.mark.parametrize("speakers", [None, 3, 8])
def test_repeating_models_that_never_vary_makes_nothing_surer(speakers):
    data = manifest(24, **({"speaker": lambda n: n % speakers} if speakers else {}))
    systems = {"a": steady("a", 2), "b": steady("b", 5), "flawless": Counting()}
    once, often = (earmark.run(data, systems, repeats=n) for n in (1, 4))
    assert often.calls == {"made": 3 * 72, "reused": 72}
    for one, many in zip(once.results, often.results, strict=True):
        assert (many["samples"], many["metrics"]) == (24, one["metrics"])
        assert many["repeats"]["deviation"] == many["repeats"]["changed"] == 0
    tests = [[c for c in report.comparisons if c["metric"] == "wer"] for report in (once, often)]
    assert [test | {"repeat_deviation": 0} for test in tests[0]] == tests[1]
    assert "No score changed in 4 repeats." in often.verdict


def test_figures_pool_the_repeats_and_items_keep_them_apart():
    data, systems = manifest(30, label="card"), {"a": moody("a", 0.8), "b": moody("b", 0.5)}
    first = earmark.run(data, systems, repeats=3, **LABELS)
    assert earmark.run(data, systems, repeats=3, **LABELS).calls == {"made": 0, "reused": 180}
    for report in (first, earmark.reopen(first.run), earmark.reopen(first.run, missing="worst")):
        items = [item for item in report.items() if item["system"] == "a"]
        assert len({(item["id"], item["repeat"]) for item in items}) == len(items) == 90
        right = np.array([item["parsed"] == "card" for item in items]).reshape(3, 30)
        result = report.results[0]
        assert result["metrics"]["accuracy"]["value"] == pytest.approx(right.mean())
        assert result["repeats"]["values"] == pytest.approx(right.mean(axis=1))
        assert result["repeats"]["changed"] == pytest.approx(right.var(axis=0).astype(bool).mean())
        deviation = np.sqrt(right.var(axis=0, ddof=1).sum()) / 30
        assert result["repeats"]["deviation"] == pytest.approx(deviation, rel=0.1)
        assert (result["scored"], result["outcomes"]) == (30, {"ok": 90})
        assert result["signature"].endswith("|repeats:3")
        assert "the models' own chance would move it by up to" in report.verdict
        assert "samples that varied" in report.to_html()
    assert earmark.gate(earmark.run(data, systems, **LABELS), first).status == "pass"


def test_the_deviation_of_a_gap_is_that_of_real_reruns():
    lots, metric = np.random.default_rng(0), ratio("wer", "errors", "units", "lower")
    units, rates = lots.integers(3, 30, 200), lots.beta(1, 6, (2, 200))

    def asked(system):
        sheet = object.__new__(Sheet)
        values = np.stack([lots.binomial(units, rates[system]), units], axis=1).astype(float)
        sheet.counts, sheet.scored = Counts(("errors", "units"), values), np.ones(200, bool)
        return RepeatSheet(sheet, np.arange(200))

    def figure(system):
        return float(metric.value(asked(system).counts.values.sum(axis=0)))

    truth = statistics.stdev(figure(0) - figure(1) for _ in range(1000))
    for repeats in (2, 5):
        a, b = (Variation([asked(s) for _ in range(repeats)], metric, 42) for s in (0, 1))
        assert a.deviation_of_gap(b) == pytest.approx(truth, rel=0.2)


def test_a_failed_repeat_lowers_coverage_and_not_the_score():
    def answer(request):
        if request.repeat == 1 and number_of(request) < 5:
            raise CallError("busy")
        return Reply(TEXT, latency=request.repeat, usage=Usage(input_tokens=1))

    report = earmark.run(manifest(10), {"a": Counting(answer=answer, price=2.0)}, repeats=2)
    (result,) = report.results
    assert (result["scored"], result["coverage"], report.complete) == (10, 0.75, False)
    assert (result["metrics"]["wer"]["errors"], result["metrics"]["wer"]["units"]) == (0, 50)
    assert (result["cost"]["total"], result["latency"]["p50"]) == (20, 2)
    assert report.to_dict()["faults"][0]["ids"] == [f"c{n}" for n in range(5)]


def test_both_halves_of_a_cascade_are_asked_again():
    ears, brain = Counting("ears"), Counting("brain", "card", reads=True)
    earmark.run(manifest(4, label="card"), {"both": Cascade(ears, brain)}, repeats=3, **LABELS)
    assert (ears.calls, brain.calls) == (12, 3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"repeats": 0}, "from 1 to 100"), ({"repeats": 2, "until_decided": True}, "Leave one out")],
)
def test_what_cannot_be_repeated_is_refused(options, cause):
    with pytest.raises(earmark.InputError, match=cause):
        earmark.run(manifest(2), {"a": Counting()}, **options)


def test_assistants_speak_again_and_every_take_is_judged():
    Path("prompts.csv").write_text("text\n" + "".join(f"line {n}\n" for n in range(8)))

    def speaker(name, heights):
        def speak(request):
            height = heights[request.repeat - 1] * (1 + int(request.messages[-1].text[-1]) / 100)
            return height * np.sin(np.arange(4000) / 5), 8000

        speak.__name__ = name
        return speak

    def louder(prompt):
        first, second = (
            float(part.split(",")[0]) for part in prompt.split('"integrated_lufs": ')[-2:]
        )
        label = "1" if first > second else "2"
        return str(dict.fromkeys(("content", "voice_quality", "paralinguistics"), label))

    assistants = {"a": speaker("a", (0.5, 0.5, 0.1, 0)), "b": speaker("b", (0.3,) * 4)}
    options = {"assistants": assistants, "transcriber": "none", "quality": "none"}
    report = earmark.judge_pairs("prompts.csv", {"judge": louder}, repeats=3, **options)
    for found in (report, earmark.reopen(report.run, missing="worst")):
        a = next(r for r in found.assistants["results"] if r["system"] == "a")
        assert a["repeats"]["values"] == [1, 1, 0]
        assert (a["samples"], a["metrics"]["win_rate"]["value"]) == (8, pytest.approx(2 / 3))
        assert found.assistants["comparisons"][0]["groups"] == 8
        assert "samples that varied" in found.to_html()
    silent = earmark.judge_pairs("prompts.csv", {"judge": louder}, repeats=4, **options)
    a = next(r for r in silent.assistants["results"] if r["system"] == "a")
    assert (a["soundless"], a["metrics"]["win_rate"]["value"]) == (8, 0.5)
    assert a["repeats"]["values"] == [1, 1, 0, 0]
