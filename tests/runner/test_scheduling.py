"""Memory, pacing and failures: what one system does must not hurt the others."""

import asyncio
import gc
import signal
import threading
import time
from decimal import Decimal
from pathlib import Path

import pytest

import earmark
from earmark.hub.meter import Meter
from earmark.runner.dispatch import memory
from earmark.systems import CallError, Reply, RetryError
from earmark.systems.base import Composite
from earmark.systems.composites.cascade import Cascade
from tests.support import write_jsonl
from tests.support.runs import TEXT, Counting, Decoder, manifest, number_of, result, wer
from tests.support.services import DeepgramListen


async def slowly(_):
    await asyncio.sleep(0.005)
    return TEXT


def failing(_):
    raise ValueError("no good")


@pytest.fixture
def no_collector():
    """The command seldom looks for cycles, so audio must be freed without that."""
    gc.disable()
    yield
    gc.enable()


def test_audio_is_decoded_once_for_all_systems_and_conditions(virtual_time):
    decoder, systems = Decoder(), {"quick": Counting("a"), "slow": Counting("b", slowly)}
    report = earmark.run(decoder.rows(10), systems, snr=[10, 0])
    assert (report.calls["made"], decoder.loads) == (60, dict.fromkeys(range(10), 1))
    earmark.run(decoder.rows(10), systems, snr=[10, 0])
    assert decoder.loads.total() == 10


@pytest.mark.parametrize("system", [Counting(answer=slowly), Counting(answer=failing), "function"])
def test_decoded_audio_is_let_go_whether_calls_succeed_or_fail(no_collector, system):
    decoder = Decoder()
    system = failing if system == "function" else system
    earmark.run(decoder.rows(60, memory.DECODED_SECONDS / 4), {"a": system, "b": Counting("b")})
    assert decoder.loads.total() == 60
    # Four have room. As many may be on their way out.
    assert decoder.peak <= 8


def test_a_sample_that_fills_the_memory_does_not_wait_for_one_that_wants_it(virtual_time):
    first, shared, holding = Counting("first"), Counting("shared"), asyncio.Event()

    class Crossing(Composite):
        parts = (first, shared)

        async def compose(self, request, call):
            async with asyncio.timeout(10):
                if request.row["id"] == "holder":
                    await call(first, request)
                    holding.set()
                    await asyncio.sleep(0.05)  # The other asks for the same call meanwhile.
                await holding.wait()
                return await call(shared, request)

    [row] = Decoder().rows(1, 10**6)
    report = earmark.run([row | {"id": name} for name in ("holder", "other")], Crossing())
    assert (report.complete, shared.calls) == (True, 1)


def test_a_system_that_hangs_does_not_hold_up_the_others(virtual_time):
    quick = Counting("quick")

    async def after_the_other(_):
        async with asyncio.timeout(100):
            while quick.calls < 300:  # noqa: ASYNC110
                await asyncio.sleep(1)
        return TEXT

    systems = {"stuck": Counting("stuck", after_the_other), "quick": quick}
    report = earmark.run(Decoder().rows(300), systems)
    assert (report.complete, report.calls) == (True, {"made": 600, "reused": 0})


def test_a_service_that_never_answers_is_given_up_without_trying_every_sample(virtual_time):
    dead = Counting("dead", lambda _: asyncio.Event().wait(), timeout=20)
    report = earmark.run(Decoder().rows(200), {"dead": dead, "alive": Counting()})
    assert (result(report, "dead")["scored"], result(report, "alive")["scored"]) == (0, 200)
    assert dead.calls < 100
    assert "every request is failing: timed out" in report.to_dict()["faults"][0]["cause"]


def test_a_system_that_blocks_in_threads_gets_all_its_concurrency():
    together = threading.Barrier(48, timeout=30)

    async def in_a_thread(_):
        await asyncio.to_thread(together.wait)
        return TEXT

    assert earmark.run(Decoder().rows(48), Counting(answer=in_a_thread), concurrency=48).complete


def test_concurrency_comes_down_to_a_rate_limit_and_the_ceiling_is_kept(
    monkeypatch, in_virtual_time
):
    with DeepgramListen(TEXT, delay=1, max_in_flight=3, retry_after=1) as server:
        in_virtual_time(server).point(monkeypatch)
        assert earmark.run(manifest(80), server.spec, concurrency=24).complete
        # At a fixed 24, seven requests in eight would be turned away.
        assert (server.billed, 0 < server.throttled < 80) == (80, True)
        server.max_in_flight, server.peak = None, 0
        earmark.run("manifest.jsonl", server.spec, concurrency=5, fresh=True, limit=30)
        assert server.peak == 5


def test_retry_after_pauses_the_whole_system_and_is_not_latency(virtual_time):
    arrivals = []

    async def answer(_):
        arrivals.append(asyncio.get_running_loop().time())
        if len(arrivals) == 1:
            raise RetryError("slow down", wait=3, throttled=True)
        await asyncio.sleep(0.25)
        return TEXT

    report = earmark.run(manifest(4), {"a": Counting(answer=answer)}, concurrency=1)
    assert (len(arrivals), report.calls["made"]) == (5, 4)
    assert arrivals[1] - arrivals[0] == pytest.approx(3)
    # Each request waited out the pause, in the queue or backing off.
    assert result(report, "a")["latency"]["p95"] == pytest.approx(0.25)


def test_a_service_that_asks_for_a_long_wait_is_stopped():
    def tomorrow(_):
        raise RetryError("daily quota", wait=86_400, throttled=True)

    report = earmark.run(manifest(20), {"a": (system := Counting(answer=tomorrow))}, concurrency=1)
    assert (report.complete, system.calls) == (False, 1)


@pytest.mark.parametrize("reply", [None, Reply(None), Reply("a", usage=3), Reply("a", cost="x")])
def test_a_malformed_reply_fails_its_own_system_alone(reply):
    report = earmark.run(manifest(2), {"bad": Counting("bad", reply), "good": Counting()})
    assert (result(report, "bad")["outcomes"], wer(report, "good")) == ({"error": 2}, 0)


def test_odd_values_in_a_reply_or_an_error_are_stored():
    def answer(request):
        if number_of(request):
            raise CallError("half a pair: \ud83d")
        return Reply("half a pair: \ud83d", cost=Decimal("0.5"))

    earmark.run(manifest(2), {"a": Counting(answer=answer)})
    first, second = earmark.reopen().items()
    assert (first["reply"], first["cost"], second["cause"]) == (
        "half a pair: ?",
        0.5,
        first["reply"],
    )


def test_a_reached_budget_decodes_no_more_audio():
    decoder, system = Decoder(), Counting(price=1.0)
    report = earmark.run(decoder.rows(600), {"a": system}, budget=3.5)
    assert (system.calls, report.complete) == (3, False)
    assert decoder.loads.total() < 300


@pytest.mark.parametrize("budget", [20, 100, 160])
def test_a_cascade_spends_its_budget_on_whole_samples(budget):
    ears = Counting("ears", lambda request: f"clip {number_of(request)}", price=1.0)
    brain = Counting("brain", "yes", reads=True, price=1.0)
    data = manifest(100, answer="yes")
    report = earmark.run(data, {"both": Cascade(ears, brain)}, task="answer", budget=budget)
    assert ears.calls + brain.calls == budget
    assert report.results[0]["scored"] >= budget // 2 - 1


def test_a_budget_that_buys_no_call_says_what_one_could_cost():
    system = Counting(price=0.04, max_tokens=100)
    (fault,) = earmark.run(manifest(3), {"a": system}, budget=0.03).to_dict()["faults"]
    assert "$0.03 is left, and the next request could cost up to $0.04" in fault["cause"]
    assert "a lower max_tokens for counting:model" in fault["cause"]


def test_an_outage_that_uses_up_the_budget_is_named(virtual_time):
    def answer(request):
        raise RetryError("HTTP 504", billed=True)

    report = earmark.run(manifest(2), {"a": Counting(answer=answer, price=1.0)}, budget=2)
    assert "HTTP 504. Before the next try, the budget of $2 was reached" in str(report)


def test_ctrl_c_ends_a_download_in_a_thread(request):
    # A test run in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    meter = Meter("model", 3000)

    def download(loop):
        signal.raise_signal(signal.SIGINT)
        loop.call_soon_threadsafe(lambda: None)  # A signal to this thread does not wake the loop.
        for _ in range(3000):
            meter.add(1)
            time.sleep(0.01)

    class Loading(Counting):
        async def open(self):
            await asyncio.to_thread(download, asyncio.get_running_loop())

    with pytest.raises(KeyboardInterrupt):
        earmark.run(manifest(1), {"a": Loading()})
    assert meter.done < 3000


@pytest.mark.parametrize(("model", "noted"), [("fast-2026-01-01", False), ("slow", True)])
def test_a_reply_from_another_model_is_noted(model, noted):
    report = earmark.run(manifest(2), {"acme:fast": Counting(answer=Reply(TEXT, model=model))})
    assert (f"acme:fast was answered by {model}." in report.to_dict()["notes"]) == noted


def test_a_dry_run_names_every_system_that_shares_a_models_calls():
    systems = {"whole": Counting(), "cut": Counting(longest=4), "other": Counting("other")}
    plan = earmark.run(manifest(1, seconds=9.5), systems, dry_run=True).to_dict()["plan"]
    assert [row["system"] for row in plan] == ["whole, cut", "other"]


def test_missing_or_broken_audio_is_unreadable_for_every_system(command, function):
    data = manifest(5, vendor=TEXT)
    Path("1.wav").unlink()
    Path("3.wav").write_bytes(b"not audio at all")
    spec = function(f"def f(audio): return {TEXT!r}")
    for made in (3, 0):
        status, found, messages = command("run", data, "-s", spec, "-s", "column:vendor")
        assert (status, found["calls"]["made"]) == (3, made)
        assert [r["outcomes"] for r in found["results"]] == [{"ok": 3, "unreadable": 2}] * 2
        assert "1.wav" in messages
        assert "3.wav" in messages


ROW = {"id": "a", "audio": "0.wav", "text": TEXT}


@pytest.mark.parametrize(
    ("data", "more", "words"),
    [
        ("nowhere.jsonl", [], ["nowhere.jsonl"]),
        ("broken.jsonl", [], ["broken.jsonl", " 2"]),
        ("twice.jsonl", [], ["twice.jsonl", " 2", "'a'"]),
        ("manifest.jsonl", ["-s", "wisper:base"], ["unknown provider", "'whisper'"]),
        ("manifest.jsonl", ["-s", "base"], ["unknown system"]),
        ("manifest.jsonl", ["-s", "column:nope"], ["'nope'"]),
        ("manifest.jsonl", ["--by", "nope"], ["'nope'"]),
        ("manifest.jsonl", ["--concurrency", "0"], ["--concurrency"]),
        ("manifest.jsonl", ["--budget", "1"], ["price", "unknown"]),
        ("manifest.jsonl", ["--task", "classify", "--target", "id"], ["only transcribes"]),
        ("manifest.jsonl", ["--store", "0.wav"], ["0.wav", "--store"]),
    ],
)
def test_bad_input_is_refused_before_any_model_loads(command, function, data, more, words):
    manifest(2)
    write_jsonl("twice.jsonl", [ROW, ROW | {"audio": "1.wav"}])
    with write_jsonl("broken.jsonl", [ROW]).open("a") as file:
        file.write('{"id": \n')
    spec = function("open('loaded', 'w').close()\ndef f(audio): return ''")
    status, found, messages = command("run", data, "-s", spec, *more)
    assert (status, found, Path("loaded").exists()) == (2, None, False)
    assert [word for word in words if word not in messages] == []


def test_a_run_works_inside_a_running_event_loop():
    async def cell():
        return earmark.run(manifest(3), {"a": Counting(answer=slowly)})

    assert wer(asyncio.run(cell()), "a") == 0
