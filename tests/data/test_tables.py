"""Every table format, saved in every way, gives the same samples or says what is wrong."""

import csv
import datetime
import gzip
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import earmark
from earmark.data.load import load
from earmark.data.readers import limits
from earmark.data.readers.encoding import read_text
from earmark.data.readers.formats import read_table
from earmark.errors import InputError

ROWS = [
    {"id": "007", "text": "Hello, “café” world", "hyp": "hello cafe world"},
    {"id": "008", "text": "NA", "hyp": "None"},
    {"id": "009", "text": "null", "hyp": ""},
]
CSV = 'id,text,hyp\n007,"Hello, “café” world",hello cafe world\n008,NA,None\n009,null,\n'
BARE = "id;text;hyp\n007;Hello, “café” world;hello cafe world\n008;NA;None\n009;null;\n"
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def scored(data, **options):
    dataset = load(data, target="text", audio=False, **options)
    return [
        {"id": s.id, "text": s.fields["text"], "hyp": s.fields.get(dataset.outputs[0])}
        for s in dataset.samples
    ]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", CSV), ("a.jsonl", JSONL)], ids=["csv", "jsonl"]
)
def test_encodings_and_line_ends(name, text, newline, encoding):
    assert scored(write(name, text.replace("\n", newline).encode(encoding))) == ROWS


SAVED = {
    "semicolons.csv": BARE,
    "tabs.csv": BARE.replace(";", "\t"),
    "pipes.csv": BARE.replace(";", "|"),
    "excel-unicode.txt": BARE.replace(";", "\t").encode("utf-16"),
    "declared.csv": "sep=;\n" + BARE,
    "headers.CSV": CSV.replace("id,text,hyp", " ID ,Text, Hyp"),
    "blank-rows.csv": "\n" + CSV.replace("\n008", "\n\n  \n,,\n008") + ",,\n\n",
    "title.csv": "Vendor results, March\nLanguage:,en\n\n" + CSV,
    "trailing.csv": CSV.replace("\n", ",,\n"),
    "trailing-in-rows.csv": CSV.replace("\n", ",\n").replace("hyp,", "hyp"),
    "spaces.csv": CSV.replace("007,", "007, ").replace("NA,", " NA , "),
    "totals.csv": CSV + "Total,,3\n",
    "index.csv": ",id,text,hyp\n" + "".join(f"0,{line}\n" for line in CSV.splitlines()[1:]),
    "joined.csv": CSV.replace("008", "\ufeffid,text,hyp\n008"),
    "packed.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "packed.jsonl.gz": gzip.compress(JSONL.encode(), mtime=0),
    "nemo-style.json": JSONL,
    "unnamed.manifest": JSONL,
    "list.jsonl": json.dumps(ROWS, indent=1),
    "list.json": json.dumps(ROWS),
    "wrapped.json": json.dumps({"id": "export", "tags": ["a"], "data": ROWS}),
    "wrapped-oddly.json": json.dumps({"version": 2, "calls": ROWS}, indent=2),
    "by-id.json": json.dumps({r["id"]: {"text": r["text"], "hyp": r["hyp"]} for r in ROWS}),
    "by-column.json": json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
    "frame.json": json.dumps({k: {n: r[k] for n, r in enumerate(ROWS)} for k in ROWS[0]}),
    "split.json": json.dumps({"columns": [*ROWS[0]], "data": [[*r.values()] for r in ROWS]}),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_they_are_saved(name):
    assert scored(write(name, SAVED[name])) == ROWS


PLAIN = b"id,text,hyp\n" + b"".join(b"%d,what is my balance today,b\n" % n for n in range(60))
BROKEN = [
    ("a.csv", "id,text,hyp\n1,a,b\n\n2,hello, world,b\n", "row 4: 4 cells, but the header has 3"),
    ("a.csv", "id,text,hyp\n1,a,b\n2,hello, world,\n", "row 3: 4 cells"),
    ("a.csv", "id,text,hyp\n1,a,b\n2,a\n", "row 3: 2 cells"),
    ("a.csv", 'id,text,hyp\n1,"a\nb",c\n2,"open,b\n3,a,b\n', "row 4: a quote"),
    ("a.csv", 'id,text,hyp\n1,"open,b\n2,shut",b\n', "row 2: a quote"),
    ("a.csv", "id,text,hyp,Text\n1,a,b,c\n", "row 1: .* 'Text' twice, in columns 2 and 4"),
    ("a.csv", "id,text,hyp\n1,a,b\n2,a,b\n1,a,b\n", "row 4: the id '1' is repeated: row 2"),
    ("a.csv", "id,text,hyp\n", "no rows"),
    ("a.csv", "", "empty"),
    ("a.csv", "id,text,hyp\n1,привет мир,b\n".encode("cp1251"), "row 2: .* --encoding"),
    ("a.csv", "id,text,hyp\n1,こんにちは,b\n".encode("shift_jis"), "row 2: .* --encoding"),
    ("a.csv", "id,text,hyp\n1,el niño comió,b\n".encode() + b"2,\xe9,b\n", "row 3: .* as UTF-8"),
    ("a.csv", PLAIN + "x,I’d like a café,b\n".encode() + b"y,caf\xe9,b\n", "row 63: .* as UTF-8"),
    ("a.csv", PLAIN + "x,café,b\ny,b,é".encode()[:-1], "row 63: not a text file in UTF-8"),
    ("a.csv", PLAIN + b"x,a\0,b\n", "row 62: .* NUL byte"),
    ("a.xlsx", "", "the file is empty"),
    ("a.csv", bytes(range(256)) * 4, "not a text file"),
    ("a.csv", ",".join(f"c{n}" for n in range(3000)) + "\n1", "limit of 2,000 columns"),
    ("a.jsonl", JSONL + '\n{"id": "x", "text": "cut', "row 5: not valid JSON"),
    ("a.jsonl", '{"id": 1, "text": "a"\n' + JSONL, "row 1: not valid JSON"),
    ("a.jsonl", JSONL + "[1]\n", "row 4: a row is a JSON object"),
    ("a.jsonl", JSONL + '{"text": "a", "text": "b"}', "row 4: the key 'text' comes twice"),
    ("a.jsonl", JSONL + '{"text": "\\ud83d"}', "row 4: .*lone surrogate"),
    ("a.jsonl", JSONL + '{"id": [1]}', "row 4: an id is text or a number"),
    ("a.jsonl", JSONL + '{"hyp": ["a"]}', "row 4: 'hyp' must be text"),
    ("a.jsonl", JSONL + '{"x": ' + "[" * 70 + "]" * 70 + "}", "row 4: .*64 levels"),
    ("a.jsonl", JSONL + '{"x": ' + "[" * 100_000, "row 4: .*64 levels"),
    ("a.jsonl.gz", gzip.compress(JSONL.encode())[:-12], "cut short"),
    ("a.json", '[{"text": "a"}, {"text": "b", "text": "c"}]', "the key 'text' comes twice"),
    ("a.json", '{"a": "x", "b": "y", "a": "z"}', "'a' comes twice, as entries 1 and 3"),
    ("a.json", '[\n{"text": "a"},\n{"text": }\n]', "row 3: not valid JSON"),
    ("a.json", json.dumps({"train": ROWS, "test": ROWS}), "could be under 'train', 'test'"),
    ("a.xlsx", CSV, "not an xlsx workbook"),
    ("a.xls", CSV, "Save it as xlsx"),
    ("a.parquet", CSV, "not a Parquet file"),
]


@pytest.mark.parametrize(("name", "content", "cause"), BROKEN, ids=[case[2] for case in BROKEN])
def test_a_broken_file_is_named_with_its_row_and_cause(name, content, cause):
    with pytest.raises(InputError, match=f"^{name}.*{cause}"):
        scored(write(name, content))


def test_json_values_become_text():
    lines = [
        '{"id": 12, "text": 42, "hyp": 42.0}',
        '{"id": 13.0, "text": "a\u2028b\x85c", "hyp": NaN}',
        '{"id": "x", "text": "NaN", "hyp": 3.5}',
    ]
    assert scored(write("a.jsonl", "\n".join(lines))) == [
        {"id": "12", "text": "42", "hyp": "42"},
        {"id": "13", "text": "a\u2028b\x85c", "hyp": None},
        {"id": "x", "text": "NaN", "hyp": "3.5"},
    ]


def test_quotes_are_literal_in_common_voice_files():
    sentences = ['"Stop, he said.', 'It was" odd.', '"Quoted."', '"Yes," she said.']
    lines = [f"c{n}\t{n}.mp3\t{sentence}\t\ten" for n, sentence in enumerate(sentences)]
    write("test.tsv", "\n".join(["client_id\tpath\tsentence\tage\tlocale", *lines]))
    samples = load("test.tsv", target="text").samples
    assert [s.fields["text"] for s in samples] == sentences
    assert (samples[1].id, samples[1].fields["speaker"], samples[1].language) == ("1", "c1", "en")


@given(
    st.lists(st.text('ab ,;"\té', max_size=8).map(lambda t: f"x{t}y"), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
@example(["two\nlines, here", 'a "b"'], ",", csv.QUOTE_MINIMAL)
@example(["two\nlines"], "\t", csv.QUOTE_MINIMAL)
def test_whatever_a_csv_writer_wrote_is_read_back(tmp_path_factory, texts, separator, quoting):
    rows = [{"id": f"u{n}", "text": text, "hyp": text[::-1]} for n, text in enumerate(texts)]
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, [*rows[0]], delimiter=separator, quoting=quoting)
    writer.writeheader()
    writer.writerows(rows)
    assert scored(write(tmp_path_factory.getbasetemp() / "a.csv", buffer.getvalue())) == rows


@given(st.text(st.sampled_from('id,tex;\t"\n{}[]:0é\0 ->()'), max_size=40), st.integers(0, 6))
def test_no_text_gets_a_traceback(tmp_path_factory, text, kind):
    suffix = ["csv", "tsv", "jsonl", "json", "txt", "srt", "trn"][kind]
    path = write(tmp_path_factory.getbasetemp() / f"any.{suffix}", text)
    try:
        named = load(path).samples[0].file
    except InputError as error:
        named = str(error)
    assert str(path) in named


def test_utf16_without_a_mark_in_other_scripts():
    for text in ("привет, мир\nкак дела\n", "你好世界\n今天天气很好\n"):
        assert read_text(write("a.txt", text.encode("utf-16-le"))) == text


def test_a_ten_hour_transcript_is_ordinary():
    text = "word, " * 120_000 + "end"
    assert scored(write("a.csv", f'id,text,hyp\n1,"{text}",b\n'))[0]["text"] == text


def test_oversized_rows_and_bombs_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "ROW_BYTES", 100_000)
    long = "a" * 1_000_000
    with pytest.raises(InputError, match=r"row 4: the row is over the limit"):
        load(write("a.jsonl", JSONL + json.dumps({"text": long})))
    with pytest.raises(InputError, match="unpacks to over"):
        load(write("a.jsonl.gz", gzip.compress(long.encode())))
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", long)
    with pytest.raises(InputError, match="unpacks to over"):
        load("a.xlsx")
    pq.write_table(pa.table({"text": [long] * 20}), "a.parquet", compression="zstd")
    with pytest.raises(InputError, match="unpacks to over"):
        load("a.parquet")


def workbook(*sheets):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"S{number}") if number else book.active
        for row in rows:
            sheet.append(row)
    book.save("a.xlsx")
    return book


def test_xlsx_table_below_a_title_in_a_later_sheet():
    table = [[None, *row.values()] for row in ROWS]
    notes = [["Made by", "QA"], ["Date", "March"]]
    workbook(notes, [["Results"], [], [None, "ID", "Reference", "Hypothesis"], *table])
    assert scored("a.xlsx") == ROWS
    assert read_table("a.xlsx").numbers == [4, 5, 6]


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (7, "000", "007"),
        (12.0, "General", "12"),
        (0.1 + 0.2, "General", "0.3"),
        (2.5, "0", "3"),
        (-1234.5, "#,##0.00", "-1,234.50"),
        (0.15, "0%", "15%"),
        (20, '"$"#,##0.00_);\\("$"#,##0.00\\)', "$20.00"),
        (5550123, "000-0000", "555-0123"),
        (True, "General", "TRUE"),
        (datetime.date(2024, 3, 5), "mm-dd-yy", "2024-03-05"),
        (datetime.date(2024, 3, 5), "d mmmm yyyy", "5 March 2024"),
        (datetime.datetime(2024, 3, 5, 9, 7), "dd/mm/yy hh:mm", "05/03/24 09:07"),
        (datetime.time(15, 30), "h:mm AM/PM", "3:30 PM"),
        ("one_x000D_\ntwo", "General", "one\ntwo"),
        ("#N/A", "General", None),
    ],
)
def test_xlsx_values_read_as_they_were_shown(value, code, text):
    book = workbook([["id", "text", "start"], ["a", value, 1.2345]])
    book.active["B2"].number_format, book.active["C2"].number_format = code, "0.0"
    book.save("a.xlsx")
    assert read_table("a.xlsx").rows == [{"id": "a", "text": text, "start": "1.2345"}]


def test_xlsx_formula_without_a_value_is_not_an_empty_reply():
    workbook([["text", "hyp"], ["a", "=LOWER(A2)"]])
    with pytest.raises(InputError, match="row 2: cell B2 is a formula"):
        scored("a.xlsx")


def test_parquet_with_embedded_audio_and_class_names(shared):
    path = next((shared / "data/emodb/audio").iterdir())
    features = {"label": {"_type": "ClassLabel", "names": ["calm", "angry"]}}
    row = {"audio": {"bytes": path.read_bytes(), "path": "a.flac"}, "label": 1}
    table = pa.Table.from_pylist([row | {"day": datetime.date(2024, 1, 2), "x": float("nan")}])
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(table.replace_schema_metadata(metadata), "a.parquet")
    (sample,) = load("a.parquet", target="label").samples
    fields = {"id": "a", "audio": "a.flac", "label": "angry", "day": "2024-01-02", "x": None}
    assert sample.fields == fields
    assert sample.clips[0].digest() == load([{"audio": path}]).samples[0].clips[0].digest()


def test_too_many_rows_are_refused_before_any_is_parsed():
    with pytest.raises(InputError, match="limit of 5,000,000 rows"):
        load(write("a.jsonl", "{}\n" * 6_000_000))


def test_one_line_of_jsonl_is_one_row_whatever_its_columns_are_called():
    Path("one.jsonl").write_text('{"said": "a b", "vendor": "a c"}\n')
    (sample,) = load("one.jsonl", target="said").samples
    assert sample.fields["vendor"] == "a c"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1251", "привет мир"), ("gbk", "今天很好"), ("Shift-JIS", "こんにちは")],
)
def test_a_named_encoding_serves_the_files_that_are_not_unicode(encoding, text):
    write("ref.csv", f"id,text\na,{text}\n".encode(encoding))
    write("acme.csv", f"id,text\na,{text}\n".encode())
    (item,) = earmark.score("ref.csv", "acme.csv", encoding=encoding).items()
    assert (item["truth"], item["reply"]) == (text, text)
    with pytest.raises(InputError, match="--encoding klingon: unknown"):
        earmark.score("ref.csv", "acme.csv", encoding="klingon")


@pytest.mark.parametrize("separator", "\t|;")
@pytest.mark.parametrize("listed", [json.dumps, str])
def test_a_list_that_holds_a_columns_name_is_no_header(separator, listed):
    terms = listed(["arisen", "speaker", "text", "barns"])
    lines = (separator.join([f"2830-{n}", "i was young", "i was", terms]) for n in range(3))
    Path("refs.tsv").write_text("\n".join(lines))
    report = earmark.score("refs.tsv", "hyp", assume={"header": "id,text,hyp,bias"})
    assert report.results[0]["metrics"]["wer"]["value"] == pytest.approx(1 / 3)
    with pytest.raises(InputError, match="4 columns and no header row"):
        earmark.score("refs.tsv", "hyp")
