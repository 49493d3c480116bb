"""Instructions that a rule can check, as IFEval writes them: "use no commas", "end with..."."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, get_type_hints

import msgspec

from earmark.data.sample import Sample
from earmark.errors import suggest
from earmark.stats.metric import Floats, Metric, divide, ratio
from earmark.systems.base import Reply, Request
from earmark.tasks import outcomes, prompts
from earmark.tasks.base import Details, Score, Table, Task
from earmark.text.replies import instructions
from earmark.text.replies.outcome import visible

_COLUMNS = ("all_strict", "all_loose", "samples", "strict", "loose", "instructions")


@dataclass
class Follow(Task):
    """`target` lists a row's instructions, and the column `arguments` has a table for each."""

    kind: ClassVar[str] = "follow"
    item_columns: ClassVar[tuple[str, ...]] = ("strict", "loose", "instructions")
    question_fields: ClassVar[tuple[str, ...]] = prompts.QUESTION_FIELDS
    metric_names: ClassVar[Mapping[str, str]] = {"followed": "compliance"} | {
        f"{unit}_{rule}": f"{rule}, by {unit}"
        for unit in ("prompt", "instruction")
        for rule in ("strict", "loose")
    }
    headline_metrics: ClassVar[int] = 1

    target: str = "instruction_id_list"
    arguments: str = "kwargs"

    def prepare(self, samples: Sequence[Sample]) -> None:
        for sample in samples:
            for name, given in self._instructions(sample):
                known = (
                    instructions.detector().langlist if name in instructions.NEED_DETECTOR else ()
                )
                if (code := given.get("language")) and code not in known:
                    raise sample.fault(f"the language {code!r} cannot be detected.")
        prompts.check(self.prompt, samples, ("question",))

    @property
    def columns(self) -> tuple[str, ...]:
        return _COLUMNS

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (
            Metric("followed", _COLUMNS, _mean_of_four, "higher"),
            ratio("prompt_strict", "all_strict", "samples", "higher"),
            ratio("prompt_loose", "all_loose", "samples", "higher"),
            ratio("instruction_strict", "strict", "instructions", "higher"),
            ratio("instruction_loose", "loose", "instructions", "higher"),
        )

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        return None if replies else prompts.open_request(sample, self.prompt, self.target)

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        whole, results = replies[0].text, []
        text = visible(whole)
        # To IFEval, a reply that ends with a line break has an empty last line.
        forms = instructions.loosened(whole if text == whole.strip() else text)
        for name, given in self._instructions(sample):
            check = instructions.CHECKS[name]
            strict = bool(text) and check(text, **given)
            loose = strict or any(check(form, **given) for form in forms)
            results.append("strict" if strict else "loose" if loose else "missed")
        kept, missed = results.count("strict"), results.count("missed")
        counts = {
            "all_strict": kept == len(results),
            "all_loose": not missed,
            "samples": 1,
            "strict": kept,
            "loose": len(results) - missed,
            "instructions": len(results),
        }
        return Score(outcomes.of_free_text(replies[0], text, ()), counts, results)

    @property
    def truth_columns(self) -> tuple[str, ...]:
        return (self.target, self.arguments)

    def truth(self, sample: Sample) -> list[str]:
        return [name for name, _ in self._instructions(sample)]

    def details(self) -> Details:
        return _ByInstruction(self)

    def _instructions(self, sample: Sample) -> list[tuple[str, dict[str, Any]]]:
        names, tables = _cell(sample, self.target), _cell(sample, self.arguments)
        if not names or not all(isinstance(name, str) for name in names):
            raise sample.fault(f"the column {self.target!r} must list one instruction or more.")
        tables = tables or [None] * len(names)
        if len(tables) != len(names) or not all(isinstance(t, dict | None) for t in tables):
            raise sample.fault(f"the column {self.arguments!r} needs a table for each instruction.")
        return [(n, self._checked(sample, n, t or {})) for n, t in zip(names, tables, strict=True)]

    def _checked(self, sample: Sample, name: str, table: dict[str, Any]) -> dict[str, Any]:
        """Parquet gives each table every key, most of them null. IFEval draws a missing one."""
        if name not in instructions.CHECKS:
            hint = suggest(name, instructions.CHECKS)
            raise sample.fault(f"the instruction {name!r} has no check. {hint}")
        wanted, given = _parameters(name), {}
        for key in sorted(wanted.keys() | {key for key, value in table.items() if value}):
            place = f"{key!r} for {name}, in the column {self.arguments!r}"
            if key not in wanted or table.get(key) in (None, "", []):
                raise sample.fault(f"there {'is no' if key in wanted else 'is a stray'} {place}.")
            try:
                given[key] = msgspec.convert(table[key], wanted[key], strict=False)
            except msgspec.ValidationError as error:
                raise sample.fault(f"{place}, cannot be {table[key]!r:.60}.") from error
        return given


@cache
def _parameters(name: str) -> dict[str, Any]:
    hints = get_type_hints(instructions.CHECKS[name])
    return {key: kind for key, kind in hints.items() if key not in ("text", "return")}


def _cell(sample: Sample, column: str) -> list[Any]:
    """A list, which a spreadsheet holds as JSON text, or as its only item."""
    value = sample.fields.get(column)
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError) as error:
            raise sample.fault(f"the column {column!r} is not JSON: {value!r:.60}.") from error
    return value if isinstance(value, list) else [value] if value else []


def _mean_of_four(sums: Floats) -> Floats:
    by_prompt = divide(sums[..., 0] + sums[..., 1], sums[..., 2])
    return (by_prompt + divide(sums[..., 3] + sums[..., 4], sums[..., 5])) / 4


class _ByInstruction(Details):
    def __init__(self, task: Follow) -> None:
        self._task, self._seen = task, dict[str, Counter[str]]()

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        for name, result in zip(self._task.truth(sample), score.parsed, strict=True):
            self._seen.setdefault(name, Counter())[result] += 1

    def tables(self) -> dict[str, Table]:
        rows = [
            [name, (times := seen.total()), seen["strict"] / times, 1 - seen["missed"] / times]
            for name, seen in sorted(self._seen.items())
        ]
        rates = ["strict", "loose"]
        return {"instructions": Table("By instruction", ["name", "times", *rates], rows, rates)}
