"""What a user should know of a system that is to say who spoke, before paying for it."""

from collections.abc import Iterable, Iterator

from earmark.audio.clip import Clip
from earmark.errors import UnreadableAudioError
from earmark.systems.base import AnySystem, Request, System
from earmark.systems.composites.diarized import Diarized


def speaker_notes(system: AnySystem, request: Request, clips: Iterable[Clip]) -> Iterator[str]:
    """Sentences that follow the system's name. `request` is like those that it will be sent."""
    source = system.diarizer if isinstance(system, Diarized) else system
    if not request.speakers or not isinstance(source, System):
        return
    if source.names_speakers is False:
        scored = "its words and their times" if source.gives_times is not False else "its words"
        remedy = " To add speakers, write A+speakers:B." * (source.gives_times is not False)
        yield f"it cannot name speakers, so only {scored} are scored.{remedy}"
        return
    longest = source.longest_for(request)
    if longest and (count := sum(_seconds(clip) > longest for clip in clips)):
        yield (
            f"it takes {longest:,.0f} s in one request, so {count:,} of the recordings will go "
            "in pieces. It names the speakers anew in each piece, and earmark does not guess "
            "which are the same person. That counts against it."
        )


def _seconds(clip: Clip) -> float:
    try:
        return clip.seconds()
    except UnreadableAudioError:  # The run lists it.
        return 0.0
