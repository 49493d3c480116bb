"""Asking a model to write questions about a transcript, and checking what it wrote."""

import re
from dataclasses import dataclass
from typing import Any

from earmark.suites.authoring.windows import TranscriptWindow
from earmark.text.normalize import Normalizer
from earmark.text.replies.outcome import visible
from earmark.text.replies.structured import read_json

KINDS = ("fact", "inference", "cross-turn")
LONGEST_ANSWER = 12

_WRITE = """\
Write {count} questions that test whether a listener followed the recording transcribed below.
The listener will hear the audio, and will see neither the transcript nor any speaker labels.

Mix these kinds:
- "fact": something that one turn states.
- "inference": something that takes a step of reasoning, such as which option was settled on.
- "cross-turn": something that needs two or more turns.

Each answer is a few words copied from the transcript, is the only right one, and cannot be \
guessed without listening. Ask nothing that yes or no would answer, and keep the answer out of \
the question. As evidence, quote word for word the passages that prove the answer. Write in the \
language of the transcript. Write fewer questions if there is too little to ask about.

Reply with JSON alone:
[{{"kind": "...", "question": "...", "answer": "...", "evidence": ["..."]}}]

<transcript>
{script}
</transcript>"""

_CHECK = """\
Answer the question from the transcript, in as few of its words as you can. \
If the transcript does not settle it, reply: unknown

<transcript>
{script}
</transcript>

Question: {question}"""

_ARTICLES = frozenset({"a", "an", "the"})
_NORMALIZER = Normalizer()


@dataclass(frozen=True, slots=True)
class DraftQuestion:
    """A question as the model wrote it."""

    window: TranscriptWindow
    question: str
    answer: str
    evidence: list[str]
    kind: str

    def fault(self) -> str | None:
        """Why the question cannot be used, as far as its words show."""
        answer, question = self._words(self.answer), self._words(self.question)
        quotes = [self._words(quote) for quote in self.evidence]
        transcript = f" {' '.join(self._words(self.window.text))} "
        faults = {
            "the question, answer or evidence is missing": not (answer and question and quotes),
            "the evidence is not in the transcript": not all(
                quote and f" {' '.join(quote)} " in transcript for quote in quotes
            ),
            "the answer is yes or no": answer in (["yes"], ["no"]),
            "the answer is not in the evidence": not set(answer) <= set().union(*quotes),
            "the question gives the answer away": set(answer) <= set(question),
            "the answer is too long": len(answer) > LONGEST_ANSWER,
            "it names a speaker label, which no listener sees": bool(
                re.search(r"(?i)\bspeaker \d", self.question)
            ),
        }
        return next((cause for cause, found in faults.items() if found), None)

    @property
    def check_prompt(self) -> str:
        """Asks the question afresh, without its answer."""
        return _CHECK.format(script=self.window.script, question=self.question)

    def confirmed_by(self, reply: str) -> bool:
        """Whether one answer holds the other, apart from the words that the question supplies."""
        given = set(self._words(self.question))
        ours, theirs = (set(self._words(text)) - given for text in (self.answer, visible(reply)))
        if ours <= theirs:
            return len(theirs) <= len(ours) + LONGEST_ANSWER
        return theirs < ours and 2 * len(theirs) >= len(ours)

    @property
    def gist(self) -> tuple[str, ...]:
        """Equal for two wordings that differ only in case and punctuation."""
        return (self.window.id, *self._words(self.question))

    def _words(self, text: str) -> list[str]:
        return [w for w in _NORMALIZER.tokens(text, self.window.language) if w not in _ARTICLES]


def write_prompt(window: TranscriptWindow, count: int) -> str:
    return _WRITE.format(count=count, script=window.script)


def read_drafts(reply: str, window: TranscriptWindow) -> list[DraftQuestion]:
    """The questions in a reply: a list, one object, or a list wrapped in an object."""
    found = read_json(reply)
    if isinstance(found, dict):
        found = [found] if "question" in found else next(iter(found.values()), None)
    items = [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []
    return [_draft(item, window) for item in items]


def _draft(item: dict[str, Any], window: TranscriptWindow) -> DraftQuestion:
    evidence = item.get("evidence")
    quotes = [_text(quote) for quote in (evidence if isinstance(evidence, list) else [evidence])]
    return DraftQuestion(
        window,
        _text(item.get("question")),
        _text(item.get("answer")),
        [re.sub(r"(?m)^Speaker \d+: ", "", quote) for quote in quotes if quote],
        kind if (kind := _text(item.get("kind")).lower()) in KINDS else "other",
    )


def _text(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""
