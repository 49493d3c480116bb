"""The result as Markdown."""

import re
from html import escape

from earmark.report.document import Document
from earmark.report.result.figures import (
    signatures,
)
from earmark.report.tables.grid import Grid
from earmark.report.tables.layout import grids
from earmark.report.wording.printable import printable
from earmark.report.wording.remarks import remarks


def to_markdown(document: Document) -> str:
    blocks = [f"**{escape_markdown(sentence)}**" for sentence in document["verdict"]]
    for grid in grids(document):
        blocks += [
            f"#### {escape_markdown(grid.title)}",
            markdown_table(grid),
            escape_markdown(grid.note),
        ]
    blocks.append("\n".join(f"- {escape_markdown(line)}" for line in remarks(document)))
    # An indented block, because no text can close one as it could a fence.
    lines = [document["command"], *signatures(document)]
    code = "\n".join("    " + " ".join(printable(line).splitlines()) for line in lines)
    return "\n\n".join(filter(None, [*blocks, "To repeat this run:", code])) + "\n"


def markdown_table(grid: Grid) -> str:
    rule = ["---" if grid.is_label(index) else "--:" for index in range(len(grid.columns))]
    lines = [
        map(escape_markdown, grid.columns),
        rule,
        *(map(escape_markdown, row) for row in grid.rows),
    ]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def escape_markdown(text: str) -> str:
    """The text on one line, with nothing that Markdown would format, link or mention."""
    escaped = re.sub(
        r"([\\`*_\[\]|~#$])", r"\\\1", escape(" ".join(printable(text).split()), quote=False)
    )
    # A pull request would notify whoever has the name, and make a link of an address.
    return re.sub(r"(@|://|www\.)", "\\1\u200b", escaped)
