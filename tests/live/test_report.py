"""What a live run says: its tables, verdict, decision, items, rescoring, history and gate."""

import csv
import io
import json
from pathlib import Path

import jsonschema
import pytest

import earmark
from earmark.review.drafts.review import Drafts
from tests.support import read_jsonl, write_jsonl
from tests.support.clock import use_virtual_time
from tests.support.live import Planted, run_live, turns
from tests.support.runs import TEXT, Counting

WRONG = "please send my old card"
HALF = range(0, 24, 2)
P50, P95 = "final_latency_p50", "final_latency_p95"


@pytest.fixture(autouse=True)
def virtual_time(monkeypatch):
    use_virtual_time(monkeypatch)


def rivals():
    return {"careful": Planted(0.6, in_noise=0.2), "hasty": Planted(0.2, WRONG, cuts=HALF)}


def table(report, title):
    """The rows of a Markdown table, with the columns' names first."""
    block = report.to_markdown().replace("\u200b", "").split(f"#### {title}")[1].split("\n\n")[1]
    head, _, *rows = ([c.strip() for c in line[1:-1].split("|")] for line in block.splitlines())
    return [head, *rows]


def result(report, system, condition="clean"):
    return next(r for r in report.results if (r["system"], r["condition"]) == (system, condition))


def test_the_tables_lead_with_wer_delay_and_cut_offs_and_the_verdict_hides_no_gap():
    report = run_live(rivals(), turns(accent=lambda n: "ab"[n % 2]), telephone=True, by="accent")
    head, careful, hasty = table(report, "transcribe, live (native)")
    assert head == ["system", "WER", "final delay p50", "final delay p95", "cut-offs", "scored"]
    assert (careful[3], hasty[4][:5]) == ("0.622 s (0.619 or more)", "50.0%")
    assert table(report, "More live figures")[0][1:3] == ["first words p50", "missing finals"]
    change = table(report, "Conditions")[3]
    assert (change[1], change[3][:6]) == ("change", "+0.200")
    by_accent = {(row[0], row[1]): row[4][:4] for row in table(report, "Timings by accent")}
    assert (by_accent["a", "hasty"], by_accent["b", "hasty"]) == ("100.", "0.0%")
    for text in (str(report), report.to_latex(), report.to_html(audio=False)):
        assert "Cut-offs are the turns" in " ".join(text.split())
        assert "real-time factor" not in text
    assert all(r["latency"] is None for r in report.results if not r["slice"])
    assert not any(c["metric"].startswith("latency") for c in report.comparisons)
    row = next(csv.DictReader(io.StringIO(report.to_csv())))
    assert (row["live"], "latency_p95" in row) == ("native", False)

    first, second, *rest = report.verdict.splitlines()
    assert first.startswith("careful is better than hasty")
    assert second.startswith("But careful is really slower than hasty in every condition, by 0.400")
    assert rest == [
        "careful really cuts fewer callers off than hasty in every condition, by 50.0 points.",
        "On a telephone line, there is a real rise from clean audio in final delay p50, by "
        "0.200 s for careful.",
    ]
    assert report.decision["sentences"] == ["Ship careful: the most accurate.", second]

    fastest = earmark.reopen(metric=f"{P50}@telephone")
    assert fastest.decision["ship"] == "hasty"
    assert "less accurate than careful" in fastest.decision["sentences"][1]
    assert fastest.verdict.count("hasty really cuts more callers off") == 1
    for limits, ship in (({"cut_off_rate": "5%"}, "careful"), ({f"{P95}@telephone": 0.8}, "hasty")):
        assert earmark.reopen(maximum=limits).decision["ship"] == ship
    assert "slower than hasty (ruled out)" in earmark.reopen(maximum={"cut_off_rate": 0.1}).verdict


def test_equal_timings_are_called_so_and_no_gap_is_claimed():
    report = run_live({"a": Planted(0.3), "b": Planted(0.3, WRONG)}, turns(12))
    assert report.verdict.splitlines()[1:] == [
        "These turns show no real gap in delay or cut-offs between the systems."
    ]


def test_a_delay_that_rests_on_a_missing_final_is_a_lower_bound_and_passes_no_limit():
    # With 1 of 20 missing, p95 lies between a real delay and the wait, and so is under the wait.
    report = run_live({"a": Planted(0.3, loses=[5])}, turns(20), maximum={P95: 2})
    figures = report.results[0]["metrics"]
    assert figures[P95]["value"] < 1
    assert (figures[P95]["at_least"], figures[P95]["high"]) == (True, None)
    assert "at_least" not in figures[P50]
    assert table(report, "transcribe, live")[1][3].startswith("≥ 0.80")
    assert report.decision["shortlist"] == []
    assert "a gave no final text within 10 s in 5.0% of the turns" in report.verdict
    assert "counts as the whole wait, 10 s" in str(report)
    assert {row["metric"] for row in report.rows() if row["at_least"]} == {P95}
    assert earmark.gate(report, report, metric=P95).status == "inconclusive"
    assert earmark.gate(report, report, metric=P50)


def test_items_have_each_turns_timing_and_late_turns_are_told_of():
    system = Planted(0.3, WRONG, cuts=[1], loses=[2], stalls=[3])
    report = run_live({"a": system}, turns(4))
    keys = ("final_latency", "first_partial", "cut_off", "missing_final", "late", "errors")
    assert [[item[key] for key in keys] for item in report.items()] == [
        [0.3, 0.3, False, False, False, 1],
        [0.301, 0.3, True, False, False, 1],
        [10, 0.3, False, True, False, 1],
        [None, None, None, None, True, 1],
    ]
    assert [item["lateness"] > 0.1 for item in report.items()] == [False, False, False, True]
    assert "late with the audio of 1 of 4 turns" in str(report)
    assert "The timings rest on only 3 of 4 turns" in report.verdict
    assert earmark.gate(report, report, metric="cut_off_rate").status == "inconclusive"
    assert earmark.gate(report, report)
    for clip in Path().glob("*.wav"):
        clip.unlink()
    patient = earmark.reopen(settings={"max_lateness": 1}, normalizer="none")
    assert patient.results[0]["turns"] == {"timed": 4, "late": 0}
    assert "late with" not in str(patient)


def test_a_failed_request_is_left_out_or_is_the_worst_turn():
    data = turns(4, text=lambda n: TEXT if n else None)
    skipped = run_live({"a": Planted(0.3, fails=[0, 1])}, data).results[0]
    assert (skipped["turns"]["timed"], skipped["metrics"]["cut_off_rate"]["value"]) == (2, 0)
    worst = earmark.reopen(missing="worst").results[0]
    values = {name: figure["value"] for name, figure in worst["metrics"].items()}
    assert values["cut_off_rate"] == values["missing_final_rate"] == 0.5
    assert values["wer"] == values["first_turn_wer"] == pytest.approx(1 / 3)
    assert worst["scored"] == 3


def test_repeats_time_every_asking():
    report = run_live({"a": Planted(0.3, cuts=[0], loses=[1])}, turns(4), repeats=2, metric=P95)
    (own,) = report.results
    assert own["turns"] == {"timed": 8, "late": 0}
    assert (own["metrics"]["cut_off_rate"]["value"], own["metrics"][P95]["at_least"]) == (
        0.25,
        True,
    )
    assert "a scores final delay p95 ≥ 10.000 s" in report.verdict


def test_until_decided_stops_on_the_delay_with_no_references():
    data, systems = turns(80, text=None), {"fast": Planted(0.2), "slow": Planted(0.6)}
    with pytest.raises(earmark.InputError, match=f"add --metric {P50}"):
        run_live(systems, data, until_decided=True)
    report = run_live(systems, data, until_decided=True, metric=P50)
    assert report.calls["made"] < 160
    assert report.verdict.startswith("Ship fast: the fastest.\nThe accuracy of fast is unknown")


def test_with_no_references_the_timings_are_compared_and_nothing_is_shipped():
    report = run_live(rivals(), turns(text=None))
    assert table(report, "transcribe, live")[0][:2] == ["system", "final delay p50"]
    assert report.decision["ship"] is None
    assert [r["scored"] for r in report.results] == [0, 0]
    assert "hasty is really faster than careful, by 0.400 s" in report.verdict
    assert "careful really cuts fewer callers off than hasty" in report.verdict
    assert report.to_dict()["disagreement"][0]["rate"] == pytest.approx(0.2)
    assert {item["errors"] for item in report.items()} == {None}
    assert earmark.gate(report, report).status == "inconclusive"
    assert earmark.gate(report, report, metric=[P50, "cut_off_rate"])
    review = earmark.review_spots(report.run, rater="ada")
    while spot := review.next():
        review.save(spot.id, "new")
    assert review.result().comparisons[0]["better"] == "a"
    rows = [{"id": f"c{n}", "text": TEXT} for n in range(24)]
    known = earmark.reopen(references=write_jsonl(Path("texts.jsonl"), rows))
    assert [(r["scored"], r["turns"]["timed"]) for r in known.results] == [(24, 24)] * 2


def test_rows_with_no_reference_add_nothing_to_an_error_rate():
    """The WER, its interval and its test are those of the referenced rows by themselves."""
    data = turns(text=lambda n: TEXT if n < 8 else None, speaker=lambda n: f"s{n // 2}")
    mixed = run_live(rivals(), data)
    alone = run_live(rivals(), str(write_jsonl(Path("own.jsonl"), read_jsonl(Path(data))[:8])))
    for key in ("scored", "groups", "only_for"):
        assert [r[key] for r in mixed.results] == [r[key] for r in alone.results]
    assert result(mixed, "hasty")["metrics"]["wer"] == result(alone, "hasty")["metrics"]["wer"]
    assert mixed.comparisons[0] == alone.comparisons[0]
    assert next(c["samples"] for c in mixed.comparisons if c["metric"] == P50) == 24
    assert earmark.gate(mixed, mixed).checks[0]["samples"] == 8


def test_a_sweep_gives_a_curve_a_plot_and_a_short_verdict():
    systems = rivals() | {"fixed": Planted(0.5)}
    report = run_live(systems, sweep=["hasty=0.1,0.3,0.6", "careful=0.1,0.2"])
    document = report.to_dict()
    schema = Path(earmark.__file__).parent / "report/result.schema.json"
    jsonschema.validate(document, json.loads(schema.read_text()))
    _, curve = document["curves"]
    assert (curve["system"], curve["unit"]) == ("hasty", "seconds of silence")
    points = [(p["setting"], p[P50]["value"], p["cut_off_rate"]["value"]) for p in curve["points"]]
    assert points == [
        (setting, pytest.approx(0.2115 + setting), cuts)
        for setting, cuts in ((0.1, 0.5), (0.3, 0.5), (0.6, 0))
    ]
    assert table(report, "Delay against cut-offs")[-1][-1] == "slower, fewer cut-offs"
    plot = report.plots()["transcribe-curve"]
    assert all(f">{text}<" in plot for text in ("fixed", "hasty, by seconds of silence", "0.3"))
    assert report.verdict.startswith("Too close to call between careful@0.1 and fixed:")
    assert "careful@0.2" not in report.verdict
    assert "and cut-offs from 50.0% to 0.0% (a real change)" in report.verdict
    assert report.decision["sentences"][0].startswith("Choose between careful (at 0.1 and 0.2) and")
    Path("run.json").write_text(report.to_json())
    picked = earmark.reopen("run.json", maximum={"cut_off_rate": "5%", P50: 0.7})
    assert picked.decision["ship"] == "fixed"


def test_a_note_names_the_systems_behind_the_vad():
    report = run_live({"whole": Counting(), "streams": Planted(0.3)}, turns(1))
    (note,) = (note for note in report.to_dict()["notes"] if "VAD" in note)
    assert note.startswith("whole cannot stream")
    assert "0.5 s of silence" in note


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"maximum": {"latency_p95": 1}}, f"Use {P95}"),
        ({"metric": "latency_p50"}, f"Use {P50}"),
        ({"maximum": {P95: 800}}, "is in seconds"),
        ({"maximum": {P95: "5%"}}, "is in seconds"),
        ({"maximum": {"cut_off_rate": 5}}, "write 5%"),
        ({"live": "forced", "maximum": {"cut_off_rate": 0.1}}, "needs --live native"),
        ({"live": False, "maximum": {P95: 1}}, "--live`. For the time .* use latency_p95"),
        ({"live": False, "metric": "cut_off_rate"}, "only by `earmark run --live`"),
        ({"live": False, "settings": {"wait": 3}}, "`wait` is for `earmark run --live`"),
    ],
)
def test_a_figure_of_another_kind_of_run_is_refused_before_any_request(options, cause):
    system = Counting()
    with pytest.raises(earmark.InputError, match=cause):
        run_live({"s": system}, turns(1), **options)
    assert system.calls == 0


def test_what_plays_no_audio_refuses_the_live_settings():
    rows = [{"text": TEXT, "label": "a", "own": TEXT}]
    with pytest.raises(earmark.InputError, match="`score` plays no audio"):
        earmark.score(rows, "own", settings={"live": "native"})
    with pytest.raises(earmark.InputError, match="classify task has no setting 'live'"):
        earmark.score(rows, "own", task="classify", settings={"live": "native"})
    run_live({"a": Planted(0.3)}, turns(1), live="forced")
    for settings in ({"wait": 3}, {"live": "native"}, {"force_after": 0.5}):
        with pytest.raises(earmark.InputError, match="would send the systems other audio"):
            earmark.reopen(settings=settings)


def test_the_modes_are_never_gated_or_in_a_history_together():
    system, data = {"s": Counting()}, turns(2)
    batch, forced, native = (run_live(system, data, live=m) for m in (False, "forced", "native"))
    again = run_live(system, data)
    history = earmark.reopen(again.run, history=True).to_dict()["history"]
    assert {run["run"] for run in history} == {native.run, again.run}
    for old, cause in ((batch, "a batch run"), (forced, "--live forced")):
        with pytest.raises(earmark.InputError, match=f"baseline is {cause}, and the candidate"):
            earmark.gate(old, native)


def test_the_gate_holds_the_timings_in_their_own_units():
    old, new = (run_live({"s": s}) for s in (Planted(0.3), Planted(0.5, cuts=HALF)))
    unasked = earmark.gate(old, new)
    assert unasked
    assert f"To fail on that, add --metric {P50}" in str(unasked)
    assert "final delay p50 0.311 s → 0.51" in str(earmark.gate(old, new, metric=P50))
    assert not earmark.gate(old, new, metric=P50, tolerance=0.15)
    assert earmark.gate(old, new, metric=P50, tolerance=0.25)
    assert not earmark.gate(old, new, metric="cut_off_rate")
    assert not earmark.gate(old, new, maximum={P95: 0.5})
    with pytest.raises(earmark.InputError, match=f"Use {P95}"):
        earmark.gate(old, new, maximum={"latency_p95": 1})


def test_two_delays_beyond_the_wait_are_not_called_the_same():
    systems = {name: Planted(delay, loses=range(8)) for name, delay in (("a", 0.3), ("b", 0.6))}
    report = run_live(systems, turns(8), metric=P50, settings={"wait": 1})
    assert "of both a and b is beyond the wait (no interval" in report.verdict


@pytest.mark.parametrize("metric", ["wer", "cut_off_rate"])
def test_noise_cliffs_are_compared_on_the_rows_that_have_the_figure(metric):
    data = turns(4, text=lambda n: TEXT if n else None)
    (cliff,) = run_live(rivals(), data, snr=[10], metric=metric).to_dict()["cliff_comparisons"]
    assert (cliff["difference"], cliff["samples"]) == (0, 3 if metric == "wer" else 4)


def test_drafts_of_a_live_run_count_only_the_rows_with_words():
    report = run_live(rivals(), turns(4, text=lambda n: TEXT if n else None))
    drafts = Drafts(report, ".earmark", "ada")
    drafts.save(drafts.next(), TEXT)
    assert [(r["samples"], r["wer"]["value"]) for r in drafts.result()["results"]] == [
        (1, 0),
        (1, 0.2),
    ]
    assert "speech_span" not in drafts.write_manifest().read_text()


def test_a_suite_never_ranks_two_modes_together():
    parts = (
        f'[parts.{m}]\ntask = "transcribe"\nsources = "s"\nsettings.live = "{m}"\n'
        for m in ("native", "forced")
    )
    suite = f'summary = "Two modes"\n[sources.s]\npath = "{turns(2)}"\n{"".join(parts)}'
    Path("two.toml").write_text(suite)
    apart = str(earmark.run("two.toml", {"a": Planted(0.3)}))
    assert "native, live (native)" in apart
    assert "forced, live (forced)" in apart
    with pytest.raises(earmark.InputError, match="never ranked together"):
        earmark.reopen(metric=P50)
    Path("two.toml").write_text(f"{suite}[means.all]\n")
    with pytest.raises(earmark.InputError, match="never ranked together"):
        earmark.run("two.toml", {"a": Planted(0.3)})


def test_in_a_suite_the_latency_of_a_request_is_held_in_the_batch_parts_alone():
    part = 'task = "transcribe"\nsources = "s"\n'
    parts = f'[parts.batch]\n{part}[parts.live]\n{part}settings.live = "native"\n'
    Path("both.toml").write_text(f'summary = "Both"\n[sources.s]\npath = "{turns(2)}"\n{parts}')
    options = {"metric": "latency_p50", "maximum": {"latency_p95": 30}}
    decision = earmark.run("both.toml", {"a": Counting()}, **options).decision
    assert (decision["ship"], decision["parts"]) == ("a", ["batch"])
