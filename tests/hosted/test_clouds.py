"""What is particular to Azure, Google, Amazon, Groq and Mistral."""

import json
from pathlib import Path

import pytest

from earmark.errors import InputError
from earmark.systems import RetryError, StopError
from earmark.systems.base import CallError, identify
from earmark.systems.registry import provider
from tests.support import read_jsonl
from tests.support.runs import TEXT, manifest
from tests.support.services import ROUTES, Answer, Raw
from tests.support.services.client import ask, attempts, make, question, tone

AZURE, GOOGLE, AMAZON = (ROUTES[name] for name in ("azure", "google", "amazon"))
LOCALES = {
    "en": ("en-US", "en-US", "en-US"),
    "en_gb": ("en-GB", "en-GB", "en-GB"),
    "de-AT": ("de-AT", "de-DE", "de-DE"),
    "es_419": ("es-MX", "es-US", "es-US"),
    "pt": ("pt-BR", "pt-BR", "pt-BR"),
    "sv-FI": ("sv-SE", "sv-SE", "sv-SE"),
    "cmn_hans_cn": ("zh-CN", "cmn-Hans-CN", "zh-CN"),
    "zh-Hant": ("zh-TW", "cmn-Hant-TW", "zh-TW"),
    "yue_hant_hk": ("zh-HK", "yue-Hant-HK", "zh-HK"),
    "Hebrew": ("he-IL", "iw-IL", "he-IL"),
    "tl": ("fil-PH", "fil-PH", "tl-PH"),
    "zxx": (None, None, "en-US"),
}


@pytest.mark.parametrize(("column", "service"), list(enumerate([AZURE, GOOGLE, AMAZON])))
def test_a_language_goes_as_the_services_nearest_locale(serve, column, service):
    system = make(server := serve(service))
    attempts(system, *(question(system, language=tag) for tag in LOCALES))
    assert [asked.language for asked in server.asked] == [row[column] for row in LOCALES.values()]


@pytest.mark.parametrize(
    ("name", "variables", "address"),
    [
        ("azure", {"SPEECH_REGION": "WestUS "}, "https://westus.api.cognitive.microsoft.com"),
        ("google", {}, "https://us-speech.googleapis.com"),
        ("google", {"GOOGLE_CLOUD_LOCATION": "global"}, "https://speech.googleapis.com"),
        (
            "amazon",
            {"AWS_DEFAULT_REGION": "eu-west-1"},
            "https://transcribestreaming.eu-west-1.amazonaws.com:8443",
        ),
        ("groq", {"GROQ_BASE_URL": "https://api.groq.com/"}, "https://api.groq.com/openai/v1"),
        (
            "azure-openai-stt",
            {
                "AZURE_OPENAI_ENDPOINT": "https://openai.example/openai/deployments/x/a?api-version=7"
            },
            "https://openai.example/openai/deployments/gpt-transcribe?api-version=7",
        ),
    ],
)
def test_the_address_comes_from_the_makers_variables(monkeypatch, name, variables, address):
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    assert make(ROUTES[name]).identity()["endpoint"] == address


def test_a_region_cannot_name_another_host():
    with pytest.raises(InputError, match="region's code"):
        make(AMAZON, region="example.org/")


@pytest.mark.parametrize(
    ("name", "variable"),
    [("azure", "AZURE_SPEECH_ENDPOINT"), ("azure-openai", "_ENDPOINT"), ("amazon", "AWS_REGION")],
)
def test_no_resource_or_region_is_guessed(monkeypatch, name, variable):
    monkeypatch.setenv(ROUTES[name].key_variable, "some-key")
    with pytest.raises(StopError, match=rf"^Set \w*{variable}"):
        attempts(make(ROUTES[name]))


@pytest.mark.parametrize("name", ["groq", "mistral"])
def test_a_makers_own_name_shares_its_replies_with_openai_stt(name):
    own = make(ROUTES[name])
    general = provider("openai-stt")(own.model, base_url=own.default_base)
    assert identify(own) == (f"{name}:{own.model}", identify(general)[1])


def test_openais_key_and_address_are_not_used_for_groq(serve):
    serve(ROUTES["openai-stt"])
    with pytest.raises(StopError, match=r"No API key: set GROQ_API_KEY\.$"):
        attempts(make(ROUTES["groq"]))


# Azure


def test_a_deployment_has_its_models_dialect_and_price(serve):
    system = make(server := serve(ROUTES["azure-openai-stt"]), deployment="ours")
    reply = ask(system, question(system, language="de"))
    assert (server.deployment, server.asked[0].wire["languages[]"]) == ("ours", ["de"])
    assert system.cost(reply.usage) == pytest.approx(0.27 / 3600)
    assert make(server, "ours").cost(reply.usage) is None


def test_azures_chat_streams_and_has_openais_settings(serve):
    system = make(server := serve(ROUTES["azure-openai"]), "ours")
    assert ask(system, question(system, timed=True)).text == "hello world"
    assert server.asked[0].wire["max_completion_tokens"] == 4096


@pytest.mark.parametrize(
    ("model", "language", "speakers"),
    [("fast", "de-DE", True), ("enhanced", "de-DE", True), ("mai-transcribe-1.5", "de", False)],
)
def test_each_of_azures_models_is_asked_in_its_own_way(serve, model, language, speakers):
    system = make(server := serve(AZURE), model)
    ask(system, question(system, language="de", speakers=True))
    [asked] = server.asked
    assert (asked.model, asked.language, "diarization" in asked.wire) == (model, language, speakers)
    assert asked.wire["profanityFilterMode"] == "None"


def test_a_clip_in_which_azure_finds_no_language_counts_against_it(serve, run):
    body = {"code": "UnprocessableEntity", "innerError": {"code": "NoLanguageIdentified"}}
    status, result, _ = run(manifest(2), "-s", serve(AZURE, TEXT, faults=[Raw(422, body)]).spec)
    [row] = result["results"]
    assert (status, row["outcomes"]) == (0, {"ok": 1, "empty": 1})
    assert row["metrics"]["wer"]["value"] == 0.5


# Google


def test_google_gets_long_audio_in_pieces_whose_times_are_the_recordings(serve, run):
    server = serve(GOOGLE, Answer.of(("Hello", 1, 2, 0)))
    turns = [{"text": "Hello", "start": 1, "end": 2, "speaker": "a"}]
    data = manifest(1, seconds=70.01, turns=turns)
    status, _, said = run(data, "--task", "conversation", "-s", server.spec, "--items", "i.jsonl")
    lengths = [asked.seconds for asked in server.asked]
    assert (status, len(lengths), sum(lengths)) == (0, 2, pytest.approx(70.01))
    first, second = (word["start"] for word in read_jsonl("i.jsonl")[0]["segments"])
    assert first == 1
    assert second - 1 in map(pytest.approx, lengths)
    assert "it cannot name speakers" in said


def test_google_names_speakers_only_by_the_users_own_setting(serve):
    server = serve(GOOGLE, Answer.of(("Hi", 0, 1, 1)))
    system = make(server, extra={"features": {"diarizationConfig": {}}})
    [word] = ask(system, question(system, word_times=True, speakers=True)).segments
    assert (word.start, word.end, word.speaker, system.names_speakers) == (0, 1, "1", True)


# Amazon


def test_amazon_is_called_streaming_under_any_name_and_has_no_latency(serve, run):
    servers = serve(AMAZON, TEXT), serve(AZURE, TEXT)
    Path("earmark.toml").write_text(f'[systems.aws]\nsystem = "{servers[0].spec}"')
    data = manifest(3, language=lambda number: "de" if number else None)
    words = [data, "-s", "aws", "-s", servers[1].spec, "--html", "page.html"]
    status, result, said = run(*words, "--max", "latency_p95=60")
    assert status == 0
    for shown in (said, json.dumps(result), Path("page.html").read_text()):
        assert "aws: these are streaming results" in shown
        assert "clips with none are taken for English" in shown
    assert [bool(row.get("latency")) for row in result["results"][:2]] == [False, True]
    assert result["decision"]["excluded"] == [
        {"system": "aws", "limit": "latency_p95", "value": None}
    ]


def test_amazon_hears_the_audio_in_real_time_which_is_no_part_of_the_time_out(
    serve, run, monkeypatch, in_virtual_time
):
    from earmark.systems.hosted.vendors.amazon import event_stream

    speed, server = event_stream._SPEED, in_virtual_time(serve(AMAZON, TEXT))
    monkeypatch.setattr(event_stream, "_SPEED", speed)
    status, _, _ = run(manifest(1, seconds=1.5), "-s", server.spec, "--timeout", 1)
    assert (status, server.requests, len(server.arrivals)) == (0, 1, 15 + 1)
    assert server.arrivals[-1] - server.arrivals[0] == pytest.approx(1.4)


@pytest.mark.parametrize(
    ("flag", "reason"), [("--live", "no live mode"), ("--task=latency", "no latency to measure")]
)
def test_amazon_is_not_paid_for_a_timing_that_it_cannot_give(serve, run, flag, reason):
    status, _, said = run(manifest(1), "-s", (server := serve(AMAZON)).spec, flag)
    assert (status, server.requests) == (2, 0)
    assert reason in said


def test_the_partial_results_of_a_long_stream_do_not_make_its_reply_too_large(serve, monkeypatch):
    monkeypatch.setattr("earmark.systems.hosted.transport.websocket.LARGEST_REPLY", 1000)
    said = Answer.of(*(("Hi", n, n + 1, n % 2) for n in range(20)))
    assert ask(make(serve(AMAZON, said))).text == said.text


def test_amazon_says_that_it_takes_no_terms_and_can_detect_among_given_languages(serve, run):
    server = serve(AMAZON)
    extra = 'extra = { identify-language = true, language-options = "en-US,de-DE" }'
    Path("earmark.toml").write_text(f'[systems.aws]\nsystem = "{server.spec}"\n{extra}')
    Path("terms.txt").write_text("card")
    status, _, said = run(manifest(1), "-s", "aws", "--keywords", "terms.txt")
    assert (status, server.asked[0].language) == (0, None)
    assert "it is sent 0 of the 1 key term" in said
    assert "taken for English" not in said


def test_words_that_amazon_never_marks_as_final_are_kept(serve):
    said = Answer.of(("One.", 0, 0.4, 0), ("Two.", 0.5, 0.9, 1))
    server = serve(AMAZON, said, mangle=lambda event: event.replace(b"false", b"true"))
    assert ask(make(server)).text == "One. Two."


@pytest.mark.parametrize("end", ["broken_stream", 1011])
def test_a_stream_that_does_not_end_normally_is_no_answer(serve, end):
    server = serve(AMAZON, faults=[end] * (end == "broken_stream"))
    server.close_code = 1011
    with pytest.raises(RetryError) as raised:
        ask(make(server))
    assert raised.value.billed


@pytest.mark.parametrize(
    ("kind", "message", "meaning"),
    [
        ("LimitExceeded", "You have reached your limit of concurrent streams", RetryError),
        ("InternalFailure", "A problem occurred", RetryError),
        ("BadRequest", "Your request timed out because no new audio was received", RetryError),
        ("BadRequest", "The language is not supported", CallError),
        ("BadRequest", "The security token included in the request is expired", StopError),
        ("AccessDenied", "The user is not authorized", StopError),
    ],
)
def test_an_error_inside_the_stream_means_what_it_would_over_http(serve, kind, message, meaning):
    server = serve(AMAZON)
    server.answer = server.error(400, message, kind)
    [error] = attempts(system := make(server), question(system))
    assert (type(error), message in str(error), error.billed) == (meaning, True, False)
    assert getattr(error, "throttled", False) == (kind == "LimitExceeded")


@pytest.mark.parametrize("wrong", ["secret", "region", "token"])
def test_the_server_refuses_a_wrong_signature(serve, wrong):
    server = serve(AMAZON)
    setattr(server, wrong, "another")
    with pytest.raises(StopError, match=r"signature we calculated.*AWS_ACCESS_KEY_ID"):
        ask(make(server))


def test_amazon_reads_a_profile(serve, monkeypatch):
    server = serve(AMAZON)
    keys = f"aws_access_key_id = {server.key}\naws_secret_access_key = {server.secret}"
    Path("credentials").write_text(f"[work]\n{keys}")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "credentials")
    monkeypatch.setenv("AWS_PROFILE", "work")
    system = make(server, sign_in=True)
    assert ask(system, question(system, tone(0.3))).text == "hello world"
