"""Praat's TextGrid, in its long and its short form: a tier for each speaker."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.data.table import brief, listing
from earmark.errors import InputError
from earmark.text.patterns import lazy
from earmark.text.segment import Segment

TEXTGRID_START = lazy(r'\s*+File type ?= ?"ooTextFile')
# Both forms are the same texts and numbers in the same order. All else is commentary.
_VALUE = lazy(
    r'"((?:[^"]++|"")*+)"|(?<![^\s=])(-?(?:\d++[.,]?\d*+|\.\d++)(?:[eE][-+]?\d++)?)(?!\S)|!.*|(")'
)
_KIND = lazy(
    r"(?:(?P<who>.+?)(?: - |[_ /-]))??"
    r"(?:(?P<phones>phone?s?|phonemes?|syllables?)|(?P<words>words?)|utterances?|text"
    r"|transcript(?:ion)?s?|sentences?|phrases?|ortho)",
    re.IGNORECASE,
)
_LABELS = lazy(r"speakers?|spk|turns?|diari[sz]ation", re.IGNORECASE)
_PAUSES = ("sil", "sp", "<sil>", "<eps>", "<p:>")


@dataclass(slots=True)
class TextGrid:
    turns: list[Segment]
    tiers: list[str]
    """Those that were read as speakers."""
    length: float


@dataclass(slots=True)
class _Tier:
    name: str
    intervals: list[Segment]


def read_textgrid(path: Path, text: str, wanted: Collection[str]) -> TextGrid:
    """`wanted` names the tiers to read. Without it, all are read that hold turns or words."""
    values = _TextGridParser(path, text)
    if not TEXTGRID_START.match(text) or (values.text(), values.text())[1] != "TextGrid":
        raise InputError(f"{path}: not a TextGrid in text form. In Praat, use Save as text file.")
    _, length = values.number(), values.number()
    tiers = [values.tier() for _ in range(0 if "<absent>" in text[:300] else int(values.number()))]
    values.finish()
    filled = [tier for tier in tiers if tier.intervals]
    if wanted:
        if not any(tier.name in wanted for tier in tiers):
            names = listing((tier.name for tier in tiers), 12)
            raise InputError(f"{path}: it has none of the tiers {listing(wanted)}. It has {names}.")
        filled = [tier for tier in filled if tier.name in wanted]
    if turns := _labelled(filled):
        return TextGrid(turns, [], length)
    if not (speakers := _speakers(filled)) and filled:
        names = listing(tier.name for tier in filled)
        raise InputError(f"{path}: it has no tier of turns or words, but only {names}.")
    turns = [replace(turn, speaker=who) for who, tier in speakers for turn in tier.intervals]
    return TextGrid(turns, [tier.name for _, tier in speakers], length)


def _labelled(tiers: list[_Tier]) -> list[Segment]:
    """The turns, if one tier names the speakers of another's intervals."""
    labels = [tier for tier in tiers if _LABELS.fullmatch(tier.name)]
    if len(labels) != 1 or len(tiers) > 2:
        return []
    names = labels[0].intervals
    said = next((tier.intervals for tier in tiers if tier is not labels[0]), None)
    if said is None:  # Alone, such a tier may as well hold one speaker's words.
        distinct = {name.text for name in names}
        few = 2 * len(distinct) <= len(names) and all(name.count(" ") < 3 for name in distinct)
        return [Segment("", name.start, name.end, name.text) for name in names] if few else []
    who = {(name.start, name.end): name.text for name in names}
    if all((turn.start, turn.end) in who for turn in said):
        return [replace(turn, speaker=who[turn.start, turn.end]) for turn in said]
    return []


def _speakers(tiers: list[_Tier]) -> list[tuple[str | None, _Tier]]:
    """An aligner writes `Ann - words` and `Ann - phones`. Words serve where there are no turns."""
    turns: dict[str | None, list[_Tier]] = defaultdict(list)
    words: dict[str | None, list[_Tier]] = defaultdict(list)
    for tier in tiers:
        kind = _KIND.fullmatch(tier.name)
        if not (kind and kind["phones"]):
            who = kind["who"] if kind else tier.name
            (words if kind and kind["words"] else turns)[who].append(tier)
    if turns:
        words.pop(None, None)
    return [
        (f"{who or tier.name} {number}".strip() if len(own) > 1 else who or None, tier)
        for who, own in (words | turns).items()
        for number, tier in enumerate(own, 1)
    ]


class _TextGridParser:
    def __init__(self, path: Path, text: str) -> None:
        self._path, self._text, self._place = path, text, 0
        self._found = (match for match in _VALUE.finditer(text) if match.lastindex)

    def tier(self) -> _Tier:
        kind, name = self.text(), self.text().strip()
        if kind not in ("IntervalTier", "TextTier"):
            raise self._fault(f"expected an IntervalTier or a TextTier, not {brief(kind)}.")
        _, _, count = self.number(), self.number(), int(self.number())
        intervals = []
        for _ in range(count):
            start = self.number()
            end = self.number() if kind == "IntervalTier" else None
            if end is not None and end < start:
                raise self._fault(f"the end ({end:g} s) is before the start ({start:g} s).")
            if (said := " ".join(self.text().split())) and end is not None and said not in _PAUSES:
                intervals.append(Segment(said, max(start, 0.0), max(end, 0.0)))
        return _Tier(name, intervals)

    def text(self) -> str:
        return self._next(1, "a text in quotes").replace('""', '"')

    def number(self) -> float:
        if abs(number := float(self._next(2, "a number").replace(",", "."))) > 1e12:
            raise self._fault("the number is too large for a time or a count.")
        return number

    def finish(self) -> None:
        if match := next(self._found, None):
            self._place = match.start()
            raise self._fault("there is more than the sizes above it say.")

    def _next(self, group: int, expected: str) -> str:
        if (match := next(self._found, None)) is None:
            raise self._fault("the file is cut short, or has less than its sizes say.")
        self._place = match.start()
        if match.lastindex != group:
            raise self._fault(f"expected {expected}, not {brief(match[0])}.")
        return match[group]

    def _fault(self, cause: str) -> InputError:
        row = self._text.count("\n", 0, self._place) + 1
        return InputError(f"{self._path}, row {row}: {cause}")
