"""A job that a service has in hand is paid for once, whatever becomes of the run that began it."""

import itertools
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import earmark
from earmark.cli import main
from tests.support import read_jsonl
from tests.support.runs import TEXT, manifest
from tests.support.services import SERVICES, AssemblyAIJobs, DeepgramListen


def command(server, count, poll_seconds=0.001):
    entry = f'[systems.it]\nsystem = "{server.spec}"\npoll_seconds = {poll_seconds}'
    Path("earmark.toml").write_text(entry)
    return [manifest(count), "-s", "it", "--items", "items.jsonl"]


@pytest.mark.parametrize(
    ("name", "moment", "begun"),
    [("assemblyai", "poll", 3), ("assemblyai", "submission", 1), ("soniox", "submission", 1)],
)
def test_a_job_in_flight_survives_a_kill(serve, run, name, moment, begun):
    def kill():
        child.kill()
        child.wait()

    def once_all_are_polled():
        while len(server.polls) < 3:
            yield None
        kill()

    server = serve(SERVICES[name], TEXT)
    server.stalled = True
    if moment == "poll":
        server.faults = once_all_are_polled()
    else:  # The service has the job, and its id never reaches the process.
        server.answer = lambda _: kill() or TEXT
    words = [*command(server, 3, poll_seconds=1), "--concurrency", str(begun)]
    child = subprocess.Popen([sys.executable, "-m", "earmark", "run", *words])
    assert child.wait(120) == -signal.SIGKILL
    assert len(server.jobs) == begun

    server.stalled, server.answer = False, TEXT
    status, result, _ = run(*words)
    assert (status, result["results"][0]["metrics"]["wer"]["value"]) == (0, 0)
    assert (server.submitted, server.jobs, getattr(server, "files", {})) == (3, {}, {})
    assert len(server.uploads) == 3
    # Nobody saw how long those jobs took, so they are in no figure of latency.
    assert sum(item.get("latency") is None for item in read_jsonl("items.jsonl")) == begun
    latency = result["results"][0]["latency"]
    assert latency is None if begun == 3 else latency["intervals"]["p50"]["value"] > 0


@pytest.fixture
def left_behind(serve, run, clock):
    """A server with one job that a run has given up on, and that run's arguments."""
    server = serve(AssemblyAIJobs, TEXT)
    server.faults = itertools.chain([None, None], itertools.repeat("500"))
    words = command(server, 1)
    status, result, _ = run(*words)
    assert (status, result["calls"]["made"], server.submitted) == (3, 0, 1)
    server.faults = ()
    return server, words


def test_a_job_that_was_given_up_is_collected_by_the_next_run(left_behind, serve, capsys):
    server, words = left_behind
    other = serve(DeepgramListen, TEXT)
    assert main(["run", *words, "-s", other.spec, "--html", "page.html"]) == 0
    assert (server.submitted, server.jobs) == (1, {})
    assert "unknown" in capsys.readouterr().out
    result = earmark.reopen().to_dict()
    assert not [c for c in result["comparisons"] if c["metric"].startswith("latency")]
    assert all(row["cost"]["total"] > 0 for row in result["results"])


@pytest.mark.parametrize("fate", ["deleted", "unknown", "too old"])
def test_a_job_that_cannot_be_collected_is_submitted_again(left_behind, run, fate):
    server, words = left_behind
    if fate == "deleted":
        server.erase("job-1")
    elif fate == "unknown":  # As it is under another account's key.
        server.jobs.clear()
    status, _, _ = run(*words, *["--fresh"] * (fate == "too old"))
    [item] = read_jsonl("items.jsonl")
    assert (status, item["reply"], server.submitted) == (0, TEXT, 2)
    assert item["latency"] > 0


def test_the_store_holds_no_address_of_an_upload(left_behind, run):
    server, words = left_behind
    assert run(*words)[0] == 0
    [address] = server.uploads
    assert not any(address.encode() in path.read_bytes() for path in Path(".earmark").glob("*.*"))
