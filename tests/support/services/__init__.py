"""Local servers that speak each hosted service's wire format, and refuse what it refuses.

    with OpenAITranscriptions(answer="hello", delay=0.2) as server:
        server.point(monkeypatch)  # sets the maker's key and base URL variables
        earmark.run(manifest, systems=[server.spec])
        assert len(server.asked) == 10

`Service` describes the options. `in_process` runs a server in a process of its own.
"""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.services.amazon import AmazonStreams
from tests.support.services.anthropic import AnthropicMessages
from tests.support.services.assemblyai import AssemblyAIJobs
from tests.support.services.azure import (
    AzureFastTranscription,
    AzureOpenAICompletions,
    AzureOpenAITranscriptions,
)
from tests.support.services.base import FAULTS, KEY, Answer, Asked, Raw, Service, at_random
from tests.support.services.deepgram import DeepgramListen
from tests.support.services.described import DescribedDeepgram
from tests.support.services.elevenlabs import ElevenLabsScribe
from tests.support.services.gemini import GeminiContent
from tests.support.services.gemini_live import GeminiLiveSessions
from tests.support.services.gladia import GladiaJobs
from tests.support.services.google import GoogleRecognize
from tests.support.services.openai import Groq, Mistral, OpenAICompletions, OpenAITranscriptions
from tests.support.services.openai_speech import (
    OpenAIRealtimeSessions,
    OpenAISpeech,
    OpenAISpokenChat,
)
from tests.support.services.revai import RevAIJobs
from tests.support.services.soniox import SonioxJobs
from tests.support.services.speechmatics import SpeechmaticsJobs

__all__ = [
    "COPIES",
    "FAULTS",
    "KEY",
    "ROUTES",
    "SERVICES",
    "SPEAKERS",
    "Answer",
    "AnthropicMessages",
    "Asked",
    "AssemblyAIJobs",
    "DeepgramListen",
    "ElevenLabsScribe",
    "GeminiContent",
    "OpenAICompletions",
    "OpenAITranscriptions",
    "Raw",
    "Service",
    "at_random",
    "in_process",
]

SERVICES = {
    service.provider: service
    for service in (
        OpenAITranscriptions,
        OpenAICompletions,
        DeepgramListen,
        AssemblyAIJobs,
        SpeechmaticsJobs,
        SonioxJobs,
        GladiaJobs,
        RevAIJobs,
        DescribedDeepgram,
        ElevenLabsScribe,
        AzureFastTranscription,
        GoogleRecognize,
        AmazonStreams,
        GeminiContent,
        AnthropicMessages,
    )
}
SPEAKERS = {
    "openai-aloud": OpenAISpokenChat,
    "openai-realtime": OpenAIRealtimeSessions,
    "openai-tts": OpenAISpeech,
    "gemini-live": GeminiLiveSessions,
}
COPIES = {
    service.provider: service
    for service in (AzureOpenAITranscriptions, AzureOpenAICompletions, Groq, Mistral)
}
"""OpenAI's endpoints at another address. Their replies are read by the code that reads OpenAI's."""
ROUTES = SERVICES | COPIES | SPEAKERS


@contextmanager
def in_process(provider, **options):
    """Serve from another process, and yield its variables. `options` must be JSON values.

    `GET /counts` on the server's host gives its counters.
    """
    command = [sys.executable, "-m", "tests.support.services", provider, json.dumps(options)]
    root = Path(__file__).resolve().parents[3]
    with subprocess.Popen(
        command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        yield json.loads(child.stdout.readline())
