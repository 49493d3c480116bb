"""The result as flat rows, and as CSV."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from earmark.report.document import Document, of_assistants, of_means
from earmark.report.result.figures import defeats, sample_count

_COLUMNS = (
    "part", "task", "system", "condition", "by", "slice", "metric", "value", "low", "high",
    "samples", "scored", "rank", "cost_per_hour", "latency_p50", "latency_p95", "signature",
    "role",
)  # fmt: skip


def rows(document: Document) -> list[dict[str, Any]]:
    """A row for each figure of each system, assistant and mean."""
    views, columns = (document, of_assistants(document), of_means(document)), _columns(document)
    return [{name: row[name] for name in columns} for view in views for row in _rows(view)]


def _columns(document: Document) -> list[str]:
    """A live run gains columns for its mode and lower bounds, and loses those of latency."""
    if not any(live := ["live" in part for part in document["parts"]]):
        return list(_COLUMNS)
    kept = (name for name in _COLUMNS if not (all(live) and name.startswith("latency")))
    return [*kept, "live", "at_least"]


def _rows(document: Document) -> Iterator[dict[str, Any]]:
    lost = defeats(document["comparisons"])
    first = {part["name"]: part["metrics"][0]["name"] for part in document["parts"]}
    modes = {part["name"]: part["live"]["mode"] for part in document["parts"] if "live" in part}
    for result in document["results"]:
        cost, latency = result.get("cost"), result.get("latency")
        shared: dict[str, Any] = {
            "role": None,  # The first release wrote none.
            **result,
            "by": "+".join(result["slice"]),
            "slice": "+".join("" if v is None else str(v) for v in result["slice"].values()),
            "cost_per_hour": cost and cost["per_hour"],
            "latency_p50": latency and latency["p50"],
            "latency_p95": latency and latency["p95"],
            "live": modes.get(result["part"]),
            "at_least": False,
        }
        rates = {f"{name}_rate": rate for name, rate in result["outcome_rates"].items()}
        for metric, figure in (result["metrics"] | rates).items():
            row = {**shared, **figure, "metric": metric, "scored": sample_count(result, metric)}
            if metric != first[result["part"]]:
                # A rank rests on paired tests, which slices have for the first metric alone.
                tested = lost.get(
                    (result["part"], result["condition"], str(result["slice"]), metric)
                )
                row["rank"] = None
                if tested is not None and figure["value"] is not None:
                    row["rank"] = 1 + tested[result["system"]]
            yield row


def to_csv(document: Document) -> str:
    # Excel needs the byte order mark to read the file as UTF-8.
    text = io.StringIO("\ufeff")
    text.seek(1)
    writer = csv.writer(text)
    writer.writerow(_columns(document))
    writer.writerows([escape_formula(value) for value in row.values()] for row in rows(document))
    return text.getvalue()


def escape_formula(value: Any) -> Any:
    """Put a quote before text that a spreadsheet would otherwise run as a formula."""
    if isinstance(value, str) and (
        value.lstrip()[:1] in tuple("=+-@＝＋－＠") or value[:1] in ("\t", "\r")
    ):
        return f"'{value}"
    return value
