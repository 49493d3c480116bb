"""A stored run's parts, with other settings or references that its replies still answer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from earmark.api.options import PartOptions, RescoreOptions
from earmark.api.parts import sliced, task_settings
from earmark.api.references import corrected
from earmark.errors import InputError
from earmark.tasks.part import Part
from earmark.tasks.registry import check_protocol, make_task


def rescored(
    parts: Sequence[Part], options: RescoreOptions, origin: Mapping[str, Any]
) -> list[Part]:
    notes: list[str] = []
    samples = [sample for part in parts if part.task.has_turns for sample in part.samples]
    reading = origin["arguments"][1] if "arguments" in origin else origin.get("reading", {})
    assumed = {"assume": reading.get("assume", {})}
    wanted = task_settings(cast(PartOptions, {**assumed, **options}), notes, samples)
    if "protocol" in options:
        check_protocol(options["protocol"], [part.task.kind for part in parts])
        wanted["protocol"] = options["protocol"]
    for name in wanted:
        if not any(name in part.task.settings() for part in parts):
            make_task(parts[0].task.kind, **{name: wanted[name]})  # It raises, with a hint.
    fresh = list(parts)
    if "references" in options:
        fresh = corrected(parts, options["references"], reading | options)
    found = [
        replace(_with_settings(part, old, wanted), notes=(*part.notes, *notes))
        for old, part in zip(parts, fresh, strict=True)
    ]
    return sliced(found, options)


def _with_settings(part: Part, old: Part, wanted: dict[str, Any]) -> Part:
    settings = part.task.settings()
    changes = {name: value for name, value in wanted.items() if name in settings}
    if not changes and part is old:
        return part
    task = make_task(part.task.kind, **settings | changes)
    task.prepare(part.samples)
    before = {name: settings[name] for name in changes if name != "protocol"}
    basis = replace(part.basis, settings={**before, **part.basis.settings})
    part = replace(part, task=task, basis=basis)
    if task.rules.leaderboard_scorer != old.task.rules.leaderboard_scorer:
        # What was published under the leaderboard's other rules does not compare.
        means = tuple(replace(share, published={}) for share in part.means)
        part = replace(part, published={}, means=means)
    if _playing(part) != _playing(old):
        raise InputError(
            f"With {', '.join(changes)} changed, {part.name} would send the systems other audio "
            "than they answered, so it cannot be scored again. Use `earmark run`."
        )
    if task.helpers() != old.task.helpers() or any(
        _question(part, index) != _question(old, index)
        for index in range(min(50, len(part.samples)))
    ):
        raise InputError(
            f"With {', '.join(changes) or 'the references'} changed, {part.name} would ask other "
            "questions than those that were answered. Use `earmark run`, which reuses every reply "
            "that still fits."
        )
    if task.helpers() and part.samples is not old.samples:
        raise InputError(
            f"A model graded the replies of {part.name} against the old references. Use "
            "`earmark run`, which asks the grader again and reuses the other replies."
        )
    return part


def _playing(part: Part) -> object:
    """How a live request's audio is sent, which is the same for all the samples."""
    request = part.task.ask(part.samples[0], ()) if part.task.live_mode else None
    live = request and request.live
    return live and (live.mode, live.wait, live.force_after)


def _question(part: Part, index: int) -> object:
    request = part.task.ask(part.samples[index], ())
    return request and (request.instructions, request.messages, request.constrained)
