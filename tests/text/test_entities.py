"""What matters more than WER: entities found in the references, and key terms for each row."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import earmark
from earmark.text.normalize import Normalizer
from earmark.text.transcripts.entities import entities
from tests.support.runs import TEXT, Counting, manifest


def found(text, language="en", normalizer="standard"):
    rules = Normalizer(normalizer)
    tokens = rules.tokens(text, language)
    spans = entities(text, tokens, rules.numbers(tokens, language), language)
    return [f"{kind}: {' '.join(tokens[span.start : span.stop])}" for kind, span in spans]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("It is $12.50, or ten per cent.", ["amount: 12.5 dollars", "amount: 10 percent"]),
        ("the first one came in 2019 with 3 bags", ["number: 1st 1", "number: 2019", "number: 3"]),
        ("that one came first", []),
        ("my zip code is four one nine one two", ["code: 4 1 9 1 2"]),
        ("Call 555-0122 about order AB12.", ["code: 555 0122", "code: ab 12"]),
        ("we sold 2,500,000 in 2019, 2020", ["number: 2500000", "number: 2019 2020"]),
        ("I live at 42 Elm Street, by the 2 hour drive.", ["address: 42 elm street", "number: 2"]),
        ("Write to ann@acme.com today", ["address: ann at acme dot com"]),
        ("find us at acme dot com", ["address: acme dot com"]),
        (
            "Anna Berg met Dr. Lee in New York on Monday.",
            ["name: anna berg", "name: lee", "name: new york"],
        ),
        ("The CEO saw the KPIs. Then I left.", []),
        ("hi my name is linda garcia i lost it", ["name: linda garcia"]),
        ("MY NAME IS JAMES AND I AM HERE", ["name: james"]),
        ("Strong Annual Results Across Every Major Region", []),
    ],
)
def test_what_is_found(text, wanted):
    assert found(text) == wanted


def test_in_other_languages():
    assert found("Der Preis ist 20 €, sagt Anna.", "de") == ["amount: 20 €"]
    assert found("Il voit E\u0301mile a\u0300 Orle\u0301ans", "fr") == [
        "name: émile",
        "name: orléans",
    ]
    assert found("Я живу в Москве", "ru") == ["name: москве"]


def figures(reference, reply, **options):
    metrics = earmark.score([{"text": reference, "asr": reply}], "asr", **options).results[0][
        "metrics"
    ]
    return {name: figure["value"] for name, figure in metrics.items() if name.endswith("_recall")}


def test_an_entity_is_right_only_if_all_of_it_is():
    reference = "Send $25 to Anna Berg at 42 Elm Street, PIN 4821, in 3 days."
    spoken = (
        "send twenty five dollars to anna berg at forty two elm street "
        "pin four eight two one in three days"
    )
    assert set(figures(reference, spoken).values()) == {1}
    assert figures(reference, "Send €25 to Anna Burg at 42 Elm Street, PIN 48215, in 3 weeks.") == {
        "entity_recall": 0.4,
        "number_recall": 1,
        "amount_recall": 0,
        "code_recall": 0,
        "address_recall": 1,
        "name_recall": 0,
    }


def test_a_name_among_other_errors_is_still_found():
    assert figures("we asked mister Berg", "we asked berg today")["name_recall"] == 1
    assert figures("we asked Anna Berg", "we asked anna van berg")["name_recall"] == 0


def test_references_without_entities_have_no_such_figures():
    assert figures("good morning", "good morning") == {}


PIECES = [
    "Anna",
    "Berg",
    "$5",
    "42",
    "Elm",
    "Street",
    "dot",
    "com",
    "at",
    "AB12",
    "the",
    ".",
    "name is",
    "one",
]


@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=12),
    st.sampled_from(["standard", "clean", "none"]),
)
def test_entities_never_overlap_and_a_perfect_reply_has_them_all(pieces, normalizer):
    text, rules = " ".join(pieces), Normalizer(normalizer)
    tokens = rules.tokens(text)
    spans = [span for _, span in entities(text, tokens, rules.numbers(tokens, None), None)]
    places = [place for span in spans for place in span]
    assert places == sorted(set(places))
    assert all(spans)
    assert set(places) <= set(range(len(tokens)))
    recalls = figures(text, text, normalizer=normalizer)
    assert set(recalls.values()) == ({1} if spans else set())


@pytest.mark.parametrize(
    "cell", [["new card", "send"], "new card; send", "new card, send", "['new card', 'send']"]
)
def test_each_row_brings_its_own_terms(cell):
    rows = [
        {"text": TEXT, "asr": "please send my new cart", "Terms": cell},
        {"text": TEXT, "asr": "", "Terms": None},
    ]
    report = earmark.score(rows, "asr", keyword_column="terms", keywords=["SEND"])
    recall = report.results[0]["metrics"]["keyword_recall"]
    assert (recall["value"], recall["units"]) == (pytest.approx(1 / 3), 3)
    assert ["new card", 1, 0, 0, 0] in report.results[0]["details"]["keywords"]["rows"]


def test_terms_are_sent_as_hints_unless_they_are_only_to_be_scored():
    sent = []
    system = Counting(answer=lambda request: sent.append(request.keywords) or TEXT)
    data = manifest(2, terms=lambda n: ["card"] * n)
    earmark.run(data, {"a": system})
    report = earmark.run(
        data, {"a": system}, keywords=["send"], keyword_column="terms", no_hints=True
    )
    assert (report.calls["made"], report.results[0]["metrics"]["keyword_recall"]["units"]) == (0, 3)
    earmark.run(data, {"a": system}, keywords=["send"], keyword_column="terms")
    assert sorted(sent) == [(), (), ("send",), ("send", "card")]


def test_a_bad_cell_of_terms_names_its_row():
    rows = [{"id": "x", "text": "a", "asr": "a", "terms": {"a": 1}}]
    with pytest.raises(earmark.InputError, match=r"'x'.*column 'terms' must hold a list"):
        earmark.score(rows, "asr", keyword_column="terms")
