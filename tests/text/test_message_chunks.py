import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yologate.text.message_chunks import MOST_CHARACTERS, ChunkPosition, markdown_pieces, whole_code

LINES = ["", "word", "- item", "   more", "```", "```py", "  ```", "~~~", "````", "| a | b |", "|---|---|", "한" * 900]
texts = st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from([1, 1, 1, 2, 29, 35])), max_size=14).map(
    lambda runs: "".join(f"{line}\n" * times for line, times in runs)
)


def cut(text):
    return list(markdown_pieces(text, ChunkPosition()))


def shapes(text):
    return [
        (piece.place.fence.language if piece.place.fence else None, piece.text.strip("\r\n")) for piece in cut(text)
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\n```py\nb\n```\nc", [(None, "a"), ("py", "b"), (None, "c")]),
        ("a\r\n```py\r\nb\r\n```\r\nc", [(None, "a"), ("py", "b"), (None, "c")]),
        ("```sh\nstill coming", [("sh", "still coming")]),
        ("````md\n```\ninner\n```\n````", [("md", "```\ninner\n```")]),
        ("~~~\n```\n~~~", [("", "```")]),
        ("```inline``` code", [(None, "```inline``` code")]),
        ("1. a\n    ```\n    b\n      c\n    ```\n    d\n2. e", [(None, "1. a"), ("", "b\n  c"), (None, "d\n2. e")]),
        ("- ```sh\n  ls\n  ```\nafter", [("sh", "ls"), (None, "after")]),
    ],
)
def test_code_is_told_from_prose(text, expected):
    assert shapes(text) == expected


def test_a_long_code_block_is_many_pieces_and_one_copy():
    code = "\n".join(f"line {number}" for number in range(90))
    text = f"```\n{code}\n```\nafter"
    *pieces, _ = cut(text)
    assert [piece.continues for piece in pieces] == [True, True, False]
    assert "\n".join(piece.text for piece in pieces) == whole_code(text, pieces[1].place.fence) == code


def test_a_long_table_repeats_its_heading():
    head = "| a | b |\n|---|--:|\n"
    pieces = cut(head + "| 1 | 2 |\n" * 100)
    assert len(pieces) == 4
    assert all(piece.text.startswith(head) for piece in pieces)
    assert sum(piece.text.count("| 1 |") for piece in pieces) == 100


@given(texts)
def test_pieces_are_small_and_lose_no_words(text):
    pieces = cut(text)
    assert all(len(piece.text) <= 1.5 * MOST_CHARACTERS for piece in pieces)
    words = re.compile("word|item|more|한")
    shown = "".join(piece.text.removeprefix(piece.place.table) for piece in pieces)
    assert words.findall(shown) == words.findall(text)


@given(texts, st.integers(1, 700))
def test_streaming_ends_in_the_same_pieces(text, step):
    step = max(step, len(text) // 60)
    pieces = []
    for end in range(step, len(text) + step, step):
        settled = max(0, len(pieces) - 2)
        pieces[settled:] = markdown_pieces(text[:end], pieces[settled].place if settled else ChunkPosition())
    assert pieces == cut(text)
