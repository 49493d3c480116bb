"""`Name: words`, as people, meeting tools and language models write it."""

import pytest

from earmark.text.segment import Segment
from earmark.text.transcripts.dialogue import read_turns


@pytest.mark.parametrize(
    "text",
    [
        "{a}: we met at 10:30\n{b}: yes we did",
        "**{a}:** we met\nat 10:30\n\n**{b}**: yes we did\n",
        "- {a}: we met at 10:30\n- {b}: yes we did",
        "[{a}]: we met at 10:30\r\n[{b}]: yes we did",
        "{a}:\nwe met at 10:30\n\n{b}:\nyes\nwe did",
        "```text\n1. {a}：we met at 10:30\n2. {b}:yes we did\n```",
    ],
)
@pytest.mark.parametrize(("a", "b"), [("Ann Lee", "Dr. Bo (Acme)"), ("Speaker 1", "SPEAKER_02")])
def test_labels_open_turns(text, a, b):
    assert read_turns(text.format(a=a, b=b)) == [
        Segment("we met at 10:30", speaker=a),
        Segment("yes we did", speaker=b),
    ]


@pytest.mark.parametrize(
    ("form", "ends"),
    [
        ("[{start} --> {end}] {who}: {words}", True),
        ("{start} - {end} {who}: {words}", True),
        ("{who} ({start}–{end}): {words}", True),
        ("{who}: [{start} - {end}] {words}", True),
        ("{start} --> {end}\n{who}: {words}\n", True),
        ("{start} {who}: {words}", False),
        ("{who} [{start}]: {words}", False),
        ("{who}  {start}\n{words}\n", False),
        ("[{who}] {start}\n{words}\n", False),
        ("{who}: ({start})\n{words}\n", False),
    ],
)
def test_times_stand_before_or_after_the_label(form, ends):
    turns = [("Ann", "0:00", "0:02.5", "hello"), ("Bo", "1:01:05", "1:01:06", "hi there")]
    text = "\n".join(form.format(who=w, start=s, end=e, words=t) for w, s, e, t in turns)
    assert read_turns(text) == [
        Segment("hello", 0, 2.5 if ends else None, "Ann"),
        Segment("hi there", 3665, 3666 if ends else None, "Bo"),
    ]


@pytest.mark.parametrize(
    ("text", "turns"),
    [
        ("Speaker 1: hi. Speaker 2: yes", [("Speaker 1", "hi."), ("Speaker 2", "yes")]),
        ("[S1] hi\n[S2] yes", [("S1", "hi"), ("S2", "yes")]),
        ("Speaker A\nhi\nSpeaker B\nyes", [("Speaker A", "hi"), ("Speaker B", "yes")]),
        ("ann: hi\nbo: yes", [("ann", "hi"), ("bo", "yes")]),
        ("1: hi\n2: yes", [("1", "hi"), ("2", "yes")]),
        ("Agent: hi", [("Agent", "hi")]),
        ("Transcript:\nA: hi\nB: yes", [(None, "Transcript:"), ("A", "hi"), ("B", "yes")]),
        ("A: so\nhe told me: no\nB: oh", [("A", "so he told me: no"), ("B", "oh")]),
        ("A: hi\n[0:09] again\nB: yes", [("A", "hi"), ("A", "again"), ("B", "yes")]),
    ],
)
def test_other_ways_to_name_speakers(text, turns):
    assert [(turn.speaker, turn.text) for turn in read_turns(text)] == turns


def test_where_every_line_has_a_label_a_name_may_be_of_any_form():
    last = read_turns("Ann: hi\nBo: yes\n" * 5 + "john's old phone: hello")[-1]
    assert (last.speaker, last.text) == ("john's old phone", "hello")


@pytest.mark.parametrize(
    "text",
    ["", "just words", "Warning: hot", "10:30 is fine\n11:30 is not", "Here is the transcript: hi"],
)
def test_other_text_has_no_turns(text):
    assert read_turns(text) == []
