"""How a hub data set is named: `hf:OWNER/NAME[:CONFIG][:SPLIT][@REVISION]`."""

import re
from dataclasses import dataclass

from earmark.errors import InputError

_WORD = r"[\w.+-]+"
_FORM = re.compile(rf"hf:(\w[\w.-]*(?:/\w[\w.-]*)?)(?::({_WORD}))?(?::({_WORD}))?(?:@([\w./-]+))?")


@dataclass(frozen=True, slots=True)
class HubAddress:
    """One split of one data set. What is None is found from the set's files."""

    name: str
    config: str | None = None
    """When it stands alone and no config has this name, it is taken as the split."""
    split: str | None = None
    revision: str | None = None


def parse(spec: str) -> HubAddress:
    if not (match := _FORM.fullmatch(spec)):
        raise InputError(
            f"{spec!r} does not name a hub data set. Write "
            "hf:OWNER/NAME[:CONFIG][:SPLIT][@REVISION], such as hf:google/fleurs:en_us:test."
        )
    return HubAddress(*match.groups())
