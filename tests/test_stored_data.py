"""What a released version stored still opens, whole. A failure here means a migration is due."""

import json
import shutil
from pathlib import Path

import pytest

import earmark
from earmark.api.label import label
from earmark.cli import main
from tests.fixtures.make import runs
from tests.support import ROOT


@pytest.fixture(autouse=True, params=["v1"])
def release(request, isolated):
    shutil.copytree(ROOT / "tests/fixtures" / request.param, ".", dirs_exist_ok=True)


def test_its_replies_are_reused_under_every_condition():
    assert [report.calls["made"] for report in runs("store")] == [0, 0, 0]


def test_its_runs_are_listed_reopened_and_rescored(capsys):
    assert main(["report", "--list", "--store", "store", "--json"]) == 0
    ids = [run["id"] for run in json.loads(capsys.readouterr().out)]
    judged, classified, transcribed = (earmark.reopen(run, store="store") for run in ids)
    assert transcribed.to_dict() == json.loads(Path("result.json").read_text(encoding="utf-8"))
    assert [len(list(r.items())) for r in (judged, classified, transcribed)] == [1, 4, 40]
    assert {item["parsed"] for item in classified.items()} == {"refund"}
    assert all("<h1>" in report.to_html() for report in (judged, classified, transcribed))
    rescored = earmark.reopen(transcribed.run, store="store", normalizer="none")
    assert rescored.results[0]["metrics"]["wer"] != transcribed.results[0]["metrics"]["wer"]


def test_its_result_is_a_baseline_for_a_new_run():
    decision = earmark.gate("result.json", runs("new-store")[0])
    assert decision.status == "pass"
    assert len(decision.checks) > 10
    assert "rules differ: the baseline has version 1" in str(decision)


def test_a_run_that_todays_rules_score_otherwise_says_so(monkeypatch):
    monkeypatch.setattr("earmark.tasks.transcribe.distance", lambda *_: 99)
    stored = json.loads(Path("result.json").read_text(encoding="utf-8"))
    report = earmark.reopen(stored["run"], store="store").to_dict()
    assert report["results"] == stored["results"]
    assert "the figures that earmark 0.1.0 stored" in report["notes"][-1]


def test_its_labels_are_resumed():
    with label("pairs.jsonl", rater="script") as server:
        assert list(server.sheet.labels().values()) == [{"overall": "both_good"}]
