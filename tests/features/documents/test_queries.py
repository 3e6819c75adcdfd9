import datetime
import io
import json
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yologate.features.documents.jobs import QueryJob
from yologate.features.documents.query import database, values
from yologate.features.documents.worker import answer
from yologate.protocol.events import Ask

SALES = """\
Id,Day,Region,Unit Price,Count,Phone
007,03/15/2026,North,"$1,200.50",3,5551234567
010,04/01/2026,north ,$0.10,4,+82 10 1234 5678
011,04/02/2026,Süd,($0.20),,
012,04/20/2026,,n/a,3,
"""


def ask(sql, data=SALES, name="sales.csv", sheet="", room=24_000, **more):
    return answer(QueryJob(name, data.encode() if isinstance(data, str) else data, sql, sheet, room, **more))


def rows(*arguments, **more):
    result = ask(*arguments, **more)
    assert not result.failed, result.text
    lines = result.text.partition("\nTable ")[0].splitlines()
    return [line[2:-2] for line in lines if line.startswith("|")][1:]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(output := io.BytesIO())
    return output.getvalue()


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ('SELECT SUM("Unit Price") FROM t', ["1200.4"]),
        ("SELECT SUM('Unit Price') FROM sales;", ["1200.4"]),
        ("select max(unit_price), min(t.[Unit Price]) from sales.csv t", ["1200.5 | -0.2"]),
        ("SELECT AVG(Count) FROM 'sales.csv' WHERE Count < '4'", ["3"]),
        ("SELECT SUM(Count) / 4, MEDIAN(Count) FROM t -- a/b", ["2.5 | 3"]),
        ("SELECT \"Unit Price\" - 1200.4 FROM t WHERE Id = '007'", ["0.1"]),
        ("SELECT Id, Phone FROM t WHERE Region = 'NORTH'", ["007 | 5551234567", "010 | +82 10 1234 5678"]),
        ('SELECT Id FROM t WHERE Region IN ("SÜD", "north") AND Day > "2026-04-01"', ["011"]),
        ("SELECT Id FROM t WHERE Region LIKE \"sÜ%\" AND trim(Region) = 'SÜD'", ["011"]),
        ("SELECT Id FROM t WHERE Region != 'north'", ["011", "012"]),
        ("SELECT Id FROM t WHERE Region = ''", ["012"]),
        ("SELECT COUNT(*) FROM t WHERE Region <> ''", ["3"]),
        ("SELECT COUNT(*) FROM t GROUP BY Region ORDER BY 1 DESC LIMIT 1", ["2"]),
        ("SELECT strftime('%Y-%m', Day), COUNT(*) FROM t WHERE MONTH(Day) = 4", ["2026-04 | 3"]),
        ("SELECT 'Count', SUM(Count) OVER (ROWS 1 PRECEDING) FROM t LIMIT 2 OFFSET 1", ["Count | 7", "Count | 4"]),
        ("SELECT Id FROM t WHERE strftime('%m', date(Day)) = 3", ["007"]),
        ("SELECT rowid FROM t WHERE Id = '011'", ["4"]),
        ("SELECT SUM(Region) FROM t", ["[no numbers]"]),
    ],
)
def test_a_query_gives_what_it_means(sql, expected):
    assert rows(sql) == expected


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT SUM("Price") FROM t',
        'SELECT "Price" FROM t',
        'SELECT SUM("North") FROM t',
        'SELECT * FROM t WHERE Count > "Limit"',
        'SELECT SUM("2025") FROM t',
        "SELECT * FROM other",
        "SELECT Unit Price FROM t",
        "SELECT '",
        "",
    ],
)
def test_a_mistake_is_an_error_that_shows_the_table(sql):
    result = ask(sql)
    assert result.failed
    assert '"Id" (text), "Day" (date), "Region" (text), "Unit Price" (number)' in result.text
    assert "| 007 | 2026-03-15 | North | 1200.5 | 3 | 5551234567 |" in result.text


def test_no_match_shows_what_the_cells_look_like():
    for sql in ("SELECT * FROM t WHERE Day = '3/15'", "SELECT SUM(Count) FROM t WHERE Day = '3/15'"):
        assert "| 007 | 2026-03-15 |" in ask(sql).text


@pytest.mark.parametrize(
    "sql",
    [
        "ATTACH 'made.db' AS x",
        "VACUUM INTO 'made.db'",
        "PRAGMA writable_schema = 1",
        "SELECT load_extension('made.db')",
        "DELETE FROM t",
        "CREATE TABLE x AS SELECT 1",
        "SELECT 1; DROP TABLE t",
        "SELECT zeroblob(1e9)",
    ],
)
def test_it_can_only_select(sql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ask(sql).text.startswith("The query failed")
    assert not (tmp_path / "made.db").exists()


def test_time_and_result_are_bounded(monkeypatch):
    counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n {}) SELECT {} FROM n"
    result = ask(counting.format("LIMIT 5000", "i"), room=600)
    assert result.is_partial
    assert len(result.text) <= 600
    assert "of 5,000 rows" in result.text
    monkeypatch.setattr(database, "MAX_SECONDS", 0)
    assert "It took more than" in ask(counting.format("", "COUNT(*)")).text


@pytest.mark.parametrize(
    "data",
    [
        'Name,Sum\nA,"1,200.50"\nB,12.5\n',
        '\ufeffName,Sum\r\nA,"1,200.50"\r\n\r\n,\r\nB,12.5\r\n',
        "Name;Sum\nA;1.200,50 €\nB;12,50 €\n",
        "sep=|\nName|Sum\nA|1 200,5\nB|12,5\n",
        "Name\tSum\nA\t1200.5\nB\t12.5\n".encode("utf-16"),
        "Name,Sum\n서울특별시 강남구 역삼동 지점,1200.5원\n부산광역시 해운대구 지점,12.5원\n".encode("cp949"),
        "Costs of March\n\nName,Sum\nA,1200.5\nB,12.5\n",
        "Account:,123\nPeriod:,March\nName,Note,Sum\nA,x,1200.5\nB,,12.5\n",
        "Name,,Name,Sum\nA,x,y,1200.5\nB,x,y,12.5\n",
        "Name,Sum\nA,1200.5\nName,Sum\nB,12.5\n",
        "Name,Sum\nA,1200.5\nB,12.5\nTotal,1213\n",
        "Name,Sum\nA,1200.5\nB,12.5\n합계,999\n",
        "Name,Sum\nA,1200.5\nB,12.5\n,1213\n",
        "Name,Sum\nA,1200.5\nFood total,1200.5\nB,12.5\n小计,12.5\nGrand Total:,1213\n",
        "Name,Sum\nA,1200.5\nB,12.5\nTotal,999\nApproved by Kim,\n",
        "Name,Sum\nTotal,1200.5\nShell,12.5\n",
        "Name,Note,Sum\nShell,fuel,1200.5\nTotal,fuel,12.5\n",
    ],
)
def test_tables_as_people_save_them(data):
    assert rows("SELECT SUM(Sum), COUNT(*) FROM t", data) == ["1213 | 2"]


@pytest.mark.parametrize(
    ("data", "remark"),
    [
        ("N,V\nA,1\nB,2\nTotal,3\n", "Left out as a total: row 4 (Total | 3)."),
        ("N,V\nA,1\nTotal,7\nB,2\n", "may be a total: row 3"),
        ("N,V\nA,1\nB,2\nC,soon\n", "no numbers, such as 'soon'"),
        ("N,V\nA,$1\nB,€2\n", "mixes $ and €"),
        ("N,V\nA,01/02/2026\nB,03/04/2026\n", "the day or the month first"),
        ("x,1.5\ny,2\n", "no header"),
        (workbook(S=[["N", "V"], [2, "=A2*2"]]), "no stored result: [not yet calculated: =A2*2]"),
    ],
)
def test_the_model_is_told_what_could_make_an_answer_wrong(data, remark):
    assert remark in ask("SELECT * FROM t", data).text


@pytest.mark.parametrize(
    "data",
    [
        "Id,Name,Sum\n1,A,5\n2,B,6\n3,,11\n",
        "Id,Shop,Item,Sum\n1,A,x,5\n2,B,x,6\n3,Total,fuel,7\n",
        "Name,City,\nAl,Paris,x\nBo,Rome,3\nCy,Oslo,4\n",
    ],
)
def test_an_entry_is_not_taken_for_a_total_or_a_header(data):
    assert rows("SELECT COUNT(*) FROM t", data) == ["3"]


def test_years_and_repeated_or_blank_headers_are_names():
    assert ask("SELECT * FROM t", "Item,2025,2026,,item\nA,1,2,x,y\nB,3,4,x,y\n").text.startswith(
        "| Item | 2025 | 2026 | D | item_2 |\n"
    )


@pytest.mark.parametrize("text", ["25.03.2026", "25/3/26", "2026. 3. 25.", "2026年3月25日", "March 25, 2026"])
def test_dates_become_iso(text):
    assert rows("SELECT Day FROM t", f'N,Day\nA,"{text}"\n') == ["2026-03-25"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]), st.sampled_from(["{}", "{} €", "${}"])
)
def test_any_amount_is_read_back(cents, marks, form):
    amount = Decimal(cents) / 100
    text = form.format(f"{amount:,.2f}".translate(str.maketrans(",.", marks)))
    assert values.column("Sum", [text], ".").values == [float(amount)]


@pytest.mark.parametrize("name", ["expenses.xlsx", "expenses.xls", "expenses.ods"])
def test_real_workbooks(sample, name):
    sql = "SELECT Item, SUM(Sum), MAX(Date), MAX(Time) FROM 경비 GROUP BY Item"
    assert rows(sql, sample(name), name) == ["택시 出租车 | 6172.835 | 2026-03-03 | 2026-03-01 09:30:00"]


def test_sheets_are_joined_by_name():
    data = workbook(Orders=[["Who", "Sum"], [1, 5], [1, 6], [2, 1]], People=[["Id", "Name"], [1, "Kim"], [2, "Li"]])
    sql = "SELECT Name, SUM(Sum) FROM {} JOIN people ON Who = Id GROUP BY Name"
    for name in ("t", "Orders", "book"):
        assert rows(sql.format(name), data, "book.xlsx") == ["Kim | 11", "Li | 1"]
    assert rows("SELECT COUNT(*) FROM t", data, "book.xlsx", "people") == ["2"]
    assert 'Other tables: "People"' in ask("SELECT Name FROM t", data, "book.xlsx").text


def test_what_is_no_table_is_refused(sample):
    for name in ("report.docx", "report.pdf"):
        assert "is not a CSV file or a workbook" in ask("SELECT 1", sample(name), name).text
    assert "is encrypted" in ask("SELECT 1", sample("locked.xlsx"), "locked.xlsx").text


def test_saved_cells_are_as_they_were_written():
    header, *lines = SALES.splitlines(keepends=True)
    assert ask("SELECT * FROM t ORDER BY Id DESC", target="a.csv").data.decode("utf-8-sig") == header + "".join(
        reversed(lines)
    )
    data = "Name;Sum\nA;12,50\nB;12,5\nC;3,00\n"
    sql = "SELECT Name, CASE Name WHEN 'c' THEN Sum * 1.1 ELSE Sum END AS Sum, '=1+1' AS x FROM t"
    assert ask(sql, data, target="a.csv").data == b"Name;Sum;x\nA;12,50;'=1+1\nB;12,5;'=1+1\nC;3,3;'=1+1\n"
    assert ask("SELECT Sum AS Cost FROM t", data, target="a.tsv").data == b"Cost\n12,50\n12,5\n3,00\n"


def test_a_saved_workbook_has_types():
    saved = ask('SELECT Id, Day, "Unit Price" FROM t LIMIT 1', target="a.xlsx").data
    assert list(openpyxl.load_workbook(io.BytesIO(saved)).active.values) == [
        ("Id", "Day", "Unit Price"),
        ("007", datetime.datetime(2026, 3, 15), 1200.5),
    ]


def test_a_query_is_a_read_and_saving_is_a_change_that_can_be_undone(use, chat):
    (chat.root / "sales.csv").write_text(SALES)
    result = use("query_table", path="sales.csv", sql="SELECT SUM(Count) FROM t", save_as="out/sum.csv")
    assert (result.status, (chat.root / "out/sum.csv").read_text()) == ("ok", "SUM(Count)\n10\n")
    chat.say("/undo")
    assert not (chat.root / "out").exists()
    chat.say("/safe")
    assert use("query_table", path="sales.csv", sql="SELECT SUM(Count) FROM t").output == "| SUM(Count) |\n| 10 |"
    assert isinstance(use("query_table", path="sales.csv", sql="SELECT 1", save_as="one.csv"), Ask)
    assert not (chat.root / "one.csv").exists()


def test_saving_over_the_source_loses_nothing_unasked(use, chat):
    before = openpyxl.load_workbook(chat.root / "expenses.xlsx").sheetnames
    assert use("query_table", path="expenses.xlsx", sql="SELECT 1 AS a", save_as="expenses.xlsx").status == "ok"
    assert openpyxl.load_workbook(chat.root / "expenses.xlsx").sheetnames == [*before, "Result"]
    (chat.root / "sales.csv").write_text(SALES)
    assert use("query_table", path="sales.csv", sql="SELECT Id FROM t", save_as="sales.csv").kinds == ["overwrite"]


def test_a_result_is_saved_as_json(use, workspace):
    (workspace.root / "a.csv").write_text("이름,n\n가,2\n")
    assert use("query_table", path="a.csv", sql="SELECT * FROM t", save_as="a.json").status == "ok"
    assert json.loads((workspace.root / "a.json").read_text()) == [{"이름": "가", "n": 2}]
