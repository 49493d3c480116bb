"""How near `earmark run` comes to keeping a hosted service busy all the time.

    python benchmarks/throughput.py [--clips 3000] [--concurrency 64] [--delay 0.2]

A local server in another process answers each clip after a fixed delay. The ideal is that delay
once for each round of calls. Each contender is timed as a whole process, start-up included. The
peers only post the files as they are: they do not hash, decode, store or score. The clips are
synthetic noise, all different, so that no reply can be reused.

The exit status is 1 if earmark takes more than 1.12 times the ideal.
"""

import argparse
import asyncio
import json
import math
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 1.12
MODEL = "gpt-transcribe"
WORDS = "thank you for calling how may i help you today"
PEERS = ("aiohttp", "httpx")


def write_clips(folder, count, seconds, suffix):
    import numpy as np
    import soundfile

    rng = np.random.default_rng(0)
    with (folder / "manifest.jsonl").open("w") as manifest:
        for index in range(count):
            name = f"{index}.{suffix}"
            noise = rng.integers(-2000, 2000, round(16000 * seconds), dtype=np.int16)
            soundfile.write(folder / name, noise, 16000)
            print(json.dumps({"audio": name, "text": WORDS, "language": "en"}), file=manifest)


async def post_all(peer, folder, concurrency):
    """The least that any client must do."""
    url = os.environ["OPENAI_BASE_URL"] + "/audio/transcriptions"
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    if peer == "aiohttp":
        import aiohttp

        client = aiohttp.ClientSession(headers=headers, connector=aiohttp.TCPConnector(limit=0))

        async def post(path):
            form = aiohttp.FormData({"model": MODEL})
            form.add_field("file", path.read_bytes(), filename=path.name)
            async with client.post(url, data=form) as response:
                return await response.json()
    else:
        import httpx

        limits = httpx.Limits(max_connections=concurrency, max_keepalive_connections=concurrency)
        client = httpx.AsyncClient(headers=headers, limits=limits, timeout=None)

        async def post(path):
            files = {"file": (path.name, path.read_bytes())}
            return (await client.post(url, data={"model": MODEL}, files=files)).json()

    paths = folder.glob("[0-9]*")

    async def work():
        for path in paths:
            assert (await post(path))["text"] == WORDS

    async with client:
        await asyncio.gather(*(work() for _ in range(concurrency)))


def measure(name, folder, args):
    """The wall and CPU seconds of one contender, against a fresh server and an empty store."""
    from urllib.request import ProxyHandler, build_opener

    from tests.support.services import in_process

    with (
        in_process("openai-stt", answer=WORDS, delay=args.delay) as env,
        tempfile.TemporaryDirectory() as store,
    ):
        command = [sys.executable, __file__, "--peer", name, "--folder", folder]
        if name == "earmark":
            command = [sys.executable, "-m", "earmark", "run", folder / "manifest.jsonl", "--json"]
            command += ["-s", f"openai-stt:{MODEL}", "--store", store]
        command += ["--concurrency", str(args.concurrency)]
        variables = os.environ | env | {"no_proxy": "127.0.0.1"}
        before, started = cpu_seconds(), time.perf_counter()
        done = subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True)
        times = time.perf_counter() - started, cpu_seconds() - before
        address = env["OPENAI_BASE_URL"].removesuffix("/v1") + "/counts"
        with build_opener(ProxyHandler({})).open(address) as response:
            counts = json.load(response)
    assert counts["requests"] == counts["billed"] == args.clips, counts
    assert counts["peak"] <= args.concurrency, counts
    if name == "earmark":
        result = json.loads(done.stdout)["results"][0]
        assert (result["scored"], result["metrics"]["wer"]["value"]) == (args.clips, 0), result
    return times


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clips", type=int, default=3000)
    parser.add_argument("--seconds", type=float, default=4.0, help="the length of a clip")
    parser.add_argument("--format", choices=["wav", "flac"], default="wav")
    parser.add_argument("--concurrency", type=int, default=64)
    parser.add_argument("--delay", type=float, default=0.2, help="the server's seconds a call")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each; the median is shown")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--peer", choices=PEERS, help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        return asyncio.run(post_all(args.peer, args.folder, args.concurrency))

    import compileall

    import earmark

    # An installed package has its bytecode, as the peers do. A checkout may not.
    compileall.compile_dir(Path(earmark.__file__).parent, quiet=1)
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    ideal = math.ceil(args.clips / args.concurrency) * args.delay
    runs = {name: [] for name in ("earmark", *args.peers)}
    with tempfile.TemporaryDirectory() as folder:
        write_clips(Path(folder), args.clips, args.seconds, args.format)
        for _ in range(args.rounds):
            for name, times in runs.items():
                times.append(measure(name, Path(folder), args))

    print(
        f"{args.clips} {args.format} clips of {args.seconds:g} s, {args.concurrency} at once, "
        f"{args.delay:g} s a call, {os.cpu_count()} cores. The ideal is {ideal:.2f} s."
    )
    print(f"{'':10}{'wall s':>8}{'× ideal':>9}{'CPU ms a clip':>15}")
    medians = {name: [*map(statistics.median, zip(*runs[name], strict=True))] for name in runs}
    for name, (wall, cpu) in medians.items():
        print(f"{name:10}{wall:8.2f}{wall / ideal:9.2f}{1000 * cpu / args.clips:15.2f}")
    return int(medians["earmark"][0] > TARGET * ideal)


if __name__ == "__main__":
    sys.exit(main())
