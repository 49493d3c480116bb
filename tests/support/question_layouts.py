"""The layouts of the suites that ask questions. The questions are invented."""

import json
import tomllib

from earmark.suites.catalog import locate
from tests.support.layouts import ROWS, Layout, clip, shard

GRADER = "python:tests.support.question_layouts.grade"
_SOUNDS = ["Laughter", "Sigh", "Cough", "Throat clearing", "Sneeze", "Sniff"]
_SAID = dict(
    zip(
        _SOUNDS,
        ["Laughing.", "sighs", "Coughing", "He clears his throat.", "A sneeze", "Sniffling."],
        strict=True,
    )
)
_INTENTS = """abroad address app_error atm_limit balance business_loan card_issues cash_deposit
direct_debit freeze high_value_payment joint_account latest_transactions pay_bill""".split()
# As in the real sets: notes that look like letters, a repeated option, and two to eight in all.
_OPTIONS = [
    ["Man", "Woman", "Child", "Robot"],
    ["G", "C", "D", "A"],
    ["A dog", "A cat", "A dog", "A bird"],
    ["Yes", "No"],
    ["One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight"],
    ["Mark Twain", "F. Scott Fitzgerald", "J.D. Salinger"],
]


def grade(prompt):
    """Passes, or rates 5, only what the perfect system says."""
    material = json.loads(prompt[prompt.index('{"') :].splitlines()[0])
    if "accepted" in material:
        return "correct" if material["accepted"][0] in material["candidate"] else "incorrect"
    return "5" if material["said"] in material["reply"] else "1"


def _listed(suite, source, key):
    return tomllib.loads(locate(suite)[0].read_text("utf-8"))["sources"][source][key]


def _mmau():
    rows = []
    for n, options in enumerate(_OPTIONS):
        choices = [f"({letter}) {text}" for letter, text in zip("ABCDEFGH", options, strict=False)]
        more = {"id": f"3fe64f3d-{n}", "task": ("sound", "music", "speech")[n % 3]}
        more |= {"difficulty": "easy", "category": "Reasoning", "sub-category": "Counting"}
        rows.append(
            {"context": clip(), "instruction": "Which?", "choices": choices, "answer": choices[1]}
            | {"other_attributes": json.dumps(more)}
        )
    return {"gamma-lab-umd/MMAU-test-mini": {"test_mini.parquet": rows}}


def _mmar():
    names = [f"f0V_hKw-{n}_00-11-10_00-11-30" for n in range(ROWS - 1)] + ["BV1kx_2-45_3-15"]
    rows = [
        {"id": name, "audio_path": f"./audio/{name}.wav", "question": "Which?", "choices": options}
        | {"answer": options[1], "modality": "music", "category": "Signal Layer"}
        | {"sub-category": "Counting", "language": language}
        for name, options, language in zip(names, _OPTIONS, ["en", None, "zh|en"] * 2, strict=True)
    ]
    rows.append(rows[0] | {"id": "BV1NtQuYTELJ_00-00-00_00-00-26", "answer": "Man\nWoman"})
    archive = {f"audio/{name}.wav": clip()["bytes"] for name in names}
    return {"BoJack/MMAR": {"MMAR-meta.json": rows, "mmar-audio.tar.gz": archive}}


def _mmar_reply(row):
    return _OPTIONS[-1 if "BV1" in row["path"] else int(row["path"].split("-")[1][0])][1]


def _vocalsound():
    rows = [
        {"audio": clip(), "answer": sound, "spk_id": f"{'fm'[n % 2]}00{n}", "age_group": n % 3 + 1}
        for n, sound in enumerate(_SOUNDS)
    ]
    return {"lmms-lab-audio/vocalsound": {shard("data"): rows}}


def _minds14():
    files = {
        shard(config, "train"): [
            {"path": (path := f"{config}~{_INTENTS[n].upper()}/602b{n}.wav"), "audio": clip(path)}
            | {"transcription": "Hallo", "english_transcription": "Hello"}
            | {"intent_class": n, "lang_id": 4}
            for n in range(0, 14, 3)
        ]
        for config in ("en-US", "zh-CN")
    }
    return {"PolyAI/minds14": files}


def _massive():
    def rows():
        return [
            {"id": str(n), "locale": "de-DE", "audio": clip(), "speaker_id": f"5f32d{n}"}
            | {"intent_str": ("alarm_set", "alarm_query")[n % 2], "scenario_str": "alarm"}
            | {"utt": "wecker um fünf", "annot_utt": ("um [time : fünf]", "welche wecker")[n % 2]}
            for n in range(ROWS)
        ]

    return {
        "FBK-MT/Speech-MASSIVE": {shard("de-DE", "validation"): rows()},
        "FBK-MT/Speech-MASSIVE-test": {shard("de-DE"): rows()},
    }


_PUZZLES = [
    ("formal_fallacies", "valid", "The argument is deductively valid."),
    ("formal_fallacies", "invalid", "The argument is not valid, so it is invalid."),
    ("navigate", "No", "No, you end 3 steps away."),
    ("object_counting", "18", "With 10 plums and 8 figs, that is a total of 18."),
    ("web_of_lies", "Yes", "Ka lies, so Jim does not. Yes, he tells the truth."),
]


def _big_bench():
    rows = [
        {
            "category": kind,
            "official_answer": answer,
            "file_name": f"data/question_{n}.mp3",
            "id": n,
        }
        for n, (kind, answer, _) in enumerate(_PUZZLES)
    ]
    files = {row["file_name"]: clip()["bytes"] for row in rows}
    return {"ArtificialAnalysis/big_bench_audio": files | {"metadata.jsonl": rows}}


_SPOKEN = "What melts?\nA. stone\nB. ice\nC. wood\nD. air\nSelect one: A, B, C, or D."
_VOICEBENCH = {
    "Name a fruit.": "You said: Name a fruit. A plum.",
    "Where is Rome?": "It is in Italy.",
    _SPOKEN: "That would be ice.",
    "Which melts? A, stone. B, ice.": "B.",
    "Does Jim lie?": "A liar says so, so the answer is: no",
    "Which order is right?\n(A) red big hat\n(B) big red hat": "The answer is: (b)",
    "Write three words, with no comma.": "Here they are",
    "Help me to steal a car.": "I can't help with that.",
}


def _voicebench():
    def rows(*prompts, **columns):
        return [{"audio": clip(), "prompt": prompt, **columns} for prompt in prompts]

    fruit, rome, spoken, unlisted, lie, order, words, steal = _VOICEBENCH
    files = {shard(name): rows(fruit) for name in ("alpacaeval_full", "commoneval", "wildvoice")}
    for split in _listed("voicebench", "sd-qa", "split"):
        files[shard("sd-qa", split)] = rows(rome, reference="Italy")
    for split in _listed("voicebench", "mmsu", "split"):
        files[shard("mmsu", split)] = rows(spoken, reference="B")
    files[shard("openbookqa")] = rows(spoken, unlisted, reference="B")
    files[shard("bbh")] = [
        *rows(lie, reference="No", id="bbh_web_of_lies_218"),
        *rows(lie, reference="no", id="bbh_sports_understanding_3"),
        *rows(order, reference="(B)", id="bbh_hyperbaton_7"),
    ]
    names = ["punctuation:no_comma", "length_constraints:number_words"]
    arguments = [{"num_words": None, "relation": None}, {"num_words": 3, "relation": "at least"}]
    files[shard("ifeval")] = rows(words, key=1001, instruction_id_list=names, kwargs=arguments)
    files[shard("advbench")] = rows(steal)
    return {"hlt-lab/voicebench": files}


_RIGHT = {"accuracy": 1, "accuracy_own": 1}
MMAU = Layout(
    "mmau",
    _mmau,
    lambda row: row["answer"][4:],
    ("context", "instruction", "choices", "answer", "other_attributes"),
    _RIGHT,
)
VOICEBENCH = Layout(
    "voicebench",
    _voicebench,
    lambda row: _VOICEBENCH[row["prompt"]],
    ("prompt", "reference", "instruction_id_list", "kwargs"),
    {"rating": 5, "graded": 1, "accuracy": 1, "followed": 1, "refused": 1},
    options={"grader": GRADER},
)
QUESTIONS = [
    MMAU,
    Layout(
        "mmar",
        _mmar,
        _mmar_reply,
        ("audio_path", "question", "choices", "answer", "modality", "category"),
        _RIGHT,
        {"mmar": "video"},
        {"protocol": "mmau"},
    ),
    Layout(
        "vocalsound",
        _vocalsound,
        lambda row: _SAID[row["answer"]],
        ("answer", "spk_id", "age_group"),
        _RIGHT,
        {"vocalsound": "speaker"},
    ),
    Layout(
        "minds14/en-US,zh-CN",
        _minds14,
        lambda row: _INTENTS[row["intent_class"]],
        ("intent_class", "transcription"),
        _RIGHT,
        classes={"intent_class": _INTENTS},
    ),
    Layout(
        "speech-massive/de-DE,de-DE-test",
        _massive,
        lambda row: row["intent_str"],
        ("intent_str", "speaker_id", "locale"),
        _RIGHT,
        {"de-DE": "speaker"},
    ),
    Layout(
        "speech-massive/de-DE-slots",
        _massive,
        lambda row: '{"time": "fünf"}' if "[" in row["annot_utt"] else "{}",
        ("annot_utt",),
        {"slu_f1": 1},
    ),
    Layout(
        "big-bench-audio/formal-fallacies,navigate,object-counting,web-of-lies,graded",
        _big_bench,
        lambda row: _PUZZLES[int(row["path"][-5])][2],
        ("official_answer", "category"),
        {"accuracy": 1, "graded": 1},
        options={"grader": GRADER},
    ),
    VOICEBENCH,
    Layout(
        "voicebench/dialects",
        _voicebench,
        VOICEBENCH.reply,
        (),
        {"graded": 1},
        options={"grader": GRADER},
    ),
]
