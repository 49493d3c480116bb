"""Names of files and folders that are not UTF-8, as an archive from an older system leaves them."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import earmark
from earmark.api.blueprint import blueprints
from earmark.api.label import label
from earmark.cli import main
from tests.support import read_jsonl, write_jsonl
from tests.support.judging import Scripted, models, verdict
from tests.support.runs import TEXT, Counting, manifest, number_of, write_wav

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="others refuse such names")

CAFE, WRITTEN = os.fsdecode(b"caf\xe9"), "caf<0xE9>"
YES, NO = (os.fsdecode(word.encode("cp1251")) for word in ("да", "но"))
SYSTEM, READER = f"python:{CAFE}.py:hear", "def read(prompt): return 'card'\n"
OUTPUTS = {"items": "i.jsonl", "html": "p.html", "markdown": "m.md", "csv": "c.csv", "latex": "l"}


@pytest.fixture(autouse=True)
def elsewhere(isolated, monkeypatch):
    """Even the working folder has such a name."""
    Path(f"home-{CAFE}").mkdir()
    monkeypatch.chdir(f"home-{CAFE}")
    monkeypatch.setenv("EARMARK_CACHE", str(Path("cache").absolute()))
    Path(f"{CAFE}.py").write_text(f"def hear(audio, rate): return {TEXT!r}\n{READER}")


def recordings(folder, *names, first=0):
    for number, name in enumerate(names, first):
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        write_wav(Path(folder, f"{name}.wav"), number)
        Path(folder, f"{name}.txt").write_text(TEXT)
    return folder


def clips_on(page):
    return json.loads(page.split('type="application/json"')[1].split(">", 1)[1].split("<")[0])


def in_every_format(capsys, *words, status=0):
    """The command's result. Each file is written, and is UTF-8."""
    files = [word for flag, name in OUTPUTS.items() for word in (f"--{flag}", f"{CAFE}-{name}")]
    assert main([*words, *files, "--plots", f"{CAFE}-plots", "--details"]) == status
    assert capsys.readouterr().out
    assert all(Path(f"{CAFE}-{name}").read_text(encoding="utf-8") for name in OUTPUTS.values())
    assert main([*words, "--json"]) == status
    return json.loads(capsys.readouterr().out)


def test_a_run_is_written_stored_and_reopened_with_its_audio(capsys):
    recordings(CAFE, CAFE, f"{CAFE}/a", "broken" + CAFE)
    Path(CAFE, f"broken{CAFE}.wav").write_bytes(b"no audio")
    Path(CAFE, f"stray{CAFE}.txt").write_text(TEXT)
    Path(f"{CAFE}.txt").write_bytes("card\ncrème brûlée\n".encode("cp1252"))
    noise = recordings(f"noise-{CAFE}", CAFE)
    store = ["--store", f"store-{CAFE}"]
    flags = ["--by", "folder", "--keywords", f"{CAFE}.txt", "--snr", "10", "--noise", noise]

    result = in_every_format(capsys, "run", CAFE, "-s", SYSTEM, *flags, *store, status=3)

    assert result["calls"]["made"] == 0
    assert result["results"][0]["outcomes"] == {"ok": 2, "unreadable": 1}
    assert result["results"][0]["system"] == f"python:{WRITTEN}.py:hear"
    assert result["faults"][0]["cause"].startswith(f"{WRITTEN}/broken{WRITTEN}.wav: ")
    items = read_jsonl(f"{CAFE}-i.jsonl")
    assert {item["id"] for item in items} == {WRITTEN, f"{WRITTEN}/a", f"broken{WRITTEN}"}
    heard = clips_on(Path(f"{CAFE}-p.html").read_text(encoding="utf-8"))["audio"]
    assert heard

    for rescore in ([], ["--replacements", write_jsonl(f"{CAFE}.json", [{"card": "cart"}])]):
        again = in_every_format(capsys, "report", *map(str, rescore), *store, status=3)
        assert again["faults"] == result["faults"]
        assert clips_on(Path(f"{CAFE}-p.html").read_text(encoding="utf-8"))["audio"] == heard
    assert main(["report", "--list", "--json", *store]) == 0
    assert json.loads(capsys.readouterr().out)[0]["command"] == result["command"]


def test_the_command_that_repeats_a_run_works_in_a_shell():
    report = earmark.run(recordings(f"it's {YES}", "a"), [SYSTEM])
    command = f"{shlex.quote(sys.executable)} -m {report.to_dict()['command']} --json"
    done = subprocess.run(["bash", "-c", command], capture_output=True, check=True)
    assert json.loads(done.stdout)["calls"]["reused"] == 1


def test_no_output_of_a_reopened_run_replaces_its_inputs(capsys):
    data = manifest(2, CAFE)
    earmark.run(data, [SYSTEM])
    assert main(["report", "--items", data]) == 2
    assert f"{WRITTEN}/manifest.jsonl" in capsys.readouterr().err
    assert read_jsonl(data)[0]["audio"] == "0.wav"


def test_the_noise_of_such_a_file_is_the_one_that_its_stored_replies_were_given_for():
    """The first release called both of these files `caf\ufffd`, and picked their noise by that."""
    noise = recordings("noise", *"abcdefg", first=10)
    system = {"a": Counting()}
    options = {"snr": [20, 10, 0], "noise": noise, "protocol": "paper"}
    assert earmark.run(recordings("old", "caf\ufffd"), system, **options).calls["made"] == 4
    assert earmark.run(recordings("new", CAFE), system, **options).calls["made"] == 0


def test_names_that_differ_only_in_such_bytes_are_kept_apart():
    recordings("calls", YES, NO)
    Path("calls", f"{NO}.txt").write_text("no")
    report = earmark.run("calls", {"a": Counting(answer=lambda r: (TEXT, "no")[number_of(r)])})
    errors = {item["id"]: item["errors"] for item in report.items()}
    assert errors == {"<0xE4><0xE0>": 0, "<0xED><0xEE>": 0}


@pytest.mark.parametrize("suffix", ["txt", "srt"])
def test_folders_of_transcripts_are_joined_by_such_names(suffix, capsys):
    cue = "1\n00:00:00,000 --> 00:00:01,000\n" if suffix == "srt" else ""
    for folder, texts in (("truth", ("yes", "but no")), (CAFE, ("yes", "but so"))):
        Path(folder).mkdir()
        for name, text in zip((YES, NO), texts, strict=True):
            Path(folder, f"{name}.{suffix}").write_text(cue + text)

    result = in_every_format(capsys, "score", "truth", "--output", CAFE, "--store", "kept")
    alone = in_every_format(
        capsys, "score", f"truth/{NO}.{suffix}", "--output", f"{CAFE}/{NO}.{suffix}"
    )

    wer = result["results"][0]["metrics"]["wer"]
    assert (result["results"][0]["system"], wer["errors"], wer["units"]) == (WRITTEN, 1, 3)
    assert alone["results"][0]["metrics"]["wer"]["value"] == 0.5
    Path(f"{CAFE}.json").write_text(json.dumps(result))
    assert main(["gate", f"{CAFE}.json", f"{CAFE}.json", "--json"]) == 0


def test_replies_in_such_a_folder_are_ranked_beside_a_system(capsys):
    recordings("calls", YES)
    Path(CAFE).mkdir()
    Path(CAFE, f"{YES}.txt").write_text(TEXT)
    result = in_every_format(capsys, "run", "calls", "-s", SYSTEM, "-s", f"column:{CAFE}")
    assert [row["metrics"]["wer"]["value"] for row in result["results"]] == [0, 0]


def test_a_cascade_and_its_grader_are_functions_in_such_a_file(capsys):
    data, reader = manifest(2, question="What is wanted?", answer="card"), f"python:{CAFE}.py:read"
    flags = ["--task", "answer", "--grader", reader, "--controls"]
    result = in_every_format(capsys, "run", data, "-s", f"{SYSTEM}+{reader}", *flags)
    assert [row["scored"] for row in result["results"]] == [2, 2, 2]
    assert f"grader:python:{WRITTEN}.py:read" in result["results"][0]["signature"]


def test_a_model_in_such_a_folder_is_refused(capsys):
    Path("model").mkdir()
    Path("model", "config.json").write_text("{}")
    assert main(["run", manifest(1), "-s", "whisper:./model"]) == 2
    assert f"home-{WRITTEN}/model: a model can be loaded only" in capsys.readouterr().err


def suite_of(source):
    part = '[parts.b]\ntask = "transcribe"\nsources = "a"'
    Path(CAFE, f"{CAFE}.toml").write_text(f'[sources.a]\npath = "{source}"\n{part}')
    return f"{CAFE}/{CAFE}.toml"


def hub_copy():
    import pyarrow as arrow
    from pyarrow import parquet

    sound = Path(recordings("sounds", "a"), "a.wav").read_bytes()
    Path(CAFE, "data").mkdir(parents=True)
    with Path(CAFE, "data", "test-00000-of-00001.parquet").open("wb") as file:
        row = {"audio": {"bytes": sound, "path": "a.wav"}, "text": TEXT}
        parquet.write_table(arrow.Table.from_pylist([row]), file)
    return suite_of(".")


def kaldi():
    recordings(CAFE, "a")
    Path(CAFE, "wav.scp").write_text("a a.wav\n")
    Path(CAFE, "text").write_text(f"a {TEXT}\n")
    return CAFE


def subtitles():
    recordings(CAFE, CAFE)
    Path(CAFE, f"{CAFE}.srt").write_text(f"1\n00:00:00,000 --> 00:00:00,100\n{TEXT}\n")
    return f"{CAFE}/{CAFE}.srt"


def stm():
    recordings(f"{CAFE}/{CAFE}", "a")
    Path(CAFE, "all.stm").write_text(f"a 1 ann 0.0 0.1 {TEXT}\n")
    return f"{CAFE}/all.stm"


def suite():
    manifest(1, CAFE)
    return suite_of("manifest.jsonl")


def rows():
    return [{"audio": f"{recordings(CAFE, CAFE)}/{CAFE}.wav", "text": TEXT}]


def paths():
    return [row | {"audio": Path(row["audio"])} for row in rows()]


@pytest.mark.parametrize("data", [kaldi, subtitles, stm, suite, hub_copy, rows, paths])
def test_each_kind_of_data_is_run_and_exported(data):
    data = data()
    report = earmark.run(data, {CAFE: Counting()})
    assert report.to_dict()["results"][0]["outcomes"] == {"ok": 1}
    assert len(clips_on(report.to_html())["audio"]) == 1

    Path(f"{CAFE}.txt").write_bytes("crème brûlée\n".encode("cp1252"))  # It causes a note.
    options = {"task": "transcribe"} if ".toml" not in str(data) else {}
    options |= {"snr": [10], "noise": recordings("noise", CAFE), "keywords": f"{CAFE}.txt"}
    exported = earmark.export(data, f"to-{CAFE}", **options)
    again = earmark.run(exported.manifests[0], {"a": Counting()})
    assert again.results[0]["outcomes"] == {"ok": 2}
    assert WRITTEN in exported.manifests[0].with_name("CREDITS.md").read_text(encoding="utf-8")


def test_a_long_manifest_is_packed(monkeypatch):
    monkeypatch.setattr("earmark.data.storage.packed.MOST_PLAIN", 1)
    recordings(CAFE, YES, NO)
    names = ("<0xE4><0xE0>.wav", "<0xED><0xEE>.wav")
    data = write_jsonl(Path(CAFE, "all.jsonl"), [{"audio": name, "text": TEXT} for name in names])
    assert earmark.run(data, {"a": Counting()}).results[0]["outcomes"] == {"ok": 2}


def test_a_new_manifest_finds_the_audio_that_it_points_at():
    data = manifest(2, CAFE, label=lambda n: ("refund", "repair")[n])
    assert main(["choices", data, "--to", "made.jsonl", "--question", "Which?", "--options=2"]) == 0
    report = earmark.run("made.jsonl", {"a": Counting(answer="A", reads=True)}, task="choose")
    assert report.results[0]["outcomes"] == {"ok": 2}


def test_spoken_replies_are_judged_labelled_and_described():
    prompts = recordings(f"prompts-{CAFE}", YES, NO)
    replies = [recordings(CAFE, YES, NO, first=2), recordings("other", YES, NO, first=4)]
    judge = {"judge": Scripted(lambda _: verdict("both_good"))}

    report = earmark.judge_pairs(prompts, judge, replies=replies, **models())

    assert {item["id"] for item in report.items()} == {
        f"{name}/{WRITTEN}/other" for name in ("<0xE4><0xE0>", "<0xED><0xEE>")
    }
    assert clips_on(report.to_html())["audio"]

    with label(prompts, replies=replies, out=f"{CAFE}.jsonl", rater="a") as server:
        server.sheet.save(next(iter(server.sheet.items)), "content", "both_good")
    assert earmark.judge_pairs(f"{CAFE}.jsonl", judge, **models()).complete

    [described] = blueprints(f"{CAFE}/{YES}.wav", **models())
    assert described["audio"] == f"{WRITTEN}/<0xE4><0xE0>.wav"
