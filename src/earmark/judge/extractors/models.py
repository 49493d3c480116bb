"""The user's choice of a model or a function for each field of a blueprint."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from earmark import extras
from earmark.errors import InputError
from earmark.judge.blueprint import RESERVED, SOURCES, Blueprint
from earmark.judge.extractors import dnsmos, toolkits
from earmark.judge.extractors.classifier import Classifier
from earmark.judge.extractors.function import FieldFunction
from earmark.judge.extractors.signal import Signal
from earmark.protocols import Protocol, protocol_named
from earmark.systems.base import AnySystem, System
from earmark.systems.registry import resolve

DEFAULTS = {
    "emotion": "funasr:emotion2vec/emotion2vec_plus_large@6c303ba987b86b93193de93e34bb2b077a6bedc4",
    "accent": (
        "speechbrain:Jzuluaga/accent-id-commonaccent_ecapa@14bebf44b7e7a34204d0acc2c897935945fb5c51"
    ),
}
"""TRACE's own two. Loading them runs their configuration, so each is fixed at a commit."""
_UNNAMED = {"quality": "dnsmos", "emotion": "default", "accent": "default"}
"""The fields that have an option of their own, and its value if the user gives none."""


@dataclass(frozen=True, slots=True)
class Models:
    """Each is a model, a `python:` function, or `none` to go without. The transcriber is a system.

    A model is a folder or a name on the hub, with `funasr:` or `speechbrain:` in front if it
    needs that package. `dnsmos` and `default` take the models of an extra, if it is installed.
    """

    transcriber: str | AnySystem = "whisper:base"
    quality: str = "dnsmos"
    emotion: str = "default"
    accent: str = "default"
    measures: Mapping[str, str] = field(default_factory=dict)
    """A `python:` function for any field, or for a new one."""

    def blueprint(self, protocol: str = "default") -> Blueprint:
        """The blueprint with these extractors, which loads no model yet. Raises `InputError`."""
        extractors: dict[str, AnySystem] = {"signal": Signal()}
        if self.transcriber != "none":
            extractors["transcript"] = self._transcriber()
        for name, choice in self._choices().items():
            if choice != "none":
                extractors[name] = _extractor(name, choice, protocol_named(protocol))
        return Blueprint(extractors, list(dict.fromkeys([*SOURCES, *self.measures])))

    def notes(self) -> list[str]:
        """What the blueprints lack and how to get it, and which models came by default."""
        choices, remedies = self._choices(), dict[str, list[str]]()
        if self.transcriber == "none":
            lost = ["transcript"] if "rate" in choices else ["transcript", "rate"]
            remedies["name a --transcriber"] = lost
        for name in _UNNAMED:
            if getattr(self, name) == "none" and choices[name] == "none":
                remedies[f"name a model with --{name}"] = [name]
            elif choices[name] == "none":
                extra = "judge" if name == "quality" else toolkits.EXTRA
                remedies.setdefault(extras.install_command(extra), []).append(name)
        absent = [f"{' and '.join(names)} ({remedy})" for remedy, names in remedies.items()]
        notes = [f"Absent from the blueprints: {'; '.join(absent)}."] if absent else []
        return notes + [
            f"The blueprints' {name} comes from {model.partition('@')[0]}. "
            f"--{name} none leaves it out."
            for name, model in DEFAULTS.items()
            if choices[name] == model
        ]

    def _choices(self) -> dict[str, str]:
        """The model or function of each field that may have one, with the defaults filled in."""
        choices = {name: getattr(self, name) for name in _UNNAMED}
        if self.quality == "dnsmos" and not dnsmos.packaged():
            choices["quality"] = "none"
        for name, model in DEFAULTS.items():
            if choices[name] == "default":
                choices[name] = model if toolkits.installed() else "none"
        for name, function in self.measures.items():
            self._check_measure(name, function)
        return choices | dict(self.measures)

    def _check_measure(self, name: str, function: str) -> None:
        if name == "transcript":
            raise InputError(f"For the transcript, write --transcriber {function}.")
        if name in RESERVED:
            raise InputError(f"--measure {name}: earmark uses that name itself. Choose another.")
        if not re.fullmatch("[a-z][a-z0-9_]*", name):
            raise InputError(f"--measure {name}: name a field with a to z, digits and _.")
        if not function.startswith("python:"):
            raise InputError(f"--measure takes a function, as in {name}=python:module.function.")
        if name in _UNNAMED and getattr(self, name) != _UNNAMED[name]:
            raise InputError(f"Give --{name} or --measure {name}=..., but not both.")

    def _transcriber(self) -> AnySystem:
        given = self.transcriber
        system = resolve(given) if isinstance(given, str) else given
        if not system.hears or (isinstance(system, System) and not system.stored):
            raise InputError(f"{given} takes no audio, so it cannot be the transcriber.")
        return system


def _extractor(name: str, choice: str, protocol: Protocol) -> System:
    provider, colon, model = choice.partition(":")
    if colon and provider == "python":
        try:
            return FieldFunction(name, model)
        except InputError as error:
            raise InputError(f"The {name} function {choice}: {error}") from error
    if name == "quality":
        own = None if choice == "dnsmos" else choice
        return dnsmos.Dnsmos(own, every_second=protocol.quality_every_second)
    if colon and provider in toolkits.TOOLKITS:
        if not model:
            raise InputError(f"--{name} {choice} needs a folder or a name on the hub after it.")
        return toolkits.TOOLKITS[provider](name, model, whole=protocol.classifies_whole_clips)
    return Classifier(name, choice)
