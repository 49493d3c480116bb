"""What the local services that speak share: their sound, and the life of a WebSocket."""

import asyncio
import base64
import json
import zlib

import numpy as np
from aiohttp import WSMsgType, web

from tests.support.services.base import Audio, Raw, Service

RATE = 24000


def pcm(text, voice):
    """A synthetic tone of 0.1 s for each word, whose pitch depends on the word and the voice."""
    pitches = [150 + zlib.crc32(f"{voice} {word}".encode()) % 200 for word in text.split()]
    phases = np.outer(pitches, 2 * np.pi * np.arange(RATE // 10) / RATE)
    return (9000 * np.sin(phases)).astype("<i2").tobytes()


def encoded(data):
    return base64.b64encode(data).decode()


class Speaking(Service):
    """Each word of its answer costs one token of text and two of audio."""

    voices: tuple[str, ...]

    async def think_aloud(self, asked, max_tokens):
        """The answer, and its tokens of text and of audio."""
        answer = await self.think(asked, max_tokens and max_tokens // 3)
        return answer, len(answer.tokens), 2 * len(answer.tokens)


class SocketService(Speaking):
    """`faults` strike the handshake, except "broken_stream", which drops the line in mid-reply.

    `edit` is a function from the list of a reply's messages to those that are sent. Among them may
    be bytes for a raw frame, and a pair for a close code and its reason.
    """

    binary = False

    def __init__(self, *args, edit=list, **options):
        super().__init__(*args, **options)
        self.edit = edit

    async def converse(self, request, socket):
        raise NotImplementedError

    async def refuse(self, socket, refusal):
        """Say within a session what `refusal` would say over HTTP."""
        raise NotImplementedError

    def _admit(self, request):
        """Both makers complete the handshake first, and only then refuse a key."""
        if not self.key or self.presented_key(request) == self.key:
            super()._admit(request)

    async def session(self, request):
        socket = web.WebSocketResponse(max_msg_size=15 * 2**20)
        await socket.prepare(request)
        try:
            if self.key and self.presented_key(request) != self.key:
                raise self.wrong_key(self.presented_key(request))
            await self.converse(request, socket)
        except Raw as refusal:
            await self.refuse(socket, refusal)
        return socket

    async def messages(self, socket):
        async for frame in socket:
            if frame.type is WSMsgType.TEXT:
                yield json.loads(frame.data)
            elif frame.type is WSMsgType.BINARY:
                raise self.error(400, "Binary frames are not supported")

    async def send(self, socket, message):
        data = message if isinstance(message, bytes) else self.mangle(json.dumps(message).encode())
        await socket.send_frame(data, WSMsgType.BINARY if self.binary else WSMsgType.TEXT)

    async def play(self, request, socket, messages):
        breaking = self.breaks(request)
        for message in self.edit(messages[:-1] if breaking else messages):
            if isinstance(message, tuple):
                await socket.close(code=message[0], message=message[1].encode()[:123])
                return
            await self.send(socket, message)
            await asyncio.sleep(self.per_token)
        if breaking:
            request.transport.close()

    def hear_pcm(self, data, rate):
        if len(data) % 2 or data.startswith(b"RIFF"):
            raise self.error(400, "The audio must be bare 16-bit samples")
        audio = Audio(data, len(data) / 2 / rate, rate, "PCM")
        audio.samples = np.frombuffer(data, "<i2") / np.float32(32768)
        return audio
