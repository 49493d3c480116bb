"""Reads the manual's pages and their examples. docs/contributing.md says how to write one."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_BLOCK = re.compile(r"^(?:<!-- (.*?) -->\n)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
_NUMBER = r"[+-]?\d[\d,]*(?:\.\d+)?"
_FIGURE = rf"\((?:{_NUMBER} to {_NUMBER}|no interval|interval too wide to show)\)|{_NUMBER}"


@dataclass(frozen=True)
class Block:
    """A fenced block, with the comment above it."""

    remark: str
    language: str
    code: str

    @property
    def file(self):
        """The name of the file that the block shows, if it shows one."""
        named = re.fullmatch(r"file: (\S+)", self.remark)
        named = named or re.match(r"# ([\w/-]+\.\w+)\n", self.code)
        return named and named[1]

    def save(self):
        Path(self.file).parent.mkdir(parents=True, exist_ok=True)
        Path(self.file).write_text(self.code, encoding="utf-8")


def blocks(page):
    return [Block(*found) for found in _BLOCK.findall(page.read_text(encoding="utf-8"))]


def shown_file(page, name):
    """The block of a page under docs/ that shows the file of this name."""
    (block,) = (block for block in blocks(ROOT / "docs" / page) if block.file == name)
    return block


def prose(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def commands(code):
    """The arguments of each earmark command in a shell block."""
    for line in re.sub(r"\\\n|\n(?= +--)", " ", code).splitlines():
        if found := re.match(r"\s*(?:- run: |\w+=\S+ )*(?:\S*/)?earmark (.*)", line):
            yield shlex.split(re.split(r" (?:>|\||&&) ?", found[1])[0], comments=True)


def not_printed(block, printed):
    """The lines of an `output` block that are not among the printed lines, in that order.

    `...` stands for any text in a line. Under "figures vary", a number or an interval stands for
    any other, and the order is free, since a ranking follows the figures.
    """
    vary = block.remark == "figures vary"
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    remaining, missing = iter(lines), []
    for shown in block.code.splitlines():
        pieces = " ".join(shown.split()).split("...")
        parts = (re.split(_FIGURE, piece) if vary else [piece] for piece in pieces)
        pattern = ".*".join(f"(?:{_FIGURE})".join(map(re.escape, part)) for part in parts)
        if not any(re.fullmatch(pattern, line) for line in (lines if vary else remaining)):
            missing.append(shown)
    return missing
