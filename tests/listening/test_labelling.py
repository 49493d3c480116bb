"""The labelling page in a real browser, and its server's guards."""

import io
import json
import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect
from sklearn.metrics import cohen_kappa_score

from earmark import judge_pairs
from earmark.api.label import label, summary
from earmark.audio.analysis.pitch import pitch
from earmark.audio.clip import Waveform
from earmark.cli import main
from earmark.data.sampling import take
from earmark.errors import InputError
from earmark.judge.fusion import LABELS, QUESTIONS, swapped
from earmark.judge.pairing import load_pairs
from earmark.judge.pairs import as_row, read_pairs
from tests.support import read_jsonl, write_jsonl
from tests.support.judging import Scripted, models, prefers_higher, tone_pairs, write_tone
from tests.support.serving import request, running


def serving(data="pairs.jsonl", rater="one", **options):
    return running(label(data, rater=rater, **options))


def keys(server):
    return [pair["key"] for pair in json.loads(request(server, "/state").body)["pairs"]]


def a_is_bright(server, key):
    """Listens, as a rater would."""
    samples, rate = soundfile.read(io.BytesIO(request(server, f"/audio/{key}/a").body), dtype="f4")
    return np.nanmedian(pitch(Waveform(samples, rate))) > 250


def rate_all(page, server, count):
    """Prefers the bright reply on every question, from the pair that the page is on."""
    for key in keys(server)[-count:]:
        page.keyboard.type(("1" if a_is_bright(server, key) else "2") * 4 + "\n")
    expect(page.locator("#safe")).to_contain_text("Every label is saved")


def two_assistants(count):
    write_jsonl("prompts.jsonl", [{"id": str(n), "text": f"Take {n}."} for n in range(count)])
    tone_pairs(count)


def test_a_browser_labels_by_keyboard_loses_nothing_on_reload_and_judge_reads_it(page):
    rows = tone_pairs(5, prompt_text=lambda n: f"<img src=x onerror=alert({n})> & cheer me up")
    rows[0]["prompt"] = write_tone("prompt.wav", 180)
    write_jsonl("pairs.jsonl", rows)
    with serving() as server:
        page.goto(server.url)
        for place, key in enumerate(keys(server)):
            expect(page.locator("#title")).to_contain_text(f"Pair {place + 1}")
            expect(page.locator("#b time")).to_have_text("0.2 s")
            expect(page.locator("#overall button").first).to_be_disabled()
            assert page.locator("img").count() == 0
            bright = "1" if a_is_bright(server, key) else "2"
            page.keyboard.type("43")
            if place == 2:
                expect(page.locator("[aria-pressed=true]")).to_have_count(2)
                page.reload()
                expect(page.locator("#title")).to_contain_text("Pair 3")
                expect(page.locator("[aria-pressed=true]")).to_contain_text(["bad", "good"])
            page.keyboard.press("ArrowUp")
            page.keyboard.press("ArrowUp")
            page.keyboard.type(f"3{bright}{bright}\n")
        expect(page.locator("#ending")).to_contain_text("every pair")
        expect(page.locator("#safe")).to_contain_text("Every label is saved")

    assert {row["heard_first"] for row in read_jsonl("labels.jsonl")} == {"first", "second"}
    (result,) = judge_pairs("labels.jsonl", {"j": Scripted(prefers_higher)}, **models()).results
    assert result["scored"] == 5
    for name in ("accuracy", "accuracy_content", "accuracy_paralinguistics"):
        assert result["metrics"][name]["value"] == 1


@pytest.mark.parametrize("limit", [None, 3])
def test_replies_in_the_other_order_are_the_same_pairs(page, limit):
    two_assistants(8)
    count = limit or 8
    with serving("prompts.jsonl", replies=["dull", "bright"], limit=limit) as server:
        page.goto(server.url)
        expect(page.locator("#count")).to_have_text(f"0 of {count} labelled")
        rate_all(page, server, count)
    with serving("prompts.jsonl", replies=["bright", "dull"], limit=limit) as server:
        page.goto(server.url)
        expect(page.locator("#count")).to_have_text(f"{count} of {count} labelled")
    with serving("prompts.jsonl", "two", replies=["bright", "dull"], limit=limit) as server:
        page.goto(server.url)
        expect(page.locator("#count")).to_have_text(f"0 of {count} labelled")
        rate_all(page, server, count)
        expect(page.locator("tbody tr").last).to_contain_text(f"one and two{count}100%")
    assert len(read_pairs("labels.jsonl").samples) == count


def first_release_rows(order, rater, bright_wins, **options):
    """Rows as the first release wrote them: in the order of `--replies`, whatever the file held."""
    pairs = take(load_pairs("prompts.jsonl", order).samples, options.get("limit"), 42)
    answer = "1" if (order[0] == "bright") == bright_wins else "2"
    return [as_row(p, Path()) | {"rater": rater} | dict.fromkeys(QUESTIONS, answer) for p in pairs]


def test_a_file_that_holds_pairs_in_both_orders_counts_each_once(capsys):
    two_assistants(4)
    one, other = ["dull", "bright"], ["bright", "dull"]
    rows = first_release_rows(one, "one", False) + first_release_rows(other, "one", True)
    write_jsonl("labels.jsonl", rows + first_release_rows(other, "two", True))
    pairs = read_pairs("labels.jsonl").samples
    assert [(p.fields["second_system"], p.fields["overall"]) for p in pairs] == [
        ("bright", ["2", "2"])
    ] * 4
    assert main(["label", "labels.jsonl", "--summary"]) == 0
    assert "4 pairs that one rater labelled in both orders" in capsys.readouterr().err

    with serving("prompts.jsonl", replies=other) as server:
        bright = {key: "1" if a_is_bright(server, key) else "2" for key in keys(server)}
        assert {key: own["overall"] for key, own in server.sheet.labels().items()} == bright
        for key, side in bright.items():
            server.sheet.save(key, "overall", swapped(side))
    assert len(read_jsonl("labels.jsonl")) == 12
    for pair in read_pairs("labels.jsonl").samples:
        assert [own["overall"] for own in pair.fields["raters"].values()] == ["1", "2"]


def test_a_limit_draws_the_pairs_that_it_drew_in_the_first_release():
    two_assistants(12)
    write_jsonl("labels.jsonl", first_release_rows(["dull", "bright"], "one", True, limit=4))
    for order in (["dull", "bright"], ["bright", "dull"]):
        with label("prompts.jsonl", replies=order, rater="one", limit=4) as server:
            assert server.sheet.labels().keys() == server.sheet.items.keys()
    with pytest.raises(InputError, match="under the names 'dull' and 'bright'"):
        label("prompts.jsonl", replies=["new=bright", "old=dull"], rater="one")


def test_raters_with_files_of_their_own_get_the_same_pairs_in_any_order_of_replies():
    two_assistants(12)
    for order in (["dull", "bright"], ["bright", "dull"]):
        out = f"{order[0]}.jsonl"
        with serving("prompts.jsonl", order[0], replies=order, limit=4, out=out) as server:
            for key in keys(server):
                server.sheet.save(key, "overall", "1" if a_is_bright(server, key) else "2")
    write_jsonl("all.jsonl", read_jsonl("dull.jsonl") + read_jsonl("bright.jsonl"))
    assert [pair.fields["overall"] for pair in read_pairs("all.jsonl").samples] == [["2", "2"]] * 4


def test_a_pairs_file_with_its_columns_swapped_is_resumed():
    (row,) = tone_pairs(1, first_system=lambda _: None, second_system=lambda _: None)
    write_jsonl("pairs.jsonl", [row])
    for rater in ("one", "two"):
        with serving(rater=rater) as server:
            (key,) = keys(server)
            server.sheet.save(key, "overall", "1" if a_is_bright(server, key) else "2")
        write_jsonl("pairs.jsonl", [row | {"first": row["second"], "second": row["first"]}])
    with serving() as server:
        (key,) = keys(server)
        assert server.sheet.labels()[key]["overall"] == ("1" if a_is_bright(server, key) else "2")
    assert [pair.fields["overall"] for pair in read_pairs("labels.jsonl").samples] == [["1", "1"]]


def test_a_failed_save_stays_in_view_and_later_keys_keep_their_questions(page):
    write_jsonl("pairs.jsonl", tone_pairs(1))
    with serving() as server:
        page.goto(server.url)
        expect(page.locator("#content button").first).to_be_enabled()
        Path("labels.jsonl").mkdir()
        page.keyboard.type("3434\n")
        expect(page.get_by_role("alert")).to_contain_text("4 labels are not saved")
        expect(page.locator("#safe")).to_have_text(
            "Keep this page open until every label is saved."
        )
        page.keyboard.press("ArrowLeft")
        expect(page.locator("[aria-pressed=true]")).to_contain_text(["good", "bad"] * 2)
        expect(page.get_by_role("alert")).to_contain_text("4 labels are not saved")
        Path("labels.jsonl").rmdir()
        page.reload()
        expect(page.locator("#safe")).to_contain_text("Every label is saved")
        expect(page.get_by_role("alert")).to_be_hidden()
    (row,) = read_jsonl("labels.jsonl")
    assert [row[question] for question in QUESTIONS] == ["both_good", "both_bad"] * 2


def test_an_open_tab_goes_on_after_a_restart_and_rates_only_what_it_could_play(page):
    write_jsonl("pairs.jsonl", tone_pairs(2))
    with serving() as server:
        page.goto(server.url)
        expect(page.locator("#content button").first).to_be_enabled()
    page.keyboard.type("3333\n44")
    expect(page.get_by_role("alert")).to_contain_text("cannot be rated")
    expect(page.get_by_role("alert")).to_contain_text("4 labels are not saved")
    expect(page.locator("#content button").first).to_be_disabled()
    with serving() as again:
        assert again.url == server.url
        expect(page.get_by_role("alert")).to_be_hidden()
        expect(page.locator("[aria-pressed=true]")).to_have_count(0)
        rate_all(page, again, 1)
        with serving() as beside:
            assert beside.url != again.url
    assert [row["overall"] in "12" for row in read_jsonl("labels.jsonl")] == [False, True]


def test_a_pair_whose_clip_is_gone_cannot_be_rated_until_it_is_back(page):
    write_jsonl("pairs.jsonl", tone_pairs(1))
    with serving() as server:
        Path("dull").rename("away")
        page.goto(server.url)
        expect(page.get_by_role("alert")).to_contain_text("cannot be rated")
        page.keyboard.type("1111")
        Path("away").rename("dull")
        page.keyboard.type(" 3")
        expect(page.locator("#saved")).to_have_text("Saved")
    (row,) = read_jsonl("labels.jsonl")
    assert {q: row[q] for q in QUESTIONS if q in row} == {"content": "both_good"}


def test_nothing_that_the_page_is_sent_names_a_system_or_a_file():
    write_jsonl("pairs.jsonl", tone_pairs(2, id=lambda n: f"bright-against-dull-{n}"))
    with soundfile.SoundFile("bright/0.wav", "w", 16_000, 1, format="FLAC") as tagged:
        tagged.artist = "bright"
        tagged.write(np.zeros(3200))
    with serving() as server:
        clips = [f"/audio/{key}/{side}" for key in keys(server) for side in "ab"]
        request(server, f"/labels/{keys(server)[0]}", {"question": "overall", "label": "1"})
        Path("dull/1.wav").unlink()
        responses = [request(server, path) for path in ["/state", "/agreement", *clips]]
    assert sorted(response.status for response in responses) == [200] * 5 + [500]
    for response in responses:
        sent = str(response.headers).encode() + response.body
        assert not any(name in sent for name in (b"bright", b"dull", b".wav"))
    assert len({r.body[:44] for r in responses[2:] if r.status == 200}) == 1


def test_other_sites_and_other_files_are_refused():
    write_jsonl("pairs.jsonl", tone_pairs(1))
    good = {"question": "content", "label": "1"}
    with serving() as server:
        assert server.server_address[0] == "127.0.0.1"
        (key,) = keys(server)
        port = server.server_port
        for headers in (
            {"Host": f"other.example:{port}"},
            {"Origin": "http://other.example"},
            {"Origin": f"http://127.0.0.1:{port + 1}"},
            {"Origin": "null"},
            {"Sec_Fetch_Site": "cross-site"},
        ):
            assert request(server, f"/audio/{key}/a", **headers).status == 403
            assert request(server, f"/labels/{key}", good, **headers).status == 403
        assert request(server, f"/labels/{key}", good, Origin=None).status == 403
        for path in ("/pairs.jsonl", "/../pairs.jsonl", "/bright/0.wav", f"/audio/{key}/prompt"):
            assert request(server, path).status == 404
        for body in (good | {"label": "tie"}, good | {"question": "first"}, [], "x" * 2000):
            assert request(server, f"/labels/{key}", body).status == 400
        assert not Path("labels.jsonl").exists()
        assert request(server, f"/labels/{key}", good).status == 200


def test_the_order_is_random_and_a_restart_resumes_it():
    write_jsonl("pairs.jsonl", tone_pairs(12))

    def met(rater, **options):
        with label("pairs.jsonl", rater=rater, **options) as server:
            return server.sheet, [(i.sample.id, i.turned) for i in server.sheet.items.values()]

    sheet, order = met("one")
    assert [name for name, _ in order] != [f"p{n}" for n in range(12)]
    assert met("two")[1] != order != met("one", seed=1)[1]
    key = next(key for key, item in sheet.items.items() if item.turned)
    sheet.save(key, "content", "1")
    assert read_jsonl("labels.jsonl")[0]["content"] == "2"
    resumed, again = met("one")
    assert (again, resumed.labels()) == (order, {key: {"content": "1"}})
    assert met("two")[0].labels() == {}


def test_labels_are_never_put_over_another_file_or_kept_for_other_audio():
    write_jsonl("pairs.jsonl", tone_pairs(1))
    with pytest.raises(InputError, match="will not write over it"):
        label("pairs.jsonl", out="pairs.jsonl", rater="one")
    with label("pairs.jsonl", rater="one") as server:
        server.sheet.save(next(iter(server.sheet.items)), "content", "1")
    write_tone("bright/0.wav", 400)
    with pytest.raises(InputError, match="labels of other audio"):
        label("pairs.jsonl", rater="one")
    with pytest.raises(InputError, match=r"row 1.*audio has changed"):
        read_pairs("labels.jsonl")


def test_raters_at_work_together_lose_nothing_and_their_agreement_is_cohens_kappa(capsys):
    write_jsonl("pairs.jsonl", tone_pairs(12))
    random = np.random.default_rng(0)
    said = {rater: random.choice(LABELS[:3], 12).tolist() for rater in ("one", "two")}
    Path("out").mkdir()

    def work(rater):
        with label("pairs.jsonl", rater=rater, out="out/labels.jsonl") as server:
            for key, item in server.sheet.items.items():
                for question in QUESTIONS[2:]:
                    server.sheet.save(
                        key, question, item.seen(said[rater][int(item.sample.id[1:])])
                    )

    threads = [threading.Thread(target=work, args=(rater,)) for rater in said]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    agreement, ranking = summary("out/labels.jsonl")
    overall = dict(zip(agreement.columns, agreement.rows[-1], strict=True))
    assert overall["pairs"] == 12
    assert overall["agreement"] == pytest.approx(np.mean(np.equal(*said.values())))
    assert overall["kappa"] == pytest.approx(cohen_kappa_score(*said.values()))
    assert [row[1] for row in ranking.rows] == [12, 12]
    assert main(["label", "out/labels.jsonl", "--summary"]) == 0
    assert "one and two" in capsys.readouterr().out
