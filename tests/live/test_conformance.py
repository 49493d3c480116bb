"""What every live service must do, against its stand-in and through `earmark.run`."""

import itertools
import math
from pathlib import Path

import pytest

import earmark
from earmark.runner.store import Store
from tests.support.services import KEY
from tests.support.streaming import STREAMS, tones
from tests.support.streaming.base import DROPS
from tests.support.streaming.tones import PAUSED, PLAIN, STALLED

every = pytest.mark.parametrize("service", STREAMS.values(), ids=STREAMS)
NATIVE = {name: service for name, service in STREAMS.items() if "native" in service.modes}
every_native = pytest.mark.parametrize("service", NATIVE.values(), ids=NATIVE)
every_mode = pytest.mark.parametrize(
    ("service", "mode"),
    [pytest.param(s, mode, id=f"{n}-{mode}") for n, s in STREAMS.items() for mode in s.modes],
)
SILENCE, FORCE_AFTER, END = 0.4, 0.2, 1.2
PRICE = {"price.per_hour": 3600}
"""A dollar a second."""


def prompt(service):
    """The settings under which it ends a turn after `SILENCE`."""
    return {"end_of_turn": service.setting} if "native" in service.modes else {}


def run(turns, mode="forced", rate=16_000, **options):
    return earmark.run(tones.manifest(turns, rate), "it", live=mode, **options)


def figures(report):
    return {name: metric["value"] for name, metric in report.results[0]["metrics"].items()}


def causes(report):
    return " ".join(item.get("cause") or "" for item in report.items())


@every_mode
def test_a_known_delay_is_recovered_and_a_rerun_asks_nothing(stream, service, mode):
    server = stream(service, prompt(service), delay=0.17)
    found = figures(run([PLAIN] * 2, mode))
    expected = 0.17 + (SILENCE if mode == "native" else FORCE_AFTER)
    assert found["final_latency_p50"] == pytest.approx(expected, abs=0.001)
    assert found["final_latency_p95"] == pytest.approx(expected, abs=0.001)
    assert found["wer"] == found["missing_final_rate"] == found["unstable_word_rate"] == 0
    if mode == "native":
        first = END + SILENCE if server.spec.endswith("gpt-transcribe") else 0.4
        assert found["first_partial_p50"] == pytest.approx(first + 0.17 - min(PLAIN), abs=0.001)
    told = [] if mode == "native" else [END + FORCE_AFTER]
    heard = (SILENCE if mode == "native" else None, told)
    assert [(asked.silence, asked.forced_at) for asked in server.asked] == [heard] * 2
    again = run([PLAIN] * 2, mode)
    assert (figures(again), again.calls["made"], server.requests) == (found, 0, 2)


@every_native
def test_planted_cut_offs_are_counted_exactly_and_a_longer_wait_ends_them(stream, service):
    stream(service, delay=0.1)
    report = run([PLAIN, PAUSED, PLAIN], "native", sweep=f"{service.setting},{service.patient}")
    hasty, patient = (
        {name: metric["value"] for name, metric in result["metrics"].items()}
        for result in sorted(report.results, key=lambda result: result["system"])
    )
    assert (hasty["cut_off_rate"], hasty["wer"]) == (pytest.approx(1 / 3), 0)
    assert hasty["first_turn_wer"] == pytest.approx(3 / 15)
    assert patient["cut_off_rate"] == patient["first_turn_wer"] == 0
    assert patient["final_latency_p50"] > hasty["final_latency_p50"] + 0.6


@every_mode
def test_planted_missing_finals_are_counted_exactly(stream, service, mode):
    server = stream(service, prompt(service))
    report = run([STALLED, PLAIN, PLAIN], mode, settings={"wait": 1.5})
    assert figures(report)["missing_final_rate"] == pytest.approx(1 / 3)
    assert (report.results[0]["scored"], server.requests) == (3, 3)


@every_mode
def test_a_socket_that_drops_is_retried_from_the_start_and_never_scored(stream, service, mode):
    # One request is given up after six failures, so each mode has a part of them.
    drops = DROPS[:3] if mode == "native" else (*DROPS[3:], "crash")
    server = stream(service, prompt(service), faults=drops, delay=0.1)
    report = run([PLAIN], mode)
    assert report.calls == {"made": 1, "reused": 0, "lost": len(drops)}
    assert (server.requests, figures(report)["wer"]) == (len(drops) + 1, 0)
    expected = 0.1 + (SILENCE if mode == "native" else FORCE_AFTER)
    assert figures(report)["final_latency_p50"] == pytest.approx(expected, abs=0.001)


@every
@pytest.mark.parametrize("fault", ["key", "credit", "invalid"])
def test_a_hopeless_refusal_stops_the_system_unbilled_and_shows_no_key(stream, service, fault):
    server = stream(service, faults=itertools.repeat(fault))
    report = run([PLAIN] * 3, concurrency=1)
    assert (server.requests, report.calls) == (1, {"made": 0, "reused": 0})
    assert "refused the key [redacted]" in causes(report)
    assert not any(KEY.encode() in file.read_bytes() for file in Path(".earmark").iterdir())


@every
def test_a_limit_on_streams_slows_the_run_and_loses_nothing(stream, service):
    server = stream(service, most=1)
    report = run([PLAIN] * 2)
    assert report.calls == {"made": 2, "reused": 0}
    assert server.requests > 2


@every
def test_every_message_is_kept_with_its_time_and_without_the_key(stream, service):
    def echo(message):
        return [message | {"echo": KEY}, {"type": "News", "message": "News"}, "ping"]

    server = stream(service, delay=0.25, edit=echo)
    [item] = run([PLAIN]).items()
    with Store(".earmark") as store:
        [(*_, reply)] = store.answers(store.find_run(None), 0)
    kept = [entry["message"] for entry in reply.body]
    sent = [m | {"echo": "[redacted]"} if "echo" in m else m for m in server.sent]
    assert kept == sent[: len(kept)]
    assert len(kept) >= len(sent) - 1  # What follows the last word of the protocol is not read.
    assert END + FORCE_AFTER + 0.25 in [pytest.approx(entry["time"]) for entry in reply.body]
    finals = [event for event in item["events"] if event["kind"] == "final" and event["segments"]]
    assert (item["errors"], item["units"]) == (0, 5)
    assert END <= finals[-1]["segments"][0]["end"] <= END + FORCE_AFTER


@every
def test_telephone_audio_the_language_and_key_terms_reach_the_service(stream, service):
    server = stream(service)
    report = run([PLAIN], rate=8000, language="de-DE", keywords=["card", "Müller & Söhne"])
    [asked] = server.asked
    assert asked.rate == (24_000 if "openai" in server.spec else 8000)
    assert (asked.language, sorted(asked.keywords)) == ("de", ["Müller & Söhne", "card"])
    assert figures(report)["wer"] == 0


@every
def test_the_tail_is_priced_and_the_budget_is_kept(stream, service):
    server = stream(service, PRICE)
    planned = run([PLAIN] * 2, dry_run=True).to_dict()["plan"][0]["cost"]
    assert server.requests == 0
    # The most that one stream can cost, and $2.
    budget = math.ceil(END + 10) + 20 * service.connected + 2
    report = run([PLAIN] * 4, budget=budget)
    cost, made = report.results[0]["cost"], report.calls["made"]
    assert made == server.requests == (2 if "gpt-transcribe" in server.spec else 1)
    assert "the budget" in causes(report)
    assert cost["per_hour"] == pytest.approx(3600)
    if "gpt-transcribe" in server.spec:  # It bills for what was committed.
        assert cost["total"] / made == pytest.approx(END + FORCE_AFTER)
    else:
        sent = sum(asked.seconds for asked in server.asked)
        assert sent - 0.001 <= cost["total"] <= sent + made * service.connected + 0.001
        assert planned / 2 == pytest.approx(cost["total"] / made, rel=0.2)
