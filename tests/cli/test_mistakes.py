"""A newcomer's slips each get a message that says what to type."""

import json
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest

import earmark
from earmark.cli import main
from earmark.extras import install_command
from tests.support.runs import manifest


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("scor DATA", "Did you mean 'score'?"),
        (
            "score DATA --limt=3",
            "earmark score: error: there is no flag --limt. Did you mean --limit?",
        ),
        ("score DATA --zebra", "`earmark score --help` lists them."),
        ("score DATA -o acme globex", "unexpected 'globex'. Repeat a flag"),
        ("score DATA -o acme_sr", "Did you mean 'Acme ASR'?"),
        ("score DATA -o acme_asr --keywords debit,card", "a file with a term a line"),
        ("run DATA -s ours,theirs", "its own -s"),
        ("run DATA -s whisper:base --prompt one --prompt two", "--prompt: it is given twice"),
        ("score DATA --cluster speaker --cluster call", "--cluster: it is given twice"),
        ("score DATA --column text=a --column text=b", "text is given twice"),
        ("gate a.json b.json --max wer=0.1 --max wer=0.2", "wer is given twice"),
    ],
)
def test_a_slip_is_named(words, advice, capsys):
    data = manifest(1, **{"Acme ASR": "hello"})
    try:
        status = main(words.replace("DATA", data).split())
    except SystemExit as stop:
        status = stop.code
    assert status == 2
    assert advice in capsys.readouterr().err


def test_a_repeated_list_adds_up_and_a_repeated_value_is_harmless(capsys):
    words = f"run {manifest(2)} -s column:text --snr 10 --snr 0,10 --seed 1 --seed 1 --json"
    assert main(words.split()) == 0
    conditions = json.loads(capsys.readouterr().out)["parts"][0]["conditions"]
    assert conditions == ["clean", "snr10", "snr0"]


def test_an_interrupted_command_that_stores_nothing_does_not_say_that_it_did(monkeypatch, capsys):
    def interrupt(args):
        raise KeyboardInterrupt

    monkeypatch.setattr("earmark.cli.score.execute", interrupt)
    assert main(["score", "calls.csv"]) == 130
    assert capsys.readouterr().err.strip() == "Stopped."


def test_tags_that_count_as_words_get_a_note_whose_advice_works():
    rows = [{"text": "[noise] my card <unk> [noise]", "a": "my card"}]
    [note] = (note for note in earmark.score(rows, "a").to_dict()["notes"] if "tag" in note)
    assert "3 tags ([noise], <unk>)" in note
    Path("tags.txt").write_text(note.split("`")[1] + "\n<unk> =>\n")
    for options in ({"replacements": "tags.txt"}, {"normalizer": "whisper-basic"}):
        found = earmark.score(rows, "a", **options).to_dict()
        assert found["results"][0]["metrics"]["wer"]["value"] == 0
        assert not any("tag" in note for note in found["notes"])


GIT = {"vcs": "git", "commit_id": "abc123"}


@pytest.mark.parametrize(
    ("origin", "wanted"),
    [
        ({"url": "URI", "dir_info": {}}, '"earmark[hf] @ URI"'),
        ({"url": "URI", "dir_info": {"editable": True}}, '-e "HERE[hf]"'),
        ({"url": "URI", "vcs_info": GIT}, '"earmark[hf] @ git+file://localhostHERE@abc123"'),
        (
            {"url": "https://example.com/x", "vcs_info": GIT, "subdirectory": "y"},
            '"earmark[hf] @ git+https://example.com/x@abc123#subdirectory=y"',
        ),
        ({"url": "URI/deleted.whl", "archive_info": {}}, '".[hf]"  (in a clone of earmark)'),
    ],
)
def test_an_extra_is_installed_from_where_this_copy_came(origin, wanted, monkeypatch, tmp_path):
    def filled(text):
        return text.replace("URI", tmp_path.as_uri()).replace("HERE", str(tmp_path))

    record = SimpleNamespace(read_text=lambda name: filled(json.dumps(origin)))
    monkeypatch.setattr(metadata, "distribution", lambda name: record)
    assert install_command("hf") == f"pip install {filled(wanted)}"
