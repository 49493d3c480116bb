"""`[systems.NAME]` tables, which give a name to a system with settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from earmark.data.readers.encoding import read_text
from earmark.errors import InputError
from earmark.settings import Key, read

FILE = Path("earmark.toml")
_ABOVE_ZERO = Meta(gt=0, description="above 0")
_COMMON = {
    "concurrency": Annotated[int, _ABOVE_ZERO],
    "timeout": Annotated[float, _ABOVE_ZERO],
    "end_of_turn": Annotated[float, Meta(ge=0, description="0 or more")],
    "task_prompt": Annotated[str, Meta(min_length=1, description="not empty")],
}
"""The settings that every system takes."""


@dataclass(frozen=True, slots=True)
class SystemDefinition:
    """One table, and the file that holds it. Paths in it start from that file's folder."""

    system: str
    settings: Mapping[str, Any]
    file: Path


def named_systems() -> dict[str, SystemDefinition]:
    """The tables of earmark.toml in the current folder, if there is one."""
    if not FILE.exists():
        return {}
    import tomllib

    try:
        document = tomllib.loads(read_text(FILE))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{FILE}: {error}") from error
    systems = document.pop("systems", {})
    if document or not isinstance(systems, dict):
        stray = next(iter(document), "systems")
        raise InputError(f"{FILE}: unexpected {stray!r}. Each system is a [systems.NAME] table.")
    return definitions(systems, FILE)


def definitions(tables: Mapping[str, Any], file: Path) -> dict[str, SystemDefinition]:
    found = {}
    for name, table in tables.items():
        if not isinstance(table, dict) or not isinstance(table.get("system"), str):
            raise InputError(f'{file}, [systems.{name}]: needs system = "PROVIDER:MODEL".')
        if ":" in name or "+" in name or name in ("reference", "no-audio"):
            raise InputError(f"{file}: {name!r} cannot be a name, as it has another meaning.")
        for key in sorted(_COMMON.keys() & table):
            read(_COMMON[key], table[key], Key(str(file)) / "systems" / name / key)
        settings = {key: value for key, value in table.items() if key != "system"}
        found[name] = SystemDefinition(table["system"], settings, file)
    return found
