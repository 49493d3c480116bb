"""The timeline of speakers on a conversation's page, in a real browser."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import earmark
from earmark.systems import Reply, Segment
from tests.support import read_jsonl
from tests.support.browser import played_from
from tests.support.runs import Counting


def lanes(card):
    return card.locator(".who").all_inner_texts()


def test_it_shows_each_side_and_plays_from_where_they_differ(visit, shared):
    folder = shared / "data/harper-valley"
    call = max(read_jsonl(folder / "calls.jsonl"), key=lambda row: row["duration"])
    call["audio"] = str(folder / call["audio"])
    wrong = next(t for t in call["turns"] if t["start"] > 61 and t["end"] - t["start"] > 1)
    names = {"agent": "<b>A", "caller": "constructor"}

    def segment(turn):
        mine = (turn["role"] == "agent") != (turn is wrong)
        return Segment(
            turn["text"], turn["start"], turn["end"], names["agent" if mine else "caller"]
        )

    system = Counting(answer=Reply(call["text"], segments=tuple(map(segment, call["turns"]))))
    with ThreadPoolExecutor(1) as thread:  # Playwright keeps an event loop in this one.
        report = thread.submit(earmark.run, [call], {"acme": system}, task="conversation").result()
    page = visit(report.to_html(), "#samples")
    first, second = page.locator("article").all()[:2]
    assert set(lanes(first)) == {
        "agent",
        "caller",
        "<b>A (matches agent)",
        "constructor (matches caller)",
        "",
    }
    assert "differs" in lanes(second)
    assert (first.locator(".misplaced").count(), second.locator(".misplaced").count()) == (0, 1)

    page.wait_for_function("() => document.querySelector('audio').readyState > 0")
    page.keyboard.press("n")
    assert page.inner_text("article:focus h3").endswith("part 2 of 2")
    page.keyboard.press("p")
    assert -1.01 <= played_from(page) - wrong["start"] <= 0
    page.locator(".overview .track").first.click(position={"x": 2, "y": 4})
    assert page.inner_text("article:focus h3").endswith("part 1 of 2")
    page.select_option("#show", "wrong")
    assert page.locator("article").count() == 1
    page.fill("#search", max(wrong["text"].split(), key=len))
    assert page.locator("mark").count() >= 2


def test_sides_without_times_are_placed_by_their_words_and_lose_none(visit):
    turns = [
        {"speaker": "ann" if n % 2 else "bob", "text": " ".join(f"w{n}x{k}" for k in range(20))}
        for n in range(20)
    ]
    reply = "\n".join(f"Speaker {n % 2}: {turn['text']}" for n, turn in enumerate(turns))
    rows = [{"id": "m", "turns": turns, "llm": reply, "down": None}]
    html = earmark.score(rows, ["llm", "down"], task="conversation").to_html()
    (row,) = json.loads(re.search(r'type="application/json">(.*?)</script>', html, re.S)[1])["rows"]
    said = [turn["text"] for turn in turns]
    assert [turn[3] for turn in row["timeline"]] == said
    assert [turn[3].replace(" ", "") for turn in row["answers"][0]["turns"]] == [
        text.replace(" ", "") for text in said
    ]
    page = visit(html, "#samples")
    assert "Speaker 1 (matches ann)" in lanes(page.locator("article").first)
    assert (page.locator(".play").count(), page.locator("article .stretch").count()) == (0, 0)
    assert "down: no figure, error" in page.inner_text(".totals")


def test_wrong_words_wrong_speakers_and_unscored_time_are_shown(visit):
    Path("said.stm").write_text(
        "m 1 ann 0 4 shall we start the meeting\nm 1 bo 5 9 yes go ahead please\n"
        "m 1 ann 10 12 thank you all"
    )
    Path("a.stm").write_text(
        "m 1 1 0 4 shall we stop the meeting\nm 1 2 5 12 yes go ahead please thank you all"
    )
    Path("m.uem").write_text("m 1 0 11")
    settings = {"uem": "m.uem"}
    report = earmark.score(
        "said.stm", ["a.stm", "said.stm"], task="conversation", settings=settings
    )
    page = visit(report.to_html(), "#samples&show=disagree")
    assert page.locator("article ins").all_inner_texts() == ["stop"]
    assert page.locator("article .misplaced").all_inner_texts() == ["thank you all"]
    assert lanes(page.locator("article"))[0] == "not scored"
