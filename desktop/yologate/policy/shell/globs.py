"""Brace expansion and globs."""

import fnmatch
import re
from pathlib import Path

from yologate.policy.shell.partial_text import UNKNOWN
from yologate.policy.shell.syntax import Part, Text, UnreadableError, Word
from yologate.text.translation import tr
from yologate.workspace.changes import FileView

MAX_WORDS = 5_000
# Braces times the pieces between them, for one word.
MAX_BRACE_WORK = 400_000
MAGIC = re.compile(r"[*?]|\[.+\]", re.DOTALL)

_RANGE = re.compile(r"(-?\d{1,9})\.\.(-?\d{1,9})(?:\.\.-?(\d{1,9}))?|([a-z])\.\.([a-z])|([A-Z])\.\.([A-Z])", re.ASCII)
_Atom = Part | str


def too_many_words() -> UnreadableError:
    return UnreadableError(tr("It expands to more than {limit} words.", limit=f"{MAX_WORDS:,}"))


def expand_braces(word: Word) -> list[Word]:
    texts = [part.text for part in word if isinstance(part, Text) and not part.quoted]
    if not any("{" in text for text in texts) or not any("," in text or ".." in text for text in texts):
        return [word]
    atoms: list[_Atom] = []
    for part in word:
        unquoted = isinstance(part, Text) and not part.quoted
        atoms.extend(filter(None, re.split("([{},])", part.text)) if isinstance(part, Text) and unquoted else [part])
    done: list[Word] = []
    waiting, work = [atoms], 0
    while waiting:
        atoms = waiting.pop()
        if (work := work + len(atoms) * (1 + atoms.count("{"))) > MAX_BRACE_WORK:
            raise too_many_words()
        if group := _first_group(atoms):
            start, end, choices = group
            if len(choices) * (len(atoms) - end + start) > MAX_BRACE_WORK:
                raise too_many_words()
            waiting.extend(atoms[:start] + choice + atoms[end + 1 :] for choice in reversed(choices))
        else:
            done.append(_rejoined(atoms))
        if len(done) + len(waiting) > MAX_WORDS:
            raise too_many_words()
    return done


def _rejoined(atoms: list[_Atom]) -> Word:
    word: Word = []
    for atom in atoms:
        if not isinstance(atom, str):
            word.append(atom)
        elif word and isinstance(last := word[-1], Text) and not last.quoted:
            last.text += atom
        else:
            word.append(Text(atom, False))
    # Bash pairs stray braces in ways of its own.
    stray = "".join(atom for atom in atoms if isinstance(atom, str))
    inside = stray.partition("{")[2].rpartition("}")[0]
    if "," not in inside and ".." not in inside:
        return word
    # What is substituted between them still runs.
    return [Text(UNKNOWN, False), *(part for part in word if not isinstance(part, Text))]


def _first_group(atoms: list[_Atom]) -> tuple[int, int, list[list[_Atom]]] | None:
    for start in (index for index, atom in enumerate(atoms) if atom == "{"):
        depth = 0
        choices: list[list[_Atom]] = [[]]
        for end in range(start + 1, len(atoms)):
            atom = atoms[end]
            if atom == "}" and not depth:
                if len(choices) > 1 or (choices := _sequence(choices[0])):
                    return start, end, choices
                break
            depth += (atom == "{") - (atom == "}")
            if atom == "," and not depth:
                choices.append([])
            else:
                choices[-1].append(atom)
    return None


def _sequence(inside: list[_Atom]) -> list[list[_Atom]]:
    found = _RANGE.fullmatch(inside[0]) if len(inside) == 1 and isinstance(inside[0], str) else None
    if not found:
        return []
    ends = [found[1], found[2]] if found[1] else [letter for letter in found.groups() if letter]
    first, last = map(int if found[1] else ord, ends)
    step = int(found[3] or 1) or 1
    numbers = range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
    if len(numbers) > MAX_WORDS:
        raise too_many_words()
    width = max(map(len, ends)) if any(re.match(r"-?0\d", end) for end in ends) else 0
    return [[f"{number:0{width}}" if found[1] else chr(number)] for number in numbers]


def translatable(pattern: str) -> bool:
    """Whether `matches` reads this pattern as bash and find do."""
    return not re.search(r"\\|\[[:=.][^]]*[:=.]\]|\[\^\]", pattern) and len(pattern) < 1000


def matches(name: str, pattern: str) -> bool:
    return fnmatch.fnmatchcase(name, pattern.replace("[^", "[!"))


def glob(pattern: str, folder: Path, view: FileView) -> list[str] | None:
    """The paths that match, or None if there are too many to follow."""
    found = [""]
    segments = pattern.split("/")
    seen = 0
    for index, segment in enumerate(segments):
        slash = "/" if index < len(segments) - 1 else ""
        if not MAGIC.search(segment):
            found = [prefix + segment + slash for prefix in found]
            continue
        dotted = segment.startswith(".")
        longer = []
        for prefix in found:
            try:
                names = view.names(view.resolve(folder / prefix))
            except OSError:
                continue
            if (seen := seen + 1 + len(names)) > 10 * MAX_WORDS:
                return None
            longer += [prefix + name + slash for name in names if matches(name, segment) and (dotted or name[0] != ".")]
        if len(found := longer) > MAX_WORDS:
            return None
    if not MAGIC.search(segments[-1]):
        present = view.is_folder if pattern.endswith("/") else view.exists
        found = [name for name in found if present(view.resolve(folder / name, follow=pattern.endswith("/")))]
    return sorted(found)
