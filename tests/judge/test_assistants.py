"""`earmark judge --assistant`: replies that earmark makes, and the assistants' own figures."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import earmark
from earmark.audio.clip import Waveform
from earmark.audio.codecs.encode import encode
from earmark.cli import main
from earmark.errors import InputError
from earmark.judge.pairing import load_pairs
from earmark.systems import CallError, Reply, System, Usage
from tests.support import write_jsonl
from tests.support.browser import chromium
from tests.support.judging import (
    Scripted,
    models,
    prefers_higher,
    shown,
    tone,
    verdict,
    write_tone,
)
from tests.test_contract import SCHEMA, closed


class Hummer(System):
    """Answers prompt n with a tone near `hertz`, unless `faults` has something else for n."""

    reads = speaks = True

    def __init__(self, hertz, price=0.0, first_sound=None, silence=0.0, faults=None):
        self.hertz, self.price, self.first_sound, self.silence = hertz, price, first_sound, silence
        self.faults, self.asked = faults or {}, []

    def identity(self):
        return {"provider": "hummer", "hertz": self.hertz}

    def cost(self, usage):
        return self.price

    async def reply(self, request):
        self.asked.append(request)
        n = int(request.messages[0].text.split()[-1]) if not request.clips else len(self.asked)
        if isinstance(fault := self.faults.get(n), Exception):
            raise fault
        samples = np.pad(tone(self.hertz + n, 0.2, 8000).samples, (round(self.silence * 8000), 0))
        audio = encode(Waveform(samples, 8000), "wav")
        timing = {"latency": 5.0, "first_sound": self.first_sound}
        return fault or Reply("Hum.", usage=Usage(output_tokens=1), audio=audio, **timing)


def prompts(count=8, **columns):
    rows = [{"id": f"p{n}", "text": f"Prompt {n}"} for n in range(count)]
    rows = [row | {name: value(n) for name, value in columns.items()} for n, row in enumerate(rows)]
    return write_jsonl("prompts.jsonl", rows)


def run(assistants, judge=None, **options):
    judges = judge if isinstance(judge, dict) else {"j": judge or Scripted(prefers_higher)}
    options = models() | options | ({"assistants": assistants} if assistants else {})
    return earmark.judge_pairs("prompts.jsonl", judges, **options)


def figures(report, metric="win_rate"):
    results = report.assistants["results"]
    return {r["system"]: r["metrics"][metric]["value"] for r in results if not r["slice"]}


def result(report, name):
    return next(r for r in report.assistants["results"] if r["system"] == name)


def winners(report, metric):
    tests = (t for t in report.assistants["comparisons"] if t["metric"] == metric and t["better"])
    return sorted((t[t["better"]], t["b" if t["better"] == "a" else "a"]) for t in tests)


def test_made_and_given_replies_are_ranked_priced_and_timed_and_a_rerun_makes_no_call():
    prompts()
    for n in range(8):
        write_tone(f"middle/p{n}.wav", 200 + n)
    assistants = {"high": Hummer(300, 0.02), "low": Hummer(100, 0.01, 0.5, silence=0.3)}
    report = run(assistants, Scripted(prefers_higher, price=0.001), replies=["middle"])

    jsonschema.validate(report.to_dict(), closed(SCHEMA))
    assert figures(report) == {"high": 1, "middle": 0.5, "low": 0}
    assert figures(report, "win_rate_paralinguistics") == figures(report)
    assert set(figures(report, "win_rate_content").values()) == {0.5}
    assert winners(report, "win_rate") == [("high", "low"), ("high", "middle"), ("middle", "low")]
    assert [result(report, name)["rank"] for name in ("high", "middle", "low")] == [1, 2, 3]
    waits = {"high": 5, "middle": None, "low": 0.8}
    assert figures(report, "first_sound_p50") == pytest.approx(waits)
    assert result(report, "high")["cost"]["total"] == pytest.approx(0.16)
    assert winners(report, "cost_per_sample") == [("low", "high")]
    assert "low is really the quickest to start speaking: a median of 0.80 s" in report.verdict
    assert report.verdict.startswith("Overall, high is the best of the 3")
    assert str(report).startswith("assistants: 8 prompts, judged by trace(j)\n")
    assert {row["system"] for row in report.rows()} == {"trace(j)", *waits}

    (judge,) = report.results
    assert (judge["samples"], judge["cost"]["per_sample"]) == (24, pytest.approx(0.002))
    made = [item for item in report.items() if item["task"] == "speak"]
    assert (len(made), made[-1]["cost"], made[-1]["first_sound"]) == (16, 0.01, 0.5)
    again = run(assistants, Scripted(prefers_higher, price=0.001), replies=["middle"])
    assert again.calls["made"] == 0
    assert again.assistants == report.assistants
    assert earmark.reopen(missing="skip").assistants == report.assistants


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (Reply("Only words."), "empty"),
        (Reply("", audio=encode(tone(100, level=0), "wav")), "empty"),
        (Reply("", audio=encode(tone(100, seconds=0), "wav")), "empty"),
        (Reply("", audio=b"this is no audio"), "unparsed"),
        (Reply("", finish="blocked"), "refusal"),
    ],
    ids=["no audio", "silence", "no samples", "junk", "blocked"],
)
def test_a_reply_without_sound_loses_and_no_judge_is_asked(reply, outcome):
    prompts(4)
    judge = Scripted(prefers_higher)
    high, low = Hummer(300, faults=dict.fromkeys((0, 1), reply)), Hummer(100, faults={0: reply})
    report = run({"high": high, "low": low}, judge)
    assert report.complete
    assert len(judge.asked) == 4
    assert result(report, "high")["outcomes"] == {"ok": 2, outcome: 2}
    assert figures(report) == {"high": 2.5 / 4, "low": 1.5 / 4}
    assert figures(report, "win_rate_content") == {"high": 1.5 / 4, "low": 2.5 / 4}
    assert figures(report, "acceptable") == {"high": 2 / 4, "low": 0}
    assert "high wins 50% of the verdicts and low 25%" in report.results[0]["findings"][0]
    assert "high made no sound for 2 of 4 prompts" in report.verdict


def test_the_verdict_warns_when_silence_decides_pairs_and_the_judge_does_not():
    prompts(2)
    assistants = {"high": Hummer(300, faults={0: Reply("")}), "low": Hummer(100)}
    assert "weigh more" in run(assistants, Scripted(lambda _: "Hm.", "vague")).verdict
    assert "weigh more" not in run(assistants).verdict


def test_a_failed_call_is_left_out_or_lost_as_asked_and_is_made_on_the_next_run():
    prompts(4)
    report = run({"high": Hummer(300, faults={1: CallError("no luck")}), "low": Hummer(100)})
    assert not report.complete
    assert "high has no answer for 1 sample (p1): no luck" in str(report)
    assert (figures(report)["high"], result(report, "high")["coverage"]) == (1, 0.75)
    assert figures(earmark.reopen(missing="worst")) == {"high": 0.75, "low": 0.25}
    high, low = Hummer(300), Hummer(100)
    assert run({"high": high, "low": low}).complete
    assert (len(high.asked), len(low.asked)) == (1, 0)


@pytest.mark.parametrize(
    ("fault", "start"),
    [(Reply(""), "Overall, low is better than high"), (CallError("down"), "No verdict")],
)
def test_a_run_with_no_pair_to_judge_is_still_reported(fault, start):
    prompts()
    report = run({"high": Hummer(300, faults=dict.fromkeys(range(8), fault)), "low": Hummer(100)})
    assert (report.results, report.assistants["judge"]) == ([], None)
    for opened in (report, earmark.reopen(), earmark.reopen(missing="skip")):
        assert opened.verdict.startswith(start)
        assert start in opened.to_html()
        assert "first sound" in opened.to_markdown()


def test_one_budget_covers_the_replies_and_the_judge_and_a_dry_run_counts_both():
    prompts(4)
    assistants, judge = (
        {"a": Hummer(300, 1), "b": Hummer(100, 1)},
        Scripted(prefers_higher, price=1),
    )
    spenders = [*assistants.values(), judge]
    plan = run(assistants, judge, dry_run=True).to_dict()
    assert sum(row["cost"] for row in plan["plan"]) == 16
    assert not any(system.asked for system in spenders)
    assert not Path(".earmark").exists()

    made = 0
    for budget, spent, complete in ((3, 3, False), (8, 11, False), (8, 16, True)):
        report = run(assistants, judge, budget=budget)
        made += report.calls["made"]
        assert (sum(len(system.asked) for system in spenders), report.complete) == (spent, complete)
        assert complete or f"the budget of ${budget} was reached" in str(report)
    assert made == plan["calls"]["planned"]
    assert run(assistants, judge, dry_run=True).calls["planned"] == 0


def test_who_is_given_the_audio_and_who_the_text():
    prompts(1, audio=lambda n: write_tone("asked.wav", 150), instructions=lambda n: "Be brief.")
    Path("parts.py").write_text(
        "import numpy as np\n"
        "def brain(prompt): return f'Re: {prompt}'\n"
        "def voice(text): return np.sin(np.arange(1600) * len(text) / 99), 8000\n"
    )
    hearing, judge = Hummer(300), Scripted(prefers_higher)
    report = run({"ears": hearing, "deaf": "python:parts.brain+python:parts.voice"}, judge)
    (asked,) = hearing.asked
    assert (len(asked.clips), asked.messages[0].text, asked.instructions) == (1, "", "Be brief.")
    assert list(report.items())[-1]["reply"] == "Re: Be brief.\n\nPrompt 0"
    assert "deaf got each prompt's true words" in str(report)
    assert shown(judge.asked[0])[0]["pitch"]["mean_hz"] == pytest.approx(150, rel=0.02)

    report = run(["ears=python:parts.brain+python:parts.voice", "python:parts.voice"], judge)
    assert shown(judge.asked[-1])[0] == "Read this aloud, word for word: Prompt 0"
    assert "python:parts.voice can only read a text aloud" in str(report)


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        ("whisper:tiny", {}, "does not speak"),
        ("column:text", {}, "given with --replies"),
        (lambda samples: b"", {}, r"row 1 \(id 'p0'\): no audio, which other needs"),
        (None, {}, "two assistants or more"),
        (Hummer(1), {"replies": {"other": "older"}}, "Two assistants are called 'other'"),
        (Hummer(1), {"by": "nothing"}, "no column 'nothing'"),
        (Hummer(1), {"prompt": "{nothing}"}, "no such column"),
        (Hummer(1), {"rule": "vote"}, "no fusion rule"),
        (Hummer(1), {"budget": 1, "judge": lambda prompt: ""}, "price of trace.j. is unknown"),
        (Hummer(1), {"save_replies": "prompts.jsonl"}, "no folder 'paid' can be made"),
    ],
)
def test_what_could_not_be_judged_is_refused_before_a_reply_is_paid_for(other, options, message):
    prompts(2, older=lambda n: write_tone("older.wav", 100))
    paid = Hummer(300, 1)
    with pytest.raises(InputError, match=message):
        run({"paid": paid} | ({"other": other} if other else {}), **options)
    assert not paid.asked


def test_saved_replies_can_be_labelled_and_replace_nothing():
    prompts(2)
    report = run({"high": Hummer(300), "low": Hummer(100)}, save_replies="said", limit=1)
    assert len(load_pairs("prompts.jsonl", ["said/high", "said/low"]).samples) == 1
    given = run(None, replies=["said/high", "said/low"])
    assert (given.calls["made"], figures(given)) == (0, figures(report))
    (saved,) = Path("said/high").iterdir()
    before = saved.read_bytes()
    with pytest.raises(InputError, match="holds another reply"):
        run({"high": Hummer(400), "low": Hummer(100)}, save_replies="said")
    assert saved.read_bytes() == before
    prompts(2, id=lambda n: f"../{n}")
    with pytest.raises(InputError, match="cannot name a file"):
        run({"high": Hummer(300), "low": Hummer(100)}, save_replies="said")


def test_the_first_of_several_judges_ranks_and_a_slice_may_go_the_other_way():
    prompts(26, kind=lambda n: "sad" if n < 7 else "glad")

    def fitting(request):
        prompt, first, second = shown(request)
        higher = first["pitch"]["mean_hz"] > second["pitch"]["mean_hz"]
        return verdict("1" if higher == (int(prompt.split()[-1]) >= 7) else "2")

    judges = {"fit": Scripted(fitting, "fit"), "tie": Scripted(lambda _: verdict("both_good"))}
    report = run({"high": Hummer(300), "low": Hummer(100)}, judges, by="kind")
    assert figures(report)["high"] == 19 / 26
    lines = report.verdict.splitlines()
    assert lines[0].startswith("Overall, high is better than low")
    assert "But low is better than high where kind is sad." in lines
    assert "trace(tie): Overall, every verdict between high and low is a tie." in lines
    assert not any(line.startswith("trace(fit): Overall") for line in lines)


def test_the_gate_holds_the_assistant_that_is_named(capsys):
    prompts()
    before = run({"mine": Hummer(300, first_sound=0.5), "rival": Hummer(200)})
    slower = run({"mine": Hummer(350, first_sound=2), "rival": Hummer(220)})
    worse = run({"mine": Hummer(100), "rival": Hummer(200)})

    def gate(candidate, baseline=before, **options):
        return earmark.gate(baseline, candidate, candidate_system="mine", **options)

    assert gate(slower, minimum={"win_rate": 0.9}).status == "pass"
    assert "replies of rival differ" in str(gate(slower))
    assert gate(slower, metric="first_sound_p50").status == "fail"
    assert gate(slower, maximum={"first_sound_p95": 1.5}).status == "fail"
    mute = Hummer(1, faults=dict.fromkeys(range(8), Reply("")))
    assert gate(run({"mine": mute, "rival": Hummer(200)})).status == "fail"
    assert gate(worse, worse, baseline_system="rival").status == "fail"
    assert gate(before, baseline_system="rival").status == "pass"
    for name, report in (("before", before), ("worse", worse)):
        Path(f"{name}.json").write_text(report.to_json())
    command = ["gate", "before.json", "worse.json"]
    assert main([*command, "--candidate-system", "mine"]) == 1
    printed = capsys.readouterr().out
    assert "win rate 100.0% → 0.0%" in printed
    assert "rival differ" not in printed
    assert main(command) == 2
    assert "--candidate-system mine or rival" in capsys.readouterr().err

    edited = json.loads(worse.to_json())
    edited["assistants"]["results"][0]["metrics"]["win_rate"]["value"] = 1
    Path("edited.json").write_text(json.dumps(edited))
    two = {"mine": Hummer(300), "rival": Hummer(200)}
    unread = Scripted(lambda r: "" if shown(r)[0].endswith("3") else prefers_higher(r), "unread")
    assert gate(run(two, unread)).status == "inconclusive"
    refused = {
        "was edited": "edited.json",
        "Keep the opponents the same": run({"mine": Hummer(300), "other": Hummer(100)}),
        "their judge differs": run(two, {"k": Scripted(prefers_higher)}),
    }
    prompts(text=lambda n: f"Other {n}")
    for message, candidate in (refused | {"on different data": run(two)}).items():
        with pytest.raises(InputError, match=message):
            gate(candidate)


def test_the_page_of_a_stored_run_leads_with_the_assistants_and_plays_their_replies():
    prompts()
    run({"<i>high": Hummer(300), "low": Hummer(100)})
    Path("page.html").write_text(earmark.reopen().to_html(), encoding="utf-8")
    with chromium() as browser:
        page = browser.new_page()
        page.goto(Path("page.html").resolve().as_uri())
        assert page.inner_text("h1").startswith("Overall, <i>high is better than low: <i>high wins")
        assert page.locator("#part-1 .ranking tbody th").all_inner_texts() == ["<i>high", "low"]
        labels = page.locator("article").first.locator(".players label").all_inner_texts()
        assert [label.strip() for label in labels] == ["Reply 1: <i>high", "Reply 2: low"]
        assert page.locator("audio").count() == 16
