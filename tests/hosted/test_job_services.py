"""Every service with jobs: nothing is bought twice, and nothing is left behind unsaid."""

import itertools
import json
from pathlib import Path

import pytest

from earmark.errors import InputError
from earmark.runner.store import Store, StoreError
from earmark.systems.base import CallError, RetryError, StopError
from earmark.systems.hosted.notes import notes
from earmark.systems.registry import provider
from earmark.text.segment import Segment
from tests.support import read_jsonl
from tests.support.runs import TEXT, manifest
from tests.support.services import SERVICES, Answer, Raw
from tests.support.services.client import as_toml, ask, attempts, make, question

pytestmark = pytest.mark.usefixtures("clock")
# The requests that a quick job takes up to its submission, and up to its result.
STEPS = {
    "assemblyai": (2, 3),
    "speechmatics": (1, 3),
    "soniox": (2, 4),
    "gladia": (2, 3),
    "revai": (1, 3),
}
every = pytest.mark.parametrize("name", STEPS)


def command(server):
    table = as_toml({"system": server.spec, **server.settings})
    Path("earmark.toml").write_text(f"[systems.it]\n{table}")
    return [manifest(1), "-s", "it", "--items", "items.jsonl"]


def held(server):
    return [*server.jobs, *getattr(server, "files", ())]


def after(steps, faults):
    return itertools.chain([None] * steps, faults)


@pytest.mark.parametrize("fault", ["lost_reply", "500", "429"])
@pytest.mark.parametrize(
    ("name", "step"), [(name, step) for name in STEPS for step in range(STEPS[name][1] + 1)]
)
def test_a_fault_at_any_step_buys_one_job_and_leaves_nothing(serve, caplog, name, step, fault):
    server = serve(SERVICES[name], faults=after(step, [fault]), retry_after=0.001)
    system = make(server)
    tries = 1 + (step < STEPS[name][0])
    *errors, reply = attempts(system, *[question(system)] * tries)
    assert all(isinstance(error, RetryError) for error in errors)
    assert (reply.text, server.injected[fault], server.submitted) == ("hello world", 1, 1)
    assert (held(server), caplog.text) == ([], "")


@every
@pytest.mark.parametrize("lost", [False, True], ids=["known id", "lost id"])
def test_the_next_run_collects_a_job_that_was_left(serve, run, caplog, name, lost):
    server = serve(SERVICES[name], TEXT)
    submission = "lost_reply" if lost else None
    server.faults = after(STEPS[name][0] - 1, [submission])
    # The key is withdrawn as the job begins, so this run can neither poll nor look it up.
    key, server.answer = server.key, lambda _: setattr(server, "key", "another") or TEXT
    words = command(server)
    assert (run(*words)[0], len(server.jobs)) == (3, 1)
    assert "may still hold the audio of 1 unfinished request" in caplog.text
    server.key = key
    caplog.clear()
    assert (run(*words)[0], server.submitted, held(server), caplog.text) == (0, 1, [], "")
    assert read_jsonl("items.jsonl")[0].get("latency") is None


@every
def test_a_job_is_kept_until_its_reply_is_stored(serve, run, monkeypatch, name):
    def full(*_):
        raise StoreError("The disk is full.")

    server = serve(SERVICES[name], TEXT)
    words = command(server)
    with monkeypatch.context() as patch:
        patch.setattr(Store, "add_reply", full)
        assert (run(*words)[0], len(server.jobs)) == (2, 1)
    assert (run(*words)[0], server.submitted, held(server)) == (0, 1, [])


@every
def test_a_job_that_is_gone_is_submitted_again(serve, run, name):
    server = serve(SERVICES[name], TEXT, faults=after(STEPS[name][0], itertools.repeat("500")))
    words = command(server)
    assert run(*words)[0] == 3
    server.faults = ()
    server.erase("job-1")
    assert (run(*words)[0], server.submitted, held(server)) == (0, 2, [])


@pytest.mark.parametrize("name", ["speechmatics", "soniox", "revai"])
def test_a_result_that_lags_behind_its_job_is_waited_for(serve, name):
    server = serve(SERVICES[name], faults=after(STEPS[name][1] - 1, [Raw(404)]))
    assert (ask(make(server)).text, server.submitted) == ("hello world", 1)


@every
def test_a_failed_deletion_is_told_and_loses_no_reply(serve, run, caplog, name):
    server = serve(SERVICES[name], TEXT)
    server.faults = after(STEPS[name][1], itertools.repeat(server.error(405, "Not for this key")))
    words = command(server)
    assert run(*words)[0] == 0
    assert held(server)
    assert all(f"/{left}'" in caplog.text for left in held(server))
    assert "may still hold your audio" in caplog.text
    assert "Not for this key" in caplog.text
    assert run(*words)[1]["calls"] == {"made": 0, "reused": 1}


@pytest.mark.parametrize(
    ("name", "error", "kind"),
    [
        ("speechmatics", "Language identification failed", CallError),
        ("speechmatics", "No speech found for language identification", None),
        ("soniox", "The audio could not be decoded.", CallError),
        ("soniox", "Organization balance exhausted.", StopError),
        ("gladia", 422, CallError),
        ("gladia", 500, RetryError),
        ("gladia", 402, StopError),
        ("revai", "duration_too_short", CallError),
        ("revai", "internal_processing", RetryError),
        ("revai", "insufficient_balance", StopError),
    ],
)
def test_a_failed_job_is_deleted_and_is_an_error_unless_it_heard_silence(serve, name, error, kind):
    server = serve(SERVICES[name])
    server.job_error = error
    system = make(server)
    [outcome] = attempts(system, question(system))
    assert (type(outcome) is kind and str(error) in str(outcome)) if kind else outcome.text == ""
    assert (server.submitted, held(server)) == (1, [])


def test_an_upload_is_deleted_when_its_job_is_refused(serve, run):
    server = serve(SERVICES["soniox"])
    status, _, _ = run(manifest(2), "-s", "soniox:unknown")
    assert (status, bool(server.uploads), held(server)) == (3, True, [])


def test_gladias_addresses_are_neither_followed_nor_kept(serve):
    elsewhere, server = serve(SERVICES["gladia"]), serve(SERVICES["gladia"])
    server.result_host = elsewhere.host
    reply = ask(make(server))
    assert (reply.text, elsewhere.requests) == ("hello world", 0)
    assert elsewhere.host not in json.dumps(reply.body)


@pytest.mark.parametrize(
    ("model", "extra"),
    [
        ("human", {}),
        (" Human", {}),
        *(("machine", {k: "human"}) for k in ("transcriber", "Transcriber")),
    ],
)
def test_revs_human_transcriber_is_refused(model, extra):
    with pytest.raises(InputError, match="revai:machine"):
        provider("revai")(model, extra=extra)


def test_melia_takes_its_language_as_a_hint_and_no_terms(serve):
    server = serve(SERVICES["speechmatics"])
    system = make(server, "melia-1")
    ask(system, question(system, language="cmn", keywords=("a",)))
    config = {"model": "melia-1", "language": "multi", "language_hints": ["cmn"]}
    assert server.asked[0].wire["transcription_config"] == config
    assert "sent 0 of the 1 key term" in next(notes(system, ("a",)))


def test_the_user_is_told_which_terms_rev_changes():
    told = " ".join(notes(provider("revai")("machine"), ("Zoë", "B2B", "ok")))
    assert "Left out: 'B2B'" in told
    assert "lose their accents there, or are left out: 'Zoë'" in told


def test_the_pieces_of_a_lone_word_are_joined(serve):
    reply = ask(make(serve(SERVICES["soniox"], Answer.of(("Hello", 0.2, 0.6, 0)))))
    assert reply.segments == (Segment("Hello", 0.2, 0.6),)


@pytest.mark.parametrize("name", ["speechmatics", "soniox", "gladia", "revai"])
def test_senseless_times_do_not_cost_the_transcript(serve, name):
    assert ask(make(serve(SERVICES[name], Answer.of(("Hello", 2, 1, 0))))).text == "Hello"
