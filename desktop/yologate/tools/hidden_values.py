"""Changes to a file of which the model has seen only marks where the credentials are. Each mark gets its value back."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from yologate.config.credential_search import merged, replaced
from yologate.config.key_masking import MARK
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.tool import ToolContext

# Takes a value's place while a text is worked on. No decoded text has it, and no edit can cut it in two.
SLOT = "\udfff"

_LETTERS = re.compile(r"\w+")


def mark_error() -> YologateError:
    advice = (
        "In a file that has the value, keep the mark where it stands, with write_file or edit_file. A command can use"
        ' the value unseen: export T=$(the command that prints it), or save it to a file, and then give "$T".'
    )
    return YologateError(
        f"{tr('{mark} only stands for a secret. Edit around it, and leave it out.', mark=MARK)} {advice}"
    )


def slotted(text: str) -> str:
    return text.replace(MARK, SLOT)


def taken_out(context: ToolContext, path: Path, text: str, given: str) -> tuple[str, list[str]]:
    """The text with a slot for each hidden value, and the values. One that the model has `given` is not hidden."""
    hidden = [] if context.reading(path) else context.redactor.spans(text)
    literal = (it.span() for it in re.finditer(re.escape(MARK), text))
    spans = merged([*literal, *(it for it in hidden if text[slice(*it)] not in given)])
    return replaced(text, spans, SLOT), [text[slice(*it)] for it in spans]


def put_back(text: str, values: Sequence[str]) -> str:
    return "".join(part + value for part, value in zip(text.split(SLOT), [*values, ""], strict=True))


def _surroundings(text: str) -> Iterator[tuple[str, str]]:
    """For each slot, the words before it on its line; and those with what leads up to the line."""
    above, count = "", 0
    for line in text.splitlines():
        for part in line.split(SLOT)[:-1]:
            name, count = " ".join(_LETTERS.findall(part)), count + 1
            yield name, f"{above}\n{count}\n{name}"
        if SLOT not in line and (words := _LETTERS.findall(line)):
            above, count = " ".join(words), 0


def carried_over(old: str, values: Sequence[str], new: str) -> list[str]:
    """The values for the slots of `new`, from those that stand in the same surroundings in `old`. It never guesses."""
    if SLOT not in new:
        return []
    before, after = list(_surroundings(old)), list(_surroundings(new))
    if before == after:
        return list(values)
    candidates: dict[str, set[str]] = {}
    for (name, place), value in zip(before, values, strict=True):
        candidates.setdefault(name, set()).add(value)
        candidates.setdefault(place, set()).add(value)
    carried: list[str] = []
    for name, place in after:
        # With no name before it, a mark could be any other file's.
        fitting = (candidates.get(key, ()) for key in (place, name) if key)
        if not (found := next((it for it in fitting if len(it) == 1), None)):
            raise mark_error()
        carried += found
    return carried


def losses(context: ToolContext, path: Path, values: Sequence[str], text: str) -> list[Effect]:
    """A value that the model has not seen is one that it cannot write again."""
    if all(value == MARK or value in text for value in values):
        return []
    reason = tr("It removes a credential that the assistant has not seen.")
    shown = context.workspace.show(path)
    return [Effect("overwrite", shown, reason, files=(shown,), undoable=True)]
