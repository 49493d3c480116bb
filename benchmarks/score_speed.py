"""Times `earmark score` against jiwer, Whisper's English normaliser and SciPy's bootstrap.

Both sides are whole commands in processes of their own, on the same file. The pairs are distinct
stretches of real earnings calls (Earnings-21, Rev.com, CC BY-SA 4.0) beside what commercial
recognisers made of them: cased, punctuated, and full of numbers. The stretches overlap, so even
500,000 pairs have only the vocabulary of ten hours of speech. CPU seconds include those of
earmark's workers. The memory is that of the largest process, with which they share most of theirs.

    python benchmarks/score_speed.py [--pairs 50000] [--no-peer]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

SCRIPT = Path(__file__).resolve()
CALLS = SCRIPT.parents[2] / "shared/data/transcripts/earnings21/eval10.jsonl"
CASED_SYSTEMS = ("amazon", "google", "microsoft", "speechmatics")


class Timing(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    wer: dict[str, float]

    def over(self, other: "Timing") -> str:
        return f"{self.seconds / other.seconds:.1f} times ({self.cpu / other.cpu:.1f} by CPU)"

    def __str__(self) -> str:
        return (
            f"{self.seconds:6.2f} s ({self.cpu:6.2f} s of CPU) {self.megabytes:5.0f} MB"
            f"   WER {self.wer['value']:.2%}"
        )


def stretches(calls: list[dict[str, Any]], count: int) -> Iterator[tuple[str, str]]:
    """Distinct pairs of 10 to 30 words, cut where the reference and the reply agree."""
    from earmark.text.align import matches

    aligned = []
    for call in calls:
        for system in CASED_SYSTEMS:
            said, heard = call["text"].split(), call[system].split()
            aligned.append((said, heard, dict(matches(said, heard))))
    draw, seen = random.Random(42), set()
    while len(seen) < count:
        said, heard, places = draw.choice(aligned)
        start = draw.randrange(len(said))
        end = start + draw.randint(10, 30)
        if start in places and end in places:
            pair = " ".join(said[start:end]), " ".join(heard[places[start] : places[end]])
            if hash(pair) not in seen:
                seen.add(hash(pair))
                yield pair


def write(path: Path, pairs: Iterable[tuple[str, str]]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        for number, (text, reply) in enumerate(pairs):
            row = {"id": str(number), "language": "en", "text": text, "reply": reply}
            file.write(json.dumps(row) + "\n")
    return path


def measured(*arguments: object) -> tuple[float, float, float, dict[str, Any]]:
    """A Python process's seconds, CPU seconds and peak MB, and its first result's metrics."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"This command failed: {arguments}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    metrics = json.loads(output)["results"][0]["metrics"]
    return seconds, usage.ru_utime + usage.ru_stime, peak, metrics


def timed(*arguments: object) -> Timing:
    seconds, cpu, peak, metrics = measured(*arguments)
    return Timing(seconds, cpu, peak, metrics["wer"])


def ours(path: Path) -> Timing:
    return timed("-m", "earmark", "score", path, "--output", "reply", "--json")


def peer(path: Path) -> None:
    """The usual script, written with care: one call to jiwer, and a vectorised bootstrap.

    It gives WER alone, where earmark also gives CER, outcomes and the tables of errors.
    """
    import jiwer
    import numpy as np
    from scipy.stats import bootstrap
    from whisper_normalizer.english import EnglishTextNormalizer

    normalize = EnglishTextNormalizer()
    with path.open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    result = jiwer.process_words(*([normalize(r[key]) for r in rows] for key in ("text", "reply")))
    units = np.array([len(words) for words in result.references])
    errors = np.array(
        [
            sum(
                max(c.ref_end_idx - c.ref_start_idx, c.hyp_end_idx - c.hyp_start_idx)
                for c in chunks
                if c.type != "equal"
            )
            for chunks in result.alignments
        ]
    )
    # BCa, the default, would add a jackknife that is quadratic in the number of pairs.
    low, high = bootstrap(
        (errors, units),
        lambda errors, units, axis: errors.sum(axis) / units.sum(axis),
        paired=True,
        method="percentile",
        batch=100,
    ).confidence_interval
    wer = {"value": result.wer, "low": low, "high": high}
    print(json.dumps({"results": [{"metrics": {"wer": wer}}]}))


def long_transcripts(calls: list[dict[str, Any]], folder: Path) -> None:
    from earmark.data.sample import Sample
    from earmark.systems.base import Reply
    from earmark.tasks.transcription.transcribe import Transcribe

    call = min(calls, key=lambda call: abs(call["duration"] - 3600))
    sample, replies = Sample("call", (), call), [Reply(call["google"])]
    started = time.perf_counter()
    task = Transcribe()
    task.prepare([sample])
    task.score(sample, replies)
    task.alignment(sample, replies)
    seconds = time.perf_counter() - started
    print(f"{call['duration'] / 60:.0f} minutes normalised, scored and aligned: {seconds:.2f} s")

    whole = tuple(" ".join(call[column] for call in calls) for column in ("text", "google"))
    hours = sum(call["duration"] for call in calls) / 3600
    path = write(folder / "long.jsonl", [(whole[0], whole[1])])
    print(f"{f'earmark, one row of {hours:.1f} hours':<34}{ours(path)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--pairs", type=int, default=50_000)
    parser.add_argument("--no-peer", action="store_true", help="time earmark alone")
    parser.add_argument("--as-peer", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.as_peer:
        peer(args.as_peer)
        return

    import compileall
    from unittest import mock

    import earmark
    from earmark.systems import cores

    # An installed package has its bytecode, as the peers do. A checkout may not.
    compileall.compile_dir(Path(earmark.__file__).parent, quiet=1)
    calls = [json.loads(line) for line in CALLS.read_text(encoding="utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.chdir(folder)
        path = write(folder / "pairs.jsonl", stretches(calls, args.pairs))
        small = ours(path)
        print(f"{f'earmark, {args.pairs:,} pairs, {cores.available()} cores':<34}{small}")
        with mock.patch.dict(os.environ, EARMARK_CORES="1"):
            print(f"{'earmark, on one core':<34}{ours(path)}")
        if not args.no_peer:
            theirs = timed(SCRIPT, "--as-peer", path)
            print(f"{'jiwer + Whisper + SciPy':<34}{theirs}")
            print(f"earmark is {theirs.over(small)} as fast")
        large = ours(write(path, stretches(calls, args.pairs * 10)))
        print(f"{f'earmark, {args.pairs * 10:,} pairs':<34}{large}")
        print(f"Ten times the pairs take {large.over(small)} as long")
        long_transcripts(calls, folder)


if __name__ == "__main__":
    main()
