"""Prompt templates: `{column}` stands for the row's value, and nothing is ever evaluated."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from earmark.data.sample import Sample
from earmark.errors import InputError, suggest
from earmark.systems.base import Message, Request

QUESTION_FIELDS = ("question", "options", "prompt_text")
"""The columns in which a row may hold its own question."""
AUDIO_ALONE = "{audio}"
"""The template for a recording that holds its own question. No text is sent with it."""

# Other braces are plain text, so a template can show JSON. `{{name}}` gives `{name}`.
_PLACEHOLDER = re.compile(r"\{(\{\w[\w .-]{0,99}\})\}|\{(\w[\w .-]{0,99})\}")


def render(template: str, sample: Sample, /, **extra: Any) -> str:
    """Fill in a template from `extra`, else from the row. Braces in a value stay as they are."""

    def fill(match: re.Match[str]) -> str:
        return match[1] or as_text(_value(match[2], sample, extra))

    return "" if template == AUDIO_ALONE else _PLACEHOLDER.sub(fill, template)


def check(template: str | None, samples: Iterable[Sample], extra: Sequence[str] = ()) -> None:
    """Refuse a template that some row cannot fill, before any request is paid for."""
    if template == AUDIO_ALONE:
        return
    names = [name for name in placeholders(template or "") if name not in extra]
    supplied = dict.fromkeys(extra)
    for sample in samples if names else ():
        for name in names:
            _value(name, sample, supplied)


def around(name: str, template: str, sample: Sample) -> tuple[str, str | None]:
    """The template filled in, cut in two at `{name}`. If a column has that name, it is not cut."""
    marks = [match for match in _PLACEHOLDER.finditer(template) if match[2] == name]
    if not marks or name in sample.fields:
        return render(template, sample), None
    if len(marks) > 1:
        raise InputError(f"The prompt may hold {{{name}}} only once.")
    before, after = template[: marks[0].start()], template[marks[0].end() :]
    return render(before, sample).strip(), render(after, sample).strip()


def placeholders(template: str) -> list[str]:
    return [match[2] for match in _PLACEHOLDER.finditer(template) if match[2]]


def as_text(value: Any) -> str:
    """A JSON value as it is written in a prompt."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return ", ".join(map(as_text, value))
    return json.dumps(value, ensure_ascii=False)


def question(sample: Sample, setting: str | None) -> str | None:
    """The `question` setting, which is a template, or else the row's own question."""
    if setting is not None:
        return render(setting, sample)
    own = sample.fields.get("question")
    return None if own is None else as_text(own).strip() or None


def request(sample: Sample, text: str, target: str, **more: Any) -> Request:
    """Ask `text` about the sample's clips. Its language goes too, unless that is the truth."""
    return Request(
        (Message("user", sample.clips if sample.clips and not text else (*sample.clips, text)),),
        language=None if target == "language" else sample.language,
        row=sample.fields,
        **more,
    )


def open_request(sample: Sample, template: str | None, target: str) -> Request:
    """Ask as a user would: the recording, and the row's own question if it has one."""
    own = question(sample, None) or ""
    return request(sample, render(template or "{question}", sample, question=own), target)


def _value(name: str, sample: Sample, extra: dict[str, Any]) -> Any:
    if name in extra:
        return extra[name]
    if (value := sample.fields.get(name, sample.id if name == "id" else None)) is not None:
        return value
    if name in sample.fields:
        raise sample.fault(f"the prompt names {{{name}}}, which is empty in this row.")
    known = [*extra, *sample.fields]
    raise sample.fault(
        f"the prompt names {{{name}}}, but there is no such column. {suggest(name, known)}"
    )
