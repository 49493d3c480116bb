"""`earmark choices`: multiple-choice items from any labelled set."""

from collections.abc import Sequence
from dataclasses import dataclass, field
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
from earmark.api.options import SEED, ChoicesOptions, checked_options
from earmark.data.columns.names import PLACES, fold
from earmark.data.sample import Sample
from earmark.data.samples import find_column
from earmark.data.sampling import take
from earmark.errors import InputError, UnreadableAudioError
from earmark.runner.settings import Progress
from earmark.suites.authoring.distractors import (
    other_labels,
    places,
    read_options,
    spelling,
    write_prompt,
)
from earmark.tasks import prompts

QUESTION = "Which of these best describes the audio?"


@dataclass
class _ChoiceItem:
    sample: Sample
    question: str
    truth: str
    audio: dict[str, Any] = field(default_factory=dict)
    wrong: list[str] = field(default_factory=list)
    mark: dict[str, Any] = field(default_factory=dict)


def choices(
    data: str | Path,
    to: str | Path,
    *,
    system: WriterModel | None = None,
    progress: Progress | None = None,
    **given: Unpack[ChoicesOptions],
) -> ManifestResult:
    """Write a manifest for the `choose` task. A `system` writes the wrong options, if given."""
    given = checked_options(given, ChoicesOptions)
    target, question = given.get("target", "label"), given.get("question")
    options, seed = given.get("options", 4), given.get("seed", SEED)
    if not 2 <= options <= 10:
        raise InputError(f"--options must be from 2 to 10, not {options}.")
    settings = call_settings(given, seed, progress)
    manifest = ManifestFile(to, data, given.get("overwrite", False))
    result = ManifestResult(manifest.path)
    writer = None if system is None else ItemWriter(system, settings, result)
    dataset = read_dataset(data, given.get("columns"), target)
    result.notes += dataset.notes
    target = find_column(dataset.samples, target)
    prompts.check(question, dataset.samples)
    every = {sample: _item(sample, target, question) for sample in dataset.samples}

    items = []
    for item in map(every.__getitem__, take(list(every), given.get("limit"), seed)):
        try:
            item.audio = manifest.audio(item.sample.clips[0])
            items.append(item)
        except UnreadableAudioError as error:
            result.errors.append(str(error))
    if writer is None:
        _draw_wrong_options(
            items, _labels([item.truth for item in every.values()]), options - 1, seed, result
        )
    else:
        _write_wrong_options(items, writer, options - 1, result)

    items = [item for item in items if item.wrong]
    ids, counts = [item.sample.id for item in items], [len(item.wrong) + 1 for item in items]
    result.rows = list(map(_row, items, places(ids, counts, seed)))
    manifest.save(result.rows)
    return result


def _item(sample: Sample, target: str, question: str | None) -> _ChoiceItem:
    truth = sample.fields.get(target)
    if truth is None or isinstance(truth, list | dict) or not str(truth).strip():
        raise sample.fault(f"its {target} must be one label, not {truth!r}.")
    if len(sample.clips) != 1:
        raise sample.fault("it needs one clip of audio.")
    # A row's own question is about its answer, and not about any other column.
    asked = prompts.question(sample, question) if question or target == "answer" else None
    return _ChoiceItem(sample, asked or QUESTION, prompts.as_text(truth).strip())


def _labels(written: Sequence[Any]) -> dict[str, str]:
    """One way to write each label, whatever the order of the rows."""
    texts = sorted({prompts.as_text(label).strip() for label in written if label is not None})
    return {spelling(text): text for text in texts if text}


def _draw_wrong_options(
    items: list[_ChoiceItem], labels: dict[str, str], count: int, seed: int, result: ManifestResult
) -> None:
    for item in items:
        allowed = item.sample.fields.get("options")
        own = _labels(allowed) if isinstance(allowed, list) else {}
        pool = own if spelling(item.truth) in own else labels
        # In the spelling of the wrong options, or the odd one out would be the answer.
        item.truth = pool[spelling(item.truth)]
        item.wrong = other_labels(item.sample, item.truth, pool.values(), seed)[:count]
        if not item.wrong:
            raise item.sample.fault(
                "there is no other label to offer. Name a model with -s to write wrong options."
            )
    if short := sum(len(item.wrong) < count for item in items):
        result.notes.append(
            f"{short} items have fewer than {count + 1} options, for lack of labels."
        )


def _write_wrong_options(
    items: list[_ChoiceItem], writer: ItemWriter, count: int, result: ManifestResult
) -> None:
    replies = writer.ask([write_prompt(i.sample, i.question, i.truth, count) for i in items])
    for item, reply in zip(items, replies, strict=True):
        if reply is None:
            continue
        wrong = read_options(reply.text, item.truth, item.sample.language)
        if len(wrong) < count:
            result.dropped["the model wrote too few options that differ from the answer"] += 1
        else:
            item.wrong, item.mark = wrong[:count], writer.mark(reply)


def _row(item: _ChoiceItem, place: int) -> dict[str, Any]:
    kept = {k: v for k, v in item.sample.fields.items() if fold(k) not in PLACES and k != "id"}
    options = [*item.wrong[:place], item.truth, *item.wrong[place:]]
    asked = {"question": item.question, "options": options, "answer": item.truth}
    marks = {f"options_{name}": value for name, value in item.mark.items()}
    return {"id": item.sample.id} | item.audio | kept | asked | marks
