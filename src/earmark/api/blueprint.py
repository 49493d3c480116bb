"""`earmark blueprint`: what was said in a clip, and how."""

import json
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Unpack

from earmark.api.evaluate import call_settings
from earmark.api.options import BlueprintOptions, ExtractorOptions, as_list, checked_options
from earmark.audio.files import FileClip
from earmark.audio.folders import is_recording, walk
from earmark.errors import EarmarkError, InputError
from earmark.filenames import escape_bytes
from earmark.judge.blueprint import clip_request
from earmark.judge.extractors.models import Models
from earmark.runner.ask import ask
from earmark.runner.settings import Progress
from earmark.tasks.registry import check_protocol
from earmark.text.language import canonical


def blueprints(
    audio: str | Path | Sequence[str | Path], **options: Unpack[BlueprintOptions]
) -> list[dict[str, Any]]:
    """The blueprint of each file, and of each recording in a folder, with its path as `audio`.

    A clip that could not be measured has `error` in place of the fields.
    """
    return blueprints_with(audio, options, Progress())


def blueprints_with(
    audio: str | Path | Sequence[str | Path], options: BlueprintOptions, progress: Progress
) -> list[dict[str, Any]]:
    options = checked_options(options, BlueprintOptions)
    if options.get("dry_run"):
        raise InputError("Blueprints have no dry run.")
    paths = [path for given in as_list(audio) for path in _recordings(Path(given))]
    requests = [clip_request(FileClip(path), language_of(options)) for path in paths]
    check_protocol(options.get("protocol", "default"), ["judge"])
    models = models_of(options)
    for note in models.notes():
        progress.say(note)
    system = models.blueprint(options.get("protocol", "default"))
    replies = ask(system, requests, call_settings(options, progress=progress), "blueprints")
    return [
        {"audio": escape_bytes(path)}
        | ({"error": str(reply)} if isinstance(reply, EarmarkError) else json.loads(reply.text))
        for path, reply in zip(paths, replies, strict=True)
    ]


def models_of(options: ExtractorOptions) -> Models:
    given: dict[str, Any] = dict(options)
    return Models(**{f.name: given[f.name] for f in fields(Models) if f.name in given})


def language_of(options: ExtractorOptions) -> str | None:
    if not (language := options.get("language")):
        return None
    if not (tag := canonical(language)):
        raise InputError(f"{language!r} is not a language. Use a tag such as en or pt-BR.")
    return tag


def _recordings(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    found = list(filter(is_recording, walk(path))) if path.is_dir() else [path]
    if not found:
        raise InputError(f"{path}: there is no audio in this folder.")
    return found
