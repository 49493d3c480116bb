"""Parquet, with the audio and the class names that the `datasets` library embeds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from earmark.data.readers import limits
from earmark.data.readers.tables.features import name_classes, read_features
from earmark.data.readers.tables.memory import read_rows
from earmark.data.table import DataTable, Row
from earmark.errors import InputError
from earmark.extras import require


def read_parquet(path: Path) -> DataTable:
    arrow = require("pyarrow", "parquet", "Reading Parquet")
    parquet = require("pyarrow.parquet", "parquet", "Reading Parquet")
    try:
        with path.open("rb") as file:
            source = parquet.ParquetFile(file)
            names = source.schema_arrow.names
            if twice := [name for name in names if names.count(name) > 1]:
                raise InputError(f"{path}: it has the column {twice[0]!r} twice.")
            table = read_rows(_rows(source, path), str(path), path.parent)
    except (arrow.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise InputError(f"{path}: not a Parquet file that can be read ({error}).") from None
    name_classes(table.unpack(), read_features(source.schema_arrow))
    return table


def _rows(source: Any, path: Path) -> Iterator[Row]:
    packed = path.stat().st_size
    room = max(limits.most_unpacked(packed), 4 * packed)  # Embedded audio may be of any size.
    groups = map(source.metadata.row_group, range(source.metadata.num_row_groups))
    if source.metadata.num_rows > limits.ROWS:
        raise InputError(f"{path}: {limits.TOO_MANY}")
    if sum(group.total_byte_size for group in groups) > room:
        raise limits.expansion_error(path, packed)
    for batch in source.iter_batches(batch_size=64):
        if (room := room - batch.nbytes) < 0:
            raise limits.expansion_error(path, packed)
        yield from batch.to_pylist()
