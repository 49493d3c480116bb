"""Totals and notes below a table are no samples, and odd rows of data are no notes."""

from pathlib import Path

import openpyxl
import pytest

import earmark
from earmark.data.readers.formats import read_table
from earmark.errors import InputError

BODY = "Reference,Acme,Seconds\n1,my card,my car,3.2\n2,none,None,1\n3,send it,send,2\n"


def read(text, suffix="csv"):
    path = Path(f"a.{suffix}")
    if suffix == "csv":
        path.write_text(text, encoding="utf-8")
    else:
        book = openpyxl.Workbook()
        for line in text.splitlines():
            book.active.append([cell or None for cell in line.split(",")])
        book.save(path)
    return read_table(path, ["Acme"])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("key", ["ID", "#"])
@pytest.mark.parametrize(
    "footer",
    [
        "Total,,,6.2\n\nNotes: confidential\n",
        ",Total,,6.2\nAverage,,12%,2.1\n",
        "Total words,5 words,2 errors,6.2\n",
        "WER,,0.4,\n",
        "Total,5 words,1 error,6.2\n",
        ",WER,9.1%,6.2\n",
        ",,3,6.2\n",
        "Checked by QA,,,\n",
        "\n,transcribed by hand,,\n",
        "\nNote,Row 2 was hard to hear\nConfidential\n",
    ],
)
def test_totals_and_notes_are_skipped(footer, key, suffix):
    table = read(f"{key},{BODY}{footer}", suffix)
    assert table.numbers == [2, 3, 4]
    assert "totals or notes" in table.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        f"ID,{BODY}4,total,,1\n",
        f"ID,{BODY}\n4,note: call back,,\n",
        f"ID,{BODY},no id and no reply,,1\n",
        f"ID,{BODY}extra,12,12,1\n",
        f"ID,{BODY}silence,,,\n",
        "audio,text,seconds\n1.wav,a,1\n2.wav,b,2\n3.wav,c,1\n\nsilence.wav,,4\n",
        "label,acme,x\ndog,dog,1\ncat,dog,2\nrain,rain,1\nsea waves,,4\n",
        "text,acme\na,a\nb,b\nc,c\ntotal,\n",
        "text,acme,other\na,a,a\nb,b,b\nc,c,c\naverage,,\n",
    ],
)
def test_an_odd_last_row_of_data_stays(text):
    table = read(text)
    assert (len(table.rows), table.notes) == (4, [])


@pytest.mark.parametrize("end", ["\n4,cut short\n", "broken in two\n", "\nnote\n4,a,b,1\n"])
def test_a_short_line_that_is_no_note_is_refused(end):
    with pytest.raises(InputError, match=r"row [56]: \d cells?, but the header has 4"):
        read(f"ID,{BODY}{end}")


def test_a_last_row_that_may_be_data_or_totals_needs_a_flag():
    Path("a.csv").write_text("text,reply\nten,10\nsix,6\ntotal,7\n")
    with pytest.raises(InputError, match=r"row 4: .* --assume last_rows=data"):
        earmark.score("a.csv")
    for meaning, rows in (("data", 3), ("totals", 2)):
        assert len(list(earmark.score("a.csv", assume={"last_rows": meaning}).items())) == rows


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_spreadsheets_error_is_no_text(suffix):
    table = read("text,acme\na,#N/A\nb,N/A\nc,#1\n", suffix)
    assert table.values("acme") == [None, "N/A", "#1"]
    assert "#N/A in row 2" in table.notes[0]


def test_subtotals_inside_a_table_are_skipped():
    table = read(f"ID,{BODY}Subtotal,5,5,6.2\n4,total,12,1\n")
    assert (table.numbers, table.notes) == ([2, 3, 4, 6], ["a.csv: skipped the totals in row 5."])
