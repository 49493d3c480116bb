"""Packed samples are the samples that a small file gives."""

import csv
import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earmark.audio.files import FileClip
from earmark.data.load import load
from earmark.data.readers import encoding, limits
from earmark.data.samples import PackedSamples, columns, from_stored, ids, values
from earmark.data.sampling import take
from earmark.data.storage import packed
from earmark.errors import InputError
from earmark.hashing import draw
from tests.test_cases import test_files_as_other_tools_write_them  # noqa: F401

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)
ROWS = st.lists(st.dictionaries(st.sampled_from(["id", "a", "b", "é"]), VALUES), min_size=1)


def write_rows(name, rows):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def described(samples):
    """With the order of the keys and the types of the values."""
    return repr([(s.id, s.fields, s.file, s.row) for s in samples])


@given(ROWS)
@settings(suppress_health_check=list(HealthCheck))
def test_stored_samples_come_back_as_they_were(storage, rows):
    stored = [(f"s{n}", row, f"{n // 2}.csv", n) for n, row in enumerate(rows)]
    samples = from_stored(iter(stored))
    assert isinstance(samples, PackedSamples) == (storage == "packed")
    assert described(samples) == described(samples[:]) == repr(stored)
    assert described([samples[-1]]) == repr(stored[-1:])
    assert list(ids(samples)) == [name for name, *_ in stored]
    assert repr(list(values(samples, "a"))) == repr([row.get("a") for row in rows])
    assert columns(samples) == list(dict.fromkeys(key for row in rows for key in row))
    with pytest.raises(IndexError):
        samples[len(rows)]


def test_rows_that_share_no_keys_stay_plain():
    rows = [{f"k{n}": n} for n in range(300)]
    assert packed.pack_rows(iter(rows)) == rows


@pytest.fixture
def calls():
    Path("set/clips").mkdir(parents=True)
    for name in ("set/a.wav", "set/clips/b.wav", "c.wav"):
        Path(name).touch()
    rows = [
        {"audio": "a.wav", "start": "0:01.5", "end": 2, "text": "one"},
        {"audio": "b.wav", "text": "two"},
        {"audio": str(Path("c.wav").absolute()), "text": "three"},
        {"audio": ["a.wav", " .\\gone.wav"], "text": "four"},
        {"audio": {"array": [0, 0.5], "sampling_rate": 8000}, "text": "five"},
    ]
    return load(write_rows("set/calls.jsonl", rows), target="text").samples


def test_files_are_looked_for_once(calls):
    Path("set/clips/b.wav").unlink()
    assert [sample.clips for sample in calls[:4]] == [
        (FileClip(Path("set/a.wav"), 1.5, 2.0),),
        (FileClip(Path("set/clips/b.wav")),),
        (FileClip(Path("c.wav").absolute()),),
        (FileClip(Path("set/a.wav")), FileClip(Path("set/gone.wav"))),
    ]
    assert calls[4].clips[0].load().samples.tolist() == [0, 0.5]
    assert [s.clips for s in take(calls, 3, 1)] == [s.clips for s in take(list(calls), 3, 1)]


def test_a_list_of_the_samples_can_be_changed_and_copied(calls):
    own = list(calls)
    own[0].fields |= {"start": 0.0, "text": "changed"}
    for copy in (pickle.loads(pickle.dumps(own[0])), replace(own[0], row=9)):
        assert (copy.fields["text"], copy.clips[0].start) == ("changed", 1.5)
    assert b"three" not in pickle.dumps(own[0])


def test_threads_read_at_once():
    samples = from_stored((str(n), {"n": n}, "", n) for n in range(2000))
    with ThreadPoolExecutor(8) as pool:
        read = pool.map(lambda step: [s.fields["n"] for s in samples[::step]], range(1, 9))
    assert list(read) == [list(range(0, 2000, step)) for step in range(1, 9)]


@pytest.mark.parametrize("equal", [False, True])
@pytest.mark.parametrize("strata", [(), ("a",), ("a", "b")])
def test_a_limit_follows_its_rule_and_stays_packed(storage, strata, equal):
    samples = from_stored((f"s{n}", {"a": n % 7 // 3, "b": n % 2}, "", n) for n in range(90))
    groups = {}
    for sample in sorted(samples, key=lambda sample: draw(5, sample.id)):
        groups.setdefault(tuple(sample.fields[name] for name in strata), []).append(sample)
    queue = sorted(
        ((rank + 0.5) / (1 if equal else len(group)), draw(5, sample.id), sample.row)
        for group in groups.values()
        for rank, sample in enumerate(group)
    )
    for n in (1, 10, 55, 90):
        chosen = take(samples, n, 5, strata, equal)
        assert [sample.row for sample in chosen] == sorted(row for *_, row in queue[:n])
        assert isinstance(chosen, PackedSamples) == (storage == "packed")


def test_a_packed_row_refuses_a_change_that_would_be_lost(monkeypatch):
    monkeypatch.setattr(packed, "MOST_PLAIN", 0)
    rows = packed.pack_rows([{"a": 1}, {"b": 2}])
    for row in (rows[0], *rows):
        with pytest.raises(TypeError, match="through its table"):
            row["a"] = 3


@pytest.mark.parametrize("name", ["long.jsonl", "long.csv", "long.tsv"])
def test_a_long_manifest_takes_little_more_memory_than_its_file(name, monkeypatch):
    monkeypatch.setattr(packed, "MOST_PLAIN", 100)
    monkeypatch.setattr(packed, "BLOCK", 100)
    monkeypatch.setattr(encoding, "BLOCK_BYTES", 2**14)
    monkeypatch.setattr(limits, "MB", 2**16)
    text = "a sentence of some length, with an emoji 🙂 " * 3
    rows = [{"id": f"u{n}", "text": f"{text}{n}", "hyp": f"{text}{n}!"} for n in range(5000)]
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        if name.endswith(".jsonl"):
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, rows[0], delimiter="," if ".csv" in name else "\t")
            writer.writeheader()
            writer.writerows(rows)
    load(name, target="text", audio=False)  # What it imports is not counted.
    tracemalloc.start()
    try:
        samples = load(name, target="text", audio=False).samples
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * Path(name).stat().st_size
    assert [s.fields for s in samples] == rows


@pytest.mark.parametrize("size", [64, 68, 72, 76])
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r\r\n", "\r"])
def test_a_text_is_the_same_wherever_its_blocks_end(size, codec, newline, monkeypatch):
    monkeypatch.setattr(encoding, "BLOCK_BYTES", size)
    word = "你好" if codec == "gbk" else "🙂é你"
    text = "plain words\n" * 9 + "".join(f"{word * n} {n}\n" for n in range(20, 0, -1))
    Path("a.txt").write_bytes(text.replace("\n", newline).encode(codec))
    assert encoding.read_text("a.txt", encoding="gbk" if codec == "gbk" else None) == text


@pytest.mark.parametrize("bad", [b"caf\xe9 au lait", b"caf\xc3", b"cafe\0\nmore\n"])
def test_another_encoding_in_a_later_block_is_refused_with_its_row(bad, monkeypatch):
    monkeypatch.setattr(encoding, "BLOCK_BYTES", 64)
    Path("a.txt").write_bytes("un café\n".encode() * 40 + bad)
    with pytest.raises(InputError, match=r"a\.txt, row 41: not a text file in UTF-8"):
        encoding.read_text("a.txt")
