"""What a transcript holds that nobody said: time stamps, speaker labels and control tokens."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from earmark.text.patterns import lazy
from earmark.text.prose import listed

Removed = dict[str, str]
"""Each kind of thing that was removed, with the first example of it."""

TIMES, LABELS, TOKENS = "time stamps", "speaker labels", "control tokens"
_NOTICES = "an export's own lines"

_TOKEN = lazy(
    r"<\|[^<>|\s]{0,40}\|>|(?:\blanguage \w+ ?)?</?asr_text>|\[(?:_[A-Z]+_\d*|PAD|SPEAKER_TURN)\]"
    r"|<(?:/?s|pad|[bes]os|sos/eos|blank|blk|sil|sc|(?i:eo[ub])|notimestamps|\d+\.\d\d|[a-z]{2}-[A-Z]{2})>"
    r"|(?:<[a-z]{2,3}>)?<asr>|<(?:COMMA|PERIOD|QUESTIONMARK|EXCLAMATIONPOINT)>"
)
_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,:]\d{1,3})?"
_LONG_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,:]\d{1,3})?"
_TIME = rf"(?:{_CLOCK}|\d{{1,5}}\.\d{{1,3}}[ ]?s?)"
# No one says these forms, wherever they stand. "(10:30)" and "10:30" may well be said.
_STAMP = lazy(
    rf"""[\[(]? (?<![\d:.]){_TIME} \ ?(?:--?>|→)\ ? {_TIME} [\])]?:?   # 0:01.000 --> 0:02.000
    | ^[\[(]\ ? {_TIME} \ ?[-–—,]\ ? {_TIME} \ ?[\])]:?                # [0:01 - 0:02]
    | \[\ ?(?:{_CLOCK}|\d+\.\d+\ ?s)\ ?\] | <{_CLOCK}>                 # [0:01]
    | \({_LONG_CLOCK}\) | \({_CLOCK}\)(?=:) | ^\({_CLOCK}\)$           # Ann (0:01):
    | ^\d:\d\d:\d\d\.\d{{3}},{_LONG_CLOCK}$                            # YouTube's SBV.
    | \#{_LONG_CLOCK}(?:-\d)?\#                                        # As f4 writes them.
    | (?<=[a-z])\ {_LONG_CLOCK}(?=\])                                  # [inaudible 00:00:42]
    | ^(?=00:\d\d:|\d\d:\d\d:\d\d[.,]\d{{3}}){_LONG_CLOCK}(?:\ ?-\ ?{_CLOCK})?""",
    re.VERBOSE,
)
_OPENING_CLOCK = lazy(rf"\(?({_CLOCK})\)?(?: ?[-–] ?{_CLOCK})?(?: [-–|]|:)?(?:\s+|$)")
_HEADING = lazy(rf"(?P<name>[^:\d][^:]{{0,50}}?)(?P<gap>\s{{1,9}})\(?(?P<clock>{_CLOCK})\)?:?")
SPEAKER = (
    r"(?:(?i:speaker|spk|spkr|sprecher|locuteur|hablante|说话人|發言者|発言者|話者)[ _:#-]?"
    r"(?:\d{1,3}|[A-Z](?![a-z])|\?)|(?i:unknown speaker|unidentified speaker))"
)
ROLE = r"(?:S\d\d?|(?i:agent|caller|customer|operator|interviewer|interviewee|moderator))"
_NUMBERED = lazy(
    rf"[\[(<]{SPEAKER}[\])>]:?|\[S\d\d?\]|\**\b{SPEAKER}\** ?[:：]\**|^\**{ROLE}\** ?[:：]\**"
    rf"|^SPEAKER: \w+$|^{SPEAKER}(?:\s+{_CLOCK}(?:\s{{2,}}|\t|$)|\t)"
)
_ALONE = lazy(SPEAKER)
_NAMED = lazy(r"(?:>>|[-–])? ?\**\[?([^\s:：*\[][^:：?!\"“*\]]{0,59}?)\]?\** ?(?::(?!\S)|:\*+|：)")
# A chat model's preamble counts as errors, however much it looks like a label.
PREAMBLE = lazy(
    r"trans[ck]ri|translat|audio|recording|answer|output|response|result|text|assistant|sure|转[录写]",
    re.IGNORECASE,
)
# What Otter, Teams, Google Meet and Whisper's command write round the speech.
_NOTICE = lazy(
    r"Transcribed by https://otter\.ai|.{1,60} (?:started|stopped) transcription"
    r"|(?:Meeting|Transcription) ended after [\d:]+\W*|This editable transcript was computer .*"
    r"|Detecting language using up to .*|Detected language: \w+"
)
_IN_HEADER = lazy(r"SUMMARY KEYWORDS|SPEAKERS|Attendees|.{1,60} started transcription")
_MAY_BE_MARKED = lazy(r"[:：]|-->|[\[(<](?:[ \d.]|S\d|" + SPEAKER + ")")
_HEADER = 30
"""The most lines that a header has."""


def spoken(text: str) -> tuple[str, Removed]:
    """A transcript with only what was said, and what was taken out of it."""
    if not may_be_marked(text):
        return text, {}
    said, removed = _spoken(text)
    return said, removed.copy()


def may_be_marked(text: str) -> bool:
    """Most texts have none of these marks, and `in` finds that out faster than a pattern."""
    bracket = "<" in text or "[" in text or "(" in text
    return bracket or ":" in text or "\n" in text or "：" in text or "-->" in text


@lru_cache(maxsize=16)  # A reference is asked for many times, and may be hours long.
def _spoken(text: str) -> tuple[str, Removed]:
    removed: Removed = {}
    lines = _without(_TOKEN, text, TOKENS, removed).split("\n")
    if len(lines) > 1 or _MAY_BE_MARKED.search(text):
        lines = spoken_lines(lines, removed)
    return "\n".join(filter(None, lines)) if removed else text, removed


def spoken_lines(lines: Sequence[str], removed: Removed, *, one_text: bool = True) -> list[str]:
    """Each line without its time stamp and its speaker's label. `removed` gets the examples.

    A name before a colon may be speech, as in "Warning: hot". It is taken for a label only where
    the other lines bear that out. Unrelated utterances, which are not `one_text`, must show more.
    """
    lines = [line.strip() for line in lines]
    if one_text and len(lines) > 1:
        lines = without_notices(lines, removed)
    bare = [_without(_STAMP, line, TIMES, removed) for line in lines]
    stamped = [line != before for line, before in zip(bare, lines, strict=True)]
    bare = [_without(_NUMBERED, line, LABELS, removed) for line in bare]
    if one_text:
        bare = _without_lone_labels(_without_clocks(bare, removed), removed)
    names = [leading_name(line) for line in bare]
    labels = _labels(names, bare, stamped, one_text)
    for index, name in enumerate(names):
        if name in labels:
            bare[index] = _without(_NAMED, bare[index], LABELS, removed, first=True)
    return bare


def note(where: str, removed: Removed) -> str:
    kinds = listed([f"{kind} (such as {example[:40]!r})" for kind, example in removed.items()])
    optional = not removed.keys().isdisjoint((TIMES, LABELS, TOKENS))
    keep = " To score them: --set as_written=true." if optional else ""
    return f"Not scored in {where}, since nobody said them: {kinds}.{keep}"


def _without(
    pattern: re.Pattern[str], line: str, kind: str, removed: Removed, *, first: bool = False
) -> str:
    if not (found := pattern.search(line)):
        return line
    removed.setdefault(kind, found[0].strip())
    return pattern.sub(" ", line, count=first).strip()


def without_notices(lines: list[str], removed: Removed) -> list[str]:
    """Remove a tool's notices, and its header down to the first turn that has a label or a time."""
    marks = [n for n, line in enumerate(lines[:_HEADER]) if _IN_HEADER.fullmatch(line)]
    below = range(marks[-1] + 1, min(len(lines), 2 * _HEADER)) if marks else ()
    first = next((n for n in below if leading_name(lines[n]) or re.search(_CLOCK, lines[n])), 0)
    found = {n for n, line in enumerate(lines) if line and (n < first or _NOTICE.fullmatch(line))}
    if found:
        removed.setdefault(_NOTICES, lines[min(found)])
    return ["" if n in found else line for n, line in enumerate(lines)]


def _without_clocks(lines: list[str], removed: Removed) -> list[str]:
    """Remove bare times that open lines or follow a name, if they run like a clock."""
    opening = {n: m for n, line in enumerate(lines) if (m := _OPENING_CLOCK.match(line))}
    if _run_like_a_clock([match[1] for match in opening.values()]):
        removed.setdefault(TIMES, next(iter(opening.values()))[1])
        return [line[opening[n].end() :] if n in opening else line for n, line in enumerate(lines)]
    headings = {n: m for n, line in enumerate(lines) if (m := _HEADING.fullmatch(line))}
    set_apart = {n: m for n, m in headings.items() if m["gap"] != " " and len(lines) > 1}
    named = {n: m for n, m in headings.items() if is_name(m["name"])}
    if found := set_apart | (
        named if _run_like_a_clock([match["clock"] for match in named.values()]) else {}
    ):
        removed.setdefault(LABELS, next(iter(found.values()))[0])
    return ["" if n in found else line for n, line in enumerate(lines)]


def _run_like_a_clock(clocks: list[str]) -> bool:
    """Whether times start near zero and go forward, which times of day that were said do not."""
    times = [[int(part) for part in re.split("[:.,]", clock)] for clock in clocks]
    padded = [(clock.count(":"), time) for clock, time in zip(clocks, times, strict=True)]
    # Nobody says a time of day with its seconds, as Zoom's saved captions have it.
    timed = len(times) > 1 and (times[0][0] == 0 or all(count > 1 for count, _ in padded))
    return timed and padded == sorted(padded)


def _without_lone_labels(lines: list[str], removed: Removed) -> list[str]:
    """A line that is only "Speaker 1" heads a turn, unless it is all that there is."""
    lone = [line for line in lines if _ALONE.fullmatch(line)] if sum(map(bool, lines)) > 1 else []
    if lone:
        removed.setdefault(LABELS, lone[0])
    return ["" if lone and _ALONE.fullmatch(line) else line for line in lines]


def leading_name(line: str) -> str:
    """The few words before a colon that open a line, and so may be a label."""
    found = _NAMED.match(line)
    name = found[1].strip() if found else ""
    return "" if name.count(" ") > 5 or name.isdigit() or PREAMBLE.search(name) else name


def is_name(name: str) -> bool:
    """Whether its first and last words could be a name's: "Ana de la Cruz (Acme)"."""
    words = name.partition(" (")[0].split()
    short = name.upper() != name.lower() or len(name) <= 12
    return short and not any(word[0].islower() for word in words[:1] + words[-1:])


def _labels(names: list[str], lines: list[str], stamped: list[bool], one_text: bool) -> set[str]:
    """Those of the lines' leading names that are speakers' labels."""
    uses = Counter(filter(None, names))
    proper = {name for name in uses if is_name(name)}
    recurring = {name for name, count in uses.items() if count > 1}
    share = uses.total() / max(1, sum(map(bool, lines)))
    # Nearly every line has one, as in Zoom's transcripts, where names may be of any form.
    if one_text:
        mostly = sum(uses[name] for name in proper | recurring) > 1
    else:
        mostly = len(uses) > 1 and (2 * len(uses) <= uses.total() or proper == set(uses))
    if mostly and share >= 0.8 and (one_text or recurring):
        return set(uses)
    labels = {name for name, timed in zip(names, stamped, strict=True) if timed and name in proper}
    if not one_text:
        return labels
    # Turns of several lines, or subtitles that name a speaker only where another begins.
    if len(proper & recurring) > 1 or (share >= 0.5 and sum(uses[name] for name in proper) > 1):
        labels |= proper if share >= 0.2 else proper & recurring
    labels |= {name for name in proper if uses[name] > 2}
    lines_of = zip(names, lines, strict=True)
    if len(lines) > 1:
        labels |= {name for name, line in lines_of if name.isupper() and not line.isupper()}
    return labels
