"""The words, times and speakers in services' results, in the shapes of their references."""

import json
from itertools import groupby
from pathlib import Path

import pytest

import earmark
from earmark.data.load import load

WORDS = [
    ("Hello", 0.0, 0.5, 1),
    ("there.", 0.5, 1.25, 1),
    ("Who?", 2.0, 2.5, 2),
    ("Me.", 3.0, 3.5, 1),
]
TURNS = [list(words) for _, words in groupby(WORDS, key=lambda word: word[3])]
SIDES = {side: [word for word in WORDS if word[3] == side] for side in (1, 2)}
SAID = " ".join(word[0] for word in WORDS)
TRUTH = [dict(zip(("text", "start", "end", "speaker"), word, strict=True)) for word in WORDS]


def shaped(names, words=WORDS, unit=1, lasting=False, form="{}"):
    """Words under the names of their text, start, end and perhaps speaker."""
    cells = ((form.format(w), a * unit, (b - a * lasting) * unit, who) for w, a, b, who in words)
    return [dict(zip(names.split(), cell, strict=False)) for cell in cells]


def marked(words):
    """Each word and then its punctuation, which has no times."""
    for text, start, end, who in words:
        yield text.rstrip(".?"), {"start_time": start, "end_time": end}, who
        if text[-1] in ".?":
            yield text[-1], {}, who


def amazon(words, labelled=False):
    return [
        {"type": "pronunciation" if times else "punctuation", "alternatives": [{"content": text}]}
        | {key: str(time) for key, time in times.items()}
        | ({"speaker_label": f"spk_{who}"} if labelled else {})
        for text, times, who in marked(words)
    ]


def google(words, names, tag, again=False):
    start, end = names.split()
    timed = [
        {"word": w, end: f"{b}s"} | ({start: f"{a}s"} if a else {}) | ({tag: who} if tag else {})
        for w, a, b, who in words
    ]
    return {"alternatives": [{"transcript": "" if again else text(words), "words": timed}]}


def text(words):
    return " ".join(word[0] for word in words)


def deepgram(*channels):
    names = "punctuated_word start end" + " speaker" * (len(channels) == 1)
    best = (
        {"transcript": text(own), "words": [word | {"word": "x"} for word in shaped(names, own)]}
        for own in channels
    )
    return {"results": {"channels": [{"alternatives": [one]} for one in best]}}


def eleven(words):
    spaced = ((w | {"type": "word"}, {"text": " ", "type": "spacing"}) for w in words)
    return {"text": SAID, "words": [part for pair in spaced for part in pair]}


WHOLE = {"transcripts": [{"transcript": SAID}]}
TICKS = {"unit": 10**7, "lasting": True}
RESULTS = {
    "amazon": {"results": WHOLE | {"items": amazon(WORDS, labelled=True)}},
    "amazon-older": {
        "results": WHOLE
        | {"items": amazon(WORDS)}
        | {
            "speaker_labels": {
                "segments": [
                    {"start_time": t[0][1], "end_time": t[-1][2], "speaker_label": t[0][3]}
                    for t in TURNS
                ]
            }
        }
    },
    "amazon-stereo": {
        "results": WHOLE
        | {
            "channel_labels": {
                "channels": [{"channel_label": n, "items": amazon(w)} for n, w in SIDES.items()]
            }
        }
    },
    "amazon-calls": {
        "Transcript": [
            {"Content": text(t), "BeginOffsetMillis": t[0][1], "ParticipantRole": t[0][3]}
            | {"Items": shaped("Content BeginOffsetMillis EndOffsetMillis", t, 1000)}
            for t in TURNS
        ]
    },
    "assemblyai": {"audio_url": "u", "text": SAID}
    | {"words": shaped("text start end speaker", unit=1000)},
    "azure-batch": {
        "combinedRecognizedPhrases": [{"display": SAID}],
        "recognizedPhrases": [
            {"speaker": t[0][3], "nBest": [{"display": text(t), "displayWords": words}]}
            for t in TURNS
            for words in [shaped("displayText offsetInTicks durationInTicks", t, **TICKS)]
        ],
    },
    "azure-fast": {
        "combinedPhrases": [{"text": SAID}],
        "phrases": [
            {"speaker": t[0][3]}
            | {"words": shaped("text offsetMilliseconds durationMilliseconds", t, 1000, True)}
            for t in TURNS
        ],
    },
    "azure-live": [
        {"RecognitionStatus": "Success", "SpeakerId": t[0][3], "DisplayText": text(t)}
        | {"NBest": [{"Words": shaped("Word Offset Duration", t, **TICKS)}]}
        for t in TURNS
    ],
    "deepgram": deepgram(WORDS),
    "deepgram-stereo": deepgram(*SIDES.values()),
    "elevenlabs": eleven(shaped("text start end speaker_id")),
    "elevenlabs-stereo": {
        "transcripts": [
            eleven(shaped("text start end", own)) | {"channel_index": n} for n, own in SIDES.items()
        ]
    },
    "gladia": {
        "result": {
            "transcription": {
                "utterances": [
                    {"speaker": t[0][3], "words": shaped("word start end", t, form=" {}")}
                    for t in TURNS
                ]
            }
        }
    },
    "google-v1": {
        "results": [
            *(google(turn, "startTime endTime", None) for turn in TURNS),
            google(WORDS, "startTime endTime", "speakerTag", again=True),
        ]
    },
    "google-v2": {"results": [google(t, "startOffset endOffset", "speakerLabel") for t in TURNS]},
    "google-stereo": {
        "results": [
            google(w, "startTime endTime", None) | {"channelTag": n} for n, w in SIDES.items()
        ]
    },
    "ibm": {
        "result_index": 0,
        "results": [
            {
                "alternatives": [
                    {"transcript": f"%HESITATION {SAID}", "timestamps": [w[:3] for w in WORDS]}
                ]
            }
        ],
        "speaker_labels": [{"from": a, "to": b, "speaker": who} for _, a, b, who in WORDS],
    },
    "mistral": {"text": SAID, "segments": shaped("text start end speaker_id")},
    "openai": {"text": SAID, "segments": shaped("text start end speaker")},
    "pyannoteai": {"output": {"diarization": [], "wordLevelTranscription": TRUTH}},
    "rev": {
        "monologues": [
            {
                "speaker": t[0][3] - 1,
                "elements": [
                    {"type": "text" if times else "punct", "value": value}
                    | dict(zip(("ts", "end_ts"), times.values(), strict=False))
                    for value, times, _ in marked(t)
                ],
            }
            for t in TURNS
        ]
    },
    "soniox": {
        "text": SAID,
        "tokens": shaped(
            "text start_ms end_ms speaker",
            [p for w, a, b, n in WORDS for p in ((f" {w[:2]}", a, a, n), (w[2:], a, b, n))],
            1000,
        ),
    },
    "speechmatics": {
        "results": [
            {"type": "word" if times else "punctuation"}
            | times
            | {"alternatives": [{"content": value, "speaker": f"S{who}"}]}
            for value, times, who in marked(WORDS)
        ]
    },
    "whisperx": {
        "word_segments": [],
        "segments": [
            {"start": t[0][1], "text": text(t), "speaker": t[0][3]}
            | {"words": shaped("word start end", t)}
            for t in TURNS
        ],
    },
}


def reply(cell):
    data = load([{"turns": TRUTH, "acme": cell}], target="turns", outputs=["acme"], audio=False)
    return data.samples[0].fields["acme"]


@pytest.mark.parametrize("vendor", RESULTS)
def test_a_result_gives_its_words_times_and_speakers(vendor):
    words = sorted(reply(RESULTS[vendor]), key=lambda word: word["start"])
    assert [(w["text"], w["start"], w["end"]) for w in words] == [word[:3] for word in WORDS]
    Path("acme").mkdir()
    Path("acme/call.json").write_text(json.dumps(RESULTS[vendor]))
    truth = [{"id": "call", "turns": TRUTH}]
    for sides in ((truth, "acme"), ("acme/call.json", "acme")):
        metrics = earmark.score(*sides, task="conversation").to_dict()["results"][0]["metrics"]
        assert [metrics[key]["value"] for key in ("tcpwer", "der", "word_time_error")] == [0, 0, 0]


@pytest.mark.parametrize("vendor", RESULTS)
def test_a_result_that_gives_turns_gives_a_plain_transcript_too(vendor):
    Path("acme").mkdir()
    Path("acme/call.json").write_text(json.dumps(RESULTS[vendor]))
    # Google times a channel's result as a whole, and this one holds both of a speaker's turns.
    said = "Hello there. Me. Who?" if vendor == "google-stereo" else SAID
    for row in ({}, {"acme": RESULTS[vendor]}):
        (result,) = earmark.score([{"id": "call", "text": said} | row], "acme").results
        assert (result["scored"], result["metrics"]["wer"]["value"]) == (1, 0)


def test_turns_without_words_are_for_conversations():
    turns = [{key: turn[key] for key in ("start", "end", "speaker")} for turn in TRUTH]
    result = {"output": {"diarization": turns}}
    assert len(reply(result)) == len(turns)
    Path("acme.json").write_text(json.dumps(result))
    with pytest.raises(earmark.InputError, match="Score it with --task conversation"):
        earmark.score([{"text": SAID}], "acme.json")


def test_a_line_of_jsonl_may_be_a_result():
    lines = (json.dumps(RESULTS["deepgram"] | {"id": name}) for name in "ab")
    Path("acme.jsonl").write_text("\n".join(lines))
    truth = [{"id": name, "turns": TRUTH} for name in "ba"]
    (result,) = earmark.score(truth, "acme.jsonl", task="conversation").to_dict()["results"]
    assert (result["scored"], result["metrics"]["der"]["value"]) == (2, 0)


def test_whisper_has_no_speakers_and_its_pieces_are_joined():
    pieces = [(" high", 0, 1), ("-level", 1, 2), (" talk", 2, 3)]
    words = [{"word": word, "start": start, "end": end} for word, start, end in pieces]
    found = reply({"text": "", "segments": [{"start": 0, "end": 3, "text": "", "words": words}]})
    assert [tuple(word.values()) for word in found] == [
        ("high-level", 0, 2, None),
        ("talk", 2, 3, None),
    ]


def test_a_job_that_failed_is_no_empty_reply():
    assert reply({"audio_url": "u", "status": "error", "text": None}) is None


def test_a_field_leads_to_the_turns_of_any_other_shape():
    Path("acme.json").write_text(json.dumps({"job": "a", "out": {"x": 1, "said": TRUTH}}))
    report = earmark.score([{"turns": TRUTH}], "acme.json", task="conversation", field="out.said")
    assert report.to_dict()["results"][0]["metrics"]["der"]["value"] == 0
