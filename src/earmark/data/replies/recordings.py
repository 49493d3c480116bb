"""Replies that cover whole recordings, or cut them elsewhere than the references do."""

from collections.abc import Collection, Mapping, Sequence

from earmark.data.columns import transcripts
from earmark.data.columns.ids import as_name, without_suffix
from earmark.data.replies import pairing
from earmark.data.replies.pairing import Track, tracks_of
from earmark.data.table import DataTable, Row, listing, stem_of
from earmark.errors import InputError
from earmark.text.prose import counted


def is_cut_differently(table: DataTable, other: DataTable) -> bool:
    """Whether the other table's rows can't be paired with the references' one by one."""
    if other.layout == "cues" or (table.layout == "cues" and other.layout == "lines"):
        times = [[t.values("start"), t.values("end")] for t in (table, other)]
        return times[0] != times[1] or "end" not in other.columns
    if other.layout == "lines":
        return False
    if table.values("id") == other.values("id"):
        return False
    ids, theirs = set(table.values("id")), set(other.values("id"))
    if table.layout == "cues":
        return not ids & theirs and (len(other.rows) == 1 or "start" in other.columns)
    if _is_stm(other):
        return ids != theirs
    if other.words or ids & theirs or "end" not in table.columns:
        return False
    spans = pairing.recordings(table)
    return len(set(spans)) < len(spans) and not set(spans).isdisjoint(_recordings(other))


def join(
    table: DataTable,
    replies: Mapping[str, tuple[DataTable, str]],
    target: str,
    paired: Sequence[str],
) -> None:
    """Align each recording's whole texts, and cut them where all have the words right.

    `replies` maps each new column to the table and the column that it comes from.
    """
    from earmark.data.replies.recut import recut

    others = [other for other, _ in replies.values()]
    if transcripts.drop_ignored(table, target):
        table.notes.append(
            f"{others[0].file} has no times for its words, so any that it has in the ignored "
            "stretches count as insertions."
        )
    # Where both have the two sides of a call apart, each side is aligned alone.
    sides = set(table.values("side")) if _is_stm(table) else set()
    sided = len(sides) > 1 and all(set(other.values("side")) == sides for other in others)
    ours = tracks_of(table, _own_recordings(table, others), sided)
    texts = {name: _texts(table, *source, ours, sided) for name, source in replies.items()}
    before, rows = len(table.rows), dict[int, Row]()
    for track, indices in ours.items():
        whole = {name: own.get(track) for name, own in texts.items()}
        merged = recut([table.rows[index] for index in indices], target, whole, paired)
        rows |= {indices[first]: row for first, row in merged.items()}
    table.numbers = [table.numbers[index] for index in sorted(rows)]
    table.rows = [rows[index] for index in sorted(rows)]
    table.columns += texts
    if before > len(ours):
        table.notes.append(
            f"{table.file}: the replies are cut at other places, so the whole texts were aligned. "
            f"Its {counted(before, 'row')} made {counted(len(table.rows), 'sample')}."
        )


def _is_stm(table: DataTable) -> bool:
    return "side" in table.columns and "recording" in table.columns


def _recordings(table: DataTable) -> list[str]:
    """The recording of each row: the one that it names, that its file is named after, or its id."""
    if table.layout != "records":
        return [stem_of(table.path)] * len(table.rows)
    names = table.values("recording" if _is_stm(table) else "id")
    return [without_suffix(as_name(name)).rpartition("/")[2] for name in names]


def _own_recordings(table: DataTable, others: Sequence[DataTable]) -> list[str]:
    """The recording of each row of references. A row is one itself if a reply has its id."""
    wanted = {name for other in others for name in _recordings(other)}
    names, ids = pairing.recordings(table), _recordings(table)
    return ids if wanted.isdisjoint(names) and not wanted.isdisjoint(ids) else names


def _texts(
    table: DataTable, other: DataTable, column: str, ours: Collection[Track], sided: bool
) -> dict[Track, str | None]:
    """The other table's whole text for each track."""
    names = _recordings(other)
    if len(ours) == 1 and (table.layout != "records" or other.layout != "records"):
        names = [next(iter(ours))[0]] * len(names)
    theirs = tracks_of(other, names, sided)
    if theirs.keys().isdisjoint(ours):
        raise InputError(
            f"{table.file} covers several recordings, such as {listing((n for n, _ in ours), 3)}, "
            f"and {other.file} is not named after one. Put each recording's replies in a file "
            "named after its id, and give their folder."
        )
    pairing.note_unmatched(table, other, [n for n, _ in ours], [n for n, _ in theirs], "recording")
    replies = other.values(column)
    parts = {track: [replies[n] for n in rows] for track, rows in theirs.items()}
    return {
        track: None if texts == [None] else " ".join(str(t) for t in texts if t is not None)
        for track, texts in parts.items()
    }
