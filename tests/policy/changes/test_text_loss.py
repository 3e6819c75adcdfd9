import random
import textwrap

from hypothesis import given
from hypothesis import strategies as st

from tests.policy.changes.project import prose
from yologate.policy.changes.diffs import MAX_CHARACTERS, unified_diff
from yologate.policy.changes.text_loss import HALF, line_counts, lines_lost, text_lost

seeds = st.integers(0, 1 << 30)
alphabets = st.sampled_from(
    ["01", "ACGT", "0123456789", "的一是不了人我在有他这为之大来以个中上们", "─│┌┐└┘", "😀😁😂🤣😃"]
)


@given(st.text(), st.text())
def test_the_share_is_a_share(old, new):
    assert 0 <= text_lost(old, new) <= 1
    assert text_lost(old, old) == lines_lost(line_counts(old), line_counts(old)) == 0


@given(st.text(), st.text(), st.text())
def test_adding_lines_loses_nothing(old, before, after):
    assert text_lost(old, f"{before}\n{old}\n{after}") == 0


@given(st.lists(st.text()), st.randoms())
def test_reordering_lines_loses_nothing(lines, draw):
    assert text_lost("\n".join(lines), "\n".join(draw.sample(lines, len(lines)))) == 0


@given(seeds, st.integers(5, 200))
def test_wrapping_loses_nothing(seed, width):
    assert text_lost(prose(seed), textwrap.fill(prose(seed), width)) == 0


@given(seeds, st.integers(0, 40), st.booleans())
def test_the_share_follows_what_is_cut(seed, kept, on_one_line):
    lines = prose(seed, 40).splitlines()
    joint = " " if on_one_line else "\n"
    assert abs(text_lost(joint.join(lines), joint.join(lines[:kept])) - (1 - kept / 40)) < 0.08


@given(seeds, st.integers(3, 30), st.integers(1, 300))
def test_other_prose_keeps_little_however_long(seed, old_lines, new_lines):
    assert text_lost(prose(seed, old_lines), prose(seed + 1, new_lines)) > HALF


@given(seeds, alphabets, st.integers(300, 1500), st.sampled_from(["", " "]))
def test_a_small_alphabet_is_measured_fairly(seed, alphabet, length, gap):
    draw = random.Random(seed)
    old, other = draw.choices(alphabet, k=length), draw.choices(alphabet, k=length + 1)
    edited = [*old[:100], *other[:9], *old[110:]]
    assert text_lost(gap.join(old), gap.join(edited)) < 0.2
    assert text_lost(gap.join(old), gap.join(other)) > HALF


def test_a_retouched_line_is_kept_among_new_ones():
    old = "requests==2.31.0\nclick==8.1.7\n"
    assert text_lost(old, "attrs==24.1\nrequests==2.32.3\nclick==8.1.7\nrich==13.7.0\n") == 0
    assert text_lost(old, "attrs==24.1\nhttpx==2.31.0\nrich==13.7.0\n") > HALF


@given(st.text(), st.text())
def test_a_diff_is_there_when_lines_differ(old, new):
    diff = unified_diff(old, new, "a", "b")
    assert bool(diff) == (old.splitlines() != new.splitlines())
    assert len(diff) < MAX_CHARACTERS + 100
