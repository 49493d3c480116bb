"""Pairs from a file, from folders and columns, and from the two suites."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from earmark import judge_pairs
from earmark.api.judge import judge_parts
from earmark.api.label import label
from earmark.errors import InputError
from earmark.judge.fusion import QUESTIONS
from earmark.judge.pairing import load_pairs
from earmark.judge.pairs import read_pairs
from tests.support import read_jsonl, write_jsonl
from tests.support.hub import Hub, HubSet, parquet
from tests.support.judging import Scripted, models, prefers_higher, verdict, write_tone

PAIR = {"prompt_text": "Hello", "first": "a.wav", "second": "b.wav"}


def test_a_spreadsheets_pairs_are_read():
    Path("pairs.csv").write_text(
        "Listening test\n\nID;Prompt Text;First;Second;Overall;Content\n"
        "7;Grüß mich; a.wav ;b.wav;Both good;1.0\n8;Hello;a.wav;c.wav;2;\n",
        encoding="utf-16",
    )
    first, second = read_pairs("pairs.csv").samples
    assert (first.id, first.fields["prompt_text"]) == ("7", "Grüß mich")
    assert [clip.path.name for clip in first.clips] == ["a.wav", "b.wav"]
    assert (first.fields["overall"], first.fields["content"]) == ("both_good", "1")
    assert (second.fields["overall"], second.fields["content"]) == ("2", None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"overall": "tie"}, "overall is 'tie'"),
        ({"second": None}, "'second' names no audio"),
        ({"first": 3}, "'first' must be the path"),
        ({"prompt_text": " "}, "it has no prompt"),
        ({"prompt": "Tell me a joke."}, "goes in the column 'prompt_text'"),
        ({"prompt": "p.wav", "prompt_start": "soon"}, "plain numbers"),
        ({"id": "x"}, "row 1 has this id too"),
        ({"schema": 2}, "a newer earmark"),
        ({"language": "Elvish!"}, "is not a language"),
    ],
)
def test_a_bad_row_is_named(change, message):
    write_jsonl("pairs.jsonl", [PAIR | {"id": "x"}, PAIR | {"id": "y"} | change])
    with pytest.raises(InputError, match=f"pairs.jsonl, row 2.*{message}"):
        read_pairs("pairs.jsonl")


def test_an_unnamed_assistant_among_named_ones_is_refused():
    named = PAIR | {"first_system": "v1", "second_system": "v2"}
    with pytest.raises(InputError, match=r"row 2.*in all rows or none"):
        read_pairs(write_jsonl("pairs.jsonl", [named, named | {"second_system": ""}]))


@pytest.mark.parametrize(("prompt", "clips"), [("Tell me a joke.", 2), ("joke.wav", 3)])
def test_a_column_of_prompts_may_hold_words_or_paths(prompt, clips):
    write_jsonl("prompts.jsonl", [{"id": "q", "Prompt": prompt, "v1": "a.wav", "v2": "b.wav"}])
    (pair,) = load_pairs("prompts.jsonl", ["v1", "v2"]).samples
    assert (len(pair.clips), pair.fields["prompt_text"]) == (clips, prompt if clips == 2 else None)


def test_several_raters_make_one_pair_that_weighs_one():
    write_tone("a.wav", 300)
    write_tone("b.wav", 100)
    rows = [
        PAIR | {"rater": rater, "overall": said} for rater, said in zip("xyz", "112", strict=True)
    ]
    write_jsonl("pairs.jsonl", rows)
    (result,) = judge_pairs("pairs.jsonl", {"j": Scripted(prefers_higher)}, **models()).results
    assert (result["samples"], result["metrics"]["accuracy"]["value"]) == (1, pytest.approx(2 / 3))
    with pytest.raises(InputError, match="labelled this pair twice"):
        read_pairs(write_jsonl("pairs.jsonl", [*rows, rows[0]]))
    with pytest.raises(InputError, match="with other audio"):
        read_pairs(write_jsonl("pairs.jsonl", [r | {"id": 1, "first": r["rater"]} for r in rows]))


def test_replies_come_from_columns_and_folders_and_a_missing_one_is_told():
    for n in range(3):
        write_tone(f"set/old/{n}.wav", 100)
        write_tone(f"new/q{n}.wav", 200)
    write_tone("set/call.wav", 150, seconds=3)
    rows = [
        {"id": f"q{n}", "audio": "call.wav", "start": n, "end": n + 1, "Old": f"old/{n}.wav"}
        for n in range(3)
    ]
    rows[1]["Old"] = None
    write_jsonl("set/prompts.jsonl", rows)
    replies = ["v1=old", "new"]
    made = load_pairs("set/prompts.jsonl", replies)
    assert [pair.id for pair in made.samples] == ["q0/v1/new", "q2/v1/new"]
    paths = [clip.path.as_posix() for clip in made.samples[1].clips]
    assert paths == ["set/call.wav", "set/old/2.wav", "new/q2.wav"]
    assert "v1 has no reply to 1 prompt ('q1')" in made.notes[-1]

    with label("set/prompts.jsonl", replies=replies, rater="one") as server:
        for key in server.sheet.items:
            server.sheet.save(key, "overall", "both_bad")
    saved = {
        pair.id: [c.digest() for c in pair.clips] for pair in read_pairs("labels.jsonl").samples
    }
    assert saved == {pair.id: [c.digest() for c in pair.clips] for pair in made.samples}


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        (["a"], "two assistants or more"),
        (["a", "other/a"], "Two assistants are called 'a'"),
        (["a", "nowhere"], "nowhere is not a folder"),
        (["a", "other"], "a reply to no prompt"),
        (["a", "twice"], "could be any of"),
        ([], "--replies NAME=FOLDER"),
    ],
)
def test_replies_that_cannot_be_paired_are_refused(replies, message):
    for path in ("a/q.wav", "other/a/z.wav", "twice/q.wav", "twice/q.flac"):
        write_tone(path, 100)
    write_jsonl("prompts.jsonl", [{"id": "q", "text": "Hello"}])
    with pytest.raises(InputError, match=message):
        load_pairs("prompts.jsonl", replies)


def authors_file(shared, name):
    """People's real labels, in the layout of the authors' own file."""
    rows = read_jsonl(shared / f"golden/trace/{name}_labels.jsonl")
    for row in rows:
        row |= {"label": {q: row.pop(q) for q in QUESTIONS}, "instruction_text": "[sad] Hello"}
    Path(f"{name}.json").write_text(json.dumps(rows, indent=2))
    return rows


def test_speakbench_joins_the_authors_labels_from_a_url(shared, monkeypatch, tmp_path):
    labelled = {row["index"]: row for row in authors_file(shared, "speakbench")}
    sounds = {
        name: {"bytes": Path(write_tone("tone.wav", hertz, 0.1)).read_bytes(), "path": "x.wav"}
        for name, hertz in (("instruction", 150), ("audio_a", 300), ("audio_b", 100))
    }
    rows = [{"i": i, "label": "a", **sounds} for i in reversed(range(508))]
    sets = {"potsawee/speakbench-v1-labelled-508": HubSet({"data/train-0.parquet": parquet(rows)})}
    files = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="."))
    threading.Thread(target=files.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{files.server_port}"
    with files, Hub(sets) as hub:
        hub.point(monkeypatch, tmp_path)
        with pytest.raises(InputError, match="--labels"):
            judge_parts("speakbench", {})
        for path, message in (("/", "is a web page"), ("/none.json", "404")):
            with pytest.raises(InputError, match=message):
                judge_parts("speakbench", {"labels": url + path})
        (part,) = judge_parts("speakbench", {"labels": f"{url}/speakbench.json"})
        files.shutdown()
        chat = {"j": Scripted(prefers_higher)}
        report = judge_pairs("speakbench", chat, labels="speakbench.json", limit=6, **models())

    assert (len(part.samples), len({s.fields[part.cluster] for s in part.samples})) == (497, 81)
    for sample in part.samples:
        theirs = labelled[sample.fields["i"]]
        assert part.task.truth(sample) == theirs["label"]
        assert sample.fields["first_system"] == theirs["model_a"]
    majority = part.task.baselines(part.samples)["majority"]
    assert (majority["accuracy"], majority["accuracy_paralinguistics"]) == (183 / 497, 383 / 497)
    assert [item["parsed"]["overall"] for item in report.items()] == ["1"] * 6


def test_on_s2s_arena_always_both_bad_beats_the_paper_and_is_exposed(shared, monkeypatch, tmp_path):
    rows = authors_file(shared, "s2sarena")
    sound = Path(write_tone("tone.wav", 200, 0.1)).read_bytes()

    def holding(*columns):
        return HubSet({row[c].partition("/")[2]: sound for row in rows for c in columns})

    sets = {
        "FreedomIntelligence/S2S-Arena": holding("instruction_path"),
        "FreedomIntelligence/S2S-Arena-output": holding("audio1_path", "audio2_path"),
    }
    sources = dict(zip(("inputs", "outputs"), (tmp_path / "in", tmp_path / "out"), strict=True))
    for files, folder in zip(sets.values(), sources.values(), strict=True):
        files.copy_to(folder)
    chat = {"j": Scripted(lambda _: verdict("both_bad"))}
    options = {"labels": "s2sarena.json", "judges": "audio"}
    report = judge_pairs("s2s-arena", chat, sources=sources, **options)

    (result,) = report.results
    assert (result["scored"], result["groups"]) == (314, 97)
    assert result["metrics"]["accuracy"]["value"] == 181 / 314
    assert result["metrics"]["kappa"]["value"] == pytest.approx(0)
    assert report.to_dict()["parts"][0]["published"]["TRACE"]["accuracy"] < 181 / 314
    assert "no better than always giving the commonest answer (57.6%)" in report.verdict
    assert "rule:s2s-arena" in result["signature"]
    with Hub(sets) as hub:
        hub.point(monkeypatch, tmp_path)
        assert judge_pairs("s2s-arena", chat, limit=3, **options).results[0]["scored"] == 3
