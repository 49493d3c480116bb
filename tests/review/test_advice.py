"""What a review makes of placeholders, what it exports, and whether its advice is true."""

import csv
from pathlib import Path

import pytest

import earmark
from earmark.cli import main
from earmark.errors import InputError
from tests.review.test_spots import calls, review_of, right, stored
from tests.support.judging import write_tone


def by_sheet(review, choice, truth):
    with Path("a.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [[spot.id, "A", ""] for spot in review.spots]
        rows[0][1:] = choice, truth
        csv.writer(file).writerows([["id", "choice", "truth"], *rows])
    return review.result("a.csv").to_dict()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [(("B", text), ("B", "")) for text in ("N/A", "n/a", "n.a.", "-", "—", "...", "None")]
    + [(("", text), ("?", "")) for text in ("[inaudible]", "<unk>", "(unclear)", "a [?] b", "-")]
    + [(("B", "[inaudible]"), ("?", "")), (("", "banana [laughs]"), ("", "banana"))],
)
def test_a_placeholder_is_never_scored_as_words(typed, meant):
    review = earmark.review_spots(stored(calls(8)))
    got, clean = by_sheet(review, *typed), by_sheet(review, *meant)
    assert (got["comparisons"], got["review"]) == (clean["comparisons"], clean["review"])
    (note,) = set(got["notes"]) - set(clean["notes"])
    assert "1 answer" in note


def test_a_tag_typed_on_the_page_is_cannot_tell_and_words_stay_words():
    review = earmark.review_spots(stored(calls(4)))
    for spot, text in zip(review.spots, ("<unk>", "N/A", "none", "is it?"), strict=True):
        review.save(spot.id, text)
    counts = review.result().to_dict()["review"]
    assert (counts["answered"], counts["cannot_tell"]) == (2, 2)


def test_a_narrower_interval_is_promised_only_where_it_comes():
    review = earmark.review_spots(stored(calls(120, worse=lambda row: row % 2)))
    results = {}
    for count in (60, 100, 120):
        rows = [f"{s.id},{right(s.choices())}" for s in list(review.spots)[:count]]
        Path("a.csv").write_text("\n".join(["id,truth", *rows]))
        results[count] = review.result("a.csv").to_dict()
    assert "where the interval narrows" in results[60]["verdict"][-1]
    assert "may be no narrower" in results[100]["verdict"][-1]
    assert [n for n, r in results.items() if "luck of the spots" in str(r["notes"])] == [120]


def test_few_spots_get_no_p_and_untold_ones_no_call_for_more_recordings(capsys):
    review = earmark.review_spots(stored(calls(4)))
    for spot in review.spots:
        review.save(spot.id, "?")
    assert 'Every answer is "cannot tell"' in review.result().verdict
    assert "like the rest" not in str(review.result().to_dict()["notes"])
    by_sheet(review, "A", "")
    assert main(["review", "--answers", "a.csv"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "(no interval) too few" in printed
    assert "Too few spots to judge between" in printed


@pytest.mark.parametrize("name", ["spots.csv", "spots.jsonl"])
def test_an_export_shows_no_reading_of_a_neighbouring_spot(name):
    review = review_of({"a": "a card is sent by the bank", "b": "a cart is sent by the tank"})
    assert "column `audio`" in " ".join(review.export(name))
    for line in Path(name).read_text(encoding="utf-8").splitlines()[-2:]:
        assert ("card" in line, "bank" in line) == ("cart" in line, "tank" in line)
        assert "…" in line


def test_vendors_folders_are_reviewed_and_no_snippet_lands_among_the_recordings():
    write_tone("calls/one.wav", 200, 0.3)
    for vendor, text in (("acme", "my card"), ("globex", "my cart")):
        Path(vendor).mkdir()
        Path(vendor, "one.txt").write_text(text)
    bare = earmark.score("acme", ["acme", "globex"], columns={"text": ""}, store=".earmark")
    assert earmark.reopen(bare.run).verdict.count("names no recordings") == 1
    assert "Next, listen" not in bare.verdict
    heard = earmark.score("calls", ["acme", "globex"], store=".earmark")
    assert "Next, listen" in heard.verdict
    review = earmark.review_spots(heard)
    with pytest.raises(InputError, match="among the run's recordings"):
        review.export("calls/spots.csv")
    assert [path.name for path in Path("calls").iterdir()] == ["one.wav"]
    review.export("spots.csv")
    assert len(list(Path("spots-audio").iterdir())) == 1


def test_no_snippet_lands_in_the_folder_that_a_manifest_names():
    review = review_of({"audio": write_tone("x-audio/1.wav", 200, 0.3), "a": "card", "b": "cart"})
    with pytest.raises(InputError, match="among the run's recordings"):
        review.export("x.csv")


def test_misnamed_references_get_advice_that_report_can_follow():
    run = stored(calls(2)).run
    Path("refs.csv").write_text("id,human\nc0,please send it\n")
    with pytest.raises(InputError, match=r"Rename the column .* to 'text'\.$"):
        earmark.reopen(run, references="refs.csv")
    Path("refs.csv").write_text("id,text\nc0,please send it\n")
    assert earmark.reopen(run, references="refs.csv").to_dict()["results"][0]["scored"] == 1


def test_the_verdict_says_why_it_counts_fewer_samples_than_were_scored():
    rows = [{"text": "my card", "a": "my card", "b": "my cart"}] * 3
    rows += [{"text": "", "a": "hello", "b": "yellow"}] * 4
    verdict = earmark.score(rows, ["a", "b"]).verdict
    assert "3 samples cannot show" in verdict
    assert "Of the 7 scored, the test leaves out 4" in verdict


def test_the_verdict_quotes_every_gap_and_says_when_the_spots_are_too_few():
    said = "please send the new card to my home address"
    review = review_of({"a": said, "b": said, "c": said.replace("card", "banana")})
    review.save(review.spots[0].id, "card")
    result = review.result().to_dict()
    assert not any(test["enough"] for test in result["comparisons"] if test["difference"])
    text = " ".join(result["verdict"])
    assert "Too few spots to judge between a" in text
    assert "the WER of a is about 11.1 points under that of c" in text
    assert "about the same as that of" in text
