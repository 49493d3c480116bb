"""Deepgram's stand-in, reached with no code of Deepgram's: through a table in earmark.toml."""

import os

from tests.support.services.deepgram import DeepgramListen

BEST = "results.channels[0].alternatives[0]"


def table(base, variable="DESCRIBED_API_KEY"):
    return {
        "url": f"{base.rstrip('/')}/v1/listen",
        "headers": {"Authorization": f"Token ${{{variable}}}"} if variable else {},
        "query": {
            "model": "{model}",
            "language": "{language}",
            "keyterm": "{terms}",
            "diarize": "{speakers}",
        },
        "text": f"{BEST}.transcript",
        "words": f"{BEST}.words",
        "price": {"per_hour": 0.258},
    }


class DescribedDeepgram(DeepgramListen):
    """A table has no rules on key terms, so only the length of a URL limits them here."""

    provider = "http"
    key_variable, base_variable = "DESCRIBED_API_KEY", "DESCRIBED_BASE_URL"
    most_tokens = 10**6

    @property
    def settings(self):
        return table(self.url, self.key and self.key_variable)

    @classmethod
    def configured(cls, server, base_url=None, api_key_env=None, **settings):
        """As for a vendor, only its usual address and a server that has a key want one."""
        base = base_url or os.environ.get(cls.base_variable)
        keyed = getattr(server, "key", not base) or cls.key_variable in os.environ
        return (
            table(base or "https://asr.invalid", api_key_env or (keyed and cls.key_variable))
            | settings
        )
