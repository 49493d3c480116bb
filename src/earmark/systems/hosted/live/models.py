"""Which of a provider's models take a stream. This imports none of the services."""

import re
from typing import NamedTuple


class Route(NamedTuple):
    """A streaming service. Each pattern is searched for in a model's name."""

    place: str
    only: str
    """The models that take no whole clip."""
    both: str = "$^"
    """The models that take either."""

    @property
    def entry_point(self) -> str:
        return f"{__package__}.{self.place}"


_OPENAI = "openai:OpenAILive"
_ONLY_LIVE_AT_OPENAI = "^gpt-(live-transcribe|realtime-whisper)"
# A provider's last route is the one for a model that the user says can stream.
_ROUTES = {
    "deepgram": (
        Route("flux:Flux", "^flux"),
        Route("deepgram:DeepgramLive", "$^", "^(?!whisper)"),
    ),
    "assemblyai": (
        Route("assemblyai:AssemblyAILive", r"streaming|realtime|\brt\b", r"^u3-|^universal-3-\d"),
    ),
    "elevenlabs": (Route("elevenlabs:ElevenLabsLive", "realtime|live"),),
    "openai-stt": (Route(_OPENAI, _ONLY_LIVE_AT_OPENAI, "^gpt-.*transcribe(?!-diarize)"),),
    "openai-realtime": (Route(_OPENAI, f"{_ONLY_LIVE_AT_OPENAI}|transcribe|^whisper"),),
    "soniox": (Route("soniox:SonioxLive", r"\brt\b"),),
    "speechmatics": (Route("speechmatics:SpeechmaticsLive", "$^", "^(enhanced|standard|melia)"),),
}


def has_streams(provider: str) -> bool:
    return provider in _ROUTES


def streaming_route(provider: str, model: str, live: bool, chosen: bool | None) -> str | None:
    """The entry point of the service that streams this model, or None if it is sent whole clips.

    `live` says that the run is, and `chosen` is the user's `streaming` setting.
    """
    routes = () if chosen is False else _ROUTES.get(provider, ())
    for route in routes:
        if re.search(route.only, model) or (live and re.search(route.both, model)):
            return route.entry_point
    return routes[-1].entry_point if routes and live and chosen else None
