"""`--protocol leaderboard`: the Open ASR Leaderboard's scoring of August 2026."""

from pathlib import Path

import kaldialign
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import earmark
from earmark.audio.files import FileClip
from earmark.errors import InputError
from earmark.tasks.transcription.leaderboard import steps
from earmark.text.transcripts.compounds import merged
from tests.support import read_jsonl, write_jsonl
from tests.support.benchmarks import Scripted

WORDS = st.lists(st.sampled_from(["a", "b", "ab", "ba", "aa", "aab", "c"]), max_size=12)


def _counts(report, metric="wer"):
    figures = [result["metrics"][metric] for result in report.results if not result["slice"]]
    return [(figure["errors"], figure["units"]) for figure in figures]


def test_the_official_figures_come_out_with_earmarks_own_beside_them(shared):
    data = shared / "data/transcripts/librispeech-systems/test-clean.jsonl"
    systems = ["rnnt_baseline", "deep_biasing"]
    report = earmark.score(data, systems, protocol="leaderboard")
    for (errors, units), official in zip(_counts(report), (1663, 859), strict=True):
        assert units == 53_004
        assert 100 * errors / units == pytest.approx(100 * official / units, abs=0.05)
    assert "earmark's WER" in str(report)
    own = (
        earmark.score(data, systems, limit=300),
        earmark.score(data, systems, limit=300, protocol="leaderboard"),
    )
    assert _counts(own[0]) == _counts(own[1], "wer_own") != _counts(own[1])


@settings(max_examples=400)
@given(WORDS, WORDS)
def test_compounds_are_merged_as_kaldialign_merges_them(reference, reply):
    heard, changes = merged(reference, reply)
    assert len(changes) == kaldialign.edit_distance(reference, reply, merge_compounds=True)["total"]
    assert "".join(heard) == "".join(reply)
    shown = steps(reference, heard, changes)
    assert [step.reference for step in shown if step.op != "insert"] == reference
    assert [step.reply for step in shown if step.op != "delete"] == heard


@pytest.mark.parametrize(
    ("language", "reference", "reply", "errors", "units"),
    [
        ("en", "Ah, the white paper.", "the whitepaper, huh", 0, 3),
        ("en", "It's the cat's bowl", "it is the cat is bowl", 1, 6),
        ("en", "the B B C is all right", "the BBC is alright, OK", 1, 4),
        ("en", "am I a fool", "am I fool", 1, 4),
        ("de", "Es sind 10 000 Häuser.", "es sind zehntausend Hauser", 1, 4),
        ("de", "die Haus Tür ist zu", "die Haustür ist zu", 0, 4),
        ("fr", "vingt-trois ans", "23 ans", 2, 3),
        ("sw", "miaka 23", "miaka 23 tu", 1, 2),
    ],
)
def test_each_rule_gives_what_the_official_scorer_gave(language, reference, reply, errors, units):
    rows = [{"text": reference, "reply": reply, "language": language}]
    assert _counts(earmark.score(rows, "reply", protocol="leaderboard")) == [(errors, units)]


def test_references_with_no_words_are_dropped_whether_scored_now_or_later(tmp_path):
    texts = ["one fine day", "Mm.", "", "IGNORE_TIME_SEGMENT_IN_SCORING", "<laugh>"]
    rows = [{"text": text, "reply": "one fine morning"} for text in texts]
    now = earmark.score(rows, "reply", protocol="leaderboard")
    earmark.score(rows, "reply", store=tmp_path / "store")
    later = earmark.reopen(store=tmp_path / "store", protocol="leaderboard")
    march = earmark.score(
        rows, "reply", normalizer="whisper-english", settings={"skip_empty": True}
    )
    assert _counts(now) == _counts(later) == _counts(march) == [(1, 3)]
    assert "3 of 4 references had no words" in str(now)
    assert "invented_on_silence" not in now.results[0]["metrics"]


@pytest.fixture
def chunks(shared):
    clips = read_jsonl(shared / "data/librispeech/manifest.jsonl")
    calls = {"a": ["a white", "paper came", "today"], "b": ["good", "", "night all"]}
    whole = {"a": "a whitepaper came today", "b": "good night"}
    rows = [
        {"parent_id": call, "chunk_index": n, "text": whole[call], "said": said}
        for call, pieces in calls.items()
        for n, said in enumerate(pieces)
    ]
    audio = (str(shared / "data/librispeech" / clip["audio"]) for clip in clips)
    return [row | {"audio": next(audio)} for row in reversed(rows)]


def test_chunks_are_asked_one_by_one_and_scored_as_one(chunks):
    path = write_jsonl("chunks.jsonl", chunks)
    assert _counts(earmark.score(path, "said", protocol="leaderboard")) == [(1, 6)]
    said = {FileClip(Path(row["audio"])).digest(): row["said"] for row in chunks}
    model = Scripted(lambda request: said[request.clips[0].digest()])
    systems = {"model": model, "column": "column:said", "truth": "reference"}
    report = earmark.run(path, systems, protocol="leaderboard")
    assert _counts(report) == [(1, 6), (1, 6), (0, 6)]
    assert len({request.clips[0].digest() for request in model.asked}) == len(model.asked) == 6
    assert _counts(earmark.reopen(report.run, by="parent_id")) == _counts(report)
    assert "paper came" in report.to_html(audio=False)


def test_chunks_are_joined_as_a_spreadsheet_saves_them():
    Path("a.csv").write_text(
        "Parent ID,Chunk Index,text,said\na,1.0,good day,day\na,0.0,good day,good"
    )
    assert _counts(earmark.score("a.csv", "said", protocol="leaderboard")) == [(0, 2)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"chunk_index": 7}, "b has no chunk whose 'chunk_index' is 2"),
        ({"chunk_index": 1}, "b has two chunks whose 'chunk_index' is 1"),
        ({"chunk_index": "last"}, "'chunk_index' must be the chunk's number"),
        ({"parent_id": None}, "'parent_id' is empty"),
        ({"text": "night"}, "each chunk's 'text' must be the whole reference of b"),
    ],
)
def test_chunks_that_do_not_make_a_recording_are_refused(chunks, change, cause):
    path = write_jsonl("chunks.jsonl", [chunks[0] | change, *chunks[1:]])
    with pytest.raises(InputError, match=rf"chunks.jsonl, row \d.*{cause}"):
        earmark.score(path, "said", protocol="leaderboard")


def test_aishell_numerals_are_no_errors_and_audiobenchs_counts_come_out(shared):
    rows = read_jsonl(shared / "golden/aishell/replies.jsonl.gz")
    systems = ["whisper_large_v3", "qwen2_audio"]
    assert _counts(earmark.score(rows, systems, normalizer="none")) == [
        (1608, 13520),
        (1182, 13520),
    ]
    # In these, Whisper's only departure from the reference is that it writes digits.
    digits = [row for row in rows if row["id"] in ("75", "155", "185")]
    assert [row["errors"]["whisper_large_v3"] for row in digits] == [3, 4, 6]
    assert _counts(earmark.score(digits, systems[0]))[0][0] == 0


def test_a_script_without_spaces_is_split_on_spaces_alone():
    rows = [{"text": "The cat sat.", "reply": "the cat 坐在垫子上", "language": "en"}]
    official = earmark.score(rows, "reply", protocol="leaderboard")
    assert (_counts(official), _counts(official, "wer_own")) == ([(1, 3)], [(5, 3)])
    assert "without spaces" not in str(official.to_dict()["notes"])

    whisper = earmark.score(rows, "reply", normalizer="whisper-english")
    assert _counts(whisper) == [(5, 3)]
    assert "--set split_on_spaces=true" in str(whisper.to_dict()["notes"])
    march = {"normalizer": "whisper-english", "settings": {"split_on_spaces": True}}
    assert _counts(earmark.score(rows, "reply", **march)) == [(1, 3)]

    rows = [{"text": "猫坐在垫子上", "reply": "狗坐在垫子上"}]
    for report in (earmark.score(rows, "reply", **o) for o in ({"protocol": "leaderboard"}, march)):
        assert _counts(report) == [(1, 1)]
        assert "that WER says little" in str(report.to_dict()["notes"])


def test_the_signature_says_which_normalizer_made_which_figure():
    report = earmark.score([{"text": "a cat", "a": "a hat"}], "a", protocol="leaderboard")
    signature = report.results[0]["signature"]
    assert "|wer:leaderboard-2026-08|wer_normalizer:leaderboard|other_normalizer:stand" in signature
    assert "|normalizer" not in signature
