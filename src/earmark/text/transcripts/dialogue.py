"""Turns that are written as `Name: words`, by people, by meeting tools and by language models."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from earmark.text.patterns import lazy
from earmark.text.segment import Segment
from earmark.text.transcripts import unspoken

_CLOCK = r"\d{1,3}(?::\d\d){1,2}(?:[.,]\d{1,3})?"
_TIME = rf"(?:{_CLOCK}|\d{{1,7}}(?:\.\d{{1,6}})? ?s\b|\d{{1,7}}\.\d{{1,6}})"
_RANGE = rf"({_TIME})(?: ?(?:--?>|[-–—→]|, |to ) ?({_TIME}))?"
_BRACKETED = lazy(rf"[\[(] ?{_RANGE} ?[\])]:? *(?:[-–|] )?")
_BARE = lazy(rf"{_RANGE}(?::? +(?:[-–|] )?|$)")
_AFTER_NAME = lazy(rf" (?:[\[(] ?)?{_RANGE} ?[\])]?(?=:(?!\d)|$)")
_NAME = r"(?:[^:：?!\"“\[\]]{1,60}?)"
_LABEL = lazy(rf"(?:\[({_NAME})\]|({_NAME})) ?(?::(?!\S)|：|:(?=[^\W\d]))")
_NUMBERED = lazy(rf"[\[(<]({unspoken.SPEAKER}|S\d\d?)[\])>]:?|({unspoken.SPEAKER})$")
_AFTER_WORDS = r"(?<=[^\d\s\])*>•–|-])(?<!^\d\.)(?<!^\d\d\.)(?<!\ds)(?<!\d s)"
_INLINE = lazy(rf"{_AFTER_WORDS} ++(?=\[?{unspoken.SPEAKER}(?:\]|:))")
_SURE = lazy(rf"{unspoken.SPEAKER}|{unspoken.ROLE}")
_DECORATION = lazy(r"^(?:>>|[-–•*]|\d{1,4}\.) +|\*\*|^```\w*$")
_MOST_WORDS = 6
_MANY_LINES = 10


class Line(NamedTuple):
    """A line of a dialogue, taken apart."""

    words: str
    speaker: str | None = None
    start: float | None = None
    end: float | None = None


@dataclass(slots=True)
class _Turn:
    speaker: str | None
    start: float | None
    end: float | None
    lines: list[str] = field(default_factory=list)


def read_turns(text: str) -> list[Segment]:
    """The turns of a dialogue, or an empty list if the text names no speakers.

    A label opens a line, and may have a time or a range of times before or after it. A line with
    no label goes on with the turn. Words above the first label are a turn with no speaker.
    """
    written = [part for line in text.splitlines() for part in _INLINE.split(line)]
    lines = read_lines(unspoken.without_notices([line.strip() for line in written], {}))
    if not any(line.speaker for line in lines):
        return []
    turns = [_Turn(None, None, None)]
    for line in lines:
        last = turns[-1]
        # A time and a label may each have a line of their own, in either order.
        if line.speaker and not last.lines and line.start is None:
            last.speaker = line.speaker
        elif line.speaker or line.start is not None:
            turns.append(_Turn(line.speaker or last.speaker, line.start, line.end))
        turns[-1].lines += filter(None, [line.words])
    kept = (turn for turn in turns if turn.lines or turn.end is not None)
    return [Segment(" ".join(turn.lines), turn.start, turn.end, turn.speaker) for turn in kept]


def read_lines(lines: Sequence[str]) -> list[Line]:
    """Each line's label, times and words. A name is a label only if the others bear that out."""
    plain = [" ".join(_DECORATION.sub("", line.strip()).split()) for line in lines]
    read = list(map(_labelled, plain))
    labels = _labels(read)
    return [
        line if line.speaker in labels else _unlabelled(text)
        for line, text in zip(read, plain, strict=True)
    ]


def _labelled(text: str) -> Line:
    """The line, with whatever could be a label taken for one."""
    rest, times = text, _BRACKETED.match(text) or _BARE.match(text)
    if times:
        rest = text[times.end() :]
    elif times := _AFTER_NAME.search(text[:100]):
        name, words = text[: times.start()], text[times.end() :]
        # "Ann (0:05): words", or a heading such as "Ann 0:05". "We met at 10:30" is neither.
        if ":" not in name and len(words) + times.end() == len(text) and _heads(name):
            rest = f"{name}: {words.removeprefix(':')}"
        else:
            times = None
    if not (label := _NUMBERED.match(rest) or _LABEL.match(rest)):
        return Line(text)
    name, words = (label[1] or label[2]).strip(), rest[label.end() :].strip()
    if name.count(" ") >= _MOST_WORDS or not any(map(str.isalnum, name)):
        return Line(text)
    if not times and (times := _BRACKETED.match(words)):
        words = words[times.end() :]
    return Line(words, name, *_times(times))


def _heads(name: str) -> bool:
    return bool(name.strip("[] ")) and unspoken.is_name(name.strip("[] "))


def _unlabelled(text: str) -> Line:
    """A bare time that opens a line of speech may have been said, so it stays."""
    times = _BRACKETED.match(text) or _BARE.match(text)
    if times and (text[0] in "[(" or times[2] or (times.end() == len(text) and ":" in text)):
        return Line(text[times.end() :], None, *_times(times))
    return Line(text)


def _labels(lines: Sequence[Line]) -> set[str]:
    """Those of the lines' leading names that are speakers, and not speech as in "Note: hot"."""
    uses = Counter(line.speaker for line in lines if line.speaker)
    names = {name for name in uses if uses[name] > 1 or not unspoken.PREAMBLE.search(name)}
    sure = set(filter(_SURE.fullmatch, names))
    sure |= {line.speaker for line in lines if line.speaker in names and line.start is not None}
    filled = sum(bool(line.words or line.speaker) for line in lines)
    if uses.total() >= max(_MANY_LINES, 0.95 * filled):  # As Zoom writes, with names of any form.
        labels = set(uses)
    elif uses.total() >= 0.8 * filled:
        labels = {name for name in names if " " not in name or uses[name] > 1}
    else:
        labels = {name for name in names if uses[name] > 2 and " " not in name}
    labels |= {name for name in names if unspoken.is_name(name) and not name[0].isdigit()}
    return labels | sure if sure or sum(uses[name] for name in labels) > 1 else set()


def _times(match: re.Match[str] | None) -> tuple[float | None, float | None]:
    if not match:
        return None, None
    return _seconds(match[1]), _seconds(match[2]) if match[2] else None


def _seconds(written: str) -> float:
    parts = written.rstrip("s ").replace(",", ".").split(":")
    return round(sum(float(part) * 60**place for place, part in enumerate(reversed(parts))), 6)
