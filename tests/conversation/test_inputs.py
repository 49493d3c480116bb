"""Scored regions, and files that are not what they first seem."""

import json
from pathlib import Path

import pytest

import earmark
from earmark.data.readers.formats import read_table

TURNS = [
    {"speaker": "A", "start": 0.0, "end": 10.0, "text": "hello"},
    {"speaker": "B", "start": 10.0, "end": 20.0, "text": "there"},
]
ROWS = [{"id": name, "turns": TURNS, "reply": TURNS[:1]} for name in "abc"]


def score(data=ROWS, reply="reply", **options):
    return earmark.score(data, reply, task="conversation", **options)


def metrics(report):
    return report.to_dict()["results"][0]["metrics"]


def uem(*spans):
    Path("x.uem").write_text("".join(f"{n} 1 {s}\n" for n, s in zip("abc", spans, strict=True)))
    return {"uem": "x.uem"}


@pytest.mark.parametrize(("span", "der"), [("5000 15000", 0.5), ("0 12500", 0.2)])
def test_a_uem_in_milliseconds_is_refused_or_converted(span, der):
    settings = uem(span, span, span)
    with pytest.raises(earmark.InputError, match=r"x\.uem: its times look like milliseconds"):
        score(settings=settings)
    with pytest.raises(earmark.InputError, match="look like milliseconds"):
        earmark.reopen(score(store=".earmark").run, settings=settings)
    assert metrics(score(settings=settings, assume={"times": "ms"}))["der"]["value"] == der


@pytest.mark.parametrize(("span", "times"), [("0 99999", "seconds"), ("0 600", "ms")])
def test_a_uem_in_seconds_may_run_past_the_speech(span, times):
    report = score(settings=uem(span, span, span), assume={"times": times})
    assert metrics(report)["der"]["value"] == 0.5


def test_regions_that_leave_no_speech_are_named_or_refused():
    note, *_ = score(settings=uem("20 30", "19 30", "2 3")).to_dict()["notes"]
    assert note == "The scored regions leave no speech to score, in the reference of 'a'."
    with pytest.raises(earmark.InputError, match="The UEM leaves no speech"):
        score(settings=uem("20 30", "25 30", "40 50"))
    assert "There is no DER, since collar=5" in score(settings={"collar": 5}).to_dict()["notes"][0]


def test_a_uem_given_as_turns_points_to_its_setting():
    uem("0 1", "0 1", "0 1")
    for data, reply in (("x.uem", "reply"), (ROWS, "x.uem")):
        with pytest.raises(earmark.InputError, match=r"--set uem=x\.uem"):
            score(data, reply)


@pytest.mark.parametrize("job", [False, True])
def test_a_result_of_ibm_has_its_speakers_and_times(job):
    words = [["hello", 0, 10], ["%HESITATION", 10, 10], ["there", 10, 20]]
    result = {
        "result_index": 0,
        "results": [{"alternatives": [{"transcript": "hello there ", "timestamps": words}]}],
        "speaker_labels": [{"from": 10 * n, "to": 10 * n + 10, "speaker": n} for n in range(2)],
    }
    Path("a.json").write_text(json.dumps({"id": "j", "results": [result]} if job else result))
    found = metrics(score(ROWS[:1], "a.json"))
    assert (found["tcpwer"]["value"], found["der"]["value"]) == (0, 0)


def test_a_result_with_no_speakers_or_times_says_so():
    Path("a.json").write_text(json.dumps({"results": [{"alternatives": [{"transcript": "hi"}]}]}))
    with pytest.raises(earmark.InputError, match=r"found words in this result.*--field PATH"):
        score("a.json", "a.json")


@pytest.mark.parametrize("key", ["turns", "segments"])
def test_one_line_of_jsonl_is_one_recording(key):
    Path("a.jsonl").write_text(json.dumps({key: TURNS, "reply": TURNS[:1]}))
    assert metrics(score("a.jsonl"))["der"]["value"] == 0.5


def test_one_line_with_turns_is_one_row_for_any_task():
    Path("a.jsonl").write_text(json.dumps({"turns": TURNS, "desk": "sales"}))
    assert read_table("a.jsonl").rows == [{"turns": TURNS, "desk": "sales"}]
