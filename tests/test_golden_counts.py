"""Word errors on real files, against the counts of AudioBench, diarizationlm and sclite."""

import json
import re
from pathlib import Path

import pytest

import earmark
from earmark.data.load import load
from tests.support import read_jsonl


def counts(report):
    figures = (result["metrics"]["wer"] for result in report.to_dict()["results"])
    return [(wer["errors"], wer["units"]) for wer in figures]


def test_aishell(shared):
    path, systems = shared / "golden/aishell/replies.jsonl.gz", ["whisper_large_v3", "qwen2_audio"]
    report = earmark.score(path, systems, normalizer="none")
    assert counts(report) == [(1608, 13520), (1182, 13520)]
    theirs = {(row["id"], s): row["errors"][s] for row in read_jsonl(path) for s in systems}
    assert {(i["id"], i["system"]): i["errors"] for i in report.items()} == theirs


def test_traditional_characters_are_no_errors_on_aishell(shared):
    report = earmark.score(shared / "golden/aishell/replies.jsonl.gz", ["whisper_large_v3"])
    ((errors, _),) = counts(report)
    assert errors < 0.75 * 1608


@pytest.fixture
def earnings(shared):
    """A folder of Rev's files for each system."""
    for file in (shared / "golden/earnings21").glob("*.gz"):
        call, system, kind, _ = file.name.split(".")
        if kind != "rttm":
            Path(system).mkdir(exist_ok=True)
            Path(system, f"{call}.{kind}.gz").symlink_to(file)


def test_earnings21(earnings):
    def plain(text):
        kept = (word.lower() for word in text.split() if not word.startswith("<"))
        return " ".join(filter(None, (re.sub("[^a-z0-9]", "", word) for word in kept)))

    systems = ["amazon", "speechmatics"]
    samples = load("reference", target="text", outputs=systems, audio=False).samples
    rows = [{key: plain(s.fields[key]) for key in ("text", *systems)} for s in samples]
    report = earmark.score(rows, systems, normalizer="none")
    assert counts(report) == [(2590, 14289), (2705, 14289)]


def test_clean_forgives_what_is_no_mishearing_on_earnings21(earnings):
    systems = ["amazon", "speechmatics", "rev-kaldi"]
    standard = counts(earmark.score("reference", systems))
    clean = counts(earmark.score("reference", systems, normalizer="clean"))
    for (before, words), (after, fewer) in zip(standard, clean, strict=True):
        assert 0.6 * before / words < after / fewer < before / words < 0.2


RULES = {
    "plain": {},
    "optional": {"optional_words": True},
    "fragments": {"fragments": True},
    "fragments_optional": {"fragments": True, "optional_words": True},
}


@pytest.mark.parametrize("rules", RULES)
def test_sclite_alternations(shared, rules):
    rows = [row for row in read_jsonl(shared / "golden/sclite/alternations.jsonl") if rules in row]
    for name in ("text", "hypothesis"):
        lines = (f"{row[name].lower()} (s-{n})\n" for n, row in enumerate(rows))
        Path(f"{name}.trn").write_text("".join(lines))
    report = earmark.score("text.trn", ["hypothesis.trn"], normalizer="none", settings=RULES[rules])
    ours = [(item["errors"], item["units"]) for item in report.items()]
    assert len(rows) > 25
    assert ours == [(sum(row[rules][1:]), sum(row[rules][:3])) for row in rows]


@pytest.mark.parametrize("name", ["lvc_ref.stm", "lvc_refe.stm"])
def test_sclite_stm_and_ctm(shared, name):
    folder = shared / "golden/sclite"
    for file in (name, "lvc_hyp.ctm"):
        Path(file).write_text((folder / file).read_text().lower())
    items = earmark.score(name, ["lvc_hyp.ctm"], normalizer="none").items()
    segments = json.loads((folder / "expected.json").read_text())[name]["segments"].values()
    theirs = [(sum(segment[1:]), sum(segment[:3])) for segment in segments]
    assert [(item["errors"], item["units"]) for item in items] == theirs
