"""Which files of a set make a config and a split: from its card, or else from their paths."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from earmark.audio.folders import is_recording
from earmark.data.hub.repo import Repo
from earmark.errors import InputError, suggest

Layout = dict[str, dict[str, list[str]]]
"""Files, by config and then by split."""

LISTS = ("metadata.jsonl", "metadata.csv", "metadata.parquet", "manifest.jsonl")
"""The tables that describe loose audio files."""
_SPLIT = re.compile(r"(train|test|validation|valid|val|dev|devel|eval)([._-].*)?")
_SHARD = re.compile(r"(.+?)-\d+(-of-\d+.*)?")


def is_audio(path: str) -> bool:
    return is_recording(PurePosixPath(path))


def matching(repo: Repo, patterns: list[str]) -> list[str]:
    """The data files that fit any of the glob patterns. `*` also matches a slash."""
    patterns = [pattern.replace("**/", "*") for pattern in patterns]
    return [path for path in _data(repo) if any(fnmatchcase(path, p) for p in patterns)]


def named(repo: Repo, patterns: list[str]) -> list[str]:
    """As `matching`, with the tables that are named in full, whatever they are called."""
    tables = [path for path in patterns if path in repo.sizes and is_table(path)]
    return sorted({*tables, *matching(repo, patterns)})


def is_table(path: str) -> bool:
    """Whether a set's file describes loose audio."""
    return path.endswith((".jsonl", ".csv")) or PurePosixPath(path).name in LISTS


def choose(repo: Repo, config: str | None, split: str | None) -> tuple[str, str, list[str]]:
    """The config and split that are meant, and their files."""
    layout = _from_card(repo) or _from_paths(repo)
    if not layout:
        raise InputError(
            f"{repo.name} holds no Parquet files and no loose audio. earmark runs no loading "
            "scripts and opens no archives: try the revision @refs/convert/parquet, or unpack "
            "the set and write a manifest."
        )
    if config not in layout and split is None and config in layout.get(_usual(layout), ()):
        config, split = None, config
    name = config or _usual(layout)
    if name not in layout:
        problem = f"has no config {name!r}" if name else "has several configs"
        raise InputError(
            f"{repo.name} {problem}. {suggest(name, sorted(layout))} "
            "The form is hf:OWNER/NAME[:CONFIG][:SPLIT]."
        )
    splits = layout[name]
    split = split or (next(iter(splits)) if len(splits) == 1 else "test")
    if split not in splits:
        raise InputError(
            f"{repo.name} has no split {split!r} in the config {name!r}. "
            + suggest(split, sorted(splits))
        )
    return name, split, splits[split]


def _usual(layout: Layout) -> str:
    """The config to take when none is named; empty when there is no telling."""
    if len(layout) == 1:
        return next(iter(layout))
    return "default" if "default" in layout else ""


def _data(repo: Repo) -> list[str]:
    return sorted(
        path
        for path in repo.sizes
        if path.endswith(".parquet") or is_audio(path) or PurePosixPath(path).name in LISTS
    )


def _from_card(repo: Repo) -> Layout:
    layout: Layout = defaultdict(dict)
    try:
        for config in repo.configs or ():
            for split, patterns in _splits(config.get("data_files")).items():
                if files := matching(repo, patterns):
                    layout[str(config["config_name"])][split] = files
    except (AttributeError, KeyError, TypeError):
        return {}
    return dict(layout)


def _splits(entry: Any) -> dict[str, list[str]]:
    """A card's `data_files` is a pattern, a list of them, or a list of splits with their own."""
    splits: dict[str, list[str]] = defaultdict(list)
    for item in entry if isinstance(entry, list) else [entry] if entry else []:
        split, path = ("train", item) if isinstance(item, str) else (item["split"], item["path"])
        splits[str(split)] += path if isinstance(path, list) else [path]
    return splits


def _from_paths(repo: Repo) -> Layout:
    files = _data(repo)
    packed = [p for p in files if p.endswith(".parquet") and PurePosixPath(p).name not in LISTS]
    layout: Layout = defaultdict(lambda: defaultdict(list))
    for path in packed or files:
        config, split = _packed_place(path) if packed else ("default", _loose_split(path))
        layout[config][split].append(path)
    return {config: dict(splits) for config, splits in layout.items()}


def _packed_place(path: str) -> tuple[str, str]:
    """The hub's habits: `CONFIG/SPLIT-00000-of-00002`, `CONFIG/SPLIT/0000`, `data/SPLIT`."""
    *folders, stem = path.removesuffix(".parquet").split("/")
    if folders and (stem.isdigit() or _SPLIT.fullmatch(folders[-1])):
        split = folders.pop()
    else:
        split = shard[1] if (shard := _SHARD.fullmatch(stem)) else stem
    return (folders[-1] if folders and folders[-1] != "data" else "default"), split


def _loose_split(path: str) -> str:
    return next((name for name in path.split("/")[:-1] if _SPLIT.fullmatch(name)), "train")
