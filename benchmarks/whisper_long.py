"""Does Whisper lose speech in long audio? Joined clips, against the same clips apart.

    python benchmarks/whisper_long.py [--model base] [--seconds 180] [--joins 10] [--shuffle SEED]

The joins are runs of LibriSpeech clips, spread evenly from the first clips to the last. Shuffled,
the voice changes at every clip, which is where Whisper tends to skip.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

import earmark
from earmark.audio.effects.recipes import Joined
from earmark.audio.files import FileClip

CLIPS = Path(__file__).resolve().parents[2] / "shared/data/librispeech"


def runs(rows, seconds, count):
    """`count` runs of clips that last just over `seconds`. The last ends with the last clip."""

    def run(clips):
        taken = []
        while sum(row["duration"] for row in taken) < seconds:
            taken.append(clips[len(taken)])
        return taken

    last = len(rows) - len(run(rows[::-1]))
    return [run(rows[round(last * n / (count - 1)) :]) for n in range(count)]


def counts(rows, model, store):
    report = earmark.run(rows, f"whisper:{model}", language="en", store=store)
    return {item["id"]: (item["errors"], item["units"]) for item in report.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="base")
    parser.add_argument("--seconds", type=float, default=180)
    parser.add_argument("--joins", type=int, default=10)
    parser.add_argument("--shuffle", type=int, metavar="SEED")
    parser.add_argument("--store", help="keep the transcripts here, for another run")
    args = parser.parse_args()
    rows = [json.loads(line) for line in (CLIPS / "manifest.jsonl").read_text().splitlines()]
    rows = [row | {"audio": FileClip(CLIPS / row["audio"])} for row in rows]
    if args.shuffle is not None:
        random.Random(args.shuffle).shuffle(rows)
    joins = runs(rows, args.seconds, args.joins)
    joined = [
        {
            "id": str(number),
            "audio": Joined([row["audio"] for row in run]),
            "text": " ".join(row["text"] for row in run),
        }
        for number, run in enumerate(joins)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        apart = counts(rows, args.model, args.store or scratch)
        together = counts(joined, args.model, scratch)
    print("| First clip | Clips | WER apart | WER joined | Change |\n|---|---|---|---|---|")
    for number, run in enumerate(joins):
        errors, units = map(sum, zip(*(apart[row["id"]] for row in run), strict=True))
        before, after = 100 * errors / units, 100 * together[str(number)][0] / units
        cells = run[0]["id"], len(run), f"{before:.1f}", f"{after:.1f}", f"{after - before:+.1f}"
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
