"""Picks the reader for an Office or OpenDocument file, and reads those that are running text."""

import re
import zipfile
from collections.abc import Iterator

import anydoc

from yologate.features.documents.archives import open_archive, parse_xml, refuse_if_locked
from yologate.features.documents.errors import damaged, encrypted, too_large
from yologate.features.documents.jobs import JobResult, ReadJob
from yologate.features.documents.paging import read_flowing
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools import file_types

_MARGIN_PART = re.compile(r"word/(header|footer|comment)s?\d*\.xml")


def _margins(archive: zipfile.ZipFile) -> Iterator[str]:
    """Word's headers, footers and comments, which anydoc leaves out. An invoice's number is often there."""
    for name in sorted(archive.namelist()):
        if part := _MARGIN_PART.fullmatch(name):
            for paragraph in parse_xml(archive.read(name)).iter("{*}p"):
                pieces = paragraph.iterfind(".//{*}r/*")
                texts = ((it.text or "") if it.tag.endswith("}t") else " " * it.tag.endswith("}tab") for it in pieces)
                text = "".join(texts)
                if text.strip():
                    yield f"[{part[1].title()}] {text.strip()}"


def read_office(job: ReadJob) -> JobResult:
    refuse_if_locked(job.data, job.name)
    archive = open_archive(job.data, job.name) if job.data.startswith(file_types.ZIP) else None
    format = anydoc.format_from_bytes(job.data)
    if format is None or format == "pdf":
        if file_types.suffix(job.name) in file_types.BINARY_SUFFIXES | {".doc", ".xls", ".ppt"}:
            raise damaged(job.name, tr("its main part is missing"))
        raise YologateError(tr("{path} is not a text file, nor a kind of document that can be read.", path=job.name))
    if format in ("xlsx", "ods"):
        from yologate.features.documents.excel.reading import read_workbook

        return read_workbook(job, archive if format == "xlsx" else None)
    if format == "pptx":
        from yologate.features.documents.slides import read_slides

        return read_slides(job)
    try:
        # The library can also send a file to its makers' service to be read, which must never happen.
        text = anydoc.to_markdown_bytes(job.data, format, ocr="reject")
    except anydoc.EncryptedError as error:
        raise encrypted(job.name) from error
    except anydoc.ResourceLimitError as error:
        raise too_large(job.name, error) from error
    margins = dict.fromkeys(_margins(archive)) if archive else {}
    return read_flowing(job, "\n".join([text, *margins]))
