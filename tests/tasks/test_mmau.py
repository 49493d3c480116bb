"""MMAU's scorer, and asking for an option's words."""

import gzip
import json

import pytest

import earmark
from tests.support.tasks import Scripted, column, result, run, score, values

RIGHT = {"r1_aqa": 428, "qwen2_audio": 353, "audio_reasoner": 190, "caption_gpt4o": 382}


def test_every_verdict_of_the_authors_scorer_comes_out(shared):
    path = shared / "golden/mmau/replies.jsonl.gz"
    rows = {
        row["id"]: row for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    }
    report = earmark.score(path, list(RIGHT), task="choose", protocol="mmau")
    figures = {found["system"]: found["metrics"] for found in report.results}
    assert {name: own["accuracy"]["value"] for name, own in figures.items()} == pytest.approx(
        {name: right / 667 for name, right in RIGHT.items()}
    )
    assert {(item["id"], item["system"]): item["right"] for item in report.items()} == {
        (key, name): row["official"][name] for key, row in rows.items() for name in RIGHT
    }
    # This system names other options as it explains itself.
    assert figures["audio_reasoner"]["accuracy_own"]["value"] > 0.5
    assert all(found["agreed"] != found["reference"] for found in report.to_dict()["suspects"])


def test_the_official_figure_leads_and_the_result_says_where_the_two_differ():
    row = {"options": ["A dog", "A cat", "A dog and a cat"], "answer": "A cat"}
    replies = ["a CAT!", "B", "It is a cat, not a dog.", "Cat? A?", "", "A dog"]
    report = score("choose", [row | {"reply": reply} for reply in replies], protocol="mmau")
    assert column(report, "right") == [1, 0, 0, 1, 0, 0]
    assert list(values(report)) == ["accuracy", "accuracy_own"]
    assert "fails 2 of its replies that earmark reads as right" in result(report)["findings"][-1]
    assert any("Nothing is guessed" in note for note in report.to_dict()["notes"])


@pytest.mark.parametrize("options", [{"protocol": "mmau"}, {"settings": {"reply_with": "text"}}])
def test_the_words_are_asked_for_and_no_letter_is_shown(options):
    rows = [{"question": "Which note?", "options": ["G", "C#", "A", "G"], "answer": "C#"}]
    settings = options.get("settings", {}) | {"constrain": True}
    system = Scripted("C#")
    system.constrains = True
    report = run("choose", rows, system, **options | {"settings": settings})
    [request] = system.requests
    assert request.messages[0].parts[1].startswith("Which note?\n- G\n- C#\n- A\n- G\n")
    assert request.choices == ("G", "C#", "A")
    assert set(values(report).values()) == {1}


@pytest.mark.parametrize(
    ("options", "reply", "letter"),
    [
        (["C", "D", "G", "E"], "C", "A"),
        (["C", "D", "G", "E"], "The chord is D.", "B"),
        (["C", "D", "G", "E"], "B", None),
        (["first: sad, then: calm", "first: calm, then: sad"], "- first: calm, then: sad", "B"),
        (["Man", "Woman"], "(B)", "B"),
        (["A", "B"], "The answer is: (b)", "B"),
        (["Yes", "No"], "A liar says so. So no, she does not.", "B"),
        (["Yes", "No"], "No idea.", None),
    ],
)
def test_an_option_is_read_by_its_words_before_its_letter(options, reply, letter):
    rows = [{"options": options, "answer": options[0], "reply": reply}]
    report = score("choose", rows, settings={"reply_with": "text", "truth_is": "text"})
    assert column(report, "parsed") == [letter]


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("The root chord at 10.14 seconds is D.", "D"),
        ("The tonic is D major itself. Therefore, the answer is D.", "D"),
        ("D", "E"),
        ("The answer is D.", "E"),
        ("The chord is option D.", "E"),
        ("The chord is (D)", "E"),
        ("D. E", "E"),
        ("C. D", "D"),
        ("It sounds like D to me.", None),
        ("I hear D major, and then an E chord. The answer is D.", None),
    ],
)
def test_where_letters_were_shown_a_chord_is_told_from_a_letter_or_left_unparsed(reply, text):
    options = ["G", "A#", "D", "E"]
    report = score("choose", [{"options": options, "answer": "G", "reply": reply}])
    assert column(report, "parsed") == [text and "ABCD"[options.index(text)]]
    assert "--set reply_with=text" in str(report.to_dict()["notes"])
