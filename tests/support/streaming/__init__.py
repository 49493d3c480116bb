"""Local servers that speak each live service's protocol, and that really listen to the audio.

    server = DeepgramStream(delay=0.15).point(monkeypatch)
    use_virtual_time(monkeypatch, server.start)
    earmark.run(tones.manifest([tones.PLAIN] * 4), server.spec, live=True)

`StreamService` describes the options.
"""

from tests.support.streaming.assemblyai import AssemblyAIStream
from tests.support.streaming.deepgram import DeepgramStream, FluxStream
from tests.support.streaming.elevenlabs import ElevenLabsStream
from tests.support.streaming.openai import OpenAICommits, OpenAIStream
from tests.support.streaming.soniox import SonioxStream
from tests.support.streaming.speechmatics import SpeechmaticsStream

STREAMS = {
    "deepgram": DeepgramStream,
    "flux": FluxStream,
    "assemblyai": AssemblyAIStream,
    "openai": OpenAICommits,
    "openai-live": OpenAIStream,
    "elevenlabs": ElevenLabsStream,
    "soniox": SonioxStream,
    "speechmatics": SpeechmaticsStream,
}
