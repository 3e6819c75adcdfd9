"""Takes one edit out of a text that has been edited again since."""

import difflib
import itertools

# The lines from `start` to `end` become these.
Edit = tuple[int, int, tuple[bytes, ...]]


def _edits(base: list[bytes], other: list[bytes]) -> set[Edit]:
    def common(first: list[bytes], second: list[bytes]) -> int:
        return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False)))

    head = common(base, other)
    tail = common(base[head:][::-1], other[head:][::-1])
    base, other = base[head : len(base) - tail], other[head : len(other) - tail]
    return {
        (head + start, head + end, tuple(other[first:last]))
        for kind, start, end, first, last in difflib.SequenceMatcher(None, base, other).get_opcodes()
        if kind != "equal"
    }


def _merge(base: list[bytes], ours: list[bytes], theirs: list[bytes]) -> list[bytes] | None:
    merged, done = [], -1
    for start, end, lines in sorted(_edits(base, ours) | _edits(base, theirs)):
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
