"""Each class of the suites, as a model that has heard it might put it."""

from collections import defaultdict
from pathlib import Path

import pytest

from earmark.suites.build import build
from earmark.suites.catalog import locate
from earmark.suites.schema import read_suite
from earmark.suites.stimuli.delivery import _OPTIONS as DELIVERIES
from earmark.suites.stimuli.movement import _OPTIONS as MOVEMENTS
from earmark.suites.stimuli.vocal import CLASSES
from earmark.text.replies.choice import LETTERS
from tests.support.tasks import column, read_cases, score

CASES = defaultdict(list)
for part, expected, reply in read_cases(Path(__file__).parent / "cases/wordings.txt"):
    CASES[part].append((reply, None if expected == "-" else expected))

SCENARIOS = """alarm audio calendar cooking datetime email general iot lists music news play qa
    recommendation social takeaway transport weather""".split()
LISTED = {
    "voicepro/scenario": SCENARIOS,
    "beyond-speech/vocal-choice": CLASSES,
    "beyond-speech/vocal-description": CLASSES,
}


def readings(name, protocol):
    """What the part's own task and settings read from each of its cases."""
    path, (part,) = locate(name)
    plan = read_suite(path, protocol).parts[part]
    named = [expected for _, expected in CASES[name] if expected]
    settings, row = dict(plan.settings), {"label": named[0]}
    options = DELIVERIES if part == "vocal-delivery" else MOVEMENTS
    if plan.task == "choose":
        row = {"options": list(options.values()), "answer": options[named[0]]}
    elif plan.task == "languages":
        row = {"languages": ["en"]}
    else:
        settings["labels"] = sorted({*named, *LISTED.get(name, ())})
    if plan.task == "describe":
        settings["rounds"] = 1
    rows = [row | {"reply": reply} for reply, _ in CASES[name]]
    found = column(score(plan.task, rows, settings=settings, protocol=protocol), "parsed")
    if plan.task == "choose":
        return [letter and list(options)[LETTERS.index(letter)] for letter in found]
    return ["+".join(read) if isinstance(read, list) else read for read in found]


@pytest.mark.parametrize("protocol", ["default", "paper"])
@pytest.mark.parametrize("name", CASES)
def test_natural_wordings_are_read(name, protocol):
    found = readings(name, protocol)
    if (name, protocol) == ("voicepro/scenario", "paper"):
        # Here the paper has a rule of its own: the label that the reply starts with.
        assert set(found) == {
            None,
            "weather",
            "audio",
            "datetime",
            "iot",
            "qa",
            "transport",
            "social",
        }
        assert found[:2] == ["weather", None]
    else:
        cases = zip(CASES[name], found, strict=True)
        assert [(case, read) for case, read in cases if case[1] != read] == []


def test_a_users_synonyms_are_added_to_the_suites_own(hub):
    (part,) = build("voicepro/emotion", settings={"synonyms": {"joy": ["chuffed"]}})
    assert part.task.synonyms["joy"] == ["chuffed"]
    assert "furious" in part.task.synonyms["anger"]
