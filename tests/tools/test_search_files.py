import os
import random
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.chat import write
from yologate.tools.line_search import LinePattern
from yologate.workspace.ignore_walk import IgnoreWalk

KOREAN = "장바구니에 상품을 담습니다.\r\n가격: 100원\r\n배송은 내일 시작합니다.\r\n"


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"text": r"def \w+\(\):$", "regex": True}, "a.py:1: def 더하기():"),
        ({"text": r"\b더하기\b", "regex": True}, "a.py:1: def 더하기():"),
        ({"text": r"\b더하\b", "regex": True}, "[nothing found]"),
        ({"text": r"^\s+return", "regex": True}, "a.py:3:     return a.b"),
        ({"text": "a.b"}, "a.py:3:     return a.b"),
        ({"text": "a.b", "regex": True}, "a.py:3:     return a.b\na.py:4: axb"),
        ({"text": "AXB|zebra"}, "[Not there as plain text. As a regex:]\na.py:4: axb"),
        ({"text": "yak|zebra"}, "[Not there as plain text. As a regex:]\n[nothing found]"),
        ({"text": "axb|zebra", "regex": False}, "[nothing found]"),
        ({"text": "yak || zebra"}, "[nothing found]"),
        ({"text": "zebra("}, "[nothing found]"),
        ({"text": "(a+)+$x|(a|aa)+b{2}", "regex": True}, "[nothing found]"),
        ({"glob": "*.{py,md}"}, "a.py"),
        ({"glob": "*a" * 30 + "*b"}, "[nothing found]"),
    ],
)
def test_plain_text_and_regexes(arguments, found, use, chat):
    write(chat.root, a_py="def 더하기():\r\n\r\n    return a.b\r\naxb\r\n", **{"a" * 100: "a" * 100_000})
    assert use("search_files", **arguments).output == found


@pytest.mark.parametrize("text", ["(", "(?<=a)b", "(?:a{1000}){1000}", "a" * 3000])
def test_a_bad_regex_is_an_error(text, use):
    result = use("search_files", text=text, regex=True)
    assert (result.status, "valid regex" in result.output or "longer than" in result.output) == ("failed", True)


@pytest.mark.parametrize("encoding", ["cp949", "utf-16", "utf-16-le", "utf-8-sig"])
def test_text_is_found_in_any_encoding(encoding, use, chat):
    (chat.root / "a").write_bytes((KOREAN + "배송은 내일 시작합니다. Thanks.\r\n" * 1000).encode(encoding))
    (chat.root / "binary").write_bytes(b"\x7fELF\x02\x01" + bytes(range(256)) + "가격: 100원".encode())
    assert use("search_files", text=r"^가격: \d+원$", regex=True).output == "a:2: 가격: 100원"


def test_ignored_files_are_passed_over_unless_named(use, chat):
    write(chat.root, _gitignore="\ufeffout/\r\n*.log\r\n", out__a_log="x", b_log="x", src___ignore="c", src__c="x")
    assert use("search_files", text="x").output == (
        "[nothing found]\n[Ignored, so not searched: b.log, out/, src/c. To search one, give it as path.]"
    )
    assert use("search_files", text="x", path="out").output == "out/a.log:1: x"
    assert use("search_files", text="x", path="b.log").output == "b.log:1: x"


def test_no_search_spells_out_a_secret(use, chat):
    write(chat.root, _env="API_TOKEN=zq81xw72vk93\nPIN=4711\n", copy="token zq81xw72vk93\n")
    (chat.root / "link").symlink_to(".env")
    right, wrong = (use("search_files", text=text, regex=True).output for text in ("zq8|PIN=4", "zq9|PIN=5"))
    assert (right, right.startswith("[nothing found]")) == (wrong, True)
    assert use("search_files", text="PIN", path="link").output.startswith("[nothing found]")


def test_a_name_that_is_not_unicode_is_searched(use, chat):
    write(chat.root, _gitignore="*.log\n[z-a]\n!\n", a_log="x")
    (chat.root / os.fsdecode(b"caf\xe9.txt")).write_text("x")
    assert use("search_files", text="x", glob="*.{txt,log}").output == "caf\\xe9.txt:1: x"


def test_the_walk_agrees_with_git(tmp_path):
    names = [f"{a}{b}{c}" for a in ("", "a/", "b/") for b in ("", "a/", "c/") for c in ("x.py", "y.log", "z")]
    write(tmp_path, **dict.fromkeys(names, ""))
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    rules = [
        "*.log",
        "a",
        "/a",
        "a/",
        "c/",
        "a/*",
        "a/**",
        "**/c",
        "a/**/z",
        "*",
        "*/",
        "*.py",
        "z",
        "/z",
        "b/a/",
        "[xy].*",
    ]
    chance = random.Random(1)
    for _ in range(150):
        chosen = {
            file: [chance.choice(("", "", "!")) + rule for rule in chance.sample(rules, chance.randrange(4))]
            for file in (".gitignore", "a/.gitignore", ".git/info/exclude")
        }
        for file, lines in chosen.items():
            (tmp_path / file).write_text("\n".join(lines))
        listed = subprocess.check_output(
            ["git", "ls-files", "-o", "--exclude-standard"], cwd=tmp_path, text=True
        ).split()
        for top in ("", "b/"):
            if expected := sorted(name for name in listed if name.startswith(top)):
                walked = IgnoreWalk(tmp_path / top, tmp_path / top, lambda _: False).files()
                assert sorted(os.path.relpath(it, tmp_path) for it in walked) == expected, chosen


@given(
    st.lists(st.text("ab 가_.", max_size=5), min_size=1, max_size=6),
    st.lists(st.sampled_from(["a", "b*", "^", "$", r"\w", r"[\w.]+", r"\W", r"\s", "[^a]", ".", "(a|가)"]), min_size=1),
)
def test_matching_lines_are_those_that_python_finds(lines, pieces):
    regex = "".join(pieces[:4])
    found = LinePattern(regex, True).lines("".join(f"{line}\n" for line in lines).encode())
    assert list(found) == [(number, line) for number, line in enumerate(lines, 1) if re.search(regex, line)]
