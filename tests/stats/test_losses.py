"""Noise curves, and where a loss comes from."""

from dataclasses import replace

import numpy as np
import pytest

import earmark
from earmark.stats.change import as_change
from earmark.stats.metric import ratio
from earmark.stats.paired import compare
from earmark.systems import CallError
from earmark.systems.composites.cascade import Cascade
from tests.support.replies import Answering, reply, row_of, rows_of, snr_of, with_audio


def curve(*, size=20, **systems):
    """Each system makes so many errors in ten words at each SNR, and none otherwise."""
    rows = with_audio(rows_of({"unused": [0] * size}))
    made = {
        name: Answering(name, lambda request, at=at: reply(at.get(snr_of(request), 0)))
        for name, at in systems.items()
    }
    return earmark.run(rows, made, snr=[20, 10, 0], normalizer="none")


def test_the_break_is_where_the_loss_passes_ten_points_for_good():
    report = curve(steep={0: 4}, sturdy={}, frail={20: 1, 10: 5, 0: 9}, blip={20: 3})
    rows = {row["system"]: row for row in report.to_dict()["robustness"]}
    assert [row["breaks_at"] for row in rows.values()] == [pytest.approx(7.5), None, 20, None]
    assert [x["difference"] for x in rows["frail"]["losses"]] == pytest.approx([0.1, 0.5, 0.9])
    assert all(x["low"] > 0 and x["p"] < 0.05 for x in rows["frail"]["losses"])
    assert (
        "In noise, steep breaks at about 8 dB, sturdy holds down to 0 dB, frail is already broken "
        "at 20 dB and blip holds down to 0 dB (broken means 10 points worse than on clean audio)."
    ) in report.verdict.splitlines()


def test_a_break_on_three_clips_is_called_unsure():
    assert "More samples are needed to be sure of that for a." in curve(size=3, a={0: 4}).verdict


def test_a_winner_that_loses_in_noise_is_named():
    report = curve(a={0: 6}, b={99: 1, 20: 1, 10: 1, 0: 1})
    assert "But b is better than a in noise at 0 dB (snr0)." in report.verdict


def cliffs(*, size=20, protocol="default", **systems):
    """Each system's errors come from a function of the row's number and the SNR."""
    rows = with_audio(rows_of({"unused": [0] * size}))
    made = {
        name: Answering(name, lambda r, errors=errors: reply(errors(row_of(r), snr_of(r))))
        for name, errors in systems.items()
    }
    return earmark.run(rows, made, snr=[20, 0], normalizer="none", protocol=protocol)


def test_cliffs_are_compared_by_what_is_lost_and_not_by_who_is_better():
    report = cliffs(
        good=lambda n, snr: 3 * (snr == 0),
        poor=lambda n, snr: 5 + n % 3 + (snr == 0),
        # As steep as `good` on every clip, from a start that varies far more than the gaps do.
        alike=lambda n, snr: n % 7 + 3 * (snr == 0),
    )
    tests = report.to_dict()["cliff_comparisons"]
    assert [(t["a"], t["b"], t["steeper"]) for t in tests] == [
        ("good", "poor", "a"),
        ("good", "alike", None),
        ("poor", "alike", "b"),
    ]
    assert [t["difference"] for t in tests] == pytest.approx([0.2, 0, -0.2])
    assert tests[1]["low"] < 0 < tests[1]["high"]
    assert report.verdict.startswith("good is the best of 3")
    assert report.verdict.endswith(
        "From clean audio to 0 dB, good loses more than poor; alike loses more than poor "
        "(by a paired test)."
    )
    for text in (str(report), report.to_markdown(), report.to_html(audio=False)):
        assert "Noise cliffs, from clean to snr0" in text


def test_the_papers_cliff_starts_at_the_faintest_noise():
    systems = {"early": lambda n, snr: 4 * (snr < 99), "late": lambda n, snr: 2 * (snr == 0)}
    for protocol, start, own, steeper in [
        ("default", "clean", [0.4, 0.2], "a"),
        ("paper", "snr20", [0, 0.2], "b"),
    ]:
        report = cliffs(protocol=protocol, **systems)
        document = report.to_dict()
        (test,) = document["cliff_comparisons"]
        assert (test["start"], test["end"], test["steeper"]) == (start, "snr0", steeper)
        assert [row["cliff"]["difference"] for row in document["robustness"]] == pytest.approx(own)
        assert f"change from {start}" in str(report)


def test_cliffs_are_compared_on_the_samples_answered_at_both_ends():
    def gives_up(n, snr):
        if snr == 0 and n < 8:
            raise CallError("too noisy")
        return 0

    report = cliffs(tries=lambda n, snr: 9 * (snr == 0 and n < 8), gives_up=gives_up)
    (test,) = report.to_dict()["cliff_comparisons"]
    assert (test["samples"], test["difference"], test["steeper"]) == (12, 0, None)


@pytest.mark.parametrize("is_ratio", [True, False])
def test_equal_cliffs_are_seldom_called_different(is_ratio):
    """The systems differ on clean audio. A metric that is no ratio takes the general path."""
    metric = replace(ratio("wer", "errors", "units", "lower", (0, np.inf)), is_ratio=is_ratio)
    random, speakers = np.random.default_rng(0), np.repeat(np.arange(12), 8)

    def verdicts(*losses):
        for _ in range(200):
            words = 5 + random.poisson(12, len(speakers))
            counts = []
            for rate, loss in zip((0.05, 0.2), losses, strict=True):
                clean = random.poisson(rate * words)
                extra = random.poisson(loss * words * random.lognormal(0, 0.3, 12)[speakers])
                counts.append([np.stack([e, words], 1) * 1.0 for e in (clean, clean + extra)])
            change, (a, b) = as_change(metric, counts)
            yield compare(change, a, b, speakers).real

    assert 2 <= sum(verdicts(0.1, 0.1)) <= 18
    assert sum(verdicts(0.1, 0.2)) >= 180
    same = [[np.tile([start + loss, 10.0], (40, 1)) for loss in (0, 2)] for start in (1, 7)]
    change, (a, b) = as_change(metric, same)
    assert compare(change, a, b).p == 1


LABELS = ["cat", "dog"] * 20


def flipped(number, wrong):
    return LABELS[number + 1 if number < wrong else number]


def model(request):
    """Wrong on 4 rows when it listens. From words, it repeats them, but for the last 6 rows."""
    if request.clips:
        return flipped(row_of(request), 4)
    prompt = request.messages[-1].text
    if "<transcript>" not in prompt:
        return "cat"
    label, number = prompt.partition("<transcript>")[2].partition("<")[0].split()
    return label if int(number) < 34 else "no idea"


def attributed(systems):
    rows = [{"id": str(n), "label": x, "text": f"{x} {n}"} for n, x in enumerate(LABELS)]
    report = earmark.run(with_audio(rows), systems, task="classify", controls=True)
    found = report.to_dict()["attributions"]
    assert all(row["low"] <= row["value"] <= row["high"] for row in found)
    return {(r["system"], r["control"], r["cause"]): r["value"] for r in found}


EAR = Answering("ear", lambda request: f"{flipped(row_of(request), 10)} {row_of(request)}")
MODEL = Answering("model", model, reads=True)


def test_a_shortfall_splits_into_parts_that_add_up():
    assert attributed({"ear": EAR, "m": MODEL}) == pytest.approx(
        {
            # The cascade gets 16 of 40 wrong: 10 misheard, and 6 that the words did not help.
            ("ear+m", "reference+m", "mishearing"): 10 / 40,
            ("ear+m", "reference+m", "language model"): 6 / 40,
            ("ear+m", "no-audio+m", "hearing anything"): 4 / 40,
            # The model itself gets 4 wrong: those 6, less the 2 that it gains by listening.
            ("m", "reference+m", "language model"): 6 / 40,
            ("m", "reference+m", "hearing the voice"): 2 / 40,
            ("m", "ear+m", "hearing the voice"): 12 / 40,
            ("m", "no-audio+m", "hearing anything"): 16 / 40,
        }
    )


def test_a_cascade_under_a_name_of_its_own_is_still_charged_with_mishearing():
    found = attributed({"mine": Cascade(EAR, MODEL)})
    assert found["mine", "reference+mine", "mishearing"] == pytest.approx(10 / 40)
    assert "hearing the voice" not in {cause for _, _, cause in found}
