"""What the parts of a run need from the hub, said before any of it is downloaded."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import TypeVar

from earmark.audio.clip import Clip
from earmark.audio.effects.conditions import Chain, Noise, noise_pool
from earmark.audio.effects.noise import NoisePool
from earmark.audio.effects.recipes import Recipe
from earmark.data.hub.clip import HubClip
from earmark.data.hub.remote import Download, pending_downloads
from earmark.data.samples import PackedSamples
from earmark.hub.meter import Meter, log, size
from earmark.tasks.part import Part
from earmark.text.prose import counted, listed

T = TypeVar("T")


def announce(parts: Sequence[Part]) -> None:
    """Say how much audio is not in the cache yet, and then refuse hub noise that is of no use.

    In a dry run, the last part gets a note too.
    """
    pools = {id(pool): pool for part in parts for pool in _within(part.conditions, NoisePool)}
    noise = [pool.clips for pool in pools.values() if any(_within(pool.clips, HubClip))]
    _say_size(parts, list(_within([noise, *map(_clips, parts)], HubClip)))
    for clips in noise:
        noise_pool(clips)


def _say_size(parts: Sequence[Part], clips: Sequence[HubClip]) -> None:
    if not (downloads := pending_downloads(clip.origin for clip in clips)):
        return
    total = sum(download.left for download in downloads)
    if any(download.repo.dry_run for download in downloads):
        amount = f"A real run would download {size(total)} of audio from {_sets(downloads)}."
        log.warning("%s", amount)
        parts[-1].notes += (f"{amount} {_dry_run_caveats(parts, clips)}",)
        return
    log.warning("Downloading %s of audio from %s.", size(total), _sets(downloads))
    meter = Meter("audio", total)
    for download in downloads:
        download.repo.meter = meter


def _clips(part: Part) -> list[tuple[Clip, ...]]:
    """A manifest may have millions of rows, and its first shows whether they are on the hub."""
    if isinstance(part.samples, PackedSamples) and not any(_within(part.samples[0].clips, HubClip)):
        return []
    return [sample.clips for sample in part.samples]


def _within(value: object, kind: type[T], seen: set[int] | None = None) -> Iterator[T]:
    """All of a kind that clips, recipes or conditions hold. Many recipes may share one pool."""
    seen = set() if seen is None else seen
    if isinstance(value, kind):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _within(item, kind, seen)
    elif isinstance(value, Recipe | NoisePool | Noise | Chain) and id(value) not in seen:
        if isinstance(value, NoisePool):
            seen.add(id(value))
        yield from _within([getattr(value, field.name) for field in fields(value)], kind, seen)


def _sets(downloads: Sequence[Download]) -> str:
    sizes: Counter[str] = Counter()
    for download in downloads:
        sizes[download.repo.name] += download.left
    if len(sizes) == 1:
        return downloads[0].repo.name
    return listed([f"{name} ({size(count)})" for name, count in sizes.most_common()])


def _dry_run_caveats(parts: Sequence[Part], clips: Sequence[HubClip]) -> str:
    absent = sum(bool(pending_downloads([clip.origin])) for clip in set(clips))
    made = any(isinstance(clip, Recipe) for part in parts for clip in part.samples[0].clips)
    return (
        f"This dry run did without {counted(absent, 'recording')}, so it cannot tell whether "
        "replies to that audio are already stored, and counts them all as new. It took lengths "
        "from the set's columns, or else guessed them from sizes in bytes, which can put the cost "
        "off by several times."
    ) + (" Stimuli that are chosen by their sound may need more audio." if made else "")
