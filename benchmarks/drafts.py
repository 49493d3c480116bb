"""How far a corrected draft leans towards the systems that made it, and how sure its WER is.

    python benchmarks/drafts.py FILE --output A --output B --output C

FILE has true references and the replies of three or more systems. Each two neighbours in that list
make a draft, and the next system stands for one that is added later. A simulated person corrects
the draft from the reference, and misses some of its mistakes. No real person's rate is known.
"""

import argparse
import tempfile
from collections.abc import Callable, Sequence

import numpy as np

import earmark
from earmark.data.load import load
from earmark.data.sample import Sample
from earmark.review.drafts import error_rates
from earmark.review.drafts.draft import TranscriptDraft
from earmark.review.drafts.review import Drafts
from earmark.systems.base import Reply
from earmark.tasks.transcription.transcribe import Transcribe
from earmark.text.align import matches, opcodes
from earmark.text.scripts import join

TASK = Transcribe()
PEOPLE: dict[str, Callable[[bool, float], bool]] = {
    "misses nothing": lambda marked, lot: False,
    "misses 1 mistake in 10": lambda marked, lot: lot < 0.1,
    "misses 1 in 4": lambda marked, lot: lot < 0.25,
    "checks only the marked places": lambda marked, lot: not marked,
    "changes nothing": lambda marked, lot: True,
}
"""Whether each misses a mistake, given whether its place is marked and a number from 0 to 1."""


def stretches(draft: TranscriptDraft, sample: Sample) -> list[tuple[list[str], list[str], bool]]:
    """The reference and the draft side by side, and whether the draft is marked there."""
    said, heard = TASK._pair(sample.fields["text"], draft.text, sample.language)
    tokens, agreed = [], set()
    for piece in draft.pieces:
        own = TASK.words(piece.text, sample.language)
        agreed |= set() if piece.others else set(range(len(tokens), len(tokens) + len(own)))
        tokens += own if own or not piece.others else [""]
    places = {ours: theirs for ours, theirs in matches(heard, tokens) if theirs in agreed}
    places |= {-1: -1, len(heard): len(tokens)}
    runs: list[list[int]] = []
    for run in opcodes(said, heard):
        if runs and runs[-1][4] and run.tag != "equal":
            runs[-1][1], runs[-1][3] = run.src_end, run.dest_end
        else:
            runs.append(
                [run.src_start, run.src_end, run.dest_start, run.dest_end, run.tag != "equal"]
            )
    found = []
    for a, b, c, d, _ in runs:
        # A mistake is unmarked if it and its neighbours are one unbroken run of agreed words.
        around = [places.get(at) for at in range(c - 1, d + 1)]
        unbroken = None not in around and around[-1] - around[0] == len(around) - 1
        found.append((said[a:b], heard[c:d], not unbroken))
    return found


def wer(samples: Sequence[Sample], texts: Sequence[str], system: str) -> float:
    errors = units = 0.0
    for sample, text in zip(samples, texts, strict=True):
        corrected = error_rates.with_text(sample, TASK, text)
        counts = TASK.score(corrected, [Reply(sample.fields[system])]).counts
        errors, units = errors + counts.get("errors", 0), units + counts["units"]
    return errors / units


def lean(file: str, samples: Sequence[Sample], systems: Sequence[str], seed: int) -> None:
    random = np.random.default_rng(seed)
    truth = {s: wer(samples, [x.fields["text"] for x in samples], s) for s in systems}
    changes: dict[str, list[list[float]]] = {name: [] for name in PEOPLE}
    for first in range(len(systems)):
        trio = [systems[(first + n) % len(systems)] for n in range(3)]
        with tempfile.TemporaryDirectory() as store:
            report = earmark.score(file, trio[:2], columns={"text": ""}, store=store, seed=seed)
            drafts = Drafts(report, store)
            made = {draft.sample: draft for draft in map(drafts.draft, drafts.keys)}
        aligned = [stretches(made[sample.id], sample) for sample in samples]
        for name, misses in PEOPLE.items():
            texts = [
                join(
                    [
                        w
                        for a, b, marked in own
                        for w in (b if misses(marked, random.random()) else a)
                    ]
                )
                for own in aligned
            ]
            changes[name].append([wer(samples, texts, s) / truth[s] - 1 for s in trio])
    print("True WER:", ", ".join(f"{system} {rate:.1%}" for system, rate in truth.items()))
    print("| A person who | WER of the draft's systems | WER of a later system |\n|---|--:|--:|")
    for name, rows in changes.items():
        table = np.array(rows)
        cells = (
            f"{c.mean():+.0%} ({c.min():+.0%} to {c.max():+.0%})"
            for c in (table[:, :2], table[:, 2])
        )
        print(f"| {name} |", " | ".join(cells), "|")


def coverage(file: str, samples: Sequence[Sample], systems: Sequence[str], draws: int) -> None:
    """With faultless corrections of a random few clips."""
    whole = earmark.score(file, systems)
    truth = {result["system"]: result["metrics"]["wer"]["value"] for result in whole.results}
    (analysis,) = earmark.score(file, systems, columns={"text": ""})._analyses
    print("\n| Clips | Intervals that hold the true WER | Their median width |\n|--:|--:|--:|")
    for size in (size for size in (error_rates.FEWEST_CLIPS, 30, 100) if 2 * size <= len(samples)):
        held, widths = [], []
        for seed in range(draws):
            places = np.random.default_rng(seed).choice(len(samples), size, replace=False).tolist()
            drawn = {place: samples[place].fields["text"] for place in places}
            tally = error_rates.Tally(len(samples), size, 0, 0)
            for result in error_rates.of_drafts("", analysis, drawn, tally)["results"]:
                low, high = result["wer"]["low"], result["wer"]["high"]
                held.append(low <= truth[result["system"]] <= high)
                widths.append(high - low)
        print(f"| {size} | {np.mean(held):.1%} | {100 * np.median(widths):.1f} points |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("-o", "--output", action="append", required=True)
    parser.add_argument("--draws", type=int, default=300)
    parser.add_argument("--seed", type=int, default=42)
    args = parser.parse_args()
    if len(args.output) < 3:
        parser.error("Name at least three systems.")
    samples = list(load(args.file, target="text", outputs=args.output, audio=False).samples)
    lean(args.file, samples, args.output, args.seed)
    coverage(args.file, samples, args.output, args.draws)


if __name__ == "__main__":
    main()
