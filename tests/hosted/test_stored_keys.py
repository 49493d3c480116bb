"""Replies that earmark 0.1.0 bought from a service are reused, unless they were wrong."""

import numpy as np
import pytest

from earmark.audio.clip import Waveform
from earmark.audio.files import WaveClip
from earmark.runner.dispatch.keys import KeyedRequest
from earmark.systems.base import Message, Request, identify
from earmark.systems.composites.cascade import TRANSCRIBE
from earmark.systems.registry import provider

GROQ = {"base_url": "https://api.groq.com/openai/v1"}
MISTRAL = {"base_url": "https://api.mistral.ai/v1"}
VLLM = {"base_url": "http://localhost:8000/v1", "dialect": "vllm"}
UNLOGGED = {"extra": {"enable_logging": False}}
# The start of the keys that 0.1.0 made, without key terms and with them.
RELEASED = [
    ("openai-stt:gpt-transcribe", {}, "4f9ae3952579", "c0da67f1c211"),
    ("openai-stt:whisper-1", {}, "54861f087ea7", "74d6faef1a8f"),
    ("openai-stt:gpt-4o-transcribe-diarize", {}, "ebb8a0b11594", "d5dfcb7fb702"),
    ("openai-stt:whisper-large-v3", GROQ, "087c400a0a46", "b1f2fec41447"),
    ("openai-stt:voxtral-mini-latest", MISTRAL, "8fed4bb2f80b", "4448599a55f4"),
    ("openai-stt:openai/whisper-large-v3", VLLM, "cb4381a363d3", "31f993f30ab3"),
    ("openai-stt:Qwen/Qwen3-ASR-0.6B", VLLM, "e013d36477a7", "a10f3ef8514f"),
    ("openai-stt:Fun-ASR-Nano", VLLM, "0845a32feb1e", "4eff9cf45141"),
    ("openai:gpt-audio-1.5", {}, "b81c421cec8e", "43a4801ecbef"),
    ("deepgram:nova-3", {}, "56efe03fe093", "5b607ad1e125"),
    ("deepgram:nova-2", {}, "c25a33c5bbe1", "443660e60357"),
    ("assemblyai:universal-2", {}, "f298f2c3d3d1", "a0c8f474cc64"),
    ("elevenlabs:scribe_v3", UNLOGGED, "39bbd649a097", "3da27f481ecc"),
    ("gemini:gemini-3.5-flash-lite", {}, "d0baea158057", "6f7ed9a4e70c"),
    ("gemini:gemini-3.5-transcribe", {}, "f66bddbcad2e", "8d7249b7b77a"),
    ("anthropic:claude-haiku-5-5", {}, "f5b245de3f16", "8890a4a65c86"),
]
TERMS_WERE_DROPPED = ("openai-stt:openai/whisper-large-v3", "openai-stt:Qwen/Qwen3-ASR-0.6B")
TEXT_WAS_LOST = ("gemini:gemini-3.5-transcribe",)


def key(system, terms):
    turn = Message("user", (WaveClip(Waveform(np.zeros(1600, np.float32), 16000)), TRANSCRIBE))
    request = Request((turn,), language="nb", keywords=terms, transcription=True)
    return KeyedRequest(request).key(system, identify(system)[1])


@pytest.mark.parametrize(("spec", "settings", "plain", "hinted"), RELEASED)
def test_only_wrong_replies_are_asked_for_again(spec, settings, plain, hinted):
    name, _, model = spec.partition(":")
    system = provider(name)(model, **settings)
    assert key(system, ()).startswith(plain) == (spec not in TEXT_WAS_LOST)
    wrong = (*TEXT_WAS_LOST, *TERMS_WERE_DROPPED)
    assert key(system, ("a b", "c")).startswith(hinted) == (spec not in wrong)
