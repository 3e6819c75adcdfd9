"""PDF, through PDFium: a page's text, or a picture of a page that has none."""

import ctypes
import math
import re
import unicodedata
from collections import Counter

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from yologate.features.documents.errors import encrypted
from yologate.features.documents.jobs import JobResult, ReadJob
from yologate.features.documents.paging import DocumentPage, numbered, read_pages
from yologate.features.documents.pdf_layout import TextRun, lay_out
from yologate.protocol.model import Picture

# A scanner's stamp or a page number is shorter.
FEWEST_CHARACTERS = 100
# In heights of a line: wider than a space, and narrower than the gap between two cells.
WIDEST_SPACE = 0.6

# Ligatures, and the radicals that some fonts give in place of the Chinese characters that look the same.
_COMPATIBILITY_FORMS = re.compile("[\u2e80-\u2fdf\ufb00-\ufb06]")
_DOT_LEADER = re.compile(r"(?:\. ?){6,}")
_UNREADABLE = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")


def _mended(text: str) -> str:
    # PDFium marks a hyphen at the end of a line with U+0002.
    text = _DOT_LEADER.sub(" … ", text).replace("\x02", "-")
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", _COMPATIBILITY_FORMS.sub(lambda it: unicodedata.normalize("NFKC", it[0]), text))


def _quarter_turns(text: pdfium.PdfTextPage, count: int) -> int:
    """How most of the text is turned, as on a landscape page."""
    angles = (raw.FPDFText_GetCharAngle(text.raw, index) for index in range(0, count, count // 50 + 1))
    return Counter(round(float(angle) / (math.pi / 2)) % 4 for angle in angles).most_common(1)[0][0]


def _runs(text: pdfium.PdfTextPage) -> list[TextRun]:
    """Stretches of one line with no wide gap, in the order in which they are drawn."""
    count, handle, box = text.count_chars(), text.raw, raw.FS_RECTF()
    turns = _quarter_turns(text, count) if count else 0
    runs: list[TextRun] = []
    space = ""
    for index in range(count):
        character = chr(min(raw.FPDFText_GetUnicode(handle, index), 0x10FFFF))
        if character.isspace():
            space = " " if character not in "\r\n" else space
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, ctypes.byref(box))
        left, right, top, bottom = box.left, box.right, -box.top, -box.bottom
        for _ in range(turns):
            left, right, top, bottom = top, bottom, -right, -left
        middle, height = (top + bottom) / 2, max(bottom - top, 1)
        run = runs[-1] if runs else None
        if (
            run
            and abs(middle - run.middle) < max(height, run.height) / 2
            and max(left - run.right, run.left - right) < WIDEST_SPACE * min(height, run.height)
        ):
            run.text += space + character
            run.left, run.right = min(run.left, left), max(run.right, right)
        else:
            follows_space = bool(space) and not raw.FPDFText_IsGenerated(handle, index - 1)
            runs.append(TextRun(character, left, right, middle, height, follows_space))
        space = ""
    return runs


def _picture(page: pdfium.PdfPage) -> Picture:
    from yologate.features.documents.pictures import LONGEST_SIDE, encoded

    return encoded(page.render(scale=(LONGEST_SIDE - 1) / max(page.get_size())).to_pil().convert("RGB"))


def _is_scan(page: pdfium.PdfPage, text: str) -> bool:
    if not text:
        return bool(raw.FPDFPage_CountObjects(page.raw))
    if 4 * len(_UNREADABLE.findall(text)) > len(text):
        return True
    if len(text) >= FEWEST_CHARACTERS:
        return False
    boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    return bool(4 * sum((right - left) * (top - low) for left, low, right, top in boxes) > math.prod(page.get_size()))


def read_pdf(job: ReadJob) -> JobResult:
    try:
        document = pdfium.PdfDocument(job.data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise encrypted(job.name) from error
        raise
    document.init_forms()

    def load(number: int) -> DocumentPage:
        page = document[number - 1]
        # What was filled into a form, or typed over the page, is not in its text until it is flattened.
        if raw.FPDFPage_GetAnnotCount(page.raw) and raw.FPDFPage_Flatten(page.raw, 0) == raw.FLATTEN_SUCCESS:
            page.close()
            page = document[number - 1]
        place = f"Page {number} of {len(document)}"
        text = "" if job.picture else _mended(lay_out(_runs(page.get_textpage())))
        if job.picture or _is_scan(page, text):
            why = "" if job.picture else ", a scan with little or no readable text,"
            lines = numbered(_UNREADABLE.sub("", text), job) if text else ()
            return DocumentPage(f"[{place}{why} as a picture]", lines, lambda: _picture(page))
        return DocumentPage(f"[{place}]", numbered(text or "[blank]", job))

    return read_pages(job, len(document), load, alone=job.picture)
