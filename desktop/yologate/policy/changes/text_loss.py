"""How much of one text is missing from another, in time that grows with their length."""

import difflib
import math
import operator
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

# Losing more than this share of a file is an overwrite.
HALF = 0.5
TINY_CHARACTERS = 64
FEW_CHARACTERS = 6
# A longer word, such as a hash or a gene, is compared by its characters.
LONGEST_WORD = 32
LONGEST_RUN = 24
LONGEST_LINE = 24
FEW_LINES = 3
MAX_COMPARED_LINES = 100

# Scripts written without spaces, and bytes in a legacy encoding, count one character to a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\udc80-\udcff\uf900-\ufaff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")


def squeeze(text: str) -> str:
    return "".join(text.split())


def line_counts(text: str) -> Counter[str]:
    """Each line without its whitespace, and how often it occurs."""
    return Counter(filter(None, map("".join, map(str.split, text.splitlines()))))


def weight(counts: Counter[str]) -> int:
    return sum(map(operator.mul, map(len, counts), counts.values()))


def lines_lost(old: Counter[str], new: Counter[str]) -> float:
    """The share of `old` that is not in `new` as whole lines."""
    return weight(old - new) / max(weight(old), 1)


def is_small_edit(old: str, new: str) -> bool:
    """A few characters of a tiny text give way to others, as when a version number goes up."""
    old, new = squeeze(old), squeeze(new)
    if len(old) <= FEW_CHARACTERS and new and not _WORD.search(old):
        # An empty frame, such as "{}".
        return True
    if max(len(old), len(new)) > TINY_CHARACTERS or 2 * len(new) < len(old):
        return False
    kept = sum(block.size for block in difflib.SequenceMatcher(None, old, new, False).get_matching_blocks())
    return len(old) - kept <= FEW_CHARACTERS and len(new) - kept <= 2 * FEW_CHARACTERS


def text_lost(old: str, new: str, *, enough: float = 1) -> float:
    """The share of `old` that `new` no longer holds. Layout, order, letter case and punctuation are not content.

    Measuring may stop once it is known to be more than `enough`.
    """
    old, new = (unicodedata.normalize("NFC", text).casefold() for text in (old, new))
    if squeeze(old) in squeeze(new):
        return 0.0
    old_lines, new_lines = line_counts(old), line_counts(new)
    old_rest, new_rest = _without(old, new_lines.copy()), _without(new, old_lines.copy())
    old_words, new_words = words_of(old_rest), words_of(new_rest)
    if 4 * _length(old_words) < len(squeeze(old_rest)):
        # Mostly symbols, as in a drawing or a row of emoji: then they are the content.
        old_words, new_words = list(squeeze(old_rest)), list(squeeze(new_rest))
    if not old_words:
        return 0.0
    changed, length = lines_lost(old_lines, new_lines), _length(old_words)
    kept, present = _kept_retouched(old_rest, new_rest), set(new_words)
    # No other measure keeps a word that the new text does not have at all.
    if (least := changed * (1 - max(kept, _length(filter(present.__contains__, old_words))) / length)) > enough:
        return least
    kept = max(kept, _kept(old_words, new_words), _kept_in_place(old_rest, new_rest))
    return changed * max(1 - kept / length, 0)


def _without(text: str, lines: Counter[str]) -> str:
    """`text` less these lines, which are used up."""
    rest = []
    for line in text.splitlines():
        if lines[key := squeeze(line)] > 0:
            lines[key] -= 1
        elif key:
            rest.append(line)
    return "\n".join(rest)


def words_of(text: str) -> list[str]:
    words: list[str] = _WORD.findall(text)
    if max(map(len, words), default=0) <= LONGEST_WORD:
        return words
    return [part for word in words for part in (word if len(word) > LONGEST_WORD else (word,))]


def _length(words: Iterable[str]) -> int:
    return sum(map(len, words))


def _runs(words: list[str], length: int) -> Iterator[int]:
    return map(hash, zip(*(words[start:] for start in range(length)), strict=False))


def _distinctive_run_length(counts: Counter[str], among: int) -> int:
    """How many words in a row are unlikely to turn up by chance in a text of `among` words."""
    total = counts.total()
    bits = -sum(count / total * math.log2(count / total) for count in counts.values())
    length = 2
    while length < LONGEST_RUN and (length + 0.5) * bits < math.log2(4 * among * length):
        length += 1
    return min(length, total)


def _kept_in_place(old: str, new: str) -> int:
    """When each line gives way to one line, as in a search and replace, a word that stays in its line is kept."""
    old_lines, new_lines = old.split("\n"), new.split("\n")
    if len(old_lines) != len(new_lines):
        return 0
    pairs = ((words_of(one), words_of(other)) for one, other in zip(old_lines, new_lines, strict=True))
    shared = (set(one) & set(other) for one, other in pairs if max(len(one), len(other)) <= LONGEST_LINE)
    # A lone letter or digit is in most lines by chance.
    return sum(len(word) for words in shared for word in words if len(word) > 1 or not word.isascii())


def _kept_retouched(old: str, new: str) -> int:
    """In a short file, lines that start as before and differ by a few characters, whatever is added around them."""
    old_lines, new_lines, kept = old.split("\n"), new.split("\n")[:MAX_COMPARED_LINES], 0
    for line in old_lines if len(old_lines) <= FEW_LINES else ():
        words = words_of(line)
        alike = (other for other in new_lines if words_of(other)[:1] == words[:1] and is_small_edit(line, other))
        if len(squeeze(line)) > 2 * FEW_CHARACTERS and (other := next(alike, None)):
            new_lines.remove(other)
            kept += _length(words)
    return kept


def _kept(old: list[str], new: list[str]) -> int:
    """The characters of `old` that are in `new`. Any two texts share words, so only words in a run count."""
    old_counts, new_counts = Counter(old), Counter(new)
    shared = weight(old_counts & new_counts)
    length = _distinctive_run_length(old_counts, max(len(old), len(new)))
    is_varied = 4 * len(old_counts) >= len(old)
    if old_counts == new_counts or (is_varied and shared >= 0.9 * max(_length(old), _length(new))):
        # The same words in another order, as when columns are swapped.
        return shared
    available, kept, counted_to = Counter(_runs(new, length)), 0, 0
    for start, run in enumerate(_runs(old, length)):
        if available[run] > 0:
            available[run] -= 1
            kept += _length(old[max(start, counted_to) : start + length])
            counted_to = start + length
    return min(kept, shared)
