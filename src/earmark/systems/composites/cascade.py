"""Cascades, and the controls that show what hearing adds."""

from collections.abc import Iterator
from dataclasses import replace

from earmark.audio.clip import Clip
from earmark.systems.base import (
    AnySystem,
    Call,
    Composite,
    Message,
    Reply,
    Request,
    System,
    with_clips,
)
from earmark.systems.composites.diarized import Diarized
from earmark.systems.constraints import unconstrained
from earmark.text.replies.outcome import visible

TRANSCRIBE = (
    "Write down exactly what is said in this recording, in the language that is spoken. "
    "Reply with the transcript and nothing else."
)


def transcription_request(clip: Clip | None, like: Request) -> Request:
    """The request for a plain transcript, as the transcription task would make it."""
    parts = (TRANSCRIBE,) if clip is None else (clip, TRANSCRIBE)
    messages = (Message("user", parts),)
    like = unconstrained(like) if like.constrained else like
    like = replace(like, word_times=False, speakers=False)
    return replace(like, messages=messages, instructions=None, transcription=True, speech=False)


def recital_request(text: str, language: str | None) -> Request:
    """The request for a voice to say `text`."""
    return Request((Message("user", (text,)),), language=language, speech=True)


class Cascade(Composite):
    """`A+B`: A writes down each clip, and B answers from the words alone."""

    def __init__(self, first: AnySystem, second: AnySystem) -> None:
        self.first = first
        self.second = second
        self.speaks = second.speaks

    @property
    def parts(self) -> tuple[AnySystem, ...]:
        return self.first, self.second

    async def compose(self, request: Request, call: Call) -> Reply:
        return await self.answer(request, call, conversing=request.speech)

    async def answer(self, request: Request, call: Call, *, conversing: bool) -> Reply:
        """The transcript is quoted, unless B is `conversing` or has no other prompt."""
        prompted = any(isinstance(part, str) and part for part in request.messages[0].parts)
        quote = _quote if prompted and not conversing else str
        if not request.clips and listens(self.first):
            return await call(self.second, request)  # A written prompt needs no transcript.
        transcripts: dict[int, str] = {}
        # Data without audio can still be read by the text control.
        for clip in request.clips or (None,):
            if id(clip) not in transcripts:
                reply = await call(self.first, transcription_request(clip, request))
                transcripts[id(clip)] = visible(reply.text).strip()
        messages = list(with_clips(request, lambda clip: quote(transcripts[id(clip)])).messages)
        if not request.clips:
            messages[0] = replace(
                messages[0], parts=(quote(transcripts[id(None)]), *messages[0].parts)
            )
        reply = await call(self.second, _as_text(replace(request, messages=tuple(messages))))
        return replace(reply, heard="\n".join(transcripts.values()))


class Voiced(Composite):
    """`A+VOICE`: A answers in writing, and the voice says the whole answer once it is written."""

    speaks = True

    def __init__(self, writer: AnySystem, voice: System) -> None:
        self.writer = writer
        self.voice = voice
        self.hears, self.reads = writer.hears, writer.reads

    @property
    def parts(self) -> tuple[AnySystem, ...]:
        return self.writer, self.voice

    async def compose(self, request: Request, call: Call) -> Reply:
        asked = replace(request, speech=False)
        if not self.writer.reads:
            asked = transcription_request(next(iter(request.clips), None), request)
        if isinstance(self.writer, Cascade):
            written = await self.writer.answer(asked, call, conversing=request.speech)
        else:
            written = await call(self.writer, asked)
        if not request.speech or not (words := visible(written.text).strip()):
            return replace(written, audio=None)
        recital = replace(recital_request(words, request.language), repeat=request.repeat)
        spoken = await call(self.voice, recital)
        return replace(
            spoken,
            text=words,
            finish=written.finish if spoken.finish == "stop" else spoken.finish,
            model="+".join(filter(None, (written.model, spoken.model))) or None,
            heard=written.heard,
        )


class NoAudio(Composite):
    """`no-audio+B`: B gets the question alone. This shows what can be guessed without audio."""

    def __init__(self, second: AnySystem) -> None:
        self.second = second

    @property
    def parts(self) -> tuple[AnySystem, ...]:
        return (self.second,)

    async def compose(self, request: Request, call: Call) -> Reply:
        note = "The recording is not available. Give your best answer all the same."
        return await call(self.second, _as_text(with_clips(request, note)))


def leaves(system: AnySystem) -> Iterator[System]:
    """The plain systems inside a system."""
    if isinstance(system, Composite):
        for part in system.parts:
            yield from leaves(part)
    else:
        yield system


def listens(system: AnySystem) -> bool:
    """Whether any audio reaches a model, so that the clips must be there and be whole."""
    if isinstance(system, Cascade):
        return listens(system.first)
    if isinstance(system, Voiced):
        return listens(system.writer)
    if isinstance(system, Diarized):
        return any(map(listens, system.parts))
    if isinstance(system, Composite):
        return not isinstance(system, NoAudio)
    return system.hears and system.stored


def _quote(transcript: str) -> str:
    fenced = transcript.replace("</transcript", "< /transcript")
    return f"The recording is given as its transcript:\n<transcript>{fenced}</transcript>"


def _as_text(request: Request) -> Request:
    return replace(request, language=None, keywords=(), transcription=False)
