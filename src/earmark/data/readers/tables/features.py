"""The column types that the `datasets` library stores with a Parquet file."""

from typing import Any

import orjson

from earmark.data.table import Row


def read_features(schema: Any) -> dict[str, Any]:
    try:
        return dict(orjson.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except (TypeError, KeyError, ValueError):
        return {}


def name_classes(rows: list[Row], features: dict[str, Any]) -> None:
    """Replace each class number by its name."""
    for column, feature in features.items():
        if isinstance(names := _class_names(feature), list):
            for row in rows:
                if column in row:
                    row[column] = _named(row[column], names)


def _class_names(feature: Any) -> Any:
    """The names of a ClassLabel, or of the ClassLabel inside a list."""
    if isinstance(feature, list) and feature:
        return _class_names(feature[0])
    if not isinstance(feature, dict):
        return None
    if feature.get("_type") == "ClassLabel":
        return feature.get("names")
    return _class_names(feature.get("feature"))


def _named(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_named(item, names) for item in value]
    if not isinstance(value, int):
        return value
    # A withheld label is -1, which must not become the last name.
    return names[value] if 0 <= value < len(names) else None
