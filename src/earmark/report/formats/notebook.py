"""The result as HTML for a notebook's cell."""

from html import escape

from earmark.report.document import Document
from earmark.report.tables.layout import grids
from earmark.report.wording.remarks import remarks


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
