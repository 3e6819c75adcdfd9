import io
import re
import zipfile

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from yologate.features.documents.html_and_csv import html_as_markdown
from yologate.features.documents.pdf_layout import TextRun, lay_out


def saved(image, format, **options):
    image.save(output := io.BytesIO(), format, **options)
    return output.getvalue()


def zipped(parts):
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return output.getvalue()


def test_a_pdf_table_keeps_each_amount_under_its_heading(read):
    text = read("statement.pdf").text
    assert (
        "| Date | Description | Debit | Credit | Balance |\n"
        "| 03-01 | 택시 요금 | 12,000 |  | 88,000 |\n"
        "| 03-02 | Refund of office fees |  | 5.50 | 88,005.50 |\n"
        "| 03-03 | 出租车 | 7 |  | -1 |\n"
    ) in text
    assert "发票 日月金 청구서" in text
    assert "[Page 2 of 2]\n| Rot | A |\n| x y | 1.5 |" in text


def test_columns_of_prose_are_read_one_after_the_other(read):
    words = " ".join(read("statement.pdf").text.split())
    sentences = (
        f"Sentence number {number} goes on for quite a while in this efficient column." for number in range(1, 15)
    )
    assert " ".join(sentences) in words


def test_a_table_with_no_header_keeps_debits_from_credits():
    places = [("Taxi", 0, 0), ("12", 100, 0), ("Refund", 0, 14), ("5", 200, 14), ("Bus", 0, 28), ("3", 100, 28)]
    runs = [TextRun(text, left, left + 30, middle, 12) for text, left, middle in places]
    assert lay_out(runs) == "| Taxi | 12 |  |\n| Refund |  | 5 |\n| Bus | 3 |  |"


@given(st.lists(st.tuples(st.integers(0, 500), st.integers(1, 200), st.integers(0, 100), st.booleans()), max_size=30))
def test_layout_loses_no_text(places):
    runs = [TextRun(f"w{n}w", left, left + wide, y, 10, spaced) for n, (left, wide, y, spaced) in enumerate(places)]
    assert sorted(map(int, re.findall(r"\d+", lay_out(runs)))) == list(range(len(places)))


def test_a_filled_form_and_fonts_that_are_not_embedded(read):
    text = read("form.pdf").text
    assert re.search(r"Amount +482\.10", text)
    assert "합계 금액" in text
    assert "发票总额" in text


def test_scanned_pages_come_as_pictures_a_few_at_a_time(read):
    page = Image.new("RGB", (60, 80), "grey")
    scan = saved(page, "PDF", save_all=True, append_images=[page] * 4)
    first, rest = read("scan.pdf", scan), read("scan.pdf", scan, page=5)
    assert (len(first.pictures), len(rest.pictures)) == (4, 1)
    assert first.text.endswith("go on with page=5]")
    assert "a scan" in rest.text


def test_any_page_of_a_pdf_can_be_seen(read):
    seen = read("report.pdf", picture=True)
    assert seen.text == "[Page 1 of 2 as a picture]"
    assert 1500 < max(Image.open(io.BytesIO(seen.pictures[0].data)).size) <= 1568


@pytest.mark.parametrize("name", ["report.docx", "report.doc", "report.pdf"])
def test_word_and_its_pdf(read, name):
    text = read(name).text
    assert "경비 보고서 费用报告" in text
    assert "1. one\n2. two" in text
    assert "| Refund |  | 1,250.75 | 2026-03-02 |" in text


def test_word_has_its_header_and_comments_and_not_what_was_struck_out(read):
    text = read("report.docx").text
    assert "[Header] HEADER Invoice no 77" in text
    assert "[Comment] COMMENT check" in text
    assert "kept INSERTED\n" in text


def test_slides_with_notes_tables_and_charts(read):
    assert read("slides.pptx").text.startswith(
        "[Slide 1 of 2]\n분기 实绩\na\nb\n[Notes] NOTE\n[Slide 2 of 2]\n| k |  |\n"
    )
    assert read("slides.pptx", page=2).text.endswith("|  | Q1 | Q2 |\n| Sales | 1.5 | 2 |")


@pytest.mark.parametrize("name", ["expenses.xlsx", "expenses.xls", "expenses.ods"])
def test_sheets_give_values_and_not_their_formats(read, name):
    text = read(name).text
    assert "| 2 | 2026-03-02 | 택시 出租车 | 2 | 1234.567 | 2469.134 | 0.155 | 123 | 2026-03-01 09:30:00 |" in text
    assert "| row | B | C | D | E | F | G |\n| 3 | 5 | #DIV/0! | 10 | 0.3 |" in text
    assert "H, hidden, empty" in text


def test_one_sheet_by_name(read):
    assert re.findall(r"\[Sheet \d", read("expenses.xlsx", sheet="sum ").text) == ["[Sheet 2"]
    assert read("expenses.xlsx", sheet="x").text.endswith("It has: 1. 경비, 2. Sum, 3. H")
    assert read("expenses.xlsx", page=4).text == "expenses.xlsx has no page 4: its last is 3."


def test_a_formula_that_was_never_calculated_is_not_an_empty_cell(read):
    book = openpyxl.Workbook()
    book.active["C2"], book.active["A3"] = 0.00000012, "=C2*2"
    book.save(output := io.BytesIO())
    assert read("a.xlsx", output.getvalue()).text.endswith(
        "| 2 |  |  | 0.00000012 |\n| 3 | [not yet calculated: =C2*2] |"
    )


@pytest.mark.parametrize("room", [2000, 24_000])
@pytest.mark.parametrize("kind", ["xlsx", "csv", "html", "txt"])
def test_following_the_hints_gives_everything_once(read, kind, room):
    items = [f"item{number}" for number in range(1200)]
    book = openpyxl.Workbook()
    for part in (items[:5], items[5:900], items[900:]):
        sheet = book.create_sheet()
        for row in [["Name", "Note"], *([item, "가" * 20] for item in part)]:
            sheet.append(row)
    book.save(output := io.BytesIO())
    data = {
        "xlsx": output.getvalue(),
        "csv": "".join(f"{item},{'가' * 20}\n" for item in ["Name", *items]).encode(),
        "html": "".join(f"<p>{item} {'가' * 20}" for item in items).encode(),
        "txt": " and so on and on to ".join(items).encode(),
    }[kind]
    seen, place = [], {"page": 1}
    while place:
        text = read(f"a.{kind}", data, room, **place).text
        assert len(text) <= room
        seen += re.findall(r"item\d+", text)
        place = {key: int(value) for key, value in re.findall(r"(page|first_line)=(\d+)", text)}
    assert seen == items


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('항목,금액\n택시 요금,"1,5"\n', "utf-8"),
        ("항목;금액\r\n택시 요금;1,5\r\n;\r\n", "utf-8-sig"),
        ("항목\t금액\r\n택시 요금\t1,5", "utf-16"),
        ("sep=|\n항목|금액\n택시 요금|1,5\n", "utf-8"),
        ('항목,금액\r\n택시 요금,"1,5"\r\n', "cp949"),
    ],
)
def test_csv_as_people_save_it(read, text, encoding):
    assert read("A.CSV", text.encode(encoding)).text == (
        "[2 rows]\n| row | A | B |\n| 1 | 항목 | 금액 |\n| 2 | 택시 요금 | 1,5 |"
    )


def test_html_as_text_with_its_links_and_fields():
    text = html_as_markdown(
        "<title>제목</title><meta name=robots content=all><script>bad()</script><nav><a href=../b>B</a></nav>"
        "<table><tr><th>k<th>v<tr><td><td>3</table><img alt=logo src='data:image/png;base64,AAAA'>"
        "<form action=/pay method=post><input class=wide name=amount value='1'></form>",
        "https://example.org/x/a",
    )
    for part in ("제목\n", "[B](https://example.org/b)", "| k | v |", "(form action=/pay method=post)", "name=amount"):
        assert part in text
    assert not re.search("bad|robots|AAAA|wide", text)


def test_html_that_is_nested_too_deeply_says_so():
    assert html_as_markdown("top" + "<div>" * 3000 + "lost").endswith("nested too deeply, and is left out.]")


def test_a_photograph_is_scaled_upright_and_without_its_metadata(read):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "CameraMaker"
    (picture,) = read("a.jpg", saved(Image.new("RGB", (4000, 2000), "red"), "JPEG", exif=exif)).pictures
    assert Image.open(io.BytesIO(picture.data)).size == (784, 1568)
    assert b"CameraMaker" not in picture.data


@pytest.mark.parametrize(
    ("mode", "colour", "format", "seen"),
    [
        ("RGBA", (0, 0, 0, 0), "PNG", 255),
        ("I;16", 0x8000, "PNG", 128),
        ("CMYK", (0, 0, 0, 255), "TIFF", 0),
        ("L", 90, "GIF", 90),
        ("RGB", "white", "BMP", 255),
        ("RGB", "white", "WEBP", 255),
        ("RGB", "white", "AVIF", 255),
    ],
)
def test_kinds_of_picture(read, mode, colour, format, seen):
    (picture,) = read("picture", saved(Image.new(mode, (16, 16), colour), format)).pictures
    assert Image.open(io.BytesIO(picture.data)).getpixel((0, 0)) == (seen,) * 3


def test_bad_files_name_their_cause(read, sample):
    cases = {
        "locked.pdf": (sample("locked.pdf"), "encrypted"),
        "locked.xlsx": (sample("locked.xlsx"), "encrypted"),
        "locked.odt": (zipped({"META-INF/manifest.xml": "<manifest:encryption-data/>"}), "encrypted"),
        "cut.pdf": (sample("report.pdf")[:900], "damaged"),
        "cut.docx": (sample("report.docx")[:3000], "cut short"),
        "cut.doc": (sample("report.doc")[:3000], "damaged"),
        "cut.png": (saved(Image.effect_noise((99, 99), 50), "PNG")[:900], "damaged"),
        "other.xlsx": (zipped({"a.txt": "a"}), "main part is missing"),
        "zeros.pptx": (bytes(500), "damaged"),
        "empty.pdf": (b"", "is empty"),
        "a.zip": (zipped({"a.txt": "a"}), "nor a kind of document"),
        "bomb.docx": (zipped({"word/document.xml": bytes(30_000_000)}), "zip bomb"),
        "huge.png": (saved(Image.new("1", (12_000, 12_000)), "PNG", compress_level=1), "too large"),
        "open.csv": (b'a,b\n"c,d\ne,f\n', "line 2 is never closed"),
    }
    for name, (data, cause) in cases.items():
        result = read(name, data)
        assert result.failed
        assert result.text.startswith(name)
        assert cause in result.text


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(alphabet='a1,;"\n\r\t <>/=', min_size=1, max_size=60), st.sampled_from(["a.csv", "a.html"]))
def test_any_text_is_read_or_has_an_open_quote(read, text, name):
    result = read(name, text.encode())
    assert not result.failed or "never closed" in result.text
