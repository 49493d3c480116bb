"""The report page, in a real browser with the network off."""

import base64
import json
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import earmark
from earmark.audio.files import BytesClip
from earmark.cli import main
from earmark.cli.demo import CLIPS
from earmark.systems import Reply, System
from tests.support import read_jsonl, write_jsonl
from tests.support.browser import played_from

HOSTILE = '</script><img src=x onerror="window.broken=1"><!-- & </svg> {{ 7*7 }}'


class Ears(System):
    """Keeps what it heard, and says the same of everything."""

    local = True

    def __init__(self, text):
        self.text, self.heard = text, []

    def identity(self):
        return {"provider": "ears", "model": self.text}

    async def reply(self, request):
        self.heard.append(request.clips[0].load())
        return Reply(self.text)


def run(*args, **options):
    # Playwright keeps an event loop in this thread, which a command would not meet.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(earmark.run, *args, **options).result()


def payload(html):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', html, re.S)[1])


def ids(page):
    return page.locator("article h3").all_inner_texts()


def small_report():
    rows = [
        {"id": "fine", "text": "good morning", "a": "good morning", "b": "good morning"},
        {"id": "split", "text": "close the gate", "a": "close the gate", "b": "clothes a gate now"},
        {"id": "awful", "text": "one card was lost", "a": "", "b": "won cart is last"},
        {"id": "arabic", "language": "ar", "text": "الجو جميل", "a": "الجو جميل", "b": "الجو"},
    ]
    return earmark.score(rows, ["a", "b"])


def test_it_opens_with_the_verdict_and_ends_with_the_command(visit, shared):
    file = shared / "data/transcripts/librispeech-systems/test-other.jsonl"
    page = visit(earmark.score(file, ["rnnt_baseline", "deep_biasing"], limit=300).to_html())
    assert page.inner_text("h1").startswith("deep_biasing is better than rnnt_baseline")
    assert page.locator(".ranking tbody th").all_inner_texts() == ["deep_biasing", "rnnt_baseline"]
    assert "--output deep_biasing --limit 300" in page.inner_text("#repeat")
    assert "normalizer:standard" in page.inner_text("#repeat")


def test_samples_can_be_searched_filtered_and_sorted(visit):
    page = visit(small_report().to_html())
    assert ids(page)[0] == "awful"
    page.select_option("#sort", "spread")
    assert ids(page) == ["awful", "split", "arabic", "fine"]
    page.select_option("#sort", "id")
    assert ids(page) == ["arabic", "awful", "fine", "split"]
    page.select_option("#show", "wrong")
    assert "fine" not in ids(page)
    page.select_option("#system", "a")
    assert ids(page) == ["awful"]
    page.select_option("#system", "")
    page.select_option("#outcome", "empty")
    assert ids(page) == ["awful"]
    page.select_option("#outcome", "")
    page.fill("#search", "CLOTHES")
    assert ids(page) == ["split"]
    assert page.locator("article del").all_inner_texts() == ["close the"]
    assert page.locator("article ins").all_inner_texts() == ["clothes a", "now"]


def test_on_a_phone_the_figures_of_long_named_systems_are_in_view(visit):
    names = ["column:machine_transcript", "assemblyai:assemblyai-stt-3-7"]
    rows = [{"text": "pay 5 now", names[0]: "pay 5", names[1]: "pay 9 now"} for _ in range(8)]
    page = visit(earmark.score(rows, names).to_html())
    page.set_viewport_size({"width": 390, "height": 700})
    for title in ("Ranking", "More metrics"):
        table = page.get_by_role("region", name=title)
        assert table.evaluate("box => box.scrollWidth <= box.clientWidth")


def test_it_works_by_keyboard_in_the_dark_on_a_phone_and_right_to_left(visit):
    page = visit(small_report().to_html())
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.keyboard.press("j")
    page.keyboard.press("j")
    assert page.inner_text("article:focus h3") == ids(page)[1]
    page.keyboard.press("/")
    page.keyboard.type("arabic")
    directions = page.eval_on_selector_all(
        ".text", "all => all.map(e => getComputedStyle(e).direction)"
    )
    assert set(directions) == {"rtl"}

    def paper():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = paper()
    page.click("#theme")
    assert paper() != light
    if page.context.browser.browser_type.name == "chromium":  # Firefox cannot be told to be dark.
        page.reload()
        page.emulate_media(color_scheme="dark")
        assert paper() != light
        page.click("#theme")
        assert paper() == light


@pytest.mark.parametrize("task", ["transcribe", "classify"])
def test_markup_in_any_text_shows_as_text(visit, task):
    truth = {"text": HOSTILE} if task == "transcribe" else {"label": HOSTILE}
    rows = [
        {"id": f"{n}{HOSTILE}", **truth, "speaker": HOSTILE, f"x{HOSTILE}": HOSTILE, "y": "no"}
        for n in range(3)
    ]
    rows.append({**rows[0], "id": "other", **dict.fromkeys(truth, "no")})
    page = visit(earmark.score(rows, [f"x{HOSTILE}", "y"], task=task, by="speaker").to_html())
    assert HOSTILE in page.inner_text("article")
    assert f"x{HOSTILE}" in page.inner_text(".ranking")
    assert page.locator("img").count() == 0
    assert page.evaluate("window.broken") is None


def test_the_audio_plays(visit):
    report = run(CLIPS / "manifest.jsonl", {"a": Ears("hello"), "b": Ears("hi")}, limit=2, snr=[5])
    page = visit(report.to_html())
    assert page.locator("figure svg", has_text="as the noise grows").count() == 1
    page.select_option("#condition", "snr5")
    page.locator("article").first.focus()
    page.keyboard.press("p")
    page.wait_for_function("() => document.querySelector('audio').currentTime > 0.1")
    assert page.locator("audio").count() == 2


def test_the_audio_is_what_the_system_heard_noise_included():
    ears = Ears("hello")
    report = run(CLIPS / "manifest.jsonl", {"a": ears}, limit=1, snr=[0])
    data = payload(report.to_html())
    clean, noisy = sorted(ears.heard, key=lambda waveform: waveform.samples.std())

    def likeness(condition, waveform):
        (row,) = (row for row in data["rows"] if row["condition"] == condition)
        played = BytesClip(base64.b64decode(data["audio"][row["audio"][0]]), "page").load()
        size = min(len(played.samples), len(waveform.samples))
        return np.corrcoef(played.samples[:size], waveform.samples[:size])[0, 1]

    assert likeness("snr0", noisy) > 0.9 > likeness("snr0", clean)
    assert likeness("clean", clean) > 0.9 > likeness("clean", noisy)


def test_a_reopened_run_finds_its_audio_and_leaves_out_what_has_changed():
    shutil.copytree(CLIPS, "calls")
    write_jsonl("calls/two.jsonl", read_jsonl("calls/manifest.jsonl")[:2])
    run("calls/two.jsonl", {"a": Ears("hello")})
    assert len(payload(earmark.reopen().to_html())["audio"]) == 2
    shutil.copy("calls/call-09.opus", "calls/call-01.opus")
    html = earmark.reopen().to_html()
    assert [row["id"] for row in payload(html)["rows"] if "audio" in row] == ["call-02"]
    assert "moved or changed since the run" in html
    assert main(["report", "--html", "private.html", "--no-audio"]) == 0
    assert payload(Path("private.html").read_text(encoding="utf-8"))["audio"] == []


def test_ten_thousand_samples_of_five_systems_fit_in_a_mail(visit, shared):
    folder = shared / "data/transcripts/librispeech-systems"
    real = read_jsonl(folder / "test-other.jsonl") + read_jsonl(folder / "test-clean.jsonl")
    pick = random.Random(0).choice
    columns = ["rnnt_baseline", "rnnt_nnlm", "deep_biasing"]
    rows = [
        {"id": f"clip-{n}", "text": row["text"], **{name: row[pick(columns)] for name in "abcde"}}
        for n, row in enumerate((real * 2)[:10_000])
    ]
    html = earmark.score(rows, list("abcde")).to_html()
    from earmark.report.page.players import AUDIO_BUDGET

    assert len(html.encode()) + AUDIO_BUDGET < 25_000_000
    page = visit(html)
    assert page.inner_text("#count") == "10,000 of 10,000 shown."
    assert len(ids(page)) == 25
    page.fill("#search", "clip-9999")
    assert ids(page) == ["clip-9999"]


def test_a_suite_opens_with_a_verdict_for_each_part(visit):
    Path("two.toml").write_text(
        f"summary = 'Two parts.'\n[sources.calls]\npath = '{CLIPS / 'manifest.jsonl'}'\n"
        + "".join(f"[parts.{n}]\ntask = 'transcribe'\nsources = ['calls']\n" for n in ("a", "b"))
    )
    page = visit(run("two.toml", {"ears": Ears("hello")}, limit=2).to_html(audio=False))
    assert page.locator("#verdict dt").all_inner_texts() == ["a", "b"]
    assert all(text.startswith("ears scores WER") for text in page.locator("dd").all_inner_texts())
    page.select_option("#part", "b")
    assert page.inner_text("#count") == "2 of 4 shown."


@cache
def librispeech(shared):
    file = shared / "data/transcripts/librispeech-systems/test-other.jsonl"
    return earmark.score(file, ["rnnt_baseline", "rnnt_nnlm", "deep_biasing"]).to_html()


@cache
def earnings(shared):
    rows = read_jsonl(shared / "data/transcripts/earnings21/eval10.jsonl")
    call = [row for row in rows if str(row["id"]) == "4359971"]
    return earmark.score(call, ["amazon", "google", "microsoft", "speechmatics", "rev_kaldi"])


def count(page):
    return int(page.inner_text("#count").split()[0].replace(",", ""))


def test_disagreement_is_of_words_and_every_suspect_is_listed(visit, shared):
    page = visit(librispeech(shared), "#samples&show=disagree")
    assert count(page) == 1526
    page.select_option("#show", "suspect")
    assert count(page) >= 367
    assert "These are the first 10 of" in page.inner_text("#part-1")


def test_two_different_wrong_labels_disagree(visit):
    rows = [
        {"id": "apart", "label": "cat", "a": "dog", "b": "cow"},
        {"id": "alike", "label": "cow", "a": "dog", "b": "It is a dog."},
        {"id": "right", "label": "dog", "a": "dog", "b": "dog"},
    ]
    page = visit(earmark.score(rows, ["a", "b"], task="classify").to_html())
    page.select_option("#show", "disagree")
    assert ids(page) == ["apart"]


def test_a_cap_on_suspects_is_stated():
    rows = [{"text": f"room {n}", "a": "hall", "b": "hall"} for n in range(1001)]
    assert "stopped at its cap with 1,000 found" in earmark.score(rows, ["a", "b"]).to_html()


def test_search_finds_and_marks_what_the_diffs_show(visit):
    rows = [
        {"id": "pay", "text": "Pay twenty-five dollars now.", "a": "Pay $25 soon.", "b": "zebra"},
        {"id": "other", "text": "good morning", "a": "good morning", "b": "good morning"},
    ]
    page = visit(earmark.score(rows, ["a", "b"]).to_html())
    for query in ("25 dollars now", "dollars soon", "now soon"):
        page.fill("#search", query)
        assert ids(page) == ["pay"]
        assert (
            "".join(
                page.locator(".answers > div").first.locator("mark").all_text_contents()
            ).split()
            == query.split()
        )
    page.fill("#search", "zebra")
    assert ids(page) == ["pay"]
    page.select_option("#system", "a")
    assert ids(page) == []
    page.fill("#search", "(")
    assert ids(page) == []


def test_after_a_search_j_goes_to_the_first_hit(visit):
    page = visit(small_report().to_html())
    page.keyboard.press("/")
    page.keyboard.type("gate")
    page.keyboard.press("Enter")
    page.keyboard.press("j")
    assert (page.input_value("#search"), page.inner_text("article:focus h3")) == ("gate", "split")


def test_the_headline_is_the_whole_verdict_whatever_the_names(visit):
    rows = [{"text": "a b c", "globex: v2": "a b c", "acme": "a b"} for _ in range(20)]
    report = earmark.score(rows, ["globex: v2", "acme"])
    assert visit(report.to_html()).inner_text("h1") == report.verdict.split("\n")[0]


def test_the_first_screen_has_what_a_manager_needs(visit):
    options = {"title": "Support line", "volume": 1000, "prices": {"a": 0.5, "b": 2}, "limit": 12}
    systems = {"a": Ears("hello"), "b": Ears("hi")}
    report = run(CLIPS / "manifest.jsonl", systems, maximum={"cost_per_hour": 1}, **options)
    page = visit(report.to_html(audio=False))
    page.set_viewport_size({"width": 1280, "height": 720})
    assert (page.title(), page.inner_text("#title")) == ("earmark: Support line", "Support line")
    assert re.match(r"\d+ \w+ 20\d\d\W+0\.0\d+ hours of audio", page.inner_text("#facts"))
    assert page.inner_text("h1").startswith(
        "Ship a: the only one within your limits, at about $500"
    )
    assert "WER is the word error rate" in page.inner_text("#glossary")
    box = page.locator("#decision").bounding_box()
    assert box["y"] + box["height"] < 720


def back(page):
    before = page.evaluate("location.hash")
    page.evaluate("history.back()")
    page.wait_for_function("before => location.hash !== before", arg=before)


def test_a_view_survives_a_reload_and_back_and_can_be_linked(visit):
    html = small_report().to_html()
    page = visit(html)
    page.select_option("#system", "b")
    page.locator("#search").press_sequentially("the gate")
    assert ids(page) == ["split"]
    page.reload()
    assert (ids(page), page.input_value("#system")) == (["split"], "b")
    page.click("nav a:text('Method')")
    assert ids(page) == ["split"]
    back(page)
    back(page)
    assert (len(ids(page)), page.input_value("#search"), page.input_value("#system")) == (
        4,
        "",
        "b",
    )
    back(page)
    assert page.input_value("#system") == ""
    link = page.get_attribute("article h3 a >> nth=2", "href")
    assert visit(html, link).inner_text("article:focus h3") == ids(page)[2]
    assert "which is not among them" in visit(html, "#samples&sample=x&show=y").inner_text("#count")


def test_a_link_reaches_a_sample_far_down_the_list(visit, shared):
    page = visit(librispeech(shared), "#samples&sort=id&sample=8461-281231-0038")
    assert page.inner_text("article:focus h3") == "8461-281231-0038"
    assert len(ids(page)) <= 25
    assert page.is_visible("#earlier")


def test_no_table_is_clipped_at_any_width(visit):
    names = [f"a-vendor-with-a-long-name:model-{n}" for n in range(7)]
    labels = [f"a long label {letter}" for letter in "abcdefghijklmnopqrstuvwx"]
    rows = [
        {"label": label, "site": n % 2, **{s: labels[(n * k) % 24] for k, s in enumerate(names, 1)}}
        for n, label in enumerate(labels * 2)
    ]
    page = visit(earmark.score(rows, names, task="classify", by="site", volume=1).to_html())
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    whole = """() => [document.documentElement, ...document.querySelectorAll('.scroll')].every(
        e => e.scrollWidth <= e.clientWidth
            && (!e.className || e.scrollHeight <= e.clientHeight))"""
    for width in (320, 390, 768, 1100, 1920):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(whole)


def test_a_long_recording_is_shown_turn_by_turn_with_every_error(visit, shared):
    report = earnings(shared)
    page = visit(report.to_html(), "#samples")
    page.set_viewport_size({"width": 1440, "height": 900})
    assert ids(page)[0].startswith("4359971, turn 1 of ")
    tops = (
        page.locator("article")
        .first.locator(".answers > div")
        .evaluate_all("all => all.map(e => e.offsetTop)")
    )
    assert tops == tops[:1] * 5
    assert page.locator("#list").bounding_box()["height"] < 12_000
    errors = page.evaluate(
        """() => itemsOf(JSON.parse(byId('data').textContent).rows[0])
            .reduce((sum, item) => sum + item.answers[0].edits.length, 0)"""
    )
    assert errors == report.results[0]["metrics"]["wer"]["errors"]


def test_n_goes_to_the_next_error_on_a_number_and_a_wrong_span_is_suspect(visit, shared):
    report = earnings(shared)
    doubted = [(s["reference"], s["agreed"]) for s in report.to_dict()["suspects"]]
    assert ("201", "2019") in doubted[:5]
    page = visit(report.to_html(), "#samples&show=suspect&search=quarter%20of%20201")
    assert "201" in page.locator(".doubted").all_inner_texts()

    page = visit(report.to_html(), "#samples&show=key&system=google")
    seen = []
    for key in "nnnN":
        page.keyboard.press(key)
        seen.append(
            (page.inner_text("article:focus h3"), page.get_attribute(".current", "data-place"))
        )
        assert page.locator(".current .key").count() or page.locator("ins.current").count()
    assert len(set(seen)) == 3
    assert seen[3] == seen[1]


def test_a_long_recording_plays_from_the_turn_in_view(visit, shared):
    calls = read_jsonl(shared / "data/harper-valley/calls.jsonl")
    call = max(calls, key=lambda row: len(row["text"]))
    call["audio"] = str(shared / "data/harper-valley" / call["audio"])
    report = run([call], {"a": Ears(call["text"])})
    turns = payload(report.to_html())["rows"][0]["turns"]
    starts = [turn["start"] for turn in call["turns"]]
    late = next(n for n, turn in enumerate(turns) if turn["time"][0] > 30)
    assert min(abs(turns[late]["time"][0] - start) for start in starts) < 1
    assert len({turn["speaker"] for turn in turns}) == 2

    for html in (report.to_html(), report.to_html(audio=False)):
        page = visit(html, f"#samples&sample={call['id']}&turn={late + 1}")
        if page.locator("input[type=file]").count():
            page.set_input_files("input[type=file]", call["audio"])
            page.locator("article", has_text=f"turn {late + 1} of").focus()
        page.wait_for_function("() => document.querySelector('audio').readyState > 0")
        page.keyboard.press("p")
        assert -1.01 <= played_from(page) - turns[late]["time"][0] <= 0


def test_search_finds_a_long_reference_as_it_was_written(visit, shared):
    page = visit(earnings(shared).to_html())
    for query in ("COVID-19", "€949 million"):
        page.fill("#search", query)
        assert page.locator("mark").first.inner_text() == query


def test_a_matrix_that_does_not_fit_gives_way_to_its_commonest_confusions(visit):
    labels = [f"intent {a}{b}" for a in "xyz" for b in "bcdfg"]
    rows = [{"label": label, "a": labels[n // 2 * 2]} for n, label in enumerate(labels)]
    page = visit(earmark.score(rows, "a", task="classify").to_html())
    assert (page.is_visible(".matrix"), page.is_visible(".stand-in")) == (True, False)
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_selector(".stand-in")
    assert (page.is_visible(".matrix"), page.locator(".stand-in tbody tr").count()) == (False, 7)


def test_a_rescored_page_has_no_note_on_tags_that_are_gone(visit):
    rows = [{"text": "[noise] good morning", "a": "good morning"}]
    assert "[noise]" in visit(earmark.score(rows, "a", store=".earmark").to_html()).inner_text(
        "#verdict"
    )
    rescored = earmark.reopen(replacements={"[noise]": ""})
    assert "The references hold" not in visit(rescored.to_html()).inner_text("#verdict")
