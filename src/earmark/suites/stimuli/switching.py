"""Speech that changes language, as it was recorded or made by joining labelled clips."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from earmark.audio.effects.recipes import Joined
from earmark.audio.effects.scenes import Levelled
from earmark.data.sample import Sample
from earmark.hashing import draw
from earmark.suites.stimuli.base import Sources, Stimuli, UnsuitedError, shuffled, stimulus
from earmark.tasks.closed.languages import segments, spoken_languages
from earmark.tasks.transcription.language_spans import by_script
from earmark.text.language import primary
from earmark.text.scripts import units

_GAP = 0.1


@dataclass(frozen=True)
class Switching(Stimuli):
    """Each clip joined to one in English or, if there is none, in another language."""

    roles: ClassVar[tuple[str, ...]] = ("speech",)

    unswitched: bool = False
    """Also join clips of one language, so that a change of voice does not mean a second one."""
    translated: bool = False
    """Use only clips whose English is known: their `translation`, or by their `sentence_id`."""

    def make(self, sources: Sources, seed: int) -> Iterator[Sample]:
        speech = [s for s in shuffled(sources["speech"], seed, "speech") if s.fields.get("text")]
        english = _in_english(speech)
        groups: dict[str, list[Sample]] = defaultdict(list)
        for sample in speech:
            if _language(sample) and (sample.id in english or not self.translated):
                groups[_language(sample)].append(sample)
        if len(groups) < 2:
            also = ", and a `translation` into English" if self.translated else ""
            raise UnsuitedError(
                f"{sources['speech'][0].file} needs clips in two languages or more, each with "
                f"`language` and `text`{also}."
            )
        for pair in self._pairs(groups, seed):
            spoken = pair if draw("first", seed, pair[0].id) % 2 else pair[::-1]
            languages = sorted(set(map(_language, pair)))
            known = all(sample.id in english for sample in pair)
            yield stimulus(
                "+".join(sample.id for sample in pair),
                # At one level, or a quiet half would be dropped for being quiet.
                Joined(tuple(Levelled(sample.clips[0]) for sample in spoken), _GAP),
                pair,
                text=" ".join(str(sample.fields["text"]) for sample in spoken),
                segments=[{"language": s.language, "text": str(s.fields["text"])} for s in spoken],
                languages=languages,
                pair="-".join(languages),
                switched=len(languages) > 1,
                translation=" ".join(english[sample.id] for sample in spoken) if known else None,
            )

    def _pairs(self, groups: Mapping[str, list[Sample]], seed: int) -> Iterator[list[Sample]]:
        for language, samples in sorted(groups.items()):
            others = [
                s for code, group in sorted(groups.items()) if code != language for s in group
            ]
            partners = groups.get("en", others)
            for number, sample in enumerate(samples):
                if language != "en":
                    # A sentence beside its own translation would give the translation away.
                    at = draw("partner", seed, sample.id) % len(partners)
                    twin = _sentence(sample) and _sentence(sample) == _sentence(partners[at])
                    yield [sample, partners[at - bool(twin)]]
                if self.unswitched and len(samples) > 1:
                    yield [sample, samples[number - 1]]


@dataclass(frozen=True)
class Natural(Stimuli):
    """The rows of a set in which a speaker really switches language."""

    roles: ClassVar[tuple[str, ...]] = ("speech",)

    unswitched: bool = False
    """Keep the other rows too, and of all rows only those whose languages are known."""

    def make(self, sources: Sources, seed: int) -> list[Sample]:
        kept = []
        for sample in sources["speech"]:
            text = str(sample.fields.get("text") or "")
            listed = spoken_languages(sample) or [code for code, _ in segments(sample)]
            if not listed and _language(sample) and len(by_script(units(text), ())) < 2:
                listed = [_language(sample)]
            languages = sorted(set(listed))
            switched = len(languages) > 1 if languages else len(by_script(units(text), ())) > 1
            if languages if self.unswitched else switched and text:
                found = {"languages": languages, "switched": switched}
                kept.append(replace(sample, fields=sample.fields | found))
        if not any(sample.fields["switched"] for sample in kept):
            raise UnsuitedError(
                f"No row of {sources['speech'][0].file} is known to switch language. Give each "
                "its `text` and its `languages`."
            )
        return kept


def _language(sample: Sample) -> str:
    return primary(sample.language or "und") or ""


def _sentence(sample: Sample) -> str:
    """What a sentence and its translations share in a parallel set."""
    name = sample.fields.get("sentence_id")
    return "" if name is None else str(name)


def _in_english(speech: Sequence[Sample]) -> dict[str, str]:
    """The English of each clip for which it is known, by id."""
    english = {s.id: s for s in speech if _language(s) == "en"}
    parallel = {_sentence(s): s.fields["text"] for s in english.values() if _sentence(s)}
    texts = {
        s.id: s.fields["text"]
        if s.id in english
        else s.fields.get("translation") or parallel.get(_sentence(s))
        for s in speech
    }
    return {name: str(text) for name, text in texts.items() if text}
