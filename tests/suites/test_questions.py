"""`earmark questions`, with a scripted writer whose faults are known."""

import json
import re
from pathlib import Path

import pytest

import earmark
from earmark.api.questions import questions
from earmark.audio.files import FileClip
from earmark.cli import main
from earmark.data.load import load
from earmark.errors import InputError
from earmark.systems.base import CallError
from tests.support import read_jsonl, write_jsonl
from tests.support.benchmarks import AMI_COMMIT, Scripted
from tests.support.services import OpenAICompletions

GOOD = {
    "kind": "fact",
    "question": "What is the agent called?",
    "answer": "Elizabeth",
    "evidence": ["Speaker 1: My name is Elizabeth."],
}


def last_words(prompt):
    """Asks how the transcript ends, and answers that rightly."""
    lines = re.search(r"<transcript>\n(.*)\n</transcript>", prompt, re.S)[1].splitlines()
    said = re.sub(r"^Speaker \d+: ", "", lines[-1])
    if "Question:" in prompt:
        return said.split()[-1]
    asked = {
        "question": "Final word?",
        "answer": said.split()[-1],
        "evidence": said,
        "kind": "fact",
    }
    return f"Here you are:\n```json\n{json.dumps({'questions': [asked]})}\n```"


@pytest.fixture
def turns(shared):
    return shared / "data/harper-valley/manifest.jsonl"


@pytest.fixture
def call(turns):
    """One call, with its turns out of order."""
    rows = [row for row in read_jsonl(turns) if row["call_id"] == "0002f70f7386445b"]
    return write_jsonl(
        "call.jsonl", [r | {"audio": str(turns.parent / r["audio"])} for r in rows[::-1]]
    )


def writer(drafts, afresh="Her name is Elizabeth."):
    return {
        "w": Scripted(lambda r: afresh if "Question:" in r.messages[0].text else json.dumps(drafts))
    }


def test_a_window_holds_its_turns_in_order_in_both_words_and_audio(call):
    [row] = questions(call, writer([GOOD]), "out/q.jsonl").rows
    spoken = read_jsonl(call)[::-1]
    assert row["text"].splitlines() == [turn["text"] for turn in spoken]
    assert (row["provenance"], row["labelled_by"], row["kind"]) == ("model-labelled", "w", "fact")
    heard = load("out/q.jsonl").samples[0].clips[0].load().samples
    first, last = (FileClip(Path(turn["audio"])).load().samples for turn in (spoken[0], spoken[-1]))
    assert heard[: len(first)] == pytest.approx(first, abs=1e-4)
    assert heard[-len(last) :] == pytest.approx(last, abs=1e-4)


def test_spans_of_one_file_become_one_span_of_it(shared):
    file = str(shared / "data/ambience/audio/rain.flac")
    rows = [
        {"audio": file, "start": 2 * i, "end": 2 * i + 1, "text": f"we saw bird{'abcde'[i]}"}
        for i in range(5)
    ]
    system = Scripted(lambda request: last_words(request.messages[0].text))
    made = questions(write_jsonl("spans.jsonl", rows), {"w": system}, "q.jsonl", words=6)
    assert sorted((r["start"], r["end"], r["answer"]) for r in made.rows) == [
        (0, 3, "birdb"),
        (4, 7, "birdd"),
        (8, 9, "birde"),
    ]
    assert not Path("q-audio").exists()

    rows[1] |= {"start": 20, "end": 21}
    questions(write_jsonl("far.jsonl", rows[:2]), {"w": system}, "joined.jsonl")
    assert load("joined.jsonl").samples[0].clips[0].seconds() == pytest.approx(2.3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"evidence": ["my name is elisa"]}, "evidence is not in the transcript"),
        ({"evidence": ["name is eliza"], "answer": "eliza"}, "evidence is not in the transcript"),
        ({"evidence": []}, "is missing"),
        ({"answer": {"name": "Elizabeth"}}, "is missing"),
        ({"answer": "Elizabeth Taylor"}, "answer is not in the evidence"),
        ({"answer": "Yes."}, "yes or no"),
        ({"question": "Is she Elizabeth or Mary?"}, "gives the answer away"),
        ({"question": "What is Speaker 1 called?"}, "speaker label"),
        ({"question": "Which bank?", "answer": "my name"}, "gave another answer"),
        ({"question": "what is the AGENT called"}, "repeats another"),
    ],
)
def test_a_faulty_question_is_dropped_and_counted(call, change, cause):
    bad = GOOD | {"question": "Who answers?"} | change
    made = questions(call, writer([GOOD, bad]), "q.jsonl")
    assert [row["question"] for row in read_jsonl("q.jsonl")] == [GOOD["question"]]
    [(reason, count)] = made.dropped.items()
    assert (cause in reason, count) == (True, 1)


def test_a_larger_limit_keeps_the_questions_and_repeats_no_call(turns):
    system = Scripted(lambda request: last_words(request.messages[0].text))
    few = questions(turns, {"w": system}, "a.jsonl", limit=2, per_window=1).rows
    assert len(system.asked) == 4
    more = questions(turns, {"w": system}, "a.jsonl", limit=4, per_window=1, overwrite=True).rows
    assert (more[:2], len(more)) == (few, 4)
    assert len({request.messages for request in system.asked}) == len(system.asked)


def test_nothing_of_the_users_is_overwritten_and_nothing_is_paid_first(call):
    model = writer([GOOD])
    Path("mine.jsonl").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        questions(call, model, "mine.jsonl")
    with pytest.raises(InputError, match="the data being read"):
        questions(call, model, call, overwrite=True)
    assert (Path("mine.jsonl").read_text(), model["w"].asked) == ("mine", [])
    with pytest.raises(InputError, match="takes no prompt"):
        questions(call, "whisper:tiny", "q.jsonl")


def test_a_failing_or_useless_model_is_not_asked_about_everything(turns):
    def fail(request):
        raise CallError("The service said no.")

    made = questions(turns, {"w": Scripted(fail)}, "q.jsonl", limit=3)
    assert (made.rows, len(made.errors)) == ([], 1)
    chatty = Scripted(lambda request: "What a nice call!")
    made = questions(turns, {"w": chatty}, "q.jsonl", group="id")
    assert made.dropped == {"a reply held no questions": 32}
    assert not Path("q.jsonl").exists()


def test_the_reasoning_axis_runs_on_questions_made_by_the_command_that_it_names(
    hub, monkeypatch, capsys
):
    with pytest.raises(InputError, match="not public") as refusal:
        earmark.run("voicepro/reasoning", systems={"s": Scripted(str)})
    command, source = (text.split() for text in re.findall(r"`(.*?)`", str(refusal.value)))
    assert AMI_COMMIT in command[2]
    with OpenAICompletions(answer=lambda asked: last_words(asked.prompt)) as service:
        service.point(monkeypatch)
        assert main([service.spec if word == "MODEL" else word for word in command[1:]]) == 0
    assert "2 model-labelled questions" in capsys.readouterr().out

    rows = read_jsonl("ami/questions.jsonl")
    right = {s.clips[0].digest(): s.fields["answer"] for s in load("ami/questions.jsonl").samples}
    assert [row["text"].startswith("HELLO") for row in rows] == [True, True]
    systems = {
        "right": Scripted(lambda request: right[request.clips[0].digest()]),
        "half": Scripted(lambda request: f"{right[request.clips[0].digest()]} zebra giraffe"),
    }
    report = earmark.run(
        "voicepro/reasoning", systems=systems, sources=dict([source[1].split("=")])
    )
    scores = {
        r["system"]: r["metrics"]["token_f1"]["value"]
        for r in report.to_dict()["results"]
        if not r["slice"]
    }
    assert scores == {"right": 1, "half": 0.5}


def test_stored_replies_take_nothing_from_the_budget_of_a_rerun(call):
    [system] = writer([GOOD]).values()
    system.local, system.cost = False, lambda usage: 1.0
    first = questions(call, {"w": system}, "q.jsonl", budget=1.5)
    assert (first.rows, len(system.asked)) == ([], 1)
    second = questions(call, {"w": system}, "q.jsonl", budget=1.5)
    assert (len(second.rows), len(system.asked)) == (1, 2)
