"""Serve until standard input closes: `python -m tests.support.streaming NAME DELAY`."""

import asyncio
import gc
import json
import sys

from tests.support.streaming import STREAMS


async def main(name, delay):
    server = STREAMS[name](delay=float(delay), remember=False)
    await server.start()
    gc.freeze()
    print(json.dumps(server.env), flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main(*sys.argv[1:]))
