"""Stretches of a meeting or a call, long enough to ask questions about."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from earmark.audio.clip import Clip
from earmark.audio.effects.recipes import Joined
from earmark.audio.files import FileClip
from earmark.data.sample import Sample
from earmark.data.samples import find_column
from earmark.text.normalize import Normalizer

GROUPS = (
    "meeting_id",
    "call_id",
    "conversation_id",
    "dialogue_id",
    "meeting",
    "call",
    "conversation",
)
ORDERS = ("start", "begin_time", "start_time", "turn")
PAUSE = 0.3
"""Seconds between utterances that are joined."""


@dataclass(frozen=True, slots=True)
class TranscriptWindow:
    """Utterances in the order that they were spoken."""

    id: str
    conversation: str
    utterances: Sequence[Sample]

    @property
    def language(self) -> str | None:
        return self.utterances[0].language

    @property
    def text(self) -> str:
        return "\n".join(map(_said, self.utterances))

    @property
    def script(self) -> str:
        """The text, with a number for each voice where the speakers are known."""
        speakers = [str(sample.fields.get("speaker") or "") for sample in self.utterances]
        voices = list(dict.fromkeys(speakers))
        if not all(voices) or len(voices) == 1:
            return self.text
        return "\n".join(
            f"Speaker {voices.index(speaker) + 1}: {_said(sample)}"
            for speaker, sample in zip(speakers, self.utterances, strict=True)
        )

    @property
    def clip(self) -> Clip:
        """One span where the utterances are spans of one file, and else they are joined."""
        clips = [clip for sample in self.utterances for clip in sample.clips]
        if len(clips) == 1:
            return clips[0]
        spans = [clip for clip in clips if isinstance(clip, FileClip) and clip.end is not None]
        if len(spans) < len(clips) or len({span.path for span in spans}) > 1:
            return Joined(clips, PAUSE)
        start, end = min(s.start or 0 for s in spans), max(s.end or 0 for s in spans)
        if end - start > 3 * sum((span.end or 0) - (span.start or 0) for span in spans):
            return Joined(clips, PAUSE)  # Most of the span would be audio that has no transcript.
        channel = spans[0].channel if len({span.channel for span in spans}) == 1 else None
        return FileClip(spans[0].path, start, end, channel)


def windows(
    samples: Sequence[Sample], words: int, group: str | None = None
) -> list[TranscriptWindow]:
    """Cut each conversation between utterances, about every `words` words. Reads no audio."""
    group = find_column(samples, group) if group else _shared(samples, GROUPS)
    conversations = defaultdict(list)
    for sample in samples:
        if not sample.clips:
            raise sample.fault("it has no audio for the questions to be about.")
        if _said(sample):
            conversations[_conversation(sample, group)].append(sample)
    return [
        TranscriptWindow(f"{name}/{number}", name, stretch)
        for name, utterances in conversations.items()
        for number, stretch in enumerate(_cut(_in_order(utterances), words), 1)
    ]


def _said(sample: Sample) -> str:
    return " ".join(str(sample.fields.get("text") or "").split())


def _shared(samples: Sequence[Sample], names: Sequence[str]) -> str | None:
    """The first of the columns that every sample fills."""
    return next((n for n in names if all(s.fields.get(n) not in (None, "") for s in samples)), None)


def _conversation(sample: Sample, group: str | None) -> str:
    if group and sample.fields.get(group) not in (None, ""):
        return str(sample.fields[group])
    clip = sample.clips[0]
    if isinstance(clip, FileClip) and clip.end is not None:
        return str(sample.fields.get("audio") or clip.path)
    return sample.id


def _in_order(utterances: list[Sample]) -> list[Sample]:
    name = _shared(utterances, ORDERS)

    def moment(sample: Sample) -> float:
        try:
            return float(sample.fields[name or ""])
        except (TypeError, ValueError):
            raise sample.fault(f"its {name} is not a number.") from None

    return sorted(utterances, key=moment) if name else utterances


def _cut(utterances: list[Sample], words: int) -> list[list[Sample]]:
    normalizer = Normalizer()
    stretches: list[list[Sample]] = []
    filled = words
    for sample in utterances:
        if filled >= words:
            stretches.append([])
            filled = 0
        stretches[-1].append(sample)
        filled += len(normalizer.tokens(_said(sample), sample.language))
    if len(stretches) > 1 and filled < words / 3:  # Too little to ask about on its own.
        stretches[-2:] = [stretches[-2] + stretches[-1]]
    return stretches
