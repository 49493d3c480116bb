"""Audio that is fetched when it is first needed."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

import numpy as np

from earmark.audio.clip import Clip, Waveform
from earmark.audio.files import FileClip
from earmark.errors import InputError, UnreadableAudioError
from earmark.hashing import digest

if TYPE_CHECKING:
    from earmark.data.hub.remote import Download
    from earmark.data.hub.repo import Repo

T = TypeVar("T")


class Origin(Protocol):
    """Where in a set a recording is. Each method may raise `InputError`."""

    def fetch(self) -> Path:
        """The recording as a file on this machine."""

    def pending(self) -> "Download | None":
        """What `fetch` would have to download, if anything."""

    def guess_seconds(self) -> float:
        """About how long the recording is, found without downloading it."""


class HubClip(Clip):
    """The file that `origin` puts in the cache. Its digest is that of any file with those bytes.

    In a dry run, a placeholder stands in for a recording that would have to be downloaded.
    """

    __slots__ = ("_found", "name", "origin", "repo")

    def __init__(self, repo: "Repo", origin: Origin, name: str) -> None:
        self.repo, self.origin, self.name = repo, origin, name
        self._found: Clip | None = None
        repo.origins.append(origin)

    def __str__(self) -> str:
        return self.name

    def digest(self) -> str:
        return self._with_clip(lambda clip: clip.digest())

    def seconds(self) -> float:
        return self._with_clip(lambda clip: clip.seconds())

    def load(self) -> Waveform:
        return self._with_clip(lambda clip: clip.load())

    def _with_clip(self, action: Callable[[Clip], T]) -> T:
        if self._found is None:
            try:
                self._found = self._find()
            except InputError as error:
                raise UnreadableAudioError(str(error)) from error
        try:
            return action(self._found)
        except UnreadableAudioError as error:
            raise UnreadableAudioError(str(error).replace(str(self._found), self.name)) from error

    def _find(self) -> Clip:
        if download := self.origin.pending():
            if self.repo.dry_run:
                return _Placeholder(self.name, self.origin.guess_seconds())
            download.repo.expect_audio()
        return FileClip(self.origin.fetch())


class _Placeholder(Clip):
    """Steady noise, by which requests are counted and priced. No system hears it."""

    def __init__(self, name: str, seconds: float) -> None:
        self._name, self._frames = name, max(1, round(seconds * 16_000))

    def digest(self) -> str:
        return digest("placeholder", self._name)

    def seconds(self) -> float:
        return self._frames / 16_000

    def load(self) -> Waveform:
        samples = np.random.default_rng(0).random(self._frames, np.float32)
        return Waveform((samples - 0.5) / 4, 16_000)
