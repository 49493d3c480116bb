"""The readers of replies, on replies as models write them."""

import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import earmark
from earmark.text.replies.choice import LETTERS, read_choice
from earmark.text.replies.label import read_label
from earmark.text.replies.mention import hears_nothing, read_mentions
from earmark.text.replies.structured import read_json
from earmark.text.replies.yesno import read_yesno
from tests.support import read_jsonl
from tests.support.tasks import read_cases

INSTRUMENTS = ["piano", "violin", "trumpet", "drums"]


def cases(name):
    for heading, expected, reply in read_cases(Path(__file__).parent / "cases" / name):
        yield heading.split(" | "), reply, None if expected == "-" else expected


def letter(reply, options):
    index = read_choice(reply, options)
    return None if index is None else LETTERS[index]


def affirmed(reply, classes):
    synonyms = {c.split(": ")[0]: c.split(": ")[1].split(", ") for c in classes if ": " in c}
    return "+".join(read_mentions(reply, [c.split(": ")[0] for c in classes], synonyms)) or None


READERS = {
    "choice.txt": letter,
    "label.txt": read_label,
    "yesno.txt": lambda reply, _: read_yesno(reply),
    "mention.txt": affirmed,
}


@pytest.mark.parametrize("name", READERS)
def test_cases(name):
    read = [(reply, want, READERS[name](reply, options)) for options, reply, want in cases(name)]
    assert len(read) > 50
    assert [case for case in read if case[1] != case[2]] == []


FORMS = {
    "The answer is {x}. {y} would be louder.": True,
    "It is not {y}, it is {x}.": True,
    "{y}. Wait, no, {x}.": True,
    "**{x}**, rather than {y}": True,
    '{{"reason": "{y} is close", "answer": "{x}"}}': True,
    "<think>The answer is {y}.</think>{x}": True,
    "{x} or {y}": False,
    "Neither {x} nor {y}.": False,
    "It could be {x}; it could be {y}.": False,
}


@pytest.mark.parametrize("form", FORMS)
def test_no_letter_or_label_is_favoured(form):
    words = "red orange yellow green blue indigo violet black white grey".split(" ")
    for x in range(10):
        for y in set(range(10)) - {x}:
            want = x if FORMS[form] else None
            if "{y} would" not in form or y != LETTERS.index("I"):
                assert read_choice(form.format(x=LETTERS[x], y=LETTERS[y]), words) == want, (x, y)
            reply = form.format(x=words[x], y=words[y])
            assert read_choice(reply, words) == want
            assert read_label(reply, words) == (None if want is None else words[x])


def test_synonyms_name_their_label():
    labels, synonyms = ["anger", "joy"], {"anger": ["angry", "fed up"], "joy": ["happy"]}
    assert read_label("Not happy: she is fed up, and angry.", labels, synonyms) == "anger"


def test_an_empty_slot_keeps_the_letters_of_the_others():
    assert [letter(reply, [None, "yes", None, "no"]) for reply in ("D", "no", "None")] == [
        "D",
        "D",
        None,
    ]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Nothing.", True),
        ("None", True),
        ("There is no background noise.", True),
        ("Only a woman's voice.", True),
        ("I don't hear any other sounds.", True),
        ("Traffic.", False),
        ("It is not silent.", False),
        ("I can't tell if there is nothing.", False),
        ("", False),
    ],
)
def test_saying_that_there_is_nothing(reply, expected):
    assert hears_nothing(reply) is expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('Sure!\n```json\n{"a": 1}\n```\nAnything else?', {"a": 1}),
        ("{'a': 'it's here', 'b': None, 'c': True}", {"a": "it's here", "b": None, "c": True}),
        ("{a: iced coffee, b: 2}", {"a": "iced coffee", "b": 2}),
        ("{“a”: “b”}", {"a": "b"}),
        ('{"a": [1, 2,],}', {"a": [1, 2]}),
        ('{"a": "x"\n "b": "y"}', {"a": "x", "b": "y"}),
        ('{"a": "x" "b": "y"}', {"a": "x", "b": "y"}),
        ('{"a": 1, // one\n /* two */ "b": "http://x"}', {"a": 1, "b": "http://x"}),
        ('{"a": "he said "hi", then left", "b": 1}', {"a": 'he said "hi", then left', "b": 1}),
        ('{"a": "two\nlines"}', {"a": "two\nlines"}),
        ('{"a": "x", "b": "cut of', {"a": "x"}),
        ('{"a": "x", "b": 12', {"a": "x"}),
        ('```json\n{"a": {"b": "c"}\n```', {"a": {"b": "c"}}),
        ('Use {braces} like [this]. {"a": 1} [1]', {"a": 1}),
        ('Draft: {"a": 1}. Final: {"a": 2}', {"a": 2}),
        ('{{"a": 1}}', {"a": 1}),
        ('<think>{"a": 1}</think>[{"a": 2}]', [{"a": 2}]),
        (r'{"a": "\ud83d\ude00 \ud83d"}', {"a": "😀 ?"}),
        ("[]", []),
        ("[music] no JSON here", None),
        ('<think>{"a": 1}', None),
        ("{", None),
    ],
)
def test_json_as_models_write_it(reply, expected):
    assert read_json(reply) == expected


PLAIN = st.text(st.characters(codec="utf-8", exclude_characters="<[◁"), max_size=12)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**9), 10**9)
    | st.floats(allow_nan=False, allow_infinity=False)
    | PLAIN,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(PLAIN, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(PLAIN, VALUES, max_size=4), st.sampled_from([None, 2]), st.booleans())
def test_valid_json_is_read_as_the_standard_library_reads_it(value, indent, ascii_only):
    text = json.dumps(value, indent=indent, ensure_ascii=ascii_only)
    assert read_json(f"Here it is:\n{text}\nDone.") == value


PIECES = [
    *"ABIa{}[]()\"':,.?\n ",
    "not ",
    "or ",
    "piano",
    "answer",
    "\\boxed{",
    "<think>",
    "no",
    "是",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
def test_any_text_gets_a_valid_reading_or_none(reply):
    assert read_choice(reply, INSTRUMENTS) in (None, 0, 1, 2, 3)
    assert read_label(reply, INSTRUMENTS) in (None, *INSTRUMENTS)
    assert read_yesno(reply) in (None, "yes", "no")
    assert set(read_mentions(reply, INSTRUMENTS)) <= set(INSTRUMENTS)
    assert isinstance(read_json(reply), dict | list | None)


@pytest.mark.parametrize("piece", ["{", "[", '{"a":', '"', " ", "A or ", "not piano, ", "\\boxed{"])
def test_an_answer_after_a_long_ramble_is_found(piece):
    assert letter(piece * 10_000 + "\n.\n<answer>D</answer>", INSTRUMENTS) == "D"
    assert read_label(piece * 10_000, ["cello"]) is None


def test_real_replies_are_read_and_their_prose_is_counted(shared):
    rows = read_jsonl(shared / "golden/mmau/replies.jsonl.gz")
    report = earmark.score(rows, ["r1_aqa", "audio_reasoner"], task="choose")
    terse, wordy = sorted(report.results, key=lambda result: result["from_prose"])
    assert (terse["system"], wordy["system"]) == ("r1_aqa", "audio_reasoner")
    assert terse["from_prose"] < 0.02 < 0.7 < wordy["from_prose"]
    assert "from prose" in str(report)
    assert "read from prose" in report.to_html(audio=False)
    # MMAU's own scorer gives 428 and 190: it takes any other option's words for a wrong answer.
    right = Counter(item["system"] for item in report.items() if item["right"])
    assert right["r1_aqa"] == pytest.approx(428, abs=4)
    assert right["audio_reasoner"] > 350


@pytest.mark.parametrize(
    ("reply", "share"),
    [("**Answer:** (B) the sea", 0), ('{"why": "I hear waves", "answer": "B"}', 0), ("no", 0),
     ("I hear waves, so B.", 1)],
)  # fmt: skip
def test_a_heading_or_markup_is_no_prose(reply, share):
    row = {"options": ["(A) a road", "(B) the sea"], "answer": "the sea", "reply": reply}
    assert earmark.score([row], task="choose").results[0]["from_prose"] == share
