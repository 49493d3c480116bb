"""Reading data neither changes the settings of the program that asks for it, nor needs them."""

import csv
import gc
import json
from pathlib import Path

import pytest

import earmark
from earmark.data.load import load
from earmark.data.readers.options import ReadOptions


@pytest.fixture
def low_csv_limit(monkeypatch):
    limit = csv.field_size_limit
    usual = limit(3)
    monkeypatch.delattr(csv, "field_size_limit")  # Setting it and putting it back would fail too.
    yield limit
    limit(usual)


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_long_cell_is_read_whatever_the_hosts_csv_limit(low_csv_limit, separator):
    text = " ".join(["transcript"] * 20_000)
    Path("a.csv").write_text(f"text{separator}hyp\n{text}{separator}{text} more\n")
    (item,) = earmark.score("a.csv").items()
    assert (item["errors"], item["units"]) == (1, 20_000)
    assert low_csv_limit() == 3


def test_the_collector_stays_on():
    seen = []

    def rows():
        seen.append(gc.isenabled())
        yield {"text": "one", "hyp": "one"}

    earmark.score(rows())
    assert seen == [True]


def test_a_named_folder_stands_in_for_the_working_folder(tmp_path):
    root = tmp_path / "project"
    files = {
        "wav/a.wav": "",
        "lists/nemo.json": json.dumps({"id": "a", "audio_filepath": "wav/a.wav", "text": "one"}),
        "out/v1/best/hyp.json": '{"a": "won"}',
        "out/v2/best/hyp.json": '{"a": "on"}',
        "far/down/the/tree/text": "a one",
        "far/down/the/tree/wav.scp": "a wav/a.wav",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    outputs = [name for name in files if name.startswith("out/")]
    rows = [{"id": "a", "audio": "wav/a.wav", "text": "one"}]
    for data in ("lists/nemo.json", root / "lists/nemo.json", "far/down/the/tree", rows):
        (sample,) = load(data, outputs=outputs, options=ReadOptions(folder=root)).samples
        assert sample.clips[0].path == root / "wav/a.wav"
        assert [sample.fields[name] for name in outputs] == ["won", "on"]
