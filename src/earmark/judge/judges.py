"""A judge is a chat system. It hears the clips, or else reads a blueprint in place of each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from earmark.errors import InputError, suggest
from earmark.judge.blueprint import Blueprint, measure_pair
from earmark.judge.rubric import legend, quoted
from earmark.judge.short_judge import ShortJudge
from earmark.protocols import protocol_named
from earmark.systems.base import (
    AnySystem,
    Call,
    Composite,
    Reply,
    Request,
    System,
    with_clips,
)

JUDGES = ("trace", "transcript", "audio", "trace-short", "transcript-short")


class Reader(Composite):
    """Puts each clip's blueprint in its place, and asks a system that need not hear."""

    def __init__(self, chat: AnySystem, replies: Blueprint, prompt: Blueprint) -> None:
        self.chat = chat
        self.replies = replies
        self.prompt = prompt

    @property
    def parts(self) -> tuple[AnySystem, ...]:
        return (self.replies, self.prompt, self.chat)

    async def compose(self, request: Request, call: Call) -> Reply:
        lines = map(quoted, await measure_pair(request, self.prompt, self.replies, call))
        request = with_clips(request, lambda _: next(lines))
        told = legend(self.replies.fields, self.replies.meanings)
        instructions = f"{request.instructions or ''}\n\n{told}".strip()
        asked = replace(request, instructions=instructions, language=None)
        return await call(self.chat, asked)


def make_judges(
    chats: Mapping[str, AnySystem],
    kinds: Sequence[str],
    blueprint: Blueprint,
    *,
    ablate: Sequence[str] = (),
    protocol: str = "default",
) -> dict[str, AnySystem]:
    """Each kind of judge over each chat system, and TRACE without each field in `ablate`.

    The keys are names such as `trace(SYSTEM)`. Raises `InputError` if a system cannot judge so.
    """
    words = blueprint.only(["transcript"])
    prompt = words if protocol_named(protocol).prompt_as_words else blueprint
    views = {"trace": (blueprint, prompt), "transcript": (words, words)}
    names = list(dict.fromkeys(kinds))
    for kind in names:
        if kind not in JUDGES:
            raise InputError(f"There is no judge {kind!r}. {suggest(kind, JUDGES)}")
        if kind not in ("trace", "audio") and words.absent:
            raise InputError(f"The {kind} judge needs a transcriber.")
    for field in _ablations(ablate, blueprint):
        names.append(f"trace-no-{field}")
        views[names[-1]] = (blueprint.without(field), prompt.without(field))

    judges: dict[str, AnySystem] = {}
    for spec, chat in chats.items():
        _check(spec, chat, "audio" in names)
        for name in names:
            judges[f"{name}({spec})"] = _judge(name, chat, views)
    return judges


def _judge(
    name: str, chat: AnySystem, views: Mapping[str, tuple[Blueprint, Blueprint]]
) -> AnySystem:
    if name in views:
        return Reader(chat, *views[name])
    return chat if name == "audio" else ShortJudge(chat, views[name.removesuffix("-short")][0])


def _ablations(wanted: Sequence[str], blueprint: Blueprint) -> list[str]:
    measured = [field for field in blueprint.fields if field not in blueprint.absent]
    for field in wanted:
        if field in blueprint.absent:
            raise InputError(f"{field} cannot be left out, as it is absent from the blueprint.")
        if field not in (*measured, "all"):
            raise InputError(
                f"The blueprint has no field {field!r}. {suggest(field, [*measured, 'all'])}"
            )
    return measured if "all" in wanted else list(dict.fromkeys(wanted))


def _check(spec: str, chat: AnySystem, listens: bool) -> None:
    if not chat.reads or (isinstance(chat, System) and not chat.stored):
        raise InputError(f"{spec} takes no prompt, so it cannot judge. Name a chat model.")
    if listens and not chat.hears:
        raise InputError(f"{spec} takes no audio, so it cannot be the audio judge.")
