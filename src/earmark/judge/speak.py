"""Answering a prompt aloud, as a task. Its figures are the assistants' own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from earmark.audio.analysis.pauses import sound_spans
from earmark.audio.files import BytesClip
from earmark.data.sample import Sample
from earmark.errors import EmptyClipError, InputError, UnreadableAudioError
from earmark.hashing import digest
from earmark.judge.fusion import DIMENSIONS, question_key
from earmark.stats.metric import Metric, quantile, ratio
from earmark.systems.base import Message, Reply, Request
from earmark.tasks.base import Score, Task
from earmark.tasks.outcomes import outcome_of
from earmark.tasks.prompts import as_text

WIN_RATES = {question_key("win_rate", question): question for question in ("overall", *DIMENSIONS)}
"""Each win rate's key, and the question that it is about."""


@dataclass
class Speak(Task):
    """Asks for a spoken reply, and scores whether and when it sounds.

    The counts behind the win rates come from a judge's verdicts, so the report fills them in.
    """

    kind: ClassVar[str] = "speak"
    spoken: ClassVar[bool] = True
    headline_metrics: ClassVar[int] = len(WIN_RATES)
    metric_names: ClassVar[Mapping[str, str]] = {
        question_key("win_rate", name): name.replace("_", " ") for name in DIMENSIONS
    }

    target: str = "prompt_hash"
    recital: bool = False
    """The prompts are texts to read aloud, since a voice is among the assistants."""
    judging: dict[str, str] = field(default_factory=dict)
    """The judge and its settings, without which two win rates cannot be compared."""

    def prepare(self, samples: Sequence[Sample]) -> None:
        if not all("recorded" in sample.fields for sample in samples):
            raise InputError("Spoken replies are made and scored by `earmark judge --assistant`.")

    @property
    def columns(self) -> tuple[str, ...]:
        points = (f"{question}_points" for question in WIN_RATES.values())
        return (*points, "pairs", "acceptable", "rated", "first_sound", "sounded")

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (
            *(ratio(name, f"{q}_points", "pairs", "higher") for name, q in WIN_RATES.items()),
            ratio("acceptable", "acceptable", "rated", "higher"),
            quantile("first_sound_p50", "first_sound", "sounded", 0.5, "lower"),
            quantile("first_sound_p95", "first_sound", "sounded", 0.95, "lower"),
        )

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        # Beside a spoken prompt the text is not shown: it may name the tone that is under test.
        parts = sample.clips or (sample.fields["prompt_text"] or "",)
        return Request(
            (Message("user", parts),),
            instructions=as_text(sample.fields.get("instructions") or "").strip() or None,
            language=sample.language,
            row=sample.fields,
            speech=True,
        )

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        (reply,) = replies
        declined = reply.finish in ("refusal", "blocked")
        try:
            silence = leading_silence(reply)
        except UnreadableAudioError:
            return Score("refusal" if declined else "unparsed", {})
        if silence is None:
            return Score("refusal" if declined else "empty", {})
        arrived = reply.latency if reply.first_sound is None else reply.first_sound
        # A listener also waits through the silence that the audio starts with.
        heard = None if arrived is None else arrived + silence
        counts = {} if heard is None else {"first_sound": heard, "sounded": 1.0}
        parsed = {"leading_silence": round(silence, 3), "time_to_first_sound": heard}
        return Score(outcome_of(reply, parsed=True), counts, parsed)

    def truth(self, sample: Sample) -> Any:
        return None

    def signature(self) -> dict[str, str]:
        return self.judging


def judge_signature(judge: str, task: Task) -> dict[str, str]:
    """The signature of the win rates that this judge gives under a pairwise task's settings."""
    rubric = {"rubric": digest(task.prompt)[:8]} if task.prompt else {}
    protocol = {"judge_protocol": task.protocol} if task.protocol != "default" else {}
    return {"judge": judge, **task.signature(), **rubric, **protocol}


def leading_silence(reply: Reply) -> float | None:
    """The seconds before a reply's audio sounds, or None if it never does.

    Raises `UnreadableAudioError` for bytes that are no audio.
    """
    clip = BytesClip(reply.audio or b"", "a spoken reply")
    try:
        spans = sound_spans(clip.load()) if reply.audio else []
    except EmptyClipError:
        return None
    return spans[0][0] if spans else None
