"""Wrong options for a labelled clip, and a place among them for the right one."""

from collections import Counter
from collections.abc import Iterable, Sequence

from earmark.data.sample import Sample
from earmark.hashing import draw
from earmark.text.normalize import Normalizer
from earmark.text.replies.structured import read_json

_WRITE = """\
A listener hears a recording and answers a multiple-choice question about it.
{transcript}
Question: {question}
Right answer: {truth}

Write {count} wrong options. Each must be plausible to someone who has not heard the recording, \
and plainly wrong to someone who has. Match the right answer in form, length and language, and \
write no synonym of it. Reply with a JSON list of strings alone."""

_NORMALIZER = Normalizer()


def write_prompt(sample: Sample, question: str, truth: str, count: int) -> str:
    said = sample.fields.get("text")
    transcript = f"\n<transcript>\n{said}\n</transcript>\n" if said else ""
    return _WRITE.format(transcript=transcript, question=question, truth=truth, count=count)


def read_options(reply: str, truth: str, language: str | None) -> list[str]:
    """The options in a reply, but for those that repeat another or hold the right answer."""
    found = read_json(reply)
    if isinstance(found, dict):
        found = next(iter(found.values()), None)

    def words(text: str) -> str:
        return f" {' '.join(_NORMALIZER.tokens(text, language))} "

    options: dict[str, str] = {}
    right = words(truth)
    for item in found if isinstance(found, list) else ():
        text = str(item).strip() if isinstance(item, str | int | float) else ""
        if (said := words(text)).strip() and right not in said:
            options.setdefault(said, text)
    return list(options.values())


def spelling(label: str) -> str:
    """Equal for labels that differ only in case, spaces and underscores."""
    return " ".join(label.casefold().replace("_", " ").split())


def other_labels(sample: Sample, truth: str, labels: Iterable[str], seed: int) -> list[str]:
    """The labels that are wrong for this sample, in an order of its own."""
    others = [label for label in labels if spelling(label) != spelling(truth)]
    return sorted(others, key=lambda label: draw(seed, sample.id, label))


def places(ids: Sequence[str], counts: Sequence[int], seed: int) -> list[int]:
    """Where each item's right option goes. Among items with as many options, each place is used
    equally often, give or take one.

    Places are dealt in the order that `take` draws samples, so a larger sample keeps them.
    """
    dealt: Counter[int] = Counter()
    result = [0] * len(ids)
    for index in sorted(range(len(ids)), key=lambda i: draw(seed, ids[i])):
        count = counts[index]
        result[index] = (dealt[count] + draw(seed, count)) % count
        dealt[count] += 1
    return result
