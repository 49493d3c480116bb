"""From drafts to references: the clips to correct, what people made of them, and the result.

drafts = Drafts(earmark.reopen(run, store=store), store, rater="ada")
while key := drafts.next():
    draft, clip = drafts.draft(key), drafts.clip(key)
    drafts.save(key, what_was_said)
print(*drafts.result()["verdict"], drafts.write_manifest())
"""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import orjson

from earmark.audio.clip import Clip
from earmark.data.samples import ids
from earmark.errors import InputError, NothingToReviewError
from earmark.hashing import digest, draw
from earmark.report.document import Suspect
from earmark.report.report import Report
from earmark.review.drafts import error_rates, manifest
from earmark.review.drafts.corrections import Correction, Corrections
from earmark.review.drafts.draft import TranscriptDraft, from_replies, from_suspects
from earmark.review.stored_run import RunAudio, transcription_of
from earmark.systems.base import Reply
from earmark.tasks.base import AlignedTask
from earmark.tasks.transcription.drafted import DRAFT, ORIGIN, REVIEWED
from earmark.writing import write_file


@dataclass(frozen=True, slots=True)
class DraftProgress:
    total: int
    """The drafts that there are. Nobody needs to correct them all."""
    corrected: int
    """Those that have a text from any rater."""
    skipped: int
    """Those of which no rater could tell what was said."""
    own: int
    """Those that this rater has saved or skipped."""


class Drafts:
    """One rater's view of a stored run's drafts. Every change is on the disk at once.

    The drafts are the run's clips that have no reference, in a random order that the run's seed
    fixes. If all have one, or with `suspects`, they are its suspect references, the clearest first.
    `InputError` says so where there is nothing to correct. All files are kept in `store`.
    """

    def __init__(
        self, report: Report, store: str | Path, rater: str = "", *, suspects: bool = False
    ) -> None:
        self.run, self.rater = report.run, rater
        if not self.run:
            raise InputError("Only a stored run can be reviewed. Score it with --store.")
        self._analysis = analysis = transcription_of(report, "Drafts")
        assert isinstance(analysis.task, AlignedTask)
        self._task, self._samples = analysis.task, analysis.part.samples
        self._sheets = {
            name: sheet
            for name, sheet in analysis.under(analysis.part.conditions[0].name).items()
            if analysis.trial.systems[name].role == "tested"
        }
        self._store = Path(store).expanduser()
        self._audio = RunAudio(report, analysis.trial, self._store)
        self._file = Corrections(self._store / "reviews" / f"{self.run}.drafts.jsonl")
        self._file.read()  # A damaged file is refused before anybody starts to listen.
        self._doubted = [s for s in report._document["suspects"] if s["part"] == analysis.part.name]
        self._made: dict[str, TranscriptDraft] = {}
        self.kind = "suspect" if suspects or not self._unreferenced else "consensus"
        """`consensus` or `suspect`, as in each of its drafts."""
        self._places = self._suspects if self.kind == "suspect" else self._unreferenced
        self.keys: Sequence[str] = list(self._places)
        """A name for each draft, in order. It is safe in a URL, and means nothing in other runs."""
        if not self.keys:
            raise NothingToReviewError(
                f"Run {self.run} has nothing to correct: no reference is "
                f"{'suspect' if self._unreferenced else 'missing or suspect'}."
            )

    def draft(self, key: str) -> TranscriptDraft:
        """The same for every rater, whatever has been saved."""
        index = self._index(key)
        if key not in self._made:
            sample, seed = self._samples[index], self._analysis.seed
            self._made[key] = from_replies(self._task, sample, self._replies(index), seed)
        return self._made[key]

    def clip(self, key: str) -> Clip | None:
        """The draft's whole recording, without added noise. None if the run names no audio.

        Raises `UnreadableAudioError` if it is gone, or is no longer what the systems heard.
        """
        return self._audio.checked(self._index(key))

    def next(self) -> str | None:
        """The first draft that no rater has done, so that raters share the work."""
        done = {save.key for save in self._file.read()}
        return next((key for key in self.keys if key not in done), None)

    def saved(self) -> dict[str, str | None]:
        """This rater's texts by key, with None for a draft that was skipped."""
        own = (save for save in self._file.read() if save.rater == self.rater)
        return {save.key: save.text for save in own if save.key in self._places}

    def save(self, key: str, text: str | None) -> None:
        """Keep what was said. An empty text is silence, and None is "I cannot tell"."""
        sample = self._samples[self._index(key)]
        if text is not None:
            text = text.encode(errors="replace").decode().strip()
            self._task.alignment(error_rates.with_text(sample, self._task, text), [Reply("")])
        self._file.add(Correction(key, sample.id, self.rater, text))

    def undo(self) -> str | None:
        """Take back this rater's last save, and give its key. None if there is none."""
        removed = self._file.remove_last(self.rater, self.keys)
        return removed.key if removed else None

    def progress(self) -> DraftProgress:
        texts = [text for key, text in self._settled().items() if key in self._places]
        skipped = texts.count(None)
        return DraftProgress(len(self.keys), len(texts) - skipped, skipped, len(self.saved()))

    def result(self) -> error_rates.DraftResult:
        """Each system's WER, from all raters' work so far. Its `verdict` is ready to be shown."""
        settled, references = self._settled(), self._references()
        done = {key: settled[key] for key in self.keys if key in settled}
        ratings = self._ratings()
        disputed = sum(len(self._readings(key, ratings[key])) > 1 for key in done)
        counts = error_rates.Tally(
            len(self.keys), len(done), [*done.values()].count(None), disputed
        )
        if self.kind == "suspect":
            changed = sum(t not in (None, self.draft(key).text) for key, t in done.items())
            return error_rates.of_suspects(self.run, self._analysis, references, counts, changed)
        # A clip picked out of turn is not random, so the estimate stops at the first undone one.
        turn = next((n for n, key in enumerate(self.keys) if key not in done), len(self.keys))
        drawn = [self._places[key] for key in self.keys[:turn] if done[key] is not None]
        return error_rates.of_drafts(
            self.run, self._analysis, {n: references[n] for n in drawn}, counts
        )

    def write_manifest(self, path: str | Path | None = None) -> Path:
        """Write every sample of the run, with the corrected references, as JSON Lines.

        By default it goes into the store. A file that is already at `path` is replaced only if it
        is an earlier manifest of this review, which nobody has edited since.
        """
        own = self._file.path.with_name(f"{self.run}.manifest.jsonl")
        path = own if path is None else Path(path).expanduser()
        if path.suffix != ".jsonl":
            raise InputError(f"{path}: the manifest is JSON Lines. End the name in .jsonl.")
        try:
            with self._file.lock():
                self._replace(path, b"".join(self._lines(Path(os.path.realpath(path)).parent)))
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error
        return path

    def _replace(self, path: Path, content: bytes) -> None:
        log = self._file.path.with_name(f"{self.run}.written")
        known = log.read_bytes().split() if log.exists() else []
        if path.exists() and not (path.is_file() and _checksum(path.read_bytes()) in known):
            raise InputError(
                f"{path} is already there, and is not as this review wrote it. Name a new file."
            )
        write_file(log, (line + b"\n" for line in dict.fromkeys([*known, _checksum(content)])))
        write_file(path, [content])

    def _lines(self, folder: Path) -> Iterator[bytes]:
        references, target = self._references(), self._task.target
        for index, sample in enumerate(self._samples):
            changes = {}
            if index in references:
                origin = REVIEWED if self._task.has_truth(sample) else DRAFT
                changes = {target: references[index], ORIGIN: origin}
            row = manifest.row(sample, target, changes, self._audio.named(index), folder)
            yield orjson.dumps(row | {ORIGIN: row.get(ORIGIN)}) + b"\n"

    def _references(self) -> dict[int, str]:
        """The corrected text of each sample that has one, from drafts of both kinds."""
        settled = {key: text for key, text in self._settled().items() if text is not None}
        found = {self._unreferenced[k]: t for k, t in settled.items() if k in self._unreferenced}
        if len(found) == len(settled):
            return found
        # A reference's later spans go first, so that the earlier ones stay where they are.
        for key, index in reversed(self._suspects.items()):
            if key in settled:
                text = found.get(index, str(self._task.truth(self._samples[index])))
                start, stop = self._made[key].span or (0, len(text))
                found[index] = text[:start] + settled[key] + text[stop:]
        return found

    def _ratings(self) -> dict[str, dict[str, str | None]]:
        """For each draft, each rater's last word on it, the newest last."""
        found: dict[str, dict[str, str | None]] = defaultdict(dict)
        for save in self._file.read():
            found[save.key].pop(save.rater, None)
            found[save.key][save.rater] = save.text
        return found

    def _readings(self, key: str, given: dict[str, str | None]) -> list[str]:
        """The texts that differ in more than format: the commonest first, then the newest."""
        texts = [text for text in reversed(given.values()) if text is not None]
        if len(texts) < 2:
            return texts
        index = self._unreferenced[key] if key in self._unreferenced else self._suspects[key]
        normalized = [
            tuple(self._task.words(text, self._samples[index].language)) for text in texts
        ]
        return [texts[normalized.index(words)] for words, _ in Counter(normalized).most_common()]

    def _settled(self) -> dict[str, str | None]:
        return {
            key: next(iter(self._readings(key, given)), None)
            for key, given in self._ratings().items()
            if key in self._unreferenced or key in self._suspects
        }

    @cached_property
    def _unreferenced(self) -> dict[str, int]:
        """Each draft's sample by its key, as in `_suspects`."""
        masks = [sheet.unreferenced for sheet in self._sheets.values()]
        places, names = np.flatnonzero(np.any(masks, axis=0)).tolist(), ids(self._samples)
        places.sort(key=lambda index: draw(self._analysis.seed, "drafts", names[index]))
        return {digest(self.run, names[index]): index for index in places}

    @cached_property
    def _suspects(self) -> dict[str, int]:
        by_id: dict[str, list[Suspect]] = defaultdict(list)
        for suspect in self._doubted:
            by_id[suspect["id"]].append(suspect)
        places = {name: at for at, name in enumerate(ids(self._samples)) if name in by_id}
        found = {}
        for name, suspects in by_id.items():
            sample, replies = self._samples[places[name]], self._replies(places[name])
            for draft in from_suspects(self._task, sample, replies, suspects):
                key = digest(self.run, name, draft.span, draft.text)
                found[key], self._made[key] = places[name], draft
        return found

    def _replies(self, index: int) -> list[Reply]:
        """A refusal or a loop is no reading of the clip, unless there is no other."""
        given = [
            (s.outcome(index), r[-1]) for s in self._sheets.values() if (r := s.replies(index))
        ]
        return [reply for outcome, reply in given if outcome in ("ok", "empty")] or [
            r for _, r in given
        ]

    def _index(self, key: str) -> int:
        if key not in self._places:
            raise InputError(f"Run {self.run} has no such draft. Is the page from another run?")
        return self._places[key]


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
