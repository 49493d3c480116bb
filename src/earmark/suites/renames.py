"""A user's `--column OURS=THEIRS`, for a suite's source whose columns have other names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from earmark.data.sample import Sample
from earmark.errors import InputError
from earmark.settings import Key
from earmark.suites.columns import find
from earmark.suites.schema import Source


@dataclass
class Renames:
    """OURS is earmark's name for a column, or the name that the suite expects in the source."""

    columns: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None
    """The truth that the user named, which stands in if the suite's own column is absent."""
    truths: Sequence[str] = ()
    """The columns that the suite's parts would be scored against."""
    used: set[str] = field(default_factory=set)

    def with_audio(self, source: Source) -> Source:
        for ours in {"audio", *source.audio} & self.columns.keys():
            if len(source.audio) < 2:
                self.used.add(ours)
                source = replace(source, audio=[self.columns[ours]])
        return source

    def apply(self, samples: Sequence[Sample], source: Source, key: Key) -> Source:
        """Copy the columns, and return the source without the rules that they replace."""
        stand_ins = dict.fromkeys(self.truths, self.target) if self.target else {}
        for ours, theirs in {**stand_ins, **self.columns}.items():
            if not (found := find(samples, theirs, key, own=True)):
                continue
            inputs = (name for step in source.derive if step.column == ours for name in step.from_)
            name = source.columns.get(ours) or next(inputs, ours)
            # An absent column is filled under its old name, for every rule that reads it.
            if "." in name or find(samples, name, key, own=True):
                if ours not in self.columns:
                    continue
                name, source = ours, _without_rules_for(ours, source)
            self.used.add(ours)
            for sample in samples:
                sample.fields[name] = sample.fields.get(found)
        return source

    def check_used(self) -> None:
        for ours in sorted(self.columns.keys() - self.used):
            theirs = self.columns[ours]
            raise InputError(f"--column {ours}={theirs}: no source has a column {theirs!r}.")


def _without_rules_for(column: str, source: Source) -> Source:
    return replace(
        source,
        columns={ours: theirs for ours, theirs in source.columns.items() if ours != column},
        derive=[step for step in source.derive if step.column != column],
    )
