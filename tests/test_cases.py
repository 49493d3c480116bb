"""The small cases in ../shared/cases, each of which stands for a fault that users have reported."""

import json
from pathlib import Path

import pytest

import earmark
from earmark.cli import main
from tests.support import SHARED, read_jsonl

FILES = sorted(path.name for path in SHARED.glob("cases/reported/files/*")) or ["absent"]
REFUSED = {"headerless-tsv-with-lists": "--assume header=id,text,c3,c4"}


def cases(shared, name):
    return [
        row for folder in ("", "reported") for row in read_jsonl(shared / "cases" / folder / name)
    ]


def test_transcripts(shared):
    rows = cases(shared, "transcripts.jsonl")
    items = earmark.score(rows, ["reply"]).items()
    wrong = [
        (row["id"], item["errors"], item["units"])
        for row, item in zip(rows, items, strict=True)
        if item["errors"] != row["errors"] or row["units"] not in (None, item["units"])
    ]
    assert len(rows) > 80
    assert wrong == []


def test_replies(shared):
    wrong = []
    for row in cases(shared, "replies.jsonl"):
        first = (row.get("options") or ["yes"])[0]
        (item,) = earmark.score(
            [row | {"answer": first, "label": first}], ["reply"], task=row["task"]
        ).items()
        key = "outcome" if "outcome" in row else "parsed"
        if item[key] not in (row[key] if isinstance(row[key], list) else [row[key]]):
            wrong.append((row["id"], item[key]))
    assert wrong == []


@pytest.mark.parametrize("name", FILES)
def test_files_as_other_tools_write_them(shared, name, capsys):
    folder = shared / "cases/reported/files" / name
    for file in filter(Path.is_file, folder.rglob("*")):
        copy = file.relative_to(folder)
        copy.parent.mkdir(exist_ok=True)
        copy.write_bytes(file.read_bytes())
    case = json.loads(Path("case.json").read_bytes())
    words = [*case["args"], "--json"]
    if flag := REFUSED.get(name):
        assert case["or_refusal"]
        assert main(words) == 2
        assert flag in capsys.readouterr().err
        words += flag.split()
    assert main(words) == 0, capsys.readouterr().err
    wer = json.loads(capsys.readouterr().out)["results"][0]["metrics"]["wer"]
    assert (wer["errors"], wer["units"]) == (case["errors"], case["units"])
