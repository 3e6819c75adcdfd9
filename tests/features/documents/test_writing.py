import csv
import datetime
import io
import re
import zipfile

import docx
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.datetime import MAC_EPOCH

from yologate.features.documents.excel.formulas import moved
from yologate.features.documents.jobs import WriteRows, WriteWord
from yologate.features.documents.worker import answer

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", '=HYPERLINK("http://example.org")', " =1", "\t=1"]


def written(rows, old=b"", name="a.xlsx", sheet="", append=True):
    result = answer(WriteRows(name, old, rows, sheet, append))
    assert not result.failed, result.text
    return result.data


def opened(data, **options):
    return openpyxl.load_workbook(io.BytesIO(data), **options)


def workbook(*rows, prepare=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    prepare(book.active)
    book.save(output := io.BytesIO())
    return output.getvalue()


def parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edited(data, pattern, replacement):
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        for name, part in parts(data).items():
            archive.writestr(name, re.sub(pattern, replacement, part) if "worksheets" in name else part)
    return output.getvalue()


def test_each_value_has_its_type_and_text_is_never_a_formula():
    row = [
        12,
        -0.5,
        True,
        "007",
        "12",
        4111111111111111111,
        "2026-03-01",
        "2026-03-01T09:30",
        "2026-13-01",
        "금액 金额",
    ]
    sheet = opened(written([row, FORMULAS], sheet="주간"))["주간"]
    dates = [datetime.datetime(2026, 3, 1), datetime.datetime(2026, 3, 1, 9, 30)]
    assert [it.value for it in sheet[1]] == [*row[:5], "4111111111111111111", *dates, *row[8:]]
    assert [(it.value, it.data_type) for it in sheet[2][: len(FORMULAS)]] == [(it, "s") for it in FORMULAS]
    assert sheet["A2"].quotePrefix
    assert sheet.column_dimensions["H"].width > len("2026-03-01 09:30")


def test_added_rows_look_like_the_others_and_nothing_else_changes(sample):
    old = sample("expenses.xlsx")
    new = written([["2026-03-09", "점심", 10, "99.5"]], old)
    changed = {name for name, part in parts(old).items() if parts(new)[name] != part}
    assert changed == {"xl/workbook.xml", "xl/tables/table1.xml", *(f"xl/worksheets/sheet{n}.xml" for n in (1, 2))}
    before, sheet = opened(old).active, opened(new).active
    assert list(sheet.values)[:3] == list(before.values)
    assert list(sheet.values)[3][:5] == (datetime.datetime(2026, 3, 9), "점심", 10, 99.5, "=C4*D4")
    assert [it.number_format for it in sheet[4]] == [it.number_format for it in before[3]]
    assert sheet.tables["T"].ref == sheet.tables["T"].autoFilter.ref == sheet.dimensions == "A1:H4"


def test_only_results_that_the_rows_make_wrong_are_dropped(sample):
    book = opened(written([["2026-03-09", "x", 10, 1]], sample("expenses.xlsx")), data_only=True)
    assert [it.value for it in book["Sum"]["B3:E3"][0]] == [None, "#DIV/0!", None, 0.3]
    assert book.active["E3"].value == 3703.701


def test_a_shared_formula_is_continued():
    old = workbook(["n", "twice"], [1, "=A2*$A$2"], [2, "=X"])
    old = edited(
        edited(old, rb"<f>X</f>", b'<f t="shared" si="0"/>'), rb"<f>A2", b'<f t="shared" ref="B2:B3" si="0">A2'
    )
    assert opened(written([[3, None], [4, 9]], old)).active["B4"].value == "=A4*$A$2"


def test_moving_a_formula_leaves_names_and_text():
    assert moved("LOG10(A1)&\"B2\"&'A1 b'!C$3+SUM(D:D,2:2)+Q1!$E5+1E5", 1, 1) == (
        "LOG10(B2)&\"B2\"&'A1 b'!D$3+SUM(E:E,3:3)+Q1!$E6+1E5"
    )


def test_a_template_is_filled_from_its_first_free_row():
    def prepare(sheet):
        sheet["B2"].font = openpyxl.styles.Font(bold=True)
        sheet["B50"].number_format = "0.0"
        sheet.parent.epoch = MAC_EPOCH

    old = workbook([], [None, "Day", "n", "twice"], *([None, None, None, f"=C{n}*2"] for n in (3, 4)), prepare=prepare)
    sheet = opened(written([["2026-03-01", 5]], old)).active
    assert [it.value for it in sheet[3]] == [None, datetime.datetime(2026, 3, 1), 5, "=C3*2"]
    assert not sheet["B3"].font.bold
    assert "D3 has a formula" in answer(WriteRows("a.xlsx", old, [["x", 5, 10]], "", True)).text


def test_rows_go_below_a_total_and_the_model_is_told():
    old = workbook(["Item", "n"], ["a", 1], ["Total", "=SUM(B2:B2)"])
    result = answer(WriteRows("a.xlsx", old, [["b"]], "", True))
    assert "Row 3 looks like a total" in result.text
    assert list(opened(result.data).active.values)[2:] == [("Total", "=SUM(B2:B2)"), ("b", None)]


def test_a_counter_is_continued_and_a_typed_sum_is_not():
    old = workbook(["No", "Next", "Amount", "Note"], ["=ROW()-1", 1, 5, "a"], ["=ROW()-1", "=B2+1", "=12+30", "b"])
    result = answer(WriteRows("a.xlsx", old, [[None, None, None, "c"]], "", True))
    assert "total" not in result.text
    assert list(opened(result.data).active.values)[3] == ("=ROW()-1", "=B3+1", None, "c")


def test_cells_that_were_saved_without_their_places():
    old = edited(workbook(["a", "b"], [1, 2]), rb' r="\w+"', b"")
    assert list(opened(written([[3, 4]], old)).active.values) == [("a", "b"), (1, 2), (3, 4)]


def test_a_sheet_is_replaced_or_added_and_the_others_stay(sample):
    new = written([["k", 1]], sample("expenses.xlsx"), sheet="sum", append=False)
    book = opened(written([["w"]], new, sheet="Week 11"))
    assert book.sheetnames == ["경비", "Sum", "H", "Week 11"]
    assert [list(book[name].values) for name in ("Sum", "Week 11")] == [[("k", 1)], [("w",)]]
    assert book["경비"]["B2"].comment.text == "note"


def test_what_cannot_be_written_is_refused(sample):
    merged = workbook(["a", "b"], prepare=lambda sheet: sheet.merge_cells("A2:B2"))
    for old, rows, sheet, append, cause in [
        (b"", [["x"]], "a/b", True, "sheet's name"),
        (b"", [["x" * 40_000]], "", True, "at most 32,767"),
        (b"", [[1] * 17_000], "", True, "16,384 columns"),
        (merged, [[1, 2]], "", True, "merged"),
        (sample("expenses.xlsx"), [[1]], "", False, "holds a table"),
        (sample("locked.xlsx"), [[1]], "", True, "encrypted"),
        (sample("expenses.xlsx")[:999], [[1]], "", False, "damaged"),
    ]:
        result = answer(WriteRows("a.xlsx", old, rows, sheet, append))
        assert (result.failed, result.data) == (True, b"")
        assert cause in result.text


@settings(max_examples=25)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\r") | st.sampled_from(["_", "x", "0"]), min_size=1))
def test_any_text_comes_back_from_a_cell(text):
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(written([["a", text.replace("0", "_x000A_")]])))
    assert book.get_sheet_by_index(0, load_merged_cells=False).to_python()[0][1] == text.replace("0", "_x000A_")


def test_a_new_csv_opens_in_excel_and_runs_nothing():
    data = written([FORMULAS, [-5, 1e-7, "-1,200.5", None, True, 'a,"b"\nc', "금액"]], name="a.csv")
    assert data.startswith(b"\xef\xbb\xbf")
    assert list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""))) == [
        [f"'{it}" for it in FORMULAS],
        ["-5", "0.0000001", "-1,200.5", "", "TRUE", 'a,"b"\nc', "금액"],
    ]


@pytest.mark.parametrize(
    ("old", "added", "encoding"),
    [
        ("항목,금액\r\n택시 요금,1.25\r\n", "점심,2.5\r\n", "cp949"),
        ("\ufeff항목;금액\n택시;1,25", "\n점심;2,5\n", "utf-8"),
        ("Weekly costs, March\n항목;금액\n택시;1.25\n", "점심;2.5\n", "utf-8"),
        ("\ufeff항목\t금액\r\n", "점심\t2.5\r\n", "utf-16-le"),
    ],
)
def test_added_csv_rows_follow_the_file(old, added, encoding):
    assert written([["점심", 2.5]], old.encode(encoding), "a.csv") == (old + added).encode(encoding)


def test_word_from_markdown(read):
    markdown = "# 보고 报告\n\n**b** <i>x</i> \x01\n\n1. a\n   - c\n\nbetween\n\n1. again\n\n"
    markdown += "| k | v |\n|---|--:|\n| 택시 | 1,200 |"
    data = answer(WriteWord("a.docx", b"", markdown)).data
    document = docx.Document(io.BytesIO(data))
    assert [(it.style.name, it.text) for it in document.paragraphs[:4]] == [
        ("Heading 1", "보고 报告"),
        ("Normal", "b <i>x</i>"),
        ("List Number", "a"),
        ("List Bullet 2", "c"),
    ]
    assert [[cell.text for cell in row.cells] for row in document.tables[0].rows] == [["k", "v"], ["택시", "1,200"]]
    assert "1. again" in read("a.docx", data).text
