from datetime import date, datetime

import pyarrow
import pyarrow.parquet
import pytest
from office import edited, saved, workbook

from tooltriage import InputError
from tooltriage.readers.options import ReadOptions
from tooltriage.readers.tables import read_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLEAN = "city,code,price\nMálaga,007,1200.5\nCork,120,3\n"
CELLS = [["city", "code", "price"], ["Málaga", "007", 1200.5], ["Cork", "120", 3]]
RECORDS = [dict(zip(CELLS[0], row, strict=True)) for row in CELLS[1:]]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-32"),
        CLEAN.replace("á", "a\u0301").replace("\n", "\r"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        "```csv\n" + CLEAN + "```\n",
        ',city,code,price,\n,"Málaga", "007","$1,200.50",\n,,,,\n,Cork,120,$3\n',
        "city;code;price\nMálaga;007;1.200,50 €\nCork;120;3 €\n",
        "city;code;price\nMálaga;007;1\u202f200,5\nCork;120;3\n",
        '[{"city": "Málaga", "code": "007", "price": 1200.5}, {"city": "Cork", "code": "120", "price": 3}]',
        workbook(Sales=CELLS),
        saved(lambda to: pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), to)),
    ],
    ids=lambda _: "",
)
def test_every_way_of_saving_gives_the_clean_table(file, content):
    assert read_table(file("table", content)).records() == RECORDS


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (CLEAN.encode("cp1252"), "read as cp1252.*Málaga.*--encoding"),
        ("Sales by city\n" + CLEAN, "took line 2 as the header.*--header-row"),
        ("Exported,2024-01-05\nBy,Ann\n\n" + CLEAN, "took line 4 as the header"),
        ("Exported:,today\n" + CLEAN, "took line 2 as the header"),
        (CLEAN + "Total,,1203.5\n", "left out the total in line 4.*--keep-totals"),
        (CLEAN + "\nSource: the annual report\n", "left out the remark in line 5"),
        (CLEAN.replace("Cork", "Subtotal,,1200.5\nCork") + "Grand total,,1203.5\n", "line 3, line 5"),
        (CLEAN.replace("Málaga", ",,(EUR)\nMálaga"), "left out the units in line 2"),
        (workbook(Sales=[*CELLS, ["Total", None, "=SUM(C2:C3)"]]), "left out the total in row 4"),
        (workbook(Notes=[["Read me"]], Sales=CELLS, Old=CELLS, hidden=["Old"]), "sheet 'Sales'.*--sheet"),
    ],
    ids=lambda _: "",
)
def test_what_is_left_out_or_guessed_is_told(file, content, told):
    with pytest.warns(UserWarning, match=told):
        assert read_table(file("table", content)).records() == RECORDS


def test_a_total_can_be_kept_and_a_firm_of_that_name_is(file):
    path = file("t.csv", CLEAN + "Total,,1203.5\n")
    assert len(read_table(path, ReadOptions(keep_totals=True)).rows) == 3
    with pytest.warns(UserWarning, match="kept line 4 as data"):
        assert read_table(file("t.csv", "firm,sales\nShell,9\nEni,4\nTotal,7\n")).rows[-1] == ("Total", 7)


@pytest.mark.parametrize(
    ("content", "flag", "options", "first"),
    [
        ("a;b\n1.200;x\n", "--decimal", {"decimal": "comma"}, (1200, "x")),
        ("a;b\n1,200;x\n", "--decimal", {"decimal": "point"}, (1200, "x")),
        ("a,b\n01/02/2024,x\n", "--date-order", {"date_order": "dmy"}, (date(2024, 2, 1), "x")),
        ("price\n3,50\n4,25\n", "--separator none", {"separator": "none", "decimal": "comma"}, (3.5,)),
        ("Sales\n1,2\n3,4\n", "--header-row", {"header_row": 2}, (3, 4)),
        (b"a,b\n\x81x,1\n", "--encoding", {"encoding": "cp850"}, ("üx", 1)),
        (workbook(May=CELLS, June=[["a", "b"], [1, 2]]), "'May', 'June'.*--sheet", {"sheet": "june"}, (1, 2)),
    ],
    ids=lambda _: "",
)
def test_a_doubt_names_the_flag_that_settles_it(file, content, flag, options, first):
    with pytest.raises(InputError, match=flag):
        read_table(file("table", content))
    assert read_table(file("table", content), ReadOptions(**options)).rows[0] == first


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["(1,200.50)", "7-", "-$3", "$-4"], [-1200.5, -7, -3, -4]),
        (["12.5%", "3 %"], [12.5, 3]),
        (["1'200", "12,34,567", "1,200"], [1200, 1234567, 1200]),
        (["EUR 5", "6 €"], [5, 6]),
        (["+4915112345678", "+15551234567"], ["+4915112345678", "+15551234567"]),
        (["12345678901234567890", "1"], [12345678901234567890, 1]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["TRUE", "false"], [True, False]),
        (["NA", "DE"], ["NA", "DE"]),
        (["1/2/2024", "1/31/2024"], [date(2024, 1, 2), date(2024, 1, 31)]),
        (["01.02.24", "5-Mar-24", "March 6, 2024"], [date(2024, 2, 1), date(2024, 3, 5), date(2024, 3, 6)]),
        (["1/31/2024 2:05 PM", "2/1/2024"], ["2024-01-31 14:05:00", "2024-02-01 00:00:00"]),
    ],
)
def test_a_column_is_read_as_a_whole(file, cells, expected):
    path = file("t.tsv", "a\tb\n" + "".join(f"{cell}\tx\n" for cell in cells))
    assert [row[0] for row in read_table(path).rows] == expected


@pytest.mark.parametrize(
    ("cells", "expected", "told"),
    [
        (["1", "n/a", "#DIV/0!"], [1, None, None], "n/a, #DIV/0! counts as an empty cell"),
        (["1", "2", "about 3"], ["1", "2", "about 3"], "'about 3' is not a number"),
        (["$5", "€5"], ["$5", "€5"], "differ in unit"),
        (["1,5", "2,25"], [1.5, 2.25], "--decimal point"),
    ],
)
def test_a_surprise_in_a_column_is_told(file, cells, expected, told):
    with pytest.warns(UserWarning, match=told):
        table = read_table(file("t.tsv", "a\tb\n" + "".join(f"{cell}\tx\n" for cell in cells)))
    assert [row[0] for row in table.rows] == expected


def test_one_column_settles_another_and_units_move_to_the_header(file):
    table = read_table(file("t.csv", "a;a;weight\n1.200;3,50;2 kg\n"))
    assert table.records() == [{"a": 1200, "a 2": 3.5, "weight (kg)": 2}]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (",value\nx,1\ny,2\n", ("column 1", "value")),
        ("name,,city\nAnn,x,Cork\nBo,y,Vigo\n", ("name", "column 2", "city")),
        ("name\nAnn\nBo\nCy\nSmith; Jo\n", ("name",)),
        ("city,2020,2021\nCork,1,2\n", ("city", "2020", "2021")),
    ],
)
def test_a_first_row_that_is_a_header_stays_one(file, content, columns):
    assert read_table(file("t.csv", content)).columns == columns


def test_the_last_column_may_have_no_name(file):
    with pytest.warns(UserWarning, match="does not name every column"):
        assert read_table(file("t.csv", "a,b,\nx,1,2\n")).columns == ("a", "b", "column 3")


def test_a_file_may_have_no_header(file):
    assert read_table(file("t.csv", "1,2\n3,4\n"), ReadOptions(header_row=0)).rows == ((1, 2), (3, 4))


def test_other_scripts_are_recognised(file):
    content = "\n".join(["город,заметка", "Москва,Сегодня хорошая погода", "Казань,Завтра ожидается дождь"])
    with pytest.warns(UserWarning, match="cp1251"):
        assert read_table(file("t.csv", content.encode("cp1251"))).rows[0][0] == "Москва"


def test_a_stray_byte_in_utf8_is_not_taken_for_another_encoding(file):
    with pytest.raises(InputError, match="line 4: not UTF-8"):
        read_table(file("t.csv", CLEAN.encode() + b"\xe9,1,2\n"))


def test_a_workbook_gives_cells_as_it_shows_them(file):
    rows = [["zip", "share", "day", "at"], [123, 0.07, date(2024, 1, 2), datetime(2024, 1, 2, 9)]]
    path = file("t.xlsx", workbook(S=rows, formats={"A2": "00000", "B2": "0%"}))
    assert read_table(path).rows == (("00123", 7, date(2024, 1, 2), "2024-01-02 09:00:00"),)


def test_a_formula_needs_its_saved_value(file):
    content = workbook(S=[["a", "b"], [2, "=A2*2"]])
    with pytest.raises(InputError, match=r"t\.xlsx: The formula in cell B2 has no saved value"):
        read_table(file("t.xlsx", content))
    calculated = edited(content, SHEET, b"</f><v></v>", b"</f><v>4</v>")
    assert read_table(file("t.xlsx", calculated)).rows == ((2, 4),)


@pytest.mark.parametrize(
    "options", [{"decimal": ","}, {"separator": "ab"}, {"encoding": "base64"}, {"header_row": -1}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=f"--{next(iter(options)).replace('_', '-')}"):
        ReadOptions(**options)


@pytest.mark.parametrize("first", ["L,-", "-,-", "(none),-"])
def test_a_first_row_that_only_resembles_units_is_data(file, first):
    with pytest.warns(UserWarning, match="counts as an empty cell"):
        assert len(read_table(file("t.csv", f"size,stock\n{first}\nM,5\nS,6\n")).rows) == 3


def test_a_row_of_units_can_be_kept(file):
    path = file("t.csv", "item,weight\n-,kg\nM,5\nS,6\n")
    with pytest.warns(UserWarning, match="units.*--keep-totals"):
        assert len(read_table(path).rows) == 2
    with pytest.warns(UserWarning, match="stays text"):
        assert len(read_table(path, ReadOptions(keep_totals=True)).rows) == 3


@pytest.mark.parametrize(
    ("member", "old", "new"),
    [
        ("xl/styles.xml", b"<fill>", b"<fill/><fill>"),
        ("xl/styles.xml", b'<family val="2"', b'<family val="34"'),
        ("xl/styles.xml", b"</cellXfs>", b'<xf><alignment horizontal="Left"/></xf></cellXfs>'),
        ("docProps/core.xml", b"</dcterms:created>", b"?</dcterms:created><unknown/>"),
    ],
)
def test_odd_styles_and_properties_do_not_stop_a_workbook(file, member, old, new):
    content = workbook({"A2": "0.0%"}, S=[["share", "day"], [0.07, date(2024, 1, 2)]])
    assert read_table(file("t.xlsx", edited(content, member, old, new))).rows == ((7, date(2024, 1, 2)),)


def test_a_workbook_gives_the_characters_that_it_escapes(file):
    rows = [["shop_x0020_name", "note"], ["North_x000D_\n", "a_x000D_\nb _xD83D__xDE00_"]]
    assert read_table(file("t.xlsx", workbook(S=rows))).records() == [
        {"shop name": "North", "note": "a\nb 😀"}
    ]


@pytest.mark.parametrize("cell", ["José", "£5 off", "São João", "“so”"])
def test_a_short_western_file_is_not_taken_for_another_script(file, cell):
    with pytest.warns(UserWarning, match="read as cp1252"):
        assert read_table(file("t.csv", f"a,b\n{cell},1\n".encode("cp1252"))).rows == ((cell, 1),)
