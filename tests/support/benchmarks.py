"""Small copies of the suites' data sets, in the hub's real layouts, that hold real audio.

The recordings are real and no two are alike. Labels are dealt out to them, and describe nothing.
"""

import tomllib
from functools import cache
from itertools import count

from earmark.audio.files import BytesClip
from earmark.suites.catalog import locate
from earmark.systems.base import Reply, System
from tests.support import SHARED, read_jsonl
from tests.support.hub import HubSet, audio, parquet

DATA = SHARED / "data"
AMI_COMMIT = "46f28f2503e2ec48f8867a84eef356c70476beab"
# Config, and the language whose recordings it gets. The test data has no Hindi.
FLEURS = {
    "en_us": "en-US",
    "de_de": "de",
    "fr_fr": "fr",
    "es_419": "es-419",
    "hi_in": "ru",
    "cmn_hans_cn": "cmn-Hans",
    "ja_jp": "ja",
}
EMOTIONS = ["neutral"] * 6 + ["joy", "anger", "surprise", "sadness", "disgust", "fear"]
TASKS = [
    ("Perception", "Linguistics", "Phonology", "pause_perception"),
    ("Perception", "Paralinguistics", "Speaking Style", "pitch_comparison"),
    ("Reasoning", "Linguistics", "Phonology", "puns_interpretation"),
    ("Reasoning", "Linguistics", "Semantics", "casual_reasoning"),
]
OPTIONS = [
    (["rising", "falling", "level", "None"], "None"),
    ([None, "first", None, "second"], "second"),
    (["B", "A", "D", "C"], "B"),
    (["one", None, "two", None], "two"),
]


class Scripted(System):
    """A system that replies with `answer(request)`, and keeps what it was asked."""

    reads = local = True
    _made = count()

    def __init__(self, answer):
        self.answer, self.asked, self._number = answer, [], next(self._made)

    def identity(self):
        return {"provider": "scripted", "number": self._number}

    async def reply(self, request):
        self.asked.append(request)
        return Reply(self.answer(request))


class Sets:
    """`sets` is what a `Hub` serves, and `rows` has the row of each clip by its digest."""

    def __init__(self):
        self.rows = {}
        self._lengths = count()
        self._speech = read_jsonl(DATA / "librispeech/manifest.jsonl")
        files = {
            "google/fleurs": self._fleurs(),
            "facebook/voxpopuli": self._voxpopuli(),
            "qmeeus/slurp": self._slurp(),
            "AudioLLMs/meld_emotion_test": self._meld(),
            "edinburghcstr/ami": self._ami(),
            "FluidInference/musan": self._musan(),
            "philgzl/wham": self._wham(),
            "ddwang2000/MMSU": self._mmsu(),
        }
        pins = {"edinburghcstr/ami": AMI_COMMIT}
        for suite in ("voicepro", "mmsu"):
            for source in tomllib.loads(locate(suite)[0].read_text("utf-8"))["sources"].values():
                pins[source.get("hub")] = source.get("revision", "")
        self.sets = {name: HubSet(content, pins[name]) for name, content in files.items()}

    def _cell(self, path=None, *format, **options):
        """The start of a recording, with a length that no other has."""
        number = next(self._lengths)
        path = path or DATA / "librispeech" / self._speech[number % len(self._speech)]["audio"]
        return audio(path, *format, seconds=0.6 + number / 1000, **options)

    def _pack(self, rows, column="audio", **options):
        self.rows |= {BytesClip(row[column]["bytes"], "").digest(): row for row in rows}
        return parquet(rows, group=4, **options)

    def _fleurs(self):
        clips = read_jsonl(DATA / "fleurs/manifest.jsonl")
        files = {}
        for config, language in FLEURS.items():
            rows = [
                {
                    "id": 1660 + i // 2,
                    "num_samples": round(clip["duration"] * 16_000),
                    "path": f"/home/{clip['id']}.wav",
                    "audio": self._cell(
                        DATA / "fleurs" / clip["audio"], "WAV", "FLOAT", name=f"{clip['id']}.wav"
                    ),
                    "transcription": clip["text"].lower(),
                    "raw_transcription": clip["text"],
                    "gender": i % 2,
                    "language": "English",
                }
                for i, clip in enumerate([c for c in clips if c["language"] == language][:4])
            ]
            packed = self._pack(rows, classes={"gender": ["male", "female", "other"]})
            files[f"parquet-data/{config}/test-00000-of-00001.parquet"] = packed
            files[f"parquet-data/{config}/train-00000-of-00001.parquet"] = b"not for testing"
        return files | {"fleurs.py": b"raise SystemExit('a loading script')"}

    def _voxpopuli(self):
        files = {}
        for start, config, accents in (
            (0, "en", ["None"]),
            (20, "en_accented", ["en_de", "en_pl"]),
        ):
            rows = [
                {
                    "audio_id": clip["id"],
                    "language": 0,
                    "audio": self._cell(),
                    "raw_text": clip["text"].capitalize(),
                    "normalized_text": "" if i == 0 else clip["text"].lower(),
                    "speaker_id": str(i % 3),
                    "is_gold_transcript": i != 1,
                    "accent": accents[i % len(accents)],
                }
                for i, clip in enumerate(self._speech[start : start + 8])
            ]
            for shard in (0, 1):
                files[f"{config}/test-0000{shard}-of-00002.parquet"] = self._pack(
                    rows[4 * shard : 4 * shard + 4], classes={"language": [config]}
                )
        return files

    def _slurp(self):
        gold = slurp_gold()
        chosen = [r for r in gold if r["intent"] in ("music", "game", "post", "set")]
        chosen += [r for r in gold if r["entities"] and r not in chosen][:8]
        intents = sorted({row["intent"] for row in gold})
        rows = [
            {
                "slurp_id": row["slurp_id"],
                "sentence": row["sentence"],
                "annotation": row["sentence_annotation"],
                "intent": intents.index(row["intent"]),
                "audio": self._cell(None, "FLAC", name=f"audio-{row['slurp_id']}{microphone}.flac"),
            }
            for row in chosen
            for microphone in ("", "-headset")
        ]
        packed = self._pack(rows, classes={"intent": intents})
        return {
            "data/test-00000-of-00001-9f3a.parquet": packed,
            "data/devel-00000-of-00001.parquet": b"-",
        }

    def _meld(self):
        forms = ["The speaker's words suggest {}.", "With no fear of error, theirs is a {} state."]
        rows = [
            {"context": self._cell(), "instruction": "Which?", "answer": forms[i % 2].format(label)}
            for i, label in enumerate(EMOTIONS)
        ]
        return {"data/test-00000-of-00001.parquet": self._pack(rows, "context")}

    def _ami(self):
        turns = read_jsonl(DATA / "harper-valley/manifest.jsonl")
        calls = list(dict.fromkeys(turn["call_id"] for turn in turns))[:2]
        rows = [
            {
                "meeting_id": turn["call_id"],
                "audio_id": turn["id"],
                "text": turn["text"].upper(),
                "audio": self._cell(DATA / "harper-valley" / turn["audio"]),
                "begin_time": 100.0 + 5 * turn["turn"],
                "end_time": 104.0 + 5 * turn["turn"],
                "microphone_id": "H00",
                "speaker_id": turn["speaker"],
            }
            for turn in reversed(turns)
            if turn["call_id"] in calls
        ]
        packed = self._pack(rows)
        return {f"{config}/test-00000-of-00001.parquet": packed for config in ("ihm", "sdm")}

    def _musan(self):
        paths = ["noise/free-sound/0.wav", "noise/sound-bible/0.wav", "music/fma/0.wav"]
        sounds = [DATA / f"ambience/audio/{name}.flac" for name in ("rain", "city", "birds")]
        return {p: self._cell(sound)["bytes"] for p, sound in zip(paths, sounds, strict=True)}

    def _wham(self):
        cafe = DATA / "ambience/audio/coffee-shop.flac"
        rows = [{"audio": self._cell(cafe, "OGG"), "name": f"cafe{i}"} for i in range(2)]
        return {"data/test-00000-of-00001.parquet": self._pack(rows), "data/train-0.parquet": b"-"}

    def _mmsu(self):
        rows = []
        for i in range(16):
            (*levels, task), (options, answer) = TASKS[i // 4], OPTIONS[i % 4]
            container = ["WAV", "MP3", "FLAC", "OGG"][(i + i // 4) % 4]
            rows.append(
                {"id": f"{task}_{i}", "task_name": task, "question": f"What is heard in clip {i}?"}
                | {"audio": self._cell(None, container, stereo=i % 5 == 0, name=f"{i}.wav")}
                | dict(zip(("choice_a", "choice_b", "choice_c", "choice_d"), options, strict=True))
                | dict(zip(("category", "sub-category", "sub-sub-category"), levels, strict=True))
                | {"answer_gt": answer, "linguistics_sub_discipline": "Prosody"}
            )
        return {
            f"data/train-0000{shard}-of-00003.parquet": self._pack(rows[6 * shard : 6 * shard + 6])
            for shard in range(3)
        }


@cache
def slurp_gold():
    return read_jsonl(SHARED / "golden/slurp/test_gold.jsonl.gz")


@cache
def benchmark_sets():
    return Sets()
