"""What is particular to sockets, and to each service that speaks."""

import io
import wave

import pytest

from earmark.errors import InputError
from earmark.systems.base import CallError, Message, Request, RetryError
from earmark.systems.hosted.transport import websocket
from tests.support.services import KEY, SPEAKERS, Answer, Raw
from tests.support.services.client import ask, attempts, make, question, tone
from tests.support.services.openai_speech import wav_header

REALTIME, LIVE, SPEECH = (SPEAKERS[n] for n in ("openai-realtime", "gemini-live", "openai-tts"))
sockets = pytest.mark.parametrize("service", [REALTIME, LIVE], ids=["openai", "gemini"])


@sockets
@pytest.mark.parametrize(
    ("ending", "kind", "throttled"),
    [
        ((1000, ""), RetryError, False),
        ((1008, "The operation was aborted."), RetryError, False),
        ((1011, f"Internal error for {KEY}"), RetryError, False),
        ((1011, "You exceeded your current quota"), RetryError, True),
        ((1007, "Request contains an invalid argument."), CallError, False),
        (b'{"type": "respon', RetryError, False),
        ({"error": {"type": "server_error", "message": f"It failed for {KEY}"}}, RetryError, False),
    ],
)
def test_a_session_that_ends_before_its_reply_is_no_answer(serve, service, ending, kind, throttled):
    system = make(serve(service, edit=lambda messages: [*messages[:-1], ending]))
    [error] = attempts(system, question(system))
    assert isinstance(error, kind)
    assert isinstance(error, RetryError) == (kind is RetryError)
    assert (getattr(error, "throttled", False), error.billed) == (throttled, not throttled)
    assert KEY not in str(error)


@sockets
def test_a_socket_goes_through_the_proxy_with_the_base_urls_query(serve, service, monkeypatch):
    class Watching(service):
        async def converse(self, request, socket):
            self.query = request.query
            await super().converse(request, socket)

    proxy, server = serve(Watching, "by proxy"), serve(service, "direct")
    monkeypatch.setenv("http_proxy", proxy.host)
    monkeypatch.setenv("no_proxy", "")
    assert ask(make(server, base_url=f"{server.url}?region=eu")).text == "by proxy"
    assert proxy.query["region"] == "eu"


@sockets
def test_a_reply_without_end_is_given_up(serve, service, monkeypatch):
    monkeypatch.setattr(websocket, "LARGEST_REPLY", 20_000)
    with pytest.raises(RetryError, match="larger than"):
        ask(make(serve(service, "word " * 10)))


@sockets
def test_a_session_that_never_answers_can_be_cancelled(serve, in_virtual_time, service):
    server = in_virtual_time(serve(service, edit=lambda messages: messages[:-1]))
    with pytest.raises(TimeoutError):
        ask(make(server))
    assert server.billed == 1


@sockets
def test_a_prompt_that_is_too_long_is_not_sent(serve, service):
    server = serve(service)
    system = make(server)
    with pytest.raises(CallError, match=r"takes (240|300) s in one request"):
        ask(system, question(system, tone(301, 8000)))
    assert server.requests == 0


def test_realtime_holds_a_written_conversation_when_no_speech_is_asked_for(serve):
    server = serve(REALTIME, "A dog.")
    system = make(server)
    turns = [("user", (tone(1), "What?", tone(2))), ("assistant", ("Hm.",)), ("user", ("Sure?",))]
    reply = ask(system, Request(tuple(Message(*turn) for turn in turns)))
    assert (reply.text, reply.audio, reply.model) == ("A dog.", None, "gpt-realtime-2.1")
    assert server.asked[0].turns == [("user", "What?"), ("assistant", "Hm."), ("user", "Sure?")]
    assert [clip.seconds for clip in server.asked[0].clips] == [1, 2]
    assert (reply.usage.output_tokens, reply.usage.output_audio_tokens) == (2, 0)


def test_realtime_takes_no_failed_or_cancelled_response_for_a_reply(serve):
    def cancelled(messages):
        if messages[-1]["response"]["status"] == "completed":
            messages[-1]["response"]["status"] = "cancelled"
        return messages

    server = serve(REALTIME, edit=cancelled)
    answers = iter([server.rate_limited(), server.error(500, "Oops", kind="server_error"), "hi"])
    server.answer = lambda _: next(answers)
    system = make(server)
    errors = attempts(system, *[question(system)] * 3)
    assert [(e.throttled, e.billed) for e in errors] == [(True, False), *[(False, True)] * 2]


def test_realtime_parts_the_words_of_two_items(serve):
    def twice(messages):
        return [*messages[:-1], *(m | {"item_id": "i2"} for m in messages[1:-1]), messages[-1]]

    assert ask(make(serve(REALTIME, "Yes.", edit=twice))).text == "Yes. Yes."


def test_gemini_live_waits_for_a_usage_and_a_transcript_that_come_late(serve, monkeypatch):
    def late(messages):
        words = [m for m in messages if "outputTranscription" in m["serverContent"]]
        usage = {"usageMetadata": messages[-1].pop("usageMetadata")}
        return [*(m for m in messages if m not in words), *words, usage]

    monkeypatch.setattr("earmark.systems.hosted.vendors.google.gemini_live._LATE_SECONDS", 20)
    usual, reply = ask(make(serve(LIVE))), ask(make(serve(LIVE, edit=late)))
    assert (reply.text, reply.audio, reply.usage) == (usual.text, usual.audio, usual.usage)


def test_gemini_live_has_no_cost_if_its_last_audio_was_not_counted(serve):
    def early(messages):
        usage = {"usageMetadata": messages[-1].pop("usageMetadata")}
        return [*messages[:2], usage, *messages[2:], (1000, "")]

    system = make(serve(LIVE, edit=early))
    reply = ask(system)
    assert (reply.text, system.cost(reply.usage)) == ("hello world", None)


def test_gemini_live_is_heard_out_when_it_speaks_before_it_has_thought(serve):
    def two_turns(messages):
        def ending(status):
            content = {"turnComplete": True, "interactionStatus": status}
            return messages[-1] | {"serverContent": content}

        return [*messages[:-1], ending("IN_PROGRESS"), *messages[:-1], ending("IDLE")]

    reply = ask(make(serve(LIVE, "Well. ", edit=two_turns)))
    assert (reply.text, reply.usage.output_audio_tokens) == ("Well. Well. ", 4)


@pytest.mark.parametrize(
    "content",
    [
        {"interrupted": True},
        {"turnComplete": True, "turnCompleteReason": "MAX_REGENERATION_REACHED"},
        {"modelTurn": {"parts": [{"inlineData": {"mimeType": "audio/ogg", "data": "AAAA"}}]}},
        {"modelTurn": {"parts": [{"inlineData": {"mimeType": "audio/pcm", "data": "AAAA"}}]}},
    ],
    ids=["interrupted", "failed", "not PCM", "half a sample"],
)
def test_gemini_live_gives_no_reply_that_went_wrong(serve, content):
    server = serve(LIVE, edit=lambda sent: [*sent[:-1], {"serverContent": content}, sent[-1]])
    with pytest.raises(RetryError):
        ask(make(server))


def test_gemini_live_keeps_the_rate_that_it_names_and_its_refusals(serve):
    def slower(data):
        return data.replace(b"rate=24000", b"rate=16000")

    reply = ask(make(serve(LIVE, Answer("No.", "refusal"), mangle=slower)))
    with wave.open(io.BytesIO(reply.audio)) as file:
        assert (file.getframerate(), reply.finish) == (16000, "refusal")


def test_gemini_live_refuses_a_question_beside_a_clip(serve):
    server = serve(LIVE)
    with pytest.raises(CallError, match="use the provider `gemini`"):
        ask(make(server), Request((Message("user", (tone(), "What is this?")),)))
    assert server.requests == 0


def audio_file(data):
    return Raw(200, data, {"Content-Type": "audio/wav"})


@pytest.mark.parametrize("stated", [0, 800, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_voice_keeps_its_own_rate_and_gets_its_true_length(serve, stated):
    server = serve(SPEECH, audio_file(wav_header(stated, 22050) + b"\1\2" * 400))
    assert ask(make(server)).audio == wav_header(800, 22050) + b"\1\2" * 400


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (wav_header(800) + bytes(400), "broke off"),
        ((wav_header(400) + bytes(400)) * 2, "several WAV files"),
        (b"ID3" + bytes(400), "no WAV file"),
        (b"", "no WAV file"),
    ],
    ids=["cut", "a file for each sentence", "mp3", "empty"],
)
def test_a_voice_gives_no_part_of_a_file(serve, data, cause):
    with pytest.raises(RetryError, match=cause):
        ask(make(serve(SPEECH, audio_file(data))))


def test_a_text_that_is_too_long_for_a_voice_fails_alone(serve):
    system = make(serve(SPEECH))
    long = Request((Message("user", ("a" * 4097,)),), speech=True)
    error, reply = attempts(system, long, question(system))
    assert (type(error), reply.text) == (CallError, "hello world")


def test_a_voice_at_another_server_takes_a_price_for_its_characters(serve):
    server = serve(SPEECH, models=["kokoro"])
    system = make(server, base_url=server.url, price={"characters": 2})
    assert system.cost(ask(system).usage) == pytest.approx(22e-6)
    assert "stream_format" not in server.asked[0].wire
    with pytest.raises(InputError, match="`price` needs"):
        make(server, price={"output_audio": 2})
