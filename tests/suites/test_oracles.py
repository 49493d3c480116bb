"""In every part of every suite, a perfect model gets the best score and a wrong one the worst."""

import json
from itertools import count
from pathlib import Path

import pytest

import earmark
from earmark.audio.files import BytesClip
from earmark.judge import fuse
from earmark.judge.fusion import DIMENSIONS, LABELS, QUESTIONS, swapped
from earmark.suites.build import build
from earmark.suites.catalog import locate, names
from earmark.suites.schema import read_suite
from tests.suites.test_layouts import LAYOUTS
from tests.support import read_jsonl, write_jsonl
from tests.support.benchmarks import Scripted
from tests.support.hub import HubSet, parquet
from tests.support.judging import verdict, write_tone
from tests.support.oracles import Rows, answers

ASKED, JUDGED = ("voicepro", "mmsu", "beyond-speech"), ("speakbench", "s2s-arena")
# Each task's figures that have a best and a worst value. An empty transcript has no right word.
SCORES = {
    "transcribe": ({"wer", "cer"}, 0, 1),
    "codeswitch": ({"mer", "dropped"}, 0, 1),
    "classify": ({"accuracy", "f1_weighted", "f1_macro"}, 1, 0),
    "choose": ({"accuracy"}, 1, 0),
    "yesno": ({"accuracy"}, 1, 0),
    "describe": ({"accuracy", "accuracy_hinted"}, 1, 0),
    "languages": ({"accuracy", "recall", "precision"}, 1, 0),
    "extract": ({"slu_f1", "entity_f1", "span_f1"}, 1, 0),
    "answer": ({"token_f1", "exact_match"}, 1, 0),
    "translate": ({"chrf", "bleu"}, 1, 0),
    "latency": (set(), None, None),
}


def test_every_suite_has_its_oracles():
    assert set(names()) == {*ASKED, *JUDGED, *(row.data.partition("/")[0] for row in LAYOUTS)}


def own_sources(suite, data):
    """What the stand-in hub lacks. The texts that are added here are made up."""

    def manifest(name, source, additions):
        rows = zip(read_jsonl(data / source / "manifest.jsonl"), additions, strict=False)
        rows = [row | {"audio": str(data / source / row["audio"])} | more for row, more in rows]
        return str(write_jsonl(f"{name}.jsonl", rows))

    if suite == "voicepro":
        truths = ["the marketing team", "25 euros", "next Tuesday", "a rubber case"]
        asked = [{"question": "What did they agree on?", "answer": truth} for truth in truths]
        return {"questions": manifest("questions", "librispeech", asked)}
    if suite == "beyond-speech":
        texts = [
            "我们明天有 team meeting",
            "这个 project 很难",
            "我想 cancel 订单",
            "他在 office 等你",
        ]
        mixed = [{"text": text, "languages": ["zh", "en"]} for text in texts]
        translated = [{"translation": f"This is sentence number {n}."} for n in range(55)]
        return {
            "sounds": str(data / "ambience"),
            "moving": manifest("moving", "ambience", [{"closest": 3}] * 2),
            "speech": manifest("speech", "librispeech", [{}] * 12),
            "vocal": str(data / "noncommercial/nonverbal"),
            "multilingual": manifest("multilingual", "fleurs", translated),
            "mixed": manifest("mixed", "librispeech", mixed),
        }
    return {}


@pytest.mark.parametrize("protocol", ["default", "paper"])
@pytest.mark.parametrize("suite", ASKED)
def test_a_perfect_model_gets_the_best_score_and_a_wrong_one_the_worst(
    suite, protocol, hub, shared
):
    def perfect(first):
        """Goes round the wordings, from one of its own."""
        turns = count(first)

        def answer(request):
            right, _ = answers(rows.of(request), request, to_the_letter=protocol == "paper")
            return right[next(turns) % len(right)]

        return Scripted(answer)

    def wrong(request):
        return answers(rows.of(request), request, to_the_letter=False)[1]

    plans = read_suite(locate(suite)[0], protocol).parts
    options = {"protocol": protocol, "sources": own_sources(suite, shared / "data"), "limit": 6}
    data = f"{suite}/{','.join(plans)}"
    rows = Rows(build(data, **options))
    systems = {"perfect": perfect(0), "perfect too": perfect(2), "wrong": Scripted(wrong)}
    report = earmark.run(data, systems, **options)

    assert {result["part"] for result in report.results} == set(plans)
    for result in report.results:
        metrics, best, worst = SCORES[plans[result["part"]].task]
        found = {name: result["metrics"][name]["value"] for name in metrics}
        wanted = worst if result["system"] == "wrong" else best
        assert found == pytest.approx(dict.fromkeys(metrics, wanted)), result["part"]
        if result["system"] != "wrong":
            assert result["outcomes"] == {"ok": result["samples"]}, result["part"]


def labelled_pairs(suite, hub, shared):
    """People's real labels on tones, in the suite's own layout, and each row's first reply."""
    rows = read_jsonl(shared / f"golden/trace/{suite.replace('-', '')}_labels.jsonl")
    # People's own verdict follows from their three dimensions in 781 of the 811 pairs.
    rows = [r for r in rows if fuse(*(r[name] for name in DIMENSIONS), rule=suite) == r["overall"]]
    rows = [row for row in rows if {row[q] for q in QUESTIONS} != set(LABELS)][::60]
    tones = (Path(write_tone("tone.wav", hertz, 0.1)).read_bytes() for hertz in count(100))
    files, table, firsts = {}, [], {}
    for row in rows:
        sounds = dict(zip(("instruction", "audio1", "audio2"), tones, strict=False))
        firsts[row["index"]] = BytesClip(sounds["audio1"], "").digest()
        row |= {"label": {q: row.pop(q) for q in QUESTIONS}, "instruction_text": "Hello"}
        if suite == "speakbench":
            cells = ({"bytes": sound, "path": "x.wav"} for sound in sounds.values())
            columns = ("instruction", "audio_a", "audio_b")
            table.append({"i": row["index"], **dict(zip(columns, cells, strict=True))})
        for name, sound in sounds.items() if suite == "s2s-arena" else ():
            row[f"{name}_path"] = path = f"{name}/{row['index']}.wav"
            files[path] = sound
    hub.sets["potsawee/speakbench-v1-labelled-508"] = HubSet(
        {"data/train-0.parquet": parquet(table)} if table else {}
    )
    for name in ("S2S-Arena", "S2S-Arena-output"):
        hub.sets[f"FreedomIntelligence/{name}"] = HubSet(files)
    Path("labels.json").write_text(json.dumps(rows))
    return {firsts[row["index"]]: row["label"] for row in rows}


@pytest.mark.parametrize("protocol", ["default", "paper"])
@pytest.mark.parametrize("suite", JUDGED)
def test_a_perfect_judge_always_agrees_and_a_wrong_one_never(suite, protocol, hub, shared):
    truths, turns = labelled_pairs(suite, hub, shared), count()

    def truth(request):
        first, second = (clip.digest() for clip in request.clips[-2:])
        return truths.get(first) or {q: swapped(label) for q, label in truths[second].items()}

    def perfect(request):
        plain = verdict(*(truth(request)[name] for name in DIMENSIONS))
        worded = plain.replace('"1"', '"Reply 1"').replace('"2"', "2").replace("both_", "Both ")
        return [plain, f"My verdict:\n```json\n{plain}\n```", worded][next(turns) % 3]

    def wrong(request):
        return verdict(next(label for label in LABELS if label not in truth(request).values()))

    judges = {"perfect": Scripted(perfect), "wrong": Scripted(wrong)}
    options = {"labels": "labels.json", "judges": "audio", "protocol": protocol}
    report = earmark.judge_pairs(suite, judges, **options)
    results = [result for result in report.results if result["task"] == "judge"]
    assert [result["scored"] for result in results] == [len(truths)] * 2
    for result in results:
        found = [m["value"] for name, m in result["metrics"].items() if name.startswith("accuracy")]
        assert found == ["perfect" in result["system"]] * 4
