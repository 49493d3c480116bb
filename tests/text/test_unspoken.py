"""What nobody said is not scored, and speech that only looks like it is."""

from pathlib import Path

import pytest

import earmark

SAID = "good morning to you all thanks for having me"


def score(reference, reply, **options):
    report = earmark.score([{"text": reference, "acme": reply}], "acme", **options)
    (item,) = report.items()
    return item["errors"], " ".join(report.to_dict()["notes"])


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("time stamps", "[00:00.000 --> 00:02.000] {}\n[00:02.000 --> 00:04.000] {}"),
        ("time stamps", "[0.00s -> 2.00s] {} [2.00s -> 4.00s] {}"),
        ("time stamps", "0:00\n{}\n0:02\n{}"),
        ("speaker labels", "Speaker 1: {} Speaker 2: {}"),
        ("speaker labels", "[SPEAKER_00]: {}\n[SPEAKER_01]: {}"),
        ("speaker labels", "Ana de la Cruz: {}\nBo Li: {}"),
        ("speaker labels", "Ana Cruz  0:05\n{}\n\nUnknown Speaker  0:09\n{}"),
        ("speaker labels", "**Agent:** {}\n**Customer:** {}"),
        ("control tokens", "<|startoftranscript|><|en|><|0.00|> {}<|2.00|> {}<|endoftext|>"),
        ("control tokens", "<s> {} <sc> {} </s>"),
    ],
)
def test_it_is_removed_from_either_side_with_a_note(kind, reply):
    marked = reply.format("Good morning to you all.", "Thanks for having me.")
    for errors, notes in (score(SAID, marked), score(marked, SAID)):
        assert errors == 0
        assert kind in notes
    assert score(SAID, marked, settings={"as_written": True})[0] > 0


@pytest.mark.parametrize(
    "text",
    [
        "Warning: the floor is wet",
        "10:30 suits me",
        "we met (10:30) at the station",
        "the next speaker is here",
        "John 3:16 says so",
        "He said: go home",
    ],
)
def test_speech_that_looks_like_it_stays(text):
    assert score(text, "") == score(text, "", settings={"as_written": True})


def test_a_chat_models_preamble_counts():
    assert score(SAID, f"Transcription: {SAID}")[0] == 1
    assert score(SAID, f"Here is the transcript:\n{SAID}")[0] == 4


def test_a_name_in_subtitles_becomes_the_speaker():
    cues = [("ana", "Good morning to you all."), ("Bo Li (Acme)", "Thanks for having me.")] * 2
    blocks = (f"00:0{n}.000 --> 00:0{n}.900\n{who}: {text}\n" for n, (who, text) in enumerate(cues))
    Path("zoom.vtt").write_text("WEBVTT\n\n" + "\n".join(blocks))
    Path("acme.txt").write_text(f"{SAID} {SAID}")
    items = list(earmark.score("zoom.vtt", "acme.txt").items())
    assert (sum(i["errors"] for i in items), sum(i["units"] for i in items)) == (0, 18)


EXPORTS = {
    "zoom.txt": "[Ana Cruz] 10:02:11\n{}\n\n[Bo Li] 10:02:15\n{}\n",
    "zoom-plain.txt": "10:02:11 {}\n10:02:15 {}\n",
    "teams.txt": "0:0:0.0 --> 0:0:2.5\nAna Cruz\n{}\n0:0:3.0 --> 0:0:4.5\nBo Li\n{}\n",
    "teams-document.txt": "Sync\n\nAna started transcription\nAna  0:03\n{}\nBo  0:09\n{}\n",
    "meet.srt": "1\n00:01,0 --> 00:02,0\n(Ana)\n{}\n\n2\n00:03,0 --> 00:04,0\n(Bo Li)\n{}\n",
    "meet.txt": "Sync\nAttendees\nAna, Bo\nAna: {}\nBo: {}\nMeeting ended after 00:05:09 👋",
    "otter.txt": "Sync\nSUMMARY KEYWORDS\nmorning\n\nAna Cruz  00:00\n{}\n\nBo Li  00:03\n{}",
    "whisper.txt": "Detected language: English\n[00:00.000 --> 00:02.000] {}\n{}",
    "youtube.txt": "0:00:00.000,0:00:02.000\n{}\n\n0:00:02.000,0:00:04.000\n{}",
    "two-lines.srt": "1\n00:01,0 --> 00:02,0\nGood\nmorning to you all\n\n2\n00:03,0 --> 00:04,0\n"
    "Thanks\nfor having me\n",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_of_meetings_hold_only_their_speech(name):
    Path("truth.txt").write_text(SAID)
    Path(name).write_text(EXPORTS[name].format("Good morning to you all.", "Thanks for having me."))
    (item,) = earmark.score("truth.txt", name).items()
    assert (item["errors"], item["units"]) == (0, 9)
