"""Corpora and labelling tools that have a layout of their own."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

import earmark
from earmark.data.load import load
from earmark.errors import InputError


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")
    return name


def record(name, seconds=1, levels=(0.1,)):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    soundfile.write(name, np.tile(levels, (16000 * seconds, 1)), 16000)


def heard(path):
    """Each sample's text, and the seconds and the level of its audio."""
    samples = load(path, target="text").samples
    audio = [(sample.fields["text"], sample.clips[0].load().samples) for sample in samples]
    return [(text, len(a) / 16000, round(float(a[len(a) // 2]), 2)) for text, a in audio]


def test_ljspeech():
    rows = ['LJ001-0001|"In 1455, he said|"In fourteen fifty-five, he said', "LJ001-0002|so.|so."]
    write("lj/metadata.csv", "\n".join([*rows, "LJ001-0003|no|no"]))
    for number in (1, 2, 3):
        record(f"lj/wavs/LJ001-000{number}.wav", number)
    assert heard("lj")[:2] == [('"In fourteen fifty-five, he said', 1, 0.1), ("so.", 2, 0.1)]


def test_common_voice():
    rows = ['c1\ta.wav\t"Stop, he said.\t2\ten', 'c2\tb.wav\tA 5" nail.\t3\ten']
    write("cv/test.tsv", "\n".join(["client_id\tpath\tsentence\tup_votes\tlocale", *rows]))
    record("cv/clips/a.wav")
    record("cv/clips/b.wav", 2)
    assert heard("cv/test.tsv") == [('"Stop, he said.', 1, 0.1), ('A 5" nail.', 2, 0.1)]
    assert load("cv/test.tsv").samples[1].fields["speaker"] == "c2"


def region(text, start):
    return {"type": "textarea", "value": {"start": start, "end": start + 1, "text": [text]}}


def task(number, *annotations):
    audio = f"/data/upload/3/0a1b2c3d-call{number}.wav"
    return {"id": number, "data": {"audio": audio}, "annotations": list(annotations)}


def test_label_studio_in_full():
    drawn = {"result": [region("world", 2), {"type": "labels", "value": {}}, region("hello", 0)]}
    skipped = {"was_cancelled": True, "result": [region("no", 0)]}
    write("export.json", [task(1, skipped, drawn), task(2)])
    record("call1.wav")
    assert heard("export.json") == [("hello world", 1, 0.1)]
    assert "left out 1 task with no transcript" in load("export.json").notes[0]


def test_label_studio_annotations_that_differ_are_refused():
    one, other = ({"result": [region(text, 0)]} for text in ("yes", "no"))
    with pytest.raises(InputError, match="row 1: its annotations differ"):
        load(write("export.json", [task(1, one, other)]))
    record("call1.wav")
    write("export.json", [task(1, one, other | {"ground_truth": True})])
    assert heard("export.json") == [("no", 1, 0.1)]


def test_label_studio_flat():
    row = {"audio": "/data/local-files/?d=calls/a%201.wav", "id": 1, "annotator": 1}
    row |= {"transcription": ["world", "hello"], "labels": [{"start": 2}, {"start": 0}]}
    record("calls/a 1.wav")
    assert heard(write("export.json", [row])) == [("hello world", 1, 0.1)]
    write("export.json", [row | {"transcription": {"text": ["good", "day"]}}])
    assert heard("export.json") == [("good day", 1, 0.1)]


RECORDING = {"id": "r", "sources": [{"type": "file", "channels": [0, 1], "source": "r.wav"}]}


def supervision(text, start, duration, channel=0):
    span = {"start": start, "duration": duration, "channel": channel}
    return {"id": text, "recording_id": "r", "text": text} | span


def packed(name, rows):
    Path(name).write_bytes(gzip.compress("".join(json.dumps(r) + "\n" for r in rows).encode()))
    return name


def test_lhotse_supervisions_find_their_recordings():
    record("r.wav", 6, (0.1, 0.3))
    packed("recordings_dev.jsonl.gz", [RECORDING])
    packed("supervisions_dev.jsonl.gz", [supervision("a", 0, 2), supervision("b", 2, 3, 1)])
    assert heard("supervisions_dev.jsonl.gz") == [("a", 2, 0.1), ("b", 3, 0.3)]


def test_lhotse_cuts():
    record("r.wav", 6, (0.1, 0.3))
    cut = {"id": "c", "start": 1, "duration": 4, "channel": 1, "type": "MonoCut"}
    parts = [supervision("b", 2, 2), supervision("a", 0, 2)]
    cut |= {"recording": RECORDING, "supervisions": parts}
    assert heard(packed("cuts.jsonl.gz", [cut, cut | {"id": "d"}])) == [("a b", 4, 0.3)] * 2
    with pytest.raises(InputError, match="row 2: the supervision 'b' runs past its cut"):
        load(packed("cuts.jsonl.gz", [cut, cut | {"id": "d", "duration": 3}]))


STM = """;; A comment.
call A ann 0.0 2.0 <o,f0> good morning
call B bob 1.0 4.0 <o,f0> <unk> hello
call A gap 2.0 3.0 <o,f0> ignore_time_segment_in_scoring
call A ann 3.0 5.0 <> the(2) end
"""


def test_an_stm_file_runs_on_its_channels():
    record("call.wav", 6, (0.1, 0.3))
    expected = [("good morning", 2, 0.1), ("<unk> hello", 3, 0.3), ("the end", 2, 0.1)]
    assert heard(write("ref.stm", STM)) == expected


def test_the_words_of_a_ctm_file_go_to_segments_by_time():
    timed = [("A", 0.1, "good"), ("A", 1.0, "evening"), ("A", 2.2, "noise"), ("A", 2.9, "the")]
    lines = [f"call {side} {start} 0.2 {word} 0.9" for side, start, word in timed]
    write("hyp.ctm", "\n".join([*lines, "call B 1.5 0.2 hello"]))
    items = earmark.score(write("ref.stm", STM), "hyp.ctm").items()
    assert [item["reply"] for item in items] == ["good evening", "hello", "the"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.stm", "call A ann 0.0 2.0 hi\ncall A ann 3.0\n", "row 2: expected recording"),
        ("a.stm", "call A ann 3.0 2.0 hi\n", "row 1: the end .* before the start"),
        ("a.ctm", "call A 0.0 soon hi\n", "row 1: 'soon' is not a time"),
        ("a.ctm", "call A * * <ALT_BEGIN>\ncall A 0 1 hi\n", "do not pair up"),
        ("a.nlp", "word|speaker\nhi|1\n", "row 1: expected a header"),
        ("a.nlp", "token|speaker\nhi|1\nthere\n", "row 3: expected cells"),
    ],
)
def test_a_broken_file_is_refused(name, text, cause):
    with pytest.raises(InputError, match=f"^{name}.*{cause}"):
        load(write(name, text))
