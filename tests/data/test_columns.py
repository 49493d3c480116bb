"""What a table's columns mean."""

import unicodedata
from pathlib import Path

import numpy as np
import pytest

from earmark.audio.clip import Waveform
from earmark.audio.files import WaveClip
from earmark.data.load import load
from earmark.data.samples import find_column
from earmark.errors import InputError
from tests.support import write_jsonl


def first(*rows, **options):
    return load(list(rows), **options).samples[0]


def csv(text, **options):
    Path("a.csv").write_text(text, encoding="utf-8")
    return load("a.csv", **options)


def test_usual_names_are_recognised_and_others_kept():
    row = {"Utt ID": "u", "Sentence": "hi", "lang": "en_us", "speakerId": 7, "My Note": "x"}
    sample = first(row, target="text")
    assert (sample.id, sample.language) == ("u", "en-US")
    assert sample.fields.items() >= {"text": "hi", "speaker": "7", "My Note": "x"}.items()
    assert find_column([sample], "my_note") == "My Note"
    with pytest.raises(InputError, match=r"no column 'speeker'\. Did you mean 'speaker'"):
        find_column([sample], "speeker")


def test_two_columns_that_fit_are_an_error_until_one_is_named():
    row = {"reference": "a", "transcript": "b"}
    with pytest.raises(InputError, match="'reference', 'transcript' could each be"):
        first(row, target="text")
    assert first(row, target="text", columns={"text": "transcript"}).fields["text"] == "b"
    assert first(row, target="transcript").fields["text"] == "b"
    assert first(row, target="text", outputs=["transcript"], audio=False).fields["text"] == "a"


def test_an_output_is_never_taken_for_the_reference():
    with pytest.raises(InputError, match="no column 'text' to score against"):
        load([{"transcript": "b"}], target="text", outputs=["transcript"], audio=False)
    dataset = load([{"reference": "a", "text": "b"}], target="text", outputs=["text"], audio=False)
    fields = dataset.samples[0].fields
    assert (fields["text"], fields[dataset.outputs[0]]) == ("a", "b")


def test_reply_columns_are_recognised_or_listed():
    assert load([{"text": "a", "pred_text": "b"}], target="text", audio=False).outputs == [
        "pred_text"
    ]
    with pytest.raises(InputError, match="Its columns are 'text', 'acme'"):
        load([{"text": "a", "acme": "b"}], target="text", audio=False)


def test_ids_come_from_the_audio_whatever_the_order():
    rows = [{"audio": "x\\a.wav"}, {"audio": "b.wav", "start": 1, "end": 2.5}, {"audio": "b.wav"}]
    ids = [sample.id for sample in load(rows).samples]
    assert ids == ["x/a", "b@1-2.5", "b"]
    assert [sample.id for sample in load(rows[::-1]).samples] == ids[::-1]
    assert [sample.id for sample in load([{"audio": "a.wav"}] * 2).samples] == ["a", "a~2"]


def test_languages():
    samples = load([{"language": "German"}, {"language": ""}, {}], language="fr").samples
    assert [sample.language for sample in samples] == ["de", "fr", "fr"]
    with pytest.raises(InputError, match=r"a\.csv, row 3: 'Englsh' is not a language"):
        csv("text,language\na,en\nb,Englsh\n")


def test_options_and_slots_in_cells():
    cells = 'options,slots\n"[""a"", ""b""]","{""size"": ""big""}"\n"[\'c\', \'d\']",{}\n'
    samples = csv(cells, target="slots").samples
    assert [s.fields["options"] for s in samples] == [["a", "b"], ["c", "d"]]
    assert samples[0].fields["slots"] == {"size": "big"}
    lettered = csv("answer,Option B,Option A,Option C\nA,no,yes,\n", target="answer")
    assert lettered.samples[0].fields["options"] == ["yes", "no"]
    for cell in ("yes or no", "['a' 'b']"):
        with pytest.raises(InputError, match="row 2: 'options' must be JSON"):
            csv(f"answer,options\nA,{cell}\n", target="answer")


@pytest.mark.parametrize(
    ("row", "span"),
    [
        ({"duration": 3}, (None, None)),
        ({"offset": 0, "duration": 3}, (0, 3)),
        ({"offset": 1.1, "duration": 2.2}, (1.1, 3.3)),
        ({"start": "1,5", "end": "1:02:03.5"}, (1.5, 3723.5)),
        ({"start": "0,500", "end": "1.234,5"}, (0.5, 1234.5)),
        ({"start": "2", "end": ""}, (2, None)),
        ({"begin_time": 50, "end_time": 53}, (None, None)),
    ],
)
def test_spans(row, span):
    (clip,) = first({"audio_filepath": "a.wav"} | row).clips
    assert (clip.start, clip.end) == span


def test_spans_under_other_names_cut_a_shared_recording():
    samples = csv("file,start_ms,end_ms\na.wav,0,1500\na.wav,1500,2250\n").samples
    assert [(s.clips[0].start, s.clips[0].end) for s in samples] == [(0, 1.5), (1.5, 2.25)]
    assert csv("audio;start;end\na.wav;1,250;2,500\n").samples[0].clips[0].end == 2.5
    unknown = csv("audio,text,t0\na.wav,one,0\na.wav,two,1\n", target="text")
    assert "--column start=NAME" in unknown.notes[0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"start": 2, "end": 2}, "not after the start"),
        ({"start": -1}, "not a time"),
        ({"end": "soon"}, "not a time"),
        ({"start": True}, "not a time"),
        ({"end": "1,234"}, "thousands or decimals"),
        ({"audio": ""}, "names no audio"),
        ({"audio": 5}, "must be the path"),
        ({"audio": "https://example.com/a.wav"}, "is a URL"),
    ],
)
def test_bad_rows(row, cause):
    with pytest.raises(InputError, match=f"row 2: .*{cause}"):
        load([{"audio": "ok.wav"}, {"audio": "a.wav"} | row])


def test_paths_from_other_systems():
    stored = Path("set/été", unicodedata.normalize("NFD", "café.wav"))
    for path in (stored, Path("set/clips/cv.mp3")):
        path.parent.mkdir(parents=True)
        path.touch()
    rows = [{"audio": "été\\café.wav"}, {"audio": "cv.mp3"}, {"audio": "gone.wav"}]
    paths = [s.clips[0].path for s in load(write_jsonl("set/m.jsonl", rows)).samples]
    assert paths == [stored, Path("set/clips/cv.mp3"), Path("set/gone.wav")]


def test_rows_in_memory_are_copied_as_json_values():
    clip = WaveClip(Waveform(np.zeros(8000, np.float32), 8000))
    row = {"audio": clip, "n": np.int64(3), "x": np.float32("nan"), "options": ("a", "b")}
    before = dict(row)
    sample = first(row)
    assert sample.clips == (clip,)
    assert sample.fields == {"id": "1", "audio": None, "n": 3, "x": None, "options": ["a", "b"]}
    assert row == before
    array = {"array": np.zeros(8000), "sampling_rate": 8000}
    assert first({"audio": array, "start": 0.25}).clips[0].seconds() == 0.75


def test_a_missing_option_keeps_the_letters_of_the_rest():
    row = {"choice_a": "x", "choice_b": None, "choice_c": "z"}
    assert first(row).fields["options"] == ["x", None, "z"]


def test_two_columns_need_no_header_but_may_have_one():
    for header in ("", "utt_id,sentence\n"):
        (sample,) = csv(f"{header}utt_1,hello\n", target="text").samples
        assert (sample.id, sample.fields["text"]) == ("utt_1", "hello")


@pytest.mark.parametrize("mark", ["NA", "N/A", "null", "None", "unknown", "-"])
def test_a_language_or_a_time_may_be_marked_as_absent(mark):
    sample = first({"audio": "a.wav", "text": mark, "language": mark, "end": mark}, language="de")
    assert (sample.fields["text"], sample.language, sample.clips[0].end) == (mark, "de", None)


def test_a_duration_in_milliseconds_ends_a_span():
    samples = csv("file,start_ms,duration_ms\na.wav,0,1500\na.wav,1500,750\n").samples
    assert [(s.clips[0].start, s.clips[0].end) for s in samples] == [(0, 1.5), (1.5, 2.25)]


def test_an_offset_alone_cuts_no_clip_that_has_its_own_file():
    dataset = csv("file,offset\na.wav,2\nb.wav,1\n")
    assert [sample.clips[0].start for sample in dataset.samples] == [None, None]
    assert "--column start=offset" in dataset.notes[0]


def test_parts_of_a_recording_without_an_end_get_a_note():
    assert "--column end=" in csv("file,start,text\na.wav,0,a\na.wav,2,b\n", target="text").notes[0]


def test_a_start_that_is_no_time_can_be_turned_off():
    with pytest.raises(InputError, match="--column start= "):
        csv("file,start\na.wav,2024-03-01\n")
    assert load("a.csv", columns={"start": ""}).samples[0].clips[0].start is None


def test_a_message_lists_only_the_files_own_columns():
    with pytest.raises(InputError, match=r"columns are 'gold', 'acme'\."):
        csv("gold,acme\na,b\n", target="text", audio=False)


def test_recordings_and_their_texts_need_no_header():
    samples = csv("my call.wav,hello\nb.mp3,bye\n").samples
    assert [(s.clips[0].path.name, s.fields["text"]) for s in samples] == [
        ("my call.wav", "hello"),
        ("b.mp3", "bye"),
    ]
