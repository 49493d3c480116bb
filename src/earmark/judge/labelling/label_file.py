"""One rater's labels, saved as they are given, in a pairs file that `earmark judge` reads."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earmark.data.sample import Sample
from earmark.data.sampling import take
from earmark.errors import InputError
from earmark.hashing import digest, draw
from earmark.judge.fusion import QUESTIONS, swapped
from earmark.judge.pairs import SCHEMA, as_row, audio_hash, swap_replies
from earmark.writing import lock_for, write_file

Row = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Item:
    """A pair as this rater meets it. If `turned`, its second reply is played as the first."""

    sample: Sample
    turned: bool

    def seen(self, label: str) -> str:
        """A label converted between the file's order of the replies and the rater's."""
        return swapped(label) if self.turned else label


class LabelFile:
    """One rater's view of a labels file, which has a row for each pair and rater.

    Several raters may write to it at once. A row belongs to its pair in either order of the
    replies. Raises `InputError` if the file cannot be written, or holds other data.
    """

    def __init__(self, path: Path, samples: Sequence[Sample], rater: str, seed: int) -> None:
        self.path, self.rater = path, rater
        self.items: dict[str, Item] = {}
        self._places: dict[tuple[str, str], tuple[str, Item]] = {}
        """By a row's id and audio hash: the item's key, and the item in that row's order."""
        for sample in sorted(samples, key=lambda sample: draw(seed, rater, sample.id)):
            item = Item(sample, bool(draw(seed, rater, sample.id, "side") % 2))
            # The key says nothing of the pair, and a tab left open on another set has no valid one.
            key = digest(rater, sample.id, audio_hash(sample), item.turned)
            if (sample.id, audio_hash(sample)) not in self._places:
                self.items[key] = item
                for way in (Item(swap_replies(sample), not item.turned), item):
                    self._places[way.sample.id, audio_hash(way.sample)] = key, way
        self._check()

    def labels(self) -> dict[str, dict[str, str]]:
        """This rater's labels so far, by the items' keys and in the rater's terms."""
        labels: dict[str, dict[str, str]] = {}
        for row, key, item in self._own(_rows(self.path)):
            labels.setdefault(key, {}).update(
                {q: item.seen(row[q]) for q in QUESTIONS if row.get(q)}
            )
        return labels

    def save(self, key: str, question: str, label: str) -> None:
        """The label is on the disk when this returns, and a crash leaves the file whole."""
        with lock_for(self.path):
            rows = _rows(self.path)
            if own := [(row, item) for row, its, item in self._own(rows) if its == key]:
                row, item = own[-1]
            else:
                item = self.items[key]
                rows.append(row := as_row(item.sample, self.path.parent) | {"rater": self.rater})
            row["heard_first"] = "second" if item.turned else "first"
            row[question] = item.seen(label)
            lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
            write_file(self.path, map(str.encode, lines))

    def _own(self, rows: list[Row]) -> Iterator[tuple[Row, str, Item]]:
        for row in rows:
            if row["rater"] == self.rater and (place := self._places.get(_identity(row))):
                yield row, *place

    def _check(self) -> None:
        rows = _rows(self.path)
        try:
            with lock_for(self.path):  # Taking it shows that the folder can be written to.
                pass
        except OSError as error:
            raise InputError(f"{self.path}: labels cannot be saved here: {error}") from error
        ids = {name for name, _ in self._places}
        by_audio = {sound: item.sample for (_, sound), (_, item) in self._places.items()}
        for row in rows:
            name, sound = _identity(row)
            if (name, sound) in self._places:
                continue
            if name in ids:
                raise InputError(
                    f"{self.path} holds labels of other audio for the pair {name!r}. "
                    "Name another file with --out."
                )
            if sound in by_audio and _renamed(row, as_row(by_audio[sound], self.path.parent)):
                raise InputError(
                    f"{self.path} has these replies under the names {row['first_system']!r} and "
                    f"{row['second_system']!r}. Use those names, or another file with --out."
                )


def take_pairs(pairs: Sequence[Sample], path: Path, limit: int | None, seed: int) -> list[Sample]:
    """`limit` of the pairs made from `--replies`: the same ones in any order of those flags.

    Two assistants stand in the order in which the labels at `path` first have them, if they do.
    """
    rows = _rows(path)
    orders = {frozenset(_systems(row)): _systems(row) for row in reversed(rows)}
    placed, by_name = [], []
    for pair in pairs:
        names = _systems(pair.fields)
        placed.append(pair if names == orders.get(frozenset(names), names) else swap_replies(pair))
        by_name.append(pair if names == tuple(sorted(names)) else swap_replies(pair))
    own = dict(zip(by_name, placed, strict=True))
    # The first release drew by the order of the flags, and a file that it began keeps that draw.
    draws = [own[pair] for pair in take(by_name, limit, seed)], take(placed, limit, seed)
    labelled = {_identity(row)[0] for row in rows}
    return max(draws, key=lambda drawn: sum(pair.id in labelled for pair in drawn))


def _systems(row: Row) -> tuple[str, ...]:
    return str(row.get("first_system")), str(row.get("second_system"))


def _identity(row: Row) -> tuple[str, str]:
    return str(row["id"]), str(row.get("audio_hash"))


def _renamed(old: Row, new: Row) -> bool:
    same = all(old.get(column) == new[column] for column in ("first", "second", "prompt_id"))
    return (
        same and "first_system" in old and "second_system" in old and _systems(old) != _systems(new)
    )


def _rows(path: Path) -> list[Row]:
    if path.suffix != ".jsonl":
        raise InputError(f"{path}: labels are saved as JSON Lines. End the name in .jsonl.")
    try:
        content = path.read_bytes() if path.exists() else b""
    except OSError as error:
        raise InputError(f"{path}: labels cannot be saved here: {error}") from error
    rows = []
    for number, line in enumerate(content.splitlines(), 1):
        try:
            row = json.loads(line) if line.strip() else None
        except ValueError:
            row = {}
        if row is None:
            continue
        if not isinstance(row, dict) or not row.keys() >= {"schema", "id", "rater"}:
            raise InputError(
                f"{path}, row {number}: `earmark label` did not write this, "
                "and will not write over it. Name another file with --out."
            )
        if row["schema"] != SCHEMA:
            raise InputError(f"{path}, row {number}: a newer earmark wrote this.")
        rows.append(row)
    return rows
