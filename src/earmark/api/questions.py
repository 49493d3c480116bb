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

WINDOWS_A_ROUND = 32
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
    result = ManifestResult(manifest.path)
    writer = ItemWriter(system, settings, result)
    dataset = read_dataset(data, options.get("columns"), "text")
    result.notes += dataset.notes
    found = windows(dataset.samples, words, options.get("group"))
    queue = sorted(found, key=lambda w: draw(seed, w.id))
    if not queue:
        raise InputError(f"{data}: every transcript is empty.")

    wanted = limit or len(queue) * per_window
    tried = 0
    while tried < len(queue) and len(result.rows) < wanted and not writer.failed:
        count = min(WINDOWS_A_ROUND, math.ceil((wanted - len(result.rows)) / per_window))
        result.rows += _round(queue[tried : tried + count], per_window, writer, manifest, result)
        tried += count
        if tried >= WINDOWS_A_ROUND and not result.rows:
            break
    result.rows = result.rows[:wanted]
    manifest.save(result.rows)
    return result


def _round(
    batch: list[TranscriptWindow],
    count: int,
    writer: ItemWriter,
    manifest: ManifestFile,
    result: ManifestResult,
) -> list[dict[str, Any]]:
    audio = {}
    for window in batch:
        try:
            audio[window.id] = manifest.audio(window.clip)
        except UnreadableAudioError as error:
            result.errors.append(str(error))
    batch = [window for window in batch if window.id in audio]

    valid: dict[tuple[str, ...], tuple[DraftQuestion, dict[str, Any]]] = {}
    for window, reply in zip(
        batch, writer.ask([write_prompt(w, count) for w in batch]), strict=True
    ):
        if reply is None:
            continue
        if not (drafts := read_drafts(reply.text, window)):
            result.dropped["a reply held no questions"] += 1
        for draft in drafts[:count]:
            if cause := "it repeats another" if draft.gist in valid else draft.fault():
                result.dropped[cause] += 1
            else:
                valid[draft.gist] = draft, writer.mark(reply)

    rows = []
    checks = writer.ask([draft.check_prompt for draft, _ in valid.values()])
    for (draft, mark), check in zip(valid.values(), checks, strict=True):
        if check and draft.confirmed_by(check.text):
            rows.append(_row(draft, audio[draft.window.id]) | mark)
        elif check:
            result.dropped["asked afresh, the model gave another answer"] += 1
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
