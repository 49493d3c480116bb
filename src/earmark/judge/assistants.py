"""The systems whose spoken replies earmark makes itself, and what each is given of a prompt."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from earmark.data.sample import Sample
from earmark.errors import InputError
from earmark.systems.base import AnySystem, Call, Composite, Message, Reply, Request
from earmark.systems.column import ColumnSystem, ReferenceSystem
from earmark.systems.composites.cascade import Cascade, Voiced, leaves, listens
from earmark.text.prose import listed


class Assistant(Composite):
    """Gives a system the spoken prompt if it can hear, and otherwise the prompt's text."""

    speaks = True

    def __init__(self, system: AnySystem) -> None:
        self.system = system

    @property
    def parts(self) -> tuple[AnySystem, ...]:
        return (self.system,)

    async def compose(self, request: Request, call: Call) -> Reply:
        if _takes_only_text(self.system):
            request = replace(request, messages=(Message("user", (request.row["prompt_text"],)),))
        # Each run keeps a composite's reply anew, and the body is in the store already.
        return replace(await call(self.system, request), body=None)


def check(name: str, system: AnySystem, prompts: Sequence[Sample]) -> None:
    """Raise `InputError` if the system cannot speak, or a prompt lacks what it needs."""
    if isinstance(system, ColumnSystem):
        raise InputError(f"--assistant {name}: a column of audio files is given with --replies.")
    if not system.speaks:
        raise InputError(
            f"--assistant {name}: this system does not speak. "
            "End it with a voice, as in SYSTEM+piper:en_US-ljspeech-medium."
        )
    if system.reads and any(isinstance(leaf, ReferenceSystem) for leaf in leaves(system)):
        raise InputError(
            f"--assistant {name}: leave out `reference+`. "
            "A system that takes no audio is given each prompt's text."
        )
    for prompt in prompts:
        if _takes_only_text(system):
            if not prompt.fields["prompt_text"]:
                remedy = "" if system.recites else ", or start it with a transcriber"
                raise prompt.fault(f"no text, which {name} needs. Add a `text` column{remedy}.")
        elif not prompt.clips and listens(system) and not system.reads:
            raise prompt.fault(
                f"no audio, which {name} needs. Add an `audio` column. "
                "A function that takes a written prompt names its parameter `prompt`."
            )


def notes(systems: Mapping[str, AnySystem], prompts: Sequence[Sample]) -> Iterator[str]:
    """Notes on the assistants that were not given the same input as the others."""
    voices = [name for name, system in systems.items() if system.recites]
    others = [name for name in systems if name not in voices]
    if voices and others:
        yield (
            f"{listed(voices)} can only read a text aloud, so the judge is told that each prompt "
            f"asks for that. {listed(others)} got the same prompts, but no such instruction."
        )
    deaf = [name for name in others if _takes_only_text(systems[name])]
    if deaf and any(prompt.clips for prompt in prompts):
        yield f"{listed(deaf)} got each prompt's true words, and so could neither hear nor mishear."
    for name, system in systems.items():
        if isinstance(system, Cascade) and system.first.reads:
            yield (
                f"In {name}, all but the last part only transcribe. For the last to say their "
                "answer, it must be a voice: a function is one if its parameter is `text`."
            )


def _takes_only_text(system: AnySystem) -> bool:
    first = system.writer if isinstance(system, Voiced) else system
    return first.recites or not first.hears
