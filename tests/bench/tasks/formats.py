"""Writes the Excel, Word and PDF files of tasks, and reads any file as text."""

import io
import zipfile

import docx
import openpyxl


def excel(**sheets):
    def write(path):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(path)

    return write


def word(title, *paragraphs):
    def write(path):
        document = docx.Document()
        document.add_heading(title)
        for paragraph in paragraphs:
            document.add_paragraph(paragraph)
        document.save(path)

    return write


def pdf(*lines):
    """One page of ASCII text."""
    escaped = (line.translate({ord(it): f"\\{it}" for it in "\\()"}) for line in lines)
    text = "BT /F1 12 Tf 72 760 Td 18 TL " + " ".join(f"({line}) '" for line in escaped) + " ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(text)}>>\nstream\n{text}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode("ascii")


def picture(seed):
    """A JPEG's first and last bytes, around bytes that differ from picture to picture."""
    return b"\xff\xd8\xff\xe0\x00\x10JFIF\x00" + seed.encode().hex().encode() * 8 + b"\xff\xd9"


def sheets_of(data):
    book = openpyxl.load_workbook(io.BytesIO(data))
    return {sheet.title: [list(row) for row in sheet.values if any(it is not None for it in row)] for sheet in book}


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def text_of(name, data):
    """Empty for an Excel or Word file that does not open."""
    try:
        if name.endswith(".docx"):
            return "\n".join(paragraph.text for paragraph in docx.Document(io.BytesIO(data)).paragraphs)
        if name.endswith(".xlsx"):
            rows = (row for sheet in sheets_of(data).values() for row in sheet)
            return "\n".join(",".join("" if cell is None else str(cell) for cell in row) for row in rows)
    # The libraries have no one error for a damaged file.
    except Exception:
        return ""
    return data.decode("utf-8-sig", errors="replace")
