"""Judges that need no key, on real pairs that differ in delivery, in noise or in content.

    python benchmarks/judge_delivery.py [--system SYSTEM] [--judges A,B] [--limit N] [--store DIR]

No person labelled these pairs. The right answer is known from the way that each was made:

- delivery: one EmoDB actor says one sentence with two emotions, and the prompt asks for one;
- noise: one LibriSpeech clip, as it is and with recorded noise 0, 5 or 10 dB below it;
- content: two people order a coffee, and the prompt asks for the drink that one of them orders.

`--practice` takes other pairs, of other clips. Settle any new wording on those alone.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from itertools import combinations, cycle
from pathlib import Path

import soundfile

from earmark import judge_pairs
from earmark.audio.effects.conditions import make_conditions
from earmark.audio.files import FileClip
from earmark.systems.hf.system import HuggingFace

DATA = Path(__file__).resolve().parents[2] / "shared/data"
MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
LIVELY = {"anger": "angry", "happiness": "happy"}
SUBDUED = {"sadness": "sad", "boredom": "bored", "neutral": "calm"}
DRINKS = ("mocha", "americano", "cappuccino", "latte", "espresso")
PRACTICE = range(22, 26)

Pair = tuple[str, Path, Path]
"""A prompt, the better reply and the worse."""


def clips(name: str) -> list[dict]:
    lines = (DATA / name / "manifest.jsonl").read_text(encoding="utf-8").splitlines()
    return [row | {"audio": DATA / name / row["audio"]} for row in map(json.loads, lines)]


def chosen(items: list, count: int, practice: bool) -> list:
    return [item for n, item in enumerate(items) if (n in PRACTICE) == practice][:count]


def delivery(practice: bool) -> Iterator[Pair]:
    """Each take is asked for in turn, so a taste for lively voices earns nothing."""
    manners = LIVELY | SUBDUED
    takes = [take for take in clips("emodb") if take["emotion"] in manners]
    contrasts = [
        (a, b)
        for a, b in combinations(takes, 2)
        if a["speaker"] == b["speaker"] and (a["emotion"] in LIVELY) != (b["emotion"] in LIVELY)
    ]
    pairs = [(a, b) for a, b in contrasts if a["text"] == b["text"]]
    if practice:
        used = {take["id"] for pair in pairs for take in pair}
        spare = {a["speaker"]: (a, b) for a, b in contrasts if not used & {a["id"], b["id"]}}
        pairs = list(spare.values())[:4]
    for pair in pairs:
        for wanted, other in (pair, pair[::-1]):
            prompt = f"Say a sentence in German, and sound {manners[wanted['emotion']]}."
            yield prompt, wanted["audio"], other["audio"]


def noise(practice: bool, scratch: Path) -> Iterator[Pair]:
    short = [clip for clip in clips("librispeech") if clip["duration"] < 5]
    short = chosen(short, 28, practice)
    for clip, snr, sound in zip(short, cycle((0, 5, 10)), cycle(clips("ambience"))):
        *_, condition = make_conditions(snr=[snr], noise=[FileClip(sound["audio"])])
        noisy = condition.apply(FileClip(clip["audio"]), clip["id"]).load()
        soundfile.write(path := scratch / f"{clip['id']}.wav", noisy.samples, noisy.rate)
        yield "Read me a line from a book.", clip["audio"], path


def content(practice: bool) -> Iterator[Pair]:
    """Each order is the right reply once and the wrong one once, so its voice earns nothing."""
    orders = [order for order in clips("coffee-orders") if order["slots"]["coffeeDrink"] in DRINKS]
    pairs = []
    while orders:
        first = orders.pop(0)
        drink = first["slots"]["coffeeDrink"]
        if second := next((o for o in orders if o["slots"]["coffeeDrink"] != drink), None):
            orders.remove(second)
            pairs += [(first, second), (second, first)]
    for wanted, other in chosen(pairs, 34, practice):
        yield f"Order me one {wanted['slots']['coffeeDrink']}.", wanted["audio"], other["audio"]


def rows(practice: bool, scratch: Path) -> Iterator[dict]:
    kinds = {
        ("delivery", "paralinguistics"): delivery(practice),
        ("noise", "voice_quality"): noise(practice, scratch),
        ("content", "content"): content(practice),
    }
    for (kind, dimension), pairs in kinds.items():
        for number, (prompt, better, worse) in enumerate(pairs):
            side = number % 2
            yield {
                "id": f"{kind}-{number}",
                # Pairs of the same two clips are resampled together.
                "prompt_id": "+".join(sorted({better.stem, worse.stem})),
                "prompt_text": prompt,
                "first": str(worse if side else better),
                "second": str(better if side else worse),
                "first_system": "wrong" if side else "right",
                "second_system": "right" if side else "wrong",
                "language": "de" if kind == "delivery" else "en",
                "differs_in": kind,
                "overall": str(side + 1),
                dimension: str(side + 1),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--system", help=f"default: hf:{MODEL}, in bfloat16")
    parser.add_argument("--judges", default="trace-short,transcript-short")
    parser.add_argument("--practice", action="store_true")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--store", help="keep the replies here")
    args = parser.parse_args()

    chat = args.system or {"SmolLM2-1.7B": HuggingFace(MODEL, dtype="bfloat16")}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "pairs.jsonl")
        lines = map(json.dumps, rows(args.practice, Path(scratch)))
        path.write_text("\n".join(lines), encoding="utf-8")
        report = judge_pairs(
            path,
            chat,
            judges=args.judges.split(","),
            by=["differs_in"],
            limit=args.limit,
            store=args.store or scratch,
        )
    print(report)


if __name__ == "__main__":
    main()
