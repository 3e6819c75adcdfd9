"""A model's Markdown as the HTML that Qt draws. Raw HTML stays text, and nothing refers to a resource."""

import html

from markdown_it.token import Token

from yologate.frontends.qt.theme import code_font, colours
from yologate.text.formatting import visible
from yologate.text.markdown import is_too_heavy, parser, split_at_addresses
from yologate.text.translation import tr

_TAGS = {
    "table_open": '<table cellspacing="0" cellpadding="6">',
    "blockquote_open": '<table cellspacing="0" width="100%"><tr><td class="quote">',
    "blockquote_close": "</td></tr></table>",
    "hardbreak": "<br>",
    "softbreak": "<br>",
    "link_close": "</a>",
    "hr": "<hr>",
}


def _escape(text: str) -> str:
    return html.escape(visible(text))


def _link(address: object) -> str:
    return f'<a href="{html.escape(str(address))}">'


def _text(text: str, in_link: bool) -> str:
    parts = [text] if in_link else split_at_addresses(text)
    return "".join(f"{_link(part)}{_escape(part)}</a>" if i % 2 else _escape(part) for i, part in enumerate(parts))


def _tag(token: Token) -> str:
    match token.type:
        case "code_inline":
            return f"<code>{_escape(token.content)}</code>"
        case "fence" | "code_block":
            return f"<pre>{_escape(token.content.rstrip())}</pre>"
        case "image":
            name = tr("Image: {name}", name=token.content or token.attrs["src"])
            return f"{_link(token.attrs['src'])}{_escape(name)}</a>"
        case "blockquote_open" | "blockquote_close" if token.level > 2:
            # A quotation's bar is drawn with a table, and each table within a table doubles the time to lay it out.
            return "<blockquote>" if token.nesting > 0 else "</blockquote>"
        case "link_open":
            return _link(token.attrs["href"])
        case "ordered_list_open":
            return f'<ol start="{token.attrs.get("start", 1)}">'
        case "th_open" | "td_open":
            return f'<{token.tag} align="{str(token.attrs.get("style", "left")).removeprefix("text-align:")}">'
        case "heading_open" | "heading_close":
            # Qt's own top headings are far too big for a chat.
            return f"<{'/' * (token.nesting < 0)}{'h3' if token.tag in ('h1', 'h2') else 'h4'}>"
    return "" if token.hidden else _TAGS.get(token.type, f"<{'/' * (token.nesting < 0)}{token.tag}>")


def _render(tokens: list[Token]) -> str:
    parts = []
    in_link = False
    for token in tokens:
        if token.tag == "a":
            in_link = token.nesting > 0
        if token.type == "inline":
            parts.append(_render(token.children or []))
        else:
            parts.append(_text(token.content, in_link) if token.type == "text" else _tag(token))
    return "".join(parts)


def to_html(markdown: str) -> str:
    if is_too_heavy(markdown):
        return f"<pre>{_escape(markdown)}</pre>"
    return _render(parser().parse(markdown))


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
