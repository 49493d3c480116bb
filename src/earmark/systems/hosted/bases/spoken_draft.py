"""A spoken reply as it arrives, in pieces of 16-bit audio and of their transcript."""

import base64
import io
import time
import wave
from dataclasses import dataclass, field, replace
from typing import Any

from earmark.systems.base import Event, GarbledError, Reply, Usage
from earmark.systems.hosted.bases.chat import ReplyDraft
from earmark.systems.hosted.transport.wire import find


@dataclass(slots=True)
class SpokenDraft(ReplyDraft):
    """Its clock starts when it is made, so make it just before the prompt is sent."""

    rate: int = 24000
    sound_tokens: int = 0
    """How many of the usage's output tokens are audio."""
    sound: bytearray = field(default_factory=bytearray)
    first_sound: float | None = None
    started: float = field(default_factory=time.perf_counter)

    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    def add_sound(self, holder: Any, name: str) -> None:
        if piece := take_audio(holder, name):
            self.first_sound = self.first_sound or self.elapsed()
            self.sound += piece

    def note(self, text: str | None, events: list[Event]) -> None:
        """Add a piece of the transcript, and list it in `events` with its time."""
        if text:
            self.add(text)
            events.append(Event(self.elapsed(), "text", text))

    def attach(self, reply: Reply, max_tokens: int) -> Reply:
        """The reply with this audio, whose tokens are counted apart from those of the text."""
        if len(self.sound) % 2:
            raise GarbledError("The reply's audio ends in the middle of a sample.")
        total = reply.usage.output_tokens
        text = max(0, total - self.sound_tokens)
        usage = replace(reply.usage, output_tokens=text, output_audio_tokens=self.sound_tokens)
        if (self.sound and not self.sound_tokens) or (reply.text and not total):
            usage = Usage(reply.usage.seconds)  # A partial count would give too low a cost.
        # A stream of audio may end at the limit without saying so.
        finish = "cut_short" if reply.finish == "stop" and total >= max_tokens else reply.finish
        audio = self._wav() if self.sound else None
        return replace(reply, finish=finish, usage=usage, audio=audio, first_sound=self.first_sound)

    def _wav(self) -> bytes:
        file = io.BytesIO()
        with wave.open(file, "wb") as writer:
            writer.setparams((1, 2, self.rate, 0, "NONE", ""))
            writer.writeframes(self.sound)
        return file.getvalue()


def take_audio(holder: Any, name: str) -> bytes:
    """Decode the base64 in `holder[name]` and remove it, so that the audio is stored only once."""
    if not find(str, holder, name):
        return b""
    try:
        return base64.b64decode(holder.pop(name), validate=True)
    except ValueError:
        raise GarbledError("A piece of the reply's audio is not base64.") from None
