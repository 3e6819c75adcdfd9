"""The loss of a whole part that a file's format has, however small a share of its bytes that is."""

import re
from collections.abc import Callable, Iterable

from yologate.policy.changes import document_parts
from yologate.policy.changes.archive_members import compare_members, readable_members
from yologate.policy.changes.changed_files import ChangedFile
from yologate.policy.changes.content_loss import text_of
from yologate.policy.changes.office_text import document_markup
from yologate.policy.changes.table_columns import lost_document_columns, lost_text_columns
from yologate.policy.wording import MAX_TARGET, first_few
from yologate.text.translation import tr
from yologate.workspace.secret_values import secret_values

MAX_NAMES = 5

# A weak value comes with its name, or with the user name of its address.
_WITH_NAME = re.compile(r"""(?:[\w.-]+["']?\s*[=:]\s*["']?|://[^:]*:)([^=].*?)["'@]?""")


def loses_secret(old: ChangedFile, texts: Callable[[], Iterable[str]]) -> bool:
    """Whether a credential in it is in none of these texts."""
    found = set(secret_values(text_of(old) or ""))
    values = {named[1] if (named := _WITH_NAME.fullmatch(value)) else value for value in found}
    for text in texts() if values else ():
        if not (values := {value for value in values if value not in text}):
            break
    return bool(values)


def _names(names: list[str]) -> str:
    return first_few([name.encode(errors="replace").decode() for name in names], MAX_NAMES, MAX_TARGET)


def archive_loss(old: ChangedFile, new: ChangedFile) -> tuple[str, float] | None:
    """A sentence about the members that go, and the share of the rest that is lost. None unless both are archives."""
    if document_markup(old) or (before := readable_members(old)) is None or (after := readable_members(new)) is None:
        return None
    gone, share = compare_members(before, after)
    return tr("The archive loses {names}.", names=_names([name or old.name for name in gone])) if gone else "", share


def lost_parts(old: ChangedFile, new: ChangedFile) -> str:
    """Sentences about the parts of a table or a document that go."""
    if before := document_markup(old):
        after = document_markup(new) or {}
        sentences = list(document_parts.lost_parts(old, new, before, after))
        columns = lost_document_columns(before, after)
    else:
        sentences, columns = [], lost_text_columns(old, new)
    return " ".join([*sentences, *([tr("A column is lost: {names}.", names=_names(columns))] if columns else [])])
