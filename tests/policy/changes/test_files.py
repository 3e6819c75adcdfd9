"""Real commands on ordinary files."""

import json
import os
import random
import zipfile

import pytest
from PIL import Image

from tests.policy.changes.project import content_digest, prose
from yologate.policy.changes.assess import assess
from yologate.policy.changes.changed_files import ChangedFile
from yologate.policy.changes.hints import ChangeHints
from yologate.workspace.changes import ChangeSet, FileView, Move, Put, Remove

KOREAN = "".join(chr(0xAC00 + n * 37 % 11000) + " " * (n % 3 == 0) + "\n" * (n % 30 == 29) for n in range(300))
CHINESE = "".join(chr(0x4E00 + n * 41 % 3000) for n in range(400))


def form(topic):
    return "".join(f"- Step {n}: go over {topic} number {n} with everyone.\n" for n in range(12))


@pytest.fixture
def files(folder):
    folder.write({name: prose(name) for name in ("a.txt", "b.txt", "docs/one.md", "docs/deep/two.md")})
    folder.write(
        {
            "empty": "",
            "VERSION": "1.9.9\n",
            "pin": "4711\n",
            "use.js": "var money = require('./money');\nconsole.log(money.title('total'), money.won(11));\n",
            "zh.txt": CHINESE,
            "ko.txt": KOREAN.encode("cp949"),
            "wide.txt": prose("wide").encode("utf-16"),
            "data.json": json.dumps({f"key{n}": prose(n, 1) for n in range(20)}),
            "table.csv": "".join(f"{n},name{n * 7},{n * 131}\n" for n in range(50)),
            "blob.bin": random.Random(1).randbytes(20_000),
            "rent.md": form("rent"),
            "tax.md": form("tax"),
        }
    )
    (folder.root / "hollow").mkdir()
    (folder.root / "link").symlink_to("a.txt")
    return folder


@pytest.mark.parametrize(
    ("command", "effects"),
    [
        ("echo new > c.txt", [("create", "c.txt")]),
        ("mkdir -p x/y; echo new > x/y/c; echo new > x/d", [("create", "x/")]),
        ("mv a.txt c.txt", [("move", "c.txt")]),
        ("mv empty void", [("move", "void")]),
        ("mv hollow void", [("move", "void/")]),
        ("mv link pointer", [("move", "pointer")]),
        ("mv docs manual", [("move", "manual/")]),
        ("mv docs manual; echo new > manual/c", [("move", "manual/"), ("create", "manual/c")]),
        ("mv docs manual; rm manual/one.md", [("move", "manual/deep/"), ("delete", "docs/"), ("create", "manual/")]),
        ("mv a.txt c.txt; sed -i 1d c.txt", [("move", "c.txt")]),
        ("mv a.txt c.txt; sed -i 2,20d c.txt", [("delete", "a.txt"), ("create", "c.txt")]),
        ("mv a.txt t; mv b.txt a.txt; mv t b.txt", [("move", "b.txt"), ("move", "a.txt")]),
        ("mv a.txt a.bak; echo new > a.txt", [("move", "a.bak"), ("edit", "a.txt")]),
        ("mv a.txt b.txt", [("move", "b.txt"), ("overwrite", "b.txt")]),
        ("mv rent.md tax.md", [("move", "tax.md"), ("overwrite", "tax.md")]),
        ("cat rent.md a.txt > tax.md", [("overwrite", "tax.md")]),
        ("mv use.js run.js; sed -i s/won/yen/ run.js", [("move", "run.js")]),
        ("cp rent.md tax.md", [("overwrite", "tax.md")]),
        ("rm rent.md; cp tax.md x.md", [("delete", "rent.md"), ("create", "x.md")]),
        ("rm empty; touch void", [("delete", "empty"), ("create", "void")]),
        ("rm -r docs", [("delete", "docs/")]),
        ("rm link", [("delete", "link")]),
        ("rmdir hollow", [("delete", "hollow/")]),
        ("rm a.txt; mkdir a.txt", [("delete", "a.txt"), ("create", "a.txt/")]),
        ("rm -r docs; ln -s hollow docs", [("delete", "docs/"), ("create", "docs")]),
        ("ln -sf a.txt b.txt", [("overwrite", "b.txt")]),
        ("ln -sf b.txt link", [("edit", "link")]),
        ("chmod +x a.txt; chmod 700 docs", [("edit", "docs/"), ("edit", "a.txt")]),
        ("cat a.txt >> b.txt; : > a.txt", [("edit", "a.txt"), ("edit", "b.txt")]),
        ("tail -9 a.txt > c.txt; sed -i 4,20d a.txt", [("edit", "a.txt"), ("create", "c.txt")]),
    ],
)
def test_effects(files, command, effects):
    assert sorted(files.effects(command)) == sorted(effects)


@pytest.mark.parametrize(
    "command",
    [
        "echo new > empty",
        "echo 2.0.0 > VERSION",
        "echo 0815 > pin",
        "sed -i 1,5d a.txt",
        "sed -i 's/var/const/; s/money/cash/g' use.js",
        "sort -o a.txt a.txt",
        "sed -i 's/^/# /; s/the/a/g; s/$/\\r/' a.txt",
        "tr a-z A-Z < a.txt | fold -w 17 > t; mv t a.txt",
        "tr -d '\\n' < a.txt | fmt -w 30 > t; mv t a.txt",
        "sed -i s/rent/lease/ rent.md",
        "python -m json.tool --sort-keys data.json t; mv t data.json",
        "sed -i s/key1/name1/g data.json",
        "awk -F, -v OFS=';' '{print $3, $1, $2}' table.csv > t; mv t table.csv",
        "sed -i 's/$/,extra/' table.csv",
        f"sed -i 's/{CHINESE[100:130]}/改/' zh.txt",
        "iconv -f cp949 -t utf-8 ko.txt > t; mv t ko.txt",
        "iconv -f utf-16 -t utf-8 wide.txt > t; mv t wide.txt",
        "(echo head; cat blob.bin) > t; mv t blob.bin",
        "dd if=/dev/zero of=blob.bin bs=1000 count=3 conv=notrunc",
    ],
)
def test_edit(files, command):
    assert [kind for kind, _ in files.effects(command)] == ["edit"]


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("LC_ALL=C sed -i s/8/35/g book.zip", "overwrite"),
        ("LC_ALL=C sed -i 's/\\r$//' logo.png", "overwrite"),
        ("python -c \"import zipfile; zipfile.ZipFile('book.zip', 'a').writestr('b', 'b')\"", "edit"),
        ("echo comment >> logo.png", "edit"),
    ],
)
def test_making_a_file_unreadable_is_an_overwrite(files, command, kind):
    noise = random.Random(2).randbytes(30_000)
    with zipfile.ZipFile(files.root / "book.zip", "w") as archive:
        archive.writestr("a", noise)
    Image.frombytes("RGB", (100, 100), noise).save(files.root / "logo.png")
    assert [kind for kind, _ in files.effects(command)] == [kind]


@pytest.mark.parametrize(
    "command",
    [
        ": > a.txt",
        ": > pin",
        "echo > VERSION",
        "seq 100 > VERSION",
        "sed -i 1,8d a.txt",
        "cat b.txt docs/one.md docs/deep/two.md > a.txt",
        "tr a-z n-za-m < a.txt > t; mv t a.txt",
        "cut -d, -f1 table.csv > t; mv t table.csv",
        "echo '{}' > data.json",
        "truncate -s 300 zh.txt",
        f"echo {CHINESE[::-2]} > zh.txt",
        "truncate -s 100 ko.txt",
        "truncate -s 200 wide.txt",
        "truncate -s 8000 blob.bin",
        "dd if=/dev/zero of=blob.bin bs=1000 count=13 conv=notrunc",
        "shred -x a.txt",
    ],
)
def test_overwrite(files, command):
    assert [kind for kind, _ in files.effects(command)] == ["overwrite"]


def test_a_big_file(folder):
    draw = random.Random(2)
    folder.write({"big.log": "".join(f"2027-01-02 INFO request {draw.random()} served\n" for _ in range(60_000))})
    assert folder.questions("sort -o big.log big.log") == []
    assert folder.questions("sed -i 1,15000d big.log") == []
    assert folder.questions("sed -i 's/^/> /; s/served/done/' big.log") == []
    assert folder.questions("sed -i 1,40000d big.log") == [("overwrite", "big.log")]
    assert folder.questions("sed -i 'y/123456789/234567891/' big.log") == [("overwrite", "big.log")]


def test_two_equal_files_cannot_both_move_to_one(folder):
    folder.write({"a": prose(1), "b": prose(1)})
    assert sorted(kind for kind, _ in folder.effects("mv a c; rm b")) == ["delete", "move"]


def test_a_deleted_folder_lists_its_files(files):
    (effect,) = files.assess("rm -r docs").effects
    assert effect.files == ("docs/deep/two.md", "docs/one.md")
    assert effect.size == sum((files.root / name).stat().st_size for name in effect.files)
    assert effect.fingerprint == FileView().fingerprint(files.root / "docs")
    assert effect.undoable


def test_diffs(folder):
    folder.write({"n.txt": "".join(f"{n}\n" for n in range(1, 10_001))})
    edit, short, long = folder.assess("sed -i s/^5000$/x/ n.txt; echo hi > o; seq 99999 > p").effects
    assert (
        edit.diff
        == "--- n.txt\n+++ n.txt\n@@ -4997,7 +4997,7 @@\n 4997\n 4998\n 4999\n-5000\n+x\n 5001\n 5002\n 5003\n"
    )
    assert short.diff.endswith("+++ o\n@@ -0,0 +1 @@\n+hi\n")
    assert long.diff.count("\n") < 500
    assert long.diff.endswith("not shown.\n")


def test_names_and_text_that_are_not_unicode(folder):
    (effect,) = folder.assess("printf 'caf\\351\\n' > $'\\377.txt'").effects
    assert (effect.target, effect.diff.splitlines()[-1]) == ("\\xff.txt", "+caf\ufffd")


def office_file(path, parts, compression):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, markup in parts.items():
            archive.writestr(name, markup)


def document(text, run):
    lines = ("".join(f"<w:r><w:t>{line[n : n + run]}</w:t></w:r>" for n in range(0, len(line), run)) for line in text)
    return {"word/document.xml": "".join(f"<w:p>{line}</w:p>" for line in lines), "word/styles.xml": prose(0, 500)}


def sheet(text, run):
    strings = sorted(text, reverse=run > 10)
    rows = "".join(f'<row><c r="A1" t="s"><v>{strings.index(line)}</v></c></row>' for line in text)
    return {"xl/sharedStrings.xml": "".join(f"<si><t>{s}</t></si>" for s in strings), "xl/worksheets/sheet1.xml": rows}


@pytest.mark.parametrize("parts", [document, sheet])
@pytest.mark.parametrize(("kept", "kind"), [(10, "edit"), (3, "overwrite")])
def test_office_files_are_compared_by_their_text(folder, tmp_path, parts, kept, kind):
    lines = prose(1).splitlines()
    office_file(folder.root / "report", parts(lines, 5), zipfile.ZIP_STORED)
    office_file(tmp_path / "saved", parts(lines[:kept], 50), zipfile.ZIP_DEFLATED)
    (effect,) = folder.assess("cp ../saved report").effects
    assert effect.kind == kind
    assert f"-{lines[-1]}" in effect.diff


def test_lock_file(folder):
    folder.write({"uv.lock": prose(1)})
    assert folder.effects("seq 99 > uv.lock", builds=True) == [("edit", "uv.lock")]
    assert folder.effects("seq 99 > uv.lock", explicit=True) == [("overwrite", "uv.lock")]
    assert folder.effects(": > uv.lock", builds=True) == [("overwrite", "uv.lock")]


@pytest.mark.parametrize(
    ("earlier", "is_own"),
    [
        ("seq 100 > mine", True),
        ("seq 100 > first; mv first mine", True),
        ("cp a.txt mine", False),
        ("cp blob.bin mine", False),
        ("mv a.txt mine", False),
        ("cat a.txt docs/deep/two.md > mine", False),
        ("sed 's/^/> /' a.txt > mine", False),
        ("(seq 9; head -6 b.txt) > mine", False),
    ],
)
def test_whose_content_it_is(files, earlier, is_own):
    files.land(earlier, named=["a.txt"] if "sed" in earlier else [])
    assert files.questions("echo new > mine") == ([] if is_own else [("overwrite", "mine")])
    assert files.questions("rm mine") == [("delete", "mine")]


def test_authorship_follows_the_content(files):
    files.land("seq 100 > mine")
    files.land("sed -i 1d mine; echo more >> a.txt")
    files.land("mv mine moved")
    assert content_digest(FileView(), files.root / "moved") in files.authored
    assert files.questions(": > moved; : > a.txt") == [("overwrite", "a.txt")]
    files.land("cat b.txt >> moved")
    assert files.questions(": > moved") == [("overwrite", "moved")]


def test_a_batch_is_judged_as_a_sequence(files, tmp_path):
    root = files.root
    (tmp_path / "staged").write_text(prose("new"))
    first = ChangeSet.of([Put(root / "c.txt", tmp_path / "staged"), Move(root / "manual", root / "docs")], FileView())
    assert files.judge(first, explicit=True) == [("move", "manual/"), ("create", "c.txt")]
    second = ChangeSet.of([Move(root / "b.txt", root / "c.txt"), Remove(root / "manual")], first.after)
    effects = assess(second, files.workspace, ChangeHints(explicit=True)).effects
    assert [(effect.kind, effect.source, effect.files) for effect in effects] == [
        ("move", "c.txt", ()),
        ("delete", "", ("manual/deep/two.md", "manual/one.md")),
        ("overwrite", "", ("b.txt",)),
    ]


def test_a_pipe_is_never_opened(files):
    assert files.effects("mkfifo pipe") == [("create", "pipe")]


def test_what_cannot_be_read_asks(files, monkeypatch):
    def refuse(_):
        raise PermissionError("no access")

    changes = files.rehearse("echo more >> a.txt")
    monkeypatch.setattr(ChangedFile, "blocks", refuse)
    (effect,) = assess(changes, files.workspace, ChangeHints()).effects
    assert (effect.kind, effect.target) == ("overwrite", "a.txt")
    assert "no access" in effect.reason


@pytest.mark.parametrize("copy", ["cp -p ~/Documents/far mine", "sh copy.sh"])
def test_a_copy_of_a_file_from_far_away_stays_the_users(folder, home, copy):
    (home / "Documents").mkdir(exist_ok=True)
    (home / "Documents/far").write_text(prose("far"))
    os.utime(home / "Documents/far", (1, 1))
    folder.write({"copy.sh": 'cd; cat "Documents"/f* > $OLDPWD/mine'})
    folder.land(copy, named=["copy.sh"] * ("sh" in copy), began=2)
    assert folder.questions(": > mine") == [("overwrite", "mine")]
