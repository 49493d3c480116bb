"""The table of a result from `earmark review`."""

from earmark.report.document import Document
from earmark.report.result.figures import lead
from earmark.report.tables.grid import Grid
from earmark.report.wording import words
from earmark.text.prose import counted


def review_table(document: Document) -> Grid:
    review, rows = document["review"], []
    for test in document["comparisons"]:
        ahead, behind, size, low, high = lead(test)
        meaning = "too close" if test["enough"] else "too few"
        if test["better"]:
            meaning = "real, on these recordings" if test.get("only_for") else "real"
        shown = words.change(size, low, high).removeprefix("+")
        p = words.bare_p(test["p"]) if test["enough"] else ""
        rows.append([ahead, behind, shown, p, meaning])
    note = "In points. The 95% intervals in brackets hold however often you look"
    note += ", and are corrected for the number of pairs." if len(rows) > 1 else "."
    if not any(test["enough"] for test in document["comparisons"]):
        note = "In points."
    title = f"Gaps from {review['answered']:,} of {counted(review['spots'], 'spot')}"
    return Grid(title, ["ahead", "behind", "lead in WER", "p", "gap"], rows, note, labels=2)
