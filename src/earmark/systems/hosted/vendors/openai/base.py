"""What OpenAI's endpoints share, with the servers that copy them."""

from dataclasses import dataclass, field
from typing import ClassVar

from earmark.errors import InputError, suggest
from earmark.systems.hosted.base import Hosted, check_positive
from earmark.systems.hosted.prices import Price, list_price
from earmark.systems.hosted.transport.failure import FailedResponse

_MAKERS = {"api.openai.com": "openai", "api.groq.com": "groq", "api.mistral.ai": "mistral"}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NO_MONEY = (
    "insufficient_quota|credit_balance_exhausted|billing_not_active|spend_limit_exceeded"
    "|organization_usage_limit_exceeded"
)
_NO_MODEL = "model_not_found|model_decommissioned|invalid_model|invalid model"


@dataclass(eq=False, repr=False, kw_only=True)
class OpenAICompatible(Hosted):
    key_variables: ClassVar[tuple[str, ...]] = ("OPENAI_API_KEY",)
    base_variable = "OPENAI_BASE_URL"
    default_base = "https://api.openai.com/v1"
    dialects: ClassVar[tuple[str, ...]] = ()
    own_maker: ClassVar[str | None] = None
    """Who runs the endpoint, wherever it is, for a provider that has that maker's name."""

    dialect: str | None = None
    max_seconds: float | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive("max_seconds", self.max_seconds)
        if self.dialect is not None and self.dialect not in self.dialects:
            advice = suggest(str(self.dialect), self.dialects)
            raise InputError(f"Unknown dialect {self.dialect!r}. {advice}")

    @property
    def maker(self) -> str | None:
        """Who runs the endpoint, if it is a service that we know."""
        by_host = (maker for host, maker in _MAKERS.items() if self.endpoint.within(host))
        return self.own_maker or next(by_host, None)

    @property
    def seller(self) -> str | None:
        """Whose list prices and announced ends apply."""
        # OPENAI_BASE_URL is taken for a gateway to OpenAI. A `base_url` is some other server,
        # which may answer to OpenAI's model names, but not at its prices.
        return self.maker or ("openai" if self.price == "list" or not self.base_url else None)

    def spelled(self, voice: str) -> str | dict[str, str]:
        """A voice as a request names it. OpenAI takes a custom voice by its id, in a table."""
        return {"id": voice} if voice.startswith("voice_") and self.seller == "openai" else voice

    def variables(self) -> tuple[str, ...]:
        if self.api_key_env or self.own_maker:
            return super().variables()
        own = (f"{self.maker.upper()}_API_KEY",) if self.maker else ()
        # OPENAI_API_KEY goes with OPENAI_BASE_URL. It is not for other hosts that a file names.
        paired = not self.base_url or self.endpoint.host in _LOOPBACK
        return own + self.key_variables if paired and self.maker != "openai" else own

    def needs_key(self) -> bool:
        return super().needs_key() if self.own_maker else self.maker is not None

    def listed(self) -> Price | None:
        return list_price(self.seller, self.model) if self.seller else None

    def hopeless(self, failure: FailedResponse) -> bool:
        # llama.cpp answers 501 when its model takes no audio.
        return failure.status == 501 or failure.says(f"{_NO_MONEY}|{_NO_MODEL}|invalid_api_key")
