"""A pair is a prompt and two spoken replies. A pairs file has a row for each, or for each rater."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from earmark.audio.clip import Clip
from earmark.audio.files import FileClip
from earmark.audio.folders import is_recording
from earmark.data.columns import values
from earmark.data.columns.ids import as_name
from earmark.data.load import Dataset
from earmark.data.readers.formats import read_table
from earmark.data.sample import Sample
from earmark.data.table import DataTable, Row, brief, locate
from earmark.errors import UnreadableAudioError
from earmark.filenames import escape_bytes
from earmark.hashing import digest
from earmark.judge.fusion import LABELS, QUESTIONS, swapped
from earmark.judge.rubric import label_of
from earmark.text.prose import counted

SCHEMA = 1
"""The version of the rows that `earmark label` writes."""

# Each of our columns, and its names in the files of TRACE's authors and of SpeakBench.
_COLUMNS = {
    "id": ("index",),
    "prompt": ("instruction_path",),
    "prompt_text": ("instruction_text",),
    "prompt_id": ("instruction_id",),
    "first": ("audio1_path", "audio_a"),
    "second": ("audio2_path", "audio_b"),
    "first_system": ("model_a",),
    "second_system": ("model_b",),
    **dict.fromkeys((*QUESTIONS, "rater", "language"), ()),
}
_SYSTEMS = ("first_system", "second_system")
_SPAN = ("prompt_start", "prompt_end", "prompt_channel")
_OF_ONE_RATING = (*QUESTIONS, "rater", "raters", "heard_first", "schema", "audio_hash")


def read_pairs(path: str | Path) -> Dataset:
    """The pairs in any table that earmark reads. Rows that differ only by `rater` are one pair.

    So are raters' rows that hold the same two replies in the other order.
    """
    table = read_table(path, [*_COLUMNS, *(name for names in _COLUMNS.values() for name in names)])
    _read_columns(table)
    pairs: dict[object, Sample] = {}
    rated: set[tuple[Sample, str, bool]] = set()
    for index, row in enumerate(table.rows):
        if row.get("schema") not in (None, "", SCHEMA, str(SCHEMA)):
            raise table.fault(index, "a newer earmark wrote this. Upgrade to read it.")
        name = as_name(row.get("id"))
        clips = _clips(table, index)
        sample = Sample(name or str(index + 1), clips, row, table.file, table.numbers[index])
        row["id"] = sample.id
        if not as_name(row.get("prompt_id")) and len(clips) == 3:
            row["prompt_id"] = " ".join(str(row[c]) for c in ("prompt", *_SPAN) if row.get(c))
        normalize_pair(sample)
        _check_audio(sample)
        if "rater" in table.columns:
            mirror = _mirror(pairs, sample) if name else None
            pair = mirror or pairs.setdefault(name or clips, sample)
            rater = as_name(row.get("rater"))
            _add_rating(pair, swap_replies(sample) if mirror else sample, rater)
            if (pair, rater, bool(mirror)) in rated:
                raise sample.fault(f"the rater {rater!r} has labelled this pair twice.")
            rated.add((pair, rater, bool(mirror)))
        elif pairs.setdefault(sample.id, sample) is not sample:
            raise sample.fault(f"row {pairs[sample.id].row} has this id too.")
    if twice := len(
        {pair for pair, rater, mirrored in rated if (pair, rater, not mirrored) in rated}
    ):
        table.notes.append(
            f"{table.file} holds {counted(twice, 'pair')} that one rater labelled in both orders. "
            "Each counts once, with the later labels."
        )
    return Dataset(list(pairs.values()), notes=table.notes)


def swap_replies(pair: Sample) -> Sample:
    """The same pair with its replies in the other order, and its id and labels to match."""
    fields = dict(pair.fields)
    first, second = (fields[side] for side in _SYSTEMS)
    if (first, second) != ("first", "second"):
        fields.update(first_system=second, second_system=first)
    if pair.id.endswith(ending := f"/{first}/{second}"):
        fields["id"] = f"{pair.id.removesuffix(ending)}/{second}/{first}"
    for question in QUESTIONS:
        if given := fields[question]:
            fields[question] = [*map(swapped, given)] if isinstance(given, list) else swapped(given)
    clips = (*pair.clips[:-2], pair.clips[-1], pair.clips[-2])
    return Sample(fields["id"], clips, fields, pair.file, pair.row)


def normalize_pair(sample: Sample) -> None:
    """Put a pair's fields in the form that the judge expects. Raises `InputError` if invalid."""
    fields = sample.fields
    if len(sample.clips) not in (0, 2, 3):  # A stored run's samples have none.
        raise sample.fault("a pair needs two spoken replies. `earmark judge` reads such data.")
    fields["prompt_text"] = as_name(fields.get("prompt_text")) or None
    if len(sample.clips) == 2 and not fields["prompt_text"]:
        raise sample.fault("it has no prompt. Give its audio, or its words as `prompt_text`.")
    fields["prompt_id"] = as_name(fields.get("prompt_id")) or fields["prompt_text"] or sample.id
    for side in ("first", "second"):
        fields[f"{side}_system"] = as_name(fields.get(f"{side}_system")) or side
    nested = fields.pop("label") if isinstance(fields.get("label"), dict) else {}
    for question in QUESTIONS:
        given = fields.get(question, nested.get(question))
        labels = [
            _label(sample, question, value)
            for value in (given if isinstance(given, list) else [given])
            if value is not None and str(value).strip()
        ]
        fields[question] = labels[0] if len(labels) == 1 else labels or None


def add_lengths(samples: Sequence[Sample]) -> None:
    """Note how long each reply is, for the length bias. The runner reports a broken clip."""
    for sample in samples:
        with suppress(UnreadableAudioError):
            first, second = (round(clip.seconds(), 3) for clip in sample.clips[-2:])
            sample.fields.update(first_seconds=first, second_seconds=second)


def add_hashes(samples: Sequence[Sample]) -> None:
    """Note each pair's prompt and replies, so that the gate can tell which of them have changed."""
    for sample in samples:
        with suppress(UnreadableAudioError):
            *spoken, first, second = sample.clips
            sample.fields.setdefault("prompt_hash", prompt_hash(spoken, sample))
            sample.fields.update(first_hash=first.digest()[:16], second_hash=second.digest()[:16])


def prompt_hash(spoken: Sequence[Clip], sample: Sample) -> str:
    """A hash of a prompt's audio, or of its text if it has no audio."""
    return digest([clip.digest() for clip in spoken] or sample.fields["prompt_text"])[:16]


def audio_hash(sample: Sample) -> str:
    """A hash of all a pair's clips, which ties its labels to the audio that was heard."""
    return digest([clip.digest() for clip in sample.clips])[:16]


def as_row(sample: Sample, folder: Path) -> Row:
    """The pair without its labels, as a row of a pairs file in `folder`."""
    row: Row = {"schema": SCHEMA, "id": sample.id}
    for name, clip in zip(("second", "first", "prompt"), reversed(sample.clips), strict=False):
        assert isinstance(clip, FileClip)
        path = Path(os.path.relpath(clip.path.resolve(), folder.resolve()))
        row[name] = escape_bytes(path.as_posix())
        if name == "prompt":
            row |= zip(_SPAN, (clip.start, clip.end, clip.channel), strict=True)
    own = (*row, "prompt", *_SPAN, *_OF_ONE_RATING)
    others = {name: value for name, value in sample.fields.items() if name not in own}
    row |= others | {"audio_hash": audio_hash(sample)}
    return {name: value for name, value in row.items() if value is not None}


def file_clip(folder: Path, written: Any) -> FileClip | None:
    """The clip that a cell names, or None for an empty cell. Raises `ValueError`."""
    if written is None or (isinstance(written, str) and not written.strip()):
        return None
    if not isinstance(written, str) or "\0" in written or "://" in written:
        raise ValueError(f"must be the path of an audio file, not {brief(written)}.")
    return FileClip(locate(folder, written.strip()))


def _read_columns(table: DataTable) -> None:
    for ours, theirs in _COLUMNS.items():
        if found := next(filter(None, map(table.find, (ours, *theirs))), None):
            table.rename(found, ours)
    for column in ("first", "second"):
        if column not in table.columns:
            raise table.column_error(
                f"a pairs file needs the column {column!r}",
                "If it lists prompts, name each assistant: --replies NAME=FOLDER, or "
                "--assistant NAME=SYSTEM.",
            )
    named = [all(as_name(row.get(side)) for side in _SYSTEMS) for row in table.rows]
    if not all(named) and any(as_name(row.get(side)) for row in table.rows for side in _SYSTEMS):
        raise table.fault(named.index(False), f"give {' and '.join(_SYSTEMS)} in all rows or none.")
    if "language" in table.columns:
        values.read_languages(table, None)


def _clips(table: DataTable, index: int) -> tuple[Clip, ...]:
    row, clips = table.rows[index], []
    for column in ("prompt", "first", "second"):
        try:
            clip = file_clip(table.folder, row.get(column))
            if clip and column == "prompt":
                clip = _prompt(clip.path, row)
        except ValueError as error:
            raise table.fault(index, f"{column!r} {error}") from None
        if clip:
            clips.append(clip)
        elif column != "prompt":
            raise table.fault(index, f"{column!r} names no audio.")
    return tuple(clips)


def _prompt(path: Path, row: Row) -> FileClip:
    if not is_recording(path) and not os.path.isfile(path):  # noqa: PTH113
        # `Path.is_file` would raise on a sentence that is too long for a file's name.
        raise ValueError("is no audio file. A written prompt goes in the column 'prompt_text'.")
    try:
        start, end, channel = (float(row[c]) if as_name(row.get(c)) else None for c in _SPAN)
        return FileClip(path, start, end, None if channel is None else int(channel))
    except (ValueError, TypeError, OverflowError):
        raise ValueError(f"takes plain numbers in {', '.join(_SPAN)}.") from None


def _label(sample: Sample, question: str, value: Any) -> str:
    if (label := label_of(value)) is None:
        raise sample.fault(f"{question} is {brief(value)}. Choose from: {', '.join(LABELS)}.")
    return label


def _check_audio(sample: Sample) -> None:
    with suppress(UnreadableAudioError):
        if sample.fields.get("audio_hash") and sample.fields["audio_hash"] != audio_hash(sample):
            raise sample.fault("its audio has changed since it was labelled.")


def _mirror(pairs: dict[object, Sample], rating: Sample) -> Sample | None:
    """The earlier pair that has this one's replies in the other order, if there is one."""
    other = swap_replies(rating)
    pair = pairs.get(other.id)
    if pair is None or (pair.id, pair.clips) == (rating.id, rating.clips):
        return None
    return pair if pair.clips == other.clips else None


def _add_rating(pair: Sample, rating: Sample, rater: str) -> None:
    """Keep each rater's labels under `raters`, and all of a question's labels in its own field."""
    if rating.clips != pair.clips or any(rating.fields[s] != pair.fields[s] for s in _SYSTEMS):
        raise rating.fault(f"row {pair.row} has this id too, with other audio or systems.")
    own = {q: rating.fields[q] for q in QUESTIONS if rating.fields[q]}
    if any(isinstance(label, list) for label in own.values()):
        raise rating.fault("a rater gives one label for each question.")
    raters = {} if pair is rating else pair.fields["raters"]
    raters[rater] = raters.get(rater, {}) | own
    for name in _OF_ONE_RATING:
        pair.fields.pop(name, None)
    pair.fields["raters"] = raters
    for question in QUESTIONS:
        pair.fields[question] = [
            labels[question] for labels in raters.values() if question in labels
        ]
    normalize_pair(pair)
