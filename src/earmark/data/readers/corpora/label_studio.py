"""Label Studio's exports: the full JSON, and the flat JSON-MIN and CSV."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from earmark.data.columns.names import TEXTS, named_in
from earmark.data.readers.tables.json_rows import parse_json
from earmark.data.table import DataTable, Row, columns_of, locate
from earmark.text.prose import counted

_SERVED = re.compile(r"/data/(?:upload/(?:\d+/)?(?:[0-9a-f]{8}-)?|local-files/\?d=)(.+)")
_ITS_OWN = frozenset({"annotation_id", "annotator", "lead_time"})


def is_label_studio(table: DataTable) -> bool:
    first = table.rows[0]
    if isinstance(first.get("data"), dict) and isinstance(first.get("annotations"), list):
        return True
    return _ITS_OWN.issubset(first) or any(map(_served, first.values()))


def read_label_studio(table: DataTable) -> None:
    """Give each task its text, with a clip's regions joined in order of time."""
    if "annotations" in table.columns and "data" in table.columns:
        rows = [_task(table, index) for index in range(len(table.rows))]
        done = [index for index, row in enumerate(rows) if "text" in row]
        if done and (left := len(rows) - len(done)):
            table.notes.append(
                f"{table.file}: left out {counted(left, 'task')} with no transcript."
            )
        table.rows, table.columns = rows, columns_of(rows)
        table.keep(done or range(len(rows)))
    for row in table.unpack():
        for column in named_in(row, TEXTS):
            row[column] = _regions_joined(row[column], row)
        for column, value in row.items():
            if name := _served(value):
                # An upload keeps its name here, with or without the prefix that it was given.
                kept = value.rpartition("/")[2]
                row[column] = kept if locate(table.folder, kept).is_file() else name


def _served(value: Any) -> str | None:
    found = _SERVED.fullmatch(value) if isinstance(value, str) else None
    return unquote(found[1]) if found else None


def _task(table: DataTable, index: int) -> Row:
    task = table.rows[index]
    try:
        done = [a for a in task["annotations"] if not a.get("was_cancelled") and a.get("result")]
        texts = {_text(a["result"]) for a in [a for a in done if a.get("ground_truth")] or done}
        drafts = [_text(p["result"]) for p in task.get("predictions", ()) if isinstance(p, dict)]
        # A column that the task came with is a draft, and the annotation is the truth.
        data = {f"data.{k}" if named_in([k], TEXTS) else k: v for k, v in task["data"].items()}
    except (KeyError, TypeError, AttributeError) as error:
        raise table.fault(index, f"not a task as Label Studio exports one ({error!r}).") from None
    if len(texts - {None}) > 1:
        raise table.fault(index, "its annotations differ. Keep one, or mark one as ground truth.")
    row = {"id": task.get("id")} | data | ({"prediction": drafts[-1]} if drafts else {})
    texts.discard(None)
    return row | ({"text": texts.pop()} if texts else {})


def _text(results: list[Row]) -> str | None:
    values = [result["value"] for result in results if result.get("type") == "textarea"]
    values.sort(key=lambda value: value.get("start", 0))
    return " ".join(text for value in values for text in value["text"]) if values else None


def _regions_joined(cell: Any, row: Row) -> Any:
    """A flat export lists regions as they were drawn, and has their times in another column."""
    # A text area with several entries is written as {"text": [...]}.
    texts = [" ".join(map(str, t.get("text", ()))) if type(t) is dict else t for t in _list(cell)]
    if not texts or not all(isinstance(text, str) for text in texts):
        return cell
    for regions in map(_list, row.values()):
        if len(regions) == len(texts) and all(
            isinstance(r, dict) and "start" in r for r in regions
        ):
            order = sorted(range(len(texts)), key=[r["start"] for r in regions].__getitem__)
            return " ".join(texts[index] for index in order)
    return " ".join(texts)


def _list(cell: Any) -> list[Any]:
    if isinstance(cell, str) and cell.startswith(('["', "[{", '{"')):
        with suppress(ValueError):
            cell = parse_json(cell)
    return cell if isinstance(cell, list) else [cell] if isinstance(cell, dict) else []
