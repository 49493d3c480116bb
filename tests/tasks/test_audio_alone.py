import pytest

import earmark
from earmark.errors import InputError
from tests.support.services import OpenAICompletions
from tests.support.tasks import Scripted, run, values

ROW = {"question": "Which?", "options": ["1", "2"], "answer": "1", "label": "1"}


@pytest.mark.parametrize("task", ["choose", "classify", "yesno", "answer", "number"])
def test_no_text_is_sent_with_the_audio(task):
    system = Scripted("1")
    report = run(task, [ROW], system, prompt="{audio}")
    [request] = system.requests
    assert request.messages[0].parts == request.clips
    assert next(iter(values(report).values())) == 1


def test_an_empty_prompt_still_means_the_default():
    system = Scripted("1")
    run("choose", [ROW], system, prompt="")
    assert system.requests[0].messages[0].parts[1].startswith("Which?\nA. 1")


def test_spoken_options_cannot_be_reordered():
    with pytest.raises(InputError, match="one order"):
        run("choose", [ROW], Scripted("1"), prompt="{audio}", settings={"order": "rotate"})


def test_a_service_gets_the_audio_alone_and_a_cascade_the_words_alone(shared, monkeypatch):
    audio = next((shared / "data/librispeech").rglob("*.flac"))
    rows = [{"audio": str(audio), "text": "What is two and two?", "answer": 4}]
    with OpenAICompletions(answer=lambda asked: "Four.") as service:
        service.point(monkeypatch)
        systems = [service.spec, f"reference+{service.spec}"]
        report = earmark.run(rows, systems, task="number", prompt="{audio}")
    sent = sorted((asked.prompt or "", len(asked.clips)) for asked in service.asked)
    assert [prompt.rpartition("\n")[2] for prompt, _ in sent] == ["", "What is two and two?"]
    assert sent[0][1] == 1
    assert [item["parsed"] for item in report.items()] == ["4", "4"]
