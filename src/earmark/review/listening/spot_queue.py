"""Spots, as the page shows them."""

import re
from typing import Any

from earmark.errors import InputError
from earmark.report.tables.review import review_table
from earmark.review.excerpts import Excerpt
from earmark.review.listening.queue import Queue, QueueProgress, VerdictView, direction
from earmark.review.spots.answers import CANNOT_TELL
from earmark.review.spots.review import SpotReview
from earmark.text.prose import counted
from earmark.text.scripts import UNSPACED

_UNSPACED = re.compile(f"[{UNSPACED}]")


class SpotQueue(Queue):
    """With `share`, the rater gets only the spots that nobody has answered."""

    def __init__(self, review: SpotReview, share: bool = False) -> None:
        self.review, self._share = review, share

    def __contains__(self, key: str) -> bool:
        try:
            self.review.spot(key)
        except InputError:
            return False
        return True

    def next(self) -> str | None:
        spot = self.review.next(shared=self._share)
        return spot.id if spot else None

    def item(self, key: str) -> dict[str, Any]:
        spot = self.review.spot(key)
        readings = spot.choices(self.review.rater)
        earlier, later = spot.earlier, spot.later
        return {
            "kind": "spot",
            "title": f"Spot {key.rpartition('_')[2]}: what was said at the mark?",
            "lead": "Pick the words that you hear there. If none is right, type them.",
            "direction": direction(" ".join([spot.before, *readings, spot.after])),
            "earlier": earlier + _gap(earlier[-1:]),
            "before": spot.before + _gap(spot.before[-1:]),
            "after": _gap(spot.after[:1]) + spot.after,
            "later": _gap(later[:1]) + later,
            "readings": readings,
        }

    def excerpt(self, key: str) -> Excerpt | None:
        return self.review.excerpt(self.review.spot(key))

    def saved(self) -> dict[str, str | None]:
        return {
            k: None if text == CANNOT_TELL else text for k, text in self.review.answers().items()
        }

    def save(self, key: str, text: str | None) -> None:
        self.review.save(key, CANNOT_TELL if text is None else text)

    def undo(self) -> None:
        self.review.undo()

    def standing(self) -> QueueProgress:
        document = self.review.result()._document
        review = document["review"]
        done, goal = review["answered"] + review["cannot_tell"], review["next_look"]
        advice, stop = document["verdict"][-1], review["stop"]
        if not self._share and (own := len(self.review.answers())) < done:
            # The others' answers may settle the verdict, but they are not this rater's progress.
            goal, done, stop = goal or done, own, False
            advice = f"Go on: you have {counted(goal - own, 'spot')} to go."
        count = f"{done:,} of {review['spots']:,} answered"
        if goal and goal < review["spots"]:
            count += f"; aim for {goal:,}"
        return QueueProgress(done, goal or review["spots"], count, advice, stop)

    def verdict(self) -> VerdictView:
        document = self.review.result()._document
        table = review_table(document)
        notes = [table.note] * bool(table.rows) + document["notes"]
        columns, *rows = (
            [cell for cell, name in zip(row, table.columns, strict=True) if name != "p"]
            for row in (table.columns, *table.rows)
        )
        return VerdictView(document["verdict"][:-1], columns, rows, notes)


def _gap(letter: str) -> str:
    """The space between two texts, given the letter beside it. Some scripts have none."""
    return " " if letter and not _UNSPACED.match(letter) else ""
