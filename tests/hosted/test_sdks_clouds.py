"""The SDKs of Azure, Google, Groq and Mistral work against their local servers.

Amazon has none for its WebSocket. Its server has botocore check each signature and message.
"""

import io

import pytest

from earmark.audio.codecs.encode import encode
from tests.support.services import KEY, ROUTES, Answer
from tests.support.services.client import ask, make, question, tone

WAV = encode(tone(3).load(), "wav")
WORDS = [("Hello,", 0, 0.4, 0), ("Ann.", 0.5, 0.9, 0), ("Hi.", 1.25, 1.5, 1)]
SAID = Answer.of(*WORDS)
HINTS = {"language": "de", "keywords": ("a", "b"), "word_times": True, "speakers": True}


def ours(server):
    """What earmark sends for the same hints."""
    system = make(server)
    ask(system, question(system, **HINTS))
    return server.asked[-1].wire


def test_azure_speech(serve):
    from azure.ai.transcription import TranscriptionClient, models
    from azure.core.credentials import AzureKeyCredential

    server = serve(ROUTES["azure"], SAID)
    options = models.TranscriptionOptions(
        locales=["de-DE"],
        profanity_filter_mode="None",
        phrase_list=models.PhraseListProperties(phrases=["a", "b"]),
        diarization_options=models.TranscriptionDiarizationOptions(max_speakers=35),
    )
    content = models.TranscriptionContent(definition=options, audio=("a.wav", io.BytesIO(WAV)))
    with TranscriptionClient(server.url, AzureKeyCredential(KEY)) as sdk:
        result = sdk.transcribe(content)
    assert (result.combined_phrases[0].text, result.duration_milliseconds) == (SAID.text, 3000)
    [word] = result.phrases[1].words
    assert (word.offset_milliseconds, word.duration_milliseconds) == (1250, 250)
    assert [phrase.speaker for phrase in result.phrases] == [1, 2]
    server.asked[0].wire["diarization"]["enabled"] = True  # Microsoft's guide has it too.
    assert ours(server) == server.asked[0].wire


@pytest.mark.parametrize("credential", ["api_key", "azure_ad_token"])
def test_azure_openai(serve, credential):
    import openai

    options = {credential: KEY, "api_version": "2025-04-01-preview", "max_retries": 0}
    server = serve(ROUTES["azure-openai-stt"])
    with openai.AzureOpenAI(**options, _strict_response_validation=True) as sdk:
        result = sdk.audio.transcriptions.create(file=("a.wav", WAV), model="ours")
        assert (result.text, server.deployment) == ("hello world", "ours")
        with pytest.raises(openai.NotFoundError):
            sdk.audio.transcriptions.create(file=("a.wav", WAV), model="none")
    serve(ROUTES["azure-openai"])
    with openai.AzureOpenAI(**options, _strict_response_validation=True) as sdk:
        turns = [{"role": "user", "content": "Hi"}]
        result = sdk.chat.completions.create(model="gpt-text", messages=turns)
        assert result.choices[0].message.content == "hello world"


def test_google(serve):
    from google.api_core.exceptions import BadRequest
    from google.cloud.speech_v2 import RecognitionConfig, SpeechClient
    from google.cloud.speech_v2.services.speech.transports import SpeechRestTransport
    from google.oauth2.credentials import Credentials

    server = serve(ROUTES["google"], SAID)
    sdk = SpeechClient(transport=SpeechRestTransport(host=server.url, credentials=Credentials(KEY)))
    config = RecognitionConfig(
        model="chirp_3",
        auto_decoding_config={},
        language_codes=["de-DE"],
        features={"enable_word_time_offsets": True},
        adaptation={
            "phrase_sets": [{"inline_phrase_set": {"phrases": [{"value": t} for t in "ab"]}}]
        },
    )
    call = {"config": config, "content": WAV}
    result = sdk.recognize(recognizer="projects/acme/locations/us/recognizers/_", **call)
    words = [word for part in result.results for word in part.alternatives[0].words]
    times = [(w.word, w.start_offset.total_seconds(), w.end_offset.total_seconds()) for w in words]
    assert times == [word[:3] for word in WORDS]
    assert result.metadata.total_billed_duration.total_seconds() == 3
    assert ours(server) == server.asked[0].wire
    with pytest.raises(BadRequest, match="does not exist"):
        sdk.recognize(recognizer="projects/acme/locations/global/recognizers/_", **call)


def test_groq(serve):
    import groq

    server = serve(ROUTES["groq"], SAID)
    with groq.Groq(max_retries=0) as sdk:  # It reads the same two variables.
        result = sdk.audio.transcriptions.create(
            file=("a.wav", WAV),
            model=server.models[0],
            language="de",
            prompt="a, b",
            response_format="verbose_json",
            timestamp_granularities=["word", "segment"],
        )
    assert (result.text, result.words[2]["start"]) == (SAID.text, 1.25)
    assert ours(server) == server.asked[0].wire


def test_mistral(serve):
    from mistralai.client import Mistral

    server = serve(ROUTES["mistral"], SAID)
    with Mistral(api_key=KEY, server_url=server.url) as sdk:
        result = sdk.audio.transcriptions.complete(
            model=server.models[0],
            file={"file_name": "a.wav", "content": WAV},
            language="de",
            context_bias=["a", "b"],
            diarize=True,
            timestamp_granularities=["segment"],
        )
    assert (result.text, result.usage.prompt_audio_seconds) == (SAID.text, 3)
    assert [turn.speaker_id for turn in result.segments] == ["speaker_1", "speaker_2"]
    assert ours(server) | {"stream": ["false"]} == server.asked[0].wire
