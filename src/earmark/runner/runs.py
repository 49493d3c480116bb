"""A finished run in the store: a short header, and rows that point at its replies."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import count, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import orjson

from earmark.audio.clip import Clip
from earmark.data.samples import from_stored
from earmark.data.storage.spool import Spool, Spooled
from earmark.errors import InputError
from earmark.filenames import escape_all, restore_bytes
from earmark.runner.record import Answer, Exchange, Failure, Record, Trial
from earmark.runner.store import Store, StoredRun, as_json, reply_from
from earmark.systems.roles import Input, Profile
from earmark.tasks.part import MeanShare, Part, PublishedBasis
from earmark.tasks.registry import stored_task

FORMAT = 2
_BATCH = 5000
"""Samples written in one transaction, for which other runs on the store have to wait."""
_FORMAT_1_TAG_NOTE = "The references hold "
"""How the note on tags starts in a run of earmark 0.1. Today it is written at each scoring."""
_NO_ROLES = (
    "earmark 0.1 stored this run without its cascades' parts. So a control under a name of your "
    "own is ranked, and a shared transcript is priced at each use. Repeat the run's command, "
    "which makes no request, to correct both."
)


@dataclass(frozen=True, slots=True)
class _StoredCondition:
    """A reopened run's condition, of which scoring needs only the name."""

    name: str

    def apply(self, clip: Clip, sample_id: str) -> Clip:
        raise InputError("A stored run holds no audio.")


def save(store: Store, run: StoredRun, result: bytes, record: Record) -> None:
    """The header goes last, so that a run is listed only once it is whole."""
    for number, trial in enumerate(record.trials):
        samples = trial.part.samples
        for start in range(0, len(samples), _BATCH):
            with store.transaction():
                for index in range(start, min(start + _BATCH, len(samples))):
                    sample, place = samples[index], (run.id, number, index)
                    hashes = {
                        name: digests[index].decode() for name, digests in trial.audio.items()
                    }
                    own = as_json((sample.id, sample.fields, sample.file, sample.row))
                    store.insert("samples", (*place, own, as_json(hashes)))
                    for cell, answers in trial.answers.items():
                        for row in _rows(store, answers[index]):
                            store.insert("answers", (*place, *cell, *row))
    trials = list(map(_header, record.trials))
    header = {"format": FORMAT, "calls": record.calls, "origin": record.origin, "trials": trials}
    store.add_run(run, result, as_json(escape_all(header)).encode())


def read_header(store: Store, run: str) -> dict[str, Any]:
    header: dict[str, Any] = orjson.loads(store.record(run))
    if header["format"] > FORMAT:
        raise InputError("This run was stored by a newer earmark. Upgrade to open it.")
    return header


def folder_of(origin: dict[str, Any]) -> Path:
    """The working folder of a stored run. A run of `score` names none."""
    return Path(restore_bytes(origin.get("folder", "")))


def load(store: Store, run: str, header: dict[str, Any]) -> Record:
    trials = [
        _from_format_1(stored) if header["format"] == 1 else _from_rows(store, run, number, stored)
        for number, stored in enumerate(header["trials"])
    ]
    return Record(trials, header["calls"], None, header["origin"])


def _header(trial: Trial) -> dict[str, Any]:
    return {
        "name": (part := trial.part).name,
        "task": part.task.kind,
        "settings": part.task.settings(),
        "conditions": [condition.name for condition in part.conditions],
        "by": part.by,
        "cluster": part.cluster,
        "published": {name: dict(figures) for name, figures in part.published.items()},
        "cite": part.cite,
        "basis": asdict(part.basis),
        "means": list(map(asdict, part.means)),
        "notes": part.notes,
        "unreferenced_note": part.unreferenced_note,
        "repeat": part.repeat,
        "size": len(part.samples),
        "systems": trial.systems,
        "cells": list(trial.answers),
        "not_applicable": trial.not_applicable,
        "audio": bool(trial.audio),
        "sequential": trial.sequential,
    }


def _rows(store: Store, answer: Answer) -> Iterator[tuple[Any, ...]]:
    """Each turn's parts, then the turn itself. A row keeps the price that held then."""
    if isinstance(answer, Failure):
        yield None, None, None, None, as_json(answer)
    for turn in answer if isinstance(answer, tuple) else ():
        for system, role, reply, number, _ in (*turn.parts, turn):
            yield system, role, number or store.add_reply(None, system, reply), reply.cost, None


def _trial(stored: dict[str, Any], samples: Iterable[Any], systems: dict[str, Profile]) -> Trial:
    part = Part(
        stored["name"],
        stored_task(stored["task"], stored["settings"]),
        from_stored(samples),
        tuple(map(_StoredCondition, stored["conditions"])),
        tuple(stored["by"]),
        stored["cluster"],
        stored["published"],
        tuple(stored["notes"]),
        stored.get("repeat", 1),
        cite=stored.get("cite", ""),
        basis=PublishedBasis(**stored.get("basis", {})),
        means=tuple(MeanShare(**share) for share in stored.get("means", ())),
        unreferenced_note=stored.get("unreferenced_note", ""),
    )
    trial = Trial(part, {}, systems, stored["not_applicable"], sequential=stored["sequential"])
    if stored["audio"]:
        trial.expect_audio()
    return trial


def _from_rows(store: Store, run: str, number: int, stored: dict[str, Any]) -> Trial:
    systems = {name: Profile(**profile) for name, profile in stored["systems"].items()}
    trial = _trial(stored, store.samples(run, number, "sample", stored["size"]), systems)
    for index, hashes in enumerate(store.samples(run, number, "audio", stored["size"])):
        for condition, digest in hashes.items():
            trial.audio[condition][index] = digest
    spool = Spool()
    columns = {tuple(cell): Spooled[Answer](spool, stored["size"]) for cell in stored["cells"]}
    for (index, *cell), rows in groupby(store.answers(run, number), itemgetter(0, 1, 2)):
        columns[tuple(cell)][index] = _answer(row[3:] for row in rows)
    trial.answers |= columns
    return trial


def _answer(rows: Iterable[tuple[Any, ...]]) -> Answer:
    turns, parts = list[Exchange](), list[Exchange]()
    for system, role, cost, failure, number, reply in rows:
        if failure:
            return Failure(**orjson.loads(failure))
        priced = reply if reply.cost == cost else replace(reply, cost=cost)
        if role == "part":
            parts.append(Exchange(system, role, priced, number))
        else:
            turns.append(Exchange(system, role, priced, number, tuple(parts)))
            parts.clear()
    return tuple(turns)


def _from_format_1(stored: dict[str, Any]) -> Trial:
    """Format 1 holds its own samples and replies, and no roles, so those are inferred."""
    systems = {
        system: _profile_from_name(system, answers) for system, _, answers in stored["answers"]
    }
    notes = [note for note in stored["notes"] if not note.startswith(_FORMAT_1_TAG_NOTE)]
    if any(profile.input != "audio" for profile in systems.values()):
        notes.append(_NO_ROLES)
    stored = stored | {"notes": notes}
    trial, numbers = _trial(stored, stored["samples"], systems), count(1)
    for condition, digests in stored["audio"].items():
        trial.audio[condition][:] = digests

    def exchange(system: str, turn: int, values: dict[str, Any]) -> Exchange:
        reply = reply_from(dict(values))
        if reply.latency is not None:
            return Exchange(system, systems[system].role, reply, next(numbers))
        return Exchange(system, "grader" if turn else systems[system].role, reply)

    def answer(system: str, kept: Any) -> Answer:
        if not isinstance(kept, list):
            return None if kept is None else Failure(**kept)
        if not all("text" in values for values in kept):
            return Failure("error", "earmark 0.1.0 lost its text. Repeat the run's command")
        return tuple(exchange(system, *turn) for turn in enumerate(kept))

    for system, condition, answers in stored["answers"]:
        trial.answers[system, condition] = [answer(system, kept) for kept in answers]
    return trial


def _profile_from_name(name: str, answers: list[Any]) -> Profile:
    first, _, second = name.partition("+")
    controls: dict[str, Input] = {"reference": "reference", "no-audio": "nothing"}
    cascade = any(isinstance(a, list) and a[0].get("heard") is not None for a in answers)
    given = controls.get(first, "transcript" if cascade else "audio")
    return Profile(given, name if given == "audio" else second or name)
