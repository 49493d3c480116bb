"""Tables of conversations: a row for each recording, or a row for each turn as in SegLST."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from earmark.data.columns import values
from earmark.data.columns.ids import as_name, as_text, fill_ids, without_suffix
from earmark.data.columns.mapping import assign
from earmark.data.columns.names import REPLIES, TEXTS, TIMES, fold, named_in
from earmark.data.conversations.files import FORMATS, LISTS, read_file, read_plain, read_value
from earmark.data.readers.corpora.folder import name_of
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.transcripts.turn_rows import keys_of, read_turn
from earmark.data.readers.vendors.vendor_turns import is_result
from earmark.data.table import DataTable, Row, brief, columns_of, listing, locate, names_a_file
from earmark.text.segment import Segment
from earmark.text.transcripts.dialogue import read_turns

_RECORDINGS = (
    "session_id session recording_id recording reco_id conversation_id conversation call_id call "
    "meeting_id meeting dialogue_id file_id uri"
)
_FILES = ("rttm_filepath", "rttm", "stm", "textgrid", "vtt")
_ARRAYS = ("timestamps_start", "timestamps_end", "speakers")
"""The hub's sets for diarisation have these three lists."""


def by_recording(
    table: DataTable, mapping: Mapping[str, str], columns: Sequence[str], options: ReadOptions
) -> tuple[bool, dict[str, str]]:
    """Give the table the standard columns, and a row for each recording.

    `columns` hold other versions of the turns. The result says whether the ids are the user's, and
    gives the new names of the columns that were moved aside.
    """
    table.unpack()
    if (
        table.columns[:2] == ["id", "turns"]
        and _holds_segments(table.rows[0]["turns"])
        and not mapping
    ):
        return True, {}
    moved = assign(table, mapping, {"id", "audio"} if options.audio else {"id"}, list(columns))
    columns = [moved.get(name, name) for name in columns]
    for name in ("channels", "speakers", "ignored", *_ARRAYS[:2]):
        if name in table.columns:
            values.read_nested(table, name, required=False)
    if all(name in table.columns for name in _ARRAYS) and "turns" not in table.columns:
        table.put("turns", (_turns_from_arrays(table, index) for index in range(len(table.rows))))
    if _has_turn_rows(table):
        _group_by_recording(table, "id" in mapping, columns)
    return fill_ids(table), moved


def turns_column(table: DataTable, others: Collection[str] = ()) -> str | None:
    """The column that has each row's turns, by its name and by what it holds."""
    named = (found for name in (*LISTS, *_FILES) if (found := table.find(name)))
    listed = (n for n in named if n == "turns" or any(map(_holds_turns, table.values(n))))
    texts = sorted(named_in(table.columns, TEXTS), key="text".__ne__)
    return next((name for name in (*listed, *texts) if name not in others), None)


def replies_column(table: DataTable) -> str | None:
    """As `turns_column`, in a file of replies, which may repeat the references beside them."""
    own = named_in(table.columns, REPLIES)
    return None if len(own) > 1 else own[0] if own else turns_column(table)


def read_column(table: DataTable, column: str, options: ReadOptions) -> list[list[Segment] | None]:
    """Each row's turns, from a list, a service's result, a dialogue or the name of a file."""
    read = []
    for index, cell in enumerate(table.values(column)):
        try:
            read.append(_cell(table, index, cell, options))
        except ValueError as error:
            raise table.fault(index, f"in {column!r}, {error}") from None
    return read


def read_results(table: DataTable, options: ReadOptions) -> bool:
    """If each row is a service's whole result, add the column `turns` and return True."""
    rows = table.unpack()
    if "turns" in table.columns or not (options.fields or any(map(is_result, rows))):
        return False
    turns = []
    for index, row in enumerate(rows):
        try:
            turns.append(read_value(row, options))
        except ValueError as error:
            raise table.fault(index, str(error)) from None
    table.put("turns", turns)
    return True


def has_who_or_when(turns: list[Segment] | None) -> bool:
    return any(turn.speaker or turn.start is not None for turn in turns or ())


def _holds_segments(cell: Any) -> bool:
    return isinstance(cell, list) and bool(cell) and isinstance(cell[0], Segment)


def _cell(table: DataTable, index: int, cell: Any, options: ReadOptions) -> list[Segment] | None:
    if cell is None or _holds_segments(cell):
        return cell  # type: ignore[no-any-return]
    if isinstance(cell, str) and _is_json(cell):
        cell = values.parse_nested(cell.strip())
    if isinstance(cell, dict | list):
        return read_value(cell, options)
    if names_a_file(text := as_text(cell).strip(), FORMATS):
        return _from_file(table, index, text, options)
    return read_plain(text)


def _is_json(text: str) -> bool:
    return "".join(text[:99].split()).startswith(('{"', "{'", "[{", "[]"))


def _holds_turns(cell: Any) -> bool:
    if type(cell) is str:
        return _is_json(cell) or names_a_file(cell, FORMATS)
    return isinstance(cell, list)


def _from_file(
    table: DataTable, index: int, name: str, options: ReadOptions
) -> list[Segment] | None:
    if not (path := locate(table.folder, name, [options.folder])).is_file():
        raise ValueError(f"{brief(name)} names a file, and there is no {path}.")
    file, row = read_file(path, options), table.rows[index]
    by_recording(file, {}, (), options)
    table.absorb(file)
    ids = list(file.values("id"))
    own = (row["id"], without_suffix(as_name(row.get("audio"))).rpartition("/")[2])
    place = 0 if len(ids) == 1 else next((ids.index(name) for name in own if name in ids), None)
    if place is None or (not _holds_segments(turns := file.rows[place].get("turns")) and turns):
        raise ValueError(f"{path} has no turns for {brief(row['id'])}. It has {listing(ids, 3)}.")
    if "ignored" in file.rows[place]:
        row.setdefault("ignored", file.rows[place]["ignored"])
    return turns


def _turns_from_arrays(table: DataTable, index: int) -> list[Row]:
    lists = [table.rows[index].get(name) for name in _ARRAYS]
    if (
        not all(isinstance(own, list) for own in lists)
        or len({len(own or ()) for own in lists}) > 1
    ):
        raise table.fault(index, f"{listing(_ARRAYS)} must be lists of the same length.")
    cells = zip(*lists, strict=True)
    return [{"start": start, "end": end, "speaker": who} for start, end, who in cells]


def _has_turn_rows(table: DataTable) -> bool:
    keys = keys_of(tuple(table.columns))
    timed = bool(keys.start) or "timestamp" in table.columns
    text_column = keys.text or next(iter(named_in(table.columns, REPLIES)), None)
    named = [name for name in keys.speakers if fold(name) != "channel"]
    if "turns" in table.columns or any(map(table.find, _FILES)):
        return False
    if named and keys.start and (keys.end or keys.duration) and text_column:
        return True
    # A list of words beside a row's times is that turn's, and any other list is a recording's.
    lists = (found for name in LISTS if (found := table.find(name)))
    if any(_holds_turns(cell) for name in lists for cell in table.values(name)):
        return False
    texts = (
        text
        for text in (table.values(text_column)[:20] if text_column else ())
        if type(text) is str
    )
    if any(len({turn.speaker for turn in read_turns(text)}) > 1 for text in texts):
        return False
    return bool(named and (text_column or timed)) or bool(
        text_column and (timed or table.find("session_id"))
    )


def _group_by_recording(table: DataTable, by_id: bool, columns: Sequence[str]) -> None:
    """Make one row of each recording's turns. A column that they all agree on stays."""
    names, keys = _recordings(table, by_id), keys_of(tuple(table.columns))
    text_column = keys.text or next(iter(named_in(table.columns, REPLIES)), None)
    own = {keys.text, keys.start, keys.end, keys.duration, *keys.speakers, *columns, "id"}
    own |= {*named_in(table.columns, TIMES | TEXTS | REPLIES), "timestamp"}
    others = [name for name in table.columns if name not in own]
    groups: dict[str, list[int]] = defaultdict(list)
    for index, name in enumerate(names or [name_of(Path(table.path.name))] * len(table.rows)):
        if not name:
            raise table.fault(index, "it does not say which recording it is from.")
        groups[name].append(index)
    rows = []
    for name, indices in groups.items():
        turns = [table.rows[index] for index in indices]
        same = (c for c in others if all(turn.get(c) == turns[0].get(c) for turn in turns))
        row: Row = {"id": name, "turns": [_turn(table, index, text_column) for index in indices]}
        row |= {column: turns[0][column] for column in same if column in turns[0]}
        for column in columns:
            given = all(turn.get(column) is not None for turn in turns)
            row[column] = [_turn(table, index, column) for index in indices] if given else None
        rows.append(row)
    table.numbers = [table.numbers[indices[0]] for indices in groups.values()]
    table.rows, table.columns, table.added = rows, columns_of(rows), set(columns)
    table.layout = "records" if names else "cues"


def _turn(table: DataTable, index: int, text: str | None) -> Segment:
    try:
        return read_turn(table.rows[index], text, table.decimal_comma)
    except ValueError as error:
        raise table.fault(index, str(error)) from None


def _recordings(table: DataTable, by_id: bool) -> list[str] | None:
    """The recording of each row that is a turn. None if the table is all one recording."""
    ids = list(map(as_name, table.values("id")))
    if by_id:
        return ids
    found = [column for name in _RECORDINGS.split() if (column := table.find(name))]
    each = [list(map(as_name, table.values(column))) for column in found]
    if len({len(set(names)) for names in each}) > 1:
        raise table.ambiguity_error(found, "id", "name a turn's recording")
    if each:
        return each[0]
    if all(isinstance(path, str) for path in table.values("audio")):
        return list(map(without_suffix, table.values("audio")))
    return ids if all(ids) and len(set(ids)) < len(ids) else None
