"""Makers whose transcription endpoint is a copy of OpenAI's."""

from collections.abc import Mapping
from typing import Any, ClassVar

from earmark.systems.hosted.vendors.openai.stt import OpenAITranscriber


class _CompatibleTranscriber(OpenAITranscriber):
    prefix: ClassVar[str]
    """The end of the base URL, which the maker's own SDK leaves out of its setting."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.endpoint.url.endswith("/v1"):
            self.endpoint.url += self.prefix
        self.shown_as = f"{self.provider}:{self.model}"

    def identity(self) -> Mapping[str, Any]:
        """That of `openai-stt` at the same address, so that neither buys the other's replies."""
        return {**super().identity(), "provider": OpenAITranscriber.provider}


class Groq(_CompatibleTranscriber):
    provider = own_maker = "groq"
    summary = "Whisper at Groq"
    example = "groq:whisper-large-v3-turbo"
    key_variables = ("GROQ_API_KEY",)
    base_variable = "GROQ_BASE_URL"
    default_base = "https://api.groq.com/openai/v1"
    prefix = "/openai/v1"


class Mistral(_CompatibleTranscriber):
    provider = own_maker = "mistral"
    summary = "Mistral's Voxtral transcription"
    example = "mistral:voxtral-mini-transcribe-latest"
    key_variables = ("MISTRAL_API_KEY",)
    base_variable = "MISTRAL_BASE_URL"
    default_base = "https://api.mistral.ai/v1"
    prefix = "/v1"
