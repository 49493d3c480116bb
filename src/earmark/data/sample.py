"""One row of a user's data."""

from dataclasses import dataclass
from typing import Any

from earmark.audio.clip import Clip
from earmark.data.columns.turns import segments_of
from earmark.errors import InputError
from earmark.text.segment import Segment


@dataclass(slots=True, eq=False)
class Sample:
    """An id, lazy audio, and the row's columns: its truth and its free metadata.

    `fields` holds JSON values only, under the manifest's names (`text`, `language`, `label`).
    Most samples have one clip; a row of stored replies may have none, and a judged pair has three.
    """

    id: str
    clips: tuple[Clip, ...]
    fields: dict[str, Any]
    file: str = ""
    row: int = 0

    @property
    def language(self) -> str | None:
        """The row's BCP-47 tag, if it has one."""
        return self.fields.get("language") or None

    @property
    def segments(self) -> tuple[Segment, ...]:
        """The row's `turns` that its clip holds, in order, with times from the clip's start."""
        try:
            return segments_of(self.fields)
        except ValueError as error:
            raise self.fault(str(error)) from None

    def fault(self, cause: str) -> InputError:
        """An error that names where this sample came from."""
        place = f"{self.file}, row {self.row}" if self.row else self.file
        return InputError(f"{place} (id {self.id!r}): {cause}" if place else f"{self.id}: {cause}")
