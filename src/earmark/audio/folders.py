"""Finding recordings in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath

_COMMON = frozenset(
    """.wav .wave .flac .mp3 .ogg .oga .opus .m4a .mp4 .aac .webm .weba .mka .aif .aiff .au
    .sph""".split()
)
HEADERLESS = {
    ".g722": ("g722", 16_000),
    ".gsm": ("gsm", 8000),
    ".sln": ("s16le", 8000),
    ".sln16": ("s16le", 16_000),
    **dict.fromkeys((".ul", ".ulaw", ".mulaw"), ("mulaw", 8000)),
    **dict.fromkeys((".al", ".alaw"), ("alaw", 8000)),
}
"""Telephone audio with no header, as Asterisk stores it: FFmpeg's name for it, and its rate."""
_OTHERS = frozenset(
    """.amr .awb .3gp .3gpp .3g2 .3ga .wma .asf .caf .w64 .rf64 .aifc .snd .voc .wv .ape .tta .spx
    .mp2 .mpga .m4b .m4r .ac3 .eac3 .dss .mov .m4v .mkv .avi .wmv .flv .mpg .mpeg""".split()
)


def is_recording(path: PurePath) -> bool:
    """Whether a file counts as audio. Its format is told from its content, if it has a header."""
    suffix = path.suffix.lower()
    return suffix in _COMMON or suffix in _OTHERS or suffix in HEADERLESS


def is_common(path: PurePath) -> bool:
    """Whether a recording is in a format that others are converted to."""
    return path.suffix.lower() in _COMMON


def walk(folder: Path) -> Iterator[Path]:
    """Every file below a folder, in a fixed order, except hidden ones and `__MACOSX`."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:  # A link back to a folder above.
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))
