import pytest

from earmark.errors import InputError
from earmark.systems.base import Reply
from tests.support.tasks import Scripted, column, result, run, score, values

CASES = {
    "18": "18",
    "You have eighteen fruits.": "18",
    "$1,250.50": "1250.5",
    "It is minus five.": "-5",
    "0": "0",
    "<think>7 or 8</think>9": "9",
    '{"reason": "3 and 4", "answer": 7}': "7",
    r"3 + 4 gives $\boxed{7}$, in 2 steps": "7",
    "Two and three.\n**Answer:**\n5": "5",
    "The answer is 7. That took 2 steps.": "7",
    "The answer is 7, because 3 and 4 make it.": "7",
    "The answer is 7. Wait, I missed 1. The answer is 8.": "8",
    "It is not 7, it is 8.": "8",
    "Let's count them one by one:\n1. A flute\n2. Two drums\nYou have 3 instruments.": "3",
    "You have 5 fruits:\n- 2 apples\n- 3 pears": "5",
    "You have 2 apples and 3 pears, a total of 5.": "5",
    "With 2 apples and 3 pears you have **5** fruits.": "5",
    "She has 2 trains. Each goes 230/2 = 115 miles in two days.": "115",
    "It is " + "1 + " * 15 + "1 = 16.": "16",
    "7 or 8": None,
    "The answer is 7 or 8.": None,
    "Between 5 and 7.": None,
    "At least 5.": None,
    "The answer is 3/4.": None,
    "Two dozen.": None,
    "You have 8 fruits. 3 are apples.": None,
    "- 2 apples\n- 3 pears": None,
    "1. A flute\n2. A drum": None,
    "Which one do you mean?": None,
    "Many.": None,
}


def test_the_final_number_is_read_and_never_guessed():
    report = score("number", [{"answer": 7, "reply": reply} for reply in CASES])
    assert dict(zip(CASES, column(report, "parsed"), strict=True)) == CASES
    assert column(report, "outcome") == ["ok" if read else "unparsed" for read in CASES.values()]
    assert column(report, "right") == [read == "7" for read in CASES.values()]


@pytest.mark.parametrize("truth", [1200, 1200.0, "1200", "1,200", " $1200.00 "])
def test_a_truth_is_its_value(truth):
    report = score("number", [{"answer": truth, "reply": "Twelve hundred."}])
    assert values(report) == {"accuracy": 1}
    assert result(report)["baselines"] == {"majority": {"accuracy": 1}}


@pytest.mark.parametrize("truth", ["1,5", "3/4", "7 or 8", "many", True])
def test_a_truth_that_is_no_number_is_refused(truth):
    with pytest.raises(InputError, match=r"row 1.*'answer' must be one number"):
        score("number", [{"answer": truth, "reply": "1"}])


def test_working_that_is_cut_short_has_no_answer():
    rows = [{"answer": 7, "said": said} for said in ("First, 3 + 4 = 7. Then", "Answer: 7. It")]
    system = Scripted(lambda request: Reply(request.row["said"], "cut_short"))
    assert column(run("number", rows, system), "parsed") == [None, "7"]
