"""The makers' own SDKs work against the local servers, so the servers are not just our belief."""

import base64
import io

import pytest

from earmark.audio.codecs.encode import encode
from tests.support.services import KEY, SERVICES, Answer
from tests.support.services.client import tone

WAV = encode(tone().load(), "wav")
TURNS = [{"role": "user", "content": "Hi"}]


def test_openai_transcriptions(serve):
    import openai

    server = serve(SERVICES["openai-stt"])
    with openai.OpenAI(base_url=server.url, max_retries=0, _strict_response_validation=True) as sdk:
        result = sdk.audio.transcriptions.create(
            file=("a.wav", WAV), model="gpt-transcribe", languages=["de"], keywords=["a", "b"]
        )
        assert (result.text, result.usage.seconds) == ("hello world", 1)
        assert (server.asked[0].language, server.asked[0].keywords) == ("de", ["a", "b"])
        with pytest.raises(openai.NotFoundError) as raised:
            sdk.audio.transcriptions.create(file=("a.wav", WAV), model="none")
        assert raised.value.code == "model_not_found"


def test_openai_chat(serve):
    import openai

    server = serve(SERVICES["openai"])
    audio = {"data": base64.b64encode(WAV).decode(), "format": "wav"}
    turns = [{"role": "user", "content": [{"type": "input_audio", "input_audio": audio}]}]
    call = {"model": "gpt-audio-1.5", "messages": turns}
    with openai.OpenAI(base_url=server.url, max_retries=0, _strict_response_validation=True) as sdk:
        result = sdk.chat.completions.create(**call)
        assert result.choices[0].message.content == "hello world"
        assert result.usage.prompt_tokens_details.audio_tokens == 10
        with sdk.chat.completions.stream(**call, stream_options={"include_usage": True}) as stream:
            streamed = stream.get_final_completion()
        assert streamed.choices[0].message.content == "hello world"
        assert streamed.usage.completion_tokens == 2
        with pytest.raises(openai.AuthenticationError):
            sdk.with_options(api_key="wrong").chat.completions.create(**call)


def test_anthropic(serve):
    import anthropic

    server = serve(SERVICES["anthropic"], Answer("hello world", "refusal"))
    call = {"model": "claude-haiku-5-5", "max_tokens": 9, "messages": TURNS, "system": "Be brief."}
    options = {"base_url": server.url, "max_retries": 0, "_strict_response_validation": True}
    with anthropic.Anthropic(api_key=KEY, **options) as sdk:
        whole = sdk.messages.create(**call)
        with sdk.messages.stream(**call) as stream:
            streamed = stream.get_final_message()
        for message in (whole, streamed):
            assert (message.content[-1].text, message.stop_reason) == ("hello world", "refusal")
            assert message.usage.output_tokens == 2
        server.faults = ["429"]
        with pytest.raises(anthropic.RateLimitError):
            sdk.messages.create(**call)


def test_gemini(serve):
    from google import genai
    from google.genai import errors, types

    server = serve(SERVICES["gemini"])
    with genai.Client(api_key=KEY, vertexai=False, http_options={"base_url": server.url}) as sdk:
        inline = types.Part.from_bytes(data=WAV, mime_type="audio/wav")
        call = {"model": server.models[0], "config": {"max_output_tokens": 9}}
        result = sdk.models.generate_content(contents=[inline, "Hi"], **call)
        assert (result.text, result.candidates[0].finish_reason) == ("hello world", "STOP")
        assert result.usage_metadata.prompt_tokens_details[1].token_count == 32
        file = sdk.files.upload(file=io.BytesIO(WAV), config={"mime_type": "audio/wav"})
        assert sdk.files.get(name=file.name).state == "ACTIVE"
        chunks = sdk.models.generate_content_stream(contents=[file, "Hi"], **call)
        assert "".join(chunk.text or "" for chunk in chunks) == "hello world"
        sdk.files.delete(name=file.name)
        assert ([asked.seconds for asked in server.asked], server.files) == ([1, 1], {})
        with pytest.raises(errors.ClientError, match="NOT_FOUND"):
            sdk.models.generate_content(model="none", contents="Hi")


def test_gemini_transcriber(serve):
    from google import genai
    from google.genai import types

    server = serve(SERVICES["gemini"])
    hints = types.AudioTranscriptionConfig(language_codes=["de-DE"], custom_vocabulary=["a", "b"])
    with genai.Client(api_key=KEY, vertexai=False, http_options={"base_url": server.url}) as sdk:
        result = sdk.models.generate_content(
            model="gemini-3.5-transcribe",
            contents=[types.Part.from_bytes(data=WAV, mime_type="audio/wav")],
            config={"audio_transcription_config": hints},
        )
    assert result.candidates[0].content.parts[0].audio_transcription.text == "hello world"
    assert (server.asked[0].language, server.asked[0].keywords) == ("de-DE", ["a", "b"])


def test_deepgram(serve):
    from deepgram import DeepgramClient, DeepgramClientEnvironment

    server = serve(SERVICES["deepgram"])
    hosts = dict.fromkeys(["base", "production", "agent", "agent_rest"], server.url)
    sdk = DeepgramClient(api_key=KEY, environment=DeepgramClientEnvironment(**hosts))
    result = sdk.listen.v1.media.transcribe_file(
        request=WAV, model="nova-3", language="de", keyterm=["a", "b"], punctuate=True
    )
    assert result.results.channels[0].alternatives[0].transcript == "hello world"
    assert result.metadata.duration == 1
    assert (server.asked[0].language, server.asked[0].keywords) == ("de", ["a", "b"])


def test_elevenlabs(serve):
    from elevenlabs.client import ElevenLabs

    server = serve(SERVICES["elevenlabs"])
    result = ElevenLabs(api_key=KEY, base_url=server.url).speech_to_text.convert(
        file=WAV,
        model_id="scribe_v3",
        language_code="de",
        keyterms=["a", "b"],
        tag_audio_events=False,
        enable_logging=False,
    )
    assert server.retained == 0
    assert (result.text, result.audio_duration_secs) == ("hello world", 1)
    assert (server.asked[0].language, server.asked[0].keywords) == ("de", ["a", "b"])


def test_assemblyai(serve, monkeypatch):
    import assemblyai

    server = serve(SERVICES["assemblyai"])
    monkeypatch.setattr(assemblyai.settings, "api_key", KEY)
    monkeypatch.setattr(assemblyai.settings, "base_url", server.url)
    config = assemblyai.TranscriptionConfig(
        speech_models=["universal-2"], language_code="de", keyterms_prompt=["a", "b"]
    )
    sdk = assemblyai.Transcriber(config=config)
    result = sdk.transcribe(io.BytesIO(WAV))
    assert (result.text, result.audio_duration) == ("hello world", 1)
    assert (server.asked[0].language, server.asked[0].keywords) == ("de", ["a", "b"])
    [listed] = sdk.list_transcripts().transcripts
    assert (listed.id, listed.audio_url) == (result.id, result.audio_url)
    assemblyai.Transcript.delete_by_id(result.id)
    assert server.jobs == {}
