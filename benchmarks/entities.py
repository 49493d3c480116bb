"""How well the entities that earmark finds in references agree with Earnings-21's own tags.

    python benchmarks/entities.py FOLDER

FOLDER is `earnings21/transcripts` of github.com/revdotcom/speech-datasets. The rules were written
with the first 22 calls in view, so the figures are of the other 22. The tags are Rev's.
An entity agrees with a tag if they share a word.
"""

import argparse
import json
import re
from collections import Counter
from itertools import groupby
from pathlib import Path

from earmark.text.align import align
from earmark.text.normalize import Normalizer
from earmark.text.transcripts.entities import entities

TAGS = {
    "amount": {"MONEY", "PERCENT"},
    "name": {"PERSON", "ORG", "GPE", "LOC", "PRODUCT", "FAC", "NORP", "EVENT", "WORK_OF_ART"},
    "number": {"CARDINAL", "YEAR", "ORDINAL", "QUANTITY", "TIME", "DATE", "RANGE", "ALPHANUMERIC"},
}
SOUGHT = {"amount": TAGS["amount"], "name": {"PERSON"}, "number": {"CARDINAL", "YEAR"}}
"""The tags of which every one should be found."""


def read(folder, path):
    """The text, its tokens word by word, and the tags of each of those tokens."""
    kinds = json.loads((folder / "wer_tags" / f"{path.stem}.wer_tag.json").read_text())
    normalizer, words, tokens, tags = Normalizer(), [], [], []
    for line in path.read_text().splitlines()[1:]:
        word, _, _, _, mark, _, _, ids = line.split("|")
        words.append(word + mark)
        own = {
            (name, kinds[name]["entity_type"]) for name in re.findall(r"\d+", ids) if name in kinds
        }
        tokens += (pieces := normalizer.tokens(word))
        tags += [own] * len(pieces)
    return " ".join(words), tokens, tags


def carry(tokens, pieces, tags):
    """The tags of each of the whole text's tokens, which may join several words: "$2 million"."""
    carried, theirs = [], iter(tags)
    for same, run in groupby(align(tokens, pieces), lambda step: step.op == "equal"):
        steps = list(run)
        own = [next(theirs) for step in steps if step.op != "delete"]
        carried += own if same else [set().union(*own) for step in steps if step.op != "insert"]
    return carried


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--first", action="store_true", help="the first 22 calls, with the misses")
    args, counts, misses = parser.parse_args(), Counter(), Counter()
    calls = sorted((args.folder / "nlp_references").glob("*.nlp"))
    for path in calls[:22] if args.first else calls[22:]:
        text, pieces, tags = read(args.folder, path)
        tokens = Normalizer().tokens(text)
        carried, met = carry(tokens, pieces, tags), set()
        for kind, span in entities(text, tokens, Normalizer().numbers(tokens, "en"), "en"):
            own = {tag for at in span for tag in carried[at]}
            met |= {tag for tag in own if kind == "amount" or tag[1] not in TAGS["amount"]}
            agrees = any(name in TAGS.get(kind, ()) for _, name in own)
            counts[kind, "found"] += 1
            counts[kind, "agree"] += agrees
            misses[kind, " ".join(tokens[span.start : span.stop])] += not agrees
        # Some tags of amounts and numbers are on a word such as "about" alone.
        figures = set().union(
            *(own for word, own in zip(pieces, tags, strict=True) if word[0].isdigit())
        )
        for tag in (tag for tag in set().union(*tags) if tag in figures or tag[1] == "PERSON"):
            for kind in (kind for kind, names in SOUGHT.items() if tag[1] in names):
                counts[kind, "tagged"] += 1
                counts[kind, "met"] += tag in met
    for kind, names in SOUGHT.items():
        found, agree, tagged, met = (counts[kind, n] for n in ("found", "agree", "tagged", "met"))
        print(
            f"{kind}: {agree / found:.0%} of {found:,} found have such a tag, and "
            f"{met / tagged:.0%} of {tagged:,} tagged {' or '.join(sorted(names))} are found"
        )
    for kind in ("amount", "name", "number", "code", "address") if args.first else ():
        print(kind, [(words, n) for (k, words), n in misses.most_common() if k == kind and n][:40])


if __name__ == "__main__":
    main()
