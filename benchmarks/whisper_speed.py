"""Local Whisper against faster-whisper and the transformers pipeline: whole processes, one run.

    python benchmarks/whisper_speed.py [--limit 30] [--peers faster-whisper,transformers]

Every contender decodes greedily from the same weights, and is scored by the same normaliser.
The peers need the `bench` extra. Use a quiet machine: all of them want every core.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared/data/librispeech/manifest.jsonl"
PEERS = ("faster-whisper", "faster-whisper+malloc", "transformers")

FASTER_WHISPER = """
import json, sys
from faster_whisper import WhisperModel
model = WhisperModel(sys.argv[1], device="cpu", compute_type="int8")
for row in map(json.loads, open(sys.argv[2])):
    segments, _ = model.transcribe(row["audio"], language=row["language"], beam_size=1)
    print(json.dumps("".join(segment.text for segment in segments)))
"""
TRANSFORMERS = """
import json, sys, soundfile
from transformers import pipeline
model = pipeline("automatic-speech-recognition", sys.argv[1], device="cpu")
for row in map(json.loads, open(sys.argv[2])):
    samples, rate = soundfile.read(row["audio"], dtype="float32")
    heard = model(
        {"raw": samples, "sampling_rate": rate},
        return_timestamps=len(samples) > 30 * rate,
        generate_kwargs={"language": row["language"], "num_beams": 1},
    )
    print(json.dumps(heard["text"]))
"""
LIBRARY = """
import json, sys, earmark
report = earmark.run(sys.argv[1], sys.argv[2], store=sys.argv[3])
print(json.dumps({item["id"]: item["reply"] for item in report.items()}))
"""
# The real program, with a note of when each call into the model began and ended.
EARMARK = """
import json, os, time
from earmark import cli
from earmark.systems.whisper.system import Whisper
load = Whisper._load
def noted_load(system):
    batcher = load(system)
    transcribe = batcher.model.transcribe
    def noted(windows):
        started = time.time()
        heard = transcribe(windows)
        with open(os.environ["SPANS"], "a") as spans:
            print(json.dumps([started, time.time()]), file=spans)
        return heard
    batcher.model.transcribe = noted
    return batcher
Whisper._load = noted_load
cli.start()
"""


def measure(program, *arguments, env=None):
    """A process's output, and its wall seconds, CPU seconds and peak gigabytes."""
    command = [sys.executable, "-c", program, *map(str, arguments)]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=output, stderr=errors, env=os.environ | (env or {})
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(errors.read().decode())
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        return output.read().decode(), (wall, usage.ru_utime + usage.ru_stime, peak)


def covered(spans):
    """The seconds in which at least one span was open."""
    total = reached = 0.0
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def run_earmark(size, manifest, scratch, name, *flags):
    items, spans = scratch / f"{name}.items", scratch / f"{name}.spans"
    arguments = ["run", manifest, "-s", f"whisper:{size}", "--store", scratch / name, *flags]
    _, cost = measure(EARMARK, *arguments, "--items", items, env={"SPANS": str(spans)})
    replies = {item["id"]: item["reply"] for item in read_jsonl(items)}
    return [replies[row["id"]] for row in read_jsonl(manifest)], cost, read_jsonl(spans)


def run_peer(peer, size, manifest):
    from earmark import hub
    from earmark.runner.ray.actor import ALLOCATOR
    from earmark.systems.whisper import checkpoint

    source = checkpoint.locate(size)
    if peer == "transformers":
        folder = hub.model_folder(source, ["*.json", "*.txt", "model.safetensors"])
        output, cost = measure(TRANSFORMERS, folder, manifest)
    else:
        folder = checkpoint.converted(source, None, "int8")
        env = ALLOCATOR if peer.endswith("+malloc") else {}
        output, cost = measure(FASTER_WHISPER, folder, manifest, env=env)
    return [json.loads(line) for line in output.splitlines()], cost


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, default=DATA, help="a JSONL manifest")
    parser.add_argument("--size", default="base")
    parser.add_argument("--limit", type=int, help="so many clips, evenly spaced")
    parser.add_argument("--peers", default=",".join(PEERS), help="default: %(default)s")
    parser.add_argument(
        "--unbatched", action="store_true", help="also count transcripts that batching changes"
    )
    args = parser.parse_args()
    peers = [peer for peer in args.peers.split(",") if peer]
    if unknown := set(peers) - set(PEERS):
        parser.error(f"unknown peers: {', '.join(unknown)}")

    import earmark
    from earmark.systems import cores
    from earmark.systems.whisper import checkpoint

    rows = read_jsonl(args.data)
    count = min(args.limit or len(rows), len(rows))
    rows = [rows[number * len(rows) // count] for number in range(count)]
    rows = [row | {"audio": str(args.data.resolve().parent / row["audio"])} for row in rows]
    # Downloading and converting happen once in a model's life, so they are timed for nobody.
    checkpoint.converted(checkpoint.locate(args.size), None, "int8")
    print(f"whisper-{args.size}, {count} clips, {cores.available()} cores\n")
    print(f"{'':22}{'wall s':>8}{'CPU s':>8}{'peak GB':>9}{'WER':>8}{'wall ratio':>12}")

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        manifest = write_jsonl(scratch / "clips.jsonl", rows)
        ours, our_cost, spans = run_earmark(args.size, manifest, scratch, "batched")

        def show(name, texts, cost):
            heard = [row | {"heard": text} for row, text in zip(rows, texts, strict=True)]
            results = earmark.score(heard, outputs=["heard"]).results
            result = next(result for result in results if not result["slice"])
            wall, cpu, peak = cost
            wer, ratio = result["metrics"]["wer"]["value"], wall / our_cost[0]
            print(f"{name:22}{wall:8.1f}{cpu:8.1f}{peak:9.2f}{wer:8.2%}{ratio:12.2f}", flush=True)

        show("earmark", ours, our_cost)
        output, cost = measure(LIBRARY, manifest, f"whisper:{args.size}", scratch / "library")
        replies = json.loads(output)
        show("earmark.run", [replies[row["id"]] for row in rows], cost)
        for peer in peers:
            show(peer, *run_peer(peer, args.size, manifest))
        print(f"\nearmark's time outside the model: {1 - covered(spans) / our_cost[0]:.1%}")
        if args.unbatched:
            alone, _, _ = run_earmark(args.size, manifest, scratch, "alone", "--concurrency", 1)
            changed = sum(one != other for one, other in zip(ours, alone, strict=True))
            print(f"transcripts that differ from those made one at a time: {changed} of {count}")


if __name__ == "__main__":
    main()
