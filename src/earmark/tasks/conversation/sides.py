"""Reads a reference or a reply into what the metrics need: turns, and normalised words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from earmark.systems.base import Reply
from earmark.tasks.conversation.metrics import SPEAKERS, TIMES, WORD_TIMES, WORDS
from earmark.tasks.conversation.turns import Turns
from earmark.tasks.conversation.words import Words, words_of
from earmark.text.normalize import Normalizer
from earmark.text.replies.outcome import visible
from earmark.text.segment import Segment
from earmark.text.transcripts import unspoken
from earmark.text.transcripts.alternations import first_forms


@dataclass(frozen=True, slots=True)
class TokenRules:
    """How texts become tokens."""

    normalizer: Normalizer
    as_written: bool
    phrases: bool
    """Whether a token can depend on the words beside it."""


class Side:
    """The reference of one recording, or one reply to it."""

    def __init__(self, segments: Sequence[Segment], token_rules: TokenRules, language: str) -> None:
        self.turns, self.token_rules, self.language = Turns(segments), token_rules, language
        self.removed: unspoken.Removed = {}
        """What nobody said, and so was taken out of the texts."""
        self.texts = [segment.text for segment in self.turns.segments]
        whole = " ".join(self.texts)
        if "{" in whole or unspoken.may_be_marked(whole):
            self.texts = list(map(self._speech_only, self.texts))

    @cached_property
    def words(self) -> Words:
        split = self.token_rules.normalizer.splitter(self.language)
        return words_of(self.turns, self.texts, split, phrases=self.token_rules.phrases)

    @cached_property
    def holds(self) -> frozenset[str]:
        turns = self.turns
        word_times = turns.worded and turns.timed and self.words.has_word_times
        found = {WORDS: turns.worded, SPEAKERS: turns.named, TIMES: turns.timed}
        return frozenset(name for name, held in (found | {WORD_TIMES: word_times}).items() if held)

    def _speech_only(self, text: str) -> str:
        text = first_forms(text)
        if text and not self.token_rules.as_written:
            text, removed = unspoken.spoken(text)
            if removed:
                self.removed = removed | self.removed
        return text


def segments_of_reply(reply: Reply) -> Sequence[Segment]:
    """A reply that is only text may name its speakers. If not, it is one segment with none."""
    if reply.segments or not (text := visible(reply.text).strip()):
        return reply.segments
    from earmark.text.transcripts.dialogue import read_turns

    return read_turns(text) or [Segment(text)]
