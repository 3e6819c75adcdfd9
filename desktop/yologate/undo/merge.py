"""A three-way merge by lines, to take one edit out of a text that has been edited again since."""

import bisect
import difflib
import itertools
from collections import Counter
from collections.abc import Iterator

from yologate.text.sequences import common_start

# difflib takes quadratic time, so a longer stretch between two anchors counts as one edit.
_MAX_COMPARED_LINES = 200

# The lines from `start` to `end` become these.
Edit = tuple[int, int, tuple[bytes, ...]]


def _anchors(base: list[bytes], other: list[bytes]) -> list[tuple[int, int]]:
    """The places in each of the most lines that both have once, and in the same order."""
    in_base, in_other = Counter(base), Counter(other)
    places = {line: place for place, line in enumerate(other) if in_other[line] == in_base[line] == 1}
    pairs = [(place, places[line]) for place, line in enumerate(base) if line in places]
    ends: list[int] = []
    ranks = []
    for _, place in pairs:
        ranks.append(rank := bisect.bisect(ends, place))
        ends[rank : rank + 1] = [place]
    longest: list[tuple[int, int]] = []
    for pair, rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(ends) - len(longest) - 1:
            longest.append(pair)
    return longest[::-1]


def _edits(base: list[bytes], other: list[bytes]) -> Iterator[Edit]:
    anchors = [(-1, -1), *_anchors(base, other), (len(base), len(other))]
    for (start, first), (end, last) in itertools.pairwise(anchors):
        old, new = base[start + 1 : end], other[first + 1 : last]
        if old == new:
            continue
        head = common_start(old, new)
        tail = common_start(old[head:][::-1], new[head:][::-1])
        at, old, new = start + 1 + head, old[head : len(old) - tail], new[head : len(new) - tail]
        if max(len(old), len(new)) > _MAX_COMPARED_LINES:
            yield at, at + len(old), tuple(new)
            continue
        for kind, begin, stop, low, high in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if kind != "equal":
                yield at + begin, at + stop, tuple(new[low:high])


def _merge(base: list[bytes], ours: list[bytes], theirs: list[bytes]) -> list[bytes] | None:
    merged, done = [], -1
    for start, end, lines in sorted({*_edits(base, ours), *_edits(base, theirs)}):
        if start <= done:
            return None
        merged += [*base[max(done, 0) : start], *lines]
        done = end
    return merged + base[max(done, 0) :]


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """`base` with the edits of both, or None unless an untouched line lies between them however they are read."""
    texts = [text.splitlines(keepends=True) for text in (base, ours, theirs)]
    forwards = _merge(*texts)
    # Among repeated lines an edit has no one place. Read from the other end, such a merge comes out differently.
    backwards = _merge(*(lines[::-1] for lines in texts))
    return b"".join(forwards) if forwards is not None and backwards == forwards[::-1] else None
