"""What can be known about a run before anything is spent."""

from collections.abc import Mapping, Sequence

from earmark.data.storage.spool import Spool, Spooled
from earmark.errors import InputError
from earmark.runner.grouping import grouping
from earmark.runner.record import Answer, Trial
from earmark.runner.settings import Settings
from earmark.systems.base import AnySystem, System, Usage
from earmark.systems.column import ColumnSystem, ReferenceSystem
from earmark.systems.composites.cascade import NoAudio, Voiced, leaves, listens
from earmark.systems.live import support
from earmark.systems.roles import profile
from earmark.tasks.part import Part


def plan(parts: Sequence[Part], systems: Mapping[str, AnySystem]) -> list[Trial]:
    """An empty trial for each part, with the systems that cannot do it set aside."""
    trials, profiles = [], {name: profile(system) for name, system in systems.items()}
    for part in parts:
        grouping(part)
        reasons = {
            name: why for name in systems if (why := _why_not_applicable(name, systems[name], part))
        }
        fit = [name for name in systems if name not in reasons]
        if not part.task.spoken and (listeners := [n for n in fit if listens(systems[n])]):
            for sample in part.samples:
                if not sample.clips:
                    raise sample.fault(
                        f"no audio, which {listeners[0]} needs. Add an audio column."
                    )
        trial, spool = Trial(part, {}, {}, reasons), Spool()
        for name in fit:
            for condition in part.conditions:
                # A column's replies were made from the clean audio, whatever we do to it now.
                if condition.name == "clean" or not _from_column(systems[name]):
                    trial.answers[name, condition.name] = Spooled[Answer](spool, len(part.samples))
                    trial.systems[name] = profiles[name]
        _check_prompts(trial)
        trials.append(trial)
    if not any(trial.answers for trial in trials):
        lines = (
            f"{name} is not applicable: {why}" for name, why in trials[0].not_applicable.items()
        )
        raise InputError("\n".join(lines) or "No system can be run under these conditions.")
    return trials


def check_prices(
    systems: Mapping[str, AnySystem], settings: Settings, speech: bool = False
) -> None:
    """A budget cannot be kept for a system whose price, for text or `speech`, is unknown."""
    if settings.budget is None:
        return
    for name, system in systems.items():
        costs = (leaf.cost(_some_usage(leaf, speech)) for leaf in leaves(system) if leaf.stored)
        if None in costs:
            raise InputError(
                f"--budget cannot be kept, because the price of {name} is unknown. "
                "Give it a price in earmark.toml, or run it without --budget."
            )


def _check_prompts(trial: Trial) -> None:
    """Refuse a system's own template that some row cannot fill."""
    for name, task in trial.tasks().items():
        for sample in trial.part.samples if task is not trial.part.task else ():
            try:
                task.ask(sample, ())
            except InputError as error:
                raise InputError(f"The task_prompt of {name}: {error}") from None


def _some_usage(system: System, speech: bool) -> Usage:
    """One of each thing that the system may be billed for."""
    spoken = int(speech and system.speaks)
    if system.recites:
        return Usage(input_tokens=1, output_audio_tokens=spoken, characters=1)
    return Usage(1, input_tokens=1, audio_tokens=1, output_tokens=1, output_audio_tokens=spoken)


def _why_not_applicable(name: str, system: AnySystem, part: Part) -> str | None:
    if not system.hears and system.speaks and (system.recites or isinstance(system, Voiced)):
        return f"it speaks, and takes no audio. Try `earmark judge --assistant NAME={name}`."
    if not system.hears:
        return f"it takes no audio. Try reference+{name} or whisper:base+{name}."
    if not system.reads and not part.task.transcription:
        return f"it only transcribes. For {part.task.kind}, add a language model: {name}+MODEL."
    if part.task.measures_latency and any(leaf.paced for leaf in leaves(system)):
        return "it is sent audio in real time, so it has no latency to measure."
    if reason := support.why_unsupported(system, part.task.live_mode):
        return reason
    if isinstance(system, NoAudio) and not part.task.guessable:
        return "without the audio there is nothing to guess from."
    for leaf in leaves(system):
        if isinstance(leaf, ReferenceSystem) and part.task.has_turns:
            continue  # It gives the turns, which every recording has.
        if isinstance(leaf, ColumnSystem) and not any(
            leaf.column in s.fields for s in part.samples
        ):
            if isinstance(leaf, ReferenceSystem):
                return "the data has no transcripts (a text column)."
            columns = ", ".join(part.samples[0].fields)
            raise InputError(f"{name}: the data has no column {leaf.column!r}. It has: {columns}.")
    return None


def _from_column(system: AnySystem) -> bool:
    return any(type(leaf) is ColumnSystem for leaf in leaves(system))
