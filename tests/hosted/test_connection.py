"""Addresses, credentials, proxies and limits, which all hosted systems handle in one place."""

import base64

import pytest

from earmark.errors import InputError
from earmark.systems.base import CallError, RetryError, StopError
from earmark.systems.hosted.transport import connection
from earmark.systems.hosted.vendors.openai.chat import OpenAIChat
from tests.support.services import KEY, DeepgramListen, OpenAICompletions, Raw
from tests.support.services.client import ask, attempts, make, question


def test_credentials_in_the_base_url_are_sent_and_never_shown(serve):
    server = serve(OpenAICompletions, key=None)
    login = base64.b64encode(b"ann:p@ss-w0rd").decode()
    server.faults = [server.error(404, f"p@ss-w0rd p%40ss-w0rd {login} t0ken-123")]
    url = server.url.replace("//", "//ann:p%40ss-w0rd@") + "?api-version=2&api-key=t0ken-123"
    system = make(server, base_url=url)
    error, reply = attempts(system, question(system), question(system))
    assert reply.text == "hello world"
    assert server.headers[0]["Authorization"] == f"Basic {login}"
    assert system.identity()["endpoint"] == f"{server.url}?api-version=2"
    assert str(error).count("[redacted]") == 4
    assert {"p@ss-w0rd", "t0ken-123", login} <= set(system.secrets())


def test_a_placeholder_key_is_hidden_in_errors_and_not_in_transcripts(serve):
    server = serve(DeepgramListen, "is there anything else", key="anything")
    server.faults = [server.error(400, "Bad key: anything")]
    system = make(server)
    error, reply = attempts(system, question(system), question(system))
    assert "Bad key: [redacted]" in str(error)
    assert reply.text == "is there anything else"
    assert system.secrets() == ()


def test_the_key_comes_from_the_variable_that_is_named(serve, monkeypatch):
    server = serve(DeepgramListen)
    with pytest.raises(StopError, match="set TEAM_KEY"):
        ask(make(server, api_key_env="TEAM_KEY"))
    monkeypatch.setenv("TEAM_KEY", KEY)
    monkeypatch.setenv("DEEPGRAM_API_KEY", "wrong")
    assert ask(make(server, api_key_env="TEAM_KEY")).text == "hello world"


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://eu.api.openai.com/v1", "openai-1"),
        ("https://api.groq.com/openai/v1", "groq-1"),
        ("https://api.openai.com.example/v1", None),
        ("https://gpu.example/v1", None),
    ],
)
def test_a_host_gets_its_own_makers_key_only(monkeypatch, url, key):
    monkeypatch.setenv("OPENAI_API_KEY", "openai-1")
    monkeypatch.setenv("GROQ_API_KEY", "groq-1")
    assert OpenAIChat("model", base_url=url).secrets() == ((key,) if key else ())


def test_the_environments_proxy_is_used_unless_the_host_is_exempt(serve, monkeypatch):
    # A server that is sent a proxy's request answers it as its own.
    proxy, server = serve(DeepgramListen, "by proxy"), serve(DeepgramListen, "direct")
    monkeypatch.setenv("http_proxy", proxy.host.replace("//", "//ann:s3cret@"))
    monkeypatch.setenv("no_proxy", "")
    assert ask(make(server)).text == "by proxy"
    assert "Proxy-Authorization" in proxy.headers[0]
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert ask(make(server)).text == "direct"


def test_a_server_that_goes_away_in_a_run_is_tried_again(monkeypatch):
    server = DeepgramListen().__enter__().point(monkeypatch)
    system = make(server)

    class Leaves(type(question(system).clips[0])):
        def load(self):
            server.__exit__()
            return super().load()

    last = question(system, Leaves(question(system).clips[0].load()))
    reply, *errors = attempts(system, question(system), last, question(system))
    assert reply.text == "hello world"
    assert [type(error) for error in errors] == [RetryError] * 2


def test_a_refusal_that_would_stop_a_new_system_fails_one_call_of_a_working_one(serve):
    system = make(serve(DeepgramListen, faults=[Raw(403), None, Raw(403)]))
    first, _, later = attempts(system, *[question(system)] * 3)
    assert (type(first), type(later)) == (StopError, CallError)


@pytest.mark.parametrize("timed", [False, True])
def test_an_oversized_reply_is_refused(serve, monkeypatch, timed):
    monkeypatch.setattr(connection, "LARGEST_REPLY", 100_000)
    system = make(serve(OpenAICompletions, "x" * 200_000))
    with pytest.raises(CallError, match="larger than"):
        ask(system, question(system, timed=timed))


def test_a_services_words_reach_the_terminal_as_one_plain_line(serve):
    server = serve(DeepgramListen)
    server.faults = [server.error(400, "bad\x1b[2J\naudio" + "!" * 100_000)]
    with pytest.raises(CallError, match=r"bad\[2J audio") as raised:
        ask(make(server))
    assert len(str(raised.value)) < 500


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"base_url": f"ann:{KEY}@localhost/v1"}, "must be a URL"),
        ({"base_url": "http://localhost:port"}, "must be a URL"),
        ({"base_url": "http://[::1"}, "must be a URL"),
        ({"api_key_env": KEY}, "name of a variable"),
        ({"max_tokens": 0}, "above 0"),
        ({"temperature": float("nan")}, "0 or more"),
        ({"extra": {"max_tokens": 10**6}}, "cannot set 'max_tokens'"),
        ({"extra": {'a"\r\nb': 1}}, "not the name of a parameter"),
        ({"dialect": "mistrel"}, "Did you mean 'mistral'"),
        ({"price": {"per_hr": 1}}, "Did you mean 'per_hour'"),
        ({"price": {"input": 1}}, "`input` and `output`"),
        ({"price": {"per_hour": -1}}, "0 or more"),
        ({"price": "free"}, "must be"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_cause(settings, cause):
    with pytest.raises(InputError, match=cause) as raised:
        OpenAIChat("model", **settings)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    "name",
    ["language_code", "languageCodes", "keyterm", "key_terms", "keywords", "max_tokens", "codec"],
)
def test_a_setting_in_the_base_url_is_no_secret_and_enters_the_key(name):
    first, second = (OpenAIChat("m", base_url=f"http://a/v1?{name}=value-{n}") for n in (1, 2))
    assert first.identity() != second.identity()
    assert "value-1" not in first.secrets()


@pytest.mark.parametrize(
    "name",
    [
        *("key", "apikey", "Subscription-Key", "AWSAccessKeyId", "access_token", "client_secret"),
        *("code", "auth_code", "sig", "signa", "X-Amz-Signature", "passwd", "Authorization"),
        "keyterm_token",
    ],
)
def test_a_credential_in_the_base_url_stays_out_of_the_key(name):
    system = OpenAIChat("m", base_url=f"http://a/v1?{name}=value-1")
    assert system.identity() == OpenAIChat("m", base_url="http://a/v1").identity()
    assert "value-1" in system.secrets()


def test_a_key_term_in_the_base_url_is_not_hidden_in_a_transcript(serve):
    server = serve(DeepgramListen, "about COVID-19")
    assert ask(make(server, base_url=f"{server.url}?keyterm=COVID-19")).text == "about COVID-19"
