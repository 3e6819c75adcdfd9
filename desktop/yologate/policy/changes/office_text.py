"""The text of Word, Excel, PowerPoint and OpenDocument files."""

import datetime
import html
import re
import zipfile
import zlib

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


def office_text(path: str) -> str | None:
    """None for another kind of archive, a damaged or huge one, and a document whose content is not text."""
    try:
        with zipfile.ZipFile(path) as archive:
            shared = _SHARED_STRINGS, _STYLES, _WORKBOOK
            names = [name for name in archive.namelist() if _TEXT_PART.fullmatch(name) or name in shared]
            if sum(archive.getinfo(name).file_size for name in names) > MAX_UNPACKED_BYTES:
                return None
            is_only_cells = _WORKBOOK in names and not any(map(_NOT_CELLS.search, archive.namelist()))
            parts = {name: archive.read(name).decode(errors="replace") for name in sorted(names)}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        return None
    # A cell holds the number of its string, and saving renumbers them.
    strings = dict(enumerate(_TAG.sub("", item) for item in parts.pop(_SHARED_STRINGS, "").split("</si>")))
    about = parts.pop(_STYLES, ""), parts.pop(_WORKBOOK, "")
    markup = _SHARED_CELL.sub(lambda cell: cell[1] + strings.get(int(cell[2]), "").strip(), "".join(parts.values()))
    markup = _INDENT.sub("", markup)
    text = html.unescape(_TAG.sub("", _GAP.sub("\t", _LINE_END.sub("\n", _with_dates(markup, *about)))))
    return text if text.strip() or is_only_cells else None
