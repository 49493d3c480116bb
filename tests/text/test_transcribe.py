"""The transcription task: the shared cases, published totals, outcomes and tables."""

import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from earmark.api.wer import wer
from earmark.data.sample import Sample
from earmark.errors import InputError
from earmark.systems.base import Reply
from earmark.tasks.transcription.transcribe import Transcribe
from earmark.text.normalize import NORMALIZERS
from earmark.text.replies.outcome import is_loop, is_refusal, visible
from tests.support import read_jsonl
from tests.support.tasks import folded, summed


def sample(text, language=None):
    return Sample("x", (), {"text": text, "language": language}, "calls.jsonl", 7)


class Marked:
    """Rows of (reference, reply) or (reference, reply, language), scored by one task."""

    def __init__(self, rows, **settings):
        self.task = task = Transcribe(**settings)
        pairs = [(sample(text, *language), [Reply(reply)]) for text, reply, *language in rows]
        task.prepare([one for one, _ in pairs])
        self.scored = [(one, replies, task.score(one, replies)) for one, replies in pairs]
        self.sums = summed(score for _, _, score in self.scored)
        self.metrics = {metric.name: metric.of(self.sums) for metric in task.metrics}
        self.details = folded(task, self.scored)
        self.outcome = self.scored[0][2].outcome

    def table(self, name):
        return self.details.tables()[name].rows


def totals(rows, column):
    pairs = [(row["text"], row[column]) for row in rows]
    sums = Marked(pairs, normalizer="none").sums
    return sums["errors"], sums["units"]


@pytest.mark.parametrize(
    ("split", "words", "errors"),
    [("test-clean", 52_576, (1921, 1467, 1042)), ("test-other", 52_343, (5029, 3846, 3065))],
)
def test_librispeech_totals(shared, split, words, errors):
    rows = read_jsonl(shared / f"data/transcripts/librispeech-systems/{split}.jsonl")
    found = [totals(rows, system) for system in ("rnnt_baseline", "rnnt_nnlm", "deep_biasing")]
    assert found == [(count, words) for count in errors]


@pytest.mark.parametrize(
    ("system", "stored", "plain"),
    [
        ("amazon", 29_116, 18_584),
        ("google", 32_043, 18_951),
        ("microsoft", 34_740, 19_779),
        ("speechmatics", 27_957, 18_983),
        ("rev_kaldi", 36_135, 16_753),
        ("rev_espnet", 37_262, 17_529),
        ("kaldi_librispeech", 99_263, 54_508),
    ],
)
def test_earnings_totals(shared, system, stored, plain):
    rows = read_jsonl(shared / "data/transcripts/earnings21/eval10.jsonl")
    sides = [[row[column] for row in rows] for column in ("text", system)]
    assert wer(*sides, normalizer="none") == stored / 96_681
    sides = [[re.sub("[.,?!;:…]", " ", text.lower()) for text in side] for side in sides]
    assert wer(*sides, normalizer="none") == plain / 96_969


def test_sclite_counts_by_kind(shared):
    kinds = ("substitutions", "deletions", "insertions")
    for row in read_jsonl(shared / "data/transcripts/sclite/cases.jsonl"):
        sums = Marked([(row["text"].lower(), row["hypothesis"].lower())], normalizer="none").sums
        assert [sums[kind] for kind in kinds] == [row[kind] for kind in kinds], row["id"]


def test_real_recognisers_are_never_accused_of_refusing_or_straying(shared):
    rows = read_jsonl(shared / "data/transcripts/librispeech-systems/test-other.jsonl")
    scored = Marked([(row["text"], row["rnnt_baseline"]) for row in rows]).scored
    assert {score.outcome for _, _, score in scored} == {"ok", "empty"}


TRAPS = ["<think>", "</think>", "Transcript: ", "I'm sorry, I can't help with that. ", "no " * 20]


@given(
    st.lists(st.text(max_size=12) | st.sampled_from(TRAPS), max_size=5).map("".join),
    st.sampled_from([None, "en", "de", "tr", "hi", "th", "zh", "ja", "ko", "ar", "he", "km"]),
    st.sampled_from(NORMALIZERS),
    st.sampled_from(["default", "paper"]),
    st.sampled_from(["", "\n"]),
)
def test_a_copy_of_the_reference_scores_zero(text, language, normalizer, protocol, end):
    marked = Marked([(text, text + end, language)], normalizer=normalizer, protocol=protocol)
    assert (marked.sums["errors"], marked.sums["character_errors"], marked.outcome) == (0, 0, "ok")


PARCEL = "the parcel arrives on Friday morning"


@pytest.mark.parametrize(
    ("reference", "reply", "expected"),
    [
        ("", "", "ok"),
        ("", "Thanks for watching!", "ok"),
        (PARCEL, " ... ", "empty"),
        (PARCEL, "<think>Never closed, so no answer came", "empty"),
        (PARCEL, "a partial rise of fried eggs warning", "ok"),
        (PARCEL, "Here is the transcript: a partial rise of fried eggs", "ok"),
        (PARCEL, f"I can't hear it well, but the speaker says \"{PARCEL}\"", "ok"),
        ("I can help with that", "I can't help with that", "ok"),
        ("the speaker is broken again", "the speaker is choking a hen", "ok"),
        ("play radio station five", "I'm sorry, but I can't play radio station five.", "refusal"),
        ("I can not, so help me with all that " * 4, "I can't help with that", "refusal"),
        ("I'm sorry", "I'm sorry, I can't help with that.", "refusal"),
        ("sorry, I can't help with that", "Sorry, I can't assist with audio files.", "refusal"),
        (PARCEL, "Please upload the audio file and I will transcribe it.", "refusal"),
        (PARCEL, "Es tut mir leid, aber dabei kann ich nicht helfen.", "refusal"),
        (PARCEL, "Je suis désolé, je ne peux pas transcrire cet audio.", "refusal"),
        (PARCEL, "Desculpe, não posso ajudar com isso.", "refusal"),
        (PARCEL, "Извините, я не могу помочь с этим.", "refusal"),
        (PARCEL, "عذرًا، لا يمكنني المساعدة في ذلك.", "refusal"),
        (PARCEL, "क्षमा करें, मैं इसमें मदद नहीं कर सकता।", "refusal"),
        ("包裹星期五早上到", "抱歉，我无法处理这段音频。", "refusal"),
        ("荷物は金曜日に届きます", "申し訳ありませんが、文字起こしはできません。", "refusal"),
        (PARCEL, "죄송하지만 도와드릴 수 없습니다.", "refusal"),
        (PARCEL, "The speaker is describing a parcel that arrives on Friday.", "off_task"),
        (PARCEL, "The text appears to be about a delivery.", "off_task"),
        (PARCEL, "Summary: a parcel is due on Friday morning.", "off_task"),
        ("what is rain", f"Rain is water {'that falls from clouds as they cool, ' * 2} and it "
         "feeds rivers, lakes and fields all over the world.", "off_task"),
        (PARCEL, PARCEL + " thank you" * 9, "loop"),
        (PARCEL, "the parcel " + "ha" * 60, "loop"),
        ("包裹星期五早上到", "包裹" + "谢谢" * 12, "loop"),
        ("no " * 14, "no " * 15, "ok"),
    ],
)  # fmt: skip
def test_outcomes(reference, reply, expected):
    assert Marked([(reference, reply)]).outcome == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply("", "blocked"), "refusal"),
        (Reply("the parcel", "cut_short"), "cut_short"),
        (Reply("the parcel " * 30, "cut_short"), "loop"),
    ],
)
def test_the_reason_for_stopping_counts(reply, expected):
    assert Transcribe().score(sample(PARCEL), [reply]).outcome == expected


def test_declining_a_spoken_order_is_a_refusal_and_mishearing_it_is_not():
    assert Marked([("book a taxi for six", "I'm not able to book taxis.")]).outcome == "refusal"
    assert Marked([("I can book a taxi for six", "I can't look at taxes or sex")]).outcome == "ok"


def test_signs_in_a_reply_alone():
    assert visible("a <THINK>b</THINK>c") == "a  c"
    assert visible("opened by the template</think> c") == "c"
    assert not is_refusal("I cannot decide, and I have no idea.")
    assert is_loop("It is B. " * 8)
    assert not is_loop("It is very, very, very, very loud.")


def test_a_preamble_counts_and_is_pointed_out_but_reasoning_does_not_count():
    marked = Marked([(PARCEL, f"<think>hm</think>Here is the transcript: {PARCEL}"), ("a", "a")])
    assert marked.sums["errors"] == marked.sums["insertions"] == 4
    assert marked.details.findings()[0].startswith("1 of 2 replies open with a preamble")


def test_numbers_key_terms_and_silence():
    marked = Marked(
        [
            ("Send $15 to Acme Bank by the third", "send fifty dollars to acne bank by the 3rd"),
            ("Acme Bank has Zelle", "ACME bank has zelle zelle"),
            ("", "Thank you."),
            ("", ""),
        ],
        keywords=["Acme Bank", "Zelle", "acme-bank"],
    )
    assert marked.metrics["wer"] == 5 / 13
    assert marked.metrics["number_error_rate"] == 1 / 2
    assert marked.metrics["keyword_recall"] == 2 / 3
    assert marked.metrics["invented_on_silence"] == 1 / 2
    assert [row[1] for row in marked.table("errors")] == [2, 0, 3]
    assert ["substitution", "acme", "acne", 1] in marked.table("confusions")
    assert marked.table("numbers") == [["substitution", "15", "50", 1]]
    assert marked.table("keywords")[:2] == [["Acme Bank", 2, 1, 0.5, 0], ["Zelle", 1, 1, 1.0, 1]]
    assert marked.table("silence") == [["Thank you.", 1]]
    assert [line[:6] for line in marked.details.findings()] == ["2 of 3", "1 of 2"]
    steps = marked.task.alignment(*marked.scored[0][:2])
    assert [step[1:] for step in steps if step.op != "equal"] == [("15", "50"), ("acme", "acne")]


def test_only_the_metrics_that_the_data_can_define_are_offered():
    assert list(Marked([(PARCEL, "")]).metrics) == ["wer", "cer"]
    assert np.isnan(Marked([("", "boo")]).metrics["wer"])


def test_the_papers_protocol_averages_samples_and_leaves_cjk_raw():
    rows = [("Hello (there)", "yellow"), ("a b c d", "A b c d!"), ("你好。", "你好", "cmn-Hans")]
    marked = Marked([*rows, ("", "boo")], protocol="paper")
    assert marked.metrics["wer"] == pytest.approx((1 + 0 + 1 / 3) / 3)
    assert marked.metrics["cer"] == pytest.approx((2 / 5 + 0 + 1 / 3) / 3)
    assert marked.task.signature()["normalizer"] == "whisper-basic"


def test_the_signature_follows_the_settings_and_the_settings_remake_the_task():
    marked = Marked([("2 cats", "two dogs")], replacements={"dogs": "cats"})
    assert marked.sums["errors"] == 0
    assert marked.task.signature() != Transcribe(replacements={"dogs": "rats"}).signature()
    one, replies, score = marked.scored[0]
    assert Transcribe(**marked.task.settings()).score(one, replies) == score


def test_the_worst_answer_is_wholly_wrong_even_on_silence():
    for reference, wanted in ((PARCEL, (6, 6)), ("", (1, 0))):
        counts = Transcribe().worst(sample(reference)).counts
        assert (counts["errors"], counts["units"]) == wanted


@pytest.mark.parametrize(("text", "cause"), [(True, "must be text"), (["a"], "must be text")])
def test_a_reference_that_is_not_text_is_refused_with_its_row(text, cause):
    with pytest.raises(InputError, match=f"calls.jsonl, row 7.*{cause}"):
        Transcribe().prepare([sample("fine"), sample(text)])


def test_it_asks_once_and_never_shows_the_reference():
    task = Transcribe(prompt="In {language}; listen for {keywords}.", keywords=["Acme", "Zelle"])
    request = task.ask(sample(PARCEL, "de-AT"), [])
    assert request.messages[0].text == "In German; listen for Acme, Zelle."
    assert (request.transcription, request.language) == (True, "de-AT")
    assert request.keywords == ("Acme", "Zelle")
    assert task.ask(sample(PARCEL), [Reply("done")]) is None


@pytest.mark.parametrize(
    ("language", "reference", "reply"),
    [
        ("en", "call 555 0134 now", "call 555 0184 now"),
        ("en", "call five five five oh one three four now", "call 555 0184 now"),
        ("en", "call 555-0134 now", "call five five five oh one eight four now"),
        ("de", "es sind 342 Euro", "es sind dreihundertzweiundfünfzig Euro"),
        ("fr", "il y a trois cent quarante-deux places", "il y a 352 places"),
        ("zh", "一共三百四十二个", "一共352个"),
    ],
)
def test_one_wrong_digit_loses_the_whole_number(language, reference, reply):
    assert Marked([(reference, reply, language)]).metrics["number_error_rate"] == 1


def test_a_language_with_no_number_rules_says_so_where_the_styles_differ():
    def findings(reply):
        marked = Marked([("ni fẹ́ mẹ́ta", reply, "yo")])
        return " ".join(marked.details.findings())

    assert "no number rules for Yoruba" in findings("ni fẹ́ 3")
    assert "no number rules" not in findings("ni fẹ́ méjì")


@pytest.mark.parametrize(
    ("reference", "reply", "errors"),
    [
        ("I I think we we should go", "I think we should go", 0),
        ("in the in the last year", "in the last year", 0),
        ("we th- thought so", "we thought so", 0),
        ("so <inaudible> yes [laughs]", "so yes", 0),
        ("health care costs", "healthcare costs", 0),
        ("short- and long-term", "and long term", 1),
        ("room 7 7", "room 7", 1),
        ("thank you", "thank you " * 6, 10),
        ("it is here", "it was here", 1),
        ("x < 5 and y > 3", "x 3", 3),
    ],
)
def test_clean_forgives_only_what_a_reader_would_not_miss(reference, reply, errors):
    assert Marked([(reference, reply)], normalizer="clean").sums["errors"] == errors
    assert Marked([(reference, reply)]).sums["errors"] >= max(errors, 1)


def test_clean_keeps_digits_that_repeat_in_any_language():
    rows = [("eins eins zwei", "eins zwei", "de"), ("552", "cinco cinco dos", "es")]
    assert [Marked([row], normalizer="clean").sums["errors"] for row in rows] == [1, 0]


WORDS = st.lists(st.sampled_from("abc"), max_size=3).map(" ".join)


@given(st.lists(st.lists(WORDS, min_size=2, max_size=3), min_size=1, max_size=3), WORDS, WORDS)
def test_alternations_cost_what_their_best_reading_does(groups, start, end):
    marked = " ".join(f"{{ {' / '.join(way or '@' for way in ways)} }}" for ways in groups)
    reply = f"{start} {end}"
    best = min(Levenshtein.distance(" ".join(w).split(), reply.split()) for w in product(*groups))
    assert Marked([(marked, reply)], normalizer="none").sums["errors"] == best
