"""Drafts and suspect references, as the page shows them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from earmark.filenames import join_command
from earmark.report.wording import words
from earmark.review import placeholders
from earmark.review.drafts.consensus import DraftPiece, written_words
from earmark.review.drafts.error_rates import FEWEST_CLIPS
from earmark.review.drafts.review import Drafts
from earmark.review.excerpts import Excerpt
from earmark.review.listening.queue import Queue, QueueProgress, VerdictView, direction
from earmark.text.prose import counted

_PACE = 0.07
"""Seconds a character, for the last piece, whose end is not known."""
_WORDING = {
    "consensus": (
        "Draft",
        "The systems made this draft, and differ at the marks. Check the rest too.",
    ),
    "suspect": (
        "Reference",
        "This is your reference. At the marks, the systems agree on other words.",
    ),
}
_UNMARKED = "No place is marked, but the text may still be wrong. Check all of it."


class DraftQueue(Queue):
    """`manifest` is where the references are written. By default that is in the store."""

    def __init__(self, drafts: Drafts, store: Path, manifest: str | Path | None = None) -> None:
        self.drafts, self._store, self._manifest = drafts, store, manifest
        self._turns = {key: turn for turn, key in enumerate(drafts.keys, 1)}

    def __contains__(self, key: str) -> bool:
        return key in self._turns

    def next(self) -> str | None:
        return self.drafts.next()

    def item(self, key: str) -> dict[str, Any]:
        draft = self.drafts.draft(key)
        noun, lead = _WORDING[draft.kind]
        return {
            "kind": "draft",
            "title": f"{noun} {self._turns[key]}: correct it to what was said",
            "lead": lead if any(piece.others for piece in draft.pieces) else _UNMARKED,
            "direction": direction(draft.text),
            "pieces": list(_words(draft.pieces, draft.start or 0.0)),
        }

    def excerpt(self, key: str) -> Excerpt | None:
        if (clip := self.drafts.clip(key)) is None:
            return None
        draft, seconds = self.drafts.draft(key), clip.seconds()
        if draft.start is None or draft.end is None:
            return Excerpt(clip, 0.0, seconds, "clip")
        start, end = min(draft.start, seconds), min(draft.end, seconds)
        return Excerpt(clip, start, end, "guess" if draft.estimated else "times")

    def saved(self) -> dict[str, str | None]:
        return self.drafts.saved()

    def save(self, key: str, text: str | None) -> None:
        own = self.drafts.draft(key).text
        unchanged = text is not None and text.strip() == _typeable(own)
        if text and placeholders.stands_alone(text):
            text = None
        self.drafts.save(key, own if unchanged else text)

    def undo(self) -> None:
        self.drafts.undo()

    def standing(self) -> QueueProgress:
        progress = self.drafts.progress()
        done, total = progress.corrected + progress.skipped, progress.total
        if done == total:
            advice = "That is all of them. You can stop."
        elif self.drafts.kind == "suspect":
            advice = f"{total - done:,} more to check. The clearest come first."
        elif progress.corrected < FEWEST_CLIPS <= total:
            more = counted(FEWEST_CLIPS - progress.corrected, "more clip")
            advice = f"Go on: an interval needs {more}."
        else:
            advice = "The clips come in random order, so you can stop at any time."
        return QueueProgress(done, total, f"{done:,} of {total:,} done", advice, done == total)

    def verdict(self) -> VerdictView:
        result = self.drafts.result()
        rows = [[r["system"], words.figure(r["wer"], "rate")] for r in result["results"]]
        return VerdictView(result["verdict"], ["System", "Word error rate (WER)"], rows)

    def write_manifest(self) -> str:
        """Returns what to tell the user."""
        path = str(self.drafts.write_manifest(self._manifest))
        command = ["earmark", "report", self.drafts.run, "--references", path]
        command += ["--store", str(self._store)] * (self._store != Path(".earmark").absolute())
        return f"The manifest is at {path}. To score the run against it: {join_command(command)}"


def _words(pieces: Sequence[DraftPiece], zero: float) -> Iterator[dict[str, Any]]:
    """A place in doubt stays whole. The rest is cut into words, which share their piece's time.

    A long draft is cut into phrases, since every part slows the browser at each key.
    """
    step = 1 + sum(len(piece.text) for piece in pieces) // 4000
    for piece, following in zip(pieces, [*pieces[1:], None], strict=False):
        text, start = _typeable(piece.text), piece.start
        whole = written_words(text)
        parts = ["".join(whole[at : at + step]) for at in range(0, len(whole), step)]
        if piece.others or not text or "".join(parts) != text:
            parts = [text]
        readings = [text, *map(_typeable, piece.others)] if piece.others else []
        pace = _PACE
        if start is not None and following and following.start is not None:
            pace = (following.start - start) / max(len(text), 1)
        for part in parts:
            at = None if start is None else round(start - zero, 2)
            yield {"text": part, "readings": readings, "start": at}
            start = None if start is None else start + pace * len(part)


def _typeable(text: str) -> str:
    """As a browser's text box would hold it."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
