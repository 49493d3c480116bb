"""What every hosted system does, each against a server that speaks its wire format."""

import json
import pickle
import socket
import time
from email.utils import formatdate

import numpy as np
import pytest

from earmark.audio.files import FileClip
from earmark.systems.base import CallError, Message, Request, RetryError, StopError, Usage
from tests.support import read_jsonl
from tests.support.services import COPIES, KEY, ROUTES, SERVICES, Answer, Raw
from tests.support.services.client import ask, attempts, make, question, tone

SOCKETS = ["openai-realtime", "gemini-live", "amazon"]
"""A fault strikes their handshake, when nothing has been asked that could be billed."""
CHATS = ["openai", "gemini", "anthropic"]
TRANSCRIBERS = [name for name in SERVICES if name not in CHATS]
BY_LOCALE = ["azure", "google", "amazon"]
"""Their languages are tested in test_clouds.py."""


WITHOUT_TEMPERATURE = ["deepgram", "speechmatics", "soniox", "gladia", "revai", "http"]
WITHOUT_TEMPERATURE += ["azure", "google", "amazon"]


def over(names):
    return pytest.mark.parametrize("service", [ROUTES[name] for name in names], ids=list(names))


every = over(ROUTES)
writers = over(SERVICES | COPIES)
"""What these tests ask is asked of speech in test_conformance_speech.py."""
listeners = over([name for name in SERVICES if name != "anthropic"])


@over([name for name in ROUTES if name != "openai-tts"])
@pytest.mark.parametrize("text", ["Grüß dich, 世界!\n “ok”", ""])
def test_the_reply_is_the_services_text(serve, service, text):
    server = serve(service, text, delay=0.02)
    system = make(server)
    reply = ask(system)
    assert (reply.text, reply.finish) == (text, "stop")
    assert reply.latency >= 0.02
    assert [asked.model for asked in server.asked] == [server.models[0]]
    assert system.cost(reply.usage) > 0


@over(["deepgram", "assemblyai", "soniox", *CHATS])
def test_a_rerouted_model_is_recorded(serve, service):
    assert ask(make(serve(service, Answer("hi", model="successor")))).model == "successor"


@listeners
@pytest.mark.parametrize(("folder", "name"), [("harper-valley", None), ("fleurs", "en-04")])
def test_telephone_and_quiet_recordings_arrive_sample_for_sample(
    serve, service, shared, folder, name
):
    rows = read_jsonl(shared / "data" / folder / "manifest.jsonl")
    row = next(row for row in rows if name is None or row["id"].endswith(name))
    clip, server = FileClip(shared / "data" / folder / row["audio"]), serve(service)
    system = make(server)
    ask(system, question(system, clip))
    [heard] = server.asked[0].clips
    assert heard.rate == clip.load().rate
    assert np.array_equal(heard.samples, clip.load().samples)


@listeners
@pytest.mark.parametrize(
    ("clip", "rate", "seconds"),
    [
        (tone(0.01), 16000, 0.2),
        (tone(rate=11025), 16000, 1),
        (tone(rate=96000), 48000, 1),
        (tone(level=1e-6), 16000, 1),
        (tone(level=3), 16000, 1),
    ],
    ids=["short", "odd rate", "high rate", "faint", "overshoot"],
)
def test_awkward_audio_arrives_as_the_same_sound(serve, service, clip, rate, seconds):
    server = serve(service)
    system = make(server)
    ask(system, question(system, clip))
    [heard] = server.asked[0].clips
    assert (heard.rate, heard.seconds) == (rate, pytest.approx(seconds))
    sent = clip.load().at(rate).samples
    assert np.corrcoef(heard.samples[: len(sent)], sent)[0, 1] > 0.9999


@over([name for name in TRANSCRIBERS if name not in BY_LOCALE])
@pytest.mark.parametrize(
    ("tag", "forms"),
    [
        ("de-AT", {}),
        ("cmn-Hans", {"speechmatics": "cmn", "revai": "cmn"}),
        ("en-GB", {"deepgram": "en-GB", "assemblyai": "en_uk"}),
        (
            "yue-Hant",
            {"deepgram": "zh-HK", "elevenlabs": "yue", "speechmatics": "yue", "revai": "yue"},
        ),
        ("zxx", {}),
    ],
)
def test_hints_go_in_the_services_own_fields(serve, service, tag, forms):
    server = serve(service)
    system = make(server)
    ask(system, question(system, language=tag, keywords=("Zoë", "R&D=1")))
    usual = {"de-AT": "de", "cmn-Hans": "zh", "en-GB": "en"}.get(tag)
    assert server.asked[0].language == forms.get(service.provider, usual)
    taken = ["Zoë", "R&D=1"]
    if service.provider == "revai":  # It takes no digits, and for English no accents.
        taken = ["Zoë" if server.asked[0].language not in ("en", None) else "Zoe"]
    assert server.asked[0].keywords == taken


@over(["openai", "gemini"])
def test_hints_go_in_the_prompt_but_a_users_prompt_gets_no_language(serve, service):
    server = serve(service)
    system = make(server)
    hints = {"language": "de", "keywords": ("Zoë",)}
    attempts(system, question(system, **hints), question(system, prompt="Which?", **hints))
    assert [("German" in a.prompt, "Zoë" in a.prompt) for a in server.asked] == [
        (True, True),
        (False, True),
    ]


@over(CHATS)
@pytest.mark.parametrize("timed", [False, True])
def test_a_conversation_keeps_its_turns_and_clips_in_order(serve, service, timed):
    server = serve(service)
    system = make(server)
    one, two, three = ((tone(seconds),) * system.hears for seconds in (1, 2, 3))
    messages = (
        Message("user", (*one, "First", *two)),
        Message("assistant", ("A dog.",)),
        Message("user", ("Again", *three)),
        Message("assistant", ("",)),
        Message("user", ("Sure?",)),
    )
    ask(system, Request(messages, instructions="Be brief.", timed=timed))
    [asked] = server.asked
    assert [role for role, _ in asked.turns] == [message.role for message in messages]
    assert [asked.turns[i][1] for i in (0, 1, 2, 4)] == ["First", "A dog.", "Again", "Sure?"]
    assert [clip.seconds for clip in asked.clips] == [1, 2, 3] * system.hears
    assert (asked.instructions, asked.stream) == ("Be brief.", timed)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize(
    ("name", "finish"),
    [
        *((name, "cut_short") for name in CHATS),
        ("openai", "refusal"),
        ("anthropic", "refusal"),
        ("openai", "blocked"),
        ("gemini", "blocked"),
    ],
)
def test_a_refusal_a_block_and_a_cut_are_replies(serve, name, finish, timed):
    system = make(serve(SERVICES[name], Answer("I will not", finish)))
    reply = ask(system, question(system, timed=timed))
    assert (reply.text, reply.finish) == ("I will not", finish)


@over(CHATS)
def test_a_streamed_reply_is_the_same_reply_with_its_first_token_timed(serve, service):
    system = make(serve(service, "one\ntwo 三 four " * 3, delay=0.03, per_token=0.005))
    whole, streamed = attempts(system, question(system), question(system, timed=True))
    assert (streamed.text, streamed.model, streamed.usage) == (whole.text, whole.model, whole.usage)
    assert whole.first_token is None
    assert 0.03 <= streamed.first_token < streamed.latency


@over(CHATS)
def test_a_stream_that_breaks_off_is_no_answer(serve, service):
    system = make(serve(service, faults=["broken_stream"]))
    with pytest.raises(RetryError, match="broke off"):
        ask(system, question(system, timed=True))


@every
@pytest.mark.parametrize("fault", ["429", "500", "drop", "cut_json", "html", "wrong_shape"])
def test_a_passing_fault_asks_for_a_retry_which_then_works(serve, service, fault):
    # aiohttp itself repeats a handshake that is dropped once.
    times = 2 if fault == "drop" and service.provider in SOCKETS else 1
    system = make(serve(service, faults=[fault] * times, retry_after=1.5))
    error, reply = attempts(system, question(system), question(system))
    assert isinstance(error, RetryError)
    assert (error.throttled, error.wait) == ((True, 1.5) if fault == "429" else (False, None))
    assert error.billed == (fault not in ("429", "500") and service.provider not in SOCKETS)
    assert reply.text == "hello world"


@every
@pytest.mark.parametrize("fault", ["hang", "trickle"])
def test_a_call_that_never_ends_can_be_cancelled(serve, in_virtual_time, service, fault):
    server = in_virtual_time(serve(service, faults=[fault]))
    with pytest.raises(TimeoutError):
        ask(make(server), timeout=1)
    assert server.injected == {fault: 1}


@every
def test_no_body_of_the_wrong_shape_is_taken_for_an_answer(serve, service):
    names = ["text", "choices", "results", "candidates", "content", "upload_url", "error"]
    bodies = [b"", b"\xff\xfe", None, 7, "text", [], [{}]]
    bodies += [dict.fromkeys(names, value) for value in (None, 7, [], {}, [None], [{}], [[]])]
    bodies += [{"choices": [{"message": {}}]}, {"candidates": [{"content": {"parts": [7]}}]}]
    system = make(serve(service, faults=[Raw(200, body) for body in bodies]))
    errors = attempts(system, *[question(system)] * len(bodies))
    billed = service.provider not in SOCKETS
    assert all(isinstance(error, RetryError) and error.billed == billed for error in errors)


@every
def test_the_wait_and_the_advice_in_headers_are_followed(serve, service):
    date = int(time.time()) + 500
    faults = [
        Raw(503, headers={"retry-after-ms": "250", "Retry-After": "9"}),
        Raw(503, headers={"Retry-After": formatdate(date, usegmt=True)}),
        Raw(408, headers={"Retry-After": "soon"}),
        Raw(529, headers={"Retry-After": "nan"}),
        Raw(400, headers={"x-should-retry": "true"}),
        Raw(500, headers={"x-should-retry": "false"}),
        Raw(400),
        Raw(413),
    ]
    system = make(serve(service, faults=faults))
    errors = attempts(system, *[question(system)] * len(faults))
    assert [type(error) for error in errors] == [RetryError] * 5 + [CallError] * 3
    in_milliseconds, until_date, *unreadable = (error.wait for error in errors[:4])
    assert (in_milliseconds, unreadable) == (0.25, [None, None])
    assert date - time.time() <= until_date <= 500


@every
def test_a_wrong_key_stops_the_system_and_is_not_repeated(serve, service, monkeypatch):
    server = serve(service, key="another")
    monkeypatch.setenv(server.key_variable, KEY)
    with pytest.raises(StopError, match=rf"\[redacted\].*{server.key_variable}") as raised:
        ask(make(server))
    assert KEY not in str(raised.value)


@every
def test_an_unknown_model_stops_the_system(serve, service):
    with pytest.raises(StopError, match="model"):
        ask(make(serve(service), "no-such-audio"))


@every
def test_an_empty_account_stops_the_system_even_late_in_a_run(serve, service):
    server = serve(service)
    system = make(server)
    server.answer = lambda _: server.no_credit() if server.asked else "hello world"
    reply, error = attempts(system, question(system), question(system))
    assert (reply.text, type(error)) == ("hello world", StopError)


@every
def test_a_parameter_that_the_service_refuses_stops_the_system(serve, service):
    with pytest.raises(StopError, match="Unknown parameter: colour"):
        ask(make(serve(service), extra={"colour": "red"}))


@every
def test_a_closed_port_stops_the_system(service, monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv(service.base_variable, f"http://127.0.0.1:{reserved.getsockname()[1]}")
        with pytest.raises(StopError, match=r"Cannot reach http://127\.0\.0\.1"):
            ask(make(service))


@every
def test_a_system_is_made_without_a_key_and_does_not_open_without_one(service):
    system = make(service)
    assert system.cost(system.estimate(question(system))) > 0
    assert pickle.loads(pickle.dumps(system)).identity() == system.identity()
    with pytest.raises(StopError, match=f"No API key.*{service.key_variable}"):
        attempts(system)


@every
def test_a_server_of_ones_own_needs_no_key(serve, service):
    server = serve(service, key=None)
    assert ask(make(server, base_url=server.url + "/")).text == "hello world"
    assert not {"Authorization", "x-api-key", "xi-api-key"} & set(server.headers[0])


@every
def test_a_key_with_a_stray_line_break_is_mended_or_refused_unseen(serve, service, monkeypatch):
    server = serve(service)
    monkeypatch.setenv(server.key_variable, f" {KEY}\r\n")
    assert ask(make(server)).text == "hello world"
    monkeypatch.setenv(server.key_variable, f"{KEY}\nmore")
    with pytest.raises(StopError, match="line break") as raised:
        ask(make(server))
    assert KEY not in str(raised.value)


@writers
def test_an_echoed_key_is_hidden_even_where_the_message_is_cut(serve, service):
    server = serve(service, Answer(f"key {KEY}", model=KEY))
    echoes = [server.error(500, "x" * size + KEY) for size in (0, 385, 1990)]
    server.faults = [*echoes, Raw(200, f'{{"text": "{KEY}'.encode()), Raw(502, KEY.encode())]
    system = make(server)
    *errors, reply = attempts(system, *[question(system)] * 6)
    assert all(isinstance(error, RetryError) for error in errors)
    assert KEY[:6] not in repr([errors, reply, system, system.identity()])
    assert reply.text == "key [redacted]"


@every
def test_a_redirect_is_not_followed(serve, service):
    elsewhere = serve(service)
    server = serve(service, faults=[Raw(307, headers={"Location": elsewhere.url})])
    with pytest.raises(StopError, match="Redirects are not followed"):
        ask(make(server))
    assert elsewhere.requests == 0


@every
def test_the_identity_holds_what_changes_a_reply_and_nothing_else(service, monkeypatch):
    def identity(model=None, **settings):
        return json.dumps(make(service, model, **settings).identity(), sort_keys=True)

    plain = identity()
    monkeypatch.setenv(service.key_variable, KEY)
    assert identity(api_key_env="OTHER_KEY", price={"per_hour": 9}) == identity() == plain
    changed = [identity("other"), identity(base_url="http://localhost:1"), identity(extra={"a": 1})]
    if service.provider not in (*WITHOUT_TEMPERATURE, "openai-realtime", "openai-tts"):
        changed.append(identity(temperature=0))
    if hasattr(make(service), "max_tokens"):
        changed.append(identity(max_tokens=5))
    assert len({plain, *changed}) == 1 + len(changed)


@over(
    [*(name for name in SERVICES if name not in WITHOUT_TEMPERATURE), "openai-aloud", "gemini-live"]
)
def test_a_temperature_is_sent_only_when_it_is_set(serve, service):
    server = serve(service)
    ask(make(server))
    ask(make(server, temperature=0))
    assert ["temperature" in str(asked.wire) for asked in server.asked] == [False, True]


@writers
def test_no_call_costs_more_than_its_bound(serve, service):
    system = make(serve(service, "word " * 10_000))
    requests = [
        question(system, tone(seconds), keywords=("語",) * terms)
        for seconds, terms in [(0.01, 0), (1, 0), (2.5, 1), (1, 200)]
    ]
    for request, reply in zip(requests, attempts(system, *requests), strict=True):
        assert 0 < system.cost(reply.usage) <= system.cost(system.estimate(request, most=True))


@every
def test_usage_that_is_not_reported_is_never_free(serve, service):
    system = make(serve(service, Answer("hi", usage=False)))
    cost = system.cost(ask(system).usage)
    # The audio's length is known here, and a count of tokens is not.
    by_token = system.reads or system.recites
    assert cost is None if by_token else cost == system.cost(Usage(seconds=1)) > 0
