"""Where a Whisper model's files are, and its converted copy in earmark's cache."""

import subprocess
import sys
import tempfile
from pathlib import Path

from earmark import hub
from earmark.errors import InputError, suggest

SIZES = (
    "tiny", "tiny.en", "base", "base.en", "small", "small.en", "medium", "medium.en",
    "large", "large-v1", "large-v2", "large-v3", "large-v3-turbo", "turbo",
)  # fmt: skip
# On the hub, `whisper-large` is the first large model. Everywhere else `large` is the newest.
_ON_THE_HUB = {"large": "large-v3", "large-v1": "large", "turbo": "large-v3-turbo"}
FILES = (
    "config.json", "generation_config.json", "tokenizer.json", "vocab.json", "merges.txt",
    "added_tokens.json", "model.safetensors*", "model-*.safetensors", "model.bin", "vocabulary.*",
)  # fmt: skip
_FORMAT = 4
"""Raise it when `convert` writes something else, so that older copies are not used."""


def locate(model: str) -> str | Path:
    """A size, a name on the hub or a folder, as the hub's name or a path."""
    if (size := model.lower()) in SIZES:
        return f"openai/whisper-{_ON_THE_HUB.get(size, size)}"
    if folder := hub.local_folder(model):
        return folder.resolve()
    if "/" not in model:
        raise InputError(f"Whisper has no size {model!r}. {suggest(model, SIZES)}")
    return model


def converted(source: str | Path, revision: str | None, precision: str) -> Path:
    """The model in CTranslate2's format. It is converted once, by whichever process asks first."""
    folder = hub.model_folder(source, FILES, revision)
    if (folder / "model.bin").is_file():
        return folder
    name = f"{hub.content_digest(folder, FILES)}-{precision}-{_FORMAT}"
    target = hub.cache_folder() / "whisper" / name
    if not target.is_dir():
        try:
            _convert(source, folder, target, precision)
        except OSError as error:
            raise InputError(
                f"{source} could not be converted into {target.parent}: {error}. "
                "Set EARMARK_CACHE to use another folder."
            ) from error
    return target


def _convert(source: str | Path, folder: Path, target: Path, precision: str) -> None:
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        if target.is_dir():
            return
        draft = Path(scratch, "model")
        draft.mkdir()
        program = Path(__file__).with_name("convert.py")
        command = [sys.executable, "-P", str(program), str(folder), str(draft), precision]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise InputError(f"{source} could not be converted: {cause}.")
        draft.rename(target)
