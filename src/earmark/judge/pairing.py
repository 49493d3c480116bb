"""Makes the pairs from a set of prompts and each assistant's replies, in a folder or a column."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

from earmark.audio.clip import Clip
from earmark.audio.files import FileClip
from earmark.audio.folders import is_recording, walk
from earmark.data.columns.ids import as_name
from earmark.data.load import Dataset, load
from earmark.data.sample import Sample
from earmark.data.samples import find_column
from earmark.data.table import find, listing
from earmark.errors import InputError
from earmark.filenames import escape_bytes, restore_bytes
from earmark.judge.fusion import QUESTIONS
from earmark.judge.pairs import file_clip, normalize_pair, read_pairs
from earmark.text.prose import counted

Replies = Sequence[str | Path] | Mapping[str, str | Path]
"""Assistants' names to folders or columns. In a list, each is `NAME=PLACE` or just the place."""
ClipsByAssistant = Mapping[str, Mapping[str, Clip]]
"""Each assistant's replies, by their prompts' ids."""


def load_pairs(data: str | Path, replies: Replies) -> Dataset:
    """The pairs in a file or, with `replies`, those that can be made from a set of prompts.

    Raises `InputError` if the data cannot be read, or no prompt has two replies.
    """
    if not replies:
        return read_pairs(data)
    if len(replies) < 2:
        raise InputError("Pairs need the replies of two assistants or more: repeat --replies.")
    prompts, recorded = read_prompts(data, replies)
    if not (pairs := make_pairs(prompts.samples, recorded)):
        raise InputError(f"{data}: no prompt has a reply from two assistants.")
    return Dataset(pairs, notes=prompts.notes)


def read_prompts(path: str | Path, replies: Replies) -> tuple[Dataset, ClipsByAssistant]:
    """The prompts, each with `prompt_id` and `prompt_text`, and the replies that are on file."""
    places = dict(replies) if isinstance(replies, Mapping) else _named(replies)
    places = {escape_bytes(name): place for name, place in places.items()}
    data = _prompts(path)
    data.samples = [_normalized_prompt(prompt) for prompt in data.samples]
    recorded = {name: _replies(data.samples, str(place), path) for name, place in places.items()}
    for name, clips in recorded.items():
        missing = [prompt.id for prompt in data.samples if prompt.id not in clips]
        if not clips:
            raise InputError(
                f"{places[name]} holds a reply to no prompt. A reply's file is named after its "
                f"prompt's id, and those are {listing(missing)}."
            )
        if missing:
            data.notes.append(
                f"{name} has no reply to {counted(len(missing), 'prompt')} ({listing(missing)}). "
                "That is not counted against it."
            )
    return data, recorded


def make_pairs(prompts: Sequence[Sample], recorded: ClipsByAssistant) -> list[Sample]:
    """Every two assistants, on every prompt that both answered."""
    return [
        _pair(prompt, {name: recorded[name][prompt.id] for name in names})
        for prompt in prompts
        for names in combinations(recorded, 2)
        if all(prompt.id in recorded[name] for name in names)
    ]


def prompt_of(pair: Sample) -> str:
    """The id of the prompt that a pair was made from. A pairs file has only its `prompt_id`."""
    ending = f"/{pair.fields['first_system']}/{pair.fields['second_system']}"
    return pair.id.removesuffix(ending) if pair.id.endswith(ending) else pair.fields["prompt_id"]


def _named(replies: Sequence[str | Path]) -> dict[str, str | Path]:
    places: dict[str, str | Path] = {}
    for given in map(str, replies):
        name, equals, place = given.partition("=")
        if not (equals and name) or Path(given).exists():
            name, place = Path(given).resolve().name if Path(given).is_dir() else given, given
        if name in places:
            raise InputError(f"Two assistants are called {name!r}. Name each: NAME={place}.")
        places[name] = place
    return places


def _prompts(path: str | Path) -> Dataset:
    """A manifest's `audio` and `text` are the prompt. A column `prompt` may hold either."""
    data = load(path)
    first = data.samples[0]
    if first.clips or not (name := find(list(first.fields), "prompt", str(path))):
        return data
    spoken = is_recording(Path(str(first.fields[name]).strip()))
    return load(path, columns={"audio" if spoken else "text": name})


def _replies(prompts: Sequence[Sample], place: str, manifest: str | Path) -> dict[str, Clip]:
    try:
        name = find_column(prompts, place)
    except InputError as error:
        if not Path(place).expanduser().is_dir():
            raise InputError(f"{place} is not a folder, and in {error}") from None
        return _in_folder(prompts, Path(place).expanduser())
    clips: dict[str, Clip] = {}
    for prompt in prompts:
        try:
            folder = Path(restore_bytes(prompt.file) or manifest).parent
            if clip := file_clip(folder, prompt.fields.get(name)):
                clips[prompt.id] = clip
        except ValueError as error:
            raise prompt.fault(f"{name!r} {error}") from None
    return clips


def _in_folder(prompts: Sequence[Sample], folder: Path) -> dict[str, Clip]:
    """Each prompt's reply, named after the prompt's id or else after its audio file."""
    files = defaultdict(list)
    for path in filter(is_recording, walk(folder)):
        files[_plain(path.relative_to(folder).with_suffix("").as_posix())].append(path)
    stems = {
        prompt.id: _plain(clip.path.stem)
        for prompt in prompts
        for clip in prompt.clips
        if isinstance(clip, FileClip)
    }
    uses = Counter(stems.values())
    by_id = any(_plain(prompt.id) in files for prompt in prompts)
    clips: dict[str, Clip] = {}
    for prompt in prompts:
        name = _plain(prompt.id) if by_id else stems.get(prompt.id, "")
        if len(found := files.get(name, [])) > 1:
            raise prompt.fault(f"its reply could be any of {listing(map(str, found))}.")
        if found and (by_id or uses[name] == 1):
            clips[prompt.id] = FileClip(found[0])
    return clips


def _plain(name: str) -> str:
    return escape_bytes(unicodedata.normalize("NFC", name))


def _normalized_prompt(prompt: Sample) -> Sample:
    if len(prompt.clips) > 1:
        raise prompt.fault("a prompt is one clip, and this row has several.")
    own = prompt.fields
    fields = own | {
        "prompt_id": as_name(own.get("prompt_id")) or prompt.id,
        "prompt_text": as_name(own.get("prompt_text") or own.get("text")) or None,
    }
    return Sample(prompt.id, prompt.clips, fields, prompt.file, prompt.row)


def _pair(prompt: Sample, replies: Mapping[str, Clip]) -> Sample:
    first, second = replies
    own = prompt.fields
    fields = {name: value for name, value in own.items() if name not in (*QUESTIONS, "audio")}
    fields |= {
        "id": f"{prompt.id}/{first}/{second}",
        "first_system": first,
        "second_system": second,
    }
    clips = (*prompt.clips, *replies.values())
    pair = Sample(fields["id"], clips, fields, prompt.file, prompt.row)
    normalize_pair(pair)
    return pair
