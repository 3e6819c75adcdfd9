"""A model's Markdown as the HTML that Qt draws. Raw HTML stays text, and nothing refers to a resource."""

import html

from yologate.frontends.qt.theme import code_font, colours
from yologate.text.formatting import visible
from yologate.text.markdown import Node, tree

# A quotation's bar is drawn with a table, and each table within a table doubles the time to lay it out.
_DEEPEST_BAR = 2


def _html(node: Node, depth: int = 0) -> str:
    if isinstance(node, str):
        return html.escape(visible(node))
    tag, attributes, *children = node
    inside = "".join(_html(child, depth + 1) for child in children)
    match tag:
        case "br" | "hr":
            return f"<{tag}>"
        case "a":
            return f'<a href="{html.escape(attributes["href"])}">{inside}</a>'
        case "ol":
            return f'<ol start="{attributes.get("start", 1)}">{inside}</ol>'
        case "table":
            return f'<table cellspacing="0" cellpadding="6">{inside}</table>'
        case "th" | "td":
            return f'<{tag} align="{attributes.get("style", "left").removeprefix("text-align:")}">{inside}</{tag}>'
        case "blockquote" if depth <= _DEEPEST_BAR:
            return f'<table cellspacing="0" width="100%"><tr><td class="quote">{inside}</td></tr></table>'
        case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
            # Qt's own top headings are far too big for a chat.
            tag = "h3" if tag in ("h1", "h2") else "h4"
    return f"<{tag}>{inside}</{tag}>"


def to_html(markdown: str) -> str:
    return "".join(map(_html, tree(markdown)))


def style_sheet() -> str:
    colour = colours()
    return f"""
        p, li {{ line-height: 130%; }}
        p, ul, ol, pre {{ margin-top: 0; margin-bottom: 8px; }}
        li ul, li ol, .quote p {{ margin-bottom: 0; }}
        h3, h4 {{ margin-top: 10px; margin-bottom: 6px; }}
        a {{ color: {colour.accent}; }}
        code, pre {{ font-family: "{code_font().family()}"; white-space: pre-wrap; }}
        code {{ background-color: {colour.hover}; }}
        table {{ border-collapse: collapse; margin-top: 8px; margin-bottom: 12px; }}
        th, td {{ border-bottom: 1px solid {colour.border}; }}
        th {{ background-color: {colour.code}; }}
        td.quote {{ border-bottom: none; border-left: 3px solid {colour.outline}; padding-left: 10px;
            color: {colour.muted}; }}
    """
