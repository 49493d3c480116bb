from datetime import date

import pytest

from earmark.systems.base import Usage
from earmark.systems.hosted.prices import list_price, table_date
from earmark.systems.hosted.vendors.deepgram import Deepgram
from earmark.systems.hosted.vendors.openai.chat import OpenAIChat
from earmark.systems.hosted.vendors.openai.stt import OpenAITranscriber
from tests.support.services import ElevenLabsScribe, GeminiContent, OpenAICompletions
from tests.support.services.client import ask, make, question, tone

HOUR = Usage(seconds=3600)


def test_audio_and_text_tokens_have_their_own_rates(serve):
    server = serve(OpenAICompletions, "one two three")
    system = make(server)
    usage = ask(system, question(system, tone(2))).usage
    text = server.asked[0].text_tokens
    assert usage == Usage(2, text, 20, 3)
    assert system.cost(usage) == pytest.approx((text * 2.5 + 20 * 32 + 3 * 10) / 1e6)


def test_audio_that_hides_among_text_tokens_is_not_priced_as_text():
    assert OpenAIChat("gpt-audio-1.5").cost(Usage(10, 120, 0, 5)) is None


def test_a_price_is_unknown_until_the_user_gives_one():
    assert Deepgram("nova-9").cost(HOUR) is None
    assert Deepgram("nova-9", price={"per_hour": 0.5}).cost(HOUR) == 0.5
    assert Deepgram("nova-3", price={"per_hour": 0}).cost(Usage()) == 0
    assert Deepgram("nova-3").cost(Usage()) is None


def test_another_server_does_not_get_openais_prices_by_accident(monkeypatch):
    url = "http://localhost:8000/v1"
    assert OpenAITranscriber("whisper-1", base_url=url).cost(HOUR) is None
    assert OpenAITranscriber("whisper-1", base_url=url, price="list").cost(HOUR) == 0.36
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    assert OpenAITranscriber("whisper-1").cost(HOUR) == 0.36
    assert OpenAITranscriber("whisper-large-v3").cost(HOUR) is None


def test_groq_is_known_by_its_host_and_bills_ten_seconds_at_least():
    groq = OpenAITranscriber("whisper-large-v3", base_url="https://api.groq.com/openai/v1")
    assert groq.cost(HOUR) == pytest.approx(0.111)
    assert groq.cost(Usage(seconds=1)) == pytest.approx(0.111 / 360)


@pytest.mark.parametrize(("terms", "seconds"), [(0, 1), (1, 1.2), (101, 24)])
def test_elevenlabs_charges_for_key_terms(serve, terms, seconds):
    system = make(serve(ElevenLabsScribe))
    reply = ask(system, question(system, keywords=tuple(f"term{n}" for n in range(terms))))
    assert reply.usage.seconds == pytest.approx(seconds)


def test_geminis_transcriber_has_a_cost_though_it_counts_no_output(serve):
    system = make(serve(GeminiContent), "gemini-3.5-transcribe")
    request = question(system, tone(60))
    a_minute = (25 * 60 * 2 + 175 * 12) / 1e6
    assert system.cost(ask(system, request).usage) == pytest.approx(a_minute)
    assert system.cost(system.estimate(request, most=True)) < 1.1 * a_minute


def test_a_dated_snapshot_costs_what_its_model_does():
    assert list_price("anthropic", "claude-haiku-4-5-20251001").output == 5


def test_a_price_that_has_run_out_is_unknown():
    assert list_price("gemini", "gemini-3.8-flash", table_date()).input == 0.75
    assert list_price("gemini", "gemini-3.8-flash", date(2027, 1, 1)) is None
