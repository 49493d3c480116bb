"""Live systems with planted delays and faults, and turns for them to hear."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import earmark
from earmark.audio.clip import Cached
from earmark.audio.effects.recipes import Effect
from earmark.systems import CallError, Stream, System, TurnSetting
from tests.support.runs import TEXT, manifest

START, END = 0.2, 1.2


class Planted(System):
    """Ends turn `n` after `delay + n / 1000` seconds. Each fault is a list of turns.

    Under a sweep the setting is added to the delay, and a setting of 0.5 or more cuts nobody off.
    """

    live_modes = ("native", "forced")
    turn_setting = TurnSetting("seconds of silence", 0.1, 3)

    def __init__(self, delay, text=TEXT, *, cuts=(), loses=(), stalls=(), fails=(), in_noise=0):
        self.delay, self.text, self.in_noise = delay, text, in_noise
        self.cuts, self.loses, self.stalls, self.fails = map(list, (cuts, loses, stalls, fails))
        self.concurrency = 1 if stalls else 40
        self._identity = {"provider": "planted", "model": repr(vars(self))}

    def identity(self):
        return self._identity

    async def reply(self, request):
        stream, setting = await Stream.prepare(request, chunk=0.2), request.live.end_of_turn or 0
        clip, noisy = request.clips[0], False
        while isinstance(clip, Cached | Effect):
            clip, noisy = clip.clip, noisy or isinstance(clip, Effect)
        number = round(float(clip.load().samples[0]) * 32768) - 100
        if number in self.fails:
            raise CallError("the line dropped")
        last = END + self.delay + setting + number / 1000 + self.in_noise * noisy
        first, _, rest = self.text.partition(" ")
        steps = [(0.5, "partial", first)]
        if number in self.cuts and setting < 0.5:
            steps += [(0.7, "final", first), (0.7, "end_of_turn"), (1.0, "partial", rest)]
            steps += [(last, "final", rest), (last, "end_of_turn")]
        elif number in self.loses:
            steps += [(1.0, "partial", self.text)]
        else:
            steps += [
                (1.0, "partial", self.text),
                (last, "final", self.text),
                (last, "end_of_turn"),
            ]
        loop = asyncio.get_running_loop()
        for place, (time, method, *arguments) in enumerate(steps):
            # Timers that are due together run in any order.
            loop.call_later(time + place * 1e-6, getattr(stream, method), *arguments)
        async for _ in stream:
            if number in self.stalls and stream.sent < 0.3:
                loop.stall(0.5)
        return stream.reply()


def turns(count=24, **columns):
    return manifest(count, seconds=1.4, **{"speech_start": START, "speech_end": END} | columns)


def run_live(systems, data=None, **options):
    # Playwright keeps an event loop in this thread, which a command would not meet.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(
            earmark.run, data or turns(), systems, **{"live": True} | options
        ).result()
