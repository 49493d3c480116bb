"""Tags in references, such as `[noise]` and `<inaudible>`."""

import re
from collections import Counter
from collections.abc import Callable

from earmark.text.prose import counted

find = re.compile(r"\[[^\[\]\n]{1,30}\]|<[^<>\n]{1,30}>").findall


def notes(found: Counter[str], split: Callable[[str], list[str]]) -> list[str]:
    """Warn of tags that are scored as words, which favours a system that writes the same tags."""
    tags = [tag for tag, _ in found.most_common() if split(tag)]
    if not tags:
        return []
    return [
        f"The references hold {counted(sum(found[tag] for tag in tags), 'tag')} "
        f"({', '.join(tags[:3])}{', ...' if tags[3:] else ''}). By default a tag counts as "
        f"words that were said. To ignore one, put `{tags[0]} =>` in a --replacements file; "
        "--normalizer clean ignores them all."
    ]
