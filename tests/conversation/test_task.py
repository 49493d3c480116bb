"""A conversation's metrics are counts like any other: tests, slices, the decision and the gate."""

import random
from dataclasses import asdict, replace

import pytest

import earmark
from earmark.cli import main
from earmark.systems import Reply, Segment
from tests.support.runs import Counting, manifest, number_of

CALLS = 12


def call(number):
    draw = random.Random(number)
    return [
        Segment(
            " ".join(draw.choices(["red", "green", "blue", "pink"], k=4)), 2 * n, 2 * n + 2, who
        )
        for n, who in enumerate(["agent", "caller"] * (3 + number % 3))
    ]


def right(number):
    return call(number)


def muddled(number):
    """Every word is right, and the last turn is under the wrong speaker."""
    *turns, last = call(number)
    return [*turns, replace(last, speaker="agent")]


def deaf(number):
    """Every speaker is right, and one word in each turn is wrong."""
    return [replace(turn, text=turn.text.rpartition(" ")[0] + " what") for turn in call(number)]


def late(number):
    return [replace(turn, start=turn.start + 0.2, end=turn.end + 0.2) for turn in call(number)]


def nameless(number):
    return [replace(turn, speaker=None) for turn in call(number)]


def wordless(number):
    return [replace(turn, text="") for turn in muddled(number)]


def rows(*systems):
    return [
        {
            "id": f"c{n}",
            "desk": "sales" if n % 2 else "support",
            "turns": list(map(asdict, call(n))),
        }
        | {system.__name__: list(map(asdict, system(n))) for system in systems}
        for n in range(CALLS)
    ]


def score(*systems, **options):
    names = [system.__name__ for system in systems]
    return earmark.score(rows(*systems), names, task="conversation", **options)


def figures(report):
    return {r["system"]: r["metrics"] for r in report.to_dict()["results"] if not r["slice"]}


def compared(report):
    return {c["metric"]: c for c in report.to_dict()["comparisons"] if not c["slice"]}


def test_every_metric_has_an_interval_and_a_paired_test():
    report = score(muddled, deaf, by="desk")
    for key in ("cpwer", "tcpwer", "wder", "der", "jer", "der_confusion", "cpwer_speakers"):
        figure = figures(report)["muddled"][key]
        assert (
            0
            < figure["low"]
            < figure["errors"] / figure["units"]
            == figure["value"]
            < figure["high"]
        )
    better = {key: test["better"] for key, test in compared(report).items()}
    assert (better["wer"], better["der"], better["wder"], better["der_missed"]) == (
        "a",
        "b",
        "b",
        None,
    )
    results = report.to_dict()["results"]
    desks = [r["metrics"]["der"] for r in results if r["slice"] and r["system"] == "muddled"]
    assert [desk["errors"] for desk in desks] == [12, 12]
    assert "|collar:0|overlap:score|word_collar:5|" in results[0]["signature"]


def test_one_recording_has_no_interval_however_long_it_is():
    turns = [replace(turn, start=20 * turn.start, end=20 * turn.end) for turn in call(0)]
    reply = [*turns[:-1], replace(turns[-1], speaker="agent")]
    row = {"turns": list(map(asdict, turns)), "reply": list(map(asdict, reply))}
    own = figures(earmark.score([row], "reply", task="conversation"))["reply"]
    assert own["der"]["value"] > 0 == own["wer"]["value"]
    assert {(figure["low"], figure["high"]) for figure in own.values()} == {(None, None)}


def test_replies_that_would_mislead_get_a_note():
    def alone(number):
        return [replace(turn, speaker="UU") for turn in call(number)]

    def by_word(number):
        return [
            Segment(word, turn.start + n / 2, turn.start + n / 2 + 0.4, turn.speaker)
            for turn in call(number)
            for n, word in enumerate(turn.text.split())
        ]

    first, second = score(alone, by_word).to_dict()["notes"]
    assert first.startswith("alone, in 12 recordings")
    assert "it names one speaker, and the reference has several" in first
    assert second.startswith("by_word, in 12 recordings")
    assert "--set pause=" in second


def test_repeats_are_pooled():
    def answer(request):
        heard = right if request.repeat == 1 else muddled
        return Reply("", segments=tuple(heard(number_of(request))))

    data = manifest(CALLS, turns=lambda n: list(map(asdict, call(n))))
    report = earmark.run(data, {"a": Counting(answer=answer)}, task="conversation", repeats=2)
    assert figures(report)["a"]["cpwer"]["value"] == 0.25 / 2


def test_the_loss_is_split_in_a_finding_and_a_table():
    report = score(muddled, deaf)
    assert (
        "deaf loses 25.0 points of cpWER to wrong words, and 0.0 to wrong speakers."
        in report.verdict
    )
    assert (
        "muddled loses 0.0 points of cpWER to wrong words, and 25.0 to wrong speakers."
        in report.verdict
    )
    loss = report.to_dict()["results"][0]["details"]["loss"]["rows"]
    assert ["cpWER", "wrong speakers", 0.25, 1.0] in loss
    assert ["DER", "speaker confusion", 0.125, 1.0] in loss


def test_the_decision_goes_by_any_metric_within_limits():
    by_der = score(muddled, deaf, metric="der").to_dict()["decision"]
    assert (by_der["metric"], by_der["ship"]) == ("der", "deaf")
    assert by_der["sentences"][0] == "Ship deaf: the most accurate."
    limited = score(late, deaf, metric="der", maximum={"cpwer": 0.1}).to_dict()["decision"]
    assert limited["ship"] == "late"
    assert limited["excluded"] == [{"system": "deaf", "limit": "cpwer", "value": 0.25}]


def test_an_error_rate_may_have_a_limit_above_100_percent_if_it_is_written_so():
    def noisy(number):
        return [replace(turn, text=turn.text + " what" * 5) for turn in call(number)]

    run = score(noisy, maximum={"cpwer": "130%"}, store=".earmark")
    assert run.to_dict()["decision"]["ship"] == "noisy"
    assert main(["report", "--max", "der=250%"]) == 0  # The stored limit is checked again.
    gate = ["gate", run.run, run.run, "--max"]
    limits = ("cpwer=130%", "cpwer=120%", "cpwer=1.3", "wer=10", "empty=120%", "wder=120%")
    assert [main([*gate, limit]) for limit in limits] == [0, 1, 2, 2, 2, 2]
    with pytest.raises(earmark.InputError, match="this figure stops at 100%"):
        score(noisy, maximum={"wder": "120%"})


def test_a_system_that_names_no_speakers_is_shown_as_such_and_keeps_its_wer():
    report = score(deaf, nameless, maximum={"der": 0.5})
    own = {key: figure["value"] for key, figure in figures(report)["nameless"].items()}
    assert {key: value for key, value in own.items() if value is not None} == {"wer": 0}
    assert compared(report).keys() == {"wer"}
    assert "nameless names no speakers, so it is not scored on cpWER, DER," in report.verdict
    assert "for lack of scored answers" not in report.verdict
    assert report.to_dict()["decision"]["excluded"] == [
        {"system": "nameless", "limit": "der", "value": None}
    ]


@pytest.mark.parametrize(
    ("system", "first", "absent"), [(nameless, "wer", "der"), (wordless, "der", "wer")]
)
def test_a_metric_that_no_system_has_is_left_out_even_after_an_empty_reply(system, first, absent):
    def gappy(number):
        return system(number) if number else []

    report = score(gappy)
    assert report.to_dict()["decision"]["metric"] == first
    assert not {absent, "cpwer"} & figures(report)["gappy"].keys()
    item = next(iter(report.items()))
    assert (item["outcome"], item["errors"]) == ("empty", item["units"])


def test_a_pair_is_compared_only_where_both_name_speakers():
    def sometimes(number):
        return muddled(number) if number % 3 else nameless(number)

    report = score(muddled, sometimes)
    assert (compared(report)["der"]["difference"], compared(report)["der"]["samples"]) == (0, 8)
    assert compared(report)["wer"]["samples"] == CALLS
    assert "sometimes names no speakers in 4 of 12 recordings, which are left out" in report.verdict


def test_a_system_is_not_ranked_on_the_few_recordings_in_which_it_names_speakers():
    def rarely(number):
        return nameless(number) if number else right(number)

    report = score(muddled, rarely)
    assert figures(report)["rarely"]["cpwer"]["value"] is None
    assert "in 11 of 12 recordings, so it is not scored on cpWER" in report.verdict


def test_a_missing_reply_is_an_error_or_wholly_missed():
    data = rows(right)
    data[0]["right"] = None
    left_out = earmark.score(data, "right", task="conversation").to_dict()
    assert (left_out["complete"], left_out["results"][0]["outcomes"]["error"]) == (False, 1)
    worst = figures(earmark.score(data, "right", task="conversation", missing="worst"))["right"]
    assert (worst["der_missed"]["errors"], worst["cpwer"]["errors"]) == (12, 24)


def test_a_stored_run_is_scored_again_under_another_collar():
    first = score(late, store=".earmark")
    again = earmark.reopen(first.run, settings={"collar": 0.25})
    assert (figures(first)["late"]["der"]["value"] > 0, figures(again)["late"]["der"]["value"]) == (
        True,
        0,
    )
    assert "|collar:0.25|" in again.to_dict()["results"][0]["signature"]
    with pytest.raises(earmark.InputError, match="their collar differs"):
        earmark.gate(first, again)


def test_the_gate_holds_speakers():
    baseline = score(right)
    assert earmark.gate(baseline, score(right))
    assert earmark.gate(baseline, score(muddled)).status == "fail"
    assert earmark.gate(baseline, score(muddled), metric="wer")
    assert earmark.gate(baseline, score(late), metric="der").status == "fail"
    assert earmark.gate(baseline, score(late), maximum={"der": 0.01}).status == "fail"


def test_the_gate_does_not_pass_a_candidate_that_has_stopped_naming_speakers():
    def sometimes(number):
        return right(number) if number else nameless(number)

    for candidate in (nameless, sometimes):
        decision = earmark.gate(score(right), score(candidate))
        assert decision.status == "inconclusive"
        assert "lacks what cpwer needs" in decision.doubts[0]
    both = earmark.gate(score(right, nameless), score(right, nameless))
    assert (both.status, [check["metric"] for check in both.checks]) == ("pass", ["cpwer", "wer"])


def test_a_run_asks_for_speakers_and_times_under_each_condition():
    data, asked = manifest(CALLS, number=int, turns=lambda n: list(map(asdict, call(n)))), []

    def answer(request):
        asked.append((request.transcription, request.word_times, request.speakers))
        number, degraded = request.row["number"], request.may_be_empty
        heard = muddled if degraded else right
        return Reply("", segments=tuple(heard(number)))

    systems = {"diariser": Counting(answer=answer, stored=False)}
    report = earmark.run(data, systems, task="conversation", telephone=True, metric="der")
    assert set(asked) == {(True, True, True)}
    ders = {r["condition"]: r["metrics"]["der"]["value"] for r in report.to_dict()["results"]}
    assert ders["clean"] == 0 < ders["telephone"]
    (loss,) = report.to_dict()["robustness"][0]["losses"]
    assert loss["difference"] == ders["telephone"]
