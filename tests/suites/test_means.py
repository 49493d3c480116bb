"""A suite's unweighted means, a list for `split`, and a part for each config."""

import json
from pathlib import Path

import jiwer
import numpy as np
import pytest

import earmark
from earmark.errors import InputError
from earmark.stats import intervals, means
from earmark.stats.metric import ratio
from earmark.suites.build import build
from tests.support import read_jsonl, write_jsonl
from tests.support.hub import Hub, HubSet, parquet

SYSTEMS = ("rnnt_baseline", "deep_biasing")
SPECS = {name: f"column:{name}" for name in SYSTEMS}
SIZES = {"small": 20, "middle": 40, "large": 140}
SUITE = """
[sources.all]
path = "rows.jsonl"
[parts.small]
task = "transcribe"
sources = "all"
where = { set = "small" }
settings = { normalizer = "none" }
[parts.middle]
task = "transcribe"
sources = "all"
where = { set = "middle" }
settings = { normalizer = "none" }
[parts.large]
task = "transcribe"
sources = "all"
where = { set = "large" }
settings = { normalizer = "none" }
[parts.pooled]
default = false
task = "transcribe"
sources = "all"
settings = { normalizer = "none" }
[means.overall]
published = { Theirs = 0.0744 }
cite = "their table, March 2026"
[means.sets]
parts = "pooled"
over = "set"
[tiers]
two = { where = { set = ["small", "large"] } }
"""


@pytest.fixture
def rows(shared):
    found = read_jsonl(shared / "data/transcripts/librispeech-systems/test-other.jsonl")[::14][:200]
    names = [name for name, size in SIZES.items() for _ in range(size)]
    found = [row | {"set": name} for row, name in zip(found, names, strict=True)]
    write_jsonl("rows.jsonl", found)
    Path("my.toml").write_text(SUITE)
    return found


def _rate(rows, system, name, measure=jiwer.wer):
    own = [row for row in rows if row["set"] == name]
    return measure([row["text"] for row in own], [row[system] for row in own])


@pytest.mark.parametrize(("data", "name"), [("my.toml", "overall"), ("my.toml/pooled", "sets")])
def test_the_headline_is_the_plain_mean_with_an_interval_and_a_test(rows, data, name):
    report = earmark.run(data, SPECS)
    found = report.to_dict()["means"]
    expected = [np.mean([_rate(rows, system, n) for n in SIZES]) for system in SYSTEMS]
    for result, value in zip(found["results"], expected, strict=True):
        figure = result["metrics"]["wer"]
        assert figure["low"] < figure["value"] == pytest.approx(value)
        assert figure["value"] < figure["high"]
    [test] = found["comparisons"]
    assert 0 < test["low"] < test["difference"] == pytest.approx(expected[0] - expected[1])
    assert (test["part"], test["better"]) == (name, "b")
    assert report.verdict.startswith(f"{name}: deep_biasing is better than rnnt_baseline")
    assert f"{name}: the mean of 3" in str(report)
    assert f"{name}: the mean of 3" in report.to_html(audio=False)
    assert name in {row["part"] for row in report.rows()}
    again = earmark.reopen(report.run, by="speaker").to_dict()
    assert again["means"] == found


@pytest.mark.parametrize(("data", "name"), [("my.toml", "overall"), ("my.toml/pooled", "sets")])
def test_the_gate_tests_the_mean_as_the_report_does(rows, data, name):
    report = earmark.run(data, SPECS)
    worse, better = SYSTEMS
    result = earmark.gate(report, report, baseline_system=better, candidate_system=worse)
    check, found = result.checks[0], report.to_dict()["means"]
    assert (check["part"], check["status"], check["samples"]) == (name, "fail", 200)
    for side, system in (("baseline", better), ("candidate", worse)):
        assert check[side] == pytest.approx(np.mean([_rate(rows, system, n) for n in SIZES]))
    assert check["difference"] == pytest.approx(found["comparisons"][0]["difference"])
    assert check["got_worse"] == len(check["worst"]) > 0
    assert f"FAIL  {better} → {worse}, {name}, clean: WER" in str(result)
    assert earmark.gate(report, report, baseline_system=worse, candidate_system=better)


def test_the_gate_fails_a_loss_that_is_real_in_the_mean_alone(rows):
    """In each part, four clips of twenty get one more error, which is too few for its own test."""
    names = [name for name in SIZES for _ in range(20)]
    rows = [
        {"id": n, "set": name, "text": "a b c d e f g h", "old": "a b c d e f g h"}
        | {"new": "a b c d e f g " + "hx"[n % 5 == 0]}
        for n, name in enumerate(names)
    ]
    write_jsonl("rows.jsonl", rows)
    old, new = (earmark.run("my.toml", {"model": f"column:{c}"}) for c in ("old", "new"))
    statuses = {check["part"]: check["status"] for check in earmark.gate(old, new).checks}
    assert statuses == {"overall": "fail"} | dict.fromkeys(SIZES, "pass")
    assert earmark.gate(old, new, tolerance=0.03)
    assert "mean of wer, which --metric does not name" in str(earmark.gate(old, new, metric="cer"))

    fewer = earmark.run("my.toml/small,large", {"model": "column:old"})
    assert "The mean overall was not tested" in str(earmark.gate(fewer, new))
    damaged = old.to_dict()
    damaged["means"]["parts"][0]["evidence"] = "AAAA"
    Path("old.json").write_text(json.dumps(damaged))
    with pytest.raises(InputError, match="evidence for the mean overall is missing or damaged"):
        earmark.gate("old.json", new)


def test_a_mean_of_fewer_parts_says_so_and_shows_no_published_figure(rows):
    report = earmark.run("my.toml", SPECS)
    whole, fewer = str(report), str(earmark.run("my.toml/small,large", SPECS))
    assert "Theirs (published)" in whole
    assert "7.44%" in whole
    assert "their table, March 2026" in whole
    assert "overall (only 2 of its 3 parts): the mean of 2 parts" in fewer
    assert "Theirs" not in fewer
    assert "Theirs" not in str(earmark.reopen(report.run, protocol="leaderboard"))
    assert "means" not in earmark.run("my.toml/small", SPECS).to_dict()
    assert "sets (only 2 of its 3 slices)" in str(earmark.run("my.toml/pooled", SPECS, tier="two"))


def test_a_system_that_lacks_a_part_has_no_mean(rows):
    write_jsonl("rows.jsonl", [r | {SYSTEMS[1]: None} if r["set"] == "small" else r for r in rows])
    found = earmark.run("my.toml", SPECS).to_dict()["means"]
    assert [(r["metrics"]["wer"]["value"] is None, r["rank"]) for r in found["results"]] == [
        (False, 1),
        (True, None),
    ]
    assert not found["comparisons"]


def test_a_part_gives_its_own_metric_times_a_factor(rows):
    gives = '[parts.small]\ngives = { metric = "cer", factor = 2 }'
    Path("my.toml").write_text(SUITE.replace("[parts.small]", gives))
    found = earmark.run("my.toml", SPECS).to_dict()["means"]
    terms = [_rate(rows, SYSTEMS[0], name) for name in ("middle", "large")]
    terms.append(2 * _rate(rows, SYSTEMS[0], "small", jiwer.cer))
    assert found["results"][0]["metrics"]["score"]["value"] == pytest.approx(np.mean(terms))


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ('gives = { metric = "wre" }', "parts.small.gives: it has no metric 'wre'"),
        ("gives = { factor = 0 }", "parts.small.gives.factor: must be a number above 0"),
        ('keywords = ["he"]\ngives = { metric = "keyword_recall" }', "means.overall: its metrics"),
    ],
)
def test_a_mean_that_would_say_nothing_is_refused(rows, new, cause):
    Path("my.toml").write_text(SUITE.replace("[parts.small]", f"[parts.small]\n{new}"))
    with pytest.raises(InputError, match=cause):
        build("my.toml")


@pytest.mark.parametrize("same_speakers", [False, True])
def test_intervals_cover_and_opposite_gaps_that_cancel_are_no_winner(same_speakers):
    """The terms' own gaps are +10, -10 and 0 points. A speaker may lean one way in all three."""
    random, metric = np.random.default_rng(1), ratio("accuracy", "right", "asked", "higher")
    runs, covered, real, widths = 200, 0, 0, []
    for _ in range(runs):
        terms, pairs, leaning = [], [], random.uniform(-0.2, 0.2, 30)
        for number, (size, gap) in enumerate([(8, 0.1), (30, -0.1), (15, 0.0)]):
            lean = leaning[:size] if same_speakers else random.uniform(-0.2, 0.2, size)
            groups = np.arange(size) + (0 if same_speakers else 100 * number)
            terms.append(means.Term(metric, 1.0, groups))
            sides = random.binomial(50, 0.6 + lean), random.binomial(50, 0.6 - gap, size)
            pairs.append(tuple(np.stack([right, np.full(size, 50.0)], 1) for right in sides))
        counts = [a for a, _ in pairs]
        found = means.estimate(terms, counts, [intervals.estimate(metric, c) for c in counts])
        covered += found.low <= 0.6 <= found.high
        test = means.gap(metric, terms, pairs, 1).judged()
        real += test.real
        widths.append(test.high - test.low)
    assert 0.92 <= covered / runs < 1
    assert real / runs <= 0.08
    assert np.mean(widths) < (0.25 if same_speakers else 0.16)


def test_splits_are_pooled_and_each_config_can_be_a_part(monkeypatch, tmp_path):
    files = {
        f"{config}/{split}-00000-of-00001.parquet": parquet([{"id": "1", "text": config + split}])
        for config in ("de", "fr")
        for split in ("law", "health", "train")
    }
    Path("my.toml").write_text("""
        [sources.set]
        hub = "owner/set"
        config = ["de", "fr"]
        split = ["law", "health"]
        [parts."words-{config}"]
        task = "transcribe"
        sources = "set"
        by = "split"
        [parts.words-fr]
        where = { split = "law" }
    """)
    with Hub({"owner/set": HubSet(files)}) as hub:
        hub.point(monkeypatch, tmp_path)
        parts = build("my.toml")
    found = {
        p.name: [(s.id, s.fields["split"], s.fields["text"]) for s in p.samples] for p in parts
    }
    assert found == {
        "words-de": [("de/law/1", "law", "delaw"), ("de/health/1", "health", "dehealth")],
        "words-fr": [("fr/law/1", "law", "frlaw")],
    }
    assert "fr/health" not in json.dumps(hub.served)
