"""A live turn, replayed on the page."""

import pytest
from playwright.sync_api import expect

from earmark.report.page import replay
from earmark.systems import Event
from tests.report.test_page import HOSTILE, ids, payload
from tests.support.clock import VirtualLoop
from tests.support.live import Planted, run_live, turns
from tests.support.runs import TEXT


def report_of(systems, data, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("asyncio.new_event_loop", VirtualLoop)
        return run_live(systems, data, **options)


@pytest.fixture
def report():
    systems = {"a": Planted(0.3, cuts=[1]), "b": Planted(0.6, f"😀𠮷 {HOSTILE}", loses=[2])}
    return report_of(systems, turns(3), settings={"wait": 2})


def test_words_come_when_they_did_and_the_marks_are_where_they_were(visit, report):
    page = visit(report.to_html(audio=False), "#samples&sample=c1")
    card = page.locator("article", has_text="c1")
    ours, theirs = card.locator(".so-far").all()
    slider = card.get_by_role("slider")
    assert theirs.locator(".final").text_content().strip() == f"😀𠮷 {HOSTILE}"
    slider.press("Home")
    assert ours.text_content() == ""
    for _ in range(11):
        slider.press("ArrowRight")
    assert (ours.locator(".partial").text_content(), ours.locator(".final").count()) == (
        " please",
        0,
    )
    slider.fill("1.1")
    assert ours.locator("> *").all_text_contents() == [" please", "cut off", " send my new card"]
    assert theirs.locator(".partial").text_content().strip() == f"😀𠮷 {HOSTILE}"
    assert card.locator(".replay .tag").all_inner_texts()[:2] == [
        "delay 0.30 s",
        "cut off at 0.70 s",
    ]

    line, end = card.locator(".moments").first.bounding_box(), float(slider.get_attribute("max"))

    def span(mark):
        box = card.locator(mark).first.bounding_box()
        return [end * (x - line["x"]) / line["width"] for x in (box["x"], box["x"] + box["width"])]

    assert span(".speech") == pytest.approx([0.2, 1.2], abs=0.01)
    assert span(".delay") == pytest.approx([1.2, 1.501], abs=0.01)
    assert sum(span(".cut-off")) / 2 == pytest.approx(0.7, abs=0.01)
    assert page.evaluate("window.broken") is None
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")

    page.select_option("#sort", "delay")
    assert ids(page) == ["c2", "c1", "c0"]
    page.select_option("#sort", "cuts")
    assert ids(page)[0] == "c1"
    for show, found in (("cut", ["c1"]), ("missing", ["c2"]), ("late", [])):
        page.select_option("#show", show)
        assert ids(page) == found
    page.select_option("#show", "")
    page.select_option("#slower", "1")
    assert ids(page) == ["c2"]
    page.select_option("#system", "a")
    assert ids(page) == []


@pytest.mark.parametrize("audio", [True, False])
def test_a_replay_goes_on_after_the_audio_has_ended(visit, report, audio):
    page = visit(report.to_html(audio=audio), "#samples&sample=c0")
    card = page.locator("article", has_text="c0")
    page.keyboard.press("p")
    expect(card.locator(".play")).to_contain_text("Replay")
    # The clip lasts 1.4 s, and b's final comes at 1.8 s.
    assert card.locator(".so-far .ended").count() == 2
    assert card.locator("audio").evaluate_all("all => all.map(a => a.ended)") == [True] * audio
    card.locator(".play").evaluate("button => { button.click(); button.click(); }")
    assert card.locator(".so-far").all_text_contents() == ["", ""]


def test_a_long_forced_turn_is_replayed_above_its_pieces(visit):
    text = " ".join([TEXT] * 100)
    page = visit(report_of({"a": Planted(0.3, text)}, turns(1, text=text), live="forced").to_html())
    assert page.locator(".recording > .replay .final").text_content().strip() == text
    assert page.locator(".replay .force").count() == 2
    page.select_option("#slower", "0.5")
    assert ids(page) == []


def test_a_flood_of_partials_is_thinned_and_the_last_one_is_kept():
    texts = [f" {n} " + "word " * (n // 10) for n in range(5000)]
    events = [Event(n / 50, "partial", text) for n, text in enumerate(texts)]
    packed, shown = replay._thinned([*events, Event(100, "end_of_turn")]), ""
    for _, kind, kept, rest in packed:
        shown = shown[:kept] + rest if kind == "p" else shown
        assert shown in texts
    assert (shown, packed[-1][1]) == (texts[-1], "e")
    assert sum(len(rest) for *_, rest in packed) < 8000


def test_the_slowest_turn_and_the_cut_off_are_listed_before_the_room_runs_out():
    report = report_of({"a": Planted(0.3, cuts=[5])}, turns(12))
    first = [row["id"] for row in payload(report.to_html(audio=False))["rows"][:3]]
    assert {"c5", "c11"} < set(first)
