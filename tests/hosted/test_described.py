"""`http:`, beyond the conformance suite: each way to send audio and to read a reply, and typos."""

import base64
import json
from pathlib import Path

import pytest
from aiohttp import web

from earmark.errors import InputError
from earmark.systems.base import GarbledError, StopError, identify
from earmark.systems.registry import provider, resolve
from earmark.text.segment import Segment
from tests.support import read_jsonl
from tests.support.runs import TEXT, manifest
from tests.support.services import KEY, Answer, DeepgramListen, Raw, Service
from tests.support.services.client import as_toml, ask, question, tone
from tests.support.services.described import table
from tests.support.services.jobs import read_parts

Described = provider("http")
URL = "http://asr.invalid/v1"
FORM = {"file": "{audio}"}


class Anything(Service):
    """Takes any POST, keeps it as `got`, and sends `answer` back."""

    provider, models = "http", ("m",)
    key_variable, base_variable = "MY_API_KEY", "MY_URL"

    def routes(self):
        return [web.post("/{path:.*}", self.post)]

    def presented_key(self, _):
        return KEY

    async def post(self, request):
        self.got = request
        form = request.content_type == "multipart/form-data"
        self.body = await (read_parts(request, "clip") if form else request.read())
        return (self.answer if isinstance(self.answer, Raw) else Raw(200, self.answer)).response()


def sent(serve, settings, **asked):
    server = serve(Anything, {"text": "hi"})
    system = Described("big/v2", url=server.url + settings.pop("path", ""), text="text", **settings)
    assert ask(system, question(system, **asked)).text == "hi"
    return server


def read(serve, body, asked=None, **settings):
    system = Described("m", url=serve(Anything, body).url, **settings)
    return ask(system, question(system, tone(3), **asked or {}))


def test_deepgram_described_gives_the_result_of_deepgram(serve, run):
    server = serve(
        DeepgramListen, Answer.of(*((w, n / 50, n / 40, 0) for n, w in enumerate("abc")))
    )
    entry = as_toml({"system": "http:nova-3", **table(server.url, server.key_variable)})
    Path("earmark.toml").write_text(f"[systems.it]\n{entry}")
    words = [manifest(2), "-s", "it", "-s", server.spec, "--items", "items.jsonl"]
    status, result, _ = run(*words)
    described, native = result["results"]
    assert (status, described["metrics"], described["cost"]) == (
        0,
        native["metrics"],
        native["cost"],
    )
    assert {item["reply"] for item in read_jsonl("items.jsonl")} == {"a b c"}
    assert run(*words)[1]["calls"] == {"made": 0, "reused": 4}
    assert not any(
        KEY.encode() in path.read_bytes() for path in Path().rglob("*.*") if path.is_file()
    )


@pytest.mark.parametrize(
    ("format", "kind", "name"),
    [("wav", "audio/wav", "WAV"), ("flac", "audio/flac", "FLAC"), ("mp3", "audio/mpeg", "MP3")],
)
def test_the_audio_is_the_body_in_the_format_and_rate_that_are_set(serve, format, kind, name):
    server = sent(serve, {"format": format, "rate": 8000})
    heard = server.hear(server.body)
    assert (server.got.content_type, heard.format, heard.rate) == (kind, name, 8000)
    assert heard.seconds == pytest.approx(1, abs=0.2)


def test_bare_samples_go_under_the_users_own_content_type(serve):
    headers = {"content-type": "audio/l16; rate={rate}"}
    server = sent(serve, {"format": "pcm", "rate": 8000, "headers": headers})
    assert server.got.headers.getall("Content-Type") == ["audio/l16; rate=8000"]
    assert len(server.body) == 2 * 8000


def test_a_form_has_the_audio_and_its_fields_and_a_url_keeps_its_slash_and_query(serve):
    form = {"clip": "{audio}", "hint": "Say {terms}", "config": {"tag": "{language_tag}"}, "n": 2}
    settings = {"path": "/{model}/?v=1&code={language}", "form": form, "format": "opus"}
    server = sent(serve, settings, language="pt_br", keywords=("a", "${MY_API_KEY}"))
    name, audio, fields = server.body
    assert (server.got.path_qs, name, audio[:4]) == ("/big/v2/?v=1&code=pt", "audio.ogg", b"OggS")
    assert fields == {"hint": "Say a, ${MY_API_KEY}", "config": '{"tag":"pt-BR"}', "n": "2"}


def test_json_keeps_types_and_leaves_out_what_has_no_value(serve):
    body = {
        "audio": {"uri": "data:audio/wav;base64,{audio}", "rate": "{rate}"},
        "hints": {"languages": ["{language}"], "terms": "{terms}"},
        "language": "{language|auto}",
        "speakers": "{speakers}",
        "auto": {},
        "api_key": "${MY_API_KEY}",
    }
    server = sent(serve, {"json": body})
    got = json.loads(server.body)
    assert server.hear(base64.b64decode(got["audio"].pop("uri").partition(",")[2])).seconds == 1
    assert got == {"audio": {"rate": 16000}, "language": "auto", "auto": {}, "api_key": KEY}
    got = json.loads(
        sent(serve, {"json": body}, language="de", keywords=("a",), speakers=True).body
    )
    assert (got["hints"], got["speakers"]) == ({"languages": ["de"], "terms": ["a"]}, True)


@pytest.mark.parametrize(
    ("body", "path", "text"),
    [
        ([{"text": "a"}], "[0].text", "a"),
        ({"turns": [{"t": " a"}, {"t": ""}, {"t": "b "}]}, "turns[].t", "a b"),
        ({"turns": []}, "turns[].t", ""),
        ([], "[*].t", ""),
        ({"turns": [{"best": []}]}, "turns[].best[].t", ""),
        ({"text": None}, "not_null(text, '')", ""),
        (b"\xef\xbb\xbf[Music] Gr\xc3\xbc\xc3\x9fe\n", None, "[Music] Grüße"),
        (Raw(200, b"Gr\xfc\xdfe", {"Content-Type": "text/plain; charset=latin-1"}), None, "Grüße"),
        (b"42", None, "42"),
        ("quoted", None, "quoted"),
    ],
)
def test_the_text_is_found(serve, body, path, text):
    assert read(serve, body, text=path).text == text


@pytest.mark.parametrize(
    ("body", "path", "message"),
    [
        ({"id": 7, "out": {"said": "a b"}}, "text", r"finds nothing.*out\.said \(text\), id \(num"),
        ({"turns": [{"t": "a"}, {"t": "b"}]}, "turns[].txet", r"finds nothing.*turns\[\]\.t "),
        ({"turns": [{"best": [{"t": "a"}]}]}, "turns[].bset[].t", "finds nothing"),
        ({"turns": [{"t": "a", "final": True}]}, "turns[?fnial].t", "finds nothing"),
        ({"text": None}, "text", r"finds nothing.*text \(null\)"),
        ({"the text": {"a": "b"}}, '"the text"', r'does not lead to text.*"the text"\.a'),
        ({"text": "a"}, "joni(text)", "calls a function"),
        ({"text": "a"}, None, r"`text` must give a path. It has text \(text\)"),
        (b'{"text": "cut', None, "not a plain transcript"),
        (b"<!DOCTYPE html><p>Sign in", None, "not a plain transcript"),
        (Raw(202, b"accepted"), None, "began a job"),
    ],
)
def test_a_reply_without_the_text_is_an_error_that_shows_its_shape(serve, body, path, message):
    with pytest.raises(GarbledError, match=message):
        read(serve, body, text=path)


def test_a_wrong_path_stops_the_run_early_and_is_never_scored(serve, run):
    server = serve(Anything, {"transcript": TEXT})
    entry = as_toml({"system": "http:m", "url": server.url, "text": "text", "concurrency": 8})
    Path("earmark.toml").write_text(f"[systems.it]\n{entry}")
    status, result, messages = run(manifest(40), "-s", "it")
    assert (status, result["results"][0]["scored"]) == (3, 0)
    assert "The reply has transcript (text)" in messages
    assert server.requests < 40


TIMED = {
    "text": "Hi, Ann.",
    "w": [{"t": "Hi", "a": 500, "b": 900}, {"t": "Ann", "a": 900, "b": 2500}],
}
NAMED = "w[].{text: t, start: a, end: b, speaker: t}"


def test_words_are_read_in_their_unit_and_spelt_as_in_the_text(serve):
    reply = read(serve, TIMED, {"speakers": True}, text="text", words=NAMED, time_unit="ms")
    assert reply.segments == (Segment("Hi,", 0.5, 0.9, "Hi"), Segment("Ann.", 0.9, 2.5, "Ann"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (NAMED, "Check `time_unit`: words end at 2500 s in a clip of 3 s"),
        ("words", r"`words` \(words\) finds nothing"),
        ("w[].{text: t, start: x}", "Name their keys"),
        ("w", "needs a 'text' or a 'start', and this has 't', 'a', 'b'"),
    ],
)
def test_words_that_cannot_be_read_are_an_error_only_if_they_are_needed(serve, words, message):
    with pytest.raises(GarbledError, match=message):
        read(serve, TIMED, {"word_times": True}, text="text", words=words)
    reply = read(serve, TIMED, text="text", words=words)
    assert (reply.text, reply.segments) == ("Hi, Ann.", ())


def test_words_that_were_left_out_get_a_note_that_outlives_the_run(serve, run):
    entry = {"system": "http:m", "url": serve(Anything, TIMED).url, "text": "text", "words": NAMED}
    Path("earmark.toml").write_text(
        f"[systems.s]\n{as_toml(entry)}\n[systems.ms]\n{as_toml(entry | {'time_unit': 'ms'})}"
    )
    data = manifest(2)
    for made in (4, 0):
        status, result, _ = run(data, "-s", "s", "-s", "ms")
        [note] = [note for note in result["notes"] if "word times" in note]
        assert (status, result["calls"]["made"]) == (0, made)
        assert note.startswith("s: ")
        assert "Check `time_unit`" in note


def test_all_that_can_change_a_reply_is_in_the_key_and_nothing_else(monkeypatch):
    def key(**settings):
        usual = {"url": URL, "text": "t", "headers": {"Authorization": "${A_KEY}"}}
        return identify(Described("m", **usual | settings))[1]

    changes = [
        *({"url": URL + end} for end in ("", "/", "?language_code=de", "?keyterm=a")),
        {"headers": {"Authorization": "${A_KEY}", "X-Model": "b"}},
        *({name: FORM} for name in ("form", "json")),
        *({"format": "mp3"}, {"rate": 8000}, {"text": "u"}, {"text": None}, {"words": "w"}),
        {"words": "w", "time_unit": "ms"},
    ]
    assert len({key(**change) for change in changes}) == len(changes)
    plain = key()
    monkeypatch.setenv("B_KEY", KEY)
    assert key(headers={"Authorization": "${B_KEY}"}, price={"per_hour": 1}) == plain
    assert key(url=URL.replace("//", f"//me:{KEY}@")) == plain


def test_every_variable_must_be_set_and_is_hidden(serve, monkeypatch):
    server = serve(Anything, Raw(400, {"error": f"{KEY} and second/secret-77"}))
    headers, query = {"Authorization": "${MY_API_KEY}"}, {"sig": "${OTHER}"}
    system = Described("m", url=server.url, headers=headers, query=query)
    with pytest.raises(StopError, match="set OTHER"):
        ask(system)
    monkeypatch.setenv("OTHER", "second/secret-77")
    with pytest.raises(Exception, match=r"400: \[redacted\] and \[redacted\]"):
        ask(system)
    assert server.got.query["sig"] == "second/secret-77"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": ""}, "describe the service in earmark.toml"),
        ({"url": "localhost:8080"}, "`url` must be a URL"),
        ({"url": URL + "/{modle}"}, "can hold {model} and nothing else"),
        ({"url": f"{URL}?api_key={KEY}"}, "`query.api_key` is a secret"),
        ({"header": {}}, "no setting 'header'.*headers"),
        ({"headers": f"Authorization: {KEY}"}, "`headers` must be a table"),
        ({"headers": {f"Authorization: {KEY}": ""}}, "cannot be a name"),
        ({"headers": {"x-api-key": KEY}}, "is a secret, so take it from a variable"),
        ({"headers": {"Authorization": "Bearer $MY_KEY"}}, "with the braces"),
        ({"headers": {"X-Model": "${MODEL}"}}, "variables are for secrets only"),
        ({"headers": {"X-Note": "a\nb"}}, "one line of text"),
        ({"query": {"l": "{langauge}"}}, "`query.l` has an unknown {langauge}.*language"),
        ({"query": {"a": "{audio}"}}, "goes in `form` or `json`"),
        ({"form": {"file": "@audio.wav"}}, "needs one field for the audio"),
        ({"json": {"file": "{audoi}"}}, "needs one field for the audio"),
        ({"form": FORM, "json": FORM}, "not both"),
        ({"format": "ogg"}, "one of wav, flac"),
        ({"format": "pcm"}, "needs a `rate`"),
        ({"rate": 16}, "from 8000 to 48000"),
        ({"text": "$.results.0"}, "`text` is not a JMESPath"),
        ({"words": "w"}, "`words` needs `text`"),
    ],
)
def test_a_slip_in_the_table_is_named_and_no_secret_is_quoted(settings, message):
    entry = as_toml({"system": "http:m", "url": URL} | settings)
    Path("earmark.toml").write_text(f"[systems.it]\n{entry}")
    with pytest.raises(InputError, match=rf"earmark.toml, \[systems.it\]: .*{message}") as raised:
        resolve("it")
    assert KEY not in str(raised.value)
