import io
import zipfile

import docx
import pptx
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from yologate.features.documents.jobs import EditText
from yologate.features.documents.worker import answer
from yologate.tools.text_file import TextReplacement

COMPATIBILITY = 'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'


def saved(document):
    document.save(output := io.BytesIO())
    return output.getvalue()


def contract():
    document = docx.Document()
    document.add_heading("Terms")
    paragraph = document.add_paragraph("Pay within ")
    paragraph.add_run("3").bold = True
    paragraph.add_run("0").bold = True
    paragraph.add_run("\u00a0days of the buyer’s order.").italic = True
    for item in ("Milk", "Tea", "Rice"):
        document.add_paragraph(item, "List Bullet")
    table = document.add_table(2, 3)
    for cell, text in zip(table._cells, ("Rent", "1200", "", "Travel", "1200", "due"), strict=True):
        cell.text = text
    Image.new("RGB", (4, 4)).save(logo := io.BytesIO(), "PNG")
    document.add_picture(logo)
    document.sections[0].header.paragraphs[0].text = "Acme Ltd"
    document.sections[0].footer.paragraphs[0].text = "© Acme"
    document.add_comment(paragraph.runs[0], "Is Acme sure?")
    return saved(document)


def with_markup(markup):
    document = docx.Document()
    document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w')} {COMPATIBILITY}>{markup}</w:p>"))
    return saved(document)


def attempt(data, *edits):
    return answer(EditText("a.docx", data, [TextReplacement(*it) for it in edits]))


def edited(data, *edits):
    result = attempt(data, *edits)
    assert not result.failed, result.text
    return result.data


def word(data, *edits):
    return docx.Document(io.BytesIO(edited(data, *edits)))


def part(data, name="word/document.xml"):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return archive.read(name).decode(errors="replace")


def changed_parts(old, new):
    with zipfile.ZipFile(io.BytesIO(old)) as before, zipfile.ZipFile(io.BytesIO(new)) as after:
        assert before.namelist() == after.namelist()
        return {name for name in before.namelist() if before.read(name) != after.read(name)}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("30 days", "45 days"),
        ("within 30 days of the buyer's", "within 45 days of the buyer's"),
        ("Pay within **30** *days", "Pay within **45** *days"),
    ],
)
def test_text_is_found_across_runs_and_each_word_keeps_its_look(old, new):
    data = contract()
    assert [(it.text, it.bold, it.italic) for it in word(data, (old, new)).paragraphs[1].runs if it.text] == [
        ("Pay within ", None, None),
        ("45", True, None),
        ("\u00a0days of the buyer’s order.", None, True),
    ]
    assert changed_parts(data, edited(data, (old, new))) == {"word/document.xml"}


def test_headers_and_footers_and_comments_only_when_named():
    data = contract()
    assert changed_parts(data, edited(data, ("Acme", "A & <B>", True))) == {"word/header1.xml", "word/footer1.xml"}
    assert word(data, ("Acme", "A & <B>", True)).sections[0].header.paragraphs[0].text == "A & <B> Ltd"
    assert changed_parts(data, edited(data, ("sure?", "certain?"))) == {"word/comments.xml"}


def test_a_row_can_be_given_as_it_was_read():
    rows = ("| Rent | 1200 |  |", "| Rent | 1 300 | paid |"), ("Travel | 1200 | due", "Travel | 700 | ")
    assert [it.text for it in word(contract(), *rows).tables[0]._cells] == [
        "Rent",
        "1 300",
        "paid",
        "Travel",
        "700",
        "",
    ]
    for edit in (("Rent | 1200", "Rent"), ("due", "due |\n| Food | 5 | ")):
        assert "cannot add, remove or join cells" in attempt(contract(), edit).text


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Tea", "Tea\n- Eggs", ["Milk", "Tea", "Eggs", "Rice"]),
        ("- Milk\n- Tea", "- Milk\n- Eggs\n- Tea", ["Milk", "Eggs", "Tea", "Rice"]),
        ("Tea", "", ["Milk", "Rice"]),
        ("Rice\n", "", ["Milk", "Tea"]),
        ("k\nTea\nR", "-", ["Mil-ice"]),
        ("- Tea\n", "", ["Milk", "Rice"]),
        ("Milk\nTea\nRice", "Milk\nRice", ["Milk", "Rice"]),
        ("Milk\n\nTea", "Milk and Tea", ["Milk and Tea", "Rice"]),
        ("Tea", "Tea\t2 kg", ["Milk", "Tea\t2 kg", "Rice"]),
    ],
)
def test_paragraphs_are_added_removed_and_joined(old, new, expected):
    paragraphs = word(contract(), (old, new)).paragraphs
    assert [it.text for it in paragraphs if it.style.name == "List Bullet"] == expected


def test_a_paragraph_added_after_a_heading_is_no_heading():
    first, second, *_ = word(contract(), ("# Terms", "# Terms\n\nThey bind.")).paragraphs
    assert (first.style.name, second.style.name, second.text) == ("Heading 1", "Normal", "They bind.")


def test_a_text_box_counts_once_and_its_copy_changes_too():
    box = "<w:pict><w:txbxContent><w:p><w:r><w:t>Draft</w:t></w:r></w:p></w:txbxContent></w:pict>"
    choice = f'<mc:AlternateContent><mc:Choice Requires="w">{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>'
    data = with_markup(f"<w:r><w:t>a</w:t>{choice}</mc:AlternateContent><w:t>b</w:t></w:r>")
    markup = part(edited(data, ("Draft", "Final"), ("ab", "")))
    assert (markup.count("Final"), markup.count("Draft")) == (2, 0)


def test_all_takes_in_a_place_with_another_kind_of_space():
    data = with_markup("<w:r><w:t>30 days, 30\u00a0days</w:t></w:r>")
    assert word(data, ("30 days", "45 days", True)).paragraphs[0].text == "45 days, 45\u00a0days"


def test_a_footnote_is_edited_by_what_was_read(read):
    document = docx.Document(io.BytesIO(with_markup('<w:r><w:t>See</w:t><w:footnoteReference w:id="2"/></w:r>')))
    note = '<w:footnote w:id="2"><w:p><w:r><w:t>Page 4</w:t></w:r></w:p></w:footnote>'
    markup = f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>".encode()
    notes = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, markup, document.part.package)
    document.part.relate_to(notes, RELATIONSHIP_TYPE.FOOTNOTES)
    text = read("a.docx", data := saved(document)).text
    line = text.splitlines()[-1]
    assert read("a.docx", edited(data, (line, line.replace("4", "5")))).text == text.replace("Page 4", "Page 5")


def test_a_bound_control_keeps_the_new_text():
    control = '<w:sdtPr><w:dataBinding w:xpath="/a"/></w:sdtPr><w:sdtContent><w:r><w:t>Old</w:t></w:r></w:sdtContent>'
    assert "dataBinding" not in part(edited(with_markup(f"<w:sdt>{control}</w:sdt>"), ("Old", "New")))


def test_mistakes_say_what_to_do():
    assert attempt(contract(), ("1200", "1")).text.endswith("all=true.\n| Rent | 1200 |  |\n| Travel | 1200 | due |")
    failure = attempt(contract(), ("Tea", "x"), ("Pay within thirty days", "x")).text
    assert failure.startswith("Edit 2 of 2 failed")
    assert "Pay within 30" in failure
    assert "is empty" in attempt(contract(), ("", "x")).text


def test_a_file_from_libreoffice_is_edited_by_what_was_read(sample, read):
    edits = [
        (r"3*4 \<b> 1,234.50 \[x]", r"3*4 \<b> 9.50 \[x]"),
        ("# 경비 보고서", "# 출장 보고서"),
        ("[Header] HEADER Invoice no 77", "[Header] HEADER Invoice no 78"),
        ("出租车<br>second line | 12,000", "出租车<br>third line | 13,000"),
        ("kept INSERTED", "kept ADDED\n\nMore"),
    ]
    expected = read("report.docx").text
    for old, new in edits:
        expected = expected.replace(old, new)
    assert read("a.docx", edited(sample("report.docx"), *edits)).text == expected


def test_slides_with_their_tables_notes_and_chart_titles(sample, read):
    old = sample("slides.pptx")
    new = edited(
        old, ("实绩", "计划"), ("a\nb", "a\nnew\nb"), ("NOTE", "Said"), ("| k |  |", "| k | v |"), ("Sales", "Income")
    )
    text = read("a.pptx", new).text
    assert "분기 计划\na\nnew\nb\n[Notes] Said\n[Slide 2 of 2]\n| k | v |" in text
    assert "[Chart] Income" in text
    assert len(changed_parts(old, new)) == 4


def test_a_slide_keeps_its_runs_and_line_breaks():
    deck = pptx.Presentation()
    paragraph = deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text_frame.paragraphs[0]
    paragraph.text = "Plan\vfor 20"
    paragraph.add_run().text = "25 now"
    paragraph.runs[-1].font.bold = True
    data = edited(saved(deck), ("2025 now", "2026 now\nor never"))
    (paragraph,) = pptx.Presentation(io.BytesIO(data)).slides[0].shapes.title.text_frame.paragraphs
    assert paragraph.text == "Plan\vfor 2026 now\vor never"
    assert [it.text for it in paragraph.runs if it.font.bold] == [" now", "or never"]


def texts(alphabet):
    return st.text(alphabet, min_size=1, max_size=5)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.lists(texts("ab 1\t"), min_size=1, max_size=3), min_size=1, max_size=3), st.data())
def test_any_edit_gives_the_text_that_it_would_in_a_text_file(paragraphs, data):
    document = docx.Document()
    for runs in paragraphs:
        paragraph = document.add_paragraph()
        for run in runs:
            paragraph.add_run(run)
    text = "\n".join(map("".join, paragraphs))
    start = data.draw(st.integers(0, len(text) - 1))
    old, new = text[start : start + data.draw(st.integers(1, 9))], data.draw(texts("ab 2\t\n") | st.just(""))
    if old.strip() and not f"{text}\n".endswith(old):
        found = [it.text for it in word(saved(document), (old, new, True)).paragraphs]
        expected = text.replace(old, new).split("\n")
        assert list(filter(None, found)) == list(filter(None, expected))


def test_the_gate_sees_a_routine_edit_and_undo_takes_it_back(use, chat):
    (path := chat.root / "terms.docx").write_bytes(old := contract())
    edits = [{"old": "30 days", "new": "45 days"}, {"old": "Rent | 1200", "new": "Rent | 12000"}]
    result = use("edit_file", path="terms.docx", edits=edits)
    assert (result.status, [effect.kind for effect in result.effects]) == ("ok", ["edit"])
    assert "| Rent | 12000 |" in result.output
    assert "-Rent\t1200\t\t\n+Rent\t12000\t\t\n" in result.effects[0].diff
    assert "+Pay within 45" in result.effects[0].diff
    chat.say("/undo")
    assert path.read_bytes() == old
    assert "+Said" in use("edit_file", path="slides.pptx", old="NOTE", new="Said").effects[0].diff
    assert "+Income" in use("edit_file", path="slides.pptx", old="Sales", new="Income").effects[0].diff
    assert "Use edit_sheet" in use("edit_file", path="expenses.xlsx", old="2", new="3").output
