"""A suite file's shorthands, written out: a part for each config, and a protocol's tables."""

from typing import Any

from earmark.protocols import PROTOCOLS, Protocol
from earmark.settings import Key, read

TomlTable = dict[str, Any]
_CONFIG = "{config}"


def expand_shorthands(document: TomlTable, protocol: Protocol, key: Key) -> TomlTable:
    """The document with each protocol's table dropped, or laid over the table that holds it."""
    result = dict(document)
    titles = {rules.suite_table for rules in PROTOCOLS.values()}
    for section in {"sources", "parts", "means"} & set(document):
        tables = result[section] = read(dict[str, TomlTable], document[section], key / section)
        for name, table in tables.items():
            own = {
                title: read(TomlTable, table.pop(title), key / section / name / title)
                for title in titles & set(table)
            }
            tables[name] = _overlaid(table, own.get(protocol.suite_table, {}))
    if "parts" in result:
        result["parts"] = _each_config(result["parts"], result.get("sources", {}), key / "parts")
    return result


def _overlaid(table: TomlTable, other: TomlTable) -> TomlTable:
    """The other's keys replace the table's, except that two tables are merged. `{}` clears one."""
    both = [k for k, v in other.items() if v and type(v) is type(table.get(k)) is dict]
    return table | other | {k: table[k] | other[k] for k in both}


def _each_config(
    parts: dict[str, TomlTable], sources: dict[str, TomlTable], key: Key
) -> dict[str, TomlTable]:
    """A part with `{config}` in its name is one for each config. One of those may add keys."""
    found: dict[str, TomlTable] = {}
    for name, table in parts.items():
        if _CONFIG not in name:
            found.setdefault(name, table)
            continue
        names = read(list[str], table.get("sources", []), key / name / "sources")
        source = sources.get(names[0], {}) if len(names) == 1 else {}
        if not (configs := read(list[str], source.get("config", []), key / name / "sources")):
            raise (key / name / "sources").fault("name one source, which has `config`.")
        for config in configs:
            own = name.replace(_CONFIG, config)
            found.pop(own, None)  # The parts go in the order of the configs.
            found[own] = _overlaid(
                _overlaid(table, {"where": {"config": config}}), parts.get(own, {})
            )
    return found
