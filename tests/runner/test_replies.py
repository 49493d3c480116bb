"""What a reply can hold, and what its key is made of."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

import earmark
from earmark.audio.clip import Waveform
from earmark.audio.files import WaveClip
from earmark.runner.ask import ask
from earmark.runner.dispatch.keys import KeyedRequest, as_sent
from earmark.runner.settings import Settings
from earmark.systems import Event, Message, Reply, Request, Segment
from earmark.systems.composites.pieces import cut
from tests.fixtures.make import structured
from tests.support.runs import Counting, manifest, wer

HELLO = Request((Message("user", ("hello",)),))


def sql(query):
    with closing(sqlite3.connect(".earmark/store.sqlite", isolation_level=None)) as store:
        return store.execute(query).fetchall()


def twice(reply, **attributes):
    """The reply as it was first given, having checked that the store gives the same."""
    system = Counting(answer=reply, reads=True, **attributes)
    (first,), (again,) = (ask(system, [HELLO], Settings()) for _ in range(2))
    assert (again, system.calls) == (first, 1)
    return first


def test_segments_events_audio_body_and_extra_come_back_from_the_store():
    reply = twice(Reply("hello", **structured()))
    assert {name: getattr(reply, name) for name in structured()} == structured()


def test_items_show_them_and_equal_audio_is_stored_once():
    earmark.run(manifest(3), {"a": Counting(answer=Reply("hello", **structured()))})
    item = next(earmark.reopen().items())
    assert item["segments"] == [{"text": "hello", "start": 0.25, "end": 0.5, "speaker": "A"}]
    assert (item["events"][0]["time"], item["extra"]) == (0.125, {"region": "eu"})
    assert sql("SELECT content FROM audio") == [(structured()["audio"],)]


def test_the_fields_of_a_subclass_are_kept_as_extra_even_under_one_of_our_names():
    @dataclass(frozen=True)
    class Own(Reply):
        confidence: float = 0.0
        segments: int = 0

    reply = twice(Own("hello", confidence=0.5, segments=3))
    assert (reply.extra, reply.segments) == ({"confidence": 0.5, "segments": 3}, ())


def test_odd_values_cost_no_reply():
    extra = {1: np.float32(0.5), "nan": float("nan"), "path": Path("a"), "cut": "\ud83d"}
    reply = twice(Reply("hello", extra=extra, segments=[Segment("a", np.float64(1), 2, speaker=0)]))
    assert reply.extra == {"1": 0.5, "nan": None, "path": "a", "cut": "?"}
    assert reply.segments == (Segment("a", 1.0, 2.0, "0"),)


def test_a_secret_is_taken_out_of_every_field():
    secret = 'sk-"1234567890'
    held = {"body": {secret: [f"Bearer {secret}"]}, "extra": {"url": secret}}
    twice(Reply("hello", segments=(Segment(secret),), **held), secrets=lambda: (secret,))
    assert b"1234567890" not in b"".join(p.read_bytes() for p in Path(".earmark").iterdir())


def test_a_new_field_of_a_request_is_sent_and_keyed_only_once_it_is_used():
    @dataclass(frozen=True)
    class Later(Request):
        accent: str | None = None
        note: str = field(default="", compare=False)

    for system in (Counting(), Counting(reads=True)):
        usual, *others = (
            KeyedRequest(request).key(system, "identity")
            for request in (
                HELLO,
                Later(HELLO.messages, note="x"),
                Later(HELLO.messages, accent="s"),
            )
        )
        assert [key == usual for key in others] == [True, False]
        assert as_sent(system, Later(HELLO.messages, accent="s")).accent == "s"


@pytest.mark.parametrize("order", [1, -1])
def test_systems_that_differ_only_in_the_longest_clip_share_no_reply(order):
    def answer(request):
        return "please send my new card" if request.clips[0].seconds() > 5 else ""

    systems = {"whole": Counting(answer=answer), "cut": Counting(answer=answer, longest=4)}
    data = manifest(3, seconds=9)
    for _ in range(2):
        report = earmark.run(data, dict(list(systems.items())[::order]))
        assert (wer(report, "whole"), wer(report, "cut")) == (0, 1)
    assert report.calls["made"] == 0


def test_pieces_keep_their_offsets_and_their_speakers_stay_apart():
    lengths = {}

    def answer(request):
        lengths[request.clips[0].digest()] = request.clips[0].seconds()
        return Reply("word", segments=(Segment("word", 0.5, 1.0, "A"),))

    report = earmark.run(manifest(1, seconds=9.5), {"a": Counting(answer=answer, longest=4)})
    segments = next(report.items())["segments"]
    assert [s["speaker"] for s in segments] == [f"{n + 1}:A" for n in range(len(lengths))]
    steps = np.diff([s["start"] - 0.5 for s in segments] + [9.5])
    assert (segments[0]["start"], sorted(steps)) == (0.5, pytest.approx(sorted(lengths.values())))


def test_pieces_keep_their_events_and_extra_data():
    event = Event(0.25, "partial", "word", (Segment("word", 0.5, 1.0),))
    reply = Reply("word", latency=2.0, events=(event,), extra={"confidence": 0.9})
    report = earmark.run(manifest(1, seconds=9.5), {"a": Counting(answer=reply, longest=4)})
    item = next(report.items())
    starts = [segment["start"] + 0.5 for segment in item["segments"]]
    assert len(starts) > 2
    assert [event["time"] for event in item["events"]] == [0.25 + 2 * n for n in range(len(starts))]
    assert [event["segments"][0]["start"] for event in item["events"]] == pytest.approx(starts)
    assert item["extra"] == {"pieces": [{"confidence": 0.9}] * len(starts)}


def test_a_piece_keeps_its_place_when_dead_air_is_left_out():
    samples = np.zeros(60 * 8000, np.float32)
    bursts = {5: 0.25, 21: 0.5, 50: 0.75}
    for start, height in bursts.items():
        samples[start * 8000 : (start + 2) * 8000] = height
    pieces = cut(WaveClip(Waveform(samples, 8000)), 4, skip_dead_air=True)
    assert sum(piece.clip.seconds() for piece in pieces) < 10
    found = {
        piece.time(np.argmax(heard == height) / 8000): height
        for piece in pieces
        for height in bursts.values()
        if ((heard := piece.clip.load().samples) == height).any()
    }
    assert found == bursts


def test_a_price_that_changes_leaves_a_stored_run_as_it_was():
    data = manifest(2)
    first = earmark.run(data, {"a": Counting(price=1.0)})
    second = earmark.run(data, {"a": Counting(price=3.0)})
    again = [earmark.reopen(run.run, normalizer="none") for run in (first, second)]
    assert [report.results[0]["cost"]["total"] for report in again] == [2, 6]
