"""No file gives a traceback, and one past a limit is refused."""

import contextlib
import json

import docx
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from office import edited, pdf, saved, workbook

from tooltriage import InputError
from tooltriage.readers import limits
from tooltriage.readers.documents import read_documents
from tooltriage.readers.outcomes import read_outcomes
from tooltriage.readers.questions import read_questions
from tooltriage.readers.tables import read_table

pytestmark = pytest.mark.filterwarnings("ignore")
seeded = settings(derandomize=True, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck))

SHEET = "xl/worksheets/sheet1.xml"
BOOK = workbook(S=[["question", "answer"], ["Why?", 1]])
KEYS = ["question", "answers", "choices", "table", "columns", "rows", "data", "text", "id", "routes", "score"]
CELLS = [
    *KEYS,
    *[
        "",
        "",
        " ",
        "1",
        "0",
        "1,5",
        "1.200",
        "(3)",
        "5 kg",
        "$1",
        "n/a",
        "1e+999",
        "9" * 400,
        "\u0663",
        "\xb2",
        "-",
    ],
    *["1/2/2024", "31.02.2024", "Total", "a b", "By:", '"', "['a' 'b']", "[1]", "{", "x|y", "#### 1", "true"],
]
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(CELLS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=12,
)


def read_every_way(path):
    for read in (read_table, read_questions, read_outcomes, lambda path: list(read_documents(path, "d"))):
        with contextlib.suppress(InputError):
            assert read(path) is not None


@seeded
@given(st.binary(), st.sampled_from([b"", b"\xff\xfe", b"question,a\n", b"<meta charset=idna><!["]))
def test_any_bytes(file, data, start):
    for name in ("f.csv", "f.html"):
        read_every_way(file(name, start + data))


@seeded
@given(
    st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=6), st.sampled_from(",;\t"), st.booleans()
)
def test_any_rows(file, rows, separator, with_header):
    rows = [["question", "answers", "choices", "table"]] * with_header + rows
    read_every_way(file("f.csv", "\n".join(map(separator.join, rows))))


@seeded
@given(json_values, st.dictionaries(st.sampled_from(KEYS), json_values, max_size=2))
def test_any_json(file, value, fields):
    read_every_way(file("f.json", json.dumps(value)))
    read_every_way(file("f.jsonl", json.dumps({"question": "Why?", **fields})))


@pytest.mark.parametrize(
    ("name", "sound"),
    [
        ("f.xlsx", BOOK),
        ("f.pdf", pdf("Hello")),
        ("f.parquet", saved(pd.DataFrame({"question": ["Why?"]}).to_parquet)),
    ],
    ids=["xlsx", "pdf", "parquet"],
)
@settings(seeded, max_examples=30)
@given(at=st.floats(0, 1), junk=st.binary(min_size=1, max_size=4))
def test_a_damaged_file(file, name, sound, at, junk):
    start = int(at * len(sound))
    read_every_way(file(name, sound[:start] + junk + sound[start + len(junk) :]))


@pytest.mark.parametrize("depth", [limits.NESTING, 100_000])
def test_deep_json_is_refused(file, depth):
    with pytest.raises(InputError, match="too deeply nested: the limit is 100"):
        read_questions(file("q.jsonl", '{"question": "Why?", "id": ' + "[" * depth + "]" * depth + "}"))


def test_deep_html_is_read(file):
    assert [each.text for each in read_documents(file("a.html", "<div>" * 5000 + "x"), "d")] == ["x"]


def test_a_zip_bomb_is_not_unpacked(file):
    padding = b" " * 11 * limits.MEGABYTE
    with pytest.raises(InputError, match="200 times its size"):
        read_table(file("t.xlsx", edited(BOOK, SHEET, b"<sheetData>", b"<sheetData>" + padding)))
    word = edited(saved(docx.Document().save), "word/document.xml", b"<w:body>", b"<w:body>" + padding)
    with pytest.warns(UserWarning, match="200 times its size"):
        assert not list(read_documents(file("a.docx", word), "d"))


@pytest.mark.parametrize(
    ("limit", "name", "content"),
    [
        ("ROWS", "t.csv", "a,b\n" + "1,2\n" * 4),
        ("COLUMNS", "t.csv", "a,b,c,d\n1,2,3,4\n"),
        ("CELLS", "t.json", '[{"a": 1}, {"b": 2}]'),
        ("CELLS", "t.xlsx", BOOK),
        ("ROWS", "t.xlsx", edited(BOOK, SHEET, b'<row r="2"', b'<row r="99999999999"')),
        ("ROWS", "t.parquet", saved(pd.DataFrame({"a": range(4)}).to_parquet)),
    ],
    ids=lambda _: "",
)
def test_a_table_past_a_limit_is_refused(file, monkeypatch, limit, name, content):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=f"over the limit of 3 {limit.lower()}"):
        read_table(file(name, content))


def test_a_huge_file_is_refused_unread(file):
    path = file("t.csv", "")
    with path.open("wb") as sparse:
        sparse.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 1,024 MB"):
        read_table(path)
