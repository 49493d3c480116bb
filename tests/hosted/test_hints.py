"""What every service is told of a clip, and what is kept of its answer."""

import json
import random
from typing import NamedTuple

import pytest

from tests.support.services import SERVICES, Raw
from tests.support.services.client import ask, attempts, make, question
from tests.support.services.gemini import TRANSCRIBER
from tests.support.services.openai import (
    GroqTranscriptions,
    MistralTranscriptions,
    VLLMTranscriptions,
)


class Case(NamedTuple):
    service: type
    model: str | None = None
    dialect: str | None = None

    def start(self, serve):
        server = serve(self.service)
        return server, make(
            server, self.model, **({"dialect": self.dialect} if self.dialect else {})
        )


CASES = {name: Case(service) for name, service in SERVICES.items()} | {
    "universal-2": Case(SERVICES["assemblyai"], "universal-2"),
    "nova-2": Case(SERVICES["deepgram"], "nova-2"),
    "nova": Case(SERVICES["deepgram"], "nova"),
    "nova-phonecall": Case(SERVICES["deepgram"], "nova-phonecall"),
    "meeting": Case(SERVICES["deepgram"], "meeting"),
    "whisper-1": Case(SERVICES["openai-stt"], "whisper-1"),
    "groq": Case(GroqTranscriptions),
    "mistral": Case(MistralTranscriptions, dialect="mistral"),
    "vllm whisper": Case(VLLMTranscriptions, dialect="vllm"),
    "vllm funasr": Case(VLLMTranscriptions, VLLMTranscriptions.models[1], "vllm"),
    "vllm qwen": Case(VLLMTranscriptions, VLLMTranscriptions.models[2], "vllm"),
    "gemini transcriber": Case(SERVICES["gemini"], TRANSCRIBER),
}
CHATS = ("openai", "gemini", "anthropic")
transcribers = pytest.mark.parametrize(
    "name", [name for name in CASES if name not in (*CHATS, "amazon")]
)
"""Amazon takes no terms in a request."""

AWKWARD = ("Zoë", "sort code", "Smith, Jones", "<b>", "10:30", "a b c d e f g", "x" * 51, "東京")
NO_DIGITS = str.maketrans("0123456789", "abcdefghij")  # Rev AI takes none.
MANY = tuple(f"term{number}".translate(NO_DIGITS) for number in range(1200))
WORDY = tuple(f"Blue Lake Park Road West Gate {chr(65 + number)}" for number in range(26))
LISTS = {
    "awkward": AWKWARD,
    "many": MANY,
    "many phrases": (*(f"{term} a b c d e" for term in MANY[:190]), "Zoë"),
    "wordy": (*WORDY, *(f"{term}x" for term in WORDY), "Zoë"),
}


@transcribers
@pytest.mark.parametrize("terms", LISTS.values(), ids=list(LISTS))
def test_no_key_term_breaks_a_rule_and_their_order_does_not_choose_them(serve, name, terms):
    server, system = CASES[name].start(serve)
    shuffled = tuple(random.Random(0).sample(terms, len(terms)))
    replies = attempts(system, *(question(system, keywords=order) for order in (terms, shuffled)))
    assert [getattr(reply, "text", reply) for reply in replies] == ["hello world"] * 2
    first, second = (set(asked.keywords) for asked in server.asked)
    assert first == second
    assert first & {"Zoë", "Zoe", MANY[0]}


@transcribers
def test_a_list_within_the_rules_arrives_as_it_was_given(serve, name):
    server, system = CASES[name].start(serve)
    terms = ("Zoë", "Kubernetes", "ACME", *MANY[:20])
    ask(system, question(system, keywords=terms, language="de"))
    assert server.asked[0].keywords == list(terms)


@pytest.mark.parametrize("name", [name for name in CASES if name != "anthropic"])
@pytest.mark.parametrize("tag", ["no", "nb-NO", "nn"])
def test_norwegian_is_named_in_a_form_that_the_service_takes(serve, name, tag):
    server, system = CASES[name].start(serve)
    ask(system, question(system, language=tag))
    [asked] = server.asked
    if name in CHATS:
        assert "Norwegian" in asked.prompt
    elif tag == "nn" and name in ("assemblyai", "universal-2", "gladia", "groq", "vllm whisper"):
        assert asked.language == "nn"
    else:
        forms = {"gemini transcriber": "nb-NO", "azure": "nb-NO"}
        assert asked.language == (forms | {"google": "no-NO", "amazon": "no-NO"}).get(name, "no")


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("timed", [False, True])
def test_the_services_own_body_is_kept(serve, name, timed):
    server, system = CASES[name].start(serve)
    server.answer = "unmistakable"
    reply = ask(system, question(system, timed=timed))
    assert reply.text == "unmistakable"
    assert isinstance(reply.body, dict | list)
    assert "unmistakable" in json.dumps(reply.body)


def test_the_body_of_a_blocked_prompt_is_kept(serve):
    body = {"error": {"code": "content_filter"}}
    assert ask(make(serve(SERVICES["openai"], faults=[Raw(400, body)]))).body == body
