"""How much each system loses under each condition, and the SNR at which it breaks."""

import re
from collections.abc import Iterator, Sequence

from earmark.report.analysis import Analysis
from earmark.report.document import Loss, Robustness
from earmark.stats.family import corrected

BREAK = 0.10
"""A system has broken once its first metric is this much worse than on clean audio."""


def snr_of(condition: str) -> float | None:
    found = re.fullmatch(r"snr(-?[\d.]+)", condition)
    return float(found[1]) if found else None


def robustness(analysis: Analysis) -> Iterator[Robustness]:
    metric = analysis.metrics[0]
    for system, clean in analysis.under("clean").items():
        gaps = {
            condition: gap
            for (name, condition), sheet in analysis.sheets.items()
            if name == system and condition != "clean"
            for gap in analysis.gaps(sheet, clean, analysis.everything, [metric])
            if gap is not None
        }
        if not gaps:
            continue
        tests = corrected(list(gaps.values()), analysis.seed)
        losses = [
            Loss(
                condition=condition,
                snr=snr_of(condition),
                difference=test.difference,
                low=test.low,
                high=test.high,
                p=test.p,
            )
            for condition, test in zip(gaps, tests, strict=True)
        ]
        sign = 1 if metric.better == "lower" else -1
        # Rounded, since 0.9 - 0.8 falls short of 0.1 in floating point.
        curve = [
            (x["snr"], round(sign * x["difference"], 12)) for x in losses if x["snr"] is not None
        ]
        breakable = metric.unit == "rate" and metric.better != "neither"
        curve = sorted(curve, reverse=True) if breakable else []
        yield Robustness(
            part=analysis.part.name,
            system=system,
            metric=metric.name,
            losses=losses,
            breaks_at=_crossing(curve),
            broken_throughout=bool(curve) and all(loss >= BREAK for _, loss in curve),
        )


def _crossing(curve: Sequence[tuple[float, float]]) -> float | None:
    """The SNR below which the loss stays past the limit. A blip that recovers is no break."""
    holding = [index for index, (_, loss) in enumerate(curve) if loss < BREAK]
    if not holding:
        return curve[0][0] if curve else None
    if holding[-1] == len(curve) - 1:
        return None
    (good_snr, good), (bad_snr, bad) = curve[holding[-1] : holding[-1] + 2]
    return good_snr + (bad_snr - good_snr) * (BREAK - good) / (bad - good)
