"""What users script against: the JSON, the items, the public names and the package itself."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import jsonschema
import pytest

import earmark
from earmark.cli import COMMANDS, main
from earmark.cli.demo import CLIPS
from tests.support import ROOT, read_jsonl, write_jsonl

SCHEMA = json.loads((ROOT / "src/earmark/report/result.schema.json").read_text())


def closed(schema):
    """The schema with no room for other keys, so that a new key must be published."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return inner | {"additionalProperties": False} if "required" in schema else inner


@pytest.fixture
def models():
    Path("scripted.py").write_text(
        "def hears(audio):\n    print('chatter')\n    return 'hello this is a refund'\n"
        "def reads(prompt):\n    return 'refund'\n"
    )
    rows = [
        {**row, "audio": str(CLIPS / row["audio"])} for row in read_jsonl(CLIPS / "manifest.jsonl")
    ]
    write_jsonl("calls.jsonl", [*rows[::3], {**rows[1], "audio": "gone.wav"}])


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("-s python:scripted.hears -s column:question --snr 5 --by speaker", 3),
        (
            "-s python:scripted.hears+python:scripted.reads --task classify --controls",
            3,
        ),
        ("-s deepgram:nova-3 --dry-run", 0),
    ],
)
def test_the_json_follows_the_published_schema(models, capsys, flags, status):
    assert main(["run", "calls.jsonl", "--json", *flags.split()]) == status
    result = json.loads(capsys.readouterr().out)
    jsonschema.validate(result, closed(SCHEMA))
    assert result.get("plan") or (result["results"] and result["comparisons"] and result["faults"])


def test_the_result_and_the_items_have_the_keys_of_the_contract(shared):
    file = shared / "data/harper-valley/manifest.jsonl"
    report = earmark.score(file, ["machine_transcript", "call_intent"], normalizer="none")
    result = report.to_dict()
    jsonschema.validate(result, closed(SCHEMA))
    first, (test, *_) = result["results"][0], result["comparisons"]
    assert (first["system"], first["task"], first["condition"], first["slice"]) == (
        "machine_transcript", "transcribe", "clean", {},
    )  # fmt: skip
    assert (first["metrics"]["wer"]["errors"], first["metrics"]["wer"]["units"]) == (69, 1098)
    assert (test["a"], test["metric"], test["better"]) == ("machine_transcript", "wer", "a")
    assert test["low"] < test["difference"] < test["high"] < 0
    keys = {"id", "system", "task", "condition", "outcome", "reply", "parsed", "errors", "units"}
    assert all(keys <= item.keys() for item in report.items())


def test_every_public_name_is_there():
    assert all(hasattr(earmark, name) for name in earmark.__all__)
    assert earmark.judge.fuse("1", "2", "2", rule="speakbench") == "1"


def test_help_imports_no_model_runtime_and_not_even_numpy():
    script = (
        "import sys, earmark.cli\n"
        "earmark.cli.parser(None).format_help(), earmark.cli.parser('run').format_help()\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "earmark.cli.run" in loaded
    assert not {"numpy", "ctranslate2", "torch", "aiohttp", "rich"} & set(loaded)


def test_scoring_waits_for_no_event_loop_and_plug_ins_still_find_streams():
    script = (
        "import sys, earmark\n"
        "earmark.score([{'text': 'a cat', 'reply': 'a hat'}], 'reply')\n"
        "assert 'asyncio' not in sys.modules\n"
        "from earmark.systems import Chunk, Stream"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_explains_itself(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"earmark {command}" in capsys.readouterr().out


def test_the_demo_runs_from_a_wheel_without_torch():
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()],
        cwd=ROOT,
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        wheel.extractall("site")
    assert Path("site/earmark/py.typed").exists()
    assert sum(path.stat().st_size for path in Path("site/earmark/demo").iterdir()) < 2_000_000
    script = (
        "import sys; sys.path.insert(0, 'site')\n"
        "sys.modules |= dict.fromkeys(['torch', 'transformers', 'pandas', 'scipy', 'pyarrow'])\n"
        "import earmark.cli; assert 'site' in earmark.cli.__file__\n"
        "sys.exit(earmark.cli.main(['demo', '--limit', '1', '--html', 'demo.html']))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "Decision" in printed
    assert "WER (snr10+telephone)" in printed
    assert printed.rstrip().endswith("earmark run YOUR_FOLDER -s whisper:tiny -s whisper:base")
    assert "snr10+telephone" in Path("demo.html").read_text(encoding="utf-8")
