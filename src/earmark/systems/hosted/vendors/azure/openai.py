"""OpenAI's models, deployed on Azure."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote

from earmark.systems.hosted.base import NOWHERE
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.hosted.vendors.azure.entra import AzureResource
from earmark.systems.hosted.vendors.openai.base import OpenAICompatible
from earmark.systems.hosted.vendors.openai.chat import OpenAIChat
from earmark.systems.hosted.vendors.openai.stt import OpenAITranscriber

_TOKEN = "AZURE_OPENAI_AD_TOKEN"
_VERSION = "2025-04-01-preview"


@dataclass(eq=False, repr=False, kw_only=True)
class _Deployment(AzureResource, OpenAICompatible):
    """The model's name decides the dialect and the price. The deployment's is in the address."""

    key_variables = ("AZURE_OPENAI_API_KEY", _TOKEN)
    base_variable = "AZURE_OPENAI_ENDPOINT"
    default_base = NOWHERE
    address_advice = "Set AZURE_OPENAI_ENDPOINT to your resource's endpoint."
    own_maker = "azure-openai"

    deployment: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        # Azure's portal shows the endpoint with a deployment's whole path.
        path = re.sub("/openai(/.*)?$", "", self.endpoint.url.removeprefix(self.endpoint.origin))
        name = quote(self.deployment or self.model, safe="")
        self.endpoint.url = f"{self.endpoint.origin}{path}/openai/deployments/{name}"
        if "api-version" not in dict(self.endpoint.query):
            version = os.environ.get("OPENAI_API_VERSION", "").strip() or _VERSION
            self.endpoint.query.append(("api-version", version))

    def headers(self, key: str) -> Mapping[str, str]:
        if key == os.environ.get(_TOKEN, "").strip():
            return super().headers(key)
        return {"api-key": key} if key else {}

    def hopeless(self, failure: FailedResponse) -> bool:
        return failure.says("DeploymentNotFound") or super().hopeless(failure)

    def describe(self, failure: FailedResponse) -> str:
        advice = " If its deployment has another name, set `deployment` in earmark.toml."
        return super().describe(failure) + advice * failure.says("DeploymentNotFound")


@dataclass(eq=False, repr=False, kw_only=True)
class AzureOpenAITranscriber(_Deployment, OpenAITranscriber):
    provider = "azure-openai-stt"
    summary = "OpenAI's transcribers on Azure"
    example = "azure-openai-stt:gpt-transcribe"


@dataclass(eq=False, repr=False, kw_only=True)
class AzureOpenAIChat(_Deployment, OpenAIChat):
    provider = "azure-openai"
    summary = "OpenAI's chat models on Azure, with audio or text"
    example = "azure-openai:gpt-audio-1.5"

    max_tokens: int = OpenAIChat.max_tokens

    def _usual_dialect(self) -> str:
        return "openai"
