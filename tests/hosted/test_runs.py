"""Whole runs against failing services: no paid call is lost or repeated, and no key is seen."""

import logging
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import earmark
from earmark.audio.codecs.encode import encode
from earmark.cli import main
from tests.support import read_jsonl, write_jsonl
from tests.support.services import (
    FAULTS,
    KEY,
    SERVICES,
    Answer,
    DeepgramListen,
    ElevenLabsScribe,
    OpenAICompletions,
    OpenAITranscriptions,
    at_random,
)
from tests.support.services.client import as_toml, tone

WORDS = ["please", "send", "my", "new", "card", "to", "the", "same", "address"]


def manifest(count, seconds=1):
    rows = []
    for index in range(count):
        clip = tone(seconds, rate=8000, pitch=200 + index)
        Path(f"{index}.wav").write_bytes(encode(clip.load(), "wav"))
        rows.append({"id": str(index), "audio": f"{index}.wav", "text": " ".join(WORDS)})
    return str(write_jsonl("manifest.jsonl", rows))


def mishear(asked):
    """A transcript with errors that depend on the audio alone."""
    return " ".join(w for w, digit in zip(WORDS, asked.fingerprint, strict=False) if digit > "2")


def test_faults_and_a_kill_change_no_score_and_repeat_no_stored_call(serve, run, in_virtual_time):
    server = serve(OpenAITranscriptions, mishear)
    command = [manifest(60), "-s", server.spec, "--concurrency", "8"]
    _, clean, _ = run(*command, "--store", "clean", "--items", "clean.jsonl")

    def mishear_then_kill(asked):
        if len(server.asked) == 30:
            child.kill()
        return mishear(asked)

    server.asked, server.answer = [], mishear_then_kill
    # The child is on the real clock, so it meets no fault that only a time-out would end.
    server.faults = at_random(0.3, [f for f in FAULTS if f not in ("hang", "trickle")], seed=4)
    child = subprocess.Popen([sys.executable, "-m", "earmark", "run", *command])
    assert child.wait(120) == -signal.SIGKILL
    in_virtual_time(server)
    stored = run(*command, "--dry-run")[1]["calls"]["reused"]
    # Only the calls in flight at the kill may be lost.
    assert 30 - 8 <= stored < 60

    server.asked, server.answer, server.faults = [], mishear, FAULTS * 2
    status, rerun, _ = run(*command, "--timeout", 1, "--items", "rerun.jsonl")
    assert status == 0
    assert len({asked.fingerprint for asked in server.asked}) == 60 - stored
    assert set(server.injected) == set(FAULTS)
    assert clean["results"][0]["metrics"]["wer"]["errors"] > 0
    assert rerun["results"][0]["metrics"]["wer"] == clean["results"][0]["metrics"]["wer"]
    replies = [
        {item["id"]: item["reply"] for item in read_jsonl(name)}
        for name in ("clean.jsonl", "rerun.jsonl")
    ]
    assert replies[0] == replies[1]


def test_an_error_is_not_an_answer_and_a_rerun_asks_for_it_alone(serve, run):
    server = serve(DeepgramListen, " ".join(WORDS))
    server.faults = [None, server.error(400, "Not today")]
    command = [manifest(5), "-s", server.spec]
    status, result, _ = run(*command)
    [row] = result["results"]
    assert (status, row["scored"], row["metrics"]["wer"]["value"]) == (3, 4, 0)
    status, result, _ = run(*command)
    assert (status, result["calls"]["made"], server.requests) == (0, 1, 6)


def test_every_service_gives_the_same_words_the_same_score(serve, run):
    servers = {name: serve(SERVICES[name], "please send my card") for name in SERVICES}
    Path("earmark.toml").write_text(
        "".join(
            f'[systems.{name}]\nsystem = "{server.spec}"\n'
            + as_toml(server.configured(server, base_url=server.url))
            for name, server in servers.items()
        )
    )
    specs = [name.replace("anthropic", "deepgram+anthropic") for name in servers]
    status, result, _ = run(manifest(3), *(f"--system={spec}" for spec in specs))
    assert status == 0
    assert [row["metrics"]["wer"]["errors"] for row in result["results"]] == [15] * len(servers)
    # The cascade reuses Deepgram's transcripts, and they are all the same question to Claude.
    assert [len(server.asked) for server in servers.values()] == [3] * (len(servers) - 1) + [1]


def test_a_planted_key_is_in_no_store_log_message_or_report(serve, capsys, caplog, tmp_path, clock):
    caplog.set_level(logging.DEBUG)
    chat = serve(OpenAICompletions, Answer(f"your key is {KEY}", model=KEY))
    chat.faults = [chat.error(400, f"Bad request from {KEY}"), chat.error(500, KEY)]
    refuser = serve(DeepgramListen)
    refuser.key = "another"
    command = ["run", manifest(4), "-s", chat.spec, "-s", refuser.spec]
    assert main([*command, "--items", "items.jsonl", "--html", "report.html"]) == 3
    assert main([*command, "--json"]) == 3
    assert main(["list"]) == 0
    seen = "".join(capsys.readouterr()) + caplog.text
    assert "[redacted]" in seen
    assert KEY not in seen
    files = {path.name: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert b"your key is [redacted]" in files["items.jsonl"]
    assert [name for name, data in files.items() if KEY.encode() in data] == []


def test_a_dry_run_needs_no_key_and_makes_no_call(serve, run, monkeypatch):
    server = serve(DeepgramListen)
    monkeypatch.delenv(server.key_variable)
    status, result, _ = run(manifest(5, seconds=3), "-s", server.spec, "--dry-run")
    assert (status, server.requests) == (0, 0)
    [plan] = result["plan"]
    assert (plan["calls"], plan["cost"]) == (5, pytest.approx(15 * 0.258 / 3600))


@pytest.mark.parametrize("service", [DeepgramListen, OpenAICompletions])
def test_a_budget_is_not_passed_by_the_calls_in_flight(serve, run, in_virtual_time, service):
    server = in_virtual_time(serve(service, "word " * 5000, delay=1))
    if service is DeepgramListen:
        each = 0.258 / 3600
    else:  # Ten audio tokens, the prompt, and the longest reply that is allowed.
        each = (10 * 32 + 50 * 2.5 + 4096 * 10) / 1e6
    budget = 12.5 * each
    command = [manifest(30), "-s", server.spec, "--concurrency", 30]
    status, result, _ = run(*command, "--budget", budget)
    assert status == 3
    assert server.peak > 1
    assert 11 <= server.billed <= 12
    assert result["results"][0]["scored"] == server.billed


def test_a_reply_that_is_lost_on_its_way_counts_against_the_budget(serve, run, clock):
    server = serve(DeepgramListen, faults=["lost_reply"] * 4)
    status, _, _ = run(manifest(12), "-s", server.spec, "--budget", 10.5 * 0.258 / 3600)
    assert status == 3
    assert 4 < server.billed <= 10


def test_the_last_line_counts_the_tries_that_may_have_been_billed(serve, capsys, clock):
    server = serve(DeepgramListen, faults=["lost_reply", "500", "429", "wrong_shape"])
    assert main(["run", manifest(1), "-s", server.spec]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "1 request made, 0 reused. 2 other requests gave no reply, and may have been" in printed


def test_a_wrong_key_stops_one_system_and_the_others_go_on(serve, run):
    working, refusing = serve(DeepgramListen), serve(ElevenLabsScribe)
    refusing.key = "another"
    systems = ["-s", refusing.spec, "-s", working.spec]
    status, result, messages = run(manifest(40), *systems, "--concurrency", 4)
    assert status == 3
    assert {row["system"]: row["scored"] for row in result["results"]} == {
        refusing.spec: 0,
        working.spec: 40,
    }
    assert refusing.requests <= 4
    assert "ELEVENLABS_API_KEY" in messages


def test_a_rate_limit_slows_a_run_and_loses_nothing(serve, run, in_virtual_time):
    server = in_virtual_time(serve(DeepgramListen, delay=1, max_in_flight=4, retry_after=1))
    status, result, _ = run(manifest(60), "-s", server.spec, "--concurrency", 16)
    assert (status, result["results"][0]["scored"], server.billed) == (0, 60, 60)
    assert 0 < server.throttled < 60


def test_a_clip_over_the_limit_is_sent_in_pieces_that_cover_it(serve, run):
    server = serve(OpenAITranscriptions, "please")
    Path("earmark.toml").write_text(f'[systems.short]\nsystem = "{server.spec}"\nmax_seconds = 4')
    status, _, _ = run(manifest(1, seconds=10.3), "-s", "short", "--items", "items.jsonl")
    lengths = [asked.seconds for asked in server.asked]
    assert (status, sum(lengths)) == (0, pytest.approx(10.3, abs=0.01))
    assert max(lengths) <= 4
    assert read_jsonl("items.jsonl")[0]["reply"].split() == ["please"] * len(lengths)


def test_a_limit_on_one_name_holds_beside_another_name_without_it(serve):
    server = serve(OpenAICompletions)
    entry = f'[systems.{{}}]\nsystem = "{server.spec}"\n'
    Path("earmark.toml").write_text(entry.format("any") + entry.format("short") + "max_seconds = 4")
    data = manifest(2, seconds=5)
    for names in (["any", "short"], ["short", "any"]):
        report = earmark.run(data, names, task="answer", target="text")
        assert {r["system"]: r["scored"] for r in report.results} == {"any": 2, "short": 0}
