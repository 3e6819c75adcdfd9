"""The text of Word, Excel, PowerPoint and OpenDocument files."""

import html
import re
import zipfile
import zlib

MAX_UNPACKED_BYTES = 64 << 20

_TEXT_PART = re.compile(
    r"content\.xml|word/(document|footnotes|endnotes|comments|header|footer)\d*\.xml"
    r"|ppt/(slides|notesSlides)/[^/]+\.xml|xl/worksheets/[^/]+\.xml"
)
_SHARED_STRINGS = "xl/sharedStrings.xml"
_SHARED_CELL = re.compile(r'(<c [^<>]*t="s"[^<>]*>)\s*<v>(\d{1,9})</v>')
_LINE_END = re.compile(r"</(?:w:p|a:p|text:p|text:h|row)>|<w:br/>")
_GAP = re.compile(r"</[cf]>|<(?:w:tab|text:tab|text:s)/>")
_TAG = re.compile(r"<[^<>]*>")


def office_text(path: str) -> str | None:
    """None for another kind of archive, a damaged or huge one, and a document with no text."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if _TEXT_PART.fullmatch(name) or name == _SHARED_STRINGS]
            if sum(archive.getinfo(name).file_size for name in names) > MAX_UNPACKED_BYTES:
                return None
            parts = {name: archive.read(name).decode(errors="replace") for name in sorted(names)}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        return None
    # A cell holds the number of its string, and saving renumbers them.
    strings = dict(enumerate(_TAG.sub("", item) for item in parts.pop(_SHARED_STRINGS, "").split("</si>")))
    markup = _SHARED_CELL.sub(lambda cell: cell[1] + strings.get(int(cell[2]), "").strip(), "".join(parts.values()))
    text = html.unescape(_TAG.sub("", _GAP.sub("\t", _LINE_END.sub("\n", markup))))
    return text if text.strip() else None
