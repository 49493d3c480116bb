"""The SDKs of Speechmatics, Soniox, Gladia and Rev AI take the stand-ins for their services."""

from pathlib import Path

import pytest

from earmark.audio.codecs.encode import encode
from tests.support.services import KEY, SERVICES, Answer
from tests.support.services.client import tone

SAID = Answer.of(("Hello,", 0, 0.4, 0), ("Ann.", 0.5, 0.9, 1))


@pytest.fixture
def wav():
    Path("a.wav").write_bytes(encode(tone().load(), "wav"))
    return "a.wav"


def check(server):
    [asked] = server.asked
    assert (asked.language, asked.keywords, asked.seconds, server.jobs) == ("de", ["a", "b"], 1, {})


def test_speechmatics(serve, wav):
    from speechmatics.batch import Client, Model, TranscriptionConfig

    server = serve(SERVICES["speechmatics"], SAID)
    config = TranscriptionConfig(
        model=Model.ENHANCED,
        language="de",
        diarization="speaker",
        additional_vocab=[{"content": "a"}, {"content": "b"}],
    )
    with Client() as sdk:  # It finds the key and the address in the variables that earmark reads.
        result = sdk.transcribe(wav, transcription_config=config)
        [listed] = sdk.list_jobs(limit=100)
        sdk.delete_job(listed.id)
    assert result.transcript_text == "SPEAKER S1: Hello,\nSPEAKER S2: Ann."
    assert (result.results[2].start_time, listed.data_name, result.job.duration) == (0.5, wav, 1)
    check(server)


def test_soniox(serve, wav):
    from soniox import SonioxClient
    from soniox.errors import SonioxNotFoundError
    from soniox.types import CreateTranscriptionConfig

    server = serve(SERVICES["soniox"], SAID)
    config = CreateTranscriptionConfig(
        language_hints=["de"], context={"terms": ["a", "b"]}, enable_speaker_diarization=True
    )
    with SonioxClient(api_base_url=server.url) as sdk:
        file = sdk.files.upload(wav, client_reference_id="file")
        job = sdk.stt.create(
            model="stt-async-v6", file_id=file.id, client_reference_id="job", config=config
        )
        assert sdk.stt.wait(job.id).audio_duration_ms == 1000
        result = sdk.stt.get_transcript(job.id)
        listed = [*sdk.files.list().files, *sdk.stt.list().transcriptions]
        sdk.stt.destroy(job.id)
        with pytest.raises(SonioxNotFoundError, match="Job not found"):
            sdk.stt.get(job.id)
    assert [row.client_reference_id for row in listed] == ["file", "job"]
    last = result.tokens[-1]
    assert (result.text, last.end_ms, last.speaker, server.files) == (SAID.text, 900, "2", {})
    check(server)


def test_gladia(serve, wav):
    from gladiaio_sdk import GladiaClient

    server = serve(SERVICES["gladia"], SAID)
    sdk = GladiaClient(api_url=server.url).prerecorded()
    options = {
        "model": "solaria-1",
        "language_config": {"languages": ["de"]},
        "custom_vocabulary": True,
        "custom_vocabulary_config": {"vocabulary": ["a", "b"]},
        "custom_metadata": {"earmark": "mark"},
        "diarization": True,
    }
    job = sdk.transcribe(wav, options)
    found = [sdk.list({"custom_metadata": {"earmark": mark}}).items for mark in ("mark", "other")]
    assert [[item.id for item in items] for items in found] == [[job.id], []]
    assert sdk.delete(job.id)
    said = job.result.transcription
    last = said.utterances[-1]
    assert (said.full_transcript, last.words[0].start, last.speaker) == (SAID.text, 0.5, 1)
    check(server)


def test_revai(serve, wav):
    from rev_ai import CustomVocabulary, JobStatus
    from rev_ai.apiclient import RevAiAPIClient

    server = serve(SERVICES["revai"], SAID)
    sdk = RevAiAPIClient(KEY, url=server.url)
    terms = [CustomVocabulary(["a", "b"])]
    job = sdk.submit_job_local_file(
        wav, metadata="mark", language="de", transcriber="machine", custom_vocabularies=terms
    )
    assert sdk.get_job_details(job.id).status == JobStatus.TRANSCRIBED
    last = sdk.get_transcript_object(job.id).monologues[-1]
    assert [listed.metadata for listed in sdk.get_list_of_jobs(limit=1000)] == ["mark"]
    sdk.delete_job(job.id)
    assert (last.speaker, last.elements[0].value, last.elements[0].timestamp) == (1, "Ann", 0.5)
    check(server)
