"""Cards in Feishu's schema 2.0. They need no template, and their plain text is the only text that stays text."""

import re

from yologate.frontends.channels.adapter import Card
from yologate.text.formatting import one_line

# What a text message would make something of: a mention, a style, a link, or an address to fetch for a preview.
_LIVE = re.compile(r"</?[a-z]|\]\(|@_|://|[a-z0-9]\.[a-z]{2}|\d\.\d+\.\d+\.\d", re.IGNORECASE)
_STYLES = {"plain": "default", "primary": "primary", "danger": "danger"}

Element = dict[str, object]


def _plain(text: str) -> Element:
    return {"tag": "plain_text", "content": text}


def _paragraphs(*texts: str) -> list[Element]:
    return [{"tag": "div", "text": _plain(text)} for text in texts if text]


def _card(title: str, elements: list[Element], colour: str = "", forward: bool = False) -> Element:
    header = {"header": {"title": _plain(title), "template": colour}} if title else {}
    config = {"update_multi": True, "enable_forward": forward}
    return {"schema": "2.0", "config": config, **header, "body": {"elements": elements}}


def _button(card: Card, id: str, label: str, style: str) -> Element:
    callback = {"type": "callback", "value": {"press": f"{card.key}.{id}"}}
    return {"tag": "button", "text": _plain(one_line(label, 60)), "type": style, "behaviors": [callback]}


def text_message(text: str) -> tuple[str, Element]:
    """A message's type and content."""
    if _LIVE.search(text):
        return "interactive", _card("", _paragraphs(text), forward=True)
    return "text", {"text": text}


def open_card(card: Card, unticked: frozenset[int] = frozenset()) -> Element:
    # Feishu's own boxes change on the phone whether or not we hear of it. These change only once we have.
    boxes = [
        _button(card, *((f"+:{index}", f"☐ {label}") if index in unticked else (f"-:{index}", f"☑ {label}")), "text")
        for index, label in enumerate(card.boxes)
    ]
    buttons = (_button(card, button.id, button.label, _STYLES[button.style]) for button in card.buttons)
    columns = [{"tag": "column", "width": "auto", "elements": [button]} for button in buttons]
    row: list[Element] = [{"tag": "column_set", "flex_mode": "flow", "columns": columns}] if columns else []
    return _card(card.title, [*_paragraphs(card.text), *boxes, *row], "orange")


def closed_card(card: Card, outcome: str) -> Element:
    return _card(card.title, _paragraphs(card.text, outcome), "grey")
