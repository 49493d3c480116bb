"""Live streams on the real clock, with the stand-in in another process.

    python benchmarks/live_streams.py [--streams 100] [--service deepgram] [--only pacing|delays]

Pacing: `--streams` at once through `earmark.run`, on three times as many synthetic clips of 4 to
10 s, so that streams start, end and are stored while others play. The figure is the share of chunks
that left within 10 ms of their deadline. The peer sleeps after each chunk, as most clients do.

Delays: each service's stand-in holds its results back for a known time, in each of its modes.

It takes about two minutes. The exit status is 1 if under 99% of the chunks were on time, or a
delay is over 30 ms off.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import aiohttp
import numpy as np

import earmark
from earmark.systems import Stream

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.support.streaming import STREAMS, tones  # noqa: E402

ON_TIME, SHARE, TOLERANCE = 0.01, 0.99, 0.03
DELAY, SILENCE, FORCE_AFTER = 0.25, 0.4, 0.2
RATE, CHUNK = 16_000, 0.02


@contextmanager
def serving(name):
    """Run the stand-in, and work in an empty folder in which the system `it` points at it."""
    service, pipe = STREAMS[name], subprocess.PIPE
    command = [sys.executable, "-m", "tests.support.streaming", name, str(DELAY)]
    with (
        subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe) as child,
        patch.dict(os.environ, json.loads(child.stdout.readline())),
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
    ):
        setting = f"end_of_turn = {service.setting}" * ("native" in service.modes)
        Path("earmark.toml").write_text(f'[systems.it]\nsystem = "{service.spec}"\n{setting}')
        yield service


def long_turns(count):
    """Three words a second."""
    lengths = np.random.default_rng(0).uniform(4, 10, count)
    starts = (np.arange(0.3, length, 0.33).round(2).tolist() for length in lengths)
    return [dict(zip(times, cycle(tones.WORDS[:5]))) for times in starts]


def earmarks_lateness(name, streams, turns):
    """Each chunk's lateness, and the most streams that played at once."""
    lateness, spans, reply = [], [], Stream.reply

    def noting(stream, *args):
        lateness.append(stream.lateness)
        spans.append((began := asyncio.get_running_loop().time() - stream.now, began + stream.sent))
        return reply(stream, *args)

    with serving(name) as service, patch.object(Stream, "reply", noting):
        report = earmark.run(
            tones.manifest(turns), "it", live=service.modes[0], concurrency=streams
        )
    if (
        report.calls != {"made": len(turns), "reused": 0}
        or report.results[0]["metrics"]["wer"]["value"]
    ):
        sys.exit(f"The run went wrong: {report.calls}. {report.verdict}")
    return np.concatenate(lateness), max(sum(a <= at < b for a, b in spans) for at, _ in spans)


async def peers_lateness(streams, turns):
    """The same for a client of Deepgram's protocol that sleeps after each chunk."""
    url = f"{os.environ['DEEPGRAM_API_BASE']}/v1/listen"
    query = {"model": "nova-3", "encoding": "linear16", "sample_rate": RATE}
    key = {"Authorization": f"Token {os.environ['DEEPGRAM_API_KEY']}"}
    lateness, slots, clock = [], asyncio.Semaphore(streams), asyncio.get_running_loop().time
    size = 2 * round(CHUNK * RATE)

    async def read(socket):
        return [message.json() async for message in socket]

    async def play(http, pcm):
        async with slots, http.ws_connect(url, params=query, headers=key) as socket:
            reader, began = asyncio.create_task(read(socket)), clock()
            for number, at in enumerate(range(0, len(pcm), size)):
                lateness.append(clock() - began - number * CHUNK)
                await socket.send_bytes(pcm[at : at + size])
                await asyncio.sleep(CHUNK)
            await socket.send_json({"type": "CloseStream"})
            await reader

    sounds = [tones.sound(turn, RATE).tobytes() for turn in turns]
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        await asyncio.gather(*(play(http, pcm) for pcm in sounds))
    return np.array(lateness)


def pacing(name, streams):
    turns = long_turns(3 * streams)
    ours, at_once = earmarks_lateness(name, streams, turns)
    with serving("deepgram"):
        peers = asyncio.run(peers_lateness(streams, turns[:streams]))
    print(f"{at_once} streams at once")
    for label, lateness in ((f"earmark, {name}", ours), ("sleep after each chunk", peers)):
        p50, p99, most = 1000 * np.quantile(lateness, [0.5, 0.99, 1])
        print(
            f"{label:24}{np.mean(lateness <= ON_TIME):8.2%} of {len(lateness):,} chunks on time; "
            f"late by {p50:.1f} ms (p50), {p99:.1f} ms (p99), {most:.1f} ms (most)"
        )
    return at_once == streams and np.mean(ours <= ON_TIME) >= SHARE


def delays():
    errors = []
    for name in STREAMS:
        with serving(name) as service:
            data = tones.manifest([tones.PLAIN] * 8)
            for mode in service.modes:
                known = DELAY + (SILENCE if mode == "native" else FORCE_AFTER)
                metrics = earmark.run(data, "it", live=mode).results[0]["metrics"]
                found = [metrics[f"final_latency_{p}"]["value"] for p in ("p50", "p95")]
                off = [np.inf if value is None else value - known for value in found]
                errors += off
                print(
                    f"{name:14}{mode:8}known {1000 * known:.0f} ms; "
                    f"p50 {1000 * off[0]:+.1f} ms, p95 {1000 * off[1]:+.1f} ms"
                )
    return max(map(abs, errors)) <= TOLERANCE


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--streams", type=int, default=100)
    parser.add_argument("--service", choices=STREAMS, default="deepgram")
    parser.add_argument("--only", choices=("pacing", "delays"))
    args = parser.parse_args()
    paced = args.only == "delays" or pacing(args.service, args.streams)
    timed = args.only == "pacing" or delays()
    return int(not (paced and timed))


if __name__ == "__main__":
    sys.exit(main())
