"""The dated table of list prices and of models' announced ends, and a user's own prices."""

import re
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from earmark.errors import InputError
from earmark.settings import Key, read
from earmark.systems.base import Usage

_Amount = Annotated[float, Meta(ge=0, le=sys.float_info.max, description="a number, 0 or more")]
_NEAR = timedelta(days=90)


@dataclass(frozen=True, slots=True)
class Price:
    """US dollars for an hour of audio, a million tokens of each kind, or a million characters."""

    per_hour: _Amount | None = None
    input: _Amount | None = None
    audio: _Amount | None = None
    output: _Amount | None = None
    min_seconds: _Amount = 0.0
    output_audio: _Amount | None = None
    characters: _Amount | None = None
    speakers: _Amount = 0.0
    """What is added for an hour in which the speakers are named."""
    key_terms: _Amount = 0.0
    """What is added for an hour that is streamed with key terms."""

    def of(self, usage: Usage) -> float | None:
        """The cost, or None if the usage lacks what the price is charged on."""
        if self.characters and not usage.characters:
            return None
        cost = usage.characters * (self.characters or 0.0) / 1e6
        cost += (usage.speaker_seconds * self.speakers + usage.term_seconds * self.key_terms) / 3600
        if self.per_hour and usage.seconds:
            cost += max(usage.seconds, self.min_seconds) * self.per_hour / 3600
        if not (self.input or self.audio or self.output or self.output_audio):
            return cost if usage.seconds or not self.per_hour else None
        if not usage.input_tokens and not usage.audio_tokens:
            return None
        text = self.input or 0.0
        audio = text if self.audio is None else self.audio
        if usage.seconds and not usage.audio_tokens and audio != text:
            return None  # The audio is somewhere among the text tokens.
        if usage.output_audio_tokens and self.output_audio is None:
            return None  # Speech costs several times what text does.
        if usage.output_tokens and self.output is None:
            return None
        input_cost = usage.input_tokens * text + usage.audio_tokens * audio
        spoken = usage.output_audio_tokens * (self.output_audio or 0.0)
        return cost + (input_cost + usage.output_tokens * (self.output or 0.0) + spoken) / 1e6


def read_price(table: object) -> Price:
    """A price as a user wrote it."""
    forms = "`per_hour`, or `input` and `output` for a million tokens, or a voice's `characters`"
    if not isinstance(table, Mapping):
        raise InputError(f'`price` must be "list", or a table with {forms}.')
    price: Price = read(Price, table, Key("", "price"))
    output = price.output_audio if price.output is None else price.output
    by_token = (price.input, price.audio, output) != (None, None, None)
    flat = price.characters if price.per_hour is None else price.per_hour
    if None in ((price.input, output) if by_token else (flat,)):
        raise InputError(f"`price` needs {forms}.")
    return price


def list_price(maker: str, model: str, day: date | None = None) -> Price | None:
    """The maker's price for a model or a dated snapshot of it, unless it has run out."""
    models = _table().get(maker, {})
    entry = dict(models.get(model) or models.get(_undated(model), {}))
    current = (day or date.today()) <= entry.pop("until", date.max)
    return read_price(entry) if entry and current else None


def end_warning(maker: str, model: str, day: date | None = None) -> str | None:
    """What to tell a user of a model whose announced end is near or past."""
    ends = {name: end for end in _table()["ends"].get(maker, ()) for name in end["models"]}
    end, today = ends.get(model) or ends.get(_undated(model)), day or date.today()
    if end is None or end.get("on", today) > today + _NEAR:
        return None
    if "on" not in end:
        warning = f"{model} is deprecated."
    else:
        warning = (
            f"the announced end of {model} {'is' if today < end['on'] else 'was'} {end['on']}."
        )
    if end.get("rerouted"):
        warning += " Once it has ended, another model answers under its name."
    return f"{warning} Try {end['use']}." if "use" in end else warning


def table_date() -> date:
    """The day on which the list prices were read."""
    day: date = _table()["date"]
    return day


def _undated(model: str) -> str:
    return re.sub(r"-20\d\d-?\d\d-?\d\d$", "", model)


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
