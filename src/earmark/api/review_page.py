"""The page of `earmark review`, on which people answer spots and correct drafts."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from earmark.api.label import rater_name
from earmark.api.options import SEED
from earmark.api.reopen import reopen
from earmark.api.review import review_spots
from earmark.errors import InputError, NothingToReviewError, UnreadableAudioError
from earmark.review.drafts.review import Drafts
from earmark.review.listening.draft_queue import DraftQueue
from earmark.review.listening.queue import Queue
from earmark.review.listening.server import ReviewServer
from earmark.review.listening.spot_queue import SpotQueue
from earmark.runner.settings import Progress


@dataclass(frozen=True, slots=True)
class ReviewPage:
    """One rater's view of whichever of spots, drafts and suspect references a run has."""

    run: str
    rater: str
    store: Path
    queues: dict[str, Queue]

    def server(self, port: int = 0, progress: Progress | None = None) -> ReviewServer:
        """Bound, and not yet serving."""
        _check_audio(next(iter(self.queues.values())), self.run, progress or Progress())
        return ReviewServer(self.queues, self.run, self.rater, self.store / "reviews", port)


def review_page(
    run: str | None = None,
    *,
    store: str | Path = ".earmark",
    rater: str | None = None,
    share: bool = False,
    manifest: str | Path | None = None,
    seed: int = SEED,
    align: str | None = None,
    progress: Progress | None = None,
) -> ReviewPage:
    """For a stored run, the newest by default, with what has been saved so far."""
    if manifest is not None and Path(manifest).suffix != ".jsonl":
        raise InputError(f"{manifest}: the manifest is JSON Lines. End the name in .jsonl.")
    report, name = reopen(run, store=store), rater_name(rater)
    folder = Path(store).expanduser().absolute()
    queues: dict[str, Queue] = {}
    with suppress(NothingToReviewError):
        review = review_spots(
            report, store=folder, rater=name, seed=seed, align=align, progress=progress
        )
        review.result()  # A damaged file of answers is refused before anybody listens.
        if review.spots:
            queues["spots"] = SpotQueue(review, share)
    with suppress(NothingToReviewError):
        drafts = Drafts(report, folder, name)
        if drafts.kind == "suspect":  # Every sample has a reference, so spots have less to add.
            queues = {"suspects": DraftQueue(drafts, folder, manifest)} | queues
        else:
            queues["drafts"] = DraftQueue(drafts, folder, manifest)
            suspects = Drafts(report, folder, name, suspects=True)
            queues["suspects"] = DraftQueue(suspects, folder, manifest)
    if not queues:
        raise InputError(
            f"Run {report.run} has nothing to review: no two systems differ, and no reference is "
            "missing or suspect."
        )
    return ReviewPage(report.run, name, folder, queues)


def _check_audio(queue: Queue, run: str, progress: Progress) -> None:
    try:
        silent = (key := queue.next()) and queue.excerpt(key) is None
    except UnreadableAudioError as error:  # The other clips may be whole.
        progress.say(f"The first clip cannot be played. {error}")
        return
    if silent:
        raise InputError(
            f"The data of run {run} names no audio, so there is nothing to listen to. Give it the "
            "column `audio` and score it again, or write the spots to a file with --export."
        )
