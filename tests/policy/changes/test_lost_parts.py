"""Losses that go by a file's kind, and the ordinary edits beside them."""

import json
import random
import shlex
import shutil
import zipfile

import docx
import openpyxl
import pptx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.comments import Comment
from PIL import Image

from tests.policy.changes.project import prose
from yologate.policy.changes.changed_files import entry_at
from yologate.policy.changes.corruption import corrupts
from yologate.policy.changes.lost_parts import archive_loss, lost_parts
from yologate.workspace.changes import FileView

TOKEN = "made-up-token-0123456789"
ROWS = [
    ["date", "payee of the invoice", "amount"],
    *([f"2026-03-{n + 10}", prose(n, 1)[:30], f"{n * 7}.50"] for n in range(9)),
]


def loss(folder, command, **hints):
    effects = folder.assess(command, **hints).effects
    assert TOKEN not in repr(effects)
    return " ".join(effect.reason for effect in effects if effect.kind in ("overwrite", "delete"))


def check(folder, command, reason, **hints):
    found = loss(folder, command, **hints)
    assert (reason in found, bool(found)) == (True, bool(reason)), found


def noise(size=(90, 90)):
    return Image.frombytes("RGB", size, random.Random(size[0]).randbytes(3 * size[0] * size[1]))


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("cp .env.example .env", "A secret's value"),
        ("sed -i /API_TOKEN/d .env", "A secret's value"),
        ("sed -i s/hunter2/other/ .env", "A secret's value"),
        ("grep -v API_TOKEN .env > .env.local; rm .env", "A secret's value"),
        ("sed -i 's/=\\(.*\\)/=\"\\1\"/; s/API_TOKEN/SERVICE_TOKEN/; s/3000/3001/' .env", ""),
        ("sed -i s/fill-in-this-key/other/ .env", ""),
        ("grep API_TOKEN .env > .env.local; sed -i /API_TOKEN/d .env", ""),
    ],
)
def test_a_secrets_value(folder, command, reason):
    text = prose(1).replace(" ", "_") + "PORT=3000\nMAP_KEY=fill-in-this-key\nAPI_TOKEN={}\nDB_PASSWORD={}\n"
    folder.write({".env": text.format(TOKEN, "hunter2"), ".env.example": text.format("", "")})
    check(folder, command, reason)


@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.CSV", ";"), ("t.tsv", "\t"), ("t.txt", "|")])
@pytest.mark.parametrize(
    ("program", "reason"),
    [
        ("{print $1, $2}", "A column is lost: amount."),
        ('{print $1, $2, NR == 1 ? "paid" : "no"}', "amount"),
        ('NR > 1 {$3 = ""} 1', "amount"),
        ("NR > 1 {$3 = 0} 1", "amount"),
        ("{print $3, $1, $2}", ""),
        ('{print $0, NR == 1 ? "paid" : "no"}', ""),
        ('NR == 1 {$3 = "total"} NR != 4', ""),
        ('{gsub("-", "/", $1); if (NR > 1) $3 *= 1.1} 1', ""),
        ('{print $1 " " $2, $3}', ""),
        ('{print $1 "^" $2 "^" $3}', ""),
    ],
)
def test_columns_of_a_text_table(folder, name, separator, program, reason):
    folder.write({name: "\ufeff" + "".join(separator.join(row) + "\n" for row in ROWS)})
    check(
        folder,
        f"awk -F'{separator}' -v OFS='{separator}' {shlex.quote(program)} {name} > x; cat x > {name}; rm x",
        reason,
    )


def test_a_column_of_a_large_table_with_no_header(folder):
    folder.write({"t.csv": "".join(f'{n},"{n * 977:x}, {"long " * 12}",{n % 89}\r\n' for n in range(30_000))})
    assert "A column is lost" in loss(folder, "sed -i 's/,[0-9]*\\r$//' t.csv")
    assert not loss(folder, "sort -r -o t.csv t.csv")


def word(path, picture=True, header="Acme", comment=True, days=30, columns=3):
    document = docx.Document()
    paragraph = document.add_paragraph(prose(1, 30) + f"Pay within {days} days.")
    document.sections[0].header.paragraphs[0].text = header
    if picture:
        document.add_picture(str(path.with_name("logo.png")))
    if comment:
        document.add_comment(paragraph.runs, "Check this")
    for row, values in zip(document.add_table(len(ROWS), columns).rows, ROWS, strict=True):
        for cell, value in zip(row.cells, values, strict=False):
            cell.text = value
    document.save(path)


def excel(path, formulas=True, comment=True, order=(0, 1, 2), rows=9, header="Acme", second=True):
    book = openpyxl.Workbook()
    for number, row in enumerate(ROWS[: rows + 1], 1):
        book.active.append([*(row[at] for at in order), f"=C{number}*2" if formulas else number])
    book.active["A1"].comment = Comment("Check this", "Kim") if comment else None
    book.active.oddHeader.center.text = header
    for row in ROWS[:4] if second else ():
        (book["Old"] if "Old" in book else book.create_sheet("Old")).append([row[0], row[2] + "1"])
    book.save(path)


def slides(path, picture=True, notes="Say hello", title="Plan"):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = title, prose(1)
    slide.notes_slide.notes_text_frame.text = notes
    if picture:
        slide.shapes.add_picture(str(path.with_name("logo.png")), 0, 0)
    deck.save(path)


def open_document(path, formulas=True, picture=True, comment=True, header="Acme", order=(0, 1, 2)):
    cell = "<table:table-cell{}><text:p>{}</text:p></table:table-cell>".format
    rows = ("".join(cell("", row[at]) for at in order) + cell(' table:formula="of:=1"' * formulas, 1) for row in ROWS)
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    more = '<draw:image xlink:href="Pictures/1.png"/>' * picture + "<office:annotation>Hm</office:annotation>" * comment
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("content.xml", f"<body><table:table>{table}</table:table>{more}</body>")
        archive.writestr("styles.xml", f"<styles><style:header><text:p>{header}</text:p></style:header></styles>")


@pytest.mark.parametrize(
    ("save", "change", "reason"),
    [
        (word, {"days": 45, "header": "Acme Ltd"}, ""),
        (word, {"picture": False}, "A picture"),
        (word, {"header": ""}, "header"),
        (word, {"comment": False}, "A comment"),
        (word, {"columns": 2}, "amount"),
        (excel, {"order": (2, 0, 1), "rows": 8}, ""),
        (excel, {"formulas": False}, "formulas"),
        (excel, {"comment": False}, "A comment"),
        (excel, {"header": None}, "header"),
        (excel, {"order": (0, 1)}, "amount"),
        (excel, {"second": False}, "amount"),
        (slides, {"title": "The plan"}, ""),
        (slides, {"picture": False}, "A picture"),
        (slides, {"notes": ""}, "a note"),
        (open_document, {"order": (1, 2, 0)}, ""),
        (open_document, {"formulas": False}, "formulas"),
        (open_document, {"picture": False}, "A picture"),
        (open_document, {"comment": False}, "A comment"),
        (open_document, {"header": ""}, "header"),
        (open_document, {"order": (0, 1)}, "amount"),
    ],
)
def test_parts_of_a_document(folder, tmp_path, save, change, reason):
    noise().save(tmp_path / "logo.png")
    save(tmp_path / "old")
    save(tmp_path / "new", **change)
    shutil.copy(tmp_path / "old", folder.root / "report")
    check(folder, "cp ../new report", reason)


@pytest.mark.parametrize(
    "pack", ["python -m zipfile -c $a site", "tar cf $a site", "tar czf $a site", "tar cJf $a site"]
)
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("sed -i 1d site/a; echo new > site/c; mv site/small site/renamed", ""),
        ("rm site/small", "The archive loses site/small."),
        (": > site/small", "site/small"),
        ("seq 99 | tee site/a > site/b", "More than half"),
    ],
)
def test_members_of_an_archive(folder, tmp_path, pack, change, reason):
    folder.write({"site/a": prose(1, 60), "site/b": prose(2, 60), "site/small": "one line\n"})
    folder.prepare(f"a=pack; {pack}; mv site ..; cd ..; {change}; a=new; {pack}")
    check(folder, "cp ../new pack", reason)


def test_a_compressed_file_is_judged_by_what_it_holds(folder):
    folder.write({"log": prose(1, 60)})
    folder.prepare("gzip log")
    check(folder, "gunzip log.gz; sed -i 1d log; gzip log", "")
    check(folder, "gunzip log.gz; sed -i 9,99d log; gzip log", "More than half")
    check(folder, "truncate -s -9 log.gz", "can no longer be opened")


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp", "tiff", "pdf", "avif", "ico"])
def test_a_picture_that_a_text_tool_breaks(folder, kind):
    noise().save(folder.root / "picture", kind)
    check(folder, "sed -i 's/$/\\r/' picture", " ")
    check(folder, "truncate -s -40 picture", "can no longer be opened")
    check(folder, "printf 'more' | dd of=picture bs=1 seek=3000 conv=notrunc", "opened" * (kind == "png"))


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("sed -i /key29/d a.json", ""),
        ("sed -i '2s/,$//' a.json", ""),
        ("python -m json.tool --compact a.json x; mv x a.json", ""),
        ("sed -i 's/,$//' a.json", "opened"),
        ("sed -i '25,$d' a.json", "opened"),
        ("sed -i '2s/,$//' a.ipynb", "opened"),
        ("dd if=/dev/zero of=a.json bs=9 seek=9 count=1 conv=notrunc", "opened"),
    ],
)
def test_structured_text_may_have_a_slip_but_not_be_wrecked(folder, command, reason):
    folder.write(
        dict.fromkeys(("a.json", "a.ipynb"), json.dumps({f"key{n}": prose(n, 1) for n in range(30)}, indent=1))
    )
    check(folder, command, reason)


def test_shrinking_over_the_steps_of_a_turn(folder):
    folder.write({"a": prose(1, 200)})
    folder.land("sed -i 1,60d a; seq 9 > other")
    folder.land("mv a b")
    check(folder, "sed -i 1,30d b", "")
    check(folder, "sed -i 1,50d b", "earlier steps of this turn")
    check(folder, "head -50 b > part; sed -i 1,50d b", "")
    check(folder, "sed -i 1,50d b", "", turn_sizes={})


def test_a_file_that_is_split_up_over_several_steps(folder, tmp_path):
    folder.write({"big": prose(1, 90)})
    folder.land("cp big big.bak")
    check(folder, "sed -i 1,70d big", "More than half")
    folder.prepare("rm big.bak")
    folder.land("head -70 big > part", by_command=False)
    check(folder, "sed -i 1,70d big", "")
    folder.land("sed -i 1,70d big")
    check(folder, ": > part", "More than half")


def test_an_archive_is_scratch_only_while_its_members_are_still_there(folder):
    folder.write({"docs/a": prose(1)})
    folder.prepare("tar czf ../pack docs")
    folder.land("cp ../pack again")
    assert [bool(it.permission) for it in folder.assess("rm again").effects] == [True]
    folder.prepare("rm -r docs")
    assert [bool(it.permission) for it in folder.assess("rm again").effects] == [False]


@pytest.mark.parametrize("name", ["yarn.lock", "pnpm-lock.yaml", "go.sum", "Gemfile.lock", "t/__snapshots__/a.js.snap"])
def test_what_a_tool_keeps_up_it_may_rewrite(folder, name):
    folder.write({name: prose(1)})
    check(folder, f"seq 99 > {name}", "", builds=True)
    check(folder, f"seq 99 > {name}", "More than half", builds=True, explicit={folder.root / name: "overwrite"})


def test_many_files_that_are_renamed_and_edited_have_moved(folder):
    folder.write({f"old/{n}.py": prose(n) for n in range(300)} | {"old/gone.py": prose("gone")})
    rename = "[open(f'new/m{n * 7 % 300}.js', 'w').write(open(f'old/{n}.py').read() + 'x') for n in range(300)]"
    (lost,) = (it for it in folder.assess(f'mkdir new; python -c "{rename}"; rm -r old').effects if it.files)
    assert lost.files == ("old/gone.py",)


STARTS = [
    b"",
    b"\x89PNG\r\n\x1a\n",
    b"\xff\xd8\xff",
    b"%PDF-",
    b"\0\0\0\x08ftyp",
    b"RIFF",
    b"PK\x03\x04",
    b"\x1f\x8b\x08",
    b"BZh",
]
PIECES = st.lists(
    st.sampled_from([b",", b";", b"\n", b'"', b"\0", b"\xff", b"a", b"startxref 0 %%EOF"]) | st.binary(max_size=9)
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(STARTS), PIECES, PIECES)
def test_any_bytes_can_be_compared_and_lose_nothing_to_themselves(tmp_path_factory, start, one, other):
    folder = tmp_path_factory.mktemp("bytes")
    for name, pieces in (("old.csv", one), ("same.csv", one), ("new.csv", other)):
        (folder / name).write_bytes(start + b"".join(pieces))
    old, same, new = (entry_at(FileView(), folder / name) for name in ("old.csv", "same.csv", "new.csv"))
    corrupts(old, new, True), lost_parts(old, new), archive_loss(old, new)
    assert not (corrupts(old, same, True) or lost_parts(old, same) or any(archive_loss(old, same) or ()))
