"""What holds for every hosted system in a whole run: nothing is lost, or bought in vain."""

import itertools
import json
import re
from pathlib import Path

import pytest

from tests.support import read_jsonl
from tests.support.runs import manifest
from tests.support.services import SERVICES, Answer, Raw
from tests.support.services.client import as_toml, ask, make, question, tone

pytestmark = pytest.mark.usefixtures("clock")
every = pytest.mark.parametrize("service", SERVICES.values(), ids=list(SERVICES))
MARK = b"UNMISTAKABLE"
SPOKEN = f"send {MARK.decode()} card"


def command(server, count, *more):
    """The arguments that ask the server about `count` different clips."""
    table = as_toml({"system": server.spec, **server.settings})
    Path("earmark.toml").write_text(f"[systems.it]\n{table}")
    data = manifest(count, text=lambda number: f"send card {number}")
    spec = "reference+it" if server.provider == "anthropic" else "it"
    return [data, "-s", spec, "--items", "items.jsonl", *more]


def in_answers(change):
    """Changes the bodies that hold `SPOKEN`, and leaves those of uploads and jobs alone."""
    return lambda body: change(body) if MARK in body else body


def scored(result):
    return result["results"][0]["scored"]


def odd(body):
    """JSON that strict readers refuse, in each of the ways that servers write it."""
    body = body.replace(MARK, b"a\\ud83d b\xe4\xb8 c\td")
    return body.replace(b"{", b'{"score": NaN, "floor": -Infinity, "huge": 1e999, ', 1)


@every
def test_a_reply_with_nan_half_a_pair_or_a_cut_character_is_kept(serve, run, service):
    server = serve(service, SPOKEN, mangle=in_answers(odd))
    words = command(server, 2)
    for made in (2, 0):
        status, result, _ = run(*words)
        assert (status, result["calls"]["made"], server.billed) == (0, made, 2)
        assert {item["reply"] for item in read_jsonl("items.jsonl")} == {"send a? b� c\td card"}


@pytest.mark.parametrize("name", ["openai", "gemini", "anthropic"])
def test_a_stream_is_read_as_leniently_and_a_pair_may_span_two_events(serve, name):
    def halves(event):
        return odd(event).replace(b"FIRST ", b"\\ud83d").replace(b"SECOND", b"\\ude00")

    system = make(serve(SERVICES[name], f"{SPOKEN} FIRST SECOND", mangle=halves))
    assert ask(system, question(system, timed=True)).text == "send a? b� c\td card 😀"


@every
@pytest.mark.parametrize("body", [b'{"ok": true}', b"<html>Welcome</html>"], ids=["json", "html"])
def test_a_system_stops_early_if_no_reply_can_be_read(serve, run, service, body):
    server = serve(service, SPOKEN, mangle=in_answers(lambda _: body))
    status, result, messages = run(*command(server, 40, "--concurrency", 2))
    assert (status, scored(result)) == (3, 0)
    assert server.billed <= 10
    assert server.billed <= result["calls"]["lost"] <= 10
    assert "none of its replies could be read" in messages


@every
def test_one_reply_of_a_wrong_shape_is_bought_three_times_at_most(serve, run, service):
    def answer(asked):
        first = (server.asked or [asked])[0]
        return SPOKEN if asked.fingerprint == first.fingerprint else "fine"

    server = serve(service, answer, mangle=in_answers(lambda _: b'{"ok": true}'))
    status, result, _ = run(*command(server, 4))
    assert (status, scored(result), result["calls"]) == (3, 3, {"made": 3, "reused": 0, "lost": 3})
    assert server.billed <= 3 + 3


@every
@pytest.mark.parametrize("form", ["text", "its own"])
def test_an_error_beside_an_empty_text_is_no_answer(serve, run, service, form):
    def failed(body):
        own = server.error(500, "The worker died").body
        error = own if form == "its own" else {"error": "The worker died"}
        return json.dumps(json.loads(body.replace(MARK, b"")) | error).encode()

    server = serve(service, MARK.decode(), mangle=in_answers(failed))
    words = command(server, 1)
    status, _, _ = run(*words)
    [item] = read_jsonl("items.jsonl")
    assert (status, item["outcome"]) == (3, "error")
    assert "The worker died" in item["cause"]
    server.answer = "fine"
    status, result, _ = run(*words)
    assert (status, result["calls"]["made"]) == (0, 1)


# At Amazon it would strike the handshake, before any audio has been sent.
@pytest.mark.parametrize("name", [name for name in SERVICES if name != "amazon"])
def test_a_504_counts_against_the_budget(serve, run, name):
    server = serve(SERVICES[name], faults=itertools.repeat(Raw(504, b"Gateway Timeout")))
    system = make(server)
    most = system.cost(system.estimate(question(system, tone(0.1)), most=True))
    status, result, _ = run(*command(server, 5, "--budget", 3.5 * most))
    assert (status, server.requests) == (3, 3)
    assert result["calls"] == {"made": 0, "reused": 0, "lost": 3}


@every
def test_a_system_that_answers_nothing_is_stopped(serve, run, service):
    server = serve(service, "")
    words = command(server, 30, "--concurrency", 2)
    for _ in range(2):  # A rerun comes to the same end, and buys no more.
        status, _, messages = run(*words)
        assert status == 3
        assert 20 <= server.billed <= 22
        assert "The set-up is a likelier cause" in messages


@pytest.mark.parametrize(("name", "finish"), [("anthropic", "refusal"), ("gemini", "blocked")])
def test_a_system_that_refuses_everything_goes_on(serve, run, name, finish):
    status, result, _ = run(*command(serve(SERVICES[name], Answer("", finish)), 25))
    assert (status, scored(result)) == (0, 25)


@every
def test_a_limit_that_names_no_wait_is_outlasted_and_shown(serve, run, clock, service):
    server = serve(service, retry_after=None)
    server.faults = ("429" if clock.now < 61 else None for _ in itertools.count())
    status, result, messages = run(*command(server, 3, "--concurrency", 1))
    assert (status, scored(result), server.billed) == (0, 3, 3)
    assert messages.count("is waiting up to 180 s") == 1
    assert server.injected["429"] < 20


@every
def test_a_limit_that_never_lifts_stops_the_system(serve, run, clock, service):
    server = serve(service, retry_after=None, faults=itertools.repeat("429"))
    status, result, messages = run(*command(server, 3))
    assert (status, result["calls"]) == (3, {"made": 0, "reused": 0})
    assert "did not lift in 180 s" in messages
    assert 180 < clock.now < 200


@every
def test_a_long_wait_that_the_service_names_is_shown(serve, run, service):
    server = serve(service)

    def faults():
        for seconds in (1, 45, 46, 300):
            server.retry_after = seconds
            yield "429"

    server.faults = faults()
    status, _, messages = run(*command(server, 1))
    assert (status, re.findall(r"is waiting (\d+) s", messages)) == (0, ["45", "300"])


@every
def test_reordering_key_terms_costs_nothing(serve, run, service):
    server = serve(service)
    words = command(server, 2, "--keywords", "terms.txt")
    made = []
    for terms in ("card\nZoë\nsend", "send\ncard\nZoë", "send\ncard"):
        Path("terms.txt").write_text(terms, encoding="utf-8")
        made.append(run(*words)[1]["calls"]["made"])
    # The second half of a cascade is sent no terms.
    assert made == [2, 0, 0 if service.provider == "anthropic" else 2]


@every
def test_another_makers_key_is_taken_out_of_its_errors(serve, run, service, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_TOKEN", other := "hf_planted4f60a8c7")
    server = serve(service)
    server.faults = [server.error(400, f"The gateway refused {other}")]
    status, result, messages = run(*command(server, 1))
    assert status == 3
    assert "The gateway refused [redacted]" in messages
    assert other not in f"{result}{messages}"
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    assert [path.name for path in files if other.encode() in path.read_bytes()] == []
