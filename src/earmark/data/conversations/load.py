"""The references and the replies of whole conversations, joined by recording."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from earmark.data.columns.names import REPLIES, fold, named_in
from earmark.data.conversations import folders, references, replies
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.tables.memory import read_rows
from earmark.data.table import DataTable
from earmark.errors import InputError


@dataclass(frozen=True, slots=True)
class Inputs:
    """What the user has named. See `earmark.data.load.load`."""

    mapping: Mapping[str, str]
    target: str
    outputs: Sequence[str]
    replies: Sequence[str | Path]
    channel: str | int | None


def read_conversations(
    data: str | Path | Iterable[Mapping[str, Any]], name: str, inputs: Inputs, options: ReadOptions
) -> tuple[DataTable, list[str], bool]:
    """A row for each recording, its columns of replies, and whether its ids are the user's."""
    if inputs.channel is not None:
        raise InputError(
            "A conversation is scored on the mix of its channels. Leave out --channel."
        )
    names = [*inputs.mapping.values(), *inputs.outputs, inputs.target]
    options = replace(options, known=options.known | set(map(fold, names)))
    if isinstance(data, str | Path):
        table = folders.read_any(data, options)
    elif not (table := read_rows(data, name, options.folder)).rows:
        raise InputError(f"There are no rows in {name}.")
    outputs = list(inputs.outputs)
    if not (outputs or inputs.replies or options.audio):
        outputs = named_in(table.columns, REPLIES)
    own = [found for output in outputs if (found := table.find(output))]
    truth = references.read(table, inputs.mapping, inputs.target, own, options)
    keys = replies.ReplyJoiner(truth, inputs.mapping, options).add(outputs, inputs.replies)
    options.fields.refuse_unused()
    if not (keys or options.audio):
        raise InputError(f"{table.file}: name a column or a file of replies: --output REPLIES.")
    truth.write()
    return table, keys, truth.named
