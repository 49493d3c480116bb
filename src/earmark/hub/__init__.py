"""Model files: from a folder, from the Hugging Face cache, or downloaded into it."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from earmark.errors import InputError
from earmark.filenames import escape_all, escape_bytes
from earmark.hashing import digest
from earmark.writing import write_file


def cache_folder() -> Path:
    """Where earmark keeps what it can make again, such as converted models. It may not exist."""
    if chosen := os.environ.get("EARMARK_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "earmark"


def local_folder(name_or_folder: str | Path) -> Path | None:
    """The folder that a model's name stands for, or None if it is a name on the hub."""
    folder = Path(name_or_folder).expanduser()
    if folder.is_dir():
        if (place := str(folder.resolve())) != escape_bytes(place):
            raise InputError(f"{place}: a model can be loaded only from a path that is UTF-8.")
        return folder
    if folder.is_absolute() or folder.exists() or str(name_or_folder).startswith("."):
        raise InputError(f"{name_or_folder} is not a folder.")
    return None


def model_folder(
    name_or_folder: str | Path, patterns: Sequence[str], revision: str | None = None
) -> Path:
    """A folder with the model's files that match `patterns`. Only the first use needs a network."""
    if folder := local_folder(name_or_folder):
        return folder
    name = str(name_or_folder)
    # The hub's client cannot always tell a whole download from a part of one, so we note ours.
    places = [os.environ.get(key) for key in ("HF_HUB_CACHE", "HF_HOME", "HF_ENDPOINT")]
    key = digest(escape_bytes(name), revision, sorted(patterns), escape_all(places))
    note = cache_folder() / "downloads" / key
    with suppress(OSError, ValueError):
        noted, *files = note.read_text(encoding="utf-8").splitlines()
        if files and all(Path(noted, file).is_file() for file in files):
            return Path(noted)
    folder, whole = _download(name, patterns, revision)
    if whole:
        found = [str(file.relative_to(folder)) for file in _matching(folder, patterns)]
        _keep(note, "\n".join([str(folder), *found]))
    return folder


def content_digest(folder: Path, patterns: Sequence[str]) -> str:
    """A hash of the matching files, wherever the folder is and whatever it is called."""
    files = _matching(folder, patterns)
    return digest({file.relative_to(folder).as_posix(): file_hash(file) for file in files})


def _matching(folder: Path, patterns: Sequence[str]) -> list[Path]:
    return sorted({file for pattern in patterns for file in folder.glob(pattern) if file.is_file()})


def file_hash(file: Path) -> str:
    """Weights run to gigabytes, so a file is read again only once it has changed."""
    stat = file.stat()
    stamp = digest(escape_bytes(file.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    note = cache_folder() / "hashes" / stamp
    with suppress(OSError):
        return note.read_text(encoding="utf-8")
    with file.open("rb") as content:
        value = hashlib.file_digest(content, "sha256").hexdigest()
    _keep(note, value)
    return value


def _keep(note: Path, text: str) -> None:
    """Write to the cache. A failure is ignored, since the value can be made again."""
    with suppress(OSError, UnicodeError):
        write_file(note, [text.encode()])


def _download(name: str, patterns: Sequence[str], revision: str | None) -> tuple[Path, bool]:
    """The model's folder, and whether it is known to be whole."""
    from huggingface_hub import errors, snapshot_download

    from earmark.hub import snapshot, transfer

    cached = None
    try:
        with suppress(errors.LocalEntryNotFoundError):
            wanted = list(patterns)
            cached = Path(
                snapshot_download(
                    name, revision=revision, allow_patterns=wanted, local_files_only=True
                )
            )
            if all(_matching(cached, [pattern]) for pattern in patterns):
                return cached, True
        try:
            record = transfer.listing("model", name, revision)
        except Exception:
            if cached is None:
                raise
            return cached, False  # It may be whole, as few models match every pattern.
        return snapshot.download(name, record, patterns, revision or "main"), True
    except errors.HFValidationError as error:
        raise InputError(f"{name!r} is neither a folder nor a name on the model hub.") from error
    except errors.GatedRepoError as error:
        raise InputError(
            f"{name} is gated. Accept its terms on the Hugging Face hub, and set HF_TOKEN."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise InputError(f"{name} has no revision {revision!r}.") from error
    except errors.RepositoryNotFoundError as error:
        raise InputError(
            f"{name} is neither a folder nor a model on the Hugging Face hub. "
            "If it is private, set HF_TOKEN."
        ) from error
    except Exception as error:  # The client passes on whatever its HTTP library raises.
        cause = transfer.cause(error)
        raise InputError(
            f"{name} is not in the cache and could not be downloaded ({cause}). "
            "Check the name and the connection, or give a folder that holds the model."
        ) from error
