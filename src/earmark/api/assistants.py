"""`earmark judge --assistant`: have systems speak their replies, and pair those for the judge."""

import io
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from earmark.api.options import SEED, JudgeOptions
from earmark.api.systems import resolve_systems, reuse_warnings
from earmark.audio.clip import Clip, Waveform
from earmark.audio.codecs.containers import PROBED, inspect
from earmark.audio.files import BytesClip
from earmark.data.load import Dataset
from earmark.data.sample import Sample
from earmark.data.sampling import take
from earmark.errors import InputError, UnreadableAudioError
from earmark.hashing import digest
from earmark.judge import assistants
from earmark.judge.pairing import ClipsByAssistant, make_pairs, read_prompts
from earmark.judge.pairs import prompt_hash
from earmark.judge.speak import Speak, leading_silence
from earmark.runner.record import Answer, Trial
from earmark.systems.base import AnySystem
from earmark.tasks.part import Part
from earmark.writing import can_write, write_output

_USUAL_SECONDS = 10.0
_WORDS_A_SECOND = 2.5
_ENDINGS = {"mov": "m4a", "matroska": "webm", "asf": "wma", "nistsphere": "sph", PROBED: "wav"}


def named_assistants(given: Sequence[str] | Mapping[str, Any]) -> dict[str, Any]:
    """From a mapping, or from a list in which each is `NAME=SYSTEM` or just the system."""
    if isinstance(given, Mapping):
        return dict(given)
    named: dict[str, Any] = {}
    for entry in given:
        name, equals, spec = (word.strip() for word in entry.partition("="))
        if not equals or ":" in name:
            name = spec = entry.strip()
        if not name or not spec:
            raise InputError(f"--assistant {entry}: write NAME=SYSTEM.")
        if name in named:
            raise InputError(f"Two assistants are called {name!r}. Name each: NAME={spec}.")
        named[name] = spec
    return named


@dataclass(frozen=True, slots=True)
class Lineup:
    """The prompts, the assistants whose replies are to be made, and the replies on file."""

    prompts: Dataset
    names: list[str]
    recorded: ClipsByAssistant

    @classmethod
    def read(cls, data: str | Path, options: JudgeOptions, language: str | None) -> "Lineup":
        names = list(named_assistants(options["assistants"]))
        prompts, recorded = read_prompts(data, options.get("replies", ()))
        if twice := [name for name in names if name in recorded]:
            raise InputError(f"Two assistants are called {twice[0]!r}. Give one another name.")
        if len(names) + len(recorded) < 2:
            raise InputError("Pairs need two assistants or more: add an --assistant or --replies.")
        prompts.samples = take(prompts.samples, options.get("limit"), options.get("seed", SEED))
        for prompt in prompts.samples:
            if not prompt.clips and not prompt.fields["prompt_text"]:
                raise prompt.fault("it has no prompt. Give its `audio`, or its words as `text`.")
            prompt.fields["language"] = prompt.language or language
            prompt.fields["recorded"] = [name for name in recorded if prompt.id in recorded[name]]
            with suppress(UnreadableAudioError):  # The runner reports it.
                prompt.fields["prompt_hash"] = prompt_hash(prompt.clips, prompt)
        return cls(prompts, names, recorded)

    def speaking(
        self, options: JudgeOptions, judging: dict[str, str]
    ) -> tuple[Part, dict[str, AnySystem]]:
        """The part that asks for the replies, and the systems that are to answer it."""
        systems = resolve_systems(named_assistants(options["assistants"]))
        prompts = self.prompts.samples
        for name, system in systems.items():
            assistants.check(name, system, prompts)
        if all(system.recites for system in systems.values()):
            prompts = [replace(prompt, clips=()) for prompt in prompts]
        task = Speak(recital=any(system.recites for system in systems.values()), judging=judging)
        notes = (*self.prompts.notes, *assistants.notes(systems, prompts), *reuse_warnings(systems))
        part = Part("assistants", task, prompts, cluster="prompt_id", notes=notes)
        return part, {name: assistants.Assistant(system) for name, system in systems.items()}

    def pairs(self, spoken: Trial | None) -> list[Sample]:
        """The pairs of replies that have sound. Without `spoken`, all pairs that could be made."""
        prompts = self.prompts.samples
        if spoken is None:
            unmade = {prompt.id: _PlannedClip(prompt.id, _USUAL_SECONDS) for prompt in prompts}
            return make_pairs(prompts, {**self.recorded, **dict.fromkeys(self.names, unmade)})
        if _is_recital(spoken):
            prompts = list(map(_as_instruction, prompts))
        return make_pairs(prompts, {**self.recorded, **_reply_clips(spoken)})

    def check_folder(self, folder: Path) -> None:
        """Refuse, before any call is paid for, what would keep the replies from being saved."""
        for name in self.names:
            if not _stays_inside(name) or "/" in name or not can_write(folder / name / "reply"):
                raise InputError(f"--save-replies {folder}: no folder {name!r} can be made there.")
        uses = Counter(prompt.id.casefold() for prompt in self.prompts.samples)
        for prompt in self.prompts.samples:
            if not _stays_inside(prompt.id) or uses[prompt.id.casefold()] > 1:
                raise prompt.fault("--save-replies cannot name a file of its own after this id.")


def save_replies(spoken: Trial, folder: Path) -> None:
    """Write each reply that has sound where `--replies` would find it. No file is replaced."""
    for name, clips in _reply_clips(spoken).items():
        for prompt, clip in clips.items():
            assert isinstance(clip, _SpokenClip)
            content = clip.file().data
            kind = inspect(io.BytesIO(content)).name
            path = folder / name / f"{prompt}.{_ENDINGS.get(kind, kind)}"
            if not os.path.exists(path):  # noqa: PTH110 (it never raises)
                write_output(path, content)
            elif not (path.is_file() and os.access(path, os.R_OK)) or path.read_bytes() != content:
                raise InputError(
                    f"{path} holds another reply. Give --save-replies a new folder; "
                    "the replies are stored, and are not made again."
                )


class _SpokenClip(Clip):
    """A reply's audio. It is read from the run's answers when wanted, so that few are in memory."""

    __slots__ = ("_answers", "_digest", "_index", "_seconds")

    def __init__(self, answers: Sequence[Answer], index: int) -> None:
        self._answers, self._index = answers, index
        file = self.file()
        self._digest, self._seconds = file.digest(), file.seconds()

    def file(self) -> BytesClip:
        answer = self._answers[self._index]
        assert isinstance(answer, tuple)
        return BytesClip(answer[0].reply.audio or b"", "a spoken reply")

    def digest(self) -> str:
        return self._digest

    def seconds(self) -> float:
        return self._seconds

    def load(self) -> Waveform:
        return self.file().load()


@dataclass(frozen=True, slots=True)
class _PlannedClip(Clip):
    """Stands for a reply that is not made yet, so that a dry run can price its judging."""

    key: str
    length: float

    def digest(self) -> str:
        return digest("planned", self.key)

    def seconds(self) -> float:
        return self.length

    def load(self) -> Waveform:
        raise UnreadableAudioError("a dry run makes no reply")


def _reply_clips(spoken: Trial) -> ClipsByAssistant:
    clips: dict[str, dict[str, Clip]] = {}
    for (name, _), answers in spoken.answers.items():
        clips[name] = {}
        for index, prompt in enumerate(spoken.part.samples):
            if not isinstance(answer := answers[index], tuple):
                continue
            (turn,) = answer
            if any(call.id == 0 for call in turn.calls):  # Only a dry run's calls have no number.
                words = len(prompt.fields["prompt_text"].split()) if _is_recital(spoken) else 0
                length = words / _WORDS_A_SECOND or _USUAL_SECONDS
                clips[name][prompt.id] = _PlannedClip(turn.calls[0].reply.text, length)
                continue
            with suppress(UnreadableAudioError):
                if leading_silence(turn.reply) is not None:
                    clips[name][prompt.id] = _SpokenClip(answers, index)
    return clips


def _is_recital(spoken: Trial) -> bool:
    return isinstance(task := spoken.part.task, Speak) and task.recital


def _as_instruction(prompt: Sample) -> Sample:
    """Tell the judge that the text was to be read aloud, or it would expect an answer to it."""
    order = f"Read this aloud, word for word: {prompt.fields['prompt_text']}"
    return replace(prompt, clips=(), fields=prompt.fields | {"prompt_text": order})


def _stays_inside(name: str) -> bool:
    steps = name.split("/")
    strange = "\0" in name or "\\" in name or PureWindowsPath(name).drive
    return not strange and all(step not in ("", ".", "..") for step in steps)
