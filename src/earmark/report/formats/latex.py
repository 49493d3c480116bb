"""The result as LaTeX tables."""

from earmark.report.document import Document
from earmark.report.result.figures import signatures
from earmark.report.tables.layout import grids
from earmark.report.wording.printable import printable
from earmark.report.wording.remarks import remarks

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
    comments = "".join(
        f"% {_latex(line)}\n" for line in (*remarks(document), *signatures(document))
    )
    return "% Needs \\usepackage{booktabs}.\n" + comments + "\n" + "\n\n".join(blocks) + "\n"


def _latex(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in printable(text))
