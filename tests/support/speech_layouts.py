"""The layouts of the suites for transcription and translation."""

from tests.support.layouts import CARD, ROWS, Layout, clip, sentence, shard

_IDS = {
    "ami": "AMI_EN2002a_H0{0}_FEO07{0}_0147251_0147568",
    "earnings22": "443229{0}/12.wav",
    "gigaspeech": "YOU100000013{0}_S0000042",
    "spgispeech": "0018ad922e541b415ae60e175160b97{0}/118.wav",
    "voxpopuli": "20180612-0900-PLENARY-3-en_20180612-09:02:4{0}_1",
}
_CLEANED = {"ami": "_cleaned", "gigaspeech": "_cleaned", "voxpopuli": "_cleaned_aa"}


def _leaderboard_rows(pattern):
    """The last has only a filler, and so is dropped."""
    texts = [*map(sentence, range(ROWS)), "Mm."]
    return [
        {"audio": clip(), "text": text, "id": pattern.format(n), "audio_length_s": 0.4}
        for n, text in enumerate(texts)
    ]


def _audiobench(language, name=lambda n: None):
    rows = [
        {"context": clip(name(n)), "instruction": "Transcribe.", "answer": sentence(n, language)}
        for n in range(ROWS)
    ]
    return {shard("data"): rows}


def _leaderboard():
    ids = _IDS | {name + suffix: _IDS[name] for name, suffix in _CLEANED.items()}
    files = {shard(config): _leaderboard_rows(pattern) for config, pattern in ids.items()}
    for split in ("test.clean", "test.other"):
        files[shard("librispeech", split)] = _leaderboard_rows("108{0}-134686-0000")
    chunks = [
        {"id": f"{call}-{n}", "parent_id": f"call{call}", "chunk_index": n, "duration": 0.4}
        | {"file_name": f"{2 * call + n}.wav"}
        for call in range(ROWS)
        for n in (1, 0)
    ]
    calls = [
        {"id": f"call{n}", "transcript": f"{sentence(2 * n)} {sentence(2 * n + 1)}"}
        | {"duration": 0.8, "file_name": f"call{n}.mp3"}
        for n in range(ROWS)
    ]
    return {
        "hf-audio/open-asr-leaderboard": files,
        "AudioLLMs/tedlium3_test": _audiobench("en"),
        "ArtificialAnalysis/Earnings22-Cleaned-AA": {"earnings22_cleaned_aa_v1.jsonl": calls},
        "ArtificialAnalysis/Earnings22-Cleaned-AA-chunked": {
            "earnings22_cleaned_aa_chunked_v1.jsonl": chunks,
            **{f"audio/{row['file_name']}": clip()["bytes"] for row in chunks},
        },
    }


def _librispeech():
    splits = ("test.clean", "test.other")
    files = {shard("librispeech", s): _leaderboard_rows("108{0}-134686-0000") for s in splits}
    return {"hf-audio/open-asr-leaderboard": files}


def _longform():
    files = {
        shard(config): [{"audio": clip(), "text": sentence(n)} for n in range(ROWS)]
        for config in ("earnings21", "earnings22")
    }
    return {"hf-audio/asr-leaderboard-longform": files}


def _multilingual():
    files = {CARD: []}
    for corpus, language, name in (
        ("fleurs", "de", "1000000000{}.wav"),
        ("mcv", "fr", "common_voice_fr_1729938{}.mp3"),
        ("mls", "es", "1066{}_6706_000000.flac"),
    ):
        path = f"data/{corpus}/{language}_test.parquet"
        data = [{"split": "test", "path": path}]
        files[CARD].append({"config_name": f"{corpus}_{language}", "data_files": data})
        files[path] = [
            {"audio": clip(), "text": sentence(n, language), "file_name": name.format(n)}
            | {"duration": 0.4}
            for n in range(ROWS)
        ]
    return {"hf-audio/open-asr-leaderboard-multilingual-datasets": files}


def _fleurs():
    files = {
        shard(f"parquet-data/{config}"): [
            {"id": 1660 + n // 2, "audio": clip(f"{n}.wav"), "language": "Any"}
            | {"raw_transcription": (text := sentence(n // 2, language))}
            | {"transcription": text.lower()}
            for n in range(2 * ROWS)
        ]
        for config, language in (("en_us", "en"), ("cmn_hans_cn", "cmn"), ("th_th", "th"))
    }
    return {"google/fleurs": files}


def _common_voice():
    def rows(locale, language):
        return [
            {"client_id": f"c{n}", "path": f"{n}.mp3", "audio": clip(), "locale": locale}
            | {"sentence": sentence(n, language)}
            for n in range(ROWS)
        ]

    return {
        "lmms-lab-audio/common_voice_15": {
            shard(locale): rows(locale, language)
            for locale, language in (("en", "en"), ("zh-CN", "cmn"))
        },
        "fixie-ai/common_voice_17_0": {"ja/test/0000.parquet": rows("ja", "ja")},
    }


def _mls():
    files = {
        shard(config): [
            {"audio": clip(), "id": f"{n}_1_0", "speaker_id": n, "chapter_id": 1}
            | {"transcript": sentence(n, language)}
            for n in range(ROWS)
        ]
        for config, language in (("german", "de"), ("portuguese", "pt"))
    }
    return {"facebook/multilingual_librispeech": files}


def _aishell():
    return {"AudioLLMs/aishell_1_zh_test": _audiobench("cmn", "BAC009S076{}W0121.wav".format)}


def _covost():
    directions = {"de_en": "de en", "fr_en": "fr en", "en_zh-CN": "en cmn", "en_ja": "en ja"}
    files = {
        shard(config): [
            {"client_id": f"c{n}", "audio": clip(), "id": f"common_voice_{n}"}
            | {"sentence": sentence(n, pair[:2]), "translation": sentence(n, pair[3:])}
            for n in range(ROWS)
        ]
        for config, pair in directions.items()
    }
    return {"fixie-ai/covost2": files}


def _words(row):
    if "audio" not in row and "path" in row:
        return sentence(int(row["path"].removeprefix("audio/").removesuffix(".wav")))
    names = ("translation", "text", "answer", "raw_transcription", "sentence", "transcript")
    return next(row[name] for name in names if name in row)


_AUGUST = {"protocol": "leaderboard"}
_MULTILINGUAL = "leaderboard-multilingual/fleurs_de,mcv_fr,mls_es"
SPEECH = [
    Layout(
        "leaderboard",
        _leaderboard,
        _words,
        ("text", "answer", "context"),
        groups={"librispeech_clean": "speaker", "ami": "speaker", "earnings22": "call_id"}
        | {"gigaspeech": "recording_id", "spgispeech": "call_id", "voxpopuli": "recording_id"},
    ),
    Layout(
        "leaderboard",
        _leaderboard,
        _words,
        ("transcript", "parent_id", "chunk_index", "file_name"),
        {"wer": 0, "wer_own": 0},
        {"ami_cleaned": "speaker", "earnings22_chunked": "sample"},
        _AUGUST,
    ),
    Layout("leaderboard-longform", _longform, _words, ("text",)),
    Layout(
        _MULTILINGUAL,
        _multilingual,
        _words,
        ("text", "file_name"),
        groups={"fleurs_de": "sentence_id", "mls_es": "speaker"},
    ),
    Layout(_MULTILINGUAL, _multilingual, _words, (), {"wer": 0, "wer_own": 0}, options=_AUGUST),
    Layout("librispeech", _librispeech, _words, ("text",), groups={"other": "speaker"}),
    Layout(
        "fleurs/en_us,cmn_hans_cn,th_th",
        _fleurs,
        _words,
        ("raw_transcription",),
        groups={"en_us": "sentence_id"},
    ),
    Layout(
        "common-voice/v15-en,v15-zh-CN,v17-ja",
        _common_voice,
        _words,
        ("sentence", "client_id"),
        groups={"v17-ja": "speaker"},
    ),
    Layout(
        "mls/german,portuguese",
        _mls,
        _words,
        ("transcript", "speaker_id"),
        groups={"german": "speaker"},
    ),
    Layout("aishell", _aishell, _words, ("answer", "context"), groups={"aishell": "speaker"}),
    Layout(
        "covost2/de_en,fr_en,en_zh-CN,en_ja",
        _covost,
        _words,
        ("translation", "client_id"),
        {"bleu": 1, "chrf": 1},
        {"en_ja": "speaker"},
    ),
]
