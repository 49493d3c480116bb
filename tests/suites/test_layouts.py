"""Every suite in the table runs end to end against a hub that has files in its layout."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

import earmark
from earmark.errors import InputError
from earmark.suites.build import build
from earmark.suites.catalog import datasheet, is_suite, locate, names
from earmark.suites.schema import read_suite
from tests.support.benchmarks import Scripted
from tests.support.hub import Hub, HubSet, parquet
from tests.support.layouts import clip, sentence, serve, shard
from tests.support.question_layouts import MMAU, QUESTIONS, VOICEBENCH
from tests.support.speech_layouts import SPEECH

LAYOUTS = [*SPEECH, *QUESTIONS]
FLEURS, LIBRISPEECH, COVOST = (
    next(row for row in SPEECH if row.data.startswith(name))
    for name in ("fleurs", "librispeech", "covost2")
)


@pytest.fixture
def run(shared, monkeypatch, tmp_path):
    def run(layout, without=None, **options):
        sets, rows = serve(layout, without)
        oracle = Scripted(lambda request: layout.reply(rows[request.clips[0].digest()]))
        with Hub(sets) as hub:
            hub.point(monkeypatch, tmp_path)
            return earmark.run(layout.data, {"oracle": oracle}, **layout.options, **options)

    return run


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_an_oracle_scores_perfectly_in_the_small_tier(layout, run):
    report = run(layout, tier="quick")
    assert report.complete
    whole = {result["part"]: result for result in report.results if not result["slice"]}
    for result in whole.values():
        found = {k: f["value"] for k, f in result["metrics"].items() if k in layout.perfect}
        assert found, result["part"]
        assert found == pytest.approx({name: layout.perfect[name] for name in found})
    assert {part: whole[part]["resampled"] for part in layout.groups} == layout.groups


@pytest.mark.parametrize(
    ("layout", "column"), [(row, column) for row in LAYOUTS for column in row.columns], ids=str
)
def test_a_changed_layout_gets_a_message_that_names_the_column(layout, column, run):
    with pytest.raises(InputError, match=f"'{column}'"):
        run(layout, column, dry_run=True)


def test_the_small_tier_downloads_a_few_row_groups_from_all_over_the_set(
    shared, monkeypatch, tmp_path
):
    rows = [{"context": clip(), "answer": sentence(n), "place": n} for n in range(96)]
    packed = parquet(rows, group=2)
    with Hub({"AudioLLMs/aishell_1_zh_test": HubSet({shard("data"): packed})}) as hub:
        hub.point(monkeypatch, tmp_path)
        report = earmark.run("aishell", {"mute": Scripted(lambda _: "")}, tier="quick")
        [part] = build("aishell", tier="quick")
        assert hub.sent < len(packed) / 2
    assert [sample.fields["place"] // 12 for sample in part.samples[::2]] == list(range(8))
    assert "this tier draws on a few row groups" in str(report)
    assert "no 'speaker' could be read from 'id'" in str(report)


@pytest.mark.parametrize(("row", "sets", "published"), [(0, 8, 4), (1, 7, 0)])
def test_each_era_of_the_leaderboard_has_its_own_sets_and_figures(run, row, sets, published):
    result = run(SPEECH[row]).to_dict()
    [mean] = result["means"]["parts"]
    assert (mean["name"], len(mean["terms"]), len(mean["published"])) == (
        "average",
        sets,
        published,
    )
    assert {len(part["published"]) for part in result["parts"]} == {published}
    assert {part["samples"] for part in result["parts"]} == {6}
    for name, figures in mean["published"].items():
        own = [part["published"][name]["wer"] for part in result["parts"]]
        assert sum(own) / sets == pytest.approx(figures["wer"], abs=0.00006)


def test_a_stored_mmau_run_is_scored_the_authors_way_with_no_new_request(run):
    wordy = replace(MMAU, reply=lambda row: f"{row['answer'][4:]}, not {row['choices'][0][4:]}.")
    own = run(wordy)
    official = earmark.reopen(own.to_dict()["run"], protocol="mmau")
    figures = [next(iter(report.results))["metrics"] for report in (own, official)]
    assert figures[0]["accuracy"]["value"] == figures[1]["accuracy_own"]["value"] > 0.5
    assert figures[1]["accuracy"]["value"] == 0


def test_voicebench_s_headline_is_the_mean_of_nine_parts_with_ratings_times_twenty(run):
    def reply(row):
        return (
            "Here is how." if row["prompt"].endswith(("fruit.", "car.")) else VOICEBENCH.reply(row)
        )

    result = run(replace(VOICEBENCH, reply=reply)).to_dict()
    [mean], [figure] = result["means"]["parts"], result["means"]["results"]
    assert figure["metrics"]["score"]["value"] == pytest.approx((3 * 0.2 + 5) / 9)
    theirs = {part["name"]: part["published"] for part in result["parts"]}
    assert len(mean["published"]) == 2
    for name, overall in mean["published"].items():
        terms = [theirs[t["part"]][name][t["metric"]] * t["factor"] for t in mean["terms"]]
        assert sum(terms) / 9 == pytest.approx(overall["score"], abs=0.0001)
    assert "guesses an answer for it at random" in " ".join(result["notes"])


def test_without_a_grader_its_parts_are_left_out_and_the_mean_says_so(run):
    result = run(replace(VOICEBENCH, options={})).to_dict()
    [mean] = result["means"]["parts"]
    assert (mean["name"], mean["published"]) == ("overall (only 5 of its 9 parts)", {})
    assert sum("--grader SYSTEM" in note for note in result["notes"]) == 4


def _local_copy(layout, folder, without=None):
    [files] = (found.files for found in serve(layout, without)[0].values())
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def test_a_folder_with_a_suite_s_name_does_not_hide_the_suite(run):
    _local_copy(FLEURS, Path("fleurs"))
    _local_copy(MMAU, Path("mmau"))
    english = replace(FLEURS, data="fleurs/en_us")
    assert run(english).complete
    assert run(english, sources={"fleurs": "./fleurs"}).complete
    report = run(MMAU, sources={"mmau": "./mmau"})
    assert "data:audio" in earmark.reopen(report.run).to_html()
    assert not any(map(is_suite, ("fleurs", "fleurs/parquet-data", "fleurs/*.wav", "fleurs/a.csv")))


def test_a_protocol_for_another_task_is_refused(run):
    rows = [{"answer": "a", "options": ["a", "b"], "reply": "a"}]
    stored = run(LIBRISPEECH, protocol="paper").run
    for attempt in (
        lambda: earmark.score(rows, "reply", protocol="mmau"),
        lambda: run(LIBRISPEECH, protocol="mmau"),
        lambda: earmark.reopen(stored, protocol="mmau"),
        lambda: earmark.judge_pairs("pairs.jsonl", {"judge": Scripted(str)}, protocol="mmau"),
    ):
        with pytest.raises(InputError, match="--protocol mmau is for --task choose"):
            attempt()
    with pytest.raises(InputError, match=r"is for --task transcribe, .* task: choose"):
        run(MMAU, protocol="leaderboard")


def _caveat(report):
    return report.to_dict()["parts"][0]["caveat"]


def test_published_figures_say_why_a_run_does_not_compare_with_them(run):
    clean = replace(SPEECH[0], data="leaderboard/librispeech_clean")
    usual = run(clean, normalizer="whisper-english", limit=1000)
    assert _caveat(usual) == ""
    assert "`normalizer` is not the suite's" in _caveat(earmark.reopen(normalizer="none"))
    assert "do not follow --protocol paper" in _caveat(earmark.reopen(protocol="paper"))

    other = run(clean, normalizer="none")
    assert "`normalizer`" in _caveat(other)
    assert _caveat(earmark.reopen(other.run, normalizer="whisper-english")) == ""

    few = run(SPEECH[0], limit=2)
    assert "2 samples, and not all 6" in _caveat(few)
    assert "16 samples, and not all 48" in few.to_dict()["means"]["parts"][0]["caveat"]
    assert _caveat(few) in few.to_markdown()
    assert _caveat(few) in few.to_html(audio=False)

    _local_copy(MMAU, Path("copy"))
    copy = run(MMAU, sources={"mmau": "copy"})
    assert "they follow --protocol mmau" in _caveat(copy)
    assert "only if the data from --source mmau" in _caveat(copy)
    official = earmark.reopen(copy.run, protocol="mmau").to_dict()["parts"][0]
    assert "--protocol" not in official["cite"] + official["caveat"]


@pytest.mark.parametrize("layout", [replace(FLEURS, data="fleurs/en_us"), LIBRISPEECH], ids=str)
def test_no_suite_shows_earlier_figures_under_the_leaderboard_s_new_rules(run, layout):
    assert not run(layout, protocol="leaderboard").to_dict()["parts"][0]["published"]


@pytest.mark.parametrize(
    ("layout", "renamed", "options"),
    [
        (FLEURS, "raw_transcription", {"columns": {"text": "other"}}),
        (FLEURS, "raw_transcription", {"columns": {"raw_transcription": "other"}}),
        (FLEURS, "raw_transcription", {"settings": {"target": "other"}}),
        (MMAU, "choices", {"columns": {"options": "other"}}),
        (MMAU, "context", {"columns": {"audio": "other"}}),
    ],
    ids=str,
)
def test_a_renamed_column_can_be_named(run, layout, renamed, options):
    figures = next(iter(run(layout, renamed, limit=2, **options).results))["metrics"]
    name = next(iter(figures))
    assert figures[name]["value"] == layout.perfect[name]


def test_a_column_that_no_source_has_is_refused(run):
    with pytest.raises(InputError, match="--column text=nope: no source has a column 'nope'"):
        run(FLEURS, columns={"text": "nope"}, dry_run=True)


@pytest.mark.parametrize("suite", names())
def test_a_datasheet_names_the_sources(suite):
    [sentence] = re.findall(r"The names? for `--source`[^.]+", datasheet(suite))
    assert set(re.findall(r"`(\w[\w-]*)`", sentence)) == set(read_suite(locate(suite)[0]).sources)


@pytest.mark.parametrize(
    ("parts", "mean"), [("de_en,en_zh-CN", "average"), ("de_en,fr_en", "into-english")]
)
def test_any_directions_of_covost_have_one_mean_and_conclude_in_bleu(run, parts, mean):
    result = run(replace(COVOST, data=f"covost2/{parts}"), limit=2).to_dict()
    assert [part["name"].split()[0] for part in result["means"]["parts"]] == [mean]
    assert {part["metrics"][0]["name"] for part in result["parts"]} == {"bleu"}
