"""Amazon's stream of framed messages. botocore reads the framing, but has no writer."""

import asyncio
import struct
from binascii import crc32
from collections.abc import AsyncGenerator
from typing import Any

from botocore.eventstream import EventStreamBuffer, ParserError

from earmark.systems.base import GarbledError, RetryError
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.failure import ClosedError
from earmark.systems.hosted.transport.websocket import Socket

_CHUNK = 0.1
"""The seconds of audio in a message."""
_SPEED = 1.0
"""Amazon asks for audio at the pace of speech."""
_STRING, _NORMAL_CLOSE = 7, 1000
_AUDIO_HEADERS = b"".join(
    struct.pack(f"!B{len(name)}sBH", len(name), name, _STRING, len(value)) + value
    for name, value in (
        (b":message-type", b"event"),
        (b":event-type", b"AudioEvent"),
        (b":content-type", b"application/octet-stream"),
    )
)


async def exchange(socket: Socket, sound: Sound) -> AsyncGenerator[Any, None]:
    """Play the sound, and meanwhile yield each message, with its `headers` and `payload`.

    Only a normal close after the last of the audio shows that every message has come.
    """
    playing = asyncio.create_task(_play(socket, sound))
    try:
        while True:
            for message in _messages(await socket.receive_bytes()):
                yield message
    except ClosedError as error:
        if error.code != _NORMAL_CLOSE or not playing.done():
            raise
        await playing
    finally:
        playing.cancel()


async def _play(socket: Socket, sound: Sound) -> None:
    pcm, size = sound.pcm, 2 * round(_CHUNK * sound.rate)
    clock = asyncio.get_running_loop().time
    began = clock()
    for number, at in enumerate(range(0, len(pcm), size)):
        await asyncio.sleep(began + number * _CHUNK / _SPEED - clock())
        await socket.send_bytes(_audio_event(pcm[at : at + size]))
    await socket.send_bytes(_audio_event(b""))  # This ends the stream.


def _audio_event(pcm: bytes) -> bytes:
    lengths = struct.pack("!II", 16 + len(_AUDIO_HEADERS) + len(pcm), len(_AUDIO_HEADERS))
    message = lengths + struct.pack("!I", crc32(lengths)) + _AUDIO_HEADERS + pcm
    return message + struct.pack("!I", crc32(message))


def _messages(frame: bytes) -> list[Any]:
    buffer = EventStreamBuffer()
    buffer.add_data(frame)
    try:
        found = list(buffer)
    except ParserError:
        found = []
    if not found or sum(message.prelude.total_length for message in found) != len(frame):
        raise GarbledError("Amazon sent a broken message.", RetryError.tries)
    return found
