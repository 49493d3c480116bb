"""Amazon Transcribe's streaming WebSocket. botocore checks the signature and reads the framing."""

import asyncio
import io
import json
import re
import wave
from binascii import crc32

from aiohttp import web
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.eventstream import EventStreamBuffer

from tests.support.services.base import Asked, Raw, Service

SECRET = "planted/secret+5b2d4f60a8c77f3a9c1e"
OPTIONS = ("language-code", "identify-language", "language-options", "show-speaker-label")
SIGNING = [
    f"X-Amz-{name}"
    for name in "Algorithm Credential Date Expires SignedHeaders Security-Token Signature".split()
]
KINDS = {400: "BadRequest", 429: "LimitExceeded", 500: "InternalFailure"}
AUDIO = {":message-type": "event", ":event-type": "AudioEvent"}


def framed(headers, payload):
    head = b"".join(
        bytes([len(name)]) + name.encode() + b"\x07" + len(value).to_bytes(2) + value.encode()
        for name, value in headers.items()
    )
    prelude = (len(head) + len(payload) + 16).to_bytes(4) + len(head).to_bytes(4)
    message = prelude + crc32(prelude).to_bytes(4) + head + payload
    return message + crc32(message).to_bytes(4)


class AmazonStreams(Service):
    """`key` is the access key's id. `arrivals` holds when each message of the last stream came."""

    provider = "amazon"
    models = ("streaming",)
    key_variable, base_variable = "AWS_ACCESS_KEY_ID", "AWS_ENDPOINT_URL_TRANSCRIBE_STREAMING"
    secret, token, region = SECRET, None, "eu-west-1"
    close_code = 1000

    @property
    def env(self):
        secret = {"AWS_SECRET_ACCESS_KEY": self.secret} if self.key else {}
        return super().env | secret | {"AWS_REGION": self.region}

    def point(self, monkeypatch):
        """The audio comes at once, so that no test waits for it."""
        monkeypatch.setattr("earmark.systems.hosted.vendors.amazon.event_stream._SPEED", 1e6)
        return super().point(monkeypatch)

    def routes(self):
        return [web.get("/stream-transcription-websocket", self.stream)]

    def presented_key(self, request):
        return request.query.get("X-Amz-Credential", "").partition("/")[0]

    def error(self, status, message, kind=None):
        kind = kind or KINDS.get(status, "UnrecognizedClient")
        return Raw(status, {"Message": message}, {"x-amzn-ErrorType": f"{kind}Exception"})

    def no_credit(self):
        return self.error(403, "The key needs a subscription", "SubscriptionRequired")

    async def stream(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        try:
            self.check(request)
            if (pcm := await self.listen(socket)) is None:
                return socket
            query, file = request.query, io.BytesIO()
            with wave.open(file, "wb") as wav:
                wav.setparams((1, 2, int(query["sample-rate"]), 0, "NONE", ""))
                wav.writeframes(pcm)
            clips, language = [self.hear(file.getvalue())], query.get("language-code")
            answer = await self.think(Asked("streaming", clips, language=language, wire=query))
            for result in results(answer, query.get("show-speaker-label") == "true"):
                await self.send(socket, [result])
                if self.breaks(request):
                    request.transport.abort()
                    return socket
        except Raw as refusal:
            kind = refusal.headers["x-amzn-ErrorType"]
            headers = {":message-type": "exception", ":exception-type": kind}
            await socket.send_bytes(framed(headers, json.dumps(refusal.body).encode()))
        await socket.close(code=self.close_code)
        return socket

    def check(self, request):
        query = request.query
        self.expect(query, ["media-encoding", "sample-rate"], [*OPTIONS, *SIGNING])
        if ("language-code" in query) == ("identify-language" in query):
            raise self.error(400, "Give either a language code or language identification.")
        if not re.fullmatch("[a-z]{2,3}-[A-Z]{2}", query.get("language-code", "en-US")):
            raise self.error(400, "languageCode failed to satisfy its constraint.")
        if query["media-encoding"] != "pcm" or not 8000 <= int(query["sample-rate"]) <= 48000:
            raise self.error(400, "The encoding or the sample rate is not supported.")
        if not self.key:
            return
        unsigned, _, signature = request.raw_path.partition("&X-Amz-Signature=")
        again = AWSRequest("GET", f"http://{request.host}{unsigned}")
        again.context["timestamp"] = query["X-Amz-Date"]
        signer = SigV4QueryAuth(Credentials(self.key, self.secret), "transcribe", self.region)
        canonical = signer.canonical_request(again)
        right = signer.signature(signer.string_to_sign(again, canonical), again)
        valid = int(query["X-Amz-Expires"]) <= 300 and query["X-Amz-SignedHeaders"] == "host"
        if signature != right or not valid or query.get("X-Amz-Security-Token") != self.token:
            words = "The request signature we calculated does not match the signature you provided."
            raise self.error(403, f"{words} It was: {canonical}", "InvalidSignature")

    async def listen(self, socket):
        """The samples, or None if the client left before it had ended them."""
        chunks, self.arrivals = [], []
        async for frame in socket:
            self.arrivals.append(asyncio.get_running_loop().time())
            (buffer := EventStreamBuffer()).add_data(frame.data)
            [message] = buffer
            if not AUDIO.items() <= message.headers.items():
                raise self.error(400, "Could not decode the audio stream that you provided.")
            if not message.payload:
                return b"".join(chunks)
            chunks.append(message.payload)
        return None

    async def send(self, socket, found):
        payload = self.mangle(json.dumps({"Transcript": {"Results": found}}).encode())
        headers = {":message-type": "event", ":event-type": "TranscriptEvent"}
        await socket.send_bytes(framed(headers, payload))


def results(answer, named):
    """For each turn, a partial result with a wrong guess, and then the final one."""
    turns = [(turn.text, words) for turn, words in answer.turns] or [(answer.text, [])]
    for number, (text, words) in enumerate(turn for turn in turns if turn[0]):
        items = []
        for word in words:
            bare, who = word.text.rstrip(",.?"), {"Speaker": str(word.speaker)} if named else {}
            times = {"StartTime": word.start, "EndTime": word.end}
            items.append({"Content": bare, "Type": "pronunciation"} | times | who)
            if mark := word.text[len(bare) :]:
                times["StartTime"] = word.end
                items.append({"Content": mark, "Type": "punctuation"} | times)
        for partial, best in ((True, ("um", [])), (False, (text, items))):
            alternatives = [dict(zip(("Transcript", "Items"), best, strict=True))]
            yield {"ResultId": f"r{number}", "IsPartial": partial, "Alternatives": alternatives}
