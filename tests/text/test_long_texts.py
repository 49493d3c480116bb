"""Hours of speech and long lists of rules: the same counts, for work that grows no faster."""

import random

import jiwer
import pytest
import regex
from rapidfuzz.distance import Levenshtein

import earmark
from earmark.text import align, normalize
from earmark.text.normalize import Normalizer
from earmark.text.transcripts.terms import Terms
from tests.support import read_jsonl


@pytest.fixture(scope="module")
def hours(shared):
    """Two and a half hours of speech, and a recogniser's transcript."""
    calls = read_jsonl(shared / "data/transcripts/earnings21/eval10.jsonl")[:2]
    return [" ".join(" ".join(c[side] for c in calls).split()) for side in ("text", "amazon")]


@pytest.mark.parametrize("lost", [0, 15_000])
def test_a_long_transcript_has_jiwers_counts(hours, lost):
    reference, reply = hours[0], hours[1][:40_000] + hours[1][40_000 + lost :]
    expected = jiwer.process_words(reference, reply)
    counts = expected.substitutions, expected.deletions, expected.insertions
    assert align.edits(reference.split(), reply.split()) == counts
    report = earmark.score([{"text": reference, "reply": reply}], ["reply"], normalizer="none")
    metrics = report.results[0]["metrics"]
    assert metrics["wer"]["errors"] == sum(counts)
    assert metrics["cer"]["errors"] == Levenshtein.distance(reference, " ".join(reply.split()))


@pytest.mark.parametrize("errors", [5, 400])
def test_ties_in_a_long_alignment_fall_as_they_do_without_a_band(errors):
    draw = random.Random(0)
    for _ in range(20):
        said = draw.choices("ab", k=20_000)
        heard = said.copy()
        for _ in range(errors):
            at = draw.choice([draw.randrange(len(heard)), draw.randrange(9990, 10_010)])
            heard[at : at + draw.randint(0, 2)] = draw.choices("ab", k=draw.randint(0, 2))
        assert align.editops(said, heard) == Levenshtein.editops(said, heard).as_list()


def test_long_texts_are_searched_in_a_band_barely_wider_than_their_errors(hours, monkeypatch):
    hints = []

    class Watched:
        def __getattr__(self, name):
            def search(reference, reply, score_hint=None):
                if len(reference) > 20_000:
                    hints.append(score_hint)
                return getattr(Levenshtein, name)(reference, reply, score_hint=score_hint)

            return search

    monkeypatch.setattr(align, "Levenshtein", Watched())
    errors = [len(align.editops(*(side.split() for side in hours))), align.distance(*hours)]
    for hint, fewest in zip(hints, errors, strict=True):
        assert fewest <= hint < 1.1 * fewest


def test_a_long_pair_is_reconciled_once_for_the_score_and_the_page(hours, monkeypatch):
    lengths = []

    def reconcile(reference, reply):
        lengths.append(len(reply))
        return reply

    rules = normalize._Rules(str.split, reconcile)
    monkeypatch.setattr(normalize, "_rules", lambda name, language: rules)
    earmark.score([{"text": hours[0], "reply": hours[1]}], ["reply"]).to_html()
    assert len(lengths) == 1


def test_of_many_replacements_only_those_in_the_text_are_compiled(monkeypatch):
    normalizer = Normalizer("none", {f"acme model{n}": f"m{n}" for n in range(10_000)})
    patterns, compile_pattern = [], regex.compile

    def watched(pattern, flags):
        patterns.append(pattern)
        return compile_pattern(pattern, flags)

    monkeypatch.setattr(regex, "compile", watched)
    text = "Acme-Model77 or acme model7777, not acme model77777 or acme model77's"
    assert " ".join(normalizer.tokens(text)) == "m77 or m7777, not acme model77777 or m77's"
    assert [len(pattern) < 30 for pattern in patterns] == [True, True]


@pytest.mark.parametrize(
    ("replacements", "text", "expected"),
    [
        ({"-ish": "X", "th-": "Y"}, "red-ish th- the th", "redX Y the th"),
        ({"straße": "X", "İzmir": "Y"}, "STRASSE İZMİR", "X Y"),
        ({"a b": "X", "b c d": "Y"}, "a b c d", "X c d"),
        ({"a": "X", "a b": "Y"}, "a bc a - b", "X bc Y"),
        ({"u.s.": "X"}, "U.S. u. s.", "X u. s."),
        ({"rock'n": "X"}, "rock’n rock'no", "X rock'no"),
    ],
)
def test_replacements_keep_their_edges_and_their_order(replacements, text, expected):
    assert Normalizer("none", replacements).tokens(text) == expected.split()


def test_terms_that_share_a_first_word_are_not_tried_one_by_one():
    class Watched(list):
        reads = 0

        def __getitem__(self, place):
            self.reads += 1
            return super().__getitem__(place)

    terms = Terms([*(f"acme model{n}" for n in range(2000)), "acme"], Normalizer("none"))
    said = Watched("the acme model7 and acme".split())
    assert terms.count(said, ["acme"], None) == (("acme model7", 1, 0), ("acme", 2, 1))
    assert said.reads < 10
