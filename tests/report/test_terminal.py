"""Tables in a terminal: they fit, and say no more than was measured."""

import io

import pytest
from rich.console import Console

import earmark
from earmark.report.formats.terminal import print_grid
from earmark.report.tables.grid import Grid
from earmark.report.tables.layout import grids


def printed(grid, width):
    print_grid(grid, Console(file=(text := io.StringIO()), width=width))
    assert max(map(len, text.getvalue().splitlines())) <= width
    return text.getvalue()


@pytest.mark.parametrize("width", [60, 80, 120])
@pytest.mark.parametrize("systems", [1, 3, 8])
def test_no_name_or_interval_is_broken(width, systems):
    names = [f"assemblyai:assemblyai-stt-{n}" for n in range(systems)]
    figures = [f"1{n}.5% (1{n}.0 to 100.0)" for n in range(systems)]
    text = printed(Grid("WER", ["metric", *names], [["number error rate", *figures]]), width)
    for piece in (*names, *(piece for figure in figures for piece in figure.split(" ", 1))):
        assert text.count(piece) == 1


def test_sentences_wrap_before_a_name_does():
    row = ["hf:facebook/wav2vec2-base-960h", "a model on this machine " * 4, "A_KEY is not set"]
    assert row[0] in printed(Grid("Providers", ["example", "what", "key"], [row], labels=3), 80)


def test_a_word_wider_than_the_terminal_loses_nothing():
    assert printed(Grid("T", ["id", "n"], [["x" * 200, "1"]]), 30).count("x") == 200


def test_an_incomplete_run_counts_samples_and_speakers_alike_and_has_no_best_of_one():
    rows = [
        {"text": "a b", "v": "a b" if n < 12 else None, "w": None, "speaker": n // 2, "line": n % 2}
        for n in range(20)
    ]
    ranking, *_, by_line = grids(earmark.score(rows, ["v", "w"], by="line").to_dict())
    assert ranking.title == "transcribe: 12 of 20 samples from 6 speakers"
    assert (by_line.title, "best" in by_line.columns) == ("WER by line", False)


def test_a_slice_says_how_many_of_its_samples_were_scored():
    rows = [
        {"text": "a b", "kind": "xy"[n % 2], "one": "a" if n < 28 or n % 2 else None}
        | {"two": "b" if n < 20 or n % 2 else None}
        for n in range(98)
    ]
    lines = earmark.score(rows, ["one", "two"], by="kind").to_markdown().splitlines()
    x, y = ([c.strip() for c in line.split("|")] for line in lines if line[:4] in ("| x ", "| y "))
    assert (x[2], y[2]) == ("14 of 49", "49")
    assert [cell.partition(", on ")[2] for cell in x[3:5]] == ["", "10 of 49"]
