"""SRT and WebVTT: a row for each cue."""

import html
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

from earmark.data.readers.options import ReadOptions
from earmark.data.table import DataTable, Row, brief
from earmark.errors import InputError
from earmark.filenames import escape_bytes
from earmark.text.patterns import lazy
from earmark.text.segment import Segment
from earmark.text.transcripts import unspoken
from earmark.text.transcripts.dialogue import read_lines

WHISPER_HEADER = "start\tend\ttext"
"""The first line of the table that Whisper's command writes."""
_STAMP = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[.,:](\d{1,3}))?"
_TIMING = lazy(rf"{_STAMP}\s*+-->\s*+{_STAMP}(?:\s.*)?")
_LIKE_TIMING = lazy(r"\d++:\d\d[\d:.,]*+\s*+[-–—]++>|-->\s*+\d++:")
_VOICE = lazy(r"<v(?:\.[^\s<>]*+)?\s([^<>]*+)>")
# Only the formats' own tags go, so that <unk> and <inaudible> stay as they do in other files.
_MARKUP = lazy(
    r"</?(?:[biusvc]|font|lang|ruby|span)(?:[.\s][^<>]*+)?>|<[\d:.]++>|<rt>[^<]*+</rt>|\{\\[^{}]*+\}",
    re.IGNORECASE,
)
_BREAK = lazy(r"<br ?/?>|\\N")
_WORD_TIME = lazy(r"<[\d:.]++>")
_HEADING = lazy(r"(\()?((?:[^\W\d][\w'’-]*+[ ,]{0,2}){0,5}+)(?(1)\))")
_MEET = lazy(r"\(([^()]{0,80})\)")
_FLASH = 0.05
_MOST_LINES = 4
_NOT_CUE = lazy(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")


def _cues(path: Path, text: str) -> Iterator[tuple[int, float, float, list[str]]]:
    """Each cue's row, start, end and lines, with their markup."""
    lines = [line.strip() for line in text.split("\n")]
    vtt = text.lstrip().startswith("WEBVTT")
    numbered = next(filter(None, lines), "").isdigit()
    timings = {}
    for index, line in enumerate(lines):
        if match := _TIMING.fullmatch(line):
            timings[index] = match
        elif _LIKE_TIMING.match(line) or ("-->" in line and _LIKE_TIMING.search(line[:80])):
            raise InputError(f"{path}, row {index + 1}: can't read the times in {brief(line)}.")
    if not timings and not vtt and text.strip():
        raise InputError(f"{path}: no cue times, such as 00:00:01,000 --> 00:00:02,500.")
    for (index, match), stop in zip(timings.items(), [*timings, None][1:], strict=False):
        body = _body(lines[index + 1 : stop], vtt, numbered, last=stop is None)
        yield index + 1, _seconds(match.groups()[:4]), _seconds(match.groups()[4:]), body


def read_subtitles(path: Path, text: str, options: ReadOptions) -> DataTable:
    cues: list[tuple[int, Row]] = []
    for number, start, end, body in _cues(path, text):
        row: Row = {"start": start, "end": end}
        if len(voices := set(_VOICE.findall("\n".join(body)))) == 1:
            row["speaker"] = html.unescape(voices.pop()).strip()
        row["text"] = [plain for line in body if (plain := _plain(line))]
        cues.append((number, row))
    cues.sort(key=lambda cue: cue[1]["start"])
    removed = unspoken.Removed()
    if repeated := _drop_rolling_repeats([row for _, row in cues], bool(_WORD_TIME.search(text))):
        removed["the repeats of rolling captions"] = repeated
    if options.speech_only:
        _remove_headings([row for _, row in cues if row["text"]], removed)
        _remove_labels([row for _, row in cues], removed)
    joined = [(number, row | {"text": " ".join(row["text"])}) for number, row in cues]
    table = _table(path, [(number, row) for number, row in joined if row["text"]])
    table.removed = removed
    return table


def read_voices(path: Path, text: str) -> list[Segment]:
    """Who says what in each cue. The speakers of one cue all get its times."""
    cues: list[Row] = []
    for number, start, end, body in _cues(path, text):
        if end < start:
            raise InputError(f"{path}, row {number}: the end ({end:g} s) is before the start.")
        parts = [None, *_VOICE.split("\n".join(body))]
        for voice, said in zip(parts[::2], parts[1::2], strict=True):
            if lines := list(filter(None, map(_plain, (said or "").split("\n")))):
                speaker = html.unescape(voice or "").strip() or None
                cues.append({"start": start, "end": end, "speaker": speaker, "text": lines})
    cues.sort(key=lambda cue: cue["start"])
    if not any(cue["speaker"] for cue in cues) and not _split_at_brackets(cues):
        _drop_rolling_repeats(cues, bool(_WORD_TIME.search(text)))
        _remove_headings([cue for cue in cues if cue["text"]], {})
    if not any(cue["speaker"] for cue in cues):
        cues = list(_split_at_labels(cues))
    kept = (cue for cue in cues if cue["text"])
    return [Segment(" ".join(c["text"]), c["start"], c["end"], c["speaker"]) for c in kept]


def _split_at_brackets(cues: list[Row]) -> bool:
    """Google Meet writes `(Name)` on a line above each speaker's words, and `-` between them."""
    if len(cues) < 2 or not all(_MEET.fullmatch(c["text"][0]) and c["text"][1:] for c in cues):
        return False
    parts: list[Row] = []
    for cue in cues:
        for before, line in pairwise(["-", *cue["text"]]):
            if before == "-" and (name := _MEET.fullmatch(line)):
                parts.append(cue | {"speaker": name[1].strip() or None, "text": []})
            elif line != "-":
                parts[-1]["text"].append(line)
    cues[:] = parts
    return True


def _split_at_labels(cues: list[Row]) -> Iterator[Row]:
    """Zoom writes `Name: words`. A cue with no label goes on with the speaker before it."""
    tops = read_lines([line for cue in cues for line in cue["text"]])
    lines, speaker = iter(tops), None
    for cue in cues:
        part: Row = cue | {"speaker": speaker, "text": []}
        for written, line in zip(cue["text"], lines, strict=False):
            if line.speaker:
                yield part
                speaker = line.speaker
                part = cue | {"speaker": speaker, "text": []}
            part["text"] += filter(None, [line.words if line.speaker else written])
        yield part


def read_whisper_tsv(path: Path, text: str) -> DataTable:
    """The table that Whisper's command writes, whose whole numbers are milliseconds."""
    cues: list[tuple[int, Row]] = []
    for number, line in enumerate(text.split("\n")[1:], 2):
        if not line.strip():
            continue
        if not (cells := re.fullmatch(r"([^\t]+)\t([^\t]+)\t?(.*)", line)):
            raise InputError(f"{path}, row {number}: expected a start, an end and a text.")
        cues.append((number, dict(zip(("start", "end", "text"), cells.groups(), strict=True))))
    times = [row[key] for _, row in cues for key in ("start", "end")]
    # In seconds, the recording would be far longer than these words take to say.
    if times and all(map(str.isdecimal, times)) and float(times[-1]) > 10 * len(text):
        cues = [(n, row | {k: float(row[k]) / 1000 for k in ("start", "end")}) for n, row in cues]
    return _table(path, cues)


def _table(path: Path, cues: list[tuple[int, Row]]) -> DataTable:
    rows = [{"id": f"{escape_bytes(path.stem)}-{n}"} | row for n, (_, row) in enumerate(cues, 1)]
    return DataTable(str(path), rows, [number for number, _ in cues], path.parent, layout="cues")


def _remove_headings(cues: list[Row], removed: unspoken.Removed) -> None:
    """Google Meet and Teams give the speaker's name a line of its own, at the top of each cue."""
    tops = [(cue, _HEADING.fullmatch(cue["text"][0])) for cue in cues if len(cue["text"]) > 1]
    named = [(cue, top) for cue, top in tops if top and top[2].istitle() | (top[0] == "()")]
    names = [top[2] for _, top in named]
    shown = len(set(names)) < len(names) or all(top[1] or " " in top[2] for _, top in named)
    if shown and len(named) >= max(2, 0.8 * len(cues)):
        removed[unspoken.LABELS] = named[0][1][0]
        for cue, top in named:
            cue["speaker"], cue["text"] = top[2], cue["text"][1:]


def _remove_labels(cues: list[Row], removed: unspoken.Removed) -> None:
    """A label that opens a cue, as in Zoom's transcripts, becomes the cue's speaker."""
    # A line that only goes on from the one above has no label, and is no sign that others lack one.
    for cue in cues:
        lines = cue["text"]
        starts = [n for n, line in enumerate(lines) if not n or unspoken.leading_name(line)]
        cue["text"] = [" ".join(lines[a:b]) for a, b in pairwise([*starts, len(lines)])]
    said = iter(unspoken.spoken_lines([line for cue in cues for line in cue["text"]], removed))
    for cue in cues:
        written, cue["text"] = cue["text"], list(filter(None, islice(said, len(cue["text"]))))
        name = unspoken.leading_name(written[0]) if len(written) == 1 else ""
        if name and unspoken.leading_name("".join(cue["text"])) != name:
            cue.setdefault("speaker", name)


def _body(lines: list[str], vtt: bool, numbered: bool, last: bool) -> list[str]:
    """A cue's text, without the next cue's number and any comments between them."""
    while numbered and not last and lines and not lines[-1]:
        lines.pop()
    if lines and not last and (lines[-1].isdigit() or (vtt and lines[-2:-1] == [""])):
        lines = lines[:-1]
    for index, line in enumerate(lines):
        if vtt and index and not lines[index - 1] and _NOT_CUE.match(line):
            return lines[:index]
    return lines


def _plain(line: str) -> str:
    return " ".join(html.unescape(_MARKUP.sub("", _BREAK.sub(" ", line))).split())


def _seconds(parts: tuple[str | None, ...]) -> float:
    hours, minutes, seconds, fraction = (part or "0" for part in parts)
    return float(f"{int(hours) * 3600 + int(minutes) * 60 + int(seconds)}.{fraction}")


def _drop_rolling_repeats(cues: list[Row], word_times: bool) -> str | None:
    """Live captions scroll or grow, so that a cue starts with what the one before showed.

    Such lines are read once, and one is returned as an example. In plain subtitles, a cue that is
    repeated was said twice.
    """
    filled = [cue for cue in cues if cue["text"]]
    afters = ((b, _new_lines(a["text"], b["text"])) for a, b in pairwise(filled))
    repeats = [(cue, kept) for cue, kept in afters if kept is not None]
    # YouTube holds each finished line for a hundredth of a second, too short to be said in.
    held = any(cue["end"] - cue["start"] < _FLASH for cue, _ in repeats)
    mostly = 2 * len(repeats) > len(filled) and sum(bool(kept) for _, kept in repeats) >= 2
    if not repeats or not (held or mostly or (word_times and any(kept for _, kept in repeats))):
        return None
    example: str = repeats[0][0]["text"][0]
    for cue, kept in repeats:
        cue["text"] = kept
    return example


def _new_lines(before: list[str], lines: list[str]) -> list[str] | None:
    """A cue's lines without those that it takes over from the cue before. None if it takes none."""
    for count in range(min(len(before), len(lines), _MOST_LINES), 0, -1):
        last, shown = lines[count - 1], before[-1]
        if before[-count:-1] == lines[: count - 1] and f"{last} ".startswith(f"{shown} "):
            return list(filter(None, [last[len(shown) :].strip(), *lines[count:]]))
    return None
