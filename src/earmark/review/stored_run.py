"""What a review needs of a stored run: the part that transcribes, and its samples' audio."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from earmark.audio.clip import Clip
from earmark.audio.files import FileClip
from earmark.data.columns.turns import channel_number
from earmark.data.sample import Sample
from earmark.data.samples import ids
from earmark.data.table import locate
from earmark.errors import InputError, UnreadableAudioError
from earmark.filenames import restore_bytes
from earmark.hashing import digest
from earmark.report.analysis.part import Analysis
from earmark.report.report import Report
from earmark.runner import runs
from earmark.runner.record import Trial
from earmark.runner.store import Store


def transcription_of(report: Report, needed_by: str) -> Analysis:
    """The run's one part that transcribes. Raises `InputError` if it has none or several."""
    found = [a.each[0] for a in report._analyses if a.task.kind == "transcribe"]
    if len(found) != 1:
        raise InputError(
            f"{needed_by} need a run with one part that transcribes. {report.run} has {len(found)}."
        )
    return found[0]


class RunAudio:
    """Finds the clip of each of a trial's samples, by the sample's place in its part."""

    def __init__(self, report: Report, trial: Trial, store: Path) -> None:
        self._report, self._trial, self._store = report, trial, store

    def named(self, index: int) -> Clip | None:
        """The clip that the data names for a sample. It may be gone."""
        sample, (samples, places) = self._trial.part.samples[index], self._remade
        if sample.id in places and (clips := samples[places[sample.id]].clips):
            return clips[0]
        # `score` read no audio, and a manifest may have been moved. The row still has the path.
        row = sample.fields
        if not isinstance(audio := row.get("audio"), str) or not audio.strip() or "\0" in audio:
            return None
        data = self._folder / restore_bytes(sample.file)
        path = locate(data if data.is_dir() else data.parent, audio.strip(), [self._folder])
        start, end = (
            t if type(t) in (int, float) else None for t in map(row.get, ("start", "end"))
        )
        return FileClip(path, start, end, channel_number(row, row.get("channel")))

    def checked(self, index: int) -> Clip | None:
        """Raises `UnreadableAudioError` if it is gone, or is not what the systems heard."""
        if (clip := self.named(index)) is None:
            return None
        now = digest([clip.digest()]).encode()
        if "clean" in self._trial.audio and self._trial.audio["clean"][index] not in (now, b""):
            raise UnreadableAudioError(f"{clip} has changed since the systems heard it.")
        return clip

    def folder_holding(self, place: Path) -> Path | None:
        """The run's folder of recordings, if `place` is one or lies in one that is read whole."""
        place, samples = place.resolve(), self._trial.part.samples
        for name in {sample.file for sample in samples if sample.file}:
            data = (self._folder / restore_bytes(name)).resolve()
            if data.is_dir() and place.is_relative_to(data):
                return data
        clips = map(self.named, range(len(samples))) if place.is_dir() else ()
        folders = {Path(clip.path).parent for clip in clips if isinstance(clip, FileClip)}
        return place if place in map(Path.resolve, folders) else None

    @cached_property
    def _remade(self) -> tuple[Sequence[Sample], dict[str, int]]:
        samples = part.samples if (part := self._report._with_audio(self._trial)) else ()
        return samples, {name: place for place, name in enumerate(ids(samples))}

    @cached_property
    def _folder(self) -> Path:
        with Store(self._store, create=False) as opened:
            return runs.folder_of(runs.read_header(opened, self._report.run)["origin"])
