"""Writes a Word document from Markdown."""

import datetime
import io
import re
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Mm
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from yologate.features.documents.archives import NOT_XML
from yologate.features.documents.jobs import JobResult, WriteWord
from yologate.tools.shown_ranges import WHOLE

CODE_FONT = "Courier New"
# The template has list styles for this many levels.
LIST_LEVELS = 3

_ALIGNMENTS = {"text-align:right": WD_ALIGN_PARAGRAPH.RIGHT, "text-align:center": WD_ALIGN_PARAGRAPH.CENTER}


def _inline(paragraph: Any, node: SyntaxTreeNode, marks: frozenset[str] = frozenset()) -> None:
    for child in node.children:
        if child.children or child.type == "inline":
            _inline(paragraph, child, marks | {child.type})
            # In words, so that the reader sees where it leads and Word fetches nothing.
            address = child.attrs.get("href") or child.attrs.get("src")
            if address and child.markup != "autolink":
                paragraph.add_run(f" ({address})")
        elif text := "\n" if child.type.endswith("break") else child.content:
            run = paragraph.add_run(re.sub(r"<br ?/?>", "\n", text) if child.type == "text" else text)
            for mark, look in (("strong", "bold"), ("em", "italic"), ("s", "strike")):
                if mark in marks:
                    setattr(run.font, look, True)
            if child.type == "code_inline":
                run.font.name = CODE_FONT


class _Writer:
    def __init__(self) -> None:
        self.document: Any = docx.Document()
        section, about = self.document.sections[0], self.document.core_properties
        section.page_width, section.page_height = Mm(210), Mm(297)
        about.author = about.comments = ""
        about.created = about.modified = datetime.datetime.now(datetime.UTC)
        # The library's own way looks through every style for each paragraph.
        self._styles = {style.name: style for style in self.document.styles}

    def _paragraph(self, style: str) -> Any:
        paragraph = self.document.add_paragraph()
        if style:
            paragraph._p.style = self._styles[style].style_id
        return paragraph

    def block(self, node: SyntaxTreeNode, style: str = "", depth: int = 0) -> None:
        match node.type:
            case "heading":
                _inline(self._paragraph(f"Heading {node.tag[1]}"), node)
            case "paragraph":
                _inline(self._paragraph(style), node)
            case "fence" | "code_block":
                self._paragraph("").add_run(node.content.rstrip("\n")).font.name = CODE_FONT
            case "bullet_list" | "ordered_list":
                self._list(node, depth + 1)
            case "table":
                self._table([row for part in node.children for row in part.children])
            case "hr":
                self._paragraph("")
            case _:
                for child in node.children:
                    self.block(child, "Quote" if node.type == "blockquote" else style, depth)

    def _list(self, node: SyntaxTreeNode, depth: int) -> None:
        level = f" {min(depth, LIST_LEVELS)}" if depth > 1 else ""
        style = f"List {'Number' if node.type == 'ordered_list' else 'Bullet'}{level}"
        # Each list counts by itself, or the second would go on from the first.
        numbering = self.document.part.numbering_part.element
        shared = numbering.num_having_numId(self._styles[style].element.pPr.numPr.numId.val)
        own = numbering.add_num(shared.abstractNumId.val)
        own.add_lvlOverride(0).add_startOverride(int(node.attrs.get("start", 1)))
        for item in node.children:
            paragraph, rest = self._paragraph(style), list(item.children)
            counted = paragraph._p.get_or_add_pPr().get_or_add_numPr()
            counted.get_or_add_ilvl().val, counted.get_or_add_numId().val = 0, own.numId
            if rest and rest[0].type == "paragraph":
                _inline(paragraph, rest.pop(0))
            for child in rest:
                self.block(child, f"List Continue{level}", depth)

    def _table(self, rows: list[SyntaxTreeNode]) -> None:
        table = self.document.add_table(len(rows), len(rows[0].children), "Table Grid")
        for written, row in zip(table.rows, rows, strict=True):
            for place, cell in zip(written.cells, row.children, strict=True):
                paragraph = place.paragraphs[0]
                if alignment := _ALIGNMENTS.get(str(cell.attrs.get("style"))):
                    paragraph.alignment = alignment
                _inline(paragraph, cell, frozenset({"strong"} if cell.type == "th" else ()))
        # Word joins two tables that have nothing between them.
        self._paragraph("")


def write_word(job: WriteWord) -> JobResult:
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable(["table", "strikethrough"])
    writer = _Writer()
    writer.block(SyntaxTreeNode(parser.parse(NOT_XML.sub(" ", job.markdown))))
    writer.document.save(output := io.BytesIO())
    return JobResult(f"Wrote {job.name}.", data=output.getvalue(), span=WHOLE)
