"""PowerPoint, a slide to a page."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

import pptx
from pptx.shapes.group import GroupShape

from yologate.features.documents.archives import parse_xml
from yologate.features.documents.jobs import JobResult, ReadJob
from yologate.features.documents.paging import DocumentPage, numbered, read_pages, table_row
from yologate.features.documents.tables import cell_text


def _chart(chart: Any) -> Iterator[str]:
    has_title = chart.has_title and chart.chart_title.has_text_frame
    yield f"[Chart] {chart.chart_title.text_frame.text if has_title else ''}".rstrip()
    try:
        for plot in chart.plots:
            yield table_row(["", *map(str, plot.categories)])
            yield from (table_row([series.name, *map(cell_text, series.values)]) for series in plot.series)
    except (ValueError, NotImplementedError):
        yield "[Its numbers cannot be read]"


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            for paragraph in shape.text_frame.paragraphs:
                if paragraph.text.strip():
                    yield "  " * paragraph.level + paragraph.text.replace("\v", "\n")
        elif getattr(shape, "has_table", False):
            yield from (table_row(cell.text for cell in row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)
        elif shape.element.tag.endswith("}pic"):
            yield f"[Picture] {''.join(shape.element.xpath('.//p:cNvPr/@descr'))}".rstrip()


def _slide(slide: Any) -> Iterator[str]:
    yield from _shapes(slide.shapes)
    for relation in slide.part.rels.values():
        # SmartArt keeps its words in a part of its own.
        if relation.reltype.endswith("/diagramData"):
            paragraphs = parse_xml(relation.target_part.blob).iter("{*}p")
            yield from filter(None, ("".join(it.text or "" for it in each.iter("{*}t")) for each in paragraphs))
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text.strip():
        yield f"[Notes] {notes.text}"


def read_slides(job: ReadJob) -> JobResult:
    slides = pptx.Presentation(io.BytesIO(job.data)).slides

    def load(number: int) -> DocumentPage:
        slide = slides[number - 1]
        hidden = ", hidden" if slide.element.get("show") == "0" else ""
        return DocumentPage(f"[Slide {number} of {len(slides)}{hidden}]", numbered("\n".join(_slide(slide)), job))

    return read_pages(job, len(slides), load)
