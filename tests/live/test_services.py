"""What is particular to one live service, and which models are sent a stream."""

import gc
import json
import weakref
from pathlib import Path

import pytest

import earmark
from earmark.errors import InputError
from earmark.systems import Stream, Usage
from earmark.systems.live.support import streams, why_unsupported
from earmark.systems.registry import resolve
from tests.support import read_jsonl, write_jsonl
from tests.support.streaming import STREAMS, tones
from tests.support.streaming.ears import SphinxEars
from tests.support.streaming.tones import PAUSED, PLAIN


def run(turns=(PLAIN,), mode="native", **options):
    return earmark.run(tones.manifest(turns), "it", live=mode, **options)


def figures(report):
    return {name: metric["value"] for name, metric in report.results[0]["metrics"].items()}


def named(spec, live=True, **settings):
    lines = [
        f"{name} = {json.dumps(value)}" for name, value in ({"system": spec} | settings).items()
    ]
    Path("earmark.toml").write_text("\n".join(["[systems.it]", *lines]))
    return resolve("it", live=live)


@pytest.mark.parametrize(
    ("spec", "whole_clips", "stream"),
    [
        ("deepgram:nova-3", True, True),
        ("deepgram:whisper-large", True, False),
        ("deepgram:flux-general-en", False, True),
        ("assemblyai:assemblyai-stt-3-7", True, False),
        ("assemblyai:assemblyai-stt-3-7-realtime", False, True),
        ("assemblyai:universal-streaming-english", False, True),
        ("assemblyai:universal-3-6-pro", True, True),
        ("elevenlabs:scribe_v2", True, False),
        ("elevenlabs:scribe_v3_live", False, True),
        ("openai-stt:whisper-large-v3", True, False),
        ("openai-stt:gpt-4o-transcribe-diarize", True, False),
        ("openai-stt:gpt-4o-mini-transcribe", True, True),
        ("openai-stt:gpt-live-transcribe", False, True),
        ("openai-realtime:gpt-transcribe", False, True),
        ("openai-realtime:gpt-realtime-2.1", True, False),
        ("soniox:stt-async-v5", True, False),
        ("soniox:stt-rt-v5", False, True),
        ("speechmatics:enhanced", True, True),
        ("deepgram:nova-3+openai:gpt-5.5", True, False),
    ],
)
def test_a_model_is_streamed_to_only_if_it_can_be(spec, whole_clips, stream):
    assert (why_unsupported(resolve(spec), None) is None) == whole_clips
    assert streams(resolve(spec, live=True)) == stream


def test_the_user_chooses_for_a_model_that_we_do_not_know():
    assert streams(named("openai-stt:my-model", streaming=True))
    assert not streams(named("openai-stt:my-model", live=False, streaming=True))
    assert not streams(named("deepgram:nova-3", streaming=False))
    assert not streams(named("deepgram:nova-3", live=False, end_of_turn=0.01))
    assert why_unsupported(named("soniox:my-rt-model", live=False, streaming=False), None) is None


@pytest.mark.parametrize(
    ("spec", "settings", "words"),
    [
        ("deepgram:nova-3", {"streaming": "yes"}, "'streaming' must be"),
        ("whisper:tiny", {"streaming": True}, "no setting 'streaming'"),
        ("deepgram:nova-3", {"extra.endpointing": 300}, "cannot set 'endpointing'"),
        ("deepgram:flux-general-en", {"end_of_turn": 0.2}, "confidence, from 0.5 to 1"),
        ("openai-stt:gpt-live-transcribe", {"end_of_turn": 0.5}, "no end-of-turn setting"),
        ("openai-stt:gpt-transcribe", {"sample_rate": 8000}, "must be one of 24000"),
        ("openai-stt:gpt-transcribe", {"temperature": 0}, "'temperature' is for whole clips"),
    ],
)
def test_a_wrong_setting_is_refused(spec, settings, words):
    with pytest.raises(InputError, match=words):
        named(spec, **settings)


def test_a_model_with_no_turn_detection_is_not_run_as_native():
    with pytest.raises(InputError, match="Try --live forced"):
        earmark.run(tones.manifest([PLAIN]), "openai-stt:gpt-live-transcribe", live=True)


@pytest.mark.parametrize(
    ("spec", "base", "address"),
    [
        ("deepgram:nova-3", None, "api.deepgram.com/v1/listen"),
        ("deepgram:flux-general-en", "wss://dg.example/v1", "dg.example/v2/listen"),
        ("assemblyai:u3-rt-pro", None, "streaming.assemblyai.com/v3/ws"),
        (
            "assemblyai:u3-rt-pro",
            "https://api.eu.assemblyai.com/v2",
            "streaming.eu.assemblyai.com/v3/ws",
        ),
        ("elevenlabs:scribe_v3_live", None, "api.elevenlabs.io/v1/speech-to-text/realtime"),
        ("openai-stt:gpt-transcribe", None, "api.openai.com/v1/realtime"),
        ("soniox:stt-rt-v5", None, "stt-rt.soniox.com/transcribe-websocket"),
        ("speechmatics:enhanced", None, "eu.rt.speechmatics.com/v2"),
        (
            "speechmatics:enhanced",
            "https://us1.asr.api.speechmatics.com",
            "us.rt.speechmatics.com/v2",
        ),
    ],
)
def test_the_address_is_the_makers_streaming_host_in_the_same_region(spec, base, address):
    system = named(spec, **({"base_url": base} if base else {}))
    assert system.endpoint.url + system.path() == f"https://{address}"
    assert system.needs_key() == ("example" not in address)


def test_a_stream_has_its_own_price_with_key_terms_and_languages_on_top(stream):
    def per_hour(**options):
        return run(mode="forced", **options).results[0]["cost"]["per_hour"]

    stream(STREAMS["deepgram"])
    assert resolve("deepgram:nova-3").cost(Usage(3600)) == pytest.approx(0.258)
    assert per_hour() == pytest.approx(0.462)
    assert per_hour(keywords=["card"]) == pytest.approx(0.462 + 0.078)
    assert per_hour(language="mul") == pytest.approx(0.552)
    with pytest.raises(InputError, match="price of deepgram:flux-general-en is unknown"):
        earmark.run("manifest.jsonl", "deepgram:flux-general-en", live=True, budget=1)


def test_audio_is_freed_without_the_garbage_collector_which_is_left_as_it_was(stream, monkeypatch):
    alive, reply, counts = weakref.WeakSet(), Stream.reply, []

    def noting(played, *args):
        alive.add(played)
        counts.append(len(alive))
        return reply(played, *args)

    monkeypatch.setattr(Stream, "reply", noting)
    stream(STREAMS["soniox"])
    gc.disable()
    try:
        run([PLAIN] * 3, concurrency=1)
    finally:
        gc.enable()
    assert counts == [1, 1, 1]
    assert gc.get_freeze_count() < 1000  # Python itself may hold a few hundred.


def test_the_user_is_told_when_english_is_assumed(stream):
    stream(STREAMS["speechmatics"])
    assert "are taken for English" in run().to_json()
    assert "are taken for English" not in run(language="en").to_json()


def test_a_socket_that_always_drops_leaves_no_reply(stream):
    server = stream(STREAMS["flux"], faults=["drop"] * 6)
    report = run()
    assert (report.complete, report.results[0]["outcomes"]) == (False, {"error": 1})
    assert (run().calls["made"], server.requests) == (1, 7)


def test_a_service_that_never_gets_ready_is_tried_again(stream):
    greetings = iter([[]])
    server = stream(
        STREAMS["assemblyai"], edit=lambda m: next(greetings, [m]) if m["type"] == "Begin" else [m]
    )
    assert (figures(run())["wer"], server.requests) == (0, 2)


def test_an_end_that_comes_before_the_audio_has_ended_is_no_reply(stream):
    early = iter([[{"tokens": [], "finished": True}]])
    stream(STREAMS["soniox"], edit=lambda message: next(early, [message]))
    report = run()
    assert (figures(report)["wer"], report.calls["lost"]) == (0, 1)


@pytest.mark.parametrize(("code", "requests"), [(4400, 1), (1011, 6)])
def test_an_error_with_no_code_means_what_the_close_after_it_does(stream, code, requests):
    error = {"type": "Error", "description": "Only sample_rate=16000 is supported."}
    server = stream(STREAMS["deepgram"], edit=lambda _: [error, code])
    [item] = run().items()
    assert server.requests == requests
    assert "set `sample_rate`" in item["cause"]


def test_a_server_that_starts_with_metadata_has_not_ended(stream):
    first = iter([[{"type": "Metadata"}]])
    stream(STREAMS["deepgram"], edit=lambda message: [*next(first, ()), message])
    report = run()
    assert (figures(report)["wer"], report.calls) == (0, {"made": 1, "reused": 0})


def test_deepgrams_utterance_end_ends_a_turn_that_noise_kept_open(stream):
    def noisy(message):
        if not message.get("speech_final"):
            return [message]
        return [message | {"speech_final": False}, {"type": "UtteranceEnd", "last_word_end": 1.2}]

    stream(STREAMS["deepgram"], {"end_of_turn": 0.4}, edit=noisy)
    assert figures(run())["final_latency_p50"] == pytest.approx(0.4)


def test_fluxs_eager_end_is_no_cut_off(stream):
    def eager(message):
        return [
            message | {"event": "EagerEndOfTurn"} if message.get("event") == "Update" else message
        ]

    stream(STREAMS["flux"], edit=eager)
    assert figures(run())["cut_off_rate"] == 0


@pytest.mark.parametrize(
    ("settings", "text"),
    [({}, "please send my new card"), ({"extra.format_turns": True}, "Please send. My new card.")],
)
def test_a_turn_that_assemblyai_ends_twice_counts_once(stream, settings, text):
    stream(STREAMS["assemblyai"], settings, edit=lambda m: [m] * (1 + m.get("end_of_turn", 0)))
    assert [item["reply"] for item in run([PAUSED]).items()] == [text]


def test_openais_turns_keep_their_order_when_a_later_one_is_ready_first(stream):
    held = []

    def slow_first(message):
        if not message["type"].endswith(".completed"):
            return [message]
        held.append(message)
        return held[::-1] if len(held) == 2 else []

    stream(STREAMS["openai"], edit=slow_first)
    assert figures(run([PAUSED]))["wer"] == 0


def test_openais_tokens_are_priced_over_the_clip_alone(stream):
    usage = {"input_tokens": 14, "input_token_details": {"audio_tokens": 14}, "output_tokens": 5}
    settings = {"system": "openai-stt:gpt-4o-transcribe", "price.input": 1e6, "price.output": 2e6}
    server = stream(STREAMS["openai"], settings, edit=lambda m: [m | {"usage": usage}])
    cost = run(language="en", keywords=["card"]).results[0]["cost"]
    assert (cost["total"], cost["per_hour"]) == pytest.approx((24, 24 / 1.4 * 3600))
    hints = server.asked[0].wire["transcription"]
    assert hints == {"model": "gpt-4o-transcribe", "language": "en", "prompt": "card"}


def test_a_real_recogniser_is_heard_through_a_stand_in(stream, shared):
    folder = shared / "data/librispeech"
    rows = sorted(read_jsonl(folder / "manifest.jsonl"), key=lambda row: row["duration"])[:3]
    data = write_jsonl("real.jsonl", [row | {"audio": str(folder / row["audio"])} for row in rows])
    server = stream(STREAMS["deepgram"], {"end_of_turn": 0.3}, ears=SphinxEars, delay=0.1)
    report = earmark.run(data, "it", live=True, concurrency=1)
    found = figures(report)
    assert found["missing_final_rate"] == 0
    assert found["wer"] < 0.6
    assert found["unstable_word_rate"] > 0
    assert 0.1 < found["final_latency_p50"] < 0.8
    finals = [m["channel"]["alternatives"][0] for m in server.sent if m.get("is_final")]
    heard = " ".join(item["reply"] for item in report.items())
    assert heard.split() == [word["word"] for final in finals for word in final["words"]]
