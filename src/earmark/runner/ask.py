"""Asks one system a list of requests that belong to no task, with the store and the retries."""

import asyncio
from collections.abc import Sequence

from earmark.audio.clip import Cached
from earmark.errors import EarmarkError, UnreadableAudioError
from earmark.runner.dispatch.dispatcher import Dispatcher
from earmark.runner.dispatch.memory import Lease, without_traceback
from earmark.runner.event_loop import run_to_completion
from earmark.runner.plan import check_prices
from earmark.runner.settings import Settings
from earmark.runner.store import Store
from earmark.systems.base import AnySystem, CallError, Reply, Request, with_clips

_WINDOW = 128


def ask(
    system: AnySystem, requests: Sequence[Request], settings: Settings, name: str = "requests"
) -> list[Reply | EarmarkError]:
    """A reply to each request, or the error that it ended in. `name` labels the progress bar."""
    check_prices({name: system}, settings)
    settings.progress.expect(name, len(requests))

    async def ask_all() -> list[Reply | EarmarkError]:
        window = asyncio.Semaphore(_WINDOW)

        async def one(request: Request) -> Reply | EarmarkError:
            async with window:
                lease = Lease(memory)
                try:
                    hashed = await memory.aside(lambda: _hashed(request))
                    return (await dispatcher.call(system, hashed, lease)).reply
                except (CallError, UnreadableAudioError) as error:
                    error.args = (dispatcher.keys.redact(str(error)),)
                    return without_traceback(error)
                finally:
                    lease.end()
                    settings.progress.advance(name, lease.called)

        with Store(settings.store, create=not settings.dry_run) as store:
            async with Dispatcher(store, settings) as dispatcher, asyncio.TaskGroup() as group:
                memory = dispatcher.memory()
                jobs = [group.create_task(one(request)) for request in requests]
        return [job.result() for job in jobs]

    return run_to_completion(ask_all())


def _hashed(request: Request) -> Request:
    request = with_clips(request, Cached)
    for clip in request.clips:
        clip.digest()
    return request
