"""Two Ray nodes of one core each against one: the whole `earmark run`, on a cluster that is up.

    python benchmarks/ray_scaling.py [--limit 60] [--system whisper:base]

Both nodes are on this machine, on loopback, so it needs two quiet cores and shows no network cost.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from earmark.runner.ray.cluster import confined, local_node

DATA = Path(__file__).resolve().parents[2] / "shared/data/librispeech/manifest.jsonl"


def run(args, *flags):
    """The seconds that a run takes on an empty store, and its WER."""
    with tempfile.TemporaryDirectory() as store:
        command = [sys.executable, "-m", "earmark", "run", args.data, "-s", args.system, "--json"]
        command += ["--store", store, *flags]
        started = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(done.stderr)
    return seconds, json.loads(done.stdout)["results"][0]["metrics"]["wer"]["value"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--system", default="whisper:base")
    parser.add_argument("--limit", type=int)
    args = parser.parse_args()
    limit = ["--limit", str(args.limit)] if args.limit else []

    run(args, "--limit", "1")  # Downloads and converts the model.
    times = []
    with confined():
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            for count in (1, 2):
                cluster.add_node(**local_node(1))
                seconds, wer = run(args, *limit, "--ray", cluster.address)
                times.append(seconds)
                print(f"nodes: {count}  {seconds:6.1f} s  WER {wer:.2%}", flush=True)
        finally:
            cluster.shutdown()
    print(f"two nodes are {times[0] / times[1]:.2f} times as fast as one")


if __name__ == "__main__":
    main()
