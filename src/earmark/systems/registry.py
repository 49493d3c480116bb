"""From `PROVIDER:MODEL`, `A+B` or a name in earmark.toml to a system."""

import inspect
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from earmark.errors import InputError, suggest
from earmark.filenames import restore_bytes
from earmark.settings import check_setting, check_settings
from earmark.systems.base import AnySystem, Composite, System
from earmark.systems.column import ReferenceSystem
from earmark.systems.composites.cascade import Cascade, NoAudio, Voiced
from earmark.systems.composites.diarized import Diarized
from earmark.systems.config import FILE, SystemDefinition, named_systems
from earmark.systems.hosted.live.models import has_streams, streaming_route
from earmark.systems.live.support import check_end_of_turn, streams
from earmark.systems.python.source import holds_module
from earmark.systems.redaction import KnownKeys

Provider = Callable[..., System]
_HERE = Path()
_SPEAKERS = "speakers:"

# Written as entry points are, so that a plug-in can do all that a built-in provider does.
BUILT_IN = {
    "whisper": "earmark.systems.whisper.system:Whisper",
    "hf": "earmark.systems.hf.system:HuggingFace",
    "openai-stt": "earmark.systems.hosted.vendors.openai.stt:OpenAITranscriber",
    "openai": "earmark.systems.hosted.vendors.openai.chat:OpenAIChat",
    "openai-realtime": "earmark.systems.hosted.vendors.openai.realtime:OpenAIRealtime",
    "openai-tts": "earmark.systems.hosted.vendors.openai.tts:OpenAIVoice",
    "deepgram": "earmark.systems.hosted.vendors.deepgram:Deepgram",
    "assemblyai": "earmark.systems.hosted.vendors.assemblyai:AssemblyAI",
    "speechmatics": "earmark.systems.hosted.vendors.speechmatics:Speechmatics",
    "soniox": "earmark.systems.hosted.vendors.soniox:Soniox",
    "gladia": "earmark.systems.hosted.vendors.gladia:Gladia",
    "revai": "earmark.systems.hosted.vendors.revai:RevAI",
    "elevenlabs": "earmark.systems.hosted.vendors.elevenlabs:ElevenLabs",
    "azure": "earmark.systems.hosted.vendors.azure.speech:AzureSpeech",
    "azure-openai-stt": "earmark.systems.hosted.vendors.azure.openai:AzureOpenAITranscriber",
    "azure-openai": "earmark.systems.hosted.vendors.azure.openai:AzureOpenAIChat",
    "google": "earmark.systems.hosted.vendors.google.speech:GoogleSpeech",
    "amazon": "earmark.systems.hosted.vendors.amazon.transcribe:AmazonTranscribe",
    "groq": "earmark.systems.hosted.vendors.openai.compatible:Groq",
    "mistral": "earmark.systems.hosted.vendors.openai.compatible:Mistral",
    "gemini": "earmark.systems.hosted.vendors.google.gemini:Gemini",
    "gemini-live": "earmark.systems.hosted.vendors.google.gemini_live:GeminiLive",
    "anthropic": "earmark.systems.hosted.vendors.anthropic:Anthropic",
    "http": "earmark.systems.hosted.described.system:Described",
    "piper": "earmark.systems.piper:Piper",
    "python": "earmark.systems.python.system:PythonFunction",
    "column": "earmark.systems.column:ColumnSystem",
}


def providers() -> dict[str, str]:
    """Each provider's name and where it lives: the built-in ones, then installed plug-ins."""
    from importlib.metadata import entry_points

    plugins = {p.name: f"{p.module}:{p.attr}" for p in entry_points(group="earmark.systems")}
    return BUILT_IN | {name: place for name, place in plugins.items() if name not in BUILT_IN}


def provider(name: str) -> Provider:
    place = BUILT_IN.get(name) or providers().get(name)
    if place is None:
        raise InputError(f"unknown provider {name!r}. {suggest(name, providers())}")
    try:
        found: Provider = resolve_name(place)
    except Exception as error:
        raise InputError(f"the provider {name!r} ({place}) failed to load: {error!r}") from error
    return found


@dataclass(frozen=True, slots=True)
class _Names:
    """What a system's description may refer to."""

    systems: Mapping[str, SystemDefinition]
    folder: Path
    live: bool = False
    """A hosted model that can take a stream is to be sent one."""


def resolve(
    spec: str,
    defined: Mapping[str, SystemDefinition] = {},
    folder: Path = _HERE,
    *,
    live: bool = False,
) -> AnySystem:
    """Make the system that `spec` names. This loads no model and needs no key.

    `defined` are a suite's own names, and `folder` is where the paths in `spec` start.
    """
    try:
        own = named_systems()
        for name in own.keys() & defined.keys():
            if (own[name].system, own[name].settings) != (
                defined[name].system,
                defined[name].settings,
            ):
                raise InputError(f"{FILE} and {defined[name].file} define {name} differently.")
        return _resolve(restore_bytes(spec.strip()), _Names({**own, **defined}, folder, live))
    except InputError as error:
        raise InputError(KnownKeys().redact(f"system {spec!r}: {error}")) from None


def _resolve(spec: str, named: _Names) -> AnySystem:
    if halves := _halves(spec, named):
        return _cascade(*halves, replace(named, live=False))
    if spec == "reference":
        return ReferenceSystem()
    if definition := named.systems.get(spec):
        inner, settings = definition.system, dict(definition.settings)
        rest = {name: other for name, other in named.systems.items() if name != spec}
        others = _Names(rest, definition.file.parent, named.live)
        template = settings.pop("task_prompt", None)
        end_of_turn = settings.pop("end_of_turn", None)
        try:
            if settings and (_halves(inner, others) or inner in rest):
                raise InputError("settings go with one PROVIDER:MODEL. Name that part instead.")
            system = _make(inner, settings, others) if settings else _resolve(inner, others)
            if template is not None:
                if not system.reads:
                    raise InputError("it takes no prompt, so it takes no `task_prompt`.")
                system.task_prompt = template
            if end_of_turn is not None:
                if named.live or streams(system):  # Its live service may have another range.
                    check_end_of_turn(system, end_of_turn)
                system.end_of_turn = float(end_of_turn)
            return system
        except InputError as error:
            raise InputError(f"{definition.file}, [systems.{spec}]: {error}") from error
    return _make(spec, {}, named)


def _halves(spec: str, named: _Names) -> tuple[str, str] | None:
    """Split at the first + that starts a system, since a model's name may hold one too."""
    for plus in re.finditer(r"\+", spec):
        first, second = spec[: plus.start()].strip(), spec[plus.end() :].strip()
        if ":" not in first or second in ("", *named.systems) or re.match(r"[\w-]+:", second):
            return first, second
    return None


def _cascade(first: str, second: str, named: _Names) -> Composite:
    if not first or not second:
        raise InputError("a cascade needs a system on each side of the +.")
    if second.startswith(_SPEAKERS):
        return _diarized(first, second.removeprefix(_SPEAKERS).strip(), named)
    return _joined(first, second, _resolve(second, named), named)


def _diarized(first: str, second: str, named: _Names) -> Composite:
    if not second:
        raise InputError(f"name a system after {_SPEAKERS}, such as deepgram:nova-3.")
    transcriber, diarizer = _resolve(first, named), _resolve(second, named)
    if not isinstance(diarizer, System) or not isinstance(transcriber, System):
        raise InputError(f"A+{_SPEAKERS}B takes one system on each side, and no cascade.")
    for name, part in ((first, transcriber), (second, diarizer)):
        if part is diarizer and diarizer.names_speakers is False:
            raise InputError(f"{name} cannot name speakers.")
        if not part.hears or part.gives_times is False:
            raise InputError(f"{name} gives no times, which are needed to match words to speakers.")
    return Diarized(transcriber, diarizer)


def _joined(first: str, second: str, reader: AnySystem, named: _Names) -> Composite:
    if isinstance(reader, Voiced):
        return Voiced(_joined(first, second, reader.writer, named), reader.voice)
    if not isinstance(reader, System):
        raise InputError(f"{second} is a cascade, so it cannot be the second half of another.")
    if reader.recites:
        writer = _resolve(first, named)
        if writer.recites or isinstance(writer, Voiced):
            raise InputError(f"{first} ends in a voice, so no other can follow it.")
        return Voiced(writer, reader)
    if not reader.reads:
        hint = f" To use its speakers, write {first}+{_SPEAKERS}{second}."
        raise InputError(
            f"{second} takes no text, so it cannot be the second half of a cascade."
            + hint * (reader.names_speakers is not False)
        )
    if first == "no-audio":
        return NoAudio(reader)
    listener = _resolve(first, named)
    if not listener.hears:
        hint = " A function that is a voice takes `text`." * second.startswith("python:")
        raise InputError(
            f"{first} takes no audio, so it cannot be the first half of a cascade.{hint}"
        )
    return Cascade(listener, reader)


def _make(spec: str, settings: dict[str, Any], named: _Names) -> System:
    name, colon, model = spec.partition(":")
    if spec.startswith(_SPEAKERS):
        raise InputError(f"{_SPEAKERS} follows a transcriber, as in whisper:base+{spec}.")
    if not colon and name not in providers():
        if "," in name:
            raise InputError("give each system its own -s.")
        hint = f" Those with a name are: {', '.join(named.systems)}." if named.systems else ""
        raise InputError(
            "unknown system. Write PROVIDER:MODEL, such as whisper:base; "
            f"`earmark list` shows the providers.{hint}"
        )
    make = _streaming(name, model, settings, named.live) or provider(name)
    if not model:
        raise InputError(f"name a model too, as in {getattr(make, 'example', f'{name}:MODEL')}.")
    limits = {key: settings.pop(key) for key in ("concurrency", "timeout") if key in settings}
    parameters = inspect.signature(make).parameters.values()
    takes_price = any(_takes(p, "price") for p in parameters)
    price = None if takes_price else settings.pop("price", None)
    if "prompt" in settings and not any(_takes(p, "prompt") for p in parameters):
        raise InputError("unknown setting 'prompt'. A template for the task is `task_prompt`.")
    check_settings(make, settings)
    try:
        system = make(_from_folder(name, model, named.folder), **settings)
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from error
    if not isinstance(system, System):
        raise InputError(f"the provider {name!r} must return an earmark.systems.System.")
    for key, value in limits.items():
        setattr(system, key, value)
    if (price := getattr(system, "given_price", price)) is not None:
        _charge(system, price)
    return system


def _streaming(name: str, model: str, settings: dict[str, Any], live: bool) -> Provider | None:
    """The provider's live service, if this model is to be sent a stream."""
    chosen = settings.pop("streaming", None) if has_streams(name) else None
    check_setting("The setting 'streaming'", chosen, bool | None)
    if not model or (place := streaming_route(name, model, live, chosen)) is None:
        return None
    make: Provider = resolve_name(place)
    own = inspect.signature(make).parameters
    for setting in (
        settings.keys() & inspect.signature(provider(name)).parameters.keys() - own.keys()
    ):
        raise InputError(f"{setting!r} is for whole clips, and this model is sent a stream.")
    return make


def _from_folder(provider_name: str, model: str, folder: Path) -> str:
    """A function or a model's files, from the folder of the file that names them, if there."""
    if folder == _HERE:
        return model
    if provider_name == "python":
        module, _, function = model.rpartition(":" if ":" in model else ".")
        return f"{folder / module}:{function}" if holds_module(folder, module) else model
    local = provider_name in ("whisper", "hf", "piper") and os.path.exists(folder / model)  # noqa: PTH110 (it never raises)
    return str(folder / model) if local else model


def _takes(parameter: inspect.Parameter, name: str) -> bool:
    return parameter.name == name or parameter.kind is parameter.VAR_KEYWORD


def _charge(system: System, table: object) -> None:
    """Price a system by the length of its audio, the one usage that is known for any."""
    from earmark.systems.hosted.prices import read_price

    price = read_price(table)
    by_length = price.input is None and price.characters is None and system.hears
    if system.local and not (by_length and system.stored):
        raise InputError(
            "a local system is priced by the audio that it hears, as { per_hour = 0.05 }. "
            "For one that hears none, or a whole cascade, use --price."
        )
    if not by_length or not (system.local or type(system).estimate is System.estimate):
        raise InputError(
            "only a plug-in that is billed by the audio's length takes `price`, as "
            "{ per_hour = 0.3 }. Any other needs its own `cost` method."
        )
    system.cost = price.of  # type: ignore[method-assign]
