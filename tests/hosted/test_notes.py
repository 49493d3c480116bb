"""What a user is told before any call, and in the report: a model's end, and terms not sent."""

import json
from datetime import date
from pathlib import Path

import pytest

import earmark
from earmark.cli import main
from earmark.systems.hosted.prices import end_warning
from tests.support.runs import manifest
from tests.support.services import SERVICES, ElevenLabsScribe, GeminiContent, OpenAITranscriptions
from tests.support.services.client import make
from tests.support.services.openai import MistralTranscriptions, VLLMTranscriptions


def notes(system, **options):
    report = earmark.run(manifest(1), {"it": system}, **options)
    return [note for note in report.to_dict()["notes"] if note.startswith("it: ")]


@pytest.mark.parametrize("flags", [[], ["--dry-run"]], ids=["run", "dry run"])
def test_a_model_that_has_ended_is_named_at_the_start_and_in_the_result(serve, capsys, flags):
    serve(ElevenLabsScribe, models=["scribe_v1"])
    assert main(["run", manifest(1), "-s", "elevenlabs:scribe_v1", "--json", *flags]) == 0
    out, err = capsys.readouterr()
    note = "elevenlabs:scribe_v1: the announced end of scribe_v1 was 2026-07-09. Try scribe_v3."
    assert note in err
    assert note in json.loads(out)["notes"]
    if not flags:
        assert note in earmark.reopen(normalizer="none").to_dict()["notes"]


def test_so_is_one_inside_a_cascade_or_one_that_grades(serve):
    serve(SERVICES["anthropic"], "yes", models=["claude-opus-4-1"])
    model, heard = "anthropic:claude-opus-4-1", serve(GeminiContent).spec
    row = {"audio": "0.wav", "text": "a dog", "question": "What is it?", "answer": "a dog"}
    manifest(1)
    Path("questions.jsonl").write_text(json.dumps(row))
    for system, options in ((f"reference+{model}", {}), (heard, {"grader": model})):
        report = earmark.run("questions.jsonl", system, task="answer", **options).to_dict()
        assert sum("end of claude-opus-4-1" in note for note in report["notes"]) == 1


def test_another_server_does_not_end_with_openais_model_of_that_name(serve):
    name = "gpt-4o-audio-preview"
    server = serve(SERVICES["openai"], models=[name])
    assert len(notes(make(server))) == 1
    assert notes(make(server, base_url=server.url)) == []


@pytest.mark.parametrize(
    ("model", "day", "words"),
    [
        ("whisper-1", date(2026, 11, 27), None),
        ("whisper-1", date(2026, 11, 28), "is 2027-02-26. Try gpt-transcribe."),
        ("whisper-1", date(2027, 2, 26), "was 2027-02-26."),
        ("gpt-4o-2024-08-06", date(2026, 12, 25), "is 2027-01-14."),
        ("gpt-4o-2024-05-13", date(2026, 12, 25), "was 2026-10-23."),
    ],
)
def test_an_end_is_near_from_ninety_days_before(model, day, words):
    warning = end_warning("openai", model, day)
    assert words in warning if words else warning is None


def test_a_retired_name_that_another_model_answers_to_is_said_to_be_so():
    assert "another model answers" in end_warning("gemini", "gemini-2.5-pro", date(2026, 12, 25))


def test_the_key_terms_that_a_system_was_not_sent_are_named(serve):
    server = serve(OpenAITranscriptions)
    [note] = notes(make(server), keywords=["card", "a<b"])
    assert "it is sent 1 of the 2 key terms" in note
    assert note.endswith("Left out: 'a<b'.")
    assert server.asked[0].keywords == ["card"]
    assert notes(make(server), keywords=["card", "address"]) == []


@pytest.mark.parametrize(
    ("service", "model", "settings", "words"),
    [
        (MistralTranscriptions, None, {"dialect": "mistral"}, "'new_card' for 'new card'"),
        (ElevenLabsScribe, None, {"extra": {"keyterms": ["bank"]}}, "in place of the key terms"),
        (VLLMTranscriptions, "ours", {"dialect": "vllm"}, "FunASR"),
    ],
    ids=["respelt", "replaced", "perhaps dropped"],
)
def test_so_are_other_changes_to_them(serve, service, model, settings, words):
    server = serve(service, models=model and [model])
    [note] = notes(make(server, **settings), keywords=["new card"])
    assert words in note


def test_rev_ai_is_said_to_assume_english_unless_it_is_told_the_language(serve):
    server = serve(SERVICES["revai"])

    def warned(system, **options):
        rows = [{"audio": "0.wav", "text": "hello world"}]
        report = earmark.run(rows, {"it": system}, **options)
        return any("taken for English" in note for note in report.to_dict()["notes"])

    manifest(1)
    assert warned(make(server))
    assert not warned(make(server), language="de")
    assert not warned(make(server, extra={"language": "de"}))
