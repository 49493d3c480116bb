"""How large input may be. Each limit is far above real data. See docs/reference/data.md."""

from typing import IO, Any

from earmark.errors import InputError

MB = 2**20
ROW_BYTES = 32 * MB
"""A ten-hour transcript is about 0.6 MB."""
FILE_BYTES = 2048 * MB
ROWS = 5_000_000
DEPTH = 64
COLUMNS = 2000
EXPANSION = 200
"""Text packs to about a fifth of its size, and a bomb to a thousandth."""
_NESTED = (dict, list)

TOO_LONG = f"the row is over the limit of {ROW_BYTES // MB} MB."
TOO_MANY = f"over the limit of {ROWS:,} rows. Split it."
TOO_DEEP = f"values are nested deeper than the limit of {DEPTH} levels."
TOO_WIDE = f"the row is over the limit of {COLUMNS:,} columns."


def most_unpacked(packed: int) -> int:
    """The most that a compressed file of this size may unpack to."""
    return min(FILE_BYTES, max(2 * ROW_BYTES, EXPANSION * packed))


def expansion_error(file: object, packed: int) -> InputError:
    most = most_unpacked(packed) // MB
    return InputError(
        f"{file}: it unpacks to over {most:,} MB, the limit for a file of its size. "
        "If it is real data, split it or save it as plain JSONL or CSV."
    )


def check_lines(text: IO[bytes], file: object) -> None:
    """Refuse too many lines, or an overlong one. `text` is left at its start."""
    text.seek(0)
    lines = length = 0  # The lines that have ended, and the bytes of the one that has not.
    while block := text.read(min(MB, ROW_BYTES)):
        first, last = block.find(b"\n"), block.rfind(b"\n")
        if length + (len(block) if first < 0 else first) > ROW_BYTES:
            raise InputError(f"{file}, row {lines + 1}: {TOO_LONG}")
        length = length + len(block) if last < 0 else len(block) - last - 1
        if (lines := lines + block.count(b"\n")) > ROWS + 1:
            raise InputError(f"{file}: {TOO_MANY}")
    text.seek(0)


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEPTH + 1):
        level = [item for item in level if isinstance(item, _NESTED)]
        if not level:
            return False
        level = [v for item in level for v in (item.values() if isinstance(item, dict) else item)]
    return True
