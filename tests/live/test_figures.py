"""Known delays and planted faults come out exactly, through `earmark.run` and a generator."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

import earmark
from earmark.systems import Event, Stream, System, TurnSetting
from earmark.systems.live.events import words
from earmark.tasks.transcription.live_turn import read_turn, unstable_words
from tests.support.clock import use_virtual_time
from tests.support.runs import TEXT, Counting, manifest, number_of

START, END = 0.5, 2.0


@pytest.fixture(autouse=True)
def virtual_time(monkeypatch):
    use_virtual_time(monkeypatch)


def data(count=4, **columns):
    return manifest(count, seconds=2.4, **{"speech_start": START, "speech_end": END} | columns)


class Scripted(System):
    """A live plug-in. `script(number, live)` gives each `(time, method, *arguments)`."""

    live_modes = ("native", "forced")
    turn_setting = TurnSetting("seconds of silence", 0.1, 3)

    def __init__(self, script, name="scripted", stall=None):
        self.script, self.name, self.stall = script, name, stall
        self.chunks, self.calls = [], 0

    def identity(self):
        return {"provider": "scripted", "model": self.name}

    async def reply(self, request):
        self.calls += 1
        stream, number = await Stream.prepare(request), number_of(request)
        loop, self.chunks = asyncio.get_running_loop(), []
        for place, (time, method, *arguments) in enumerate(self.script(number, request.live)):
            # Timers that are due together run in any order.
            loop.call_later(time + place * 1e-6, getattr(stream, method), *arguments)
        async for chunk in stream:
            self.chunks.append((stream.now, chunk))
            if self.stall == number and len(self.chunks) == 10:
                loop.stall(0.3)
        return stream.reply()


def prompt(delay):
    return lambda *_: [
        (0.9, "partial", "please"),
        (END + delay, "final", TEXT),
        (END + delay, "end_of_turn"),
    ]


def run(system, samples=None, **options):
    options = {"live": True, "concurrency": 1} | options
    return earmark.run(samples or data(), system, **options)


def figures(report, index=0):
    return {name: m["value"] for name, m in report.results[index]["metrics"].items()}


def test_a_known_delay_is_recovered_and_a_rerun_asks_nothing():
    system = Scripted(prompt(0.35))
    found = figures(run(system))
    assert found["final_latency_p50"] == found["final_latency_p95"] == pytest.approx(0.35)
    assert found["first_partial_p50"] == pytest.approx(0.4)
    assert found["wer"] == found["cut_off_rate"] == found["missing_final_rate"] == 0
    again = run(system)
    assert (figures(again), again.calls["made"], system.calls) == (found, 0, 4)


def test_each_chunk_leaves_when_its_last_sample_is_due_and_the_tail_is_not_zeros():
    system = Scripted(prompt(0.35))
    run(system, data(1))
    assert [time for time, _ in system.chunks] == pytest.approx(
        [0.02 * (n + 1) for n in range(len(system.chunks))]
    )
    assert system.chunks[-1][0] == pytest.approx(END + 0.35 + 2, abs=0.021)
    assert all(chunk.samples.any() for _, chunk in system.chunks)
    assert not any(chunk.force for _, chunk in system.chunks)


def test_planted_cut_offs_are_counted_exactly_and_the_first_turn_is_scored():
    def script(number, _):
        if number % 4:
            return prompt(0.3)()
        early = [(1.2, "final", "please send"), (1.2, "end_of_turn")]
        return [*early, (2.3, "final", "my new card"), (2.3, "end_of_turn")]

    found = figures(run(Scripted(script), data(8)))
    assert (found["cut_off_rate"], found["wer"]) == (2 / 8, 0)
    assert found["first_turn_wer"] == pytest.approx(6 / 40)
    assert found["final_latency_p95"] == pytest.approx(0.3)


@pytest.mark.parametrize(
    "events",
    [[], [(1, "partial", TEXT)], [(2.2, "final", TEXT)], [(1, "end_of_turn")]],
    ids=["nothing", "a partial alone", "no end of turn", "no words"],
)
def test_a_final_that_never_comes_counts_as_the_whole_wait(events):
    found = figures(run(Scripted(lambda *_: events), settings={"wait": 4}))
    assert (found["missing_final_rate"], found["final_latency_p50"]) == (1, 4)
    assert found["cut_off_rate"] == 0


def test_forced_tells_the_system_once_and_has_no_cut_offs():
    system = Scripted(lambda _, live: [(live.force_at + 0.1, "final", TEXT)])
    report = run(system, data(1), live="forced")
    assert [time for time, chunk in system.chunks if chunk.force] == pytest.approx([2.2])
    assert figures(report)["final_latency_p50"] == pytest.approx(0.3)
    assert "cut_off_rate" not in figures(report)
    assert "live:forced" in report.results[0]["signature"]


def test_a_turn_for_which_earmark_was_late_is_set_aside_but_its_words_count():
    system = Scripted(lambda number, _: prompt(3 if number == 0 else 0.3)(), stall=0)
    result = run(system).results[0]
    assert result["metrics"]["cut_off_rate"]["units"] == 3
    assert result["metrics"]["final_latency_p95"]["value"] == pytest.approx(0.3)
    assert result["metrics"]["wer"]["units"] == 20
    patient = earmark.reopen(settings={"max_lateness": 1})
    assert patient.results[0]["metrics"]["cut_off_rate"]["units"] == 4


def test_the_faster_system_wins_a_paired_test():
    systems = {
        name: Scripted(lambda n, _, delay=delay: prompt(delay + n / 100)(), name)
        for name, delay in (("fast", 0.2), ("slow", 0.7))
    }
    report = run(systems, data(20), concurrency=20)
    (test,) = (c for c in report.comparisons if c["metric"] == "final_latency_p50")
    assert (test["better"], test["difference"]) == ("a", pytest.approx(-0.5))


def test_a_sweep_asks_once_for_each_setting():
    system = Scripted(lambda _, live: prompt(live.end_of_turn)())
    report = run({"s": system}, sweep="0.2,1")
    delays = {r["system"]: r["metrics"]["final_latency_p50"]["value"] for r in report.results}
    assert delays == pytest.approx({"s@0.2": 0.2, "s@1": 1})
    assert run({"s": system}, sweep="s=0.2,0.5,1").calls == {"made": 4, "reused": 8}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sweep": "0.2,9"}, "from 0.1 to 3, and cannot be 9"),
        ({"sweep": "short"}, "up to 20 numbers"),
        ({"sweep": "t=0.2,1"}, "no system has that name"),
        ({"sweep": "0.2,1", "live": "forced"}, "needs --live native"),
        ({"live": "loud"}, "native"),
        ({"task": "classify"}, "is for transcription"),
        ({"settings": {"wait": 0}}, "`wait` must be above"),
    ],
)
def test_wrong_options_are_refused_before_any_request(options, cause):
    system = Scripted(prompt(0.3))
    with pytest.raises(earmark.InputError, match=cause):
        run({"s": system}, **options)
    assert system.calls == 0


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"speech_end": 2000}, "row 1.*lies from 0 to 2.4 s"),
        ({"speech_end": "soon"}, "row 1.*speech_end"),
        ({"speech_end": 0.2}, "must come after the start"),
    ],
)
def test_an_impossible_end_of_speech_names_its_row(columns, cause):
    with pytest.raises(earmark.InputError, match=cause):
        run(Scripted(prompt(0.3)), data(**columns))


def test_a_column_is_found_however_its_header_is_typed_and_one_setting_can_be_tried():
    samples = manifest(2, seconds=2.4, **{"Speech Start": START, "Speech End": END})
    report = run(generator, samples, sweep="0.4")
    assert figures(report)["final_latency_p50"] == pytest.approx(0.4)
    assert "The column Speech End gave the end of speech." in report.to_json()


@pytest.mark.parametrize("mode", ["native", "forced"])
@pytest.mark.parametrize("kind", ["partial", "final"])
def test_untimed_words_beyond_the_reference_change_no_timing(mode, kind):
    system = Scripted(lambda *_: [*prompt(0.3)(), (3.5, kind, "dog"), (3.5, "end_of_turn")])
    found = figures(run(system, live=mode))
    assert found["final_latency_p50"] == pytest.approx(0.3)
    assert found["missing_final_rate"] == found.get("cut_off_rate", 0) == 0
    assert found["wer"] == 1 / 5


def test_a_late_word_that_stands_for_the_callers_last_is_a_cut_off():
    first = [(2.3, "final", "please send my new"), (2.3, "end_of_turn")]
    found = figures(run(Scripted(lambda *_: [*first, (3, "final", "cart"), (3, "end_of_turn")])))
    assert (found["cut_off_rate"], found["final_latency_p50"]) == (1, pytest.approx(1))


def test_a_generator_may_place_its_words_where_there_is_no_reference():
    async def placing(chunks):
        heard = 0
        async for _ in chunks:
            if (heard := heard + 1) in (115, 175):
                yield "end_of_turn", "hello", heard / 50 - 1

    found = figures(run(placing, data(text=None)))
    assert (found["cut_off_rate"], found["final_latency_p50"]) == (0, pytest.approx(0.3))


def test_the_columns_are_on_the_clock_of_the_file():
    system = Scripted(lambda _, live: prompt(live.speech_end - END + 0.3)())
    found = figures(run(system, data(1, start=0.4, end=2.4, speech_end="0:02.0")))
    assert found["final_latency_p50"] == pytest.approx(0.3)
    assert found["first_partial_p50"] == pytest.approx(0.9 - 0.1)


async def generator(chunks, end_of_turn=0.5):
    heard = 0
    async for _ in chunks:
        heard += 1
        if heard == 50:
            yield "partial", "please bend"
        if heard == round((END + end_of_turn) * 50):
            yield "end_of_turn", TEXT


def test_a_generator_is_a_live_system():
    report = run(generator, sweep="0.2,0.6")
    assert [figures(report, n)["final_latency_p50"] for n in (0, 1)] == pytest.approx([0.2, 0.6])
    assert figures(report)["unstable_word_rate"] == pytest.approx(1 / 5)
    with pytest.raises(earmark.InputError, match="Add --live"):
        earmark.run(data(), generator)


async def yields_text(chunks):
    async for _ in chunks:
        yield "hello"


async def stops_early(chunks):
    async for _ in chunks:
        yield "end_of_turn", TEXT
        return


@pytest.mark.parametrize(
    ("function", "cause"), [(yields_text, "Yield (KIND, text)"), (stops_early, "before the audio")]
)
def test_a_faulty_generator_is_told_what_to_do(function, cause):
    report = run(function, data(1))
    assert report.results[0]["outcomes"] == {"error": 1}
    assert cause in report.to_json()


def test_systems_that_cannot_be_run_so_are_set_aside():
    forced_only = Scripted(prompt(0.3), "other")
    forced_only.live_modes = ("forced",)
    systems = {"a": Scripted(prompt(0.3)), "b": forced_only, "c": "column:old", "d": Counting()}
    report = run(systems, data(old=TEXT))
    assert {result["system"] for result in report.results} == {"a", "d"}
    assert "Try --live forced" in report.to_json()
    assert "no delay to measure" in report.to_json()


def events_of(*steps):
    return [
        words(time, kind, *rest, *[None] * (3 - len(rest))) if rest else Event(time, kind)
        for time, kind, *rest in steps
    ]


@pytest.mark.parametrize(
    ("steps", "final", "cut_off"),
    [
        # A slow system's answer to a pause arrives after the caller has finished.
        (
            [(2.4, "final", " a"), (2.4, "end_of_turn"), (3, "final", " b"), (3, "end_of_turn")],
            3,
            2.4,
        ),
        # Words that it places after the speech are noise, and change no timing.
        ([(2.4, "final", " a"), (2.4, "end_of_turn"), (4, "final", " b", 3, 3.5)], 2.4, None),
        # It ends the turn in the middle, and never hears the rest.
        ([(1, "final", " a"), (1, "end_of_turn")], 1, 1),
        # It foresees the end by a little, so its delay is negative.
        ([(1.9, "final", " a"), (1.9, "end_of_turn")], 1.9, None),
        ([(0.3, "end_of_turn"), (2.1, "final", " a"), (2.6, "end_of_turn")], 2.6, None),
        (
            [(2.4, "final", " a"), (2.4, "end_of_turn"), (3, "final", "."), (3, "partial", "")],
            2.4,
            None,
        ),
        # What comes only because the stream was closed never reached an agent.
        (
            [(1, "partial", " a"), (12, "close"), (12.1, "final", " a"), (12.1, "end_of_turn")],
            None,
            None,
        ),
    ],
)
def test_how_a_turn_is_read(steps, final, cut_off):
    turn = read_turn(events_of(*steps), "native", END)
    assert (turn.final, turn.cut_off) == (final, cut_off)


@pytest.mark.parametrize(
    ("texts", "unstable"),
    [
        (["call", "Call me,", "!Call me now."], 0),
        (["cal", "call m", "!call me"], 0),
        (["twenty", "twenty five", "!twenty five"], 0),
        (["fall me now", "!call me now"], 3),
        (["call me now", "!call", "me now", "!me now"], 0),
        (["call me now", "!call"], 2),
        (["你好", "!你号吗"], 1),
    ],
)
def test_unstable_words(texts, unstable):
    steps = [(0, "final" if t[0] == "!" else "partial", f" {t.lstrip('!')}") for t in texts]
    assert unstable_words(events_of(*steps))[0] == unstable


@given(st.lists(st.tuples(st.sampled_from(["a", "b", "cd"]), st.booleans()), max_size=12))
def test_text_that_only_grows_is_stable(said):
    steps, pending = [], ""
    for word, settles in said:
        pending += f" {word}"
        steps.append((0, "final" if settles else "partial", pending))
        pending = "" if settles else pending
    assert unstable_words(events_of(*steps)) == (0, len(said))
