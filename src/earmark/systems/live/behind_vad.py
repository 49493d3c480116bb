"""A system that takes whole clips, used live as voice agents use it: behind a VAD."""

import asyncio
from dataclasses import replace

from earmark.audio.analysis.vad import Utterance, speech_probabilities, utterances
from earmark.audio.clip import Cached, Clip, Waveform
from earmark.audio.effects.tail import with_tail
from earmark.audio.files import WaveClip
from earmark.systems import cores
from earmark.systems.base import (
    AnySystem,
    Call,
    CallError,
    Composite,
    Event,
    Reply,
    Request,
    with_clips,
)
from earmark.systems.composites.pieces import joined_finish
from earmark.systems.live import events
from earmark.systems.live.options import Live
from earmark.text.replies.outcome import visible

USUAL_SILENCE = 0.5
_LEAD_IN = 0.3
"""The audio before the VAD's onset that an agent keeps, so that no first sound is lost."""
_LEAD_OUT = 0.2


class BehindVad(Composite):
    """The VAD ends a turn after a silence, and the system then transcribes that turn.

    The VAD looks at no later audio, so its decisions are worked out without waiting for them.
    Each turn is timed by a request of its own, and waits for the turn before it.
    """

    def __init__(self, system: AnySystem) -> None:
        self.system = system

    @property
    def parts(self) -> tuple[AnySystem]:
        return (self.system,)

    async def compose(self, request: Request, call: Call) -> Reply:
        live = request.live
        assert live is not None
        turns, seconds = await asyncio.to_thread(_turns, request.clips[0], live)
        close = seconds + live.tail(seconds)
        marks = {events.FORCE: live.force_at, events.CLOSE: close}
        found = [Event(round(time, 4), kind) for kind, time in marks.items() if time is not None]
        asked, replies, ready = replace(request, live=None, timed=True), [], 0.0
        for turn, clip in turns:
            replies.append(reply := await call(self.system, with_clips(asked, clip)))
            if reply.latency is None:
                raise CallError("its reply has no time, so its delay is not known.")
            ready = max(ready, close if turn.noticed is None else turn.noticed) + reply.latency
            if text := visible(reply.text).strip():
                found.append(events.words(ready, events.FINAL, f" {text}", turn.start, turn.end))
                found.append(Event(round(ready, 4), events.END_OF_TURN))
        found.sort(key=lambda event: event.time)
        return Reply(
            events.text_of(found),
            joined_finish(replies),
            next((reply.model for reply in replies), None),
            seconds=seconds,
            events=tuple(found),
        )


def _turns(clip: Clip, live: Live) -> tuple[list[tuple[Utterance, Clip]], float]:
    """Each turn with its audio, and the clip's length."""
    seconds = clip.load().seconds
    # Without a core of its own, this work would add to the delay of a local model that is timed.
    with cores.shared().hold(1):
        sound = with_tail(clip, live.tail(seconds))
        if live.force_at is None:
            silence = live.end_of_turn or USUAL_SILENCE
            turns = list(utterances(speech_probabilities(sound), silence))
        else:
            turns = [Utterance(0.0, live.speech_end, live.force_at)]
    pieces: list[tuple[Utterance, Clip]] = []
    last = 0.0
    for turn in turns:
        first = max(last, turn.start - _LEAD_IN)
        last = min(turn.end + _LEAD_OUT, turn.noticed or sound.seconds)
        samples = sound.samples[round(first * sound.rate) : round(last * sound.rate)]
        piece = Cached(WaveClip(Waveform(samples, sound.rate)))
        piece.digest()  # For its key, which must not be worked out on the event loop.
        pieces.append((turn, piece))
    return pieces, seconds
