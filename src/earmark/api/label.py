"""`earmark label`: people label pairs on a local page, blind."""

import getpass
from collections.abc import Sequence
from pathlib import Path

from earmark.audio.files import FileClip
from earmark.data.columns.ids import as_name
from earmark.data.sample import Sample
from earmark.data.sampling import take
from earmark.errors import InputError, UnreadableAudioError
from earmark.judge import standings
from earmark.judge.fusion import QUESTIONS
from earmark.judge.labelling.label_file import LabelFile, take_pairs
from earmark.judge.labelling.raters import rater_agreement
from earmark.judge.labelling.server import LabelServer
from earmark.judge.pairing import Replies, load_pairs
from earmark.judge.pairs import read_pairs
from earmark.runner.settings import Progress
from earmark.tasks.base import Table


def label(
    data: str | Path,
    *,
    replies: Replies = (),
    out: str | Path = "labels.jsonl",
    rater: str | None = None,
    limit: int | None = None,
    seed: int = 42,
    port: int = 0,
    progress: Progress | None = None,
) -> LabelServer:
    """The page's server, bound and not yet serving. Labels already in `out` are resumed.

    Raters who give the same `limit` and `seed` get the same pairs, each in an order of their own.
    """
    pairs = load_pairs(data, replies)
    for note in pairs.notes:
        (progress or Progress()).say(note)
    samples: Sequence[Sample]
    if replies:
        samples = take_pairs(pairs.samples, Path(out), limit, seed)
    else:
        samples = take(pairs.samples, limit, seed)
    for sample in samples:
        if not all(isinstance(clip, FileClip) for clip in sample.clips):
            raise sample.fault("labels name their audio by its path, so it must be in a file.")
        try:
            for clip in sample.clips:
                clip.seconds()
        except UnreadableAudioError as error:
            raise sample.fault(str(error)) from None
    return LabelServer(LabelFile(Path(out), samples, rater_name(rater), seed), port)


def summary(
    labels: str | Path, *, seed: int = 42, blind: bool = False, progress: Progress | None = None
) -> list[Table]:
    """How far the raters in a file of labels agree, and how they rank the assistants.

    `blind` leaves the ranking out, for a rater who may still have pairs to label.
    """
    pairs = read_pairs(labels)
    for note in pairs.notes:
        (progress or Progress()).say(note)
    samples = pairs.samples
    if not any(sample.fields[question] for sample in samples for question in QUESTIONS):
        raise InputError(f"{labels} holds no labels.")
    tables = [rater_agreement(samples)]
    if not blind and (matches := standings.by_people(samples)):
        tables.append(standings.ranking(matches, "Assistants overall, by people", seed))
    return [table for table in tables if table.rows]


def rater_name(rater: str | None) -> str:
    try:
        name = as_name(getpass.getuser() if rater is None else rater)
    except (OSError, KeyError):
        name = ""
    if not name or not name.isprintable():
        raise InputError("Say who is labelling: --rater NAME.")
    return name
