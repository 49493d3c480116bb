"""Each built-in suite's data as the hub holds it, a few rows to a file. To add a suite, add a row.

The recordings are real and no two are alike, but the words and labels are dealt out to them.
"""

import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import count

from earmark.audio.files import BytesClip
from earmark.suites.catalog import locate
from tests.support import SHARED, read_jsonl
from tests.support.hub import HubSet, audio, parquet, tar

ROWS = 6
_lengths = count()


@dataclass(frozen=True)
class Layout:
    data: str
    """As `earmark run` takes it: a suite, perhaps with some of its parts."""
    sets: Callable[[], dict]
    """`{repository: {path: rows}}`. A file of another kind is its bytes, and `CARD` the configs."""
    reply: Callable[[dict], str]
    """What a perfect system says to a row's clip. A loose clip's row is `{"path": its path}`."""
    columns: tuple[str, ...]
    """Renaming any of these must give a message that names it."""
    perfect: dict[str, float] = field(default_factory=lambda: {"wer": 0})
    """Each part has at least one of these metrics, and the perfect system scores this on it."""
    groups: dict[str, str] = field(default_factory=dict)
    """Some parts, each with what must be resampled in it."""
    options: dict = field(default_factory=dict)
    classes: dict[str, list[str]] = field(default_factory=dict)
    """The names behind each column of class numbers."""

    def __str__(self):
        return " ".join([self.data, *map(str, self.options.values())])[:60]


CARD = "README.md"


def clip(name=None):
    """A cell of an audio column."""
    first = SHARED / "data/librispeech" / _speech()[0]["audio"]
    return audio(first, seconds=0.3 + next(_lengths) / 8000, name=name)


def sentence(number, language="en"):
    """Real words. Outside English there are few, so each has its number after it."""
    if language == "en":
        return _speech()[number]["text"].capitalize() + "."
    rows = read_jsonl(SHARED / "data/fleurs/manifest.jsonl")
    texts = [row["text"] for row in rows if row["language"].startswith(language)]
    return f"{texts[number % len(texts)]} {number}"


@cache
def _speech():
    return read_jsonl(SHARED / "data/librispeech/manifest.jsonl")


@cache
def _sets(make):
    return make()


def serve(layout, without=None, group=4):
    """What a `Hub` takes, with the column `without` renamed, and each clip's row by its digest."""
    sources = tomllib.loads(locate(layout.data)[0].read_text("utf-8"))["sources"].values()
    pins = {source.get("hub"): source.get("revision", "") for source in sources}
    sets, rows = {}, {}
    for name, files in _sets(layout.sets).items():
        packed = {}
        for path, content in files.items():
            if isinstance(content, bytes):
                packed[path], rows[BytesClip(content, "").digest()] = content, {"path": path}
            elif isinstance(content, dict):  # An archive, with the bytes of each of its files.
                packed[path] = tar(content)
                rows |= {BytesClip(c, "").digest(): {"path": p} for p, c in content.items()}
            elif path != CARD:
                packed[path] = _table(path, content, without, group, layout.classes)
                cells = ((c, row) for row in content for c in row.values() if isinstance(c, dict))
                rows |= {BytesClip(c["bytes"], "").digest(): r for c, r in cells if "bytes" in c}
        sets[name] = HubSet(packed, pins[name], files.get(CARD))
    return sets, rows


def _table(path, rows, without, group, classes):
    rows = [{"other" if k == without else k: v for k, v in row.items()} for row in rows]
    if path.endswith(".json"):
        return json.dumps(rows).encode()
    if path.endswith(".jsonl"):
        return "".join(json.dumps(row) + "\n" for row in rows).encode()
    return parquet(rows, group, {name: v for name, v in classes.items() if name in rows[0]})


def shard(config, split="test"):
    return f"{config}/{split}-00000-of-00001.parquet"
