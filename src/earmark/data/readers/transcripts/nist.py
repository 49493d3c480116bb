"""NIST's timed formats: STM has a segment on each line, CTM a word, and RTTM a speaker's turn."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from earmark.data.table import DataTable, Row, brief
from earmark.errors import InputError
from earmark.text.segment import Segment

_TIMES = r"\d+\.\d+[ \t]+\d+\.\d+"
STM_START = re.compile(rf"(?:(?:;;.*)?\n)*+(?:\S+[ \t]+\w[ \t]+\S+[ \t]+{_TIMES}.*(?:\n|$)){{2}}")
CTM_START = re.compile(
    rf"(?:(?:;;.*)?\n)*+(?:\S+[ \t]+\w[ \t]+{_TIMES}[ \t]+\S+(?:[ \t]+[-\d.]+)?[ \t]*(?:\n|$)){{2}}"
)
RTTM_START = re.compile(r"(?:(?:;;.*)?\n)*+(?:SPEAKER|SPKR-INFO)(?:[ \t]+\S+){4}[ \t]+<NA>")
IGNORED = re.compile(r"\s*ignore_?time_?segment_?in_?scoring\s*", re.IGNORECASE)
_LABELS = re.compile(r"<[^<>\s]*>")
_USES_LABELS = re.compile(r"^;; *LABEL|\d[ \t]+<(?:[^<>\s,]*,[^<>\s]*)?>", re.MULTILINE)
# `word;tag` is scored as the word. TED-LIUM numbers a word's pronunciations: `the(2)`.
_ATTACHED = re.compile(r"(?<=[^\s\\]);\S*|(?<=\w)\(\d\)")
_ALTERNATION = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}
_UNNAMED = ("<NA>", "NA", "null", "unknown")
_RTTM_TYPES = re.compile(
    "SEGMENT|NOSCORE|NO_RT_METADATA|(?:NON-)?LEX(?:EME)?|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P|SPKR-INFO"
)
_NO_WORD = re.compile(r"\{[^{}]*\}|(?<!\S)(@)(?!\S)")


def read_stm(path: Path, text: str) -> DataTable:
    """`recording side speaker start end [<labels>] words`."""
    lines = list(_lines(path, text, "recording, channel, speaker, start, end and words", 5))
    firsts = [fields[5] if fields[5:] else "" for _, fields in lines]
    # A first word such as <unk> looks like a label, so the file must show that it uses labels.
    labelled = all(map(_LABELS.fullmatch, firsts)) or bool(_USES_LABELS.search(text))
    rows: list[Row] = []
    for (number, (recording, side, speaker, *rest)), first in zip(lines, firsts, strict=True):
        start, end = (_seconds(path, number, time) for time in rest[:2])
        if end < start:
            raise InputError(f"{path}, row {number}: the end ({end:g} s) is before the start.")
        words = rest[2 + bool(labelled and _LABELS.fullmatch(first)) :]
        if words and words[-1].startswith(f"({recording}"):  # TED-LIUM's id.
            words.pop()
        rows.append(
            {"id": f"{recording}-{side}-{speaker}-{rest[0]}-{rest[1]}", "recording": recording}
            | {"side": side.upper(), "speaker": speaker, "start": start, "end": end}
            | {"text": without_nulls(_untagged(" ".join(words)))}
        )
    return DataTable(str(path), rows, [number for number, _ in lines], path.parent)


def read_ctm(path: Path, text: str) -> DataTable:
    """`recording side start duration word [confidence [type speaker]]`. A row a recording."""
    tracks: dict[tuple[str, str], list[Segment]] = defaultdict(list)
    numbers: dict[str, int] = {}
    group: list[Segment] = []  # An alternation is kept together, at the time of its last word.
    depth = 0
    for number, fields in _lines(path, text, "recording, channel, start, duration and word", 5):
        recording, side, start, duration, word = fields[:5]
        speaker = fields[7] if fields[7:] and fields[7] not in _UNNAMED else None
        numbers.setdefault(recording, number)
        if mark := _ALTERNATION.get(word.upper()):
            depth += {"{": 1, "/": 0, "}": -1}[mark]
            group.append(Segment(mark))
        elif start == "*" and depth:
            group.append(Segment(word))
        else:
            time, length = _seconds(path, number, start), _duration(path, number, duration)
            group.append(Segment(_untagged(word), time, time + length, speaker))
        if not depth:
            last, whole = max(group, key=midpoint), " ".join(w.text for w in group)
            tracks[recording, side.upper()].append(
                Segment(whole, last.start, last.end, last.speaker)
            )
            group = []
    if depth:
        raise InputError(f"{path}: an <ALT_BEGIN> and its <ALT_END> do not pair up.")
    said: dict[str, list[Segment]] = defaultdict(list)
    for (recording, _), words in tracks.items():
        said[recording] += words
    # One channel's words stay in the file's order, since words that overlap can swap midpoints.
    sides = [recording for recording, _ in tracks]
    for recording in (name for name in said if len(sides) > len(said) and sides.count(name) > 1):
        said[recording].sort(key=midpoint)
    rows = [{"id": name, "text": " ".join(w.text for w in words)} for name, words in said.items()]
    return DataTable(str(path), rows, list(numbers.values()), path.parent, words=dict(tracks))


def read_rttm(path: Path, text: str) -> DataTable:
    """`SPEAKER recording side start duration <NA> <NA> name <NA> <NA>`. A row a recording."""
    turns: dict[str, list[Segment]] = defaultdict(list)
    numbers: dict[str, int] = {}
    expected = "SPEAKER, recording, channel, start, duration, <NA>, <NA> and a name"
    for number, fields in _lines(path, text, expected, 2):
        numbers.setdefault(fields[1], number)
        own = turns[fields[1]]
        if (kind := fields[0].upper()) != "SPEAKER" and _RTTM_TYPES.fullmatch(kind):
            continue
        if kind != "SPEAKER" or len(fields) < 8:
            line = brief(" ".join(fields))
            raise InputError(f"{path}, row {number}: expected {expected}, not {line}.")
        start, length = _seconds(path, number, fields[3]), _duration(path, number, fields[4])
        # Some tools write a name with its spaces.
        name = " ".join([fields[7], *takewhile("<NA>".__ne__, fields[8:-2])])
        own.append(Segment("", start, round(start + length, 6), None if name == "<NA>" else name))
    rows = [{"id": name, "turns": own} for name, own in turns.items()]
    return DataTable(str(path), rows, list(numbers.values()), path.parent)


def read_uem(path: Path, text: str) -> dict[str, list[list[float]]]:
    """`recording side start end`: the stretches of each recording that are scored."""
    regions: dict[str, list[list[float]]] = defaultdict(list)
    for number, fields in _lines(path, text, "recording, channel, start and end", 4):
        if fields[4:]:
            raise InputError(
                f"{path}, row {number}: a UEM line has four fields, not {len(fields)}."
            )
        start, end = (_seconds(path, number, time) for time in fields[2:])
        if end < start:
            raise InputError(f"{path}, row {number}: the end ({end:g} s) is before the start.")
        regions[fields[0]].append([start, end])
    if not regions:
        raise InputError(f"{path}: the file is empty.")
    return dict(regions)


def midpoint(word: Segment) -> float:
    """The time at which sclite places a word. One with no times, in an alternation, is at 0."""
    return round(((word.start or 0) + (word.end or 0)) / 2, 6)


def without_nulls(text: str) -> str:
    """Without sclite's `@` for no word, except in an alternation, where it has a meaning."""
    if "@" not in text:
        return text
    return " ".join(_NO_WORD.sub(lambda found: "" if found[1] else found[0], text).split())


def _lines(path: Path, text: str, expected: str, fewest: int) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.split("\n"), 1):
        if (fields := line.split()) and not fields[0].startswith(";;"):
            if len(fields) < fewest:
                raise InputError(f"{path}, row {number}: expected {expected}, not {brief(line)}.")
            yield number, fields


def _seconds(path: Path, number: int, written: str) -> float:
    try:
        if 0 <= (time := float(written)) < math.inf:
            return time
    except ValueError:
        pass
    raise InputError(f"{path}, row {number}: {brief(written)} is not a time in seconds.")


def _duration(path: Path, number: int, written: str) -> float:
    if written.startswith("-") and written.strip("-0."):
        raise InputError(
            f"{path}, row {number}: the end is before the start: the duration is {written:.20}."
        )
    return _seconds(path, number, written)


def _untagged(text: str) -> str:
    return _ATTACHED.sub("", text).replace("\\;", ";")
