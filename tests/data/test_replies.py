"""Replies in files of their own."""

import json
import random
from pathlib import Path

import jiwer
import pytest

import earmark
from earmark.data.load import load
from earmark.errors import InputError
from tests.support import read_jsonl

REFERENCES = "id,audio,text\na,calls/1.wav,one\nb,calls/2.wav,two\nc,calls/3.wav,three\n"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Path(name).write_text(text, encoding="utf-8")


def score(data, *outputs, **options):
    return load(data, target="text", outputs=outputs, audio=False, **options)


def pairs(dataset, output=0):
    return [(s.fields["text"], s.fields[dataset.outputs[output]]) for s in dataset.samples]


@pytest.mark.parametrize(
    "files",
    [
        {"acme.csv": "ID,Transcript,Confidence\nc,3,.9\na,1,.8\nb,,.1\n"},
        {"acme.csv": "id,text,hypothesis\nc,x,3\na,x,1\nb,x,\n"},
        {"acme.csv": "File Name,Words\n3.wav,3\n1.wav,1\n2.wav,\n"},
        {"acme.json": '{"c": 3, "a": 1, "b": ""}'},
        {"acme.json": '{"results": {"c.wav": "3", "a.wav": "1", "b.wav": ""}}'},
        {"acme.tsv": "calls/3.wav\t3\ncalls/1.wav\t1\ncalls/2.wav\t\n"},
        {"acme.trn": "3 (c)\n1 (a)\n(b)\n"},
        {"acme.txt": "1\n\n3\n\n\n"},
        {"acme.txt": "c 3\nb\na 1\n"},
        {"acme/c.txt": "3\n", "acme/a.json": '{"text": " 1", "segments": []}', "acme/b.txt": ""},
        {"acme/out-c.txt": "3", "acme/a_transcript_7.txt": "1", "acme/b/result.txt": ""},
        {"acme/c.tsv": "start\tend\ttext\n0\t900\t3", "acme/a.txt": "1", "acme/b.json": "{}"},
        {"acme/3.wav.txt": "3", "acme/1.srt": "00:01,0 --> 00:02,0\n1", "acme/2.vtt": "WEBVTT"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_replies_meet_their_references(files):
    write({"ref.csv": REFERENCES} | files)
    dataset = score("ref.csv", next(iter(files)).partition("/")[0])
    assert dataset.outputs == ["acme"]
    assert pairs(dataset) == [("one", "1"), ("two", ""), ("three", "3")]


def test_missing_and_extra_ids_are_reported():
    write({"ref.csv": REFERENCES, "acme.csv": "id,text\na,1\nz,26\nc,3\n"})
    dataset = score("ref.csv", "acme.csv")
    assert pairs(dataset) == [("one", "1"), ("two", None), ("three", "3")]
    assert dataset.notes == [
        "acme.csv: no reply for 1 of 3 ids: 'b'.",
        "acme.csv: left out 1 extra id with no reference: 'z'.",
    ]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("x.csv", "id,text\nx,1\n", "none of its ids .* It has 'x', and the references have 'a'"),
        ("x.csv", "id,text\na,1\na,2\n", "row 3: the id 'a' is repeated: row 2"),
        ("x.csv", "no,text\nz,3\ny,2\nx,1\n", "no ids to join by"),
        ("x.csv", "id,audio,text\na,2.wav,2\nb,1.wav,1\n", "row 2: its audio is '1', but x.csv"),
        ("x.jsonl", '{"id": "a", "hyp": {"t": 1}}\n', "^x.jsonl, row 1: 'hyp' must be text"),
        ("x.csv", "id,p,q\na,1,2\n", "can't tell which column"),
        ("x.txt", "1\n2\n", "has 3 lines and x.txt has 2"),
        ("x.srt", "00:01,0 --> 00:02,0\n1", "covers several recordings"),
    ],
)
def test_a_doubtful_join_is_an_error(name, text, cause):
    write({"ref.csv": REFERENCES, name: text})
    with pytest.raises(InputError, match=cause):
        score("ref.csv", name)


def test_outputs_name_columns_of_reply_files():
    write({"ref.csv": REFERENCES, "p.csv": "id,text,v2\na,p,p2\n", "q.csv": "id,text\na,q\n"})
    dataset = score("ref.csv", "V2", "text", replies=["p.csv", "q.csv"])
    assert dataset.outputs == ["v2", "p.text", "q"]
    fields = dataset.samples[0].fields
    assert [fields[name] for name in ("text", *dataset.outputs)] == ["one", "p2", "p", "q"]


def test_files_of_one_name_get_their_folders():
    write({"ref.txt": "a\n", "p/hyp.txt": "b\n", "q/hyp.txt": "c\n"})
    dataset = score("ref.txt", "p/hyp.txt", "q/hyp.txt")
    assert dataset.outputs == ["p/hyp.txt", "q/hyp.txt"]
    assert pairs(dataset, 1) == [("a", "c")]


def test_blank_lines_keep_their_place():
    write({"ref.txt": "\n20 dollars\n\n30 euros\n\n\n", "hyp.txt": "a\nb\n\nc\nd"})
    expected = [("", "a"), ("20 dollars", "b"), ("", ""), ("30 euros", "c"), ("", "d")]
    assert pairs(score("ref.txt", "hyp.txt")) == expected


def test_ids_in_plain_files_are_not_scored_as_words():
    write({"ref.txt": "utt_1 one\nutt_2 two\n", "hyp.txt": "2 (utt_2)\n1 (utt_1)\n"})
    assert pairs(score("ref.txt", "hyp.txt")) == [("one", "1"), ("two", "2")]


def test_sclite_cases_as_trn_files(shared):
    rows = read_jsonl(shared / "data/transcripts/sclite/cases.jsonl")
    for name, order in (("text", rows), ("hypothesis", rows[::-1])):
        write({f"{name}.trn": "".join(f"{r[name]} ({r['source']}-{r['id']})\n" for r in order)})
    assert pairs(score("text.trn", "hypothesis.trn")) == [
        (r["text"], r["hypothesis"]) for r in rows
    ]


def subtitles(words, seed):
    lengths, cues = random.Random(seed), []
    while words:
        n, size = len(cues), lengths.randint(3, 12)
        stamp = f"{n // 60:02}:{n % 60:02}"
        cues.append(f"{n + 1}\n00:{stamp},{seed:03} --> 00:{stamp},900\n{' '.join(words[:size])}\n")
        words = words[size:]
    return "\n".join(cues)


def test_subtitles_cut_elsewhere_score_as_the_whole_text_does(shared):
    rows = read_jsonl(shared / "data/transcripts/librispeech-systems/test-other.jsonl")[:150]
    texts = {k: " ".join(r[k] for r in rows) for k in ("text", "rnnt_baseline", "deep_biasing")}
    write({f"{k}.srt": subtitles(text.split(), n) for n, (k, text) in enumerate(texts.items())})
    dataset = score("text.srt", "rnnt_baseline.srt", "deep_biasing.srt")
    assert len(dataset.samples) > 200
    for number, name in enumerate(dataset.outputs):
        references, replies = map(list, zip(*pairs(dataset, number), strict=True))
        assert " ".join(replies).split() == texts[name].split()
        assert jiwer.wer(references, replies) == jiwer.wer(texts["text"], texts[name]) > 0


def test_subtitles_without_spaces_against_a_whole_transcript():
    cues = "00:01,0 --> 00:02,0\n今天天气\n\n00:02,0 --> 00:03,0\n很好啊\n"
    write({"ref.srt": cues, "hyp.json": json.dumps({"text": "明天天气很好"})})
    assert pairs(score("ref.srt", "hyp.json")) == [("今天天气", "明天天气"), ("很好啊", "很好")]


def test_subtitles_with_the_same_times_pair_cue_by_cue():
    cues = "1\n00:00:01,000 --> 00:00:02,000\n{}\n\n2\n00:00:02,000 --> 00:00:03,000\n{}\n"
    write({"ref.srt": cues.format("a b", "c"), "hyp.srt": cues.format("a x", "42")})
    assert pairs(score("ref.srt", "hyp.srt")) == [("a b", "a x"), ("c", "42")]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("1 one\n2 two\n3 three\n", "one"),
        ("ann\tone\nbob\ttwo\n", "one"),
        ("spk_a one\nspk_b two\n", "one"),
        ("100 dollars\n250 euros\n", "100 dollars"),
        ("1st floor\n2nd floor\n", "1st floor"),
        ("AB123\nCD456\n", "AB123"),
    ],
)
def test_a_first_word_is_an_id_only_where_it_cannot_be_speech(text, first):
    write({"ref.txt": text})
    assert load("ref.txt").samples[0].fields["text"] == first


@pytest.mark.parametrize(
    ("references", "replies"),
    [
        ("AB12 is mine\nXY7 is hers\n", "AB12 is mine\nXY9 is hers\n"),
        ("555-1234 please\n555-9876 thanks\n", "555-1234 please\nfive five five thanks\n"),
        ("90210, I think\n10001, yes\n", "90210, I think\n10002, yes\n"),
        ("09:30 works\n08:45 is early\n", "09:30 works\n08:45 is fine\n"),
        ("1 ticket\n2 people\n3 stops\n", "one ticket\n\n3 stops\n"),
        ("one ticket\ntwo people\nthree stops\n", "1 ticket\n2 people\n3 stops\n"),
    ],
)
def test_the_other_file_shows_that_first_words_were_spoken(references, replies):
    write({"ref.txt": references, "hyp.txt": replies})
    dataset = score("ref.txt", "hyp.txt")
    assert pairs(dataset) == list(zip(references.splitlines(), replies.splitlines(), strict=True))
    assert dataset.notes == []


@pytest.mark.parametrize(
    ("references", "replies", "last"),
    [
        ("001 a b\n002 c d\n003 e f\n", "001 a\n002 c\n009 e\n", None),
        ("001 a b\n002 c d\n003 e f\n", "a b\nc d\ne x\n", "e x"),
        ("7-21 a b\n3-05 c d\n9-40 e f\n", "9-40 e\n7-21 a\n3-05 c\n", "e"),
        ("utt5 a b\nutt9 c d\nutt2 e f\n", "utt5 a\nutt9 c\nutt7 e\n", None),
        ("a.wav|a b\nb.wav|c d\nc.wav|e f\n", "c.wav: e, x\nb.wav: c\na.wav: a\n", "e, x"),
    ],
)
def test_the_other_file_bears_out_the_ids(references, replies, last):
    write({"ref.txt": references, "hyp.txt": replies})
    assert pairs(score("ref.txt", "hyp.txt"))[-1] == ("e f", last)


def test_numbered_replies_need_no_header():
    write({"ref.csv": "id,text\n8,none\n9,NA\n", "hyp.tsv": "9\tNA\n8\tNone\n"})
    assert pairs(score("ref.csv", "hyp.tsv")) == [("none", "None"), ("NA", "NA")]


def test_a_column_of_replies_keeps_its_name_though_it_is_one_of_ours():
    report = earmark.score([{"reference": "a b", "text": "a c"}], "text")
    assert [(r["system"], r["metrics"]["wer"]["value"]) for r in report.results] == [("text", 0.5)]


def test_a_file_of_replies_that_repeats_the_references_gets_a_note():
    write({"ref.csv": REFERENCES, "acme.csv": "id,text,v2\na,one,1\nb,two,2\nc,three,3\n"})
    assert "--replies acme.csv --output v2" in score("ref.csv", "acme.csv").notes[0]


def test_several_columns_in_a_plain_file_need_a_header():
    write({"ref.txt": "x1|A.|a\nx2|B.|b\n"})
    with pytest.raises(InputError, match=r"no header row.* --assume header=id,text,c3"):
        load("ref.txt")


@pytest.mark.parametrize("column", ["Call ref", "other name"])
def test_a_shared_column_in_another_order_joins_the_rows(column):
    write({"ref.csv": "Call ref,text\nx,one\ny,two\nz,three\n"})
    write({"acme.csv": f"{column},hypothesis\nz,3\nx,1\ny,2\n"})
    dataset = score("ref.csv", "acme.csv")
    assert pairs(dataset) == [("one", "1"), ("two", "2"), ("three", "3")]
    assert f"joined by the column {column!r}" in dataset.notes[0]


def test_a_shared_column_with_repeats_in_another_order_is_refused():
    write({"ref.csv": "call,text\nx,a\nx,b\ny,c\n", "acme.csv": "call,text\ny,c\nx,a\nx,b\n"})
    with pytest.raises(InputError, match=r"share 'call', in other orders.* --column id="):
        score("ref.csv", "acme.csv")


def test_ids_that_lost_their_zeros_are_joined():
    write({"ref.csv": "id,text\n001,one\n010,ten\n", "acme.csv": "id,text\n10,10\n1,1\n"})
    assert pairs(score("ref.csv", "acme.csv")) == [("one", "1"), ("ten", "10")]
