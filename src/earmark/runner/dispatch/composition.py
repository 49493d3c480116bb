"""Runs a composite, and adds up the usage, time and cost of its parts' calls."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import astuple, replace

from earmark.runner.record import Exchange
from earmark.systems.base import AnySystem, Composite, Reply, Request, Usage


async def compose(
    system: Composite,
    request: Request,
    call_part: Callable[[AnySystem, Request], Awaitable[Exchange]],
) -> Exchange:
    asked: list[Exchange] = []

    async def call(part: AnySystem, part_request: Request) -> Reply:
        asked.append(exchange := await call_part(part, part_request))
        return exchange.reply

    last = await system.compose(request, call)
    # The calls may have ended in any order, and a stored reply is paid for once.
    by_id = {part.id or 0: part for exchange in asked for part in exchange.calls}
    parts = tuple(by_id[number] for number in sorted(by_id))
    seconds = max([last.seconds, *(exchange.reply.seconds for exchange in asked)])
    whole = _with_totals(replace(last, seconds=seconds), [part.reply for part in parts])
    if request.live:
        whole = replace(whole, latency=None)
    return Exchange(type(system).__name__, "part", whole, parts=parts)


def _with_totals(last: Reply, calls: Sequence[Reply]) -> Reply:
    if not calls:
        return last
    costs = [call.cost for call in calls if call.cost is not None]
    latency = sum(call.latency or 0.0 for call in calls)
    waited = latency - (last.latency or 0.0)
    timed = all(call.latency is not None for call in calls)
    return replace(
        last,
        usage=Usage(*map(sum, zip(*(astuple(call.usage) for call in calls), strict=True))),
        latency=latency if timed else None,
        first_token=None if last.first_token is None else waited + last.first_token,
        first_sound=waited + last.first_sound if timed and last.first_sound is not None else None,
        cost=sum(costs) if len(costs) == len(calls) else None,
    )
