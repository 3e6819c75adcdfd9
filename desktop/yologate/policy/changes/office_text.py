"""The text of Word, Excel, PowerPoint and OpenDocument files."""

import datetime
import functools
import html
import re
import zipfile

from yologate.policy.changes.archive_members import UNPACKING_ERRORS, ZIP
from yologate.policy.changes.changed_files import ChangedFile

MAX_UNPACKED_BYTES = 64 << 20

_TEXT_PART = re.compile(
    r"content\.xml|word/(document|footnotes|endnotes|comments|header|footer)\d*\.xml"
    r"|ppt/(slides|notesSlides)/[^/]+\.xml|(word|ppt)/(charts/chart|diagrams/data)\d+\.xml|xl/worksheets/[^/]+\.xml"
)
_SHARED_STRINGS = "xl/sharedStrings.xml"
_STYLES, _WORKBOOK = "xl/styles.xml", "xl/workbook.xml"
_DAY_CELL = re.compile(r'(<c (?![^<>]*t="[^n])[^<>]*s="(\d+)"[^<>]*>)<v>(\d{1,6})</v>')
_BUILT_IN_DATES = {"14", "15", "16", "17", "22"}
_NOT_CELLS = re.compile(r"media|drawing|embedding|comment|vba|pivot|model|connection", re.IGNORECASE)
_SHARED_CELL = re.compile(r'(<c [^<>]*t="s"[^<>]*>)\s*<v>(\d{1,9})</v>')
_INDENT = re.compile(r"(?<=>)\s++(?=<(?!/(?:\w+:)?t>|/?text:))")
_LINE_END = re.compile(r"</(?:w:p|a:p|text:p|text:h|row|w:tr|a:tr)>(?!</w:tc>|</a:txBody><a:tcPr)|<w:br/>")
_GAP = re.compile(r"</(?:[cf]|[wa]:tc|c:[fv]|w:del)>|<(?:w:tab|text:tab|text:s)/>")
_TAG = re.compile(r"<[^<>]*>")


def _with_dates(markup: str, styles: str, workbook: str) -> str:
    """A date is stored as a count of days, which would tell the user nothing in a question."""
    own = re.findall(r'<numFmt (?=[^<>]*numFmtId="(\d+)")[^<>]*formatCode="[^"<>]*yy', styles, re.IGNORECASE)
    formats = re.findall(r'<xf [^<>]*numFmtId="(\d+)"', styles.partition("<cellXfs")[2])
    dated = {str(style) for style, format in enumerate(formats) if format in _BUILT_IN_DATES or format in own}
    zero = datetime.date(1904, 1, 1) if re.search('date1904="(1|true)"', workbook) else datetime.date(1899, 12, 30)

    def spelt(cell: re.Match[str]) -> str:
        return f"{cell[1]}{zero + datetime.timedelta(int(cell[3]))}" if cell[2] in dated else cell[0]

    return _DAY_CELL.sub(spelt, markup) if dated else markup


@functools.lru_cache(maxsize=2)
def document_markup(entry: ChangedFile) -> dict[str, str] | None:
    """Each part by name, empty unless it is XML. None for another kind of file, and a damaged or huge document."""
    if not entry.starts_with(ZIP):
        return None
    try:
        with zipfile.ZipFile(entry.real) as archive:
            names = sorted(archive.namelist())
            xml = [name for name in names if name.endswith(".xml")] if any(map(_TEXT_PART.fullmatch, names)) else []
            if not xml or sum(archive.getinfo(name).file_size for name in xml) > MAX_UNPACKED_BYTES:
                return None
            return dict.fromkeys(names, "") | {name: archive.read(name).decode("utf-8-sig", "replace") for name in xml}
    except (*UNPACKING_ERRORS, RuntimeError):
        return None


def text_parts(parts: dict[str, str]) -> list[str]:
    """The markup that holds text, with each cell's string or date in its place."""
    # A cell holds the number of its string, and saving renumbers them.
    strings = dict(enumerate(_TAG.sub("", item) for item in parts.get(_SHARED_STRINGS, "").split("</si>")))
    about = parts.get(_STYLES, ""), parts.get(_WORKBOOK, "")
    return [
        _with_dates(_SHARED_CELL.sub(lambda cell: cell[1] + strings.get(int(cell[2]), "").strip(), markup), *about)
        for name, markup in parts.items()
        if _TEXT_PART.fullmatch(name)
    ]


def without_tags(markup: str) -> str:
    return html.unescape(_TAG.sub("", markup))


def office_text(entry: ChangedFile) -> str | None:
    """None for another kind of archive, a damaged or huge one, and a document whose content is not text."""
    if not (parts := document_markup(entry)):
        return None
    text = without_tags(_GAP.sub("\t", _LINE_END.sub("\n", _INDENT.sub("", "".join(text_parts(parts))))))
    is_only_cells = _WORKBOOK in parts and not any(map(_NOT_CELLS.search, parts))
    return text if text.strip() or is_only_cells else None
