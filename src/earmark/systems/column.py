"""Systems that call no model: they read a column of the data."""

from collections.abc import Mapping
from typing import Any

import orjson

from earmark.data.columns.turns import segments_of
from earmark.systems.base import CallError, Reply, Request, System
from earmark.text.segment import Segment


def cell_text(value: Any) -> str:
    """A reply that a file holds, as the text that a model would have written."""
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def cell_reply(value: Any, turns: bool) -> Reply:
    """A cell as a reply. If `turns` are wanted, a list of them becomes its segments."""
    if turns and isinstance(value, list):
        return _spoken(segments_of({"turns": value}))
    return Reply(cell_text(value))


def _spoken(segments: tuple[Segment, ...]) -> Reply:
    return Reply(" ".join(segment.text for segment in segments if segment.text), segments=segments)


class ColumnSystem(System):
    """`column:COL`: replies that are already in the data."""

    summary = "replies that are already in the data"
    example = "column:vendor"
    reads = True
    stored = False
    local = True

    def __init__(self, model: str) -> None:
        self.column = model

    def identity(self) -> Mapping[str, Any]:
        return {"provider": "column", "column": self.column}

    async def reply(self, request: Request) -> Reply:
        value = request.row.get(self.column)
        if value is None:
            raise CallError(f"no reply in the column {self.column!r}")
        return cell_reply(value, request.speakers or request.word_times)


class ReferenceSystem(ColumnSystem):
    """`reference`: a perfect transcriber. `reference+B` is the text control."""

    reads = False

    def __init__(self) -> None:
        super().__init__("text")

    async def reply(self, request: Request) -> Reply:
        wanted = request.speakers or request.word_times or self.column not in request.row
        if wanted and "turns" in request.row:
            return _spoken(segments_of(dict(request.row)))
        return await super().reply(request)
