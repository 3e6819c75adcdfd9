"""What a Word, Excel, PowerPoint or OpenDocument file holds besides its text."""

import re
from collections.abc import Iterator

from yologate.policy.changes.archive_members import readable_members
from yologate.policy.changes.changed_files import ChangedFile
from yologate.policy.changes.office_text import without_tags
from yologate.text.translation import tr

_PICTURE_FILE = re.compile(r"(?:\w+/media|Pictures)/.+")
_PICTURE = re.compile(r"<(?:(?:a:)?blip|v:imagedata|draw:image)[ >]")
_CHART = re.compile(r"<(?:(?:cx?:)?chart [^<>]*r:id=|draw:object |o:OLEObject |p:oleObj )")
_FORMULA = re.compile(r"<(?:x:)?f[ >]| table:formula=|<m:oMath[ >]")
_COMMENT = re.compile(r"<(?:w:comment|(?:x:)?comment|p\d*:cm|threadedComment|office(?:ooo)?:annotation)[ >]")
_FOOTNOTE = re.compile(r"<(?:w:footnoteReference|w:endnoteReference|text:note) ")
_MACROS = re.compile(r".*vbaProject\.bin|Basic/.+")
_HEADERS = ("w:hdr", "oddHeader", "style:header"), ("w:ftr", "oddFooter", "style:footer")
_HEADER_USE = re.compile(r"<w:(?:header|footer)Reference ")


def _count(pattern: re.Pattern[str], parts: dict[str, str]) -> int:
    return sum(len(pattern.findall(markup)) for markup in parts.values())


def _pictures(entry: ChangedFile) -> set[int]:
    return {it.checksum for name, it in (readable_members(entry) or {}).items() if _PICTURE_FILE.fullmatch(name)}


def _has_text_in(tags: tuple[str, ...], parts: dict[str, str]) -> bool:
    pieces = (piece for markup in parts.values() for tag in tags for piece in markup.split(f"</{tag}>")[:-1])
    start = re.compile(f"<(?:{'|'.join(tags)})(?: [^<>]*)?(?<!/)>")
    return any(without_tags(start.split(piece)[-1]).strip() for piece in pieces)


def _has_speaker_notes(parts: dict[str, str]) -> bool:
    notes = (markup for name, markup in parts.items() if name.startswith("ppt/notesSlides/"))
    return any(re.search(r"[^\W\d]", without_tags(markup)) for markup in notes)


def lost_parts(old: ChangedFile, new: ChangedFile, before: dict[str, str], after: dict[str, str]) -> Iterator[str]:
    """A sentence for each. `before` and `after` are the two files' markup."""

    def has_fewer(pattern: re.Pattern[str]) -> bool:
        return _count(pattern, after) < _count(pattern, before)

    # A picture that is taken off its page can stay behind in the file.
    if has_fewer(_PICTURE) or (_count(_PICTURE, before) and _pictures(old) - _pictures(new)):
        yield tr("A picture in it is lost.")
    if has_fewer(_CHART):
        yield tr("A chart or an embedded object in it is lost.")
    # A few go with the rows that they are in.
    if (formulas := _count(_FORMULA, before)) and 2 * _count(_FORMULA, after) <= formulas:
        yield tr("Its formulas are lost.")
    is_unused = _count(_HEADER_USE, before) and not _count(_HEADER_USE, after)
    if any(_has_text_in(tags, before) and (is_unused or not _has_text_in(tags, after)) for tags in _HEADERS):
        yield tr("Its header or footer is lost.")
    if has_fewer(_COMMENT) or has_fewer(_FOOTNOTE) or (_has_speaker_notes(before) and not _has_speaker_notes(after)):
        yield tr("A comment or a note in it is lost.")
    if any(map(_MACROS.fullmatch, before)) and not any(map(_MACROS.fullmatch, after)):
        yield tr("Its macros are lost.")
