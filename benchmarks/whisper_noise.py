"""What does greedy decoding cost in loud noise? Each decoding, beside faster-whisper's defaults.

    python benchmarks/whisper_noise.py [--model base] [--snr 0] [--limit 60]

All hear the same noisy LibriSpeech clips, with the same weights. The peer needs the `bench` extra.
"""

import argparse
import tempfile

from faster_whisper import WhisperModel
from whisper_long import CLIPS

import earmark
from earmark.report.wording import words
from earmark.systems.whisper.checkpoint import converted, locate
from earmark.systems.whisper.system import Whisper


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="base")
    parser.add_argument("--snr", type=float, default=0)
    parser.add_argument("--limit", type=int, default=60)
    args = parser.parse_args()
    peer = WhisperModel(
        str(converted(locate(args.model), None, "int8")), "cpu", compute_type="int8"
    )

    def faster_whisper(samples):
        return "".join(segment.text for segment in peer.transcribe(samples, language="en")[0])

    systems = {
        "greedy (the default)": Whisper(args.model),
        "beam_size = 5": Whisper(args.model, beam_size=5),
        "fallback = true": Whisper(args.model, fallback=True),
        "both": Whisper(args.model, beam_size=5, fallback=True),
        "faster-whisper's defaults": faster_whisper,
    }
    with tempfile.TemporaryDirectory() as store:
        report = earmark.run(CLIPS, systems, snr=[args.snr], limit=args.limit, store=store)
    wer = {(r["system"], r["condition"]): r["metrics"]["wer"] for r in report.results}
    conditions = list(dict.fromkeys(condition for _, condition in wer))
    print(f"| Decoding | {' | '.join(conditions)} |\n|---|---|---|")
    for name in systems:
        print(f"| {name} | {' | '.join(words.figure(wer[name, c]) for c in conditions)} |")


if __name__ == "__main__":
    main()
