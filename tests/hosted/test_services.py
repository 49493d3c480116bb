"""What is particular to one service."""

import itertools

import numpy as np
import pytest

import earmark
from earmark.audio.clip import Waveform
from earmark.audio.files import WaveClip
from earmark.errors import InputError
from earmark.systems.base import (
    CallError,
    GarbledError,
    Message,
    Request,
    RetryError,
    StopError,
    Usage,
)
from earmark.systems.hosted.vendors.openai.chat import OpenAIChat
from tests.support.runs import manifest
from tests.support.services import (
    SERVICES,
    Answer,
    AssemblyAIJobs,
    DeepgramListen,
    ElevenLabsScribe,
    GeminiContent,
    OpenAICompletions,
    OpenAITranscriptions,
    Raw,
)
from tests.support.services.base import event
from tests.support.services.client import ask, attempts, make, question, tone


def silence(seconds, rate=16000):
    return WaveClip(Waveform(np.zeros(int(seconds * rate), np.float32), rate))


def stream(*events):
    body = "".join(map(event, events)).encode()
    return Raw(200, body, {"Content-Type": "text/event-stream"})


@pytest.mark.parametrize(
    ("name", "status", "body", "kind"),
    [
        ("openai", 429, {"error": {"code": "slow_down"}}, RetryError),
        ("openai", 429, {"error": {"code": "credit_balance_exhausted"}}, StopError),
        ("openai", 429, {"error": {"code": "billing_not_active"}}, StopError),
        ("openai", 429, {"error": {"code": "project_spend_limit_exceeded"}}, StopError),
        ("openai", 429, {"error": {"code": "organization_usage_limit_exceeded"}}, StopError),
        (
            "openai",
            500,
            {"error": {"code": 500, "message": "audio input is not supported"}},
            CallError,
        ),
        ("openai", 200, {"error": {"message": "upstream failed"}}, GarbledError),
        (
            "openai",
            200,
            {"choices": [{"message": {"content": "a"}, "finish_reason": "error"}]},
            GarbledError,
        ),
        ("openai-stt", 500, {"error": {"message": "audio input is not supported"}}, StopError),
        ("openai-stt", 501, {"error": {"code": 501, "message": "no audio model"}}, StopError),
        ("deepgram", 400, {"category": "INVALID_AUDIO", "message": "corrupt"}, CallError),
        ("elevenlabs", 401, {"detail": {"status": "quota_exceeded"}}, StopError),
        ("elevenlabs", 429, {"detail": {"code": "system_busy"}}, RetryError),
        ("elevenlabs", 422, {"detail": [{"loc": ["body", "file"], "msg": "empty"}]}, CallError),
        (
            "elevenlabs",
            400,
            {"detail": {"message": "This model_id lacks that language"}},
            CallError,
        ),
        ("assemblyai", 400, {"error": "No such language_code for these speech_models"}, CallError),
        ("assemblyai", 403, {"error": "Your balance is negative"}, StopError),
        (
            "gemini",
            429,
            {"error": {"details": [{"violations": [{"quotaId": "CallsPerDay"}]}]}},
            StopError,
        ),
        ("gemini", 402, {"error": {"message": "Pay first"}}, StopError),
        ("gemini", 200, {"candidates": [{"finishReason": "OTHER"}]}, GarbledError),
        ("gemini", 200, {"candidates": [{"finishReason": "MALFORMED_RESPONSE"}]}, GarbledError),
        ("anthropic", 529, {"error": {"type": "overloaded_error"}}, RetryError),
        (
            "anthropic",
            429,
            {"error": {"details": {"error_code": "enforced_spend_limit_reached"}}},
            StopError,
        ),
        (
            "anthropic",
            400,
            {"error": {"message": "You have reached your API usage limits"}},
            StopError,
        ),
    ],
)
def test_each_documented_error_is_told_apart(serve, name, status, body, kind):
    system = make(serve(SERVICES[name], faults=[Raw(status, body)]))
    assert type(*attempts(system, question(system))) is kind


def choice(finish="stop", **message):
    return {"choices": [{"message": message, "finish_reason": finish}]}


@pytest.mark.parametrize(
    ("name", "status", "body", "text", "finish"),
    [
        ("openai", 200, choice(content=None, audio={"transcript": "said"}), "said", "stop"),
        ("openai", 200, choice(content="yes", reasoning_content="hmm"), "yes", "stop"),
        ("openai", 200, choice(content=[{"thinking": []}, {"text": "yes"}]), "yes", "stop"),
        ("openai", 200, choice("model_length", content="ye"), "ye", "cut_short"),
        ("openai", 200, choice("length", content=None), "", "cut_short"),
        ("openai", 400, {"error": {"code": "content_filter"}}, "", "blocked"),
        ("gemini", 200, {"promptFeedback": {"blockReason": "OTHER"}}, "", "blocked"),
        ("gemini", 200, {"candidates": [{"finishReason": "RECITATION"}]}, "", "blocked"),
        ("gemini", 200, {"candidates": [{"finishReason": "ESCALATION"}]}, "", "blocked"),
        ("gemini", 200, {"candidates": [{"finishReason": "MAX_TOKENS"}]}, "", "cut_short"),
        (
            "anthropic",
            200,
            {"content": [], "stop_reason": "model_context_window_exceeded"},
            "",
            "cut_short",
        ),
    ],
)
def test_each_documented_reply_is_read(serve, name, status, body, text, finish):
    reply = ask(make(serve(SERVICES[name], faults=[Raw(status, body)])))
    assert (reply.text, reply.finish) == (text, finish)


def test_an_error_inside_a_stream_is_an_error(serve):
    start = {"type": "content_block_delta", "delta": {"text": "Hel"}}
    failure = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    system = make(serve(SERVICES["anthropic"], faults=[stream(start, failure)]))
    with pytest.raises(RetryError, match="Overloaded") as raised:
        ask(system, question(system, timed=True))
    assert raised.value.throttled


@pytest.mark.parametrize("timed", [False, True])
def test_a_reply_that_anthropics_filter_blocks_is_an_answer(serve, timed):
    system = make(serve(SERVICES["anthropic"], Answer("", "filtered")))
    reply = ask(system, question(system, timed=timed))
    assert (reply.text, reply.finish) == ("", "blocked")


def test_a_stream_that_groq_stops_early_is_not_an_answer(serve):
    start = {"choices": [{"delta": {"content": "Hel"}}]}
    end = {
        "choices": [{"delta": {}, "finish_reason": "stop"}],
        "x_groq": {"error": "over capacity"},
    }
    system = make(serve(OpenAICompletions, faults=[stream(start, end)]))
    with pytest.raises(RetryError, match="over capacity"):
        ask(system, question(system, timed=True))


@pytest.mark.parametrize(("status", "unit"), [(429, "min"), (413, "minute")])
def test_a_request_over_a_whole_minutes_tokens_is_not_waited_for(serve, status, unit):
    message = f"Request too large for m in organization o on tokens per {unit} (TPM): Limit 8000"
    body = {"error": {"message": message, "type": "tokens", "code": "rate_limit_exceeded"}}
    system = make(serve(OpenAICompletions, faults=[Raw(status, body)]))
    [error] = attempts(system, question(system))
    assert type(error) is CallError
    assert "lower `max_tokens`" in str(error)


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 381, "prompt_tokens_details": {"audio_tokens": 375}},
        {
            "prompt_tokens": 6,
            "prompt_audio_seconds": 0,
            "prompt_tokens_details": {"audio_tokens": 375},
        },
        {"prompt_tokens": 6, "prompt_audio_seconds": 1},
    ],
    ids=["openai", "mistral", "mistral without details"],
)
def test_audio_tokens_count_once_whether_or_not_the_prompts_count_has_them(serve, usage):
    body = choice(content="yes") | {"usage": usage | {"completion_tokens": 2, "total_tokens": 383}}
    assert ask(make(serve(OpenAICompletions, Raw(200, body)))).usage == Usage(1, 6, 375, 2)


def test_a_server_that_will_not_stream_gives_no_time_to_the_first_token(serve):
    system = make(serve(OpenAICompletions, faults=[Raw(200, choice(content="yes"))]))
    reply = ask(system, question(system, timed=True))
    assert (reply.text, reply.first_token) == ("yes", None)


class Lenient(OpenAITranscriptions):
    models = ("model",)
    hints = (*OpenAITranscriptions.hints, "hotwords", "context_bias")


@pytest.mark.parametrize(
    ("dialect", "fields"),
    [
        (None, {"prompt": ["a, b"]}),
        ("vllm", {"hotwords": ["a, b"]}),
        ("mistral", {"context_bias": ["a", "b"]}),
        ("llama.cpp", {"prompt": ["Transcribe the audio. These terms may occur: a, b."]}),
    ],
)
def test_each_compatible_server_gets_key_terms_in_its_own_field(serve, dialect, fields):
    server = serve(Lenient)
    system = make(server, dialect=dialect)
    ask(system, question(system, language="fr", keywords=("a", "b")))
    assert server.asked[0].wire == {"model": ["model"], "language": ["fr"], **fields}


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"type": "duration", "seconds": 2}, Usage(2)),
        (
            {"prompt_audio_seconds": 3, "prompt_tokens": 4, "completion_tokens": 5},
            Usage(3, 4, 0, 5),
        ),
        (
            {"input_tokens": 14, "output_tokens": 5, "input_token_details": {"audio_tokens": 10}},
            Usage(1, 4, 10, 5),
        ),
        ({"seconds": -1, "input_tokens": "many"}, Usage(1)),
    ],
)
def test_each_form_of_transcription_usage_is_read(serve, usage, expected):
    server = serve(OpenAITranscriptions, Raw(200, {"text": "", "usage": usage}))
    assert ask(make(server)).usage == expected


def test_a_reply_format_that_could_not_be_read_is_refused_before_it_is_paid_for():
    with pytest.raises(InputError, match="JSON formats"):
        make(OpenAITranscriptions, extra={"response_format": "srt"})


def test_mistral_gets_bare_audio_and_the_older_name_for_the_limit(serve):
    class Mistral(OpenAICompletions):
        options = ("max_tokens", "stream")

        def read_audio(self, audio):
            return super().read_audio({"data": audio, "format": "wav"})

    server = serve(Mistral)
    system = make(server, dialect="mistral", max_tokens=1)
    assert ask(system, question(system, timed=True)).finish == "cut_short"
    assert "stream_options" not in server.asked[0].wire


def test_whether_an_openai_model_takes_audio_is_guessed_and_can_be_set():
    assert OpenAIChat("gpt-audio-1.5").hears
    assert not OpenAIChat("gpt-text").hears
    assert OpenAIChat("gpt-text", audio=True).hears
    assert OpenAIChat("Qwen3-Omni", base_url="http://localhost:8000/v1").hears


@pytest.mark.parametrize("service", [OpenAITranscriptions, OpenAICompletions])
def test_the_longest_clip_fits_though_it_was_recorded_at_a_high_rate(serve, service):
    server = serve(service)
    system = make(server)
    ask(system, question(system, silence(system.longest, 32000)))
    [heard] = server.asked[0].clips
    assert (heard.rate, heard.seconds) == (16000, system.longest)


@pytest.mark.parametrize(("settings", "seconds"), [({}, 500), ({"max_seconds": 30}, 31)])
def test_a_question_about_too_much_audio_is_refused_before_it_is_sent(serve, settings, seconds):
    server = serve(OpenAICompletions)
    system = make(server, **settings)
    with pytest.raises(CallError, match=f"lasts {seconds} s"):
        ask(system, question(system, silence(seconds), transcription=False))
    assert server.requests == 0


def test_deepgram_detects_a_language_that_is_not_given(serve):
    server = serve(DeepgramListen)
    system = make(server, "nova-2", extra={"smart_format": True})
    ask(system, question(system, keywords=("Zoë",)))
    assert dict(server.asked[0].wire) == {
        "model": "nova-2",
        "keywords": "Zoë",
        "detect_language": "true",
        "smart_format": "true",
    }


def test_a_language_that_deepgram_lacks_fails_its_clips_only(serve):
    system = make(serve(DeepgramListen))
    error, reply = attempts(system, question(system, language="am"), question(system))
    assert (type(error), reply.text) == (CallError, "hello world")


def test_key_terms_that_deepgram_counts_as_too_many_stop_the_system(serve):
    server = serve(DeepgramListen)
    server.most_tokens = 1
    system = make(server)
    with pytest.raises(StopError, match="Give fewer key terms"):
        ask(system, question(system, keywords=("Kubernetes",)))


@pytest.mark.parametrize(("seconds", "strategy"), [(30, None), (30.5, ["auto"])])
def test_openais_diariser_gets_no_prompt_and_cuts_up_long_audio(serve, seconds, strategy):
    server = serve(OpenAITranscriptions)
    system = make(server, "gpt-4o-transcribe-diarize")
    assert ask(system, question(system, silence(seconds), keywords=("Zoë",))).text == "hello world"
    assert server.asked[0].wire.get("chunking_strategy") == strategy


def test_text_alone_goes_to_an_openai_audio_model_with_a_silence_that_the_budget_allows_for(serve):
    server = serve(OpenAICompletions)
    request = Request((Message("user", ("Is it a dog?",)),))
    system = make(server, max_tokens=2)
    reply = ask(system, request)
    ask(make(server, "gpt-text"), request)
    padded, plain = server.asked
    assert (padded.seconds, padded.clips[0].samples.any(), plain.clips) == (0.2, False, [])
    assert padded.prompt.endswith("Is it a dog?")
    assert reply.usage.audio_tokens <= system.estimate(request, most=True).audio_tokens
    assert system.cost(reply.usage) > 0


def test_so_every_control_of_an_openai_audio_model_is_answered(serve):
    chat, transcriber = serve(OpenAICompletions, "yes"), serve(DeepgramListen)
    data = manifest(1, question="Is it a dog?", answer="yes")
    report = earmark.run(data, chat.spec, task="yesno", controls=transcriber.spec)
    assert [result["outcomes"] for result in report.results] == [{"ok": 1}] * 4


def test_a_claude_model_that_refuses_a_temperature_is_stopped(serve):
    with pytest.raises(StopError, match="temperature"):
        ask(make(serve(SERVICES["anthropic"]), "claude-haiku-5-5", temperature=0))


@pytest.mark.parametrize(
    "parts",
    [
        [{"audioTranscription": {"text": text}} for text in ("Hello there.", "Hi.")],
        [{"audioTranscription": {"words": [{"word": w} for w in ("Hello", "there.", "Hi.")]}}],
        [{"text": "Hello there. Hi."}, {"audioTranscription": {"words": [{"word": "Hello"}]}}],
    ],
    ids=["turns", "words", "text and words"],
)
def test_a_gemini_transcript_is_read_once_in_each_of_its_forms(serve, parts):
    server = serve(GeminiContent, Raw(200, {"candidates": [{"content": {"parts": parts}}]}))
    assert ask(make(server, "gemini-3.5-transcribe")).text == "Hello there. Hi."


def test_elevenlabs_is_not_sent_a_term_that_would_fail_the_call(serve):
    server = serve(ElevenLabsScribe)
    system = make(server)
    ask(system, question(system, keywords=("x" * 51, "a b c d e f", "<b>", "Zoë")))
    assert server.asked[0].keywords == ["Zoë"]


def test_elevenlabs_is_told_not_to_keep_the_audio_where_it_reads_that(serve):
    server = serve(ElevenLabsScribe)
    ask(make(server, extra={"enable_logging": False}))
    assert server.retained == 0
    ask(make(server))
    assert server.retained == 1


def test_gemini_leaves_thoughts_out_of_the_text_and_in_the_bill(serve):
    parts = [{"text": "Hmm", "thought": True}, {"text": "A "}, {"text": "dog"}]
    usage = {"promptTokenCount": 50, "candidatesTokenCount": 2, "thoughtsTokenCount": 100}
    body = {"candidates": [{"content": {"parts": parts}}], "usageMetadata": usage}
    reply = ask(make(serve(GeminiContent, Raw(200, body))))
    assert (reply.text, reply.usage.output_tokens) == ("A dog", 102)


def test_gemini_takes_aliases_and_nested_parameters(serve):
    server = serve(GeminiContent)
    ask(make(server, "gemini-flash-latest", extra={"generationConfig": {"seed": 1}}, max_tokens=9))
    assert server.asked[0].wire["generationConfig"] == {"maxOutputTokens": 9, "seed": 1}


def test_gemini_uploads_long_audio_to_its_own_host_and_then_deletes_it(serve):
    elsewhere, server = serve(GeminiContent), serve(GeminiContent)
    server.upload_host = elsewhere.host
    system = make(server)
    assert ask(system, question(system, silence(480), transcription=False)).text == "hello world"
    assert (server.asked[0].seconds, server.uploads, server.files) == (480, 1, {})
    assert elsewhere.requests == 0


@pytest.mark.parametrize(
    ("faults", "failed"),
    [
        ([None, None, "500", "429", "drop", "html"], 0),
        ([None, None, *["500"] * 5], 1),
        ([None, None, "hang"], 1),
        ([None, "lost_reply"], 1),
        ([None, "lost_reply", "500"], 2),
        ([None, "drop"], 1),
    ],
    ids=["some polls", "many polls", "time-out", "lost id", "lost id and list", "lost submission"],
)
def test_assemblyai_pays_for_one_job_whatever_fails(serve, in_virtual_time, faults, failed):
    server = in_virtual_time(serve(AssemblyAIJobs, faults=faults))
    system = make(server)
    *errors, reply = attempts(system, *[question(system)] * (failed + 1), timeout=10)
    assert all(isinstance(error, RetryError | TimeoutError) for error in errors)
    assert reply.text == "hello world"
    assert (len(server.uploads), server.submitted, server.jobs) == (1, 1, {})


def test_assemblyai_does_not_mistake_one_clips_job_for_anothers(serve):
    server = serve(AssemblyAIJobs, lambda asked: f"{asked.seconds:g}", faults=[None, "lost_reply"])
    system = make(server)
    one, two = question(system, tone(1)), question(system, tone(2))
    _, *replies = attempts(system, one, two, one)
    assert ([reply.text for reply in replies], server.submitted) == (["2", "1"], 2)


def test_assemblyai_deletes_a_job_that_was_given_up(serve):
    server = serve(AssemblyAIJobs, faults=itertools.chain([None, None], ["500"] * 5))
    with pytest.raises(RetryError):
        ask(make(server))
    assert (server.submitted, server.jobs) == (1, {})


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ("Transcoding failed.", CallError),
        ("Internal server error. Please retry.", RetryError),
        ("Your current account balance is negative.", StopError),
        ("language_detection cannot be performed on files with no spoken audio.", None),
    ],
)
def test_a_failed_assemblyai_job_is_an_error_unless_it_heard_silence(serve, error, kind):
    server = serve(AssemblyAIJobs)
    server.job_error = error
    system = make(server)
    [outcome] = attempts(system, question(system))
    assert type(outcome) is kind if kind else outcome.text == ""
    assert server.jobs == {}
