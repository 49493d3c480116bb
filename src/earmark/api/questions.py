"""`earmark questions`: a model writes questions about transcripts, and each one is checked."""

import math
from pathlib import Path
from typing import Any, Unpack

from earmark.api.evaluate import call_settings
from earmark.api.new_manifest import (
    ItemWriter,
    ManifestFile,
    ManifestResult,
    WriterModel,
    read_dataset,
)
from earmark.api.options import SEED, QuestionsOptions, checked_options
from earmark.errors import InputError, UnreadableAudioError
from earmark.hashing import digest, draw
from earmark.runner.settings import Progress
from earmark.suites.authoring.questions import DraftQuestion, read_drafts, write_prompt
from earmark.suites.authoring.windows import TranscriptWindow, windows

PATIENCE = 32
"""The most windows in one round, and the most that are tried without one usable question."""


def questions(
    data: str | Path,
    system: WriterModel,
    to: str | Path,
    *,
    progress: Progress | None = None,
    **options: Unpack[QuestionsOptions],
) -> ManifestResult:
    """Write a manifest of up to `limit` model-labelled questions, for the `answer` task."""
    options = checked_options(options, QuestionsOptions)
    limit, seed = options.get("limit"), options.get("seed", SEED)
    per_window, words = options.get("per_window", 3), options.get("words", 200)
    for name, value in (("limit", limit), ("per-window", per_window), ("words", words)):
        if value is not None and value < 1:
            raise InputError(f"--{name} must be 1 or more, not {value}.")
    settings = call_settings(options, seed, progress)
    manifest = ManifestFile(to, data, options.get("overwrite", False))
    made = ManifestResult(manifest.path)
    writer = ItemWriter(system, settings, made)
    dataset = read_dataset(data, options.get("columns"), "text")
    made.notes += dataset.notes
    found = windows(dataset.samples, words, options.get("group"))
    queue = sorted(found, key=lambda w: draw(seed, w.id))
    if not queue:
        raise InputError(f"{data}: every transcript is empty.")

    wanted = limit or len(queue) * per_window
    tried = 0
    while tried < len(queue) and len(made.rows) < wanted and not writer.failed:
        count = min(PATIENCE, math.ceil((wanted - len(made.rows)) / per_window))
        made.rows += _round(queue[tried : tried + count], per_window, writer, manifest, made)
        tried += count
        if tried >= PATIENCE and not made.rows:
            break
    made.rows = made.rows[:wanted]
    manifest.save(made.rows)
    return made


def _round(
    batch: list[TranscriptWindow],
    count: int,
    writer: ItemWriter,
    manifest: ManifestFile,
    made: ManifestResult,
) -> list[dict[str, Any]]:
    audio = {}
    for window in batch:
        try:
            audio[window.id] = manifest.audio(window.clip)
        except UnreadableAudioError as error:
            made.errors.append(str(error))
    batch = [window for window in batch if window.id in audio]

    sound: dict[tuple[str, ...], tuple[DraftQuestion, dict[str, Any]]] = {}
    for window, reply in zip(
        batch, writer.ask([write_prompt(w, count) for w in batch]), strict=True
    ):
        if reply is None:
            continue
        if not (drafts := read_drafts(reply.text, window)):
            made.dropped["a reply held no questions"] += 1
        for draft in drafts[:count]:
            if cause := "it repeats another" if draft.gist in sound else draft.fault():
                made.dropped[cause] += 1
            else:
                sound[draft.gist] = draft, writer.mark(reply)

    rows = []
    checks = writer.ask([draft.check_prompt for draft, _ in sound.values()])
    for (draft, mark), check in zip(sound.values(), checks, strict=True):
        if check and draft.confirmed_by(check.text):
            rows.append(_row(draft, audio[draft.window.id]) | mark)
        elif check:
            made.dropped["asked afresh, the model gave another answer"] += 1
    return rows


def _row(draft: DraftQuestion, audio: dict[str, Any]) -> dict[str, Any]:
    window = draft.window
    return {
        "id": f"{window.id}/{digest(draft.gist)[:8]}",
        **audio,
        "question": draft.question,
        "answer": draft.answer,
        "evidence": draft.evidence,
        "kind": draft.kind,
        "conversation": window.conversation,
        "text": window.text,
        **({"language": window.language} if window.language else {}),
    }
