"""`earmark review`: a verdict with no references, from listening where the systems differ."""

from collections.abc import Sequence
from pathlib import Path

from earmark.api.evaluate import call_settings
from earmark.api.label import rater_name
from earmark.api.options import SEED
from earmark.api.reopen import reopen
from earmark.audio.clip import Clip
from earmark.errors import EarmarkError, InputError
from earmark.report.report import Report
from earmark.review.excerpts import Aligner
from earmark.review.spots.review import SpotReview
from earmark.runner.ask import ask
from earmark.runner.settings import Progress
from earmark.systems.base import Message, Request
from earmark.systems.composites.cascade import TRANSCRIBE
from earmark.systems.registry import resolve
from earmark.text.segment import Segment

_LARGEST_SEED = 10**18 - 1


def review_spots(
    run: str | Report | None = None,
    *,
    store: str | Path = ".earmark",
    rater: str | None = None,
    seed: int = SEED,
    align: str | None = None,
    progress: Progress | None = None,
) -> SpotReview:
    """Open the review of a run's spots, which are the places where its systems' words differ.

    Args:
        run: A stored run's report, its id or the start of that. The default is the newest run.
        store: The folder that holds the run, and the answers saved so far.
        rater: The name under which answers are saved. The default is the user's login name.
        seed: Decides the order in which spots are drawn.
        align: A system that gives word times, such as `whisper:tiny`. It is asked once about each
            long clip that has none, to find the seconds to play.
        progress: Receives the progress of those requests.

    Returns:
        The review, with its spots and the answers saved so far.

    Raises:
        InputError: The run is not stored, or has nothing to review.
    """
    if abs(seed) > _LARGEST_SEED:
        raise InputError("--seed may have 18 digits at most.")
    report = run if isinstance(run, Report) else reopen(run, store=store)
    if not report.run or not report._analyses:
        raise InputError(
            "Only a stored run can be reviewed. Name its id, or score it with --store."
        )
    folder = Path(store).expanduser().absolute()
    aligner = _aligner(align, folder, progress or Progress()) if align else None
    return SpotReview(report, folder, rater_name(rater), seed, aligner)


def _aligner(spec: str, store: Path, progress: Progress) -> Aligner:
    system, settings = resolve(spec), call_settings({"store": store}, progress=progress)

    def align(clip: Clip, language: str | None) -> Sequence[Segment]:
        message = Message("user", (clip, TRANSCRIBE))
        request = Request((message,), language=language, transcription=True, word_times=True)
        (reply,) = ask(system, [request], settings, "word times")
        if isinstance(reply, EarmarkError):
            raise InputError(f"--align {spec}: {reply}")
        if reply.text.strip() and not reply.segments:
            raise InputError(f"--align {spec}: it gives no word times. Try whisper:tiny.")
        return reply.segments

    return align
