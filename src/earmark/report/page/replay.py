"""A live turn as the page replays it. Times are seconds from the clip's first sample."""

from collections.abc import Iterator, Sequence
from typing import Any

from rapidfuzz.distance import Prefix

from earmark.report.analysis.part import Analysis
from earmark.report.result.items import timing
from earmark.runner.scoring import Sheet
from earmark.stats.metric import Floats
from earmark.systems.base import Event
from earmark.systems.live.events import CLOSE, END_OF_TURN, FINAL, FORCE, PARTIAL
from earmark.tasks.transcription.live_figures import SPAN
from earmark.tasks.transcription.live_turn import read_turn

_KINDS = {PARTIAL: "p", FINAL: "f", END_OF_TURN: "e", FORCE: "force", CLOSE: "close"}
_PARTIALS_ROOM = 6000
"""About the most bytes that one reply's partials may take. Beyond it, some are skipped."""
_OVERHEAD = 16
_Packed = tuple[float, str, int, str]


def add_replay(
    analysis: Analysis, sheets: Sequence[Sheet], index: int, row: dict[str, Any]
) -> None:
    """Add a live turn's events and timings to its row. `sheets` match the row's answers."""
    if not (mode := analysis.task.live_mode):
        return
    span = analysis.part.samples[index].fields.get(SPAN)
    row["live"] = {"speech": span, "wait": analysis.task.settings()["wait"]}
    for sheet, answer in zip(sheets, row["answers"], strict=True):
        if replies := sheet.replies(index):
            events, own = replies[-1].events, timing(sheet, index, mode)
            delay = 0.0 if own["missing_final"] else own["final_latency"]
            answer["live"] = {
                "delay": own["final_latency"],
                "missing": own["missing_final"],
                "late": own["late"],
                "cuts": _cuts(events, span[1], delay) if span and own["cut_off"] else [],
                "events": _thinned(events),
            }


def _cuts(events: Sequence[Event], speech_end: float, delay: float) -> list[float]:
    """The cut-off that is counted, and each later end of turn before the true one."""
    if (first := read_turn(events, "native", speech_end).cut_off) is None:
        return []
    last = speech_end + delay - 0.001  # The delay is rounded.
    later = (e.time for e in events if e.kind == END_OF_TURN and first < e.time < last)
    return [round(time, 3) for time in (first, *later)]


def timing_sort_keys(sheets: Sequence[Sheet]) -> list[Floats]:
    """Each sample's delay and its cut-offs, summed over the systems."""
    names = ("final_latency", "cut_offs")
    return [
        sum((s.counts.column(name) for s in sheets[1:]), sheets[0].counts.column(name))
        for name in names
    ]


def _thinned(events: Sequence[Event]) -> list[_Packed]:
    """Every final and mark, and as many of the partials as there is room for, evenly spaced."""
    step = 1
    while True:
        packed = list(_packed(events, step))
        size = sum(_OVERHEAD + len(text) for _, kind, _, text in packed if kind == "p")
        if size <= _PARTIALS_ROOM or step > len(events):
            return packed
        step *= 2


def _packed(events: Sequence[Event], step: int) -> Iterator[_Packed]:
    """The events with only every `step`th partial.

    Each text is stored as the number of characters that it shares with the last partial, and the
    rest.
    """
    partial, count = "", 0
    texts = [at for at, event in enumerate(events) if event.kind in (PARTIAL, FINAL)]
    for at, event in enumerate(events):
        if event.kind == PARTIAL:
            count += 1
            if (count - 1) % step and at != texts[-1]:
                continue
        if event.kind in (PARTIAL, FINAL):
            kept = Prefix.similarity(partial, event.text)
            yield round(event.time, 3), _KINDS[event.kind], kept, event.text[kept:]
            partial = event.text if event.kind == PARTIAL else ""
        elif event.kind in _KINDS:
            yield round(event.time, 3), _KINDS[event.kind], 0, ""
