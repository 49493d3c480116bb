"""`start` and `end`: which part of a recording a row is about."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from earmark.data.columns.ids import as_name, is_absent
from earmark.data.columns.names import DURATIONS, ENDS, STARTS, fold, named_in
from earmark.data.storage.packed import duplicates, pack
from earmark.data.table import DataTable, brief
from earmark.errors import InputError

_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,5}):([0-5]?\d(?:[.,]\d+)?)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"\d{1,3}(?:([,. '])\d{3})(?:\1\d{3})*(?!\1)[.,]\d+")


def read_spans(table: DataTable, mapped: Collection[str], strict: bool) -> None:
    """Put `start` and `end` in seconds. Unless `strict`, times that can't be read stay as text."""
    try:
        sources = _sources(table, mapped, strict)
        spans = {edge: pack(_times(table, header, edge)) for edge, header in sources.items()}
        duration = named_in(table.columns, DURATIONS)
        # Only beside a start is a duration a span. Alone, it is the length of the file.
        if duration and "start" in spans and "end" not in (*spans, *mapped):
            lengths = _times(table, duration[0], "end")
            spans["end"] = pack(
                None if start is None or not length else round(start + length, 6)
                for start, length in zip(spans["start"], lengths, strict=True)
            )
    except InputError:
        if strict:
            raise
        return
    for edge, values in spans.items():
        table.put(edge, values)
    if not strict or "end" not in spans:
        return
    for index, (start, end) in enumerate(zip(table.values("start"), spans["end"], strict=True)):
        if end is not None and end <= (start := start or 0):
            raise table.fault(index, f"the end ({end:g} s) is not after the start ({start:g} s).")


def note_missing_spans(table: DataTable) -> None:
    """Warn where rows give different texts for one whole recording: they probably lack spans."""
    cells = zip(table.values("audio"), table.values("end"), strict=True)
    paths = pack(path if isinstance(path, str) and not as_name(end) else "" for path, end in cells)
    if not (shared := duplicates(paths)):
        return
    texts: dict[tuple[str, str], Any] = {}
    for path, side, text in zip(paths, table.values("channel"), table.values("text"), strict=True):
        if path in shared and texts.setdefault((path, as_name(side)), text) != text:
            table.notes.append(
                f"{table.file}: several rows give different texts for all of {brief(path)}. If "
                "each is a part of it, say where: --column start=NAME --column end=NAME."
            )
            return


def _sources(table: DataTable, mapped: Collection[str], strict: bool) -> dict[str, str]:
    sources: dict[str, str] = {name: name for name in ("start", "end") if name in table.columns}
    offset = table.find("offset")
    if offset and "start" not in (*sources, *mapped) and named_in(table.columns, DURATIONS):
        sources["start"] = offset  # NeMo's pair.
    others = {
        edge: found
        for edge, names in (("start", STARTS | {"offset"}), ("end", ENDS))
        if edge not in (*sources, *mapped) and (found := named_in(table.columns, names))
    }
    if not others or "audio" not in table.columns:
        return sources
    # In sets of clips that are already cut, such times say where each came from.
    paths = (as_name(path) or "." for path in table.values("audio") if isinstance(path, str))
    if not sources and not duplicates(pack(paths)):
        if strict:
            flags = " ".join(f"--column {edge}={found[0]}" for edge, found in others.items())
            table.notes.append(
                f"{table.file}: each row has its own audio, which was read whole. To cut: {flags}."
            )
        return sources
    for edge, found in others.items():
        if len(found) > 1:
            raise table.ambiguity_error(found, edge)
    return sources | {edge: found[0] for edge, found in others.items()}


def _times(table: DataTable, column: str, edge: str) -> Iterator[float | None]:
    values = table.values(column)
    # The column itself, or the one that it was mapped from.
    in_ms = any(
        fold(name).endswith("ms") and table.values(name) == values for name in table.columns
    )
    commas = table.decimal_comma or any(
        isinstance(v, str) and "," in v and "." not in v and not _THOUSANDS.fullmatch(v)
        for v in values
    )
    for index, value in enumerate(values):
        if is_absent(value):
            yield None
            continue
        try:
            yield seconds(value, commas) / (1000 if in_ms else 1)
        except ValueError as error:
            other = f"If the column means something else, add --column {edge}= to say so."
            raise table.fault(index, f"{column!r} is {brief(value)}, {error} {other}") from None


def stated_duration(row: Mapping[str, Any]) -> float:
    """The seconds in a row's `duration`, or 0 where it has none that can be read."""
    try:
        return seconds(row.get("duration") or 0)
    except ValueError:
        return 0.0


def seconds(value: Any, decimal_comma: bool = False) -> float:
    """A time as people write it: 75.5, 75,5 or 1:15.5."""
    if isinstance(value, str):
        text = unicodedata.normalize("NFKC", value[:100]).strip().removesuffix("s").strip()
        if _THOUSANDS.fullmatch(text) and not decimal_comma:
            raise ValueError("whose comma may mark thousands or decimals. Write it with a point.")
        if clock := _CLOCK.fullmatch(text):
            hours, minutes, rest = clock.groups("0")
            return round(int(hours) * 3600 + int(minutes) * 60 + float(rest.replace(",", ".")), 6)
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = None
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise ValueError("not a time. Give seconds from 0 up, such as 75.5, or 1:15.5.")
    return float(value)
