"""Speech services' result files, in the shapes that their references describe."""

import json
from pathlib import Path

import pytest

import earmark
from earmark.cli import main

SAID = "Hello there. Who is it? Only me."
TURNS = [("Hello there.", 0, 0), ("Who is it?", 1, 2), ("Only me.", 0, 4)]
"""Each turn's text, channel and start in seconds."""
BY_CHANNEL = sorted(TURNS, key=lambda turn: turn[1])


def words(channel=None):
    return [
        (word, start + n / 4, start + n / 4 + 0.2)
        for text, side, start in TURNS
        if channel in (None, side)
        for n, word in enumerate(text.split())
    ]


def said_on(channel):
    return " ".join(word for word, _, _ in words(channel))


def amazon_items(channel):
    for word, start, end in words(channel):
        times = {"start_time": str(start), "end_time": str(end)}
        yield {"type": "pronunciation", "alternatives": [{"content": word.rstrip(".?")}]} | times
        if word[-1] in ".?":
            yield {"type": "punctuation", "alternatives": [{"content": word[-1]}]}


def deepgram(*channels):
    def best(channel):
        timed = [{"word": w, "start": a, "end": b} for w, a, b in words(channel)]
        return {"alternatives": [{"transcript": said_on(channel), "words": timed}]}

    return {"metadata": {}, "results": {"channels": list(map(best, channels))}}


def speechmatics():
    for word, _, _ in words():
        yield {"type": "word", "alternatives": [{"content": word.rstrip(".?")}]}
        if word[-1] in ".?":
            yield {"type": "punctuation", "alternatives": [{"content": word[-1]}]}


GOOGLE = [{"alternatives": [{"transcript": text}, {"transcript": "no"}]} for text, _, _ in TURNS]
MONO = {
    "amazon": {"jobName": "j", "results": {"transcripts": [{"transcript": SAID}], "items": []}},
    "assemblyai": {"id": "x", "audio_url": "u", "status": "completed", "text": SAID, "words": []},
    "azure-batch": {"source": "u", "combinedRecognizedPhrases": [{"display": SAID, "lexical": ""}]},
    "azure-fast": {"combinedPhrases": [{"text": SAID}], "phrases": []},
    "azure-live": [{"RecognitionStatus": "Success", "DisplayText": t} for t, _, _ in TURNS],
    "deepgram": deepgram(None),
    "google": {"results": [*GOOGLE, {"alternatives": [{}]}]},
    "google-stream": {"results": [GOOGLE[0] | {"isFinal": False}, *GOOGLE]},
    "google-operation": {"name": "1", "done": True, "response": {"results": GOOGLE}},
    "google-v2": {
        "response": {
            "@type": "type.googleapis.com/google.cloud.speech.v2.BatchRecognizeResponse",
            "results": {"gs://b/call.wav": {"transcript": {"results": GOOGLE}}},
        }
    },
    "rev": {
        "monologues": [
            {"speaker": side, "elements": [{"type": "text", "value": w} for w in text.split()]}
            for text, side, _ in TURNS
        ]
    },
    "speechmatics": {
        "format": "2.9",
        "metadata": {"language_pack_info": {"word_delimiter": ""}},
        "results": list(speechmatics()),
    },
    "whisper": {"text": f" {SAID}", "segments": [{"id": 0, "text": "no"}], "language": "en"},
    "whisper.cpp": {"transcription": [{"offsets": {}, "text": f" {t}"} for t, _, _ in TURNS]},
    "whisperx": {"segments": [{"start": s, "text": t} for t, _, s in TURNS], "word_segments": []},
}
STEREO = {
    "amazon": {
        "results": {
            "transcripts": [{"transcript": f"{said_on(0)} {said_on(1)}"}],
            "channel_labels": {
                "channels": [{"channel_label": n, "items": list(amazon_items(n))} for n in (0, 1)]
            },
        }
    },
    "amazon-calls": {
        "Transcript": [
            {"Content": text, "BeginOffsetMillis": 1000 * start, "ParticipantRole": side}
            for text, side, start in BY_CHANNEL
        ]
    },
    "azure-batch": {
        "combinedRecognizedPhrases": [{"channel": n, "display": said_on(n)} for n in (0, 1)],
        "recognizedPhrases": [
            {"channel": side, "offsetInTicks": start * 1e7, "nBest": [{"display": text}]}
            for text, side, start in BY_CHANNEL
        ],
    },
    "azure-fast": {
        "combinedPhrases": [{"channel": n, "text": said_on(n)} for n in (0, 1)],
        "phrases": [
            {"channel": side, "offsetMilliseconds": 1000 * start, "text": text}
            for text, side, start in BY_CHANNEL
        ],
    },
    "deepgram": deepgram(0, 1),
    "google": {
        "results": [
            {"alternatives": [{"transcript": t}], "channelTag": n + 1, "resultEndTime": f"{s + 1}s"}
            for t, n, s in BY_CHANNEL
        ]
    },
}


def save(result):
    for name, text in (("truth/call.txt", SAID), ("acme/call.json", json.dumps(result))):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def reply(*where, **options):
    (item,) = earmark.score(*(where or ("truth", "acme")), **options).items()
    return item["reply"]


@pytest.mark.parametrize("vendor", MONO)
def test_a_result_loads_from_a_folder_a_file_or_a_cell(vendor):
    save(MONO[vendor])
    assert reply() == SAID
    assert reply("truth/call.txt", "acme/call.json") == SAID
    assert reply([{"text": SAID, "acme": MONO[vendor]}], "acme") == SAID
    if isinstance(MONO[vendor], dict):
        Path("all.jsonl").write_text("\n".join(json.dumps(MONO[vendor] | {"id": i}) for i in "ab"))
        assert reply([{"id": "a", "text": SAID}], "all.jsonl").strip() == SAID


@pytest.mark.parametrize("vendor", STEREO)
def test_channels_take_turns_as_in_the_reference(vendor):
    save(STEREO[vendor])
    assert reply() == SAID
    assert "2 channels were merged" in " ".join(earmark.score("truth", "acme").to_dict()["notes"])


def test_the_same_speech_on_two_channels_is_refused_with_a_flag_that_works(capsys):
    save(deepgram(None, None))
    assert main(["score", "truth", "-o", "acme"]) == 2
    field = capsys.readouterr().err.partition("--field")[2].strip().strip('"')
    assert reply(field=field) == SAID


@pytest.mark.parametrize(
    "result",
    [
        {"status": "done", "job": "a1", "spoken": SAID},
        {"status": "done", "spoken": SAID, "raw": {"text": "no"}},
    ],
)
def test_any_other_shape_needs_a_field(result):
    save(result)
    with pytest.raises(earmark.InputError, match=r"call.json: .*'spoken'.* --field"):
        reply()
    assert reply(field="spoken") == SAID


def test_a_field_joins_a_list_and_must_lead_to_text():
    save({"out": {"parts": [{"t": text, "at": start} for text, _, start in TURNS]}})
    assert reply(field="out.parts[].t") == SAID
    with pytest.raises(earmark.InputError, match="must lead to text"):
        reply(field="out.parts[].at")
    with pytest.raises(earmark.InputError, match=r"--field out.Parts finds no text"):
        reply(field=["out.parts[].t", "out.Parts"])
    with pytest.raises(earmark.InputError, match="not a path"):
        reply(field="out.parts[")


@pytest.mark.parametrize(
    "result",
    [
        {"audio_url": "u", "status": "error", "text": None},
        {"RecognitionStatus": "Error"},
        {"name": "1", "done": True, "error": {"code": 3}},
        {"err_code": "Bad Request", "err_msg": "corrupt"},
        {"TranscriptionJob": {"TranscriptionJobStatus": "FAILED"}},
    ],
)
def test_a_job_that_failed_is_no_empty_transcript(result):
    save(result)
    Path("truth/other.txt").write_text("yes")
    Path("acme/other.txt").write_text("yes")
    outcomes = {item["id"]: item["outcome"] for item in earmark.score("truth", "acme").items()}
    assert outcomes == {"call": "error", "other": "ok"}
