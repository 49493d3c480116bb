"""The commands on the page of papers run as written, and print what each paper's table holds."""

import json
import re
import shlex
import tomllib
from collections import defaultdict
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path

import pytest

from earmark.cli import main
from earmark.judge.fusion import QUESTIONS
from tests.support import ROOT, read_jsonl, write_jsonl
from tests.support.hub import HubSet, parquet
from tests.support.judging import verdict, write_tone
from tests.support.services import SERVICES

PAGE = (ROOT / "docs/reference/papers.md").read_text(encoding="utf-8")
SYSTEMS = re.search(r"```toml\n(# earmark.toml\n.*?)```", PAGE, re.DOTALL)[1]
FIGURE = re.compile(r"[+-]?\d+\.\d+(%| s)? \((\S+ to \S+|interval too wide to show)\)")
JUDGES = ("audio", "transcript", "trace")


def listed():
    """Each command on the page, by its paper and the tables that it makes."""
    return {
        (paper.partition("\n")[0], name): command
        for paper in PAGE.split("\n## ")[1:]
        for names, command in re.findall(r"(?m)^- (.+?), .+: `(.+)`$", paper)
        for name in names.split(" and ")
    }


def answer(asked):
    """Copies a transcript, and else answers without listening. Gemini refuses to transcribe."""
    prompt = asked.prompt
    if "Reply 2" in prompt:
        return verdict("both_bad", "1", "both_bad")
    if found := re.search(r"(?m)^([A-E])\. (Approaching|Echoing)", prompt):
        return found[1]
    if "letter of one option" in prompt:
        return "A"
    if found := re.search(r"(?m)^Labels: ([^,]+)", prompt):
        return found[1] if "gpt" not in asked.model else "Hard to say."
    if "yes or no" in prompt:
        return "yes" if "any background" in prompt else "no"
    if found := re.search(r"(?s)<transcript>\s*(.*?)\s*</transcript>", prompt):
        return found[1]
    if "gemini" in asked.model and "ranscri" in prompt:
        return "I'm sorry, but I can't help with that."
    return "hello world"


@pytest.fixture
def services(monkeypatch):
    """The page's systems, each served by a stand-in for its maker."""
    Path("earmark.toml").write_text(SYSTEMS, encoding="utf-8")
    with ExitStack() as servers:
        for table in tomllib.loads(SYSTEMS)["systems"].values():
            provider, _, model = table["system"].partition(":")
            servers.enter_context(SERVICES[provider](answer, models=[model])).point(monkeypatch)
        yield


def manifest(path, folder, rows, **more):
    rows = read_jsonl(folder / "manifest.jsonl")[rows]
    Path(path).parent.mkdir(exist_ok=True)
    return write_jsonl(path, [row | {"audio": str(folder / row["audio"])} | more for row in rows])


def voicepro(shared, hub):
    asked = {"question": "What is said first?", "answer": "hello there"}
    manifest("ami/questions.jsonl", shared / "data/thorsten-styles", slice(3), **asked)
    return []


def beyond_speech(shared, hub):
    data = shared / "data"
    mixed = {"text": "hello 世界", "languages": ["en", "zh"]}  # Made up.
    sources = {
        "sounds": manifest("sounds.jsonl", data / "esc10", slice(None, None, 27)),
        "speech": manifest("speech.jsonl", data / "librispeech", slice(None, None, 30)),
        "vocal": manifest("vocal.jsonl", data / "noncommercial/nonverbal", slice(None, None, 16)),
        "mixed": manifest("mixed.jsonl", data / "thorsten-styles", slice(3), **mixed),
    }
    return [f"--source={name}={path}" for name, path in sources.items()]


def trace(shared, hub):
    """People's real labels for a few pairs, on tones in the layouts of the two sets."""
    tones = [Path(write_tone("tone.wav", hertz, 0.3)).read_bytes() for hertz in (150, 200, 250)]
    for name in ("speakbench", "s2sarena"):
        rows = read_jsonl(shared / f"golden/trace/{name}_labels.jsonl")[::80]
        labels = [row | {"label": {q: row.pop(q) for q in QUESTIONS}} for row in rows]
        Path(f"{name}.json").write_text(json.dumps(labels))
    columns = dict(zip(("instruction", "audio_a", "audio_b"), tones, strict=True))
    pairs = [
        {"i": row["index"]} | {c: {"bytes": tone, "path": "x.wav"} for c, tone in columns.items()}
        for row in json.loads(Path("speakbench.json").read_text())
    ]
    table = {"data/train-0.parquet": parquet(pairs)}
    hub.sets["potsawee/speakbench-v1-labelled-508"] = HubSet(table)
    for name, held in {
        "S2S-Arena": {"instruction_path": tones[0]},
        "S2S-Arena-output": {"audio1_path": tones[1], "audio2_path": tones[2]},
    }.items():
        files = {row[c].partition("/")[2]: tone for row in labels for c, tone in held.items()}
        hub.sets[f"FreedomIntelligence/{name}"] = HubSet(files)
    return ["--quality=none", "--emotion=none", "--accent=none"]


LOCAL_DATA = {
    "VoicePro-Bench": voicepro,
    "MMSU": lambda shared, hub: [],
    "Hearing beyond speech": beyond_speech,
    "TRACE": trace,
}


class Printed:
    """What a command printed, read back as tables."""

    def __init__(self, text):
        self.text = text

    def table(self, title):
        """Each row's name to its cells by column. A row of a pair or a condition has two names."""
        lines = self.text.splitlines()
        at = next(n for n, line in enumerate(lines) if re.match(title, line))
        block = list(takewhile(lambda line: len(line) == len(lines[at + 1]), lines[at + 1 :]))
        del block[1]  # The rule under the heading.
        inked = "".join(" " if set(chars) == {" "} else "#" for chars in zip(*block, strict=True))
        spans = [found.span() for found in re.finditer(r"#+( #+)*", inked)]
        columns, *body = ([line[start:end].strip() for start, end in spans] for line in block)
        rows, name = {}, ""
        for cells in body:
            name = cells[0] or name
            key = (name, cells[1]) if columns[1] in ("condition", "behind", "loses more") else name
            rows[key] = dict(zip(columns, cells, strict=True))
        return rows

    def figures(self, title, rows, columns):
        """The values in these cells, row by row. Each must come with its interval."""
        table = self.table(title)
        cells = [table[row][column] for row in rows for column in columns]
        assert all(map(FIGURE.fullmatch, cells)), cells
        return [float(re.match(r"[^% ]+", cell)[0]) for cell in cells]

    def results(self, task):
        results = json.loads(self.text)["results"]
        return {r["system"]: r for r in results if r["task"] == task and not r["slice"]}


def models(out):
    found = {name: (r["role"], r["models"]) for name, r in out.results("transcribe").items()}
    named = {n: t["system"].partition(":")[2] for n, t in tomllib.loads(SYSTEMS)["systems"].items()}
    assert found == {
        "asr": ("tested", [named["asr"]]),
        "omni": ("tested", [named["omni"]]),
        "reference+llm": ("control", [named["llm"]]),
    }


def transcription(out):
    systems = ["reference+llm (control)", "asr", "omni"]
    rates = out.figures("transcription:", systems, ["WER", "CER"])
    assert rates[:2] == [0, 0]
    assert min(rates[2:]) > 50
    assert {row["scored"] for row in out.table("transcription:").values()} == {"34"}
    assert "test:bootstrap/sample" in out.text


def languages_and_tiers(out):
    languages = ["en", "en-US", "de-DE", "fr-FR", "es-419", "hi-IN", "cmn-Hans-CN", "ja-JP"]
    assert min(out.figures("WER by language", languages, ["asr", "omni"])) > 50
    assert out.figures("WER by tier", ["medium", "hard"], ["reference+llm"]) == [0, 0]


def intent(out):
    systems = ["asr+llm", "omni", "reference+llm (control)"]
    # The stand-ins always name the first label, which five of the twelve sentences have.
    assert out.figures("scenario:", systems, ["weighted F1"]) == [24.5] * 3
    assert out.figures("entities:", systems, ["entity F1"]) == [0] * 3
    assert out.table("commands:")["omni"]["faults"] == "100.0% refusal"
    assert re.search(r"scenario: .* weighted F1 \(", out.text)
    assert re.search(r"entities: .* entity F1 \(", out.text)


def emotion(out):
    found = out.figures("emotion:", ["omni", "omni2"], ["weighted F1", "accuracy"])
    assert found == [1.3, 8.3, 0, 0]
    table = out.table("emotion:")
    assert table["omni2"]["faults"] == "100.0% unparsed"
    assert table["(majority)"]["weighted F1"] == "33.3%"


def reasoning(out):
    systems = ["omni", "reference+llm (control)"]
    assert out.figures("reasoning:", systems, ["token F1", "exact match"]) == [50, 0, 0, 0]
    assert "test:bootstrap/sample" in out.text


def noise(out):
    for system in ("asr", "omni"):
        levels = [(system, f"snr{snr}") for snr in (20, 10, 5, 0)]
        assert min(out.figures("Conditions", levels, ["WER"])) > 50
        assert out.figures("Conditions", levels[-1:], ["change from snr20"]) == [0]
    title, pair = "Noise cliffs, from snr20 to snr0", ("asr", "omni")
    assert out.figures(title, [pair], ["by, in WER"]) == [0]
    assert out.table(title)[pair]["gap"] == "too close"


def composition(out):
    def sizes(title):
        return {name: int(row["samples"]) for name, row in out.table(title).items()}

    cells, sources = sizes("WER by config and tier"), sizes("WER by config$")
    assert (len(sources), sources["en"], cells["en, hard"], cells["en, medium"]) == (8, 6, 1, 5)
    assert sum(cells.values()) == sum(sizes("WER by tier").values()) == 34
    assert "0 requests made" in out.text


def mmsu_halves(out):
    both = ["omni", "omni2"]
    assert out.figures("mmsu:", both, ["accuracy"]) == [25, 25]
    assert out.figures("accuracy by category$", ["Perception", "Reasoning"], both) == [25] * 4
    table = out.table("mmsu:")
    assert table["(chance)"]["accuracy"] == "37.5%"
    assert table["People (published)"]["accuracy official"] == "89.72%"


def mmsu_dimensions(out):
    second = "accuracy by category and sub-category"
    assert out.figures(f"{second}$", ["Perception, Paralinguistics"], ["omni"]) == [25]
    rows = ["Perception, Linguistics, Phonology", "Reasoning, Linguistics, Semantics"]
    assert out.figures(f"{second} and", rows, ["omni", "omni2"]) == [25] * 4
    assert {row["best"] for row in out.table(f"{second} and").values()} == {"too few"}


def mmsu_cascade(out):
    assert out.figures("mmsu:", ["omni", "asr+omni"], ["accuracy"]) == [25, 25]
    assert out.figures("Pairs", [("omni", "asr+omni")], ["lead in accuracy"]) == [0]


def presence(out):
    assert out.figures("accuracy by asks", ["any", "named"], ["omni", "omni2"]) == [100, 100, 0, 0]


def movement(out):
    names = ["Approaching", "Receding", "Oscillating"]
    for system in ("omni", "omni2"):
        matrix = out.table(f"Confusion matrix: {system}$")
        assert [[matrix[truth][said] for said in names] for truth in names] == [["3", "0", "0"]] * 3


def latency(out):
    assert len(out.figures("latency:", ["omni", "omni2"], ["latency", "fixed delay"])) == 4
    assert len(out.figures("More metrics", ["per audio second"], ["omni", "omni2"])) == 2


def code_switching(out):
    assert out.figures("mixed-transcript:", ["omni2"], ["mer"]) == [66.7]
    assert out.figures("More metrics", ["mer en", "mer zh"], ["omni2"]) == [0, 100]


def voices(out):
    assert out.figures("accuracy by label", ["neutral", "cough"], ["omni"]) == [100, 0]
    rows = ["raised", "quieting", "echoing"]
    assert out.figures("accuracy by delivery", rows, ["omni", "omni2"]) == [0, 0, 0, 0, 100, 100]


def agreement(suite, model, raters):
    def check(out):
        labels = [
            r["label"] for r in json.loads(Path(f"{suite.replace('-', '')}.json").read_text())
        ]
        said = dict.fromkeys(QUESTIONS, "both_bad") | {"voice_quality": "1"}
        judges = [f"{judge}({model})" for judge in JUDGES]
        headline, more = out.table(f"{suite}:"), out.table("More metrics")
        for question in QUESTIONS:
            share = round(100 * sum(x[question] == said[question] for x in labels) / len(labels), 1)
            name = f"accuracy {question}".replace("_", " ").removesuffix(" overall")
            if name in more:
                found, beside = out.figures("More metrics", [name], judges), more[name]
            else:
                found = out.figures(f"{suite}:", judges, [name])
                beside = {system: row[name] for system, row in headline.items()}
            assert found == [share] * 3
            assert beside["(chance)"] == "25.0%"
            assert beside["Another rater (published)"] == f"{raters[question]:.1f}%"

    return check


def bills(out):
    totals = [out.results("judge")[f"{judge}(omni2)"]["cost"]["total"] for judge in JUDGES]
    assert min(totals) > 0
    assert len(set(totals)) == 3


def examples(out):
    items = [item for item in read_jsonl("pairs.jsonl") if item["task"] == "judge"]
    labels = [row["label"] for row in json.loads(Path("speakbench.json").read_text())]
    for judge in JUDGES:
        own = [item for item in items if item["system"] == f"{judge}(omni)"]
        assert [item["truth"] for item in own] == labels
        assert all(item["parsed"].keys() >= set(QUESTIONS) for item in own)


SPEAKBENCH = {"content": 76, "voice_quality": 60, "paralinguistics": 82, "overall": 60}
S2S_ARENA = {"content": 73.3, "voice_quality": 48.3, "paralinguistics": 75, "overall": 75}
# Every table and figure of the papers, with its check. None is one that software cannot make.
CHECKS = {
    "VoicePro-Bench": {
        "Table 1": models,
        "Table 2": transcription,
        "Section 5.2": languages_and_tiers,
        "Table 3": intent,
        "Table 4": emotion,
        "Table 5": reasoning,
        "Table 6": noise,
        "Table 7": composition,
    },
    "MMSU": {
        "Main results": mmsu_halves,
        "Dimensions": mmsu_dimensions,
        "Cascades": mmsu_cascade,
    },
    "Hearing beyond speech": {
        "Table 1": None,
        "Figure 1": presence,
        "Figure 2": movement,
        "Section 4.3": latency,
        "Section 4.4": code_switching,
        "Table 2": voices,
    },
    "TRACE": {
        "Table 1 (SpeakBench)": agreement("speakbench", "omni", SPEAKBENCH),
        "Table 1 (S2S-Arena)": agreement("s2s-arena", "omni", S2S_ARENA),
        "Table 2": agreement("speakbench", "omni2", SPEAKBENCH),
        "Table 3": bills,
        "The examples": examples,
    },
}


def by_command():
    """The rows of each command, so that one that makes two tables is run once."""
    rows = defaultdict(list)
    for (paper, name), command in listed().items():
        rows[paper, command].append(name)
    return [pytest.param(*key, names, id=f"{key[0]} {names[0]}") for key, names in rows.items()]


def test_every_table_that_software_can_make_has_a_command():
    assert listed().keys() == {
        (paper, name) for paper in CHECKS for name, check in CHECKS[paper].items() if check
    }


@pytest.mark.parametrize(
    ("paper", "file"),
    [
        ("VoicePro-Bench", "voicepro-bench"),
        ("Hearing beyond speech", "beyond-speech"),
        ("TRACE", "trace"),
    ],
)
def test_every_numbered_table_and_figure_of_the_paper_has_a_row(paper, file, shared):
    text = (shared / "papers" / f"{file}.txt").read_text(encoding="utf-8")
    captions = set(re.findall(r"(?m)^((?:Table|Figure) \d+)[:.] ", text))
    rows = {name.partition(" (")[0] for name in CHECKS[paper]}
    assert captions == {row for row in rows if re.fullmatch(r"(Table|Figure) \d+", row)}


@pytest.mark.parametrize(("paper", "command", "names"), by_command())
def test_the_command_prints_the_papers_table(
    paper, command, names, shared, hub, services, capsys, monkeypatch
):
    monkeypatch.setattr("earmark.stats.bootstrap.RESAMPLES", 199)
    monkeypatch.setattr(
        "earmark.report.formats.terminal._PIPED_WIDTH", 1000
    )  # So that no cell wraps.
    program, *words = shlex.split(command)
    status = main([*words, *LOCAL_DATA[paper](shared, hub)])
    printed = capsys.readouterr()
    assert (program, status) == ("earmark", 0), printed.out + printed.err
    for name in names:
        CHECKS[paper][name](Printed(printed.out))
