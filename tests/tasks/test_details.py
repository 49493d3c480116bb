"""Details are exact, and stay small however many errors or labels there are."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest

from earmark.cli import main
from earmark.tasks.transcription.token_pairs import TokenPairs
from earmark.text.scripts import has_digit
from tests.support import write_jsonl
from tests.support.tasks import numbered, score, table


@pytest.mark.parametrize("words", [2, 40, 5000])
def test_the_commonest_pairs_are_a_counters(words):
    """With two words one pair outgrows a batch, and with 5,000 nearly every count is a tie."""
    vocabulary = ["", *(f"w{n}" if n % 3 else "é" + chr(20_000 + n) for n in range(1, words))]
    tokens = [vocabulary[n] for n in np.random.default_rng(0).integers(words, size=300_000)]
    pairs = TokenPairs()
    pairs.extend(tokens[:100_000])
    pairs.commonest(1)
    pairs.extend(tokens[100_000:])
    counts = Counter(zip(tokens[::2], tokens[1::2], strict=True))
    ranked = sorted(((*pair, n) for pair, n in counts.items()), key=lambda row: (-row[2], row))
    assert pairs.commonest(20) == ranked[:20]
    assert pairs.commonest(20, has_digit) == [r for r in ranked if has_digit(r[0] + r[1])][:20]


def test_a_distinct_pair_takes_a_few_bytes():
    vocabulary = [f"w{n}" for n in range(1000)]
    tracemalloc.start()
    try:
        pairs = TokenPairs()
        for first in vocabulary:
            pairs.extend(token for second in vocabulary for token in (first, second))
        assert pairs.commonest(1) == [("w0", "w0", 1)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 13 * len(vocabulary) ** 2


def many_labels(count):
    """Every label is right once, and `kind7` is also taken for `kind3` twice."""
    rows = [{"label": f"kind{n}", "reply": f"kind{n}"} for n in range(count)]
    return [*rows, *[{"label": "kind7", "reply": "kind3"}] * 2, {"label": "kind1", "reply": "?"}]


@pytest.mark.parametrize(("count", "whole"), [(30, True), (31, False)])
def test_a_large_matrix_is_printed_as_its_commonest_confusions(count, whole, capsys):
    data = str(write_jsonl("rows.jsonl", numbered(many_labels(count))))
    assert main(["score", data, "--task", "classify", "--output", "reply", "--details"]) == 0
    shown = capsys.readouterr().out.partition("Confusion matrix")[2]
    lines = [line.split() for line in shown.splitlines() if line.startswith("kind")]
    assert (lines == [["kind7", "kind3", "2"], ["kind1", "unparsed", "1"]]) != whole
    assert (len(lines) >= count) == whole


@pytest.mark.parametrize(("count", "whole"), [(100, True), (101, False)])
def test_the_page_draws_more_of_a_matrix_and_the_result_keeps_it_all(count, whole):
    report = score("classify", many_labels(count))
    page = report.to_html()
    assert ('class="matrix"' in page, 'class="stand-in"' in page) == (whole, whole)
    assert "commonest confusions" in page
    matrix = table(report, "confusion")
    assert (len(matrix), matrix["kind7"]["kind3"], matrix["kind3"]["kind7"]) == (count, 2, 0)
