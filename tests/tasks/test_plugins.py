"""A task from another package, through the command line. It is the manual's own example."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support import read_jsonl, write_jsonl
from tests.support.manual import shown_file
from tests.support.runs import manifest

CODE = shown_file("reference/plugins.md", "earmark_voices.py").code
PROJECT = shown_file("reference/plugins.md", "pyproject.toml").code
MODELS = """
def two(audio, prompt):
    return "<think>1 or 3?</think>2" if "How many" in prompt else "?"
"""


def install(code=CODE):
    group = "earmark.tasks"
    points = tomllib.loads(PROJECT)["project"]["entry-points"][group]
    (info := Path("site/earmark_voices-1.0.dist-info")).mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text("Name: earmark-voices\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[{group}]\nvoices = {points['voices']}\n")
    Path("site/earmark_voices.py").write_text(code)


def earmark(*words):
    path = os.pathsep.join(filter(None, ("site", os.environ.get("PYTHONPATH"))))
    done = subprocess.run(
        [sys.executable, "-B", "-m", "earmark", *words],
        capture_output=True,
        text=True,
        check=False,
        env=os.environ | {"PYTHONPATH": path},
    )
    assert "Traceback" not in done.stderr
    return done.returncode, done.stdout, done.stderr


def test_a_plug_in_gets_slices_the_page_the_report_and_the_gate():
    install()
    Path("models.py").write_text(MODELS)
    voices = [2] * 12 + [3] * 3 + [1]
    data = manifest(
        16, voices=voices.__getitem__, room=lambda n: "hall" if n >= 12 else "booth", mute="Hm."
    )
    assert "voices" in json.loads(earmark("list", "--json")[1])["tasks"]

    flags = [data, "--task", "voices", "--by", "room", "--json"]
    outputs = ["--html", "page.html", "--items", "items.jsonl"]
    status, good, _ = earmark("run", *flags, "-s", "python:models.two", *outputs)
    found = json.loads(good)
    figures = {
        result["slice"].get("room"): [figure["value"] for figure in result["metrics"].values()]
        for result in found["results"]
    }
    assert (status, figures) == (0, {None: [12 / 16, 3 / 16], "booth": [1, 0], "hall": [0, 3 / 4]})
    assert [item["right"] for item in read_jsonl("items.jsonl")] == [n == 2 for n in voices]
    page = Path("page.html").read_text(encoding="utf-8")
    assert "undercounted" in page
    assert page.count('"score":"wrong"') == 4

    again = json.loads(earmark("report", found["run"], "--by", "voices", "--json")[1])
    sizes = {r["slice"]["voices"]: r["samples"] for r in again["results"] if "voices" in r["slice"]}
    assert sizes == {1: 1, 2: 12, 3: 3}

    Path("good.json").write_text(good)
    Path("bad.json").write_text(earmark("score", *flags, "--output", "mute")[1])
    assert earmark("gate", "good.json", "bad.json")[0] == 1
    assert earmark("gate", "bad.json", "good.json")[0] == 0

    install(CODE.replace('("right", "too_few", "samples")', '("too_few", "right", "samples")'))
    status, _, message = earmark("gate", "good.json", "bad.json")
    assert (status, "another version of the task 'voices'" in message) == (2, True)

    shutil.rmtree("site")
    status, shown, _ = earmark("report", "good.json")
    assert (status, "75.0%" in shown) == (0, True)
    for words in (("gate", "good.json", "bad.json"), ("report", found["run"], "--by", "room")):
        status, _, message = earmark(*words)
        assert (status, "'voices'" in message, "plug-in" in message) == (2, True, True)


@pytest.mark.parametrize(
    ("right", "slip", "message"),
    [
        ('"too_few": heard', '"to_few": heard', "gave a count 'to_few'"),
        ('"undercounted", "too_few"', '"undercounted", "few"', "reads a count 'few'"),
        ('ratio("undercounted"', 'ratio("accuracy"', "may share a name"),
        ('kind = "voices"', 'kind = "voice"', "whose `kind` is 'voices'"),
        ("def ask(", "def asks(", "does not define: ask"),
    ],
)
def test_a_slip_in_a_plug_in_is_named(right, slip, message):
    install(CODE.replace(right, slip))
    data = str(write_jsonl("rows.jsonl", [{"id": "1", "voices": 2, "reply": "2"}]))
    status, _, said = earmark("score", data, "--task", "voices", "--output", "reply")
    assert status == 2
    assert message in said


def test_the_list_says_why_a_plug_in_does_not_load():
    install("import earmark_gone")
    status, shown, _ = earmark("list")
    assert status == 0
    assert "languages, voices" in shown
    assert "No module named 'earmark_gone'" in shown
