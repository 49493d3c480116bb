"""One declaration gives an option's flag, its keyword argument and the command that repeats it."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import pytest

import earmark
from earmark.api import options
from earmark.api.flag import Flag
from earmark.cli import flags, main, parser
from tests.support.runs import manifest

READING = {
    "task": "classify", "target": "intent", "labels": ["a b", "c"], "columns": {"text": "-x=y"},
    "language": "de", "channel": "left", "replies": ["a.csv", "b.csv"], "field": ["a[].b"],
    "assume": {"header": "id,text"}, "limit": 3, "seed": -1, "normalizer": "none",
    "replacements": "r.txt", "keywords": "-k.txt", "encoding": "gbk", "by": ["a+b", "c"],
    "cluster": "call", "missing": "worst", "protocol": "paper",
    "settings": {"n": 1, "text": "1", "word": "it's", "list": [1.5, "a"]},
}  # fmt: skip
CALLING = {
    "store": "s", "concurrency": 2, "timeout": 1.5, "budget": 0.25, "fresh": 24.0, "ray": True,
    "dry_run": True, "until_decided": True,
}  # fmt: skip
RUNNING = {
    "snr": [-5, 2.5], "noise": "white", "telephone": True, "reverb": [0.3], "packet_loss": [10],
    "conditions": ["snr10+telephone", "snr0"], "tier": "quick", "sources": {"a": "b"},
    "prompt": "Say {text}", "grader": "openai:x", "controls": "whisper:tiny",
}  # fmt: skip
JUDGING = {
    "replies": ["a=x", "b=y"], "judges": ["trace", "audio"], "ablate": ["all"], "rule": "majority",
    "one_order": True, "labels": "l.json", "transcriber": "whisper:tiny", "quality": "none",
}  # fmt: skip


@pytest.mark.parametrize(
    ("command", "known", "given"),
    [
        ("run", options.RunOptions, READING | CALLING | RUNNING),
        ("score", options.ScoreOptions, READING | {"store": "s"}),
        ("judge", options.JudgeOptions, JUDGING | CALLING),
        ("report", options.ReportOptions, {"by": ["a"], "normalizer": "none", "store": "s"}),
    ],
)
def test_the_repeated_command_gives_the_same_options(command, known, given):
    systems = ["a:b"] if command in ("run", "judge") else []
    line = options.command_line(
        command, "data", "-s", systems, options.checked_options(given, known)
    )
    args = parser(command).parse_args(shlex.split(line)[1:])
    assert flags.options(args, known) == given


def test_what_a_flag_cannot_say_is_repeated_as_a_setting():
    rows = [{"text": "ok", "a": "okay"}]
    report = earmark.score(rows, "a", replacements={"okay": "ok"}, keywords=("ok",))
    assert shlex.split(report.to_dict()["command"])[5:] == [
        "--set", 'replacements={"okay":"ok"}', "--set", 'keywords=["ok"]',
    ]  # fmt: skip


def test_a_new_option_needs_only_its_declaration(monkeypatch, capsys):
    declaration = Annotated[Sequence[float], Flag("A,B", "play at these % of the speed", "commas")]
    monkeypatch.setitem(options.RunOptions.__annotations__, "play_speed", declaration)
    data = manifest(2)
    with pytest.raises(SystemExit, match="0"):
        main(["run", "--help"])
    assert "--play-speed A,B" in capsys.readouterr().out
    assert main(["run", data, "-s", "column:text", "--play-speed", "90,110", "--json"]) == 0
    assert "--play-speed=90,110" in capsys.readouterr().out
    with pytest.raises(earmark.InputError, match="play_speed must be a list"):
        earmark.run(data, "column:text", play_speed="fast")


@pytest.mark.parametrize("flag", ["--keywords {}", "--replies {}", "--source calls={}"])
def test_no_output_overwrites_a_file_that_an_option_names(flag, capsys):
    Path("mine.txt").write_text("hello\n")
    words = f"run {manifest(1)} -s column:text {flag.format('mine.txt')} --csv mine.txt"
    assert main(words.split()) == 2
    assert "would overwrite an input" in capsys.readouterr().err
