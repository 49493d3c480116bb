"""The tables of a suite's unweighted mean."""

from earmark.report.document import Document, PartInfo
from earmark.report.tables.part import PartView
from earmark.text.prose import counted, listed


class MeanView(PartView):
    """`document` holds a suite's means in the place of its parts."""

    @property
    def title(self) -> str:
        terms = self.part["terms"]
        noun = "slice" if any(term["slice"] for term in terms) else "part"
        return f"{self.part['name']}: the mean of {counted(len(terms), noun)}"

    def __init__(self, document: Document, part: PartInfo) -> None:
        super().__init__(document, part)
        names = (
            term["part"] + f" ({term['metric']} × {term['factor']:g})" * (term["factor"] != 1)
            for term in part["terms"]
        )
        self.beside_ranking = (
            f"Each counts the same, whatever its size: {listed([*dict.fromkeys(names)])}."
        )
