"""What `--live` needs before any system is asked: where the speech is, and the sweep."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace

from earmark.api.options import as_list
from earmark.data.columns.ids import is_absent
from earmark.data.columns.spans import seconds
from earmark.data.sample import Sample
from earmark.data.samples import columns
from earmark.data.table import find
from earmark.errors import InputError, UnreadableAudioError, suggest
from earmark.runner.ask import ask
from earmark.runner.settings import Settings
from earmark.systems.base import AnySystem, CallError, Message, Reply, Request
from earmark.systems.live.speech_finder import SpeechFinder
from earmark.systems.live.support import check_end_of_turn
from earmark.tasks.part import Part
from earmark.tasks.transcription.live_figures import SPAN

_COLUMNS = ("speech_start", "speech_end")
_ROUNDING = 0.05
"""Seconds by which a time that a user gave may lie outside its clip."""
_MOST_VALUES = 20


def with_speech_spans(part: Part, settings: Settings) -> Part:
    """The part with each clean clip's span of speech: from its row, or else from the VAD."""
    samples = [sample for sample in part.samples if sample.clips]
    known, file = columns(samples), samples[0].file if samples else ""
    names = [find(known, name, file) or name for name in _COLUMNS]
    given = {sample.id: _given(sample, names) for sample in samples}
    open_ = [sample for sample in samples if None in given[sample.id]]
    requests = [Request((Message("user", s.clips),), may_be_empty=True) for s in open_]
    own = Settings(settings.store, dry_run=settings.dry_run, progress=settings.progress)
    replies = ask(SpeechFinder(), requests, own, "finding speech") if requests else []
    found = dict(zip((sample.id for sample in open_), replies, strict=True))

    def spanned(sample: Sample) -> Sample:
        if isinstance(reply := found.get(sample.id), CallError):
            raise sample.fault(f"its speech could not be found: {reply}")
        span = _span(
            given.get(sample.id, (None, None)), reply if isinstance(reply, Reply) else None
        )
        return Sample(
            sample.id, sample.clips, sample.fields | {SPAN: span}, sample.file, sample.row
        )

    from_column = sum(end is not None for _, end in given.values())
    notes = (*part.notes, _source_note(from_column, len(samples), names[1]))
    return replace(part, samples=list(map(spanned, part.samples)), notes=notes)


def _source_note(from_column: int, clips: int, column: str) -> str:
    if not from_column:
        return "The VAD found each end of speech, since no column speech_end gave it."
    rest = "" if from_column == clips else f" for {from_column:,} of {clips:,} clips"
    return f"The column {column} gave the end of speech{rest}."


def _given(sample: Sample, names: Sequence[str]) -> tuple[float | None, float | None]:
    """A row's own times are on the clock of its file, as its `start` and `end` are."""
    times: list[float | None] = []
    offset = float(sample.fields.get("start") or 0)
    for name in names:
        if is_absent(value := sample.fields.get(name)):
            times.append(None)
            continue
        try:
            time, length = seconds(value) - offset, sample.clips[0].seconds()
        except ValueError as error:
            raise sample.fault(f"column {name!r} has {value!r:.40}, {error}") from None
        except UnreadableAudioError:
            return None, None  # The run lists it.
        if not -_ROUNDING <= time <= length + _ROUNDING:
            raise sample.fault(
                f"its {name} is {value}, and its clip lies from {offset:g} to "
                f"{offset + length:g} s. Give it in seconds from the start of the audio file."
            )
        times.append(round(min(max(time, 0.0), length), 3))
    start, end = times
    if end is not None and end <= (start or 0):
        raise sample.fault("its speech_end must come after the start of the speech.")
    return start, end


def _span(given: tuple[float | None, float | None], vad: Reply | None) -> list[float] | None:
    start, end = given
    if vad and vad.segments:
        start = vad.segments[0].start if start is None else start
        end = vad.segments[0].end if end is None else end
    return None if end is None else [min(start or 0.0, end), end]


def swept(systems: Mapping[str, AnySystem], sweep: str | Sequence[str]) -> dict[str, AnySystem]:
    """Each swept system once for each value of its end-of-turn setting, as `NAME@VALUE`."""
    values: dict[str, list[float]] = {}
    # An entry that names a system goes last, so that it overrules one that is for all.
    for entry in sorted(as_list(sweep), key=lambda entry: "=" in entry):
        name, _, listed = entry.rpartition("=")
        if name and name not in systems:
            raise InputError(f"--sweep {entry}: no system has that name. {suggest(name, systems)}")
        values |= dict.fromkeys([name] if name else systems, _numbers(entry, listed))
    found: dict[str, AnySystem] = {}
    for name, system in systems.items():
        if name not in values:
            found[name] = system
        for value in values.get(name, ()):
            try:
                check_end_of_turn(system, value)
            except InputError as error:
                hint = "To sweep one system, write --sweep SYSTEM=A,B,C."
                raise InputError(f"--sweep: for {name}, {error} {hint}") from None
            found[f"{name}@{value:g}"] = one = copy(system)
            one.end_of_turn, one.swept = value, name
    return found


def _numbers(entry: str, listed: str) -> list[float]:
    try:
        numbers = sorted({float(word) for word in listed.split(",")})
    except ValueError:
        numbers = []
    if not 1 <= len(numbers) <= _MOST_VALUES:
        raise InputError(
            f"--sweep {entry}: give up to {_MOST_VALUES} numbers with commas between them, "
            "as in 0.2,0.5,1."
        )
    return numbers
