"""Text files in the form that is best to read, not to edit: HTML without its markup, and CSV as a table."""

import re

from msgspec.structs import replace

from yologate.features.documents.csv_files import read_separated
from yologate.features.documents.jobs import JobResult, ReadJob
from yologate.features.documents.paging import read_flowing
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.file_types import suffix
from yologate.tools.shown_ranges import GLIMPSE
from yologate.tools.text_file import LINE_END, decode

# Many a web application's "Excel export" is HTML or CSV under that name.
_HTML_START = re.compile(r"\s*<(?:!doctype html|html|head|meta|body|table)\b", re.IGNORECASE)
_CONTROL = re.compile(r"<(form|input|select|option|textarea)\s([^<>]*)>", re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"""(?<![\w-])(?:action|method|type|name|value)\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"']+)""", re.IGNORECASE
)
MAX_ATTRIBUTE = 200


def _spelt_out(control: re.Match[str]) -> str:
    """Markdown has no forms, and submit_form needs the names of the fields."""
    attributes = (it if len(it) <= MAX_ATTRIBUTE else f"{it[:MAX_ATTRIBUTE]}…" for it in _ATTRIBUTE.findall(control[2]))
    words = f" ({' '.join([control[1].lower(), *attributes])}) "
    return control[0] + words if control[1].lower() == "option" else words + control[0]


def html_as_markdown(html: str, url: str = "") -> str:
    import html_to_markdown

    options = html_to_markdown.ConversionOptions(
        base_url=url if "://" in url else None,
        compact_tables=True,
        br_in_tables=True,
        sup_symbol="^",
        inline_data_media="alt_text_only",
        # The library would drop these as clutter, but the assistant finds its way by them.
        preprocessing=html_to_markdown.PreprocessingOptions(enabled=False),
    )
    result = html_to_markdown.convert(_CONTROL.sub(_spelt_out, html), options)
    text = result.content or ""
    if any(it.kind == html_to_markdown.WarningKind.DEPTH_LIMIT_EXCEEDED for it in result.warnings):
        text += "\n[Part of the page is nested too deeply, and is left out.]"
    # Of the page's metadata, which comes first, only the title is worth its room.
    if front := re.match(r"(?s)---\n((?:[^\n]*: [^\n]*\n)+)---\n", text):
        text = "".join(re.findall(r"(?m)^title: (.*\n)", front[1])) + text[front.end() :]
    return text.strip()


def read_plain(job: ReadJob) -> JobResult:
    file = decode(job.data)
    if file is None:
        raise YologateError(tr("{path} is not a text file, nor a kind of document that can be read.", path=job.name))
    if suffix(job.name) in (".html", ".htm", ".xhtml") or _HTML_START.match(file.text):
        return replace(read_flowing(job, html_as_markdown(file.text)), span=GLIMPSE)
    if suffix(job.name) in (".csv", ".tsv", ".xls"):
        return read_separated(job, file.text)
    return read_flowing(job, LINE_END.sub("\n", file.text))
