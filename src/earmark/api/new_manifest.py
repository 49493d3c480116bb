"""What `questions` and `choices` share: their data, a model that writes, and the new manifest."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from earmark.audio.clip import Clip
from earmark.audio.codecs.encode import encode
from earmark.audio.files import FileClip
from earmark.data.hub import load_hub
from earmark.data.load import Dataset, load
from earmark.errors import InputError
from earmark.filenames import escape_bytes
from earmark.runner.ask import ask
from earmark.runner.settings import Settings
from earmark.systems.base import AnySystem, Message, Reply, Request
from earmark.systems.registry import resolve
from earmark.writing import can_write, write_output

WriterModel = str | Mapping[str, AnySystem]
"""A system's spec, or one system under the name that its items are to carry."""


@dataclass
class ManifestResult:
    """The rows of a new manifest, and what did not get into it."""

    path: Path
    rows: list[dict[str, Any]] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    """How many items were dropped for each reason."""
    errors: list[str] = field(default_factory=list)
    """Failed calls and unreadable audio. With any, the manifest is incomplete."""
    notes: list[str] = field(default_factory=list)


def read_dataset(data: str | Path, columns: Mapping[str, str] | None, target: str) -> Dataset:
    if str(data).startswith("hf:"):
        return load_hub(str(data), columns=columns, target=target)
    return load(data, columns=columns, target=target)


class ItemWriter:
    """A model that is sent text. Its calls are stored, and all of them share one budget."""

    def __init__(self, model: WriterModel, settings: Settings, result: ManifestResult) -> None:
        systems = {model: resolve(model)} if isinstance(model, str) else model
        if len(systems) != 1:
            raise InputError("Name one model to do the writing.")
        [(self._name, self._system)] = systems.items()
        if not self._system.reads:
            raise InputError(f"{self._name} takes no prompt. Name a language model.")
        self._settings, self._result = settings.with_shared_budget(), result
        self.failed = False

    def ask(self, prompts: Sequence[str]) -> list[Reply | None]:
        """A reply to each prompt, or None where the call failed."""
        requests = [Request((Message("user", (prompt,)),)) for prompt in prompts]
        results = ask(self._system, requests, self._settings, self._name) if requests else []
        replies = [result if isinstance(result, Reply) else None for result in results]
        self._result.errors += [str(result) for result in results if not isinstance(result, Reply)]
        self.failed |= None in replies
        return replies

    def mark(self, reply: Reply) -> dict[str, Any]:
        """The columns that say which model wrote a row."""
        swapped = reply.model and reply.model not in self._name
        name = f"{self._name} ({reply.model})" if swapped else self._name
        return {"provenance": "model-labelled", "labelled_by": name}


class ManifestFile:
    """The new file. A path that cannot be used is refused before any request is paid for."""

    def __init__(self, path: str | Path, data: str | Path, overwrite: bool) -> None:
        self.path = Path(path).expanduser()
        if self.path.suffix != ".jsonl" or self.path.is_dir():
            raise InputError(f"--to {path}: name a file that ends in .jsonl.")
        if self.path.resolve() in (Path(data).resolve(), Path(data, "manifest.jsonl").resolve()):
            raise InputError(f"--to {path}: that is the data being read. Name another file.")
        if self.path.exists() and not overwrite:
            raise InputError(f"{path} already exists. Name another file, or add --overwrite.")
        if not can_write(self.path):
            raise InputError(f"--to {path}: a file cannot be written there.")

    def audio(self, clip: Clip) -> dict[str, Any]:
        """The columns for a clip. A user's file is pointed at, and other audio is written out."""
        if isinstance(clip, FileClip) and clip.channel is None:
            clip.seconds()  # Raises if it is missing or broken.
            file, span = clip.path, {"start": clip.start, "end": clip.end}
        else:
            folder = self.path.with_name(f"{self.path.stem}-audio")
            file, span = folder / f"{clip.digest()}.flac", {}
            if not file.exists():
                write_output(file, encode(clip.load(), "flac"))
        try:
            name = Path(os.path.relpath(file.resolve(), self.path.parent.resolve()))
        except ValueError:  # On another Windows drive.
            name = file.resolve()
        times = {k: v for k, v in span.items() if v is not None}
        return {"audio": escape_bytes(name.as_posix())} | times

    def save(self, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            write_output(self.path, b"".join(orjson.dumps(row) + b"\n" for row in rows))
