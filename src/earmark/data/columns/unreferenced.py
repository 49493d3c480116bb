"""Data with no references, told apart from data whose references were not recognised."""

import re
import shlex
from collections.abc import Collection, Sequence
from itertools import islice
from operator import countOf

from earmark.data.columns.names import KNOWN, TEXTS, fold
from earmark.data.table import DataTable, listing, nearest
from earmark.text.prose import counted
from earmark.text.scripts import is_unspaced

_OF_TRUTH = re.compile(
    r"\b(refs?|reference\w*|\w*truth|gt|gold\w*|human|manual|correct\w*|verbatim)\b"
)
_OF_TEXT = re.compile(r"\b(te?xt[eos]?|trans[ck]ri\w+|sentences?|utterance|words|said|spoken)\b")
_CELLS_SAMPLED = 200


def without_column(table: DataTable, target: str, outputs: Collection[str], declared: bool) -> str:
    """Give the table an empty `target`, unless another column seems to hold the references.

    `outputs` are the columns of replies. With `declared`, the user has said that there are none.
    Returns the note for the user, if one is due.
    """
    own = [name for name in table.columns if name not in table.added]
    spare = [name for name in own if fold(name) not in KNOWN and name not in outputs]
    note = ""
    if table.is_folder:
        note = f"{table.file}: no recording has a transcript beside it."
    elif not declared:
        named = [name for name in spare if _named_as_truth(table, name, outputs)]
        prose = [name for name in spare if _holds_sentences(table, name)]
        # Beside columns of replies, another column of sentences is most often one more system's.
        if likely := named or ([] if outputs else prose):
            raise table.column_error(
                f"there is no column {target!r} to score against, but {likely[0]!r} may hold the "
                "references",
                f"If it does, name it: --target {shlex.quote(likely[0])}. "
                f"If there are no references, say so: --column {target}=",
                rename_to=target,
            )
        note = f"{table.file} has no column of references. Its columns are {listing(own, 30)}."
        note += " If one holds them, name it with --target." * bool(spare)
    table.put(target, [None] * len(table.rows))
    return note


def check_gaps(table: DataTable, target: str, outputs: Collection[str]) -> str:
    """The note on rows with no reference. Refuses rows that have it under another name."""
    values = table.values(target)
    if not (gaps := countOf(values, None)):
        return ""
    for name in (name for name in table.columns if name not in (target, *outputs)):
        if fold(name) in TEXTS or (
            fold(name) not in KNOWN and _named_as_truth(table, name, outputs)
        ):
            filled = [n for n, cell in enumerate(table.values(name)) if cell]
            if filled and all(values[index] is None for index in filled):
                raise table.fault(
                    filled[0],
                    f"it has no reference in {target!r}, but has {name!r}. Use one name in every "
                    f"row, or if there are no references, say so: --column {target}=",
                )
    verb = "has" if gaps == 1 else "have"
    return f"{table.file}: {gaps:,} of {counted(len(values), 'sample')} {verb} no reference."


def read_empty_cells(table: DataTable, target: str, meaning: str | None) -> bool:
    """Apply the user's `meaning` to empty references, which are otherwise scored as silence.

    Returns True, and adds a note, if a spreadsheet has such cells and no meaning was given.
    """
    values = table.values(target)
    if meaning == "silence" or not (meaning or table.spreadsheet):
        return False
    if not (empty := sum(map(_is_empty, values))):
        return False
    if meaning == "missing":
        table.put(target, (None if _is_empty(value) else value for value in values))
    else:
        table.notes.append(
            f"{table.file}: {target!r} is empty in {empty:,} of {counted(len(values), 'row')}, "
            "which are scored as silence. If they only lack a transcript, add "
            "--assume empty_text=missing."
        )
    return meaning is None


def _is_empty(value: object) -> bool:
    return isinstance(value, str) and not value.strip()


def _named_as_truth(table: DataTable, name: str, outputs: Collection[str]) -> bool:
    if not _texts(table, name):
        return False
    words = _words(name)
    if _OF_TRUTH.search(words) and not words.endswith(" id"):
        return True
    if found := _OF_TEXT.search(words):  # `acme_text` is a reply where `globex_text` is one.
        return not any(found[0] in _words(output) for output in outputs)
    near = nearest(name, sorted(TEXTS))
    return near is not None and abs(len(near) - len(fold(name))) <= 1


def _holds_sentences(table: DataTable, name: str) -> bool:
    texts = _texts(table, name)
    long = [t for t in texts if len(t.split()) >= 3 or sum(map(is_unspaced, t[:20])) >= 5]
    return 2 * len(set(long)) > len(texts)


def _texts(table: DataTable, name: str) -> Sequence[str]:
    """The first cells that hold any letters."""
    cells = (cell for cell in table.values(name) if isinstance(cell, str))
    return list(islice((cell for cell in cells if any(map(str.isalpha, cell))), _CELLS_SAMPLED))


def _words(name: str) -> str:
    return re.sub(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().casefold()
