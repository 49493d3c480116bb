"""Which row of a file of replies belongs to each row of the references."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, combinations, pairwise, product
from pathlib import Path

from earmark.data.columns.ids import as_name, audio_name, fill_ids, looks_like_id, without_suffix
from earmark.data.readers.transcripts.lines import read_keyed
from earmark.data.readers.transcripts.nist import midpoint
from earmark.data.table import DataTable, Row, brief, listing
from earmark.errors import InputError
from earmark.text.prose import counted

Places = Sequence[int | None]
"""For each row of the references, the index of its row of replies, if it has one."""
Track = tuple[str, object]
"""A recording's name, and one of its sides if they are aligned apart."""

_MOST_PARTS = 24


def pair(
    table: DataTable, named: bool, other: DataTable, other_named: bool, replies: Sequence[str]
) -> tuple[DataTable, Places]:
    """Match the references in `table` with the rows of `other`, by id, shared column or order.

    `named` and `other_named` say which has real ids, and `replies` are the columns of replies.
    Returns `other`, which may have been read again with ids, and the `Places` of its rows.
    """
    if named and other.layout == "lines" and _start_with(table.values("id"), other):
        other = read_keyed(Path(other.file), "\n".join(other.values("text")))
        fill_ids(other)
        return other, by_id(table, other)
    if other.layout == "records" and named and other_named:
        return other, by_id(table, other)
    if other.layout == "records" and (places := _by_shared_column(table, other, replies)):
        return other, places
    if other.layout == "records" and other_named != named:
        raise (other if named else table).column_error(
            f"it has no ids to join by, and {(table if named else other).file} has",
            "Give both files a header row with an 'id', or map one: --column id=NAME.",
        )
    if other.layout == "lines":
        trim(other, len(table.rows))
    if len(other.rows) != len(table.rows):
        unit = "line" if other.layout == "lines" else "row"
        raise InputError(
            f"{table.file} has {counted(len(table.rows), unit)} and {other.file} has "
            f"{len(other.rows):,}. Without ids they are paired in order, so they must be equal. "
            "To compare two documents whole, put each in a folder under the same name."
        )
    if table.layout == other.layout == "lines":
        _refuse_moved_first_words(table, other)
    if table.layout == "records":
        table.notes.append(f"{other.file} has no ids, so its rows were paired in order.")
    return other, range(len(other.rows))


def trim(table: DataTable, length: int) -> None:
    """Drop the lines after the first `length`, if they are all blank."""
    if not any(table.values("text")[length:]):
        table.keep(range(min(length, len(table.rows))))


def recordings(table: DataTable) -> list[str]:
    """The name of the recording that each row is a part of, or nothing if it names none."""
    if column := table.find("recording") or table.find("recording_id"):
        return list(map(as_name, table.values(column)))
    paths = (value if isinstance(value, str) else "" for value in table.values("audio"))
    return _last_parts(list(map(without_suffix, paths)))


def tracks_of(table: DataTable, names: Sequence[str], sided: bool) -> dict[Track, list[int]]:
    """The indices of each track's rows, in order of time. `names` are the rows' recordings."""
    tracks = defaultdict(list)
    starts = [start if type(start) is float else 0.0 for start in table.values("start")]
    sides = table.values("side")
    for index in sorted(range(len(names)), key=starts.__getitem__):
        tracks[names[index], sides[index] if sided else None].append(index)
    return dict(tracks)


def by_time(table: DataTable, other: DataTable) -> tuple[DataTable, Places] | None:
    """As sclite joins a CTM: a word goes to the first segment that ends after its midpoint.

    None if the references are not spans of the recordings that the words are from.
    """
    names, theirs = recordings(table), defaultdict(list)
    for name, side in other.words:
        theirs[name].append(side)
    ends = table.values("end")
    if not all(type(end) is float for end in ends) or not theirs.keys() & set(names):
        return None
    tracks = tracks_of(table, names, sided=True)
    sides = Counter(name for name, _ in tracks)
    hypotheses: list[list[str]] = [[] for _ in names]
    for (name, side), words in other.words.items():
        # One side's channel may be called 1 and the other's A.
        lone = sides[name] == 1 and (len(theirs[name]) == 1 or (name, None) in tracks)
        own = tracks.get((name, side)) or (_only(tracks, name) if lone else [])
        if not own and name in sides:
            raise InputError(f"{other.file}: {table.file} has no channel {side} of {brief(name)}.")
        edges = list(accumulate((ends[index] for index in own), max))
        for word in words if own else ():
            hypotheses[own[min(bisect_right(edges, midpoint(word)), len(own) - 1)]].append(
                word.text
            )
    _note_overlaps(table, other, list(tracks.values()))
    note_unmatched(table, other, list(sides), list(theirs), "recording")
    rows: list[Row] = [{"text": " ".join(words)} for words in hypotheses]
    places = [index if name in theirs else None for index, name in enumerate(names)]
    return DataTable(other.file, rows, table.numbers), places


def _only(tracks: dict[Track, list[int]], name: str) -> list[int]:
    return next(rows for (recording, _), rows in tracks.items() if recording == name)


def _note_overlaps(table: DataTable, other: DataTable, tracks: list[list[int]]) -> None:
    starts, ends = table.values("start"), table.values("end")
    pairs = (pair for track in tracks for pair in pairwise(track))
    if count := sum((starts[b] or 0) < ends[a] - 0.1 for a, b in pairs):
        table.notes.append(
            f"{table.file}: {counted(count, 'segment')} overlap the one before. Words of "
            f"{other.file} that fall in both go to the earlier, and may count as errors there."
        )


def by_id(table: DataTable, other: DataTable) -> Places:
    ours, theirs = table.values("id"), other.values("id")
    places: Places = range(len(ours))
    if ours != theirs:
        places = list(map(_indices(theirs).get, ours))
    if None in places:
        places = _by_file_name(table, other, places)
    if not _matched(places):
        places = _by_part_of_name(table, other)
    _refuse_other_audio(table, other, places)
    if not _matched(places):
        raise InputError(
            f"{other.file}: none of its ids is in {table.file}. It has {listing(theirs, 3)}, "
            f"and the references have {listing(ours, 3)}."
        )
    if not _matched(places) == len(ours) == len(theirs):
        found = [own if n is None else theirs[n] for own, n in zip(ours, places, strict=True)]
        note_unmatched(table, other, found, theirs, "id")
    return places


def _indices(names: Sequence[str]) -> dict[str, int]:
    return {name: index for index, name in enumerate(names)}


def _matched(places: Places) -> int:
    return len(places) - places.count(None)


def note_unmatched(
    table: DataTable, other: DataTable, ours: Sequence[str], theirs: Sequence[str], noun: str
) -> None:
    wanted, given = set(ours), set(theirs)
    if missing := [name for name in ours if name not in given]:
        table.notes.append(
            f"{other.file}: no reply for {len(missing):,} of {len(ours):,} {noun}s: "
            f"{listing(missing)}."
        )
    if extra := [name for name in theirs if name not in wanted]:
        table.notes.append(
            f"{other.file}: left out {counted(len(extra), f'extra {noun}')} with no reference: "
            f"{listing(extra)}."
        )


def _by_shared_column(table: DataTable, other: DataTable, replies: Sequence[str]) -> Places:
    """Join by a column that both tables have, if it shows that their rows are in other orders."""
    orders: dict[tuple[int | None, ...], str] = {}
    for column in (c for c in other.columns if c not in replies and c not in other.added):
        theirs = list(map(as_name, other.values(column)))
        places = _indices(theirs)
        for name in (name for name in table.columns if name not in table.added):
            ours, alike = list(map(as_name, table.values(name))), table.find(column) == name
            if ours == theirs or not (alike or places.keys() == set(ours)):
                continue
            unique = len(places) == len(theirs) and len(set(ours)) == len(ours)
            if unique and 2 * len(places.keys() & set(ours)) >= min(len(ours), len(theirs)):
                orders[tuple(map(places.get, ours))] = column
            elif alike and Counter(ours) == Counter(theirs):
                orders[()] = column
    if len(orders) > 1:
        orders.pop((), None)
    if not orders:
        return []
    order, column = next(iter(orders.items()))
    if len(orders) > 1 or not order:
        raise InputError(
            f"{table.file} and {other.file} share {listing(orders.values())}, in other orders. "
            "Give both a column that names each row, and say which: --column id=NAME."
        )
    table.notes.append(f"{other.file}: its rows were joined by the column {column!r}.")
    return order


def _refuse_moved_first_words(table: DataTable, other: DataTable) -> None:
    ours, theirs = ([text.partition(" ")[0] for text in t.values("text")] for t in (table, other))
    if ours != theirs and len(set(ours)) == len(ours) > 2 and set(ours) == set(theirs):
        raise InputError(
            f"The lines of {table.file} and {other.file} start with the same words, in other "
            "orders. If those words are ids, say so: --assume first_word=id."
        )


def _start_with(ids: Sequence[str], lines: DataTable) -> bool:
    """Whether most lines are one of the ids and then words, though the ids look like words too."""
    parts = [text.split(None, 1) for text in lines.values("text") if text]
    known = set(ids)
    spoken = all(len(words) == 1 and not looks_like_id(words[0]) for words in parts)
    return not spoken and 2 * sum(words[0] in known for words in parts) > len(parts)


def _by_file_name(table: DataTable, other: DataTable, best: Places) -> Places:
    """Join by file names, since vendors name a reply after its audio: `calls/a.wav` for `a`."""
    if _matched(best) == len(other.rows):
        return best
    exact = best
    ours = [list(map(without_suffix, table.values("id"))), list(map(audio_name, table.rows))]
    theirs = [list(map(without_suffix, other.values("id"))), list(map(audio_name, other.rows))]
    pairs = list(product(ours, theirs))
    pairs += product(map(_last_parts, ours), map(_last_parts, theirs))
    for keys, names in pairs:
        by_key = {name: index for index, name in enumerate(names) if name}
        if len(set(keys)) == len(keys) and len(by_key) == len(other.rows):
            rows = list(map(by_key.get, keys))
            agrees = all(old in (None, new) for old, new in zip(exact, rows, strict=True))
            if agrees and rows.count(None) < best.count(None):
                best = rows
    if best is not exact:
        table.notes.append(f"{other.file}: its replies were joined by the names of the files.")
    return best


def _by_part_of_name(table: DataTable, other: DataTable) -> Places:
    """Join by parts of ids: a service writes `asrOutput-call1`, and a spreadsheet `1` for `001`."""
    ids, others = table.values("id"), other.values("id")
    places = {_name_parts(name): index for index, name in enumerate(ids)}
    rows: list[int | None] = [None] * len(ids)
    for index, name in enumerate(others) if len(places) == len(rows) else ():
        parts = _name_parts(name)[:_MOST_PARTS]
        runs = {parts[a:b] for a, b in combinations(range(len(parts) + 1), 2)} & places.keys()
        longest = [run for run in runs if len(run) == max(map(len, runs))]
        # A bare number inside a longer name could be anything.
        if len(longest) == 1 and (longest[0] == parts or not "".join(longest[0]).isdigit()):
            if rows[places[longest[0]]] is not None:
                return [None] * len(rows)
            rows[places[longest[0]]] = index
    if pairs := [(others[n], own) for own, n in zip(ids, rows, strict=True) if n is not None]:
        theirs, ours = map(brief, pairs[0])
        table.notes.append(f"{other.file}: its ids were joined by their parts: {theirs} is {ours}.")
    return rows


def _name_parts(name: str) -> tuple[str, ...]:
    return tuple(part.lstrip("0") for part in re.split(r"[\W_]+", without_suffix(name)))


def _refuse_other_audio(table: DataTable, other: DataTable, places: Places) -> None:
    """Refuse an id under which the two files name different recordings."""
    if "audio" not in table.columns or "audio" not in other.columns:
        return
    ours = _last_parts(list(map(audio_name, table.rows)))
    theirs = _last_parts(["" if n is None else audio_name(other.rows[n]) for n in places])
    known = set(ours) - {""}
    for index, (own, name) in enumerate(zip(ours, theirs, strict=True)):
        if own and own != name and name in known:
            raise table.fault(
                index,
                f"its audio is {brief(own)}, but {other.file} has {brief(name)} under the same id. "
                "To join by the audio, leave the ids out: --column id=.",
            )


def _last_parts(paths: list[str]) -> list[str]:
    return [path.rpartition("/")[2] for path in paths]
