"""The file in which people's corrections of one run's drafts are saved."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path

import orjson

from earmark.errors import InputError
from earmark.writing import lock_for, write_file

SCHEMA = 1


@dataclass(frozen=True, slots=True)
class Correction:
    """One save. A later one by the same rater replaces it, until that is undone."""

    key: str
    """Names the draft, its run and its audio."""
    sample: str
    rater: str
    text: str | None
    """None where the rater could not tell what was said."""


class Corrections:
    """A JSON line for each save, the oldest first. Several raters may write to it at once."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> list[Correction]:
        content = self.path.read_bytes() if self.path.exists() else b""
        lines = enumerate(content.removeprefix(b"\xef\xbb\xbf").splitlines(), 1)
        return [self._parsed(number, line) for number, line in lines if line.strip()]

    def add(self, correction: Correction) -> None:
        """It is on the disk when this returns, and a crash leaves the file whole."""
        with self.lock():
            self._write([*self.read(), correction])

    def remove_last(self, rater: str, keys: Sequence[str]) -> Correction | None:
        """Take back the rater's last save of any of `keys`."""
        with self.lock():
            saves, wanted = self.read(), set(keys)
            own = [n for n, save in enumerate(saves) if save.rater == rater and save.key in wanted]
            if not own:
                return None
            removed = saves.pop(own[-1])
            self._write(saves)
            return removed

    def lock(self) -> AbstractContextManager[object]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return lock_for(self.path)

    def _write(self, saves: Sequence[Correction]) -> None:
        rows = ({"schema": SCHEMA} | asdict(save) for save in saves)
        write_file(self.path, (orjson.dumps(row) + b"\n" for row in rows))

    def _parsed(self, number: int, line: bytes) -> Correction:
        try:
            row = orjson.loads(line)
            if row["schema"] > SCHEMA:
                raise InputError(f"{self.path}, row {number}: a newer earmark wrote this.")
            names, text = [row[name] for name in ("key", "sample", "rater")], row["text"]
            if all(isinstance(value, str) for value in (*names, "" if text is None else text)):
                return Correction(names[0], names[1], names[2], text)
        except (orjson.JSONDecodeError, KeyError, TypeError):
            pass
        raise InputError(
            f"{self.path}, row {number}: `earmark review` did not write this. "
            "Mend or remove that line, and the other corrections are kept."
        )
