"""The blueprint of a clip: what was said and how, as JSON that a language model can read."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from earmark.audio.clip import Clip
from earmark.judge.extractors.function import FieldFunction
from earmark.systems.base import AnySystem, Call, Composite, Message, Reply, Request, gather_replies
from earmark.systems.composites.cascade import transcription_request
from earmark.text.normalize import Normalizer
from earmark.text.replies.outcome import visible

SOURCES = {
    "transcript": ("transcript",),
    "pitch": ("signal",),
    "loudness": ("signal",),
    "rate": ("transcript", "signal"),
    "pauses": ("signal",),
    "quality": ("quality",),
    "emotion": ("emotion",),
    "accent": ("accent",),
}
"""Each field of a blueprint, and the extractors that it comes from unless it has its own."""
RESERVED = ("absent", "all", "audio", "error", "seconds", "signal")
"""The names that a field cannot have."""
_USUAL_LENGTH = 170


def clip_request(clip: Clip, language: str | None = None) -> Request:
    """The request for one clip's blueprint, or for one extractor's part in it."""
    return Request((Message("user", (clip,)),), language=language)


class Blueprint(Composite):
    """Gathers its extractors' replies. Each is stored alone, so a new one reruns no other.

    A field comes from the extractor of its own name, or else from its `SOURCES`. One that has
    neither among `extractors` is null, and is listed under `absent`.
    """

    reads = False

    def __init__(
        self, extractors: Mapping[str, AnySystem], fields: Sequence[str] = tuple(SOURCES)
    ) -> None:
        self.fields = tuple(fields)
        self._sources = {f: (f,) if f in extractors else SOURCES[f] for f in fields}
        self.absent = tuple(f for f in fields if not extractors.keys() >= set(self._sources[f]))
        needed = {source for f in fields if f not in self.absent for source in self._sources[f]}
        self.extractors = {name: e for name, e in extractors.items() if name in needed}
        self.meanings: dict[str, str] = {
            name: meaning
            for name, extractor in self.extractors.items()
            if name != "transcript" and (meaning := getattr(extractor, "meaning", None))
        }
        """What a judge is told about each field that does not hold what it usually does."""

    def only(self, fields: Collection[str]) -> "Blueprint":
        return Blueprint(self.extractors, [f for f in self.fields if f in fields])

    def without(self, field: str) -> "Blueprint":
        return self.only(set(self.fields) - {field})

    @property
    def parts(self) -> tuple[AnySystem, ...]:
        return tuple(self.extractors.values())

    async def compose(self, request: Request, call: Call) -> Reply:
        replies = await gather_replies(
            call(extractor, _request_for(name, extractor, request))
            for name, extractor in self.extractors.items()
        )
        found = {
            name: _fields(name, reply.text)
            for name, reply in zip(self.extractors, replies, strict=True)
        }
        signal = found.get("signal", {})
        blueprint = {"seconds": signal["seconds"]} if "seconds" in signal else {}
        for field, (source, *others) in self._sources.items():
            if field in self.absent:
                blueprint[field] = None
            elif others:
                blueprint[field] = _rate(found[source]["transcript"], signal, request.language)
            else:
                blueprint[field] = found[source].get(field)
        if self.absent:
            blueprint["absent"] = self.absent
        return Reply(json.dumps(blueprint, ensure_ascii=False))


async def measure_pair(
    request: Request, prompt: Blueprint, replies: Blueprint, call: Call
) -> list[Any]:
    """The blueprint of each clip of a pair: the prompt if it is spoken, and then both replies."""
    clips = request.clips
    blueprints = [*[prompt] * len(clips[:-2]), *[replies] * len(clips[-2:])]
    measured = await gather_replies(
        call(blueprint, clip_request(clip, request.language))
        for blueprint, clip in zip(blueprints, clips, strict=True)
    )
    return [json.loads(reply.text) for reply in measured]


def _request_for(name: str, extractor: AnySystem, request: Request) -> Request:
    (clip,) = request.clips
    if name == "transcript":
        return transcription_request(clip, request)
    # Our own extractors take no language, so a change of it does not run them again.
    return clip_request(clip, request.language if isinstance(extractor, FieldFunction) else None)


def _fields(extractor: str, text: str) -> Any:
    if extractor == "transcript":
        return {extractor: visible(text).strip()}
    if text.startswith("{"):
        return json.loads(text)
    # A dry run's stand-in. It is made as long as real fields are, so that the judge is priced.
    own = [field for field, sources in SOURCES.items() if sources == (extractor,)] or [extractor]
    return dict.fromkeys(own, text[:_USUAL_LENGTH].ljust(_USUAL_LENGTH, "0"))


def _rate(text: str, signal: Mapping[str, Any], language: str | None) -> dict[str, float] | None:
    words = len(Normalizer().tokens(text, language))
    if not words or not signal.get("sounding_seconds"):
        return None
    return {
        "words": words,
        "speech_wpm": round(60 * words / signal["seconds"]),
        "articulation_wpm": round(60 * words / signal["sounding_seconds"]),
    }
