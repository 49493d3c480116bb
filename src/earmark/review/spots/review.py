"""A review of a stored run's spots, in progress.

review = earmark.review_spots(run, store=store, rater="ada")
while (spot := review.next()) and not review.result().to_dict()["review"]["stop"]:
    excerpt = review.excerpt(spot)            # What to play.
    readings = spot.choices(review.rater)     # Blind, in random order.
    review.save(spot.id, readings[0])         # Or typed words, or CANNOT_TELL.
print(review.result().verdict)
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from string import ascii_uppercase

from earmark.errors import InputError, NothingToReviewError, UnreadableAudioError
from earmark.filenames import escape_all, join_command
from earmark.report.report import Report
from earmark.review import placeholders
from earmark.review.excerpts import Aligner, Excerpt, Excerpts
from earmark.review.spots import answers, export
from earmark.review.spots.answers import CANNOT_TELL, AnswerFile, SpotAnswer
from earmark.review.spots.draw import ID, Draw, Spot
from earmark.review.spots.finder import Spots
from earmark.review.spots.result import Truths, result
from earmark.review.stored_run import RunAudio, transcription_of
from earmark.tasks.transcription.transcribe import Transcribe
from earmark.text.prose import counted


class SpotReview:
    """One rater's view of a run's spots. Every answer is on the disk at once, in the store."""

    def __init__(
        self, report: Report, store: Path, rater: str, seed: int, aligner: Aligner | None = None
    ) -> None:
        self.run, self.rater = report.run, rater
        analysis = transcription_of(report, "Spots")
        assert isinstance(analysis.task, Transcribe)
        self._all = Spots(analysis.trial, analysis.task, analysis.missing)
        if not self._all.shared.any():
            raise NothingToReviewError(
                f"Spots are where systems differ, and no sample of {self.run} has a reply from two."
            )
        self._report, self._grouping = report, analysis.grouping
        self._draw = Draw(self._all, seed)
        self._audio = RunAudio(report, analysis.trial, store)
        self._excerpts = Excerpts(self._all, self._audio, aligner)
        self._saved = AnswerFile(store / "reviews" / f"{self._draw.prefix}spots.jsonl")

    @property
    def spots(self) -> Sequence[Spot]:
        """All of them, in the drawn order, which is the same for every rater. Answer in order."""
        return self._draw

    @property
    def path(self) -> Path:
        """Where the answers of all the raters are saved. `--answers` reads such a file too."""
        return self._saved.path

    def spot(self, name: str) -> Spot:
        """The spot with that id."""
        return self._draw[self._turn(self._draw, name, "The answer")]

    def excerpt(self, spot: Spot) -> Excerpt | None:
        """What to play, or None if the data names no audio.

        The first spot of a long clip may take a while, if the clip has to be aligned.
        Raises `UnreadableAudioError` if the audio is gone, or has changed since the run.
        """
        return self._excerpts.of(spot)

    def answers(self) -> dict[str, str]:
        """This rater's saved answers by the spots' ids, the oldest first."""
        return {a.id: a.truth or "" for a in self._saved.read() if a.rater == self.rater}

    def next(self, *, shared: bool = False) -> Spot | None:
        """The first spot that this rater has not answered or, if `shared`, that nobody has."""
        saved = (a for a in self._saved.read() if shared or a.rater == self.rater)
        done = {self._draw.turn(answer.id) for answer in saved}
        return next((self._draw[turn] for turn in range(len(self._draw)) if turn not in done), None)

    def save(self, name: str, truth: str) -> None:
        """Answer the spot with that id, in place of this rater's earlier answer to it.

        `truth` is a reading, typed words (perhaps none), or `"?"` for "cannot tell".
        """
        audio_hash = self._audio_hash(self._all.places[self.spot(name).number].row)
        with self._saved.changing() as saved:
            saved[:] = (a for a in saved if (a.id, a.rater) != (name, self.rater))
            saved.append(
                SpotAnswer(name, self.rater, escape_all(truth.strip()), audio_hash=audio_hash)
            )

    def undo(self) -> Spot | None:
        """Take back this rater's last answer, and return its spot."""
        with self._saved.changing() as saved:
            own = [at for at, answer in enumerate(saved) if answer.rater == self.rater]
            return self.spot(saved.pop(own[-1]).id) if own else None

    def export(self, path: str | Path, count: int = 100) -> list[str]:
        """Write the first spots as JSON lines, or as a spreadsheet if the name ends in `.csv`.

        Their audio goes to a folder beside the file. Returns what to tell the user.
        """
        if count < 1:
            raise InputError(f"--spots must be 1 or more, not {count}.")
        export.check(path := Path(path))
        chances, questions = self._draw.order.chances(count), []
        for spot in map(self._draw.__getitem__, range(min(count, len(self._draw)))):
            audio_hash = self._audio_hash(self._all.places[spot.number].row)
            excerpt = self.excerpt(spot) if audio_hash else None
            questions.append(
                export.ExportedSpot(spot, float(chances[spot.number]), excerpt, audio_hash)
            )
        if any(question.excerpt for question in questions):
            export.check_snippets(path, self._audio)
        export.write(path, questions)
        return list(export.summary(path, questions, len(self._draw)))

    def result(self, files: str | Path | Iterable[str | Path] = ()) -> Report:
        """The verdict from files of answers or, with none, from every rater's saved answers.

        It may be asked for after every answer. Its `review` key has `stop` and `next_look`, and
        the last sentence of its verdict says the same.
        """
        paths = [Path(files)] if isinstance(files, str | Path) else list(map(Path, files))
        if not self._draw:  # A run with no spots exports an empty file.
            paths = [path for path in paths if path.stat().st_size]
        notes: list[str] = []
        given = [answer for path in dict.fromkeys(paths) for answer in answers.read(path, notes)]
        if paths and self._draw and not given:
            raise InputError(f"{paths[0]}: no spot has an answer. Fill in `truth`, and save it.")
        draw = self._draw_of(given[0]) if given else self._draw
        truths = self._truths(draw, given or self._saved.read(), notes)
        flags = [word for path in paths for word in ("--answers", str(path))]
        command = join_command(["earmark", "review", self.run, *flags])
        document = result(self._report._document, draw, truths, self._grouping, command)
        document["notes"] += notes
        return Report(escape_all(document))

    def _draw_of(self, answer: SpotAnswer) -> Draw:
        """An id holds its seed, so a file needs no --seed."""
        match = ID.fullmatch(answer.id)
        return Draw(self._all, int(match["seed"])) if match else self._draw

    def _turn(self, draw: Draw, name: str, where: str) -> int:
        if (turn := draw.turn(name)) is not None:
            return turn
        match = ID.fullmatch(name)
        if match and match["run"] == self._all.fingerprint and int(match["seed"]) != draw.seed:
            raise InputError(
                f"{where}: this spot was drawn with --seed {match['seed']}, and the others with "
                f"{draw.seed}. Answers to two draws cannot be pooled."
            )
        raise InputError(
            f"{where}: {name} is not a spot of the run {self.run}. It is from another run, with "
            "other audio, transcripts or scoring. Name the run that was exported, as in the "
            "command that --export printed: earmark review RUN --answers FILE. A spot's id does "
            "not hold the run's, so look for it by its date and command in `earmark report --list`."
        )

    def _truths(self, draw: Draw, given: Sequence[SpotAnswer], notes: list[str]) -> Truths:
        truths: dict[int, dict[str, str]] = defaultdict(dict)
        hashes: dict[int, str | None] = {}
        reread: list[tuple[str, str]] = []
        for answer in given:
            turn = self._turn(draw, answer.id, answer.where)
            spot = draw[turn]
            if (row := self._all.places[spot.number].row) not in hashes:
                hashes[row] = self._audio_hash(row, answer.where)
            if answer.audio_hash and hashes[row] not in (None, answer.audio_hash):
                raise InputError(
                    f"{answer.where}: the audio of {spot.sample!r} has changed since this spot "
                    "was heard."
                )
            truth = _truth(answer, spot)
            if answer.truth not in (None, truth):
                reread.append((answer.truth or "", truth))
            if truths[turn].setdefault(answer.rater, truth) != truth:
                raise InputError(
                    f"{answer.where}: this spot already has another answer. Remove one, or name "
                    "who gave each in a column `rater`."
                )
        notes += _placeholder_notes(reread)
        return truths

    def _audio_hash(self, row: int, where: str = "") -> str | None:
        """None if the audio is not here. Raises `InputError` if it has changed since the run."""
        audio_hash = None
        with suppress(UnreadableAudioError):
            audio_hash = (clip := self._audio.named(row)) and clip.digest()
        if not audio_hash:
            return None
        try:
            self._audio.checked(row)
        except UnreadableAudioError as error:
            raise InputError(f"{where}: {error}" if where else str(error)) from None
        return f"h{audio_hash[:11]}"  # The letter keeps a spreadsheet from reading it as a number.


def _placeholder_notes(reread: Sequence[tuple[str, str]]) -> Iterator[str]:
    """`reread` has what was typed and what it was taken to mean, wherever those differ."""
    if unsure := [typed for typed, truth in reread if truth == CANNOT_TELL]:
        yield (
            f'Taken as "cannot tell": {counted(len(unsure), "answer")} with a tag or a '
            f"placeholder in place of words, such as {unsure[0]!r:.60}."
        )
    if rest := [typed for typed, truth in reread if truth != CANNOT_TELL]:
        yield (
            f"A placeholder or a sound's tag was ignored in {counted(len(rest), 'answer')}, such "
            f"as {rest[0]!r:.60}. The letter beside a placeholder stands."
        )


def _truth(answer: SpotAnswer, spot: Spot) -> str:
    choices = spot.choices()
    if answer.truth is not None:
        letter = answer.truth in list(ascii_uppercase[: len(choices)])
        if answer.in_sheet and letter and answer.truth.lower() not in map(str.lower, choices):
            raise InputError(
                f"{answer.where}: `truth` is {answer.truth!r}. Put a reading's letter in `choice`, "
                "or write it in lower case if it is the word that was said."
            )
        if answer.truth in choices:
            return answer.truth
        picked = (
            choices[answer.choice]
            if answer.choice is not None and answer.choice < len(choices)
            else None
        )
        return placeholders.meaning(answer.truth, picked)
    if answer.choice is None or answer.choice >= len(choices):
        last = ascii_uppercase[len(choices) - 1]
        raise InputError(f"{answer.where}: this spot's readings go from A to {last}.")
    return choices[answer.choice]
