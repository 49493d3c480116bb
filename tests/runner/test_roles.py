"""Who was asked, in what role, and at whose cost."""

import sqlite3
import weakref
from contextlib import closing
from pathlib import Path

import pytest

import earmark
from earmark.data.storage import packed, spool
from earmark.runner.dispatch import memory
from earmark.systems import CallError, Reply, Usage
from earmark.systems.composites.cascade import Cascade
from tests.support.runs import TEXT, Counting, Decoder, manifest, number_of, result

TOYS = """
def hear(samples):
    return "mumble"

def think(prompt):
    return "card" if "send my new card" in prompt else "other"

def down(prompt):
    raise RuntimeError("out of order")

def right(prompt):
    return "correct"
"""


@pytest.fixture(autouse=True)
def toys(isolated):
    Path("toys.py").write_text(TOYS)


def sql(query):
    with closing(sqlite3.connect(".earmark/store.sqlite", isolation_level=None)) as store:
        return store.execute(query).fetchall()


def test_a_control_under_another_name_cannot_win_and_still_explains_the_loss():
    Path("earmark.toml").write_text(
        '[systems.oracle]\nsystem = "reference+python:toys.think"\n'
        '[systems.pipeline]\nsystem = "python:toys.hear+python:toys.think"\n'
    )
    options = {"task": "classify", "labels": ["card", "other"]}
    first = earmark.run(manifest(20, label="card"), ["oracle", "pipeline"], **options)
    for report in (first, earmark.reopen(missing="worst")):
        assert [r["role"] for r in report.results] == ["control", "tested"]
        assert report.verdict.startswith("pipeline scores accuracy 0.0%")
        causes = {a["cause"]: a["value"] for a in report.to_dict()["attributions"]}
        assert causes == {"mishearing": 1, "language model": 0}


def test_a_system_with_a_controls_name_is_no_control():
    report = earmark.run(manifest(20), {"reference+mine": Counting(), "b": Counting("b", "no")})
    assert report.verdict.startswith("reference+mine is better than b")


def test_a_graders_outage_is_not_held_against_the_model():
    def answer(request):
        if number_of(request) == 0:
            raise CallError("busy")
        return "yes"

    data, systems = manifest(10, answer="yes"), {"a": Counting(answer=answer, reads=True)}
    report = earmark.run(data, systems, task="answer", grader="python:toys.down", missing="worst")
    assert (report.results[0]["scored"], report.complete) == (1, False)
    document = report.to_dict()
    assert "the grader python:toys.down failed" in document["faults"][1]["cause"]
    assert any("a grader or the budget" in note for note in document["notes"])
    report = earmark.run(data, systems, task="answer", grader="python:toys.right", missing="worst")
    assert report.results[0]["metrics"]["graded"]["value"] == 0.9


def test_rows_say_who_was_asked_and_point_at_the_stored_replies():
    systems = {
        "both": Cascade(
            Counting("ears", price=1.0), Counting("brain", "yes", reads=True, price=2.0)
        )
    }
    report = earmark.run(
        manifest(1, answer="yes"), systems, task="answer", grader="python:toys.right"
    )
    rows = sql(
        "SELECT asked, role, key IS NOT NULL FROM answers JOIN replies ON answers.reply = id"
    )
    assert rows == [
        ("counting:ears", "part", 1),
        ("counting:brain", "part", 1),
        ("both", "tested", 0),
        ("python:toys.right", "grader", 1),
    ]
    assert (report.results[0]["cost"]["total"], report.results[0]["models"]) == (3, [])


@pytest.mark.parametrize("table", ["replies", "samples"])
def test_a_run_whose_rows_were_deleted_is_refused(table):
    earmark.run(manifest(3), {"a": Counting()})
    sql(f"DELETE FROM {table} WHERE rowid = 1")
    sql("VACUUM")
    with pytest.raises(earmark.EarmarkError, match=f"{table} of the run .* have been deleted"):
        earmark.reopen(normalizer="none")


@pytest.mark.parametrize("questions", [1, 3])
def test_a_stored_part_is_paid_for_once(questions):
    manifest(5, seconds=0.36)
    rows = [
        {"audio": f"{n}.wav", "question": f"Q{q}?", "options": list("wxyz"), "answer": "x"}
        for n in range(5)
        for q in range(questions)
    ]
    ears = Counting("ears", lambda request: f"clip {number_of(request)}", price=1.0)
    brain = Counting("brain", "A", reads=True, price=0.125)
    systems = {"both": Cascade(ears, brain)}
    first = earmark.run(rows, systems, task="choose", settings={"order": "rotate"})
    assert (ears.calls, brain.calls) == (5, 20 * questions)
    for report in (first, earmark.reopen(missing="worst")):
        cost, paid = report.results[0]["cost"], 5 + 2.5 * questions
        assert (cost["total"], cost["per_hour"]) == (paid, pytest.approx(paid / 0.0005))


def test_latency_and_cost_have_intervals_and_paired_tests():
    def timed(factor):
        def answer(request):
            number = number_of(request)
            usage = Usage(input_tokens=10 + number % 7)
            return Reply(TEXT, latency=factor * (1 + number / 100), usage=usage)

        return answer

    systems = {
        "quick": Counting("quick", timed(1), price=0.02),
        "slow": Counting("slow", timed(2), price=0.01),
    }
    report = earmark.run(manifest(200), systems)
    latency, cost = (result(report, "quick")[key]["intervals"] for key in ("latency", "cost"))
    # The 86th and the 115th of 200 values hold the median 95 times in 100.
    assert latency["p50"] == pytest.approx({"value": 1.995, "low": 1.85, "high": 2.14})
    assert cost["per_sample"]["low"] < 0.2594 < cost["per_sample"]["high"] < 0.27
    tests = {c["metric"]: c for c in report.comparisons}
    assert {name: test["better"] for name, test in tests.items()} == {
        **dict.fromkeys(("wer", "cer")),
        **dict.fromkeys(("latency_p50", "latency_p95"), "a"),
        **dict.fromkeys(("cost_per_hour", "cost_per_sample"), "b"),
    }
    assert tests["latency_p50"]["low"] < -1.995 < tests["latency_p50"]["high"] < -1.8
    assert "*2.00 s (1.85 to 2.14)" in str(report).replace("1.99 s", "2.00 s")


def test_a_few_calls_cannot_place_the_95th_percentile():
    systems = {
        name: Counting(name, lambda r, k=k: Reply(TEXT, latency=k + number_of(r) / 100))
        for k, name in enumerate("ab", 1)
    }
    report = earmark.run(manifest(20), systems)
    assert report.results[0]["latency"]["intervals"]["p95"]["high"] is None
    tests = {c["metric"]: (c["better"], c["enough"]) for c in report.comparisons}
    assert (tests["latency_p50"], tests["latency_p95"]) == (("a", True), (None, False))
    assert "cost_per_hour" not in tests


def test_score_has_an_id_only_if_it_keeps_its_run():
    data = manifest(6, mine="please send my card")
    report = earmark.score(data, "mine")
    assert (report.run, Path(".earmark").exists()) == ("", False)
    kept = earmark.score(data, "mine", store=".earmark")
    assert list(earmark.reopen(kept.run).items()) == list(report.items())
    assert earmark.reopen(kept.run, by="id").results[0] == report.results[0]
    assert earmark.gate(kept.run, kept.run).status == "pass"


def test_a_run_that_is_too_large_for_memory_gives_the_same_result(monkeypatch):
    def answer(request):
        if number_of(request) % 50 == 7:
            raise CallError("busy")
        return TEXT + " now" * (number_of(request) % 3)

    data = manifest(400, speaker=lambda number: f"s{number % 9}")
    Path("13.wav").write_text("broken")
    systems = {"a": Counting("a", answer), "b": Counting("b")}
    small = earmark.run(data, systems, by="speaker")
    monkeypatch.setattr(spool, "IN_MEMORY", 1)
    monkeypatch.setattr(packed, "MOST_PLAIN", 1)
    for large in (earmark.run(data, systems, by="speaker"), earmark.reopen(missing="skip")):
        assert (large.results, large.comparisons) == (small.results, small.comparisons)
        assert list(large.items()) == list(small.items())
        assert large.to_dict()["faults"] == small.to_dict()["faults"]


def test_a_long_clip_is_held_under_one_condition_at_a_time():
    held, most = weakref.WeakValueDictionary(), []

    def answer(request):
        held[len(most)] = request.clips[0].load().samples
        most.append(len(held))
        return TEXT

    decoder = Decoder()
    rows = decoder.rows(1, seconds=memory.DECODED_SECONDS)
    assert earmark.run(rows, {"a": Counting(answer=answer)}, snr=[20, 10, 5, 0]).complete
    assert (len(most), max(most), decoder.loads[0]) == (5, 2, 1)


def test_an_empty_or_refused_grade_is_not_held_against_the_model():
    with Path("toys.py").open("a") as file:
        file.write("\ndef moody(prompt):\n    return '' if 'yes 1' in prompt else 'correct'\n")
    system = Counting(answer=lambda request: f"yes {number_of(request) % 2}", reads=True)
    data = manifest(10, answer="yes")
    report = earmark.run(data, {"a": system}, task="answer", grader="python:toys.moody")
    metrics = report.results[0]["metrics"]
    assert (metrics["graded"]["value"], metrics["ungraded"]["value"]) == (1, 0.5)


def test_a_control_is_marked_in_the_tables_and_is_held_to_no_limit():
    Path("earmark.toml").write_text('[systems.deaf]\nsystem = "no-audio+python:toys.think"\n')
    systems = {"deaf": "deaf", "good": Counting(answer="card", reads=True)}
    options = {"task": "classify", "labels": ["card", "other"]}
    report = earmark.run(manifest(20, label="card"), systems, **options)
    assert "| deaf (control) |" in report.to_markdown()
    assert "left out of the verdict: deaf." in report.to_markdown()
    assert {(r["system"], r["role"]) for r in report.rows()} == {
        ("deaf", "control"),
        ("good", "tested"),
    }
    assert earmark.gate(report, report, minimum={"accuracy": 0.5}).status == "pass"
    alone = earmark.gate(report, report, minimum={"accuracy": 0.5}, candidate_system="deaf")
    assert alone.status == "fail"


@pytest.mark.parametrize(("reply", "doubted"), [("no", True), ("yes", False)])
def test_a_grader_that_passes_anything_is_doubted(reply, doubted):
    systems = {"a": Counting(answer=reply, reads=True)}
    data = manifest(4, answer="yes")
    report = earmark.run(data, systems, task="answer", grader="python:toys.right")
    assert ("passed all 4 of its answers" in report.verdict) == doubted
