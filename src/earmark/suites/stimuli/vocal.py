"""How something is voiced, under one name for each class whatever a set calls it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median_high
from typing import ClassVar

from earmark.data.sample import Sample
from earmark.suites.stimuli.base import Sources, Stimuli, labelled, stimulus, utterances

CLASSES = ("neutral", "laugh", "cry", "cough", "whisper", "mumble")
"""The paper's six, which are always offered."""

_ALIASES = {
    alias: name
    for name, aliases in {
        "neutral": "normal, modal, speech, normal speech",
        "laugh": "laughing, laughs, laughter",
        "cry": "crying, cries, crying baby, baby cry, sobbing",
        "cough": "coughing, coughs",
        "whisper": "whispering, whispered, whispers",
        "mumble": "mumbling, mumbled, mumbles",
        "breath": "breathing",
        "scream": "screaming",
        "sigh": "sighing",
        "sneeze": "sneezing",
        "sniff": "sniffing",
        "yawn": "yawning, yawm",
        "throat clearing": "throatclearing",
    }.items()
    for alias in aliases.split(", ")
}


@dataclass(frozen=True)
class Vocal(Stimuli):
    """A set's own clips. If none is neutral, plain speech is added as that class.

    No item has a language: `zxx` on a cough and `en` on speech would tell a system which it is.
    """

    roles: ClassVar[tuple[str, ...]] = ("vocal", "speech")

    def make(self, sources: Sources, seed: int) -> Iterator[Sample]:
        found = labelled(sources["vocal"], "label", "style", "emotion")
        items = [(sample.id, sample, _ALIASES.get(label, label)) for sample, label in found]
        sizes = Counter(label for *_, label in items)
        if "neutral" not in sizes:
            plain = utterances(sources["speech"], seed)[: median_high(sizes.values())]
            items += [(f"speech/{sample.id}", sample, "neutral") for sample in plain]
        options = [*CLASSES, *sorted(sizes.keys() - set(CLASSES))]
        for name, sample, label in items:
            fields = {"text": sample.fields.get("text") or "", "label": label, "options": options}
            yield stimulus(name, sample.clips[0], [sample], **fields)
