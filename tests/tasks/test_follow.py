import csv
import json

import pytest

import earmark
from earmark.errors import InputError
from earmark.text.replies.instructions import CHECKS
from tests.support.tasks import Scripted, column, run, score, table, values

ENGLISH = "the weather is lovely today and we are going for a long walk"
GERMAN = "das wetter ist heute schön und wir machen einen langen spaziergang"
FEWER, MORE = "less than", "at least"
# An instruction's arguments, a reply that follows it, and one that narrowly does not.
CASES = {
    "capital_word_frequency": (
        {"capital_frequency": 3, "capital_relation": FEWER},
        "A WELL-KNOWN Fact",
        "A WELL KNOWN Fact",
    ),
    "english_capital": ({}, ENGLISH.upper(), ENGLISH.title()),
    "english_lowercase": ({}, ENGLISH, GERMAN),
    "repeat_prompt": ({"prompt_to_repeat": "Say hi. "}, "say hi. Hi!", "Hi! Say hi."),
    "two_responses": ({}, "Tea\n******\nCoffee", "Tea\n******\nTea"),
    "number_placeholders": ({"num_placeholders": 2}, "[name] of [town]", "[name [town]]"),
    "postscript": ({"postscript_marker": "P.P.S"}, "Bye\np. p. s. Hi", "Bye\nP.S. Hi"),
    "constrained_response": ({}, "Well. My answer is no.", "My answer is No."),
    "json_format": ({}, '```json\n{"a": 1}\n```', "{'a': 1}"),
    "multiple_sections": (
        {"section_spliter": "Day", "num_sections": 2},
        "Day 1 Go. Day2 Stay.",
        "Day 1 Go. DAY 2 Stay.",
    ),
    "number_bullet_lists": ({"num_bullets": 2}, "**Do**\n* a\n  - b", "* a\n---\n* b"),
    "number_highlighted_sections": ({"num_highlights": 2}, "*a* and **b**", "*a* and * *"),
    "title": ({}, "<<Rain>>", "<< >>\n<<\nRain>>"),
    "existence": ({"keywords": ["cat", "C++"]}, "Cats like c++", "Cats like C"),
    "forbidden_words": ({"forbidden_words": ["cat"]}, "Cats", "A CAT."),
    "frequency": ({"keyword": "la", "frequency": 2, "relation": MORE}, "Lala", "La"),
    "letter_frequency": ({"letter": "#", "let_frequency": 2, "let_relation": MORE}, "#a #b", "#a"),
    "response_language": ({"language": "de"}, GERMAN, ENGLISH),
    "nth_paragraph_first_word": (
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "so"},
        'Hi.\n\n"So, go."',
        "Hi.\n\nSoon.",
    ),
    "number_paragraphs": ({"num_paragraphs": 2}, "a\n***\nb\n***", "a\n***\n***\nb"),
    "number_sentences": (
        {"num_sentences": 3, "relation": FEWER},
        "Dr. J. Lee paid 2.50 at 5 p.m. today... Really?",
        'He said "Go." I went. Why',
    ),
    "number_words": ({"num_words": 3.0, "relation": MORE}, "Don't go", "Do go"),
    "no_comma": ({}, "a b", "a, b"),
    "end_checker": ({"end_phrase": "Any more?"}, '"Hi. any more?"', "Any more? Hi."),
    "quotation": ({}, ' "a\nb" ', '"'),
}


def row(name, arguments, reply=""):
    return {"instruction_id_list": [name], "kwargs": [arguments], "reply": reply}


def test_every_instruction_passes_one_reply_and_fails_another():
    rows = []
    for name in CHECKS:
        arguments, *replies = CASES[name.partition(":")[2]]
        rows += [row(name, arguments | {"unused": None}, reply) for reply in [*replies, " "]]
    report = score("follow", rows)
    kept = column(report, "strict")
    assert {name: kept[3 * at : 3 * at + 3] for at, name in enumerate(CHECKS)} == {
        name: [1, 0, 0] for name in CHECKS
    }
    assert len(table(report, "instructions")) == 25


BOTH = {"instruction_id_list": ["punctuation:no_comma", "startend:quotation"], "kwargs": [{}, {}]}
REPLIES = ['"Hi"', 'Sure, here:\n**"Hi"**', '"Hi"\nWell, bye\n', "<think>Hm, so</think>Hi"]


def test_strict_and_loose_by_prompt_and_by_instruction():
    report = score("follow", [BOTH | {"reply": reply} for reply in REPLIES])
    assert column(report, "parsed") == [
        ["strict", "strict"], ["loose", "loose"], ["missed", "missed"], ["strict", "missed"],
    ]  # fmt: skip
    assert values(report) == {
        "followed": 7 / 16,
        "prompt_strict": 1 / 4,
        "prompt_loose": 2 / 4,
        "instruction_strict": 3 / 8,
        "instruction_loose": 5 / 8,
    }


def test_a_spreadsheet_holds_the_lists_as_json(tmp_path):
    with (tmp_path / "replies.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[*BOTH, "reply"], [*map(json.dumps, BOTH.values()), "Hi"]])
    report = earmark.score(tmp_path / "replies.csv", ["reply"], task="follow")
    assert column(report, "parsed") == [["strict", "missed"]]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (row("punctuation:no_commas", {}), "no check. Did you mean 'punctuation:no_comma'"),
        (row("startend:end_checker", {"end_phrase": None}), "no 'end_phrase' for startend"),
        (row("punctuation:no_comma", {"keyword": "a"}), "a stray 'keyword'"),
        (row("keywords:existence", {"keywords": "cat"}), "cannot be 'cat'"),
        (row("length_constraints:number_words", {"num_words": 3, "relation": "over"}), "'over'"),
        (row("language:response_language", {"language": "German"}), "cannot be detected"),
        (BOTH | {"kwargs": [{}]}, "a table for each instruction"),
        (BOTH | {"instruction_id_list": []}, "one instruction or more"),
    ],
)
def test_an_instruction_that_cannot_be_checked_is_refused_before_any_request(bad, message):
    system = Scripted("Hi")
    with pytest.raises(InputError, match=f"row 2.*{message}"):
        run("follow", [BOTH, bad], system)
    assert not system.requests
