"""Word times and speakers from every service that has them, each in its own wire format."""

import json

import pytest

from earmark.audio.codecs.encode import encode
from earmark.text.segment import Segment
from tests.support.services import KEY, ROUTES, SERVICES, Answer, Raw
from tests.support.services.client import ask, make, question, tone
from tests.support.services.gemini import TRANSCRIBER
from tests.support.services.openai import (
    GroqTranscriptions,
    MistralTranscriptions,
    VLLMTranscriptions,
)

WORDS = [
    ("Hello,", 0, 0.4, 0),
    ("Ann.", 0.5, 0.9, 0),
    ("It's", 1.25, 1.5, 1),
    ("$3.50.", 1.5, 2.75, 1),
]
TURNS = [("Hello, Ann.", 0, 0.9, 0), ("It's $3.50.", 1.25, 2.75, 1)]
SAID = Answer.of(*WORDS)
DIARIZER = "gpt-4o-transcribe-diarize"
BOTH = {"word_times": True, "speakers": True}
OPENAI = SERVICES["openai-stt"]

# The service, the model and its settings, then the segments that it has and its speakers' names.
CASES = {
    "deepgram": (SERVICES["deepgram"], None, {}, WORDS, ["0", "1"]),
    "assemblyai": (SERVICES["assemblyai"], None, {}, WORDS, "AB"),
    "speechmatics": (SERVICES["speechmatics"], None, {}, WORDS, ["S1", "S2"]),
    "soniox": (SERVICES["soniox"], None, {}, WORDS, "12"),
    "gladia": (SERVICES["gladia"], None, {}, WORDS, "01"),
    "revai": (SERVICES["revai"], None, {}, WORDS, "01"),
    "elevenlabs": (SERVICES["elevenlabs"], None, {}, WORDS, ["speaker_0", "speaker_1"]),
    "azure": (SERVICES["azure"], None, {}, WORDS, "12"),
    "google": (SERVICES["google"], None, {}, WORDS, None),
    "amazon": (SERVICES["amazon"], None, {}, WORDS, "01"),
    "azure whisper": (ROUTES["azure-openai-stt"], "whisper", {}, WORDS, None),
    "azure diarizer": (ROUTES["azure-openai-stt"], DIARIZER, {}, TURNS, "AB"),
    "groq by name": (ROUTES["groq"], None, {}, WORDS, None),
    "mistral by name": (ROUTES["mistral"], None, {}, TURNS, ["speaker_1", "speaker_2"]),
    "gemini": (SERVICES["gemini"], TRANSCRIBER, {}, WORDS, ["spk:0", "spk:1"]),
    "whisper-1": (OPENAI, "whisper-1", {}, WORDS, None),
    "groq": (GroqTranscriptions, None, {}, WORDS, None),
    "vllm": (VLLMTranscriptions, None, {"dialect": "vllm"}, TURNS, None),
    "diarizer": (OPENAI, DIARIZER, {}, TURNS, "AB"),
    "mistral": (
        MistralTranscriptions, None, {"dialect": "mistral"}, TURNS, ["speaker_1", "speaker_2"]
    ),
    "gpt-transcribe": (OPENAI, None, {}, [], None),
}  # fmt: skip
UNASKED = ["deepgram", "assemblyai", "speechmatics", "soniox", "gladia", "revai", "elevenlabs"]
UNASKED += ["azure", "amazon"]
"""These list their words in every reply."""


def segments(rows, names=None):
    return tuple(Segment(*row[:3], names and names[row[3]]) for row in rows)


def reply_of(serve, name, answer=SAID, extra=None, **asked):
    service, model, settings, *_ = CASES[name]
    system = make(serve(service, answer), model, **settings, extra=extra or {})
    return system, ask(system, question(system, tone(3), **asked))


@pytest.mark.parametrize("name", CASES)
def test_a_service_gives_the_times_and_speakers_that_it_is_said_to(serve, name):
    *_, rows, names = CASES[name]
    system, reply = reply_of(serve, name, **BOTH)
    assert (reply.text, reply.segments) == (SAID.text, segments(rows, names))
    assert (system.gives_times, system.names_speakers) == (bool(rows), bool(names))


@pytest.mark.parametrize("name", CASES)
def test_a_plain_transcription_asks_for_nothing_more_and_keeps_what_comes(serve, name):
    _, reply = reply_of(serve, name)
    assert reply.segments == (segments(WORDS) if name in UNASKED else ())
    assert reply.usage.speaker_seconds == 0


@pytest.mark.parametrize("name", [*UNASKED, "gemini", "mistral"])
def test_word_times_can_be_had_without_speakers(serve, name):
    assert reply_of(serve, name, word_times=True)[1].segments == segments(WORDS)


@pytest.mark.parametrize("name", CASES)
def test_silence_has_no_segments(serve, name):
    assert reply_of(serve, name, "", **BOTH)[1].segments == ()


@pytest.mark.parametrize(
    ("name", "switch"),
    [
        ("amazon", "show-speaker-label"),
        ("deepgram", "diarize"),
        ("assemblyai", "speaker_labels"),
        ("elevenlabs", "diarize"),
    ],
)
def test_a_users_own_switch_for_speakers_holds(serve, name, switch):
    on = reply_of(serve, name, extra={switch: True})[1]
    off = reply_of(serve, name, extra={switch: False}, **BOTH)[1]
    assert (on.segments, on.usage.speaker_seconds) == (segments(WORDS, CASES[name][-1]), 3)
    assert (off.segments, off.usage.speaker_seconds) == (segments(WORDS), 0)


@pytest.mark.parametrize(
    ("name", "extra", "per_hour"),
    [
        ("assemblyai", {}, 0.21 + 0.02),
        ("deepgram", {}, 0.258),
        ("elevenlabs", {}, 0.20),
        ("elevenlabs", {"detect_speaker_roles": True}, 0.22),
    ],
)
def test_the_price_and_its_estimate_have_the_surcharge(serve, name, extra, per_hour):
    system, reply = reply_of(serve, name, extra=extra, **BOTH)
    request = question(system, tone(3), **BOTH)
    assert system.cost(reply.usage) == pytest.approx(3 * per_hour / 3600)
    assert system.cost(system.estimate(request)) == pytest.approx(3 * per_hour / 3600)
    assert system.cost(system.estimate(request, most=True)) > system.cost(reply.usage)


@pytest.mark.parametrize("times", [(None, None), (2, 1), (-1, 1), ("soon", 1), (True, 1)])
def test_a_word_with_senseless_times_is_kept_without_them(serve, times):
    _, reply = reply_of(serve, "deepgram", Answer.of(WORDS[0], ("Ann.", *times, 1)), **BOTH)
    assert reply.segments == (Segment("Hello,", 0, 0.4, "0"), Segment("Ann.", speaker="1"))


def test_pieces_of_words_inside_a_servers_turns_are_joined_and_take_their_speakers(serve):
    pieces = [
        (" Hel", 0, 0.2),
        ("lo", 0.2, 0.4),
        (",", 0.4, 0.5),
        (" 你", 1, 1.2),
        ("好", 1.2, 1.5),
    ]
    words = [dict(zip(("word", "start", "end"), piece, strict=True)) for piece in pieces]
    turns = [
        {"text": "Hello,", "start": 0, "end": 0.5, "speaker": "x", "words": words[:3]},
        {"text": "你好。", "start": 1, "end": 1.5, "speaker": "y", "words": words[3:]},
    ]
    body = Raw(200, {"text": "Hello, 你好。", "segments": turns})
    system, reply = reply_of(serve, "groq", body, {"response_format": "verbose_json"}, **BOTH)
    assert system.names_speakers is None
    assert reply.segments == (
        Segment("Hello,", 0, 0.4, "x"),
        Segment("你", 1, 1.2, "y"),
        Segment("好。", 1.2, 1.5, "y"),
    )


def test_a_list_that_lacks_words_gives_way_to_the_turns(serve):
    times = {"start": 0, "end": 1}
    body = {"text": "a b", "words": [{"word": "a"} | times], "segments": [{"text": "a b"} | times]}
    assert reply_of(serve, "groq", Raw(200, body), **BOTH)[1].segments == (Segment("a b", 0, 1),)


# Through the runner


@pytest.fixture
def call(tmp_path, monkeypatch):
    """A manifest of one recording, whose truth is what the services answer."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.wav").write_bytes(encode(tone(3).load(), "wav"))
    turns = [dict(zip(("text", "start", "end", "speaker"), turn, strict=True)) for turn in TURNS]
    row = {"audio": "a.wav", "text": SAID.text, "turns": turns}
    (tmp_path / "calls.jsonl").write_text(json.dumps(row))
    return "calls.jsonl"


def test_a_cascade_takes_its_speakers_from_replies_that_are_paid_for(serve, run, call):
    words, voices = serve(OPENAI, SAID), serve(SERVICES["deepgram"], SAID)
    parts = ["-s", "openai-stt:whisper-1", "-s", voices.spec]
    status, result, said = run(call, "--task", "conversation", *parts)
    assert status == 0
    assert "openai-stt:whisper-1: it cannot name speakers" in said
    assert said.count("cannot name speakers") == 1
    alone, named = (row["metrics"] for row in result["results"])
    assert (alone["cpwer"]["value"], named["cpwer"]["value"]) == (None, 0)

    cascade = f"openai-stt:whisper-1+speakers:{voices.spec}"
    status, result, said = run(call, "--task", "conversation", "-s", cascade)
    assert (status, result["results"][0]["metrics"]["cpwer"]["errors"]) == (0, 0)
    assert (len(words.asked), len(voices.asked)) == (1, 1)
    assert "cannot name speakers" not in said


def test_a_dry_run_warns_and_prices_both_parts_before_anything_is_sent(serve, run, call):
    words, voices = serve(OPENAI, SAID), serve(SERVICES["assemblyai"], SAID)
    systems = ["-s", words.spec, "-s", f"openai-stt:whisper-1+speakers:{voices.spec}"]
    status, result, said = run(call, "--task", "conversation", *systems, "--dry-run")
    assert (status, words.requests, voices.requests) == (0, 0, 0)
    assert f"{words.spec}: it cannot name speakers, so only its words are scored." in said
    cost = sum(line["cost"] for line in result["plan"])
    assert cost == pytest.approx(3 * (0.27 + 0.36 + 0.23) / 3600)


def test_a_service_with_nothing_to_add_reuses_its_transcript(serve, run, call):
    server = serve(OPENAI, SAID)
    for task in ("transcribe", "conversation"):
        assert run(call, "--task", task, "-s", server.spec)[0] == 0
    assert len(server.asked) == 1


@pytest.mark.parametrize(
    ("service", "model", "answer", "name"),
    [
        (OPENAI, DIARIZER, Answer.of(("Hello", 0.25, 0.5, 0)), "A"),
        (SERVICES["openai"], "gpt-audio-1.5", "Speaker 1: Hello", "Speaker 1"),
    ],
)
def test_speakers_are_not_joined_across_pieces(
    serve, run, call, tmp_path, service, model, answer, name
):
    server = serve(service, answer)
    system = f'[systems.short]\nsystem = "{server.provider}:{model}"\nmax_seconds = 2\n'
    (tmp_path / "earmark.toml").write_text(system)
    status, _, said = run(call, "--task", "conversation", "-s", "short", "--items", "items.jsonl")
    assert status == 0
    assert "short: it takes 2 s in one request, so 1 of the recordings will go in pieces" in said
    found = json.loads((tmp_path / "items.jsonl").read_text())["segments"]
    assert [segment["speaker"] for segment in found] == [f"1:{name}", f"2:{name}"]


def test_a_diarizer_is_sent_longer_pieces_when_its_speakers_count(serve):
    system = make(serve(OPENAI), DIARIZER)
    assert [system.longest_for(question(system, speakers=s)) for s in (False, True)] == [300, 750]


# The makers' SDKs ask these servers in the same way, and read the same from them.

WAV = encode(tone(3).load(), "wav")


def named(name):
    *_, rows, names = CASES[name]
    return [(*row[:3], names[row[3]]) for row in rows]


def test_deepgrams_sdk(serve):
    from deepgram import DeepgramClient, DeepgramClientEnvironment

    server = serve(SERVICES["deepgram"], SAID)
    hosts = dict.fromkeys(["base", "production", "agent", "agent_rest"], server.url)
    sdk = DeepgramClient(api_key=KEY, environment=DeepgramClientEnvironment(**hosts))
    result = sdk.listen.v1.media.transcribe_file(
        request=WAV, model="nova-3", diarize_model="latest"
    )
    words = result.results.channels[0].alternatives[0].words
    assert [(w.punctuated_word, w.start, w.end, w.speaker) for w in words] == WORDS


def test_assemblyais_sdk(serve, monkeypatch):
    import io

    import assemblyai

    server = serve(SERVICES["assemblyai"], SAID)
    monkeypatch.setattr(assemblyai.settings, "api_key", KEY)
    monkeypatch.setattr(assemblyai.settings, "base_url", server.url)
    config = assemblyai.TranscriptionConfig(speech_models=["universal-2"], speaker_labels=True)
    words = assemblyai.Transcriber(config=config).transcribe(io.BytesIO(WAV)).words
    assert [(w.text, w.start / 1000, w.end / 1000, w.speaker) for w in words] == named("assemblyai")


def test_elevenlabs_sdk(serve):
    from elevenlabs.client import ElevenLabs

    server = serve(SERVICES["elevenlabs"], SAID)
    result = ElevenLabs(api_key=KEY, base_url=server.url).speech_to_text.convert(
        file=WAV, model_id="scribe_v3", diarize=True, timestamps_granularity="word"
    )
    words = [word for word in result.words if word.type == "word"]
    assert [(w.text, w.start, w.end, w.speaker_id) for w in words] == named("elevenlabs")


def test_openais_sdk(serve):
    import openai

    server = serve(OPENAI, SAID)
    with openai.OpenAI(base_url=server.url, max_retries=0, _strict_response_validation=True) as sdk:
        create, file = sdk.audio.transcriptions.create, ("a.wav", WAV)
        turns = create(file=file, model=DIARIZER, response_format="diarized_json").segments
        words = create(
            file=file,
            model="whisper-1",
            response_format="verbose_json",
            timestamp_granularities=["word", "segment"],
        ).words
    assert [(t.text.strip(), t.start, t.end, t.speaker) for t in turns] == named("diarizer")
    assert (words[1].word, words[1].start, words[1].end) == ("Ann", 0.5, 0.9)


def test_geminis_sdk(serve):
    from google import genai
    from google.genai import types

    server = serve(SERVICES["gemini"], SAID)
    hints = types.AudioTranscriptionConfig(word_timestamp=True, diarization=True)
    with genai.Client(api_key=KEY, vertexai=False, http_options={"base_url": server.url}) as sdk:
        result = sdk.models.generate_content(
            model=TRANSCRIBER,
            contents=[types.Part.from_bytes(data=WAV, mime_type="audio/wav")],
            config={"audio_transcription_config": hints},
        )
    turn = result.candidates[0].content.parts[1].audio_transcription
    word = turn.words[0]
    assert (turn.speaker_label, word.start_offset, word.end_offset) == ("spk:1", "1.25s", "1.500s")
