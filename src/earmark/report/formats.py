"""The result as rows, CSV, Markdown, LaTeX, and a table for notebooks."""

import csv
import io
import re
from collections.abc import Iterator
from html import escape
from typing import Any

from earmark.report.document import Document, of_assistants, of_means
from earmark.report.figures import counted_in, defeats
from earmark.report.grid import Grid
from earmark.report.harmless import harmless
from earmark.report.layout import grids
from earmark.report.remarks import remarks

_COLUMNS = (
    "part", "task", "system", "condition", "by", "slice", "metric", "value", "low", "high",
    "samples", "scored", "rank", "cost_per_hour", "latency_p50", "latency_p95", "signature",
    "role",
)  # fmt: skip
_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row these would be read as an argument of the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\n": " ",
}


def rows(document: Document) -> list[dict[str, Any]]:
    views, columns = (document, of_assistants(document), of_means(document)), _columns(document)
    return [{name: row[name] for name in columns} for view in views for row in _rows(view)]


def _columns(document: Document) -> list[str]:
    """A live run names its mode and its lower bounds, and has no latency of a request."""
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
            row = {**shared, **figure, "metric": metric, "scored": counted_in(result, metric)}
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
    # The mark at the start is how Excel tells UTF-8 from the local encoding.
    text = io.StringIO("\ufeff")
    text.seek(1)
    writer = csv.writer(text)
    writer.writerow(_columns(document))
    writer.writerows([inert(value) for value in row.values()] for row in rows(document))
    return text.getvalue()


def inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, unless a quote comes first."""
    if isinstance(value, str) and (
        value.lstrip()[:1] in tuple("=+-@＝＋－＠") or value[:1] in ("\t", "\r")
    ):
        return f"'{value}"
    return value


def to_markdown(document: Document) -> str:
    blocks = [f"**{markdown(sentence)}**" for sentence in document["verdict"]]
    for grid in grids(document):
        blocks += [f"#### {markdown(grid.title)}", markdown_table(grid), markdown(grid.note)]
    blocks.append("\n".join(f"- {markdown(line)}" for line in remarks(document)))
    # An indented block, because no text can close one as it could a fence.
    lines = [document["command"], *dict.fromkeys(r["signature"] for r in document["results"])]
    code = "\n".join("    " + " ".join(harmless(line).splitlines()) for line in lines)
    return "\n\n".join(filter(None, [*blocks, "To repeat this run:", code])) + "\n"


def markdown_table(grid: Grid) -> str:
    rule = ["---" if grid.is_label(index) else "--:" for index in range(len(grid.columns))]
    lines = [map(markdown, grid.columns), rule, *(map(markdown, row) for row in grid.rows)]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def markdown(text: str) -> str:
    escaped = re.sub(
        r"([\\`*_\[\]|~#$])", r"\\\1", escape(" ".join(harmless(text).split()), quote=False)
    )
    # A pull request would notify whoever has the name, and make a link of an address.
    return re.sub(r"(@|://|www\.)", "\\1\u200b", escaped)


def to_latex(document: Document) -> str:
    """Tables for the booktabs package."""
    blocks = []
    for grid in grids(document):
        sides = "".join("l" if grid.is_label(i) else "r" for i in range(len(grid.columns)))
        head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in (grid.columns, *grid.rows))
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex(f'{grid.title}. {grid.note}'.strip())}}}",
            rf"\begin{{tabular}}{{{sides}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
        ]
        blocks.append("\n".join(lines))
    signatures = dict.fromkeys(result["signature"] for result in document["results"])
    comments = "".join(f"% {_latex(line)}\n" for line in (*remarks(document), *signatures))
    return "% Needs \\usepackage{booktabs}.\n" + comments + "\n" + "\n\n".join(blocks) + "\n"


def _latex(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in harmless(text))


def to_notebook(document: Document) -> str:
    blocks = [f"<p><strong>{escape(sentence)}</strong></p>" for sentence in document["verdict"]]
    for grid in grids(document):
        head = "".join(f"<th>{escape(name)}</th>" for name in grid.columns)
        body = "".join(
            "<tr>" + "".join(f"<td>{escape(v)}</td>" for v in row) + "</tr>" for row in grid.rows
        )
        caption = f"<caption>{escape(f'{grid.title}. {grid.note}')}</caption>"
        blocks.append(
            f"<table>{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        )
    blocks += [f"<p>{escape(line)}</p>" for line in remarks(document)]
    # The classes keep MathJax from reading two prices as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'
