"""Normalisers in every script, Whisper's two, and a user's replacements."""

import importlib.util
import json
import unicodedata
from importlib.resources import files
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine

import earmark
from earmark.errors import InputError
from earmark.text.align import edits
from earmark.text.normalize import NORMALIZERS, Normalizer
from tests.support import read_jsonl, unavailable


@pytest.mark.parametrize(
    ("language", "reference", "reply", "errors", "units"),
    [
        ("bn", "আমি ভাত খাই।", "আমি ভাত খাও", 1, 3),
        ("hi", "\u095bरा रुको", "ज\u093cरा रुको", 0, 2),
        ("ml", "അവന്\u200d വന്നു", "അവന് വന്നു", 1, 2),
        ("lo", "ສະບາຍ ດີ", "ສະບາຍດີ", 0, 7),
        ("km", "សួស្តី។", "សួស្តិ", 1, 6),
        ("my", "မင်္ဂလာပါ။", "မင်္ဂလာ ပါ", 0, 9),
        ("bo", "བོད་སྐད།", "བོད སྐད", 0, 6),
        ("ja", "ｺｰﾋｰを２杯、ください。", "コーヒーを2杯ください", 0, 11),
        ("ja", "か\u3099っこう", "がっこう", 0, 4),
        ("yue", "𠮶個iPhone 15呀", "𠮶 個 iphone 15 呀", 0, 5),
        ("en", "I said 你好 twice", "i said 你号 twice", 1, 5),
        ("he", "\u200fצה״ל וג׳ירפה", "צה\"ל וג'ירפה", 0, 2),
        ("he", "בית־ספר", "בית ספר", 0, 2),
        ("ar", "كَتَبَ الدَّرْسَ، ﻻ", "كتب الدرس لا", 0, 3),
        ("ar", "سأل", "سال", 1, 1),
        ("fa", "می\u200cروم", "میروم", 0, 1),
        ("az", "İKİ QIZ", "iki qız", 0, 2),
        ("Turkish", "I\u0307STANBUL'DA", "istanbul’da", 0, 1),
        ("en", "İstanbul", "Istanbul", 0, 1),
        ("el", "ΟΔΟΣ", "οδος", 0, 1),
        ("uk", "пʼять", "п'ять", 0, 1),
        ("de", "Donau\u00addampfer E-Mail", "donaudampfer e mail", 0, 3),
        ("de", "1.000 Leute", "1000 Leute", 0, 2),
        ("de", "1,500 Liter", "1500 Liter", 1, 2),
        ("fr", "1,5 litre", "15 litre", 1, 2),
        ("fr", "six pence,merci", "6 pence merci", 0, 3),
        ("pt", "um gato 😀", "gato", 1, 2),
        ("en", "go on", "\x1b[38;5;71mgo\x1b[0m on", 0, 2),
        (None, "um, twenty five", "25", 0, 1),
    ],
)
def test_each_script_keeps_its_letters_and_loses_its_punctuation(
    language, reference, reply, errors, units
):
    said, heard = Normalizer().pair(reference, reply, language)
    assert (edits(said, heard).errors, len(said)) == (errors, units)


LANGUAGES = st.sampled_from([None, "en", "de", "tr", "hi", "th", "zh", "ja", "ko", "ar", "zxx"])


@given(st.text(), LANGUAGES, st.sampled_from(NORMALIZERS))
def test_tokens_are_never_blank(text, language, name):
    assert all(token.split() == [token] for token in Normalizer(name).tokens(text, language))


@given(st.text(st.characters(categories=["L", "Zs", "Po"])), LANGUAGES)
def test_composed_and_decomposed_text_are_equal(text, language):
    forms = [unicodedata.normalize(form, text) for form in ("NFC", "NFD")]
    assert Normalizer().tokens(forms[0], language) == Normalizer().tokens(forms[1], language)


@pytest.fixture(scope="module")
def published():
    """The copy of OpenAI's normalisers in transformers, loaded without the rest of it."""
    if not (package := importlib.util.find_spec("transformers")):
        unavailable("transformers is not installed")
    path = Path(package.origin).parent / "models/whisper/english_normalizer.py"
    spec = importlib.util.spec_from_file_location("published", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    spellings = json.loads((files("whisper_normalizer") / "normalizers/english.json").read_text())
    return {
        "whisper-basic": module.BasicTextNormalizer(),
        "whisper-english": module.EnglishTextNormalizer(spellings),
    }


@pytest.mark.parametrize("name", ["whisper-basic", "whisper-english"])
def test_whisper_normalizers_match_the_published_ones_on_a_real_call(shared, published, name):
    call = read_jsonl(shared / "data/transcripts/earnings21/eval10.jsonl")[0]
    for text in (call["text"], call["google"] + " (never [closed" * 20):
        assert Normalizer(name).tokens(text, "en") == published[name](text).split()


WORDS = "kinda sorta dunno 'cause cause Mr. colour won't he's (aside) [tag] < ( twenty one point $5"
WORDS += " 1,000 and a half dollars cents um café किताब 's % -3"


@given(words=st.lists(st.sampled_from(WORDS.split()), max_size=10))
def test_whisper_normalizers_match_the_published_ones_on_generated_text(published, words):
    text = " ".join(words)
    for name, normalize in published.items():
        assert Normalizer(name).tokens(text, "en") == normalize(text).split()


def test_only_none_counts_chinese_by_white_space():
    assert Normalizer("whisper-basic").tokens("你好，世界", "zh") == list("你好世界")
    assert Normalizer("none").tokens("你好，世界  Hi!", "zh") == ["你好，世界", "Hi!"]


@pytest.mark.parametrize(
    ("replacements", "text", "expected"),
    [
        ({"e mail": "email"}, "E-Mail or e  mail", "email or email"),
        ({"cat": "dog"}, "Cat, cats, bobcat", "dog cats bobcat"),
        ({"[noise]": "", "<unk>": ""}, "a noise [noise] <unk>", "a noise"),
        ({"new": "old", "new york": "nyc", "nyc": "no"}, "new New York", "old nyc"),
        ({"c++": r"cpp \g<0>"}, "C++ and C", "cpp g 0 and c"),
        ({"@": "at"}, "ann@home", "ann at home"),
        ({"don": "donald"}, "Don, don't", "donald do not"),
        ({"कि": "X"}, "कि किताब", "x किताब"),
        ({"café": "bar"}, "cafe\u0301", "bar"),
        ({"app": "应用", "甚麼": "什么"}, "是甚麼app", "是 什 么 应 用"),
    ],
)
def test_replacements_take_whole_words_and_phrases(replacements, text, expected):
    assert Normalizer(replacements=replacements).tokens(text, None) == expected.split()


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="whisper-basic"):
        Normalizer("whisper_basic")
    with pytest.raises(InputError, match="needs a word"):
        Normalizer(replacements={" ": "x"})


@pytest.mark.parametrize("code", "ar de es fr hi it ja ko nl pl pt ru sv th tr vi zh".split())
def test_a_spelled_number_equals_its_own_digits_and_no_others(code):
    engine, numbers = RbnfEngine.for_language(code), [*range(2, 25), 71, 99, 342, 1001, 25_000]
    spelled = ["".join(engine.iter_format_number(n, "spellout-numbering")) for n in numbers]
    rows = [
        {"text": str(number), "same": words, "next": other, "language": code}
        for number, words, other in zip(numbers, spelled, spelled[1:] + spelled[:1], strict=True)
    ]
    items = earmark.score(rows, ["same", "next"]).items()
    assert [i for i in items if (i["errors"] == 0) != (i["system"] == "same")] == []
