"""Each maker's own SDK accepts its stand-in, and hears the words of a forced turn through it."""

import asyncio
import base64
import inspect
import threading

import pytest

from tests.support.services import KEY
from tests.support.streaming import STREAMS, tones

TEXT = " ".join(tones.PLAIN.values())


def chunks(rate=16_000):
    pcm = tones.sound(tones.PLAIN, rate).tobytes()
    return [pcm[at : at + rate // 5] for at in range(0, len(pcm), rate // 5)]


def deepgram_client(server):
    from deepgram import DeepgramClient, DeepgramClientEnvironment

    urls = dict.fromkeys(("base", "production", "agent", "agent_rest"), f"ws://{server.host}")
    return DeepgramClient(api_key=KEY, environment=DeepgramClientEnvironment(**urls))


def deepgram(server):
    from deepgram.listen.v1 import types

    audio = {"encoding": "linear16", "sample_rate": 16_000, "interim_results": "true"}
    with deepgram_client(server).listen.v1.connect(
        model="nova-3", endpointing="false", **audio
    ) as line:
        for chunk in chunks():
            line.send_media(chunk)
        line.send_finalize()
        line.send_close_stream()
        *results, last = line
    for message in server.sent:  # The SDK itself reads its messages without checking them.
        getattr(types, f"ListenV1{message['type']}").model_validate(message)
    assert isinstance(last, types.ListenV1Metadata)
    assert any(result.from_finalize for result in results)
    return " ".join(r.channel.alternatives[0].transcript for r in results if r.is_final)


def flux(server):
    from deepgram.listen.v2 import types

    audio = {"encoding": "linear16", "sample_rate": 16_000, "eot_threshold": 1.0}
    with deepgram_client(server).listen.v2.connect(model="flux-general-en", **audio) as line:
        for chunk in chunks():
            line.send_media(chunk)
        line.send_force_end_turn()
        turn = next(m for m in line if getattr(m, "event", None) == "EndOfTurn")
    for message in server.sent:
        getattr(types, f"ListenV2{message['type']}").model_validate(message)
    assert turn.trigger == "manual"
    return turn.transcript


def assemblyai(server):
    from assemblyai.streaming import v3

    client = v3.StreamingClient(
        v3.StreamingClientOptions(api_key=KEY, api_host=f"ws://{server.host}", connect_timeout=60)
    )
    turns, ended = [], threading.Event()
    client.on(v3.StreamingEvents.Turn, lambda _, turn: turns.append(turn))
    client.on(v3.StreamingEvents.Termination, lambda *_: ended.set())
    client.connect(v3.StreamingParameters(sample_rate=16_000, speech_model="universal-3-6-pro"))
    client.stream(chunks())
    client.force_endpoint()
    client.disconnect(terminate=True)
    assert ended.wait(60)
    return " ".join(turn.transcript for turn in turns if turn.end_of_turn)


def openai(server):
    from openai import OpenAI
    from openai.types.realtime import RealtimeServerEvent
    from pydantic import TypeAdapter

    audio = {
        "format": {"type": "audio/pcm", "rate": 24_000},
        "transcription": {"model": server.spec.partition(":")[2], "languages": ["en"]},
        "turn_detection": None,
    }
    client = OpenAI(api_key=KEY, base_url=server.url)
    with client.realtime.connect(extra_query={"intent": "transcription"}) as line:
        line.session.update(session={"type": "transcription", "audio": {"input": audio}})
        for chunk in chunks(24_000):
            line.input_audio_buffer.append(audio=base64.b64encode(chunk).decode())
        line.input_audio_buffer.commit()
        done = next(event for event in line if event.type.endswith("transcription.completed"))
    list(map(TypeAdapter(RealtimeServerEvent).validate_python, server.sent))
    return done.transcript


async def elevenlabs(server):
    from elevenlabs.realtime import AudioFormat, RealtimeEvents, ScribeRealtime

    audio = {"audio_format": AudioFormat.PCM_16000, "sample_rate": 16_000}
    line = await ScribeRealtime(KEY, server.url).connect({"model_id": "scribe_v3_live", **audio})
    committed = asyncio.get_running_loop().create_future()
    line.on(RealtimeEvents.COMMITTED_TRANSCRIPT, committed.set_result)
    for chunk in chunks():
        await line.send({"audio_base_64": base64.b64encode(chunk).decode()})
    await line.commit()
    text = (await committed)["text"]
    await line.close()
    return text


def soniox(server):
    from soniox import SonioxClient
    from soniox.types import RealtimeSTTConfig

    client = SonioxClient(api_key=KEY, websocket_base_url=f"ws://{server.host}{server.path}")
    audio = {"audio_format": "pcm_s16le", "sample_rate": 16_000, "num_channels": 1}
    with client.realtime.stt.connect(config=RealtimeSTTConfig(model="stt-rt-v5", **audio)) as line:
        for chunk in chunks():
            line.send_byte_chunk(chunk)
        line.finalize()
        line.finish()
        events = list(line.receive_events())
    *words, mark = (token.text for event in events for token in event.tokens if token.is_final)
    assert (mark, events[-1].finished) == ("<fin>", True)
    return "".join(words)


async def speechmatics(server):
    from speechmatics import rt

    finals = []
    async with rt.AsyncClient(api_key=KEY, url=f"ws://{server.host}{server.path}") as client:
        client.on(rt.ServerMessageType.ADD_TRANSCRIPT, finals.append)
        await client.start_session(
            transcription_config=rt.TranscriptionConfig(enable_partials=True),
            audio_format=rt.AudioFormat(rt.AudioEncoding.PCM_S16LE, 16_000),
        )
        for chunk in chunks():
            await client.send_audio(chunk)
        await client.force_end_of_utterance()
        await client.stop_session()
    results = map(rt.TranscriptResult.from_message, finals)
    return "".join(result.metadata.transcript for result in results).strip(". ")


SDKS = {
    sdk.__name__: sdk
    for sdk in (deepgram, flux, assemblyai, openai, elevenlabs, soniox, speechmatics)
}


@pytest.mark.parametrize("name", STREAMS)
def test_the_makers_sdk_accepts_the_stand_in(name):
    server, sdk = STREAMS[name](), SDKS[name.removesuffix("-live")]

    async def drive():
        await server.start()
        work = sdk(server) if inspect.iscoroutinefunction(sdk) else asyncio.to_thread(sdk, server)
        return await asyncio.wait_for(work, 120)

    with server.socket:
        assert asyncio.run(drive()).strip() == TEXT
    assert [len(asked.forced_at) for asked in server.asked] == [1]
