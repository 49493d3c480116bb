"""The page of `earmark review` in real browsers, and what its server sends and refuses."""

import io
import json
import shutil
from pathlib import Path

import pytest
import soundfile
from playwright.sync_api import expect

import earmark
from earmark.api.review_page import review_page
from earmark.cli import main
from tests.listening.rater import number, phase, press, readings, say
from tests.support import read_jsonl, write_jsonl
from tests.support.judging import write_tone
from tests.support.serving import command, request, running
from tests.support.spot_truths import truths

RIGHT, WRONG = "please send my card to the bank today", "please send my cart to the bank today"


def scored(texts, seconds=0.3, **columns):
    """A stored run of the systems acme and globex, with a row for each two texts."""
    rows = [
        {"id": f"row-{n}", "audio": write_tone(f"audio/{n}.wav", 200 + n, seconds)}
        | {"acme": acme, "globex": globex}
        | columns
        for n, (acme, globex) in enumerate(texts)
    ]
    return earmark.score(write_jsonl("calls.jsonl", rows), ["acme", "globex"], store=".earmark")


def serving(rater="one", **options):
    return running(review_page(rater=rater, **options).server())


def get(server, *parts, body=None, queue="spots"):
    session = json.loads(request(server, "/state").body)["session"]
    return request(server, "/".join(["", session, queue, *parts]), body)


def state(server, queue="spots"):
    return json.loads(get(server, "state", queue=queue).body)


def saved(rater="one"):
    return list(earmark.review_spots(rater=rater).answers().values())


@pytest.fixture(scope="module")
def call(shared, tmp_path_factory):
    """A folder with one real call and no text, on which two sizes of Whisper have been run."""
    folder, source = tmp_path_factory.mktemp("call"), shared / "data/harper-valley"
    row = read_jsonl(source / "calls.jsonl")[1]
    (folder / "calls").mkdir()
    shutil.copy(source / row["audio"], folder / "calls")
    earmark.run(folder / "calls", ["whisper:tiny", "whisper:base"], store=folder / "store")
    return folder / "store", row["text"]


def test_a_real_call_goes_from_a_folder_to_a_verdict_through_a_reload_and_a_restart(page, call):
    shutil.copytree(call[0], ".earmark")
    review = earmark.review_spots(rater="one")
    said = truths(review._all, {review.spots[0].sample: call[1]})
    expected = [said[spot.number] for spot in review.spots]
    assert len(expected) > 2

    with command("review", "--rater", "one") as first:
        page.goto(first.url)
        say(page, expected[0])
        assert number(page) == 2
        page.reload()
        assert number(page) == 2
    say(page, expected[1])
    expect(page.get_by_role("alert")).to_contain_text("1 answer is not saved")
    page.keyboard.type("111")
    with command("review", "--rater", "one") as second:
        assert second.url == first.url
        while phase(page) == "ready":
            say(page, expected[number(page) - 1])
        expect(page.get_by_role("alert")).to_be_hidden()
        headline = page.locator("#headline").inner_text()
    assert saved() == expected[: len(saved())]
    result = review.result().to_dict()
    assert result["review"]["stop"]
    assert headline == result["verdict"][0]
    assert headline in second.printed


def test_keys_pick_type_pass_and_undo_and_an_early_key_answers_nothing(page):
    scored([(RIGHT, WRONG)] * 5)
    with serving() as server:
        page.goto(server.url)
        expect(page.locator("#context")).to_have_text("please send my ? to the bank today")
        assert sorted(readings(page)) == ["", "card", "cart"]
        key = str(readings(page).index("card") + 1)
        page.evaluate(
            "key => [1, 2].map(() => document.body.dispatchEvent("
            "new KeyboardEvent('keydown', {key, bubbles: true})))",
            key,
        )
        press(page, "3", "x", "t")
        page.keyboard.type("<b>x1 u")
        page.reload()
        expect(page.locator("#typed")).to_have_value("<b>x1 u")
        press(page, "Enter")
        assert (number(page), saved()) == (5, ["card", "", "?", "<b>x1 u"])

        press(page, "u")
        assert number(page) == 4
        expect(page.locator("#typed")).to_have_value("<b>x1 u")
        press(page, "Escape", "u", "ArrowDown", "ArrowDown")
        second = readings(page)[1]
        press(page, "Space")
        assert (number(page), len(saved())) == (3, 2)
        press(page, "Enter")
        assert (number(page), saved()) == (4, ["card", "", second])


def test_the_page_says_when_to_stop_and_a_second_rater_starts_blind(page):
    scored([(RIGHT, WRONG)] * 60)
    review = earmark.review_spots(rater="one")
    while not review.result().to_dict()["review"]["stop"]:
        review.save(review.next().id, "card")
    review.undo()
    with serving() as server:
        page.goto(server.url)
        press(page, "v")
        expect(page.locator("#advice")).to_contain_text("Go on")
        press(page, "Enter")
        last = number(page)
        say(page, "card")
        expect(page.locator("#headline")).to_contain_text("acme is more accurate")
        expect(page.locator("#advice")).to_contain_text("You can stop")
        page.reload()
        press(page, "Enter")
        assert number(page) == last + 1
    for share, first in ((False, 1), (True, last + 1)):
        with serving("two", share=share) as server:
            page.goto("about:blank")
            page.goto(server.url)
            assert (phase(page), number(page)) == ("ready", first)
            assert "acme" not in page.content()


def test_more_is_played_on_request_and_audio_that_is_gone_gets_no_reading(page):
    words = " ".join(["the bank is open"] * 30)
    scored([(f"{words} card {words}", f"{words} cart {words}")] * 2, seconds=50)
    with serving() as server:
        page.goto(server.url)
        phase(page)
        expect(page.locator("#timing")).to_contain_text("guess")
        short = page.evaluate("document.querySelector('audio').duration")
        Path("audio").rename("away")
        press(page, "m")
        expect(page.get_by_role("alert")).to_contain_text("could not be loaded")
        page.keyboard.press("1")
        Path("away").rename("audio")
        page.keyboard.press("Space")
        phase(page)
        assert page.evaluate("document.querySelector('audio').duration") == pytest.approx(short + 8)
        assert saved() == []


def test_a_draft_is_corrected_by_keyboard_and_written_to_a_manifest(page):
    scored([("Please send my card to the bank.", "Please send my cart to the tank.")] * 2)
    before = Path("calls.jsonl").read_bytes()
    with serving(manifest="references.jsonl") as server:
        page.goto(server.url)
        press(page, "d", "ArrowDown")
        press(page, str(page.locator("#others bdi").all_text_contents().index("cart") + 1))
        press(page, "ArrowDown", "t")
        page.keyboard.type("vault, x u.")
        press(page, "Home")
        page.keyboard.type("Oh, ")
        corrected = "Oh, Please send my cart to the vault, x u."
        page.reload()
        phase(page)
        assert page.locator("#text").input_value().strip() == corrected
        marked = page.locator("#marks .doubt").all_text_contents()
        assert [words.strip() for words in marked] == ["cart", "vault, x u."]
        press(page, "Enter", "u")
        assert (number(page), page.locator("#text").input_value()) == (1, corrected + " ")
        assert page.locator("#marks .doubt").all_text_contents() == marked
        press(page, "Enter", "x")
        expect(page.locator("#headline")).to_contain_text("WER on 1 of the 2 clips")
        press(page, "w")
        expect(page.locator("#written")).to_contain_text("references.jsonl")
    assert {row["text"] for row in read_jsonl("references.jsonl")} == {corrected, None}
    assert Path("calls.jsonl").read_bytes() == before


def test_enter_saves_a_draft_while_typing_and_the_header_says_what_is_saved(page):
    scored([(RIGHT, WRONG)] * 3)
    with serving() as server:
        page.goto(server.url)
        say(page, "card")
        expect(page.locator("#saved")).to_have_text("Last answer saved")
        press(page, "d")
        expect(page.locator("#saved")).to_have_text("")
        press(page, "t")
        page.keyboard.type("cord")
        expect(page.locator("#saved")).to_have_text("Not saved yet")
        press(page, "Enter")
        assert number(page) == 2
        expect(page.locator("#count")).to_have_text("1 of 3 done")
    (text,) = review_page(rater="one").queues["drafts"].saved().values()
    assert "cord" in text


def test_a_second_rater_has_a_count_of_their_own():
    scored([(RIGHT, WRONG)] * 3)
    first = earmark.review_spots(rater="one")
    for spot in first.spots:
        first.save(spot.id, "card")
    with serving("two") as server:
        for done in range(3):
            now = state(server)
            assert (now["count"], now["enough"]) == (f"{done} of 3 answered", False)
            assert f"you have {3 - done} spot" in now["advice"]
            get(server, "answer", now["item"]["key"], body={"text": "card"})
        assert state(server)["enough"]


def test_a_draft_with_no_marks_speaks_of_none_and_a_lone_tag_is_no_reference():
    scored([(RIGHT, RIGHT)] * 2)
    queue = review_page(rater="one").queues["drafts"]
    assert "No place is marked" in queue.item(queue.next())["lead"]
    for text in ("[inaudible]", "please [inaudible] card"):
        queue.save(queue.next(), text)
    assert list(queue.saved().values()) == [None, "please [inaudible] card"]


def test_a_suspect_reference_is_corrected_and_a_file_of_the_users_is_kept(page, capsys):
    scored([(RIGHT, RIGHT)], text="please lend my car to a tank today")
    before = Path("calls.jsonl").read_bytes()
    with serving(manifest="calls.jsonl") as server:
        page.goto(server.url)
        expect(page.locator("#title")).to_contain_text("Reference 1")
        phase(page)
        for _ in range(page.locator("#marks .doubt").count()):
            press(page, "ArrowDown", "2")
        press(page, "Enter")
        expect(page.locator("#headline")).to_contain_text("changed 1")
        press(page, "w")
        expect(page.get_by_role("alert")).to_contain_text("Name a new file")
    assert Path("calls.jsonl").read_bytes() == before
    assert main(["review", "--summary", "--manifest", "mended.jsonl"]) == 0
    assert "--references mended.jsonl" in capsys.readouterr().out
    assert read_jsonl("mended.jsonl")[0]["text"] == RIGHT


@pytest.mark.parametrize(
    ("texts", "context", "direction"),
    [
        (
            ("Visa أريد بطاقة جديدة اليوم", "Visa أريد طاقة جديدة اليوم"),
            "visa أريد ? جديدة اليوم",
            "rtl",
        ),
        (
            ("我想换一张新的银行卡" * 3, "我想换一张心的银行卡" * 3),
            "我想换一张?的银行卡我想换一张",
            "ltr",
        ),
    ],
)
def test_other_scripts_keep_their_direction_and_spacing_on_a_phone(page, texts, context, direction):
    scored([texts])
    review = earmark.review_spots(rater="one")
    page.set_viewport_size({"width": 340, "height": 700})
    with serving() as server:
        page.goto(server.url)
        assert sorted(readings(page)[:2]) == sorted(review.spots[0].readings.values())
        assert context[3:10] in page.locator("#context").inner_text()
        for key, part in (("Space", "#context"), ("d", "#text"), ("v", "#verdict")):
            press(page, key)
            phase(page)
            assert page.evaluate("document.documentElement.scrollWidth") <= 340
            if key != "v":
                expect(page.locator(part)).to_have_css("direction", direction)


def test_nothing_but_the_verdict_names_a_system_and_each_rater_has_an_order_of_their_own():
    scored([(RIGHT, WRONG)] * 16)
    orders, sent = {}, []
    for rater in ("one", "two"):
        with serving(rater) as server:
            for _ in range(16):
                item = state(server)["item"]
                orders.setdefault(rater, []).append(item["readings"][0])
                sent += [get(server, part, item["key"], "0") for part in ("excerpt", "audio")]
                sent += [get(server, "answer", item["key"], body={"text": "card"})]
                sent += [get(server, "state"), request(server, "/state")]
            sent.append(get(server, "state", queue="drafts"))
            assert b"acme" in get(server, "verdict").body
    assert {response.status for response in sent} == {200}
    assert soundfile.info(io.BytesIO(sent[1].body)).duration == pytest.approx(0.3)
    for response in sent:
        assert not any(name in response.body for name in (b"acme", b"globex", b".wav", b"row-"))
    assert set(orders["one"]) == {"card", "cart"}
    assert orders["one"] != orders["two"]


def test_the_words_around_a_spot_are_no_one_systems():
    scored([("a card is sent to you by the bank today", "a cart is sent to you by the tank today")])
    shown = set()
    with serving() as server:
        while item := state(server)["item"]:
            shown.add("{earlier}{before}?{after}{later}".format(**item))
            get(server, "answer", item["key"], body={"text": None})
    assert shown == {"a ? is sent to you by the … today", "a … is sent to you by the ? today"}


@pytest.mark.parametrize("queue", ["spots", "drafts"])
def test_a_save_or_an_undo_that_arrives_twice_counts_once(queue):
    scored([(RIGHT, WRONG)] * 3)
    with serving() as server:
        for text in ("card", " lone \ud800 "):
            key = state(server, queue)["item"]["key"]
            for _ in range(2):
                assert get(server, "answer", key, body={"text": text}, queue=queue).body == b"{}"
        for _ in range(2):
            get(server, "undo", key, body={}, queue=queue)
        assert (state(server, queue)["done"], state(server, queue)["item"]["key"]) == (1, key)


def test_other_sites_other_raters_tabs_and_bad_bodies_are_refused():
    scored([(RIGHT, WRONG)])
    with serving("two") as server:
        theirs = json.loads(request(server, "/state").body)["session"]
    with serving() as server:
        key = state(server)["item"]["key"]
        assert request(server, "/state", Origin="http://other.example").status == 403
        assert request(server, f"/{theirs}/spots/answer/{key}", {"text": "card"}).status == 404
        for body in ({}, [], {"text": 1}, {"text": ["card"]}):
            assert get(server, "answer", key, body=body).status == 400
        assert b"refused" in get(server, "answer", key + "0", body={"text": "card"}).body
        for parts in (["audio", key, "9"], ["audio", "..", "0"], ["state", "calls.jsonl"]):
            assert get(server, *parts).status == 404
    assert saved() == saved("two") == []


def test_a_run_with_nothing_to_hear_or_to_ask_is_refused_with_the_cause(capsys):
    scored([(RIGHT, WRONG)], audio=None)
    assert main(["review"]) == 2
    assert "names no audio" in capsys.readouterr().err
    scored([(RIGHT, RIGHT)], text=RIGHT)
    assert main(["review"]) == 2
    assert "nothing to review" in capsys.readouterr().err
