"""From drafts to references."""

import random
import shutil
from pathlib import Path

import jiwer
import pytest
import soundfile

import earmark
from earmark.errors import InputError, UnreadableAudioError
from earmark.review.drafts.review import DraftProgress, Drafts
from tests.support import read_jsonl, write_jsonl
from tests.support.judging import write_tone

STORE = ".earmark"
SYSTEMS = ["rnnt_baseline", "rnnt_nnlm", "deep_biasing"]


def drafts_of(rows, systems="ab", rater="", **options):
    return Drafts(earmark.score(rows, list(systems), store=STORE, **options), STORE, rater)


def again(drafts, rater=""):
    return Drafts(earmark.reopen(drafts.run), STORE, rater)


def draft_of(*texts, **row):
    drafts = drafts_of([dict(zip("abcd", texts, strict=False)) | row], "abcd"[: len(texts)])
    return drafts.draft(drafts.keys[0])


def places(draft):
    return [{text.strip() for text in (p.text, *p.others)} for p in draft.pieces if p.others]


@pytest.fixture
def few():
    return drafts_of(
        [{"id": f"c{n}", "a": "my card", "b": "my cart"} for n in range(4)], rater="ada"
    )


@pytest.fixture
def spoken(shared):
    return read_jsonl(shared / "data/transcripts/librispeech-systems/test-other.jsonl")[::10]


def test_the_majority_wins_each_place_and_the_draft_stays_readable():
    draft = draft_of(
        "I lost my cart, on Monday.", "I lost my card, on Sunday.", "I LAST MY CARD ON MONDAY"
    )
    assert draft.text == "I lost my card, on Monday."
    assert [piece.others for piece in draft.pieces if piece.others] == [
        ("last ",), ("cart, ",), ("Sunday. ",)
    ]  # fmt: skip


@pytest.mark.parametrize(
    "texts",
    [
        ("It's $25 million, um, in total.", "it is twenty five million dollars in total"),
        ("Call 555 1234, Dr. Lee.", "call five five five one two three four doctor lee"),
        ("<think>Hm.</think>Speaker 1: Hello there.", "hello there"),
        ("", ""),
    ],
)
def test_a_difference_of_format_is_not_marked(texts):
    assert places(draft_of(*texts)) == []


def test_a_script_without_spaces_is_marked_by_character():
    draft = draft_of("我想查询余额。", "我想查寻余额", "我想查询余额", language="zh")
    assert (draft.text, places(draft)) == ("我想查询余额。", [{"询", "寻"}])


def test_a_loop_is_no_reading():
    assert draft_of("thank you " * 30, "Thank you.").text == "Thank you."


def test_two_systems_win_equally_often_and_either_text_can_be_rebuilt():
    lots, taken = random.Random(0), []
    rows = [
        {
            n: " ".join(lots.choices(["red", "green", "blue", "pink"], k=lots.randrange(1, 12)))
            for n in "ab"
        }
        for _ in range(150)
    ]
    drafts = drafts_of([row | {"id": str(n)} for n, row in enumerate(rows)])
    for draft in map(drafts.draft, drafts.keys):
        row, texts = rows[int(draft.sample)], {""}
        for piece in draft.pieces:
            texts = {text + reading for text in texts for reading in (piece.text, *piece.others)}
        assert {row["a"], row["b"]} <= set(map(str.strip, texts))
        taken += [draft.text == row["a"]] * (len(places(draft)) == 1)
    assert 0.3 < sum(taken) / len(taken) < 0.7


def test_the_order_is_random_and_fixed_by_the_seed_and_the_ids():
    rows = [{"id": f"c{n:02}", "a": "x", "b": "y"} for n in range(20)]

    def order(rows, seed):
        drafts = drafts_of(rows, seed=seed)
        return [drafts.draft(key).sample for key in drafts.keys]

    assert order(rows, 1) == order(rows[::-1], 1) != order(rows, 2) != sorted(order(rows, 2))


def test_saves_resume_and_undo(few):
    first, second, third, _ = few.keys
    few.save(first, "my card")
    few.save(second, None)
    few.save(first, " my car ")
    resumed = again(few, "ada")
    assert resumed.saved() == {first: "my car", second: None}
    assert (resumed.next(), resumed.progress()) == (third, DraftProgress(4, 1, 1, 2))
    assert (resumed.undo(), few.saved()[first]) == (first, "my card")
    assert [resumed.undo() for _ in range(3)] == [second, first, None]
    assert few.result()["results"] == []


def test_raters_share_the_work_and_the_commonest_text_is_used(few):
    key, bob, cy = few.keys[0], again(few, "bob"), again(few, "cy")
    few.save(key, "My card.")
    assert (bob.next(), bob.saved(), bob.undo()) == (few.keys[1], {}, None)
    bob.save(key, "my card")
    assert few.result()["disputed"] == 0
    cy.save(key, "my cart")
    result = few.result()
    assert (result["disputed"], [r["wer"]["value"] for r in result["results"]]) == (1, [0, 0.5])


def test_only_clips_in_their_turn_give_wer(few):
    few.save(few.keys[0], "my card")
    few.save(few.keys[2], "quite other words")
    assert few.result()["results"][0]["wer"] == {
        "value": 0, "low": None, "high": None, "errors": 0, "units": 2
    }  # fmt: skip
    assert "1 clip corrected out of turn" in " ".join(few.result()["verdict"])
    few.save(few.keys[1], None)
    assert few.result()["results"][0]["samples"] == 2
    assert "Nobody could tell" in few.result()["verdict"][-1]


def test_a_random_few_give_the_wer_that_jiwer_and_the_report_give(spoken):
    rows = {row["id"]: row for row in spoken}
    drafts = drafts_of(spoken, SYSTEMS, columns={"text": ""}, normalizer="none")
    done = [rows[drafts.draft(key).sample] for key in drafts.keys[:60]]
    for key, row in zip(drafts.keys, done, strict=False):
        drafts.save(key, row["text"])
    result, manifest = drafts.result(), drafts.write_manifest("refs.jsonl")
    reports = (
        earmark.reopen(drafts.run, references=manifest),
        earmark.score(manifest, SYSTEMS, normalizer="none"),
    )
    for n, system in enumerate(SYSTEMS):
        wer = result["results"][n]["wer"]
        some, every = (
            jiwer.wer([r["text"] for r in x], [r[system] for r in x]) for x in (done, spoken)
        )
        assert wer["value"] == pytest.approx(some)
        assert wer["low"] < every < wer["high"]
        assert all(report.results[n]["metrics"]["wer"] == pytest.approx(wer) for report in reports)
    assert all("leans towards" in str(text) for text in (result["verdict"], *reports))


def test_the_manifest_finds_the_same_audio_from_anywhere_and_changed_audio_is_refused(monkeypatch):
    Path("calls").mkdir()
    write_tone(Path("calls/x.wav"), 300, 2)
    rows = [
        {"audio_filepath": "x.wav", "offset": n, "duration": 0.5, "accent": "Welsh"} for n in (0, 1)
    ]
    write_jsonl(Path("calls/m.jsonl"), rows)
    systems = {"a": lambda audio: "one", "b": lambda audio: "won"}
    run, store = earmark.run("calls/m.jsonl", systems).run, Path(STORE).absolute()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    drafts = Drafts(earmark.reopen(run, store=store), store)
    assert drafts.clip(drafts.keys[0]).seconds() == 0.5
    drafts.save(drafts.keys[0], "")
    report = earmark.run(drafts.write_manifest("out/refs.jsonl"), systems, store=store, by="accent")
    assert (report.calls["made"], report.results[0]["scored"]) == (0, 1)
    write_tone(Path("../calls/x.wav"), 400, 2)
    with pytest.raises(UnreadableAudioError, match="has changed"):
        drafts.clip(drafts.keys[0])


def test_a_channels_correction_outlives_its_turns_and_the_runs_column_names():
    turns = [{"channel": 0, "text": "open a checking account"}, {"channel": 1, "text": "sure"}]
    soundfile.write("x.wav", [[0.1, -0.2]] * 800, 8000)
    write_jsonl(Path("m.jsonl"), [{"id": "1", "where": "x.wav", "text": "all", "turns": turns}])
    systems = dict.fromkeys("ab", lambda audio: "close my savings account")
    options = {"columns": {"audio": "where"}, "channel": 0}
    drafts = Drafts(report := earmark.run("m.jsonl", systems, **options), STORE)
    drafts.save(drafts.next(), "close my savings account")
    manifest = drafts.write_manifest()
    for fresh in (earmark.reopen(report.run, references=manifest), earmark.run(manifest, systems)):
        assert fresh.results[0]["metrics"]["wer"]["value"] == 0


def test_no_file_of_the_users_is_replaced(few):
    Path("mine.jsonl").write_text("precious")
    with pytest.raises(InputError, match="already there"):
        few.write_manifest("mine.jsonl")
    path = few.write_manifest("new.jsonl")
    few.save(few.keys[0], "my card")
    assert "my card" in {row["text"] for row in read_jsonl(again(few).write_manifest(path))}
    path.write_text(edited := path.read_text().replace("null", '"typed in an editor"'))
    with pytest.raises(InputError, match="already there"):
        few.write_manifest(path)
    assert (path.read_text(), Path("mine.jsonl").read_text()) == (edited, "precious")


@pytest.mark.parametrize(
    ("line", "cause"),
    [('{"schema": 2}', "a newer earmark"), ("[1]", "did not write"), ("{", "did not write")],
)
def test_a_damaged_or_newer_file_is_refused_and_kept(few, line, cause):
    few.save(few.keys[0], "my card")
    path = Path(STORE, "reviews", f"{few.run}.drafts.jsonl")
    path.write_text(content := path.read_text() + line)
    with pytest.raises(InputError, match=f"row 2: .*{cause}"):
        few.save(few.keys[1], "my card")
    assert path.read_text() == content


def test_another_runs_key_and_a_run_with_nothing_to_correct_are_refused(few):
    with pytest.raises(InputError, match="no such draft"):
        drafts_of([{"id": "c0", "a": "x", "b": "y"}]).save(few.keys[0], "x")
    with pytest.raises(InputError, match="nothing to correct"):
        drafts_of([{"text": "x", "a": "x", "b": "y"}])


def test_a_whole_suspect_reference_is_the_draft():
    heard = "please close my savings account"
    drafts = drafts_of([{"sentence": "Please open a checking account.", "a": heard, "b": heard}])
    draft = drafts.draft(key := drafts.next())
    assert (draft.kind, draft.text) == ("suspect", "Please open a checking account.")
    assert places(draft) == [{"open a checking", "close my savings"}]
    drafts.save(key, heard)
    assert [(r["before"], r["wer"]["value"]) for r in drafts.result()["results"]] == [(0.6, 0)] * 2
    (row,) = read_jsonl(drafts.write_manifest())
    assert (row["text"], row["sentence"], row["reference_from"]) == (heard, heard, "review")


def test_suspect_spans_of_a_real_call_are_spliced_in_and_nothing_else_moves(shared):
    call = read_jsonl(shared / "data/transcripts/earnings21/eval10.jsonl")[0]
    systems = ["google", "microsoft", "rev_kaldi"]
    report = earmark.score([call], systems, store=STORE)
    drafts = Drafts(report, STORE)
    made = {key: drafts.draft(key) for key in drafts.keys}
    # Two spans within one written word, such as an address, are one place.
    marked = sum(len(places(draft)) for draft in made.values())
    assert 0.95 < marked / len(report.to_dict()["suspects"]) <= 1
    for key in drafts.keys[:30]:
        drafts.save(key, made[key].text)
    assert read_jsonl(drafts.write_manifest())[0]["text"] == call["text"]
    for key in drafts.keys[:30]:
        drafts.save(key, "".join(p.others[0] if p.others else p.text for p in made[key].pieces))
    rescored = earmark.reopen(report.run, references=drafts.write_manifest())
    for ours, theirs in zip(drafts.result()["results"], rescored.results, strict=True):
        assert ours["before"] > ours["wer"]["value"] == theirs["metrics"]["wer"]["value"]


def test_the_first_format_still_opens(few):
    stored = Path(__file__).parents[1] / "fixtures/drafts-v1.jsonl"
    path = Path(STORE, "reviews", "old.drafts.jsonl")
    path.parent.mkdir(exist_ok=True)
    shutil.copy(stored, path)
    report = earmark.reopen(few.run)
    report._document["run"] = "old"
    assert sorted(map(str, Drafts(report, STORE, "ada").saved().values())) == ["None", "my card"]
