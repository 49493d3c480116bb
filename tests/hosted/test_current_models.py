"""The docs, the help and the providers' examples name only models that are current and priced."""

import re
from datetime import timedelta

from earmark.systems.hosted.prices import end_warning, list_price, table_date
from tests.support import ROOT
from tests.support.manual import PAGES
from tests.support.services import COPIES, SERVICES

# OpenAI ends all its speech models, so `openai-tts` has no current one to name.
# The model after `http:` is whatever a user's own service calls it.
PROVIDERS = sorted({*SERVICES, *COPIES, "openai-realtime", "gemini-live"} - {"http"})
UNPRICED = {
    "deepgram:flux-general-en",
    "gladia:solaria-1",
    "revai:machine",
    "speechmatics:enhanced",
}
"""The source of the price table lacks these, so earmark says that their cost is unknown."""
SPEC = re.compile(rf"(?<![\w-])({'|'.join(PROVIDERS)}):([a-z][\w.-]*\w)")
MAKERS = {
    "openai-stt": ("openai", "groq", "mistral"),
    "azure-openai-stt": ["azure-openai"],
    "openai-realtime": ["openai"],
    "gemini-live": ["gemini"],
}


def named():
    """Each hosted model that a user can read of, with the file that names it."""
    source = (path for path in (ROOT / "src").rglob("*") if path.suffix in (".py", ".md", ".toml"))
    for path in (*PAGES, *source):
        text = path.read_text(encoding="utf-8")
        for provider, model in SPEC.findall(text):
            yield path.name, provider, model


def is_current(provider, model):
    """For three months after the table was made, it has no end, and a price unless `UNPRICED`."""
    day = table_date() + timedelta(days=90)
    for maker in MAKERS.get(provider, [provider]):
        priced = bool(list_price(maker, model, day) or list_price(f"{maker}-live", model, day))
        if priced != (f"{provider}:{model}" in UNPRICED) and not end_warning(maker, model, day):
            return True
    return False


def test_every_model_that_is_named_is_current_and_priced():
    found = set(named())
    assert {provider for _, provider, _ in found} == set(PROVIDERS)
    assert sorted(entry for entry in found if not is_current(*entry[1:])) == []
