"""A judge for small models: one short question for each dimension, with two options."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from earmark.judge import differences
from earmark.judge.blueprint import Blueprint, measure_pair
from earmark.judge.differences import Fields
from earmark.judge.rubric import quoted
from earmark.systems.base import AnySystem, Call, Composite, Message, Reply, Request, gather_replies
from earmark.text.normalize import Normalizer
from earmark.text.replies.choice import read_choice

SHORT_NOTE = (
    "A short judge puts its own questions, and averages each over both orders. So it is always "
    "consistent and has no position bias, however well it judges. It never says both_bad."
)
_CHOICES = ("Option A", "Option B")
_MARGIN = 0.02
"""An averaged probability within this of a half is a tie."""

Wording = Callable[[Fields, Fields, Fields], str]
"""Takes the blueprints of the prompt, reply A and reply B."""


def _content(prompt: Fields, a: Fields, b: Fields) -> str:
    options = _options(quoted(a["transcript"]), quoted(b["transcript"]))
    return f"{options}\nWhich option matches the request {quoted(prompt['transcript'])}"


def _voice_quality(_: Fields, a: Fields, b: Fields) -> str:
    options = _options(_listed(differences.sound(a, b)), _listed(differences.sound(b, a)))
    return f"Which recording is better to listen to?\n{options}"


def _paralinguistics(prompt: Fields, a: Fields, b: Fields) -> str:
    options = _options(_listed(differences.manner(a, b)), _listed(differences.manner(b, a)))
    told = quoted(prompt["transcript"])
    return f"An actor is told: {told} Which way of speaking is right?\n{options}"


def _options(*texts: str) -> str:
    return "\n".join(f"{choice}: {text}" for choice, text in zip(_CHOICES, texts, strict=True))


def _listed(words: Sequence[str]) -> str:
    return ", ".join(words) or "nothing stands out"


_WORDINGS: dict[str, Wording] = {
    "content": _content,
    "voice_quality": _voice_quality,
    "paralinguistics": _paralinguistics,
}


class ShortJudge(Composite):
    """Asks each question in both orders, and averages the two options' probabilities.

    A small model leans so far to one option that its bare answer says little. A system that gives
    no probabilities counts as sure of its answer, and so picks a winner only by picking it twice.
    """

    def __init__(self, chat: AnySystem, replies: Blueprint) -> None:
        self.chat = chat
        self.replies = replies
        self.prompt = replies.only(["transcript"])

    @property
    def parts(self) -> tuple[AnySystem, ...]:
        return (self.replies, self.prompt, self.chat)

    async def compose(self, request: Request, call: Call) -> Reply:
        *spoken, first, second = await measure_pair(request, self.prompt, self.replies, call)
        prompt = spoken[0] if spoken else {"transcript": request.row["prompt_text"]}
        if _same_words(first, second, request.language):
            second["transcript"] = first["transcript"]

        # Where nothing differs, the two orders are one question, and there is nothing to ask.
        questions = {
            name: orders
            for name, word in _WORDINGS.items()
            if len(set(orders := (word(prompt, first, second), word(prompt, second, first)))) > 1
        }
        texts = [text for orders in questions.values() for text in orders]
        answers = await gather_replies(call(self.chat, _asking(text, request)) for text in texts)
        shares = {}
        for text, answer in zip(texts, answers, strict=True):
            if (share := _share_of_a(answer)) is None:
                return replace(answer, text=f"It picked neither A nor B: {quoted(answer.text)}")
            shares[text] = share
        # Written as a difference, so that the other order gives exactly its negative.
        leads = {name: (shares[ab] - shares[ba]) / 2 for name, (ab, ba) in questions.items()}
        weighed = all(answer.probabilities for answer in answers)
        verdict = {"reason": _reason(leads, first, second, weighed)}
        verdict |= {name: _label(leads.get(name, 0)) for name in _WORDINGS}
        return Reply(json.dumps(verdict), model=answers[0].model if answers else None)


def _asking(question: str, pair: Request) -> Request:
    messages = (Message("user", (question,)),)
    return Request(messages, choices=_CHOICES, weigh=True, repeat=pair.repeat)


def _same_words(first: Fields, second: Fields, language: str | None) -> bool:
    one, other = Normalizer().pair(first["transcript"], second["transcript"], language)
    return one == other


def _share_of_a(reply: Reply) -> float | None:
    if reply.probabilities and reply.probabilities.keys() == set(_CHOICES):
        return reply.probabilities[_CHOICES[0]]
    index = read_choice(reply.text, [None, None])
    return None if index is None else 1.0 - index


def _label(lead: float) -> str:
    return "both_good" if abs(lead) <= _MARGIN else "1" if lead > 0 else "2"


def _reason(leads: dict[str, float], first: Fields, second: Fields, weighed: bool) -> str:
    words = [*differences.sound(first, second), *differences.manner(first, second)]
    chances = [f"{0.5 + lead:.0%} in {name.replace('_', ' ')}" for name, lead in leads.items()]
    if not chances:
        return "The words are the same, and no measured difference stands out."
    measured = f"Beside reply 2, reply 1 is measured as: {_listed(words)}. " if words else ""
    basis = "The model gave no probabilities. Its share of picks for reply 1"
    if weighed:
        basis = "The model's probability that reply 1 is better"
    return f"{measured}{basis}: {', '.join(chances)}."
