from pathlib import Path

import pytest

import earmark
from earmark.data.terms import read_replacements, read_terms
from earmark.errors import InputError


def write(name, text):
    Path(name).write_text(text, encoding="utf-16")
    return name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "# drugs\r\nZoë Labs\r\n\r\n 007 \r\nZoë  Labs"),
        ("a.csv", "Term;Weight\nZoë Labs;2\n007;1\n"),
        ("a.csv", "Zoë Labs, 007"),
        ("a.txt", "Zoë Labs, 007"),
        ("a.txt", "Key terms\nZoë Labs\n007"),
        ("a.csv", "Product,Boost\nZoë Labs,2\n007,1\n"),
        ("a.tsv", "Note\tPhrase\nours\tZoë Labs\n\t007\n"),
        ("a.json", '{"keywords": ["Zoë Labs", "007"]}'),
    ],
)
def test_terms(name, text):
    assert read_terms(write(name, text)) == ["Zoë Labs", "007"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "# ours\no k => okay\nuh =>\n"),
        ("a.txt", "o k --> okay\nuh -->\n"),
        ("a.txt", '- "o k" => "okay"  # ours\n- uh => ""\n'),
        ("a.txt", "o k → okay\nuh →\n"),
        ("a.csv", "wrong;correct;why\no k;okay;ours\nuh;;\n"),
        ("a.tsv", "o k\tokay\nuh\t\n"),
        ("a.csv", "From,To\no k,okay\nuh,\n"),
        ("a.json", '{"o k": "okay", "uh": ""}'),
        ("a.toml", '[replacements]\n"o k" = "okay"\nuh = ""\n'),
    ],
)
def test_replacements(name, text):
    assert read_replacements(write(name, text)) == {"o k": "okay", "uh": ""}


@pytest.mark.parametrize(
    ("read", "name", "text", "cause"),
    [
        (read_terms, "a.txt", "\n", "no terms"),
        (read_terms, "a.json", '{"a": 1}', "expected a list"),
        (read_replacements, "a.txt", "a => b\nc d\n", "row 2: expected a pair"),
        (read_replacements, "a.txt", "a <-> b\n", "row 1: expected a pair"),
        (read_replacements, "a.txt", "a => b\na => c\n", "row 2: row 1 replaces 'a'"),
    ],
)
def test_bad_lists(read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(write(name, text))


def test_a_key_term_that_is_never_said_gets_a_note():
    rows = [{"text": "ask Acme", "reply": "ask acne"}]
    notes = earmark.score(rows, keywords=write("a.txt", "Acme\nZenith")).to_dict()["notes"]
    (note,) = [note for note in notes if "Zenith" in note]
    assert "Acme" not in note
