"""`earmark export`: write out the audio that systems hear, with its manifest and credits."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, Unpack

from earmark.api.options import Data, PartOptions, checked_options
from earmark.api.parts import make_parts
from earmark.audio.clip import Cached, Clip, Condition
from earmark.audio.codecs.encode import encode
from earmark.audio.effects.conditions import noise_in
from earmark.audio.effects.recipes import Recipe
from earmark.data.columns.names import PLACES, fold
from earmark.data.sample import Sample
from earmark.errors import InputError, UnreadableAudioError
from earmark.filenames import escape_bytes
from earmark.suites import catalog
from earmark.suites.downloads import announce
from earmark.suites.stimuli.base import credits
from earmark.tasks.part import Part
from earmark.writing import write_output


@dataclass
class Exported:
    """What was written."""

    folder: Path
    manifests: list[Path] = field(default_factory=list)
    suite: Path | None = None
    """For a suite: a file that runs its tasks on the written audio."""
    clips: int = 0
    unreadable: list[str] = field(default_factory=list)
    """Why each sample that was left out could not be read."""
    notes: list[str] = field(default_factory=list)


def export(data: Data, to: str | Path, **options: Unpack[PartOptions]) -> Exported:
    """Write out each sample's audio under each condition, with a manifest and credits.

    Args:
        data: Anything that `run` takes as its data.
        to: A folder that is new or empty.
        **options: Those of `run` that choose the audio, such as `snr=[10, 0]` and `limit=20`.

    Returns:
        What was written, and which samples could not be read.

    Raises:
        InputError: The data or an option is wrong, or the folder is in use or cannot be written.
    """
    options = checked_options(options, PartOptions)
    exported = Exported(_vacant(Path(to).expanduser()))
    suite = (
        str(data) if isinstance(data, str | Path) and catalog.is_suite(str(data), options) else None
    )
    if suite is None:
        options.setdefault("task", "latency")  # It has no truth, so it takes any audio.
    parts = make_parts(data, options)
    for sample in (sample for part in parts for sample in part.samples):
        if len(sample.clips) != 1:
            raise sample.fault(f"export takes one clip a row, and this has {len(sample.clips)}.")

    announce(parts)
    written: dict[str, Part] = {}
    for number, part in enumerate(parts, 1):
        name = f"{number:02}-{_safe(part.name)}" if suite else ""
        if _write_part(part, exported.folder / name, exported, suite):
            written[name] = part
        exported.notes += [note for note in part.notes if note not in exported.notes]
    if suite and written:
        exported.suite = exported.folder / "suite.toml"
        write_output(exported.suite, "\n".join(_suite_file(written)).encode())
    return exported


def _vacant(folder: Path) -> Path:
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"--to {folder}: something is already there. Name a new folder.")
    except OSError as error:
        raise InputError(f"--to {folder}: {error.strerror}.") from error
    return folder


def _write_part(part: Part, folder: Path, exported: Exported, suite: str | None) -> bool:
    rows, used = [], []
    for number, sample in enumerate(part.samples, 1):
        clip = Cached(sample.clips[0])
        try:
            clip.load()
        except UnreadableAudioError as error:
            exported.unreadable.append(f"{sample.id}: {error}")
            continue
        used.append(sample)
        for condition in part.conditions:
            waveform = condition.apply(clip, sample.id).load()
            name = f"audio/{number:05}-{_safe(sample.id)}-{condition.name}.wav"
            write_output(folder / name, encode(waveform, "wav"))
            row = _row(sample, condition, name, several=len(part.conditions) > 1)
            rows.append(json.dumps(row | {"duration": waveform.seconds}, ensure_ascii=False))
    if rows:
        manifest = folder / "manifest.jsonl"
        write_output(manifest, "".join(f"{row}\n" for row in rows).encode())
        write_output(folder / "CREDITS.md", "\n".join(_credits(part, used, suite)).encode())
        exported.manifests.append(manifest)
        exported.clips += len(rows)
    return bool(rows)


def _row(sample: Sample, condition: Condition, audio: str, *, several: bool) -> dict[str, Any]:
    clip = condition.apply(sample.clips[0], sample.id)
    own = {f"original_{k}" if fold(k) in PLACES else k: v for k, v in sample.fields.items()}
    place = {"id": f"{sample.id}@{condition.name}" if several else sample.id, "audio": audio}
    origin = {"degradation": condition.name, "original_id": sample.id}
    recipe = clip.describe() if isinstance(clip, Recipe) else None
    return place | own | place | origin | {"recipe": recipe}


def _credits(part: Part, samples: Sequence[Sample], suite: str | None) -> Iterator[str]:
    yield "# Credits\n"
    yield "earmark made this audio from the recordings below, whose licences still apply."
    yield "Each row's `recipe` in manifest.jsonl says how it was changed.\n"
    yield from _section("Data", part.notes)
    yield from _section("Recordings", (line for sample in samples for line in credits(sample)))
    yield from _section("Noise", map(str, _noises(part.conditions, samples)))
    if suite and catalog.locate(suite)[0].with_suffix(".md").is_file():
        yield catalog.datasheet(suite)


def _noises(conditions: Sequence[Condition], samples: Sequence[Sample]) -> Iterator[Clip]:
    for condition, sample in product(conditions, samples):
        yield from noise_in(condition.apply(sample.clips[0], sample.id))


def _section(title: str, lines: Iterable[str]) -> Iterator[str]:
    if distinct := dict.fromkeys(" ".join(escape_bytes(line).split()) for line in lines):
        # Indented, users' text stays text wherever the Markdown is shown.
        yield from (f"## {title}\n", *(f"    {line}" for line in distinct), "")


def _suite_file(parts: dict[str, Part]) -> Iterator[str]:
    for folder, part in parts.items():
        name, several = _toml(part.name), len(part.conditions) > 1
        settings = {k: v for k, v in part.task.settings().items() if v is not None}
        # The written rows may lack some classes, which would change the choices.
        if "classes" in settings and "options" not in part.samples[0].fields:
            settings.setdefault("labels", settings["classes"])
        yield f"[sources.{name}]\npath = {_toml(f'{folder}/manifest.jsonl')}\n"
        yield f"[parts.{name}]\ntask = {_toml(part.task.kind)}\nsources = {name}"
        yield f"by = {_toml([*part.by, 'degradation'] if several else part.by)}"
        if cluster := part.cluster or (several and "original_id"):
            yield f"cluster = {_toml(cluster)}"
        yield f"settings = {_toml(settings)}\n"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _safe(name: str) -> str:
    """Part of a file's name. The number before it keeps names apart."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:60]
