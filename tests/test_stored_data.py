"""What a released version stored still opens, whole. A failure here means a migration is due."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import earmark
from earmark.api.label import label
from earmark.cli import main
from earmark.runner.store import Store
from tests.fixtures.make import composite_runs, key_term_runs, runs, structured, structured_run
from tests.support import ROOT


def copy(fixture):
    shutil.copytree(ROOT / "tests/fixtures" / fixture, ".", dirs_exist_ok=True)


def stored_ids(capsys):
    """The oldest first."""
    assert main(["report", "--list", "--store", "store", "--json"]) == 0
    return [run["id"] for run in json.loads(capsys.readouterr().out)][::-1]


@pytest.fixture(params=["v1", "v2"])
def release(request):
    copy(request.param)
    return request.param


@pytest.fixture(params=["v1-composites", "v2"])
def composites(request, capsys):
    """The ids of the runs of `composite_runs`."""
    copy("v1")
    copy(request.param)
    return stored_ids(capsys)[3 * (request.param == "v2") :][:4]


def test_its_replies_are_reused_under_every_condition(release):
    assert [report.calls["made"] for report in runs("store")] == [0, 0, 0]


@pytest.mark.parametrize("orders", [(), [("Zoë", "card", "refund")] * 2], ids=["typed", "other"])
def test_its_replies_are_found_under_any_order_of_the_key_terms(orders):
    copy("v1")
    copy("v1-key-terms")
    assert [r.calls for r in key_term_runs("store", *orders)] == [{"made": 0, "reused": 4}] * 2


def test_its_runs_are_listed_reopened_and_rescored(release, capsys):
    ids = stored_ids(capsys)[:3]
    transcribed, classified, judged = (earmark.reopen(run, store="store") for run in ids)
    shown = transcribed.to_dict()
    if release == "v1":  # Its CER counted a number by its digits.
        assert "Today's rules count" in shown["notes"].pop()
    assert shown == json.loads(Path("result.json").read_text(encoding="utf-8"))
    assert [len(list(r.items())) for r in (judged, classified, transcribed)] == [1, 4, 40]
    assert {item["parsed"] for item in classified.items()} == {"refund"}
    assert all("</h1>" in report.to_html() for report in (judged, classified, transcribed))
    assert transcribed.to_csv().count("\n") > len(transcribed.results)
    rescored = earmark.reopen(transcribed.run, store="store", normalizer="none")
    assert rescored.results[0]["metrics"]["wer"] != transcribed.results[0]["metrics"]["wer"]


def test_its_result_is_a_baseline_for_a_new_run(release):
    decision = earmark.gate("result.json", new := runs("new-store")[0])
    assert decision.status == "pass"
    assert len(decision.checks) > 10
    assert ("rules differ: the baseline has version 1" in str(decision)) == (release == "v1")
    assert "CER is not comparable" not in str(decision)
    assert "CER is not comparable" in str(earmark.gate("result.json", new, metric="cer"))


def test_a_run_that_todays_rules_score_otherwise_says_so(monkeypatch):
    copy("v1")
    monkeypatch.setattr("earmark.tasks.transcription.word_scoring.distance", lambda *_: 99)
    stored = json.loads(Path("result.json").read_text(encoding="utf-8"))
    report = earmark.reopen(stored["run"], store="store").to_dict()
    assert report["results"] == stored["results"]
    assert "the figures that earmark 0.1.0 stored" in report["notes"][-1]


def test_its_labels_are_resumed(release):
    with label("pairs.jsonl", rater="script") as server:
        assert list(server.sheet.labels().values()) == [{"overall": "both_good"}]


def test_the_replies_of_composites_pieces_graders_and_subclasses_are_reused(composites):
    reports = composite_runs("store")
    assert [report.calls["made"] for report in reports[:3]] == [0, 0, 0]
    assert list(reports[2].items())[-1]["extra"] == {"confidence": 0.75}


def test_their_runs_are_rescored_with_the_same_figures_and_roles(composites):
    for run in composites[:3]:
        stored = earmark.reopen(run, store="store").to_dict()
        again = earmark.reopen(run, store="store", missing="skip").to_dict()
        assert again["attributions"] == stored["attributions"]
        controls = [r["system"] for r in again["results"] if r["role"] == "control"]
        assert controls == (["reference+chat", "no-audio+chat"] if run == composites[0] else [])
        warned = any("without its cascades' parts" in note for note in again["notes"])
        assert warned == (run == composites[0] and stored["version"] == "0.1.0")
        for new, old in zip(again["results"], stored["results"], strict=True):
            if "cer" in old["metrics"]:  # Its references' numbers now count as words.
                assert new["metrics"].pop("cer")["units"] > old["metrics"].pop("cer")["units"]
            assert (new["metrics"], new["models"]) == (old["metrics"], old["models"])
            assert new["latency"]["p95"] == old["latency"]["p95"]
            assert new["cost"]["total"] == pytest.approx(old["cost"]["total"])


def test_replies_whose_text_the_first_release_lost_are_named_and_asked_for_again():
    copy("v1")
    copy("v1-composites")
    assert all("lost its text" in item["cause"] for item in earmark.reopen(store="store").items())
    assert [composite_runs("store")[3].calls["made"] for _ in range(2)] == [4, 0]


def test_structured_replies_are_whole():
    copy("v2")
    assert structured_run("store").calls == {"made": 0, "reused": 4}
    with Store("store") as store:
        *_, reply = next(store.answers(earmark.reopen(store="store").run, 0))
    assert {name: getattr(reply, name) for name in structured()} == structured()


def test_an_older_store_that_is_read_only_opens_and_is_left_as_it_is():
    copy("v1")
    before = Path("store/store.sqlite").read_bytes()
    for path, mode in (("store/store.sqlite", 0o444), ("store", 0o555)):
        Path(path).chmod(mode)
    # Permissions do not bind root, unless it gives up that power.
    bound = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    words = ["report", "--store", "store", "--items", "items.jsonl"]
    subprocess.run([*bound, sys.executable, "-m", "earmark", *words], check=True)
    assert len(Path("items.jsonl").read_text().splitlines()) == 1
    assert Path("store/store.sqlite").read_bytes() == before
