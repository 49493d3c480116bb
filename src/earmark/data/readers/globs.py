"""The files that a path with `*` in it stands for."""

import re
from itertools import takewhile
from pathlib import Path

_INNER_STARS = re.compile(r"\*+(?=[^*/])|(?<=[^*/])\*+")
"""Only a whole `**` means any depth of folders."""


def matching(pattern: Path) -> tuple[Path, list[Path]]:
    """The folder in which a pattern starts, and its files."""
    folder = Path(*takewhile(lambda part: "*" not in part, pattern.parts))
    if folder == pattern:
        return folder, []
    found = folder.glob(_INNER_STARS.sub("*", pattern.relative_to(folder).as_posix()))
    return folder, sorted(file for file in found if file.is_file() and file.name[0] != ".")
