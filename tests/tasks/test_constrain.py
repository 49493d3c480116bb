"""The `constrain` setting, and what a function or a plug-in is told."""

import json

import pytest

import earmark
from earmark.errors import InputError
from tests.support import write_jsonl
from tests.support.judging import Scripted, write_tone

HELD = {"constrain": True}
CASES = {
    "classify": ({"label": "dog", "options": ["cat", "dog"]}, ["cat", "dog"]),
    "choose": ({"answer": "dog", "options": ["cat", None, "dog"]}, ["A", "C"]),
    "yesno": ({"answer": "no"}, ["yes", "no"]),
}


def data(**row):
    write_jsonl("data.jsonl", [{"audio": write_tone("a.wav", 200), **row}])
    return "data.jsonl"


def last_choice(audio, prompt, choices):
    return choices[-1] if choices else "Hard to say."


@pytest.mark.parametrize("task", CASES)
def test_the_setting_gives_a_function_the_choices_and_is_in_the_signature(task):
    row, expected = CASES[task]
    given = []

    def listener(audio, prompt, choices):
        given.append(choices)
        return last_choice(audio, prompt, choices)

    free = earmark.run(data(**row), {"f": listener}, task=task)
    held = earmark.run(data(**row), {"f": listener}, task=task, settings=HELD)
    assert given == [None, expected]
    assert [r.results[0]["metrics"]["accuracy"]["value"] for r in (free, held)] == [0, 1]
    assert ["constrained" in r.results[0]["signature"] for r in (free, held)] == [False, True]
    assert not any("constrained" in note for note in held.to_dict()["notes"])


def test_extraction_is_held_to_a_list_for_each_slot():
    def listener(audio, prompt, schema):
        return json.dumps({name: ["large"] * (name == "size") for name in schema["required"]})

    options = {"task": "extract", "settings": HELD | {"slots": ["size", "milk"]}}
    report = earmark.run(data(slots={"size": "large"}), {"f": listener}, **options)
    assert report.results[0]["metrics"]["slu_f1"]["value"] == 1


def test_a_system_that_cannot_be_constrained_is_named_and_not_paid_twice():
    system = Scripted(lambda _: "no")
    earmark.run(data(answer="no"), {"plain": system}, task="yesno")
    report = earmark.run("data.jsonl", {"plain": system}, task="yesno", settings=HELD).to_dict()
    assert report["calls"] == {"made": 0, "reused": 1}
    assert any("it was not constrained" in note for note in report["notes"])


def test_only_the_second_half_of_a_cascade_is_constrained():
    from earmark.systems.composites.cascade import Cascade

    ears, brain = Scripted(lambda _: "woof", "ears"), Scripted(lambda _: "no", "brain")
    ears.constrains = brain.constrains = True
    earmark.run(data(answer="no"), {"both": Cascade(ears, brain)}, task="yesno", settings=HELD)
    assert (ears.asked[0].choices, brain.asked[0].choices) == ((), ("yes", "no"))


def test_a_function_keeps_its_own_default_for_a_parameter_of_that_name():
    def listener(audio, prompt, choices=("no",)):
        return choices[0]

    report = earmark.run(data(answer="no"), {"f": listener}, task="yesno")
    assert report.results[0]["metrics"]["accuracy"]["value"] == 1


def test_free_replies_cannot_be_rescored_as_constrained():
    earmark.run(data(answer="no", said="no"), {"f": last_choice}, task="yesno")
    with pytest.raises(InputError, match="would ask other questions"):
        earmark.reopen(settings=HELD)
    with pytest.raises(InputError, match="cannot constrain"):
        earmark.score("data.jsonl", "said", task="yesno", settings=HELD)
