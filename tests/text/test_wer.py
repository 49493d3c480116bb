"""Counts against jiwer, and the one-line API."""

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

import earmark
from earmark.api.wer import cer, wer
from earmark.text.align import align, distance, edits

# Few words, so that matches and ties are likely.
WORDS = st.lists(st.sampled_from(["a", "b", "c", "ab", "é"]), max_size=14)


def plain_distance(reference, reply):
    """The textbook recurrence. jiwer aligns with the same library as we do, and this does not."""
    row = list(range(len(reply) + 1))
    for i, said in enumerate(reference, 1):
        above, row = row, [i]
        for j, heard in enumerate(reply):
            row.append(min(above[j] + (said != heard), above[j + 1] + 1, row[j] + 1))
    return row[-1]


@given(WORDS.filter(bool), WORDS)
def test_counts_equal_jiwers(reference, reply):
    texts = " ".join(reference), " ".join(reply)
    theirs = jiwer.process_words(*texts)
    assert edits(reference, reply) == (theirs.substitutions, theirs.deletions, theirs.insertions)
    assert edits(reference, reply).errors == plain_distance(reference, reply)
    assert wer(*texts, normalizer="none") == pytest.approx(theirs.wer)
    assert cer(*texts, normalizer="none") == pytest.approx(jiwer.cer(*texts))


@given(WORDS, WORDS)
def test_an_alignment_holds_both_sides_and_the_same_edits(reference, reply):
    steps = align(reference, reply)
    assert [step.reference for step in steps if step.reference] == reference
    assert [step.reply for step in steps if step.reply] == reply
    assert all((step.op == "equal") == (step.reference == step.reply) for step in steps)
    ops = [step.op for step in steps]
    assert tuple(map(ops.count, ("substitute", "delete", "insert"))) == edits(reference, reply)


def test_long_text_is_exact_however_far_apart():
    reference = "abcde" * 5000
    assert distance(reference, "x" * 9000 + reference[9000:]) == 9000


def test_lists_are_pooled_and_silence_adds_insertions():
    assert wer(["one more time", "Hello!", ""], ("1 more", "hello", "boo")) == 2 / 4


def test_the_rate_is_not_capped_and_follows_the_language():
    assert wer("go", "go go go") == 2
    assert wer("um den See", "den See", language="German") == 1 / 3
    assert wer("我想买书", "我想卖书") == cer("我想买书", "我 想 卖 书") == 1 / 4


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (("", "boo"), {}, "undefined"),
        (([], []), {}, "undefined"),
        ((["a", "b"], "a"), {}, "2 and 1"),
        ((["a", "b"], ["a", None]), {}, "number 2 is None"),
        ((None, "a"), {}, "must be text"),
        (("a", "a"), {"language": "Elvish"}, "not a language"),
    ],
)
def test_what_has_no_rate_says_why(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        wer(*arguments, **options)


@pytest.mark.parametrize("normalizer", ["standard", "clean"])
@pytest.mark.parametrize(
    ("spoken", "written"),
    [
        ("seven", "7"),
        ("zero", "0"),
        ("one hundred five dollars", "$105"),
        ("twelve thousand three hundred forty five", "12,345"),
        ("three point one four", "3.14"),
        ("the twenty first", "the 21st"),
        ("nineteen eighty four", "1984"),
        ("the nineteen nineties", "the 1990s"),
        ("two thousand five", "2005"),
        ("five billion", "5,000,000,000"),
    ],
)
def test_a_number_counts_as_its_spoken_characters(spoken, written, normalizer):
    expected = jiwer.cer(spoken, "heaven")
    for reference, other in ((spoken, written), (written, spoken)):
        assert cer(reference, other, normalizer=normalizer) == 0
        assert cer(reference, "heaven", normalizer=normalizer) == pytest.approx(expected)
        assert cer("heaven", reference) == pytest.approx(jiwer.cer("heaven", spoken))
        (result,) = earmark.score([{"text": reference, "a": "heaven"}], "a").results
        assert result["metrics"]["cer"]["value"] == pytest.approx(expected)
        assert "|cer:spelled|" in result["signature"]


def test_a_code_counts_digit_by_digit_and_other_rules_keep_their_digits():
    assert cer("007", "008") == 5 / len("zero zero seven")
    assert cer("4155551", "4155552") == 3 / len("four one five five five five one")
    assert cer("9" * 5000, "9" * 4999) == 5 / (5 * 5000 - 1)
    assert cer("17", "18", language="de") == cer("17", "18", normalizer="whisper-english") == 1 / 2
    assert cer("我买7本书", "我买8本书") == 1 / 5
