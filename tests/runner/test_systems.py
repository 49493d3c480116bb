"""Cascades, controls, columns, plug-ins and earmark.toml."""

import tomllib
from pathlib import Path

import pytest
from aiohttp import web

import earmark
from earmark.systems import Reply, Usage
from tests.support import read_jsonl, write_jsonl
from tests.support.manual import shown_file
from tests.support.runs import TEXT, Counting, manifest, result, wer
from tests.support.services import Raw, Service

YES_NO = {"question": lambda number: f"Is it card {number}?", "answer": "yes"}
READER = "def f(prompt): return 'yes' if 'new card' in prompt else 'no'"


def accuracy(report):
    return {r["system"]: r["metrics"]["accuracy"]["value"] for r in report.results}


def test_a_cascade_reuses_stored_transcripts_and_adds_up_cost_and_latency():
    def reply(text, latency):
        return Reply(text, usage=Usage(input_tokens=1), latency=latency)

    data = manifest(4, **YES_NO)
    ears = Counting("ears", reply("what was heard", 2.0), price=0.25)
    brain = Counting("brain", reply("yes", 1.0), price=0.5, reads=True, hears=False)
    earmark.run(data, {"ears": ears})
    report = earmark.run(data, {"ears": ears, "brain": brain}, task="yesno", controls=True)
    cascade = result(report, "ears+brain")
    assert (ears.calls, report.calls) == (4, {"made": 12, "reused": 4})
    assert (cascade["cost"]["total"], cascade["latency"]["p50"]) == (3.0, 3.0)
    assert result(report, "reference+brain")["cost"]["total"] == 2.0
    heard = [item["heard"] for item in report.items() if item["system"] == "ears+brain"]
    assert heard == ["what was heard"] * 4
    assert sum("what was heard" in prompt for prompt in brain.prompts) == 4


def test_each_control_is_given_what_it_should_be(function):
    data = manifest(4, vendor="please send my old card", **YES_NO)
    reader, ears = function(READER), function(f"def f(samples): return {TEXT!r}")
    firsts = {ears: 1, "reference": 1, "no-audio": 0, "column:vendor": 0}
    expected = {f"{first}+{reader}": value for first, value in firsts.items()}
    assert accuracy(earmark.run(data, list(expected), task="yesno")) == expected
    report = earmark.run(data, f"{ears}+{reader}", task="yesno", controls=True)
    assert (list(accuracy(report)), report.calls["made"]) == (list(expected)[:3], 0)


def test_the_text_control_and_a_column_need_no_audio(function):
    rows = [{"text": TEXT, "question": "Card?", "answer": "yes", "mine": "No."}]
    specs = [f"reference+{function(READER)}", "column:mine"]
    assert list(accuracy(earmark.run(rows, specs, task="yesno")).values()) == [1, 0]


def test_a_system_that_cannot_do_the_task_is_set_aside_unopened():
    ears, deaf = Counting("ears"), Counting("deaf", reads=True, hears=False)
    systems = {"ears": ears, "deaf": deaf, "both": Counting("both", "yes", reads=True)}
    report = earmark.run(manifest(2, **YES_NO), systems, task="yesno")
    assert (accuracy(report), report.complete) == ({"both": 1}, True)
    assert set(report.to_dict()["parts"][0]["not_applicable"]) == {"ears", "deaf"}
    assert ears.opened == deaf.opened == 0


def test_a_column_is_scored_on_clean_audio_alone_and_a_gap_is_an_error():
    data = manifest(4, vendor=lambda number: TEXT if number else None)
    report = earmark.run(data, {"vendor": "column:vendor", "a": Counting()}, telephone=True)
    rows = [(r["condition"], r["outcomes"]) for r in report.results if r["system"] == "vendor"]
    assert rows == [("clean", {"ok": 3, "error": 1})]


@pytest.mark.parametrize(("header", "typed"), [("text", "text"), ("My Vendor", "my vendor")])
def test_a_column_is_found_as_typed_and_never_taken_for_the_reference(header, typed):
    rows = [{"audio": "0.wav", "reference": TEXT, header: "please send my new cart"}]
    report = earmark.run(write_jsonl("data.jsonl", rows), f"column:{typed}")
    assert wer(report, f"column:{typed}") == 0.2


PLUGIN = """
from earmark.systems import Reply, System, Usage

class Echo(System):
    summary, example, key_variables = "says its model", "echo:card", ("ECHO_API_KEY",)

    def __init__(self, model: str, *, times: int = 1):
        if times < 1:
            raise ValueError("times must be 1 or more")
        self.text = " ".join([model] * times)

    def identity(self):
        return {"provider": "echo", "model": self.text}

    async def reply(self, request):
        return Reply(self.text, usage=Usage(seconds=request.clips[0].seconds()))
"""


@pytest.fixture
def plugin(monkeypatch, tmp_path):
    (info := tmp_path / "site" / "earmark_echo-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: earmark-echo\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[earmark.systems]\necho = earmark_echo:Echo\nbroken = earmark_gone:Gone\n"
    )
    (info.parent / "earmark_echo.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(info.parent)


def test_a_plug_in_is_found_through_its_entry_point(plugin, command):
    Path("earmark.toml").write_text('[systems.twice]\nsystem = "echo:x+y"\ntimes = 2')
    systems = ["-s", "echo:x+y", "-s", "twice"]
    assert command("run", manifest(1), *systems, "--items", "items.jsonl")[0] == 0
    assert [item["reply"] for item in read_jsonl("items.jsonl")] == ["x+y", "x+y x+y"]


def test_a_plug_in_takes_a_price_and_the_plan_uses_its_name(plugin, command):
    Path("earmark.toml").write_text('[systems.a]\nsystem = "echo:x"\nprice = { per_hour = 3600 }')
    words = ("run", manifest(5, seconds=1), "-s", "a")
    [plan] = command(*words, "--dry-run")[1]["plan"]
    assert (plan["system"], plan["cost"]) == ("a", pytest.approx(5))
    status, found, _ = command(*words, "--budget", 3.5)
    assert (status, found["calls"]["made"]) == (3, 3)
    assert found["results"][0]["cost"]["total"] == pytest.approx(3)


class AcmeServer(Service):
    models = ("fast",)

    def routes(self):
        return [web.post("/listen", self.listen)]

    def presented_key(self, request):
        return request.headers["Authorization"].removeprefix("Bearer ")

    def error(self, status, message):
        return Raw(status, {"error": message})

    async def listen(self, request):
        self.hear(await request.read())
        return web.json_response({"transcript": TEXT})


def test_the_plug_in_of_the_manual_works(monkeypatch, command, clock):
    shown_file("reference/plugins.md", "earmark_acme.py").save()
    project, group = shown_file("reference/plugins.md", "pyproject.toml").code, "earmark.systems"
    points = tomllib.loads(project)["project"]["entry-points"][group]
    (info := Path("earmark_acme-1.0.dist-info").absolute()).mkdir()
    (info / "METADATA").write_text("Name: earmark-acme\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[{group}]\nacme = {points['acme']}\n")
    monkeypatch.syspath_prepend(info.parent)
    with AcmeServer(faults=["429", "drop"]) as server:
        monkeypatch.setenv("ACME_API_KEY", server.key)
        table = f'[systems.a]\nsystem = "acme:fast"\nurl = "{server.url}/listen"'
        Path("earmark.toml").write_text(table)
        status, found, _ = command("run", manifest(3, seconds=1), "-s", "a")
    [row] = found["results"]
    assert (status, server.requests, row["metrics"]["wer"]["value"]) == (0, 5, 0)
    assert row["cost"]["per_hour"] == pytest.approx(0.30)


def test_the_list_shows_plug_ins_named_systems_and_keys(plugin, command, monkeypatch):
    monkeypatch.setenv("ECHO_API_KEY", "a-secret")
    Path("earmark.toml").write_text('[systems.mine]\nsystem = "echo:card"')
    status, listing, _ = command("list")
    providers = {row["name"]: row for row in listing["providers"]}
    assert (status, listing["systems"]) == (0, {"mine": "echo:card"})
    assert providers["echo"]["keys"] == {"ECHO_API_KEY": True}
    assert providers["deepgram"]["keys"] == {"DEEPGRAM_API_KEY": False}
    assert "failed to load" in providers["broken"]["summary"]
    assert "a-secret" not in str(listing)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("[systems.a\n", "line 1"),
        ('[system.a]\nsystem = "echo:x"', "unexpected 'system'"),
        ('[systems.a]\nmodel = "x"', "needs system ="),
        ('[systems.a]\nsystem = "echo:x"\ntime = 2', "Did you mean 'times'?"),
        ('[systems.a]\nsystem = "echo:x"\ntimes = "2"', "a whole number"),
        ('[systems.a]\nsystem = "echo:x"\ntimes = 0', "1 or more"),
        ('[systems.a]\nsystem = "echo:x"\nconcurrency = 0', "above 0"),
        ('[systems.a]\nsystem = "echo:x"\nprice = { input = 1, output = 2 }', "own `cost`"),
        ('[systems.a]\nsystem = "whisper:tiny"\nprice = { characters = 1 }', "audio that it hears"),
        ('[systems.a]\nsystem = "echo"', "name a model too"),
        ('[systems.a]\nsystem = "broken:x"', "failed to load"),
        ('[systems.a]\nsystem = "b"\n[systems.b]\nsystem = "a"', "unknown system"),
        ('[systems.a]\nsystem = "echo:x+echo:y"', "takes no text"),
        ('[systems.a]\nsystem = "echo:x+echo:y"\ntimes = 2', "settings go with one"),
        ('[systems.reference]\nsystem = "echo:x"', "cannot be a name"),
    ],
)
def test_a_mistake_in_earmark_toml_is_named(plugin, command, table, words):
    Path("earmark.toml").write_text(table)
    status, _, messages = command("run", manifest(1), "-s", "a")
    assert status == 2
    assert "earmark.toml" in messages
    assert words in messages
