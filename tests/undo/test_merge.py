import pytest
from hypothesis import given
from hypothesis import strategies as st

from yologate.undo.merge import merge

halves = st.lists(st.sampled_from([b"a\n", b"b\n", b"\n", b"c\r\n"]), max_size=6).map(b"".join)


@given(halves, halves, halves, halves)
def test_edits_to_two_halves_are_both_kept_or_refused(top, bottom, new_top, new_bottom):
    middle = b"".join(b"line %d\n" % number for number in range(7))
    merged = merge(top + middle + bottom, new_top + middle + bottom, top + middle + new_bottom)
    assert merged == new_top + middle + new_bottom


@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        (b"a\nb\n", b"A\nb\n", b"a\nB\n"),
        (b"a\n", b"a\nours\n", b"a\ntheirs\n"),
        (b"a\nb\nc\n", b"c\n", b"a\nb\nnew\nc\n"),
        # Which of the like lines went, and so on which side of the new one, cannot be told.
        (b"x\nx\nx\nx\n", b"x\nx\nx\n", b"x\nx\nnew\nx\nx\n"),
    ],
)
def test_edits_that_touch_or_have_no_one_place_are_refused(base, ours, theirs):
    assert merge(base, ours, theirs) is None


def test_thousands_of_edits_to_a_long_text():
    base = [b"line %d\n" % number for number in range(50_000)]
    ours = [line.upper() if number % 10 == 0 else line for number, line in enumerate(base)]
    assert merge(b"".join(base), b"".join(ours), b"".join(base) + b"end") == b"".join(ours) + b"end"


@given(st.permutations([b"%d\n" % number for number in range(8)]), halves)
def test_with_no_later_edit_any_edit_is_taken_out_exactly(lines, more):
    base, ours = b"".join(sorted(lines)), b"".join(lines) + more
    assert merge(base, ours, base) == ours
