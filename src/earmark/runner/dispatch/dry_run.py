"""What a dry run does in place of a call."""

from earmark.runner.dispatch.lane import Lane
from earmark.runner.dispatch.memory import Lease
from earmark.systems.base import Reply, Request

_WORDS_A_SECOND = 2.5


async def placeholder_reply(lane: Lane, key: str, request: Request, lease: Lease) -> Reply:
    """Add the request's likely cost to the lane, and make up a reply.

    Its text is unique and as long as a transcript, so that a cascade's second half is priced too.
    """
    seconds = await lease.seconds(request.clips)
    usage = await lease.memory.aside(lambda: lane.system.estimate(request))
    cost = lane.system.cost(usage)
    lane.made += 1
    lane.cost = None if cost is None or lane.cost is None else lane.cost + cost
    words = round(_WORDS_A_SECOND * seconds) or usage.output_tokens
    return Reply(key + " word" * words, usage=usage, latency=0.0, cost=cost)
