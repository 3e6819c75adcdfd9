"""Cards in Feishu's schema 2.0. They need no template, and their plain text is the only text that stays text."""

import re

from yologate.host.display import one_line
from yologate.surfaces.channels.platform import Button, Card

BOX_PREFIX = "box"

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


def _button(card: Card, button: Button) -> Element:
    press = f"{card.key}.{button.id}"
    # A form's button reports its name and the ticks, and takes no value.
    action: Element = (
        {"form_action_type": "submit", "name": press}
        if card.boxes
        else {"behaviors": [{"type": "callback", "value": {"press": press}}]}
    )
    return {"tag": "button", "text": _plain(one_line(button.label, 100)), "type": _STYLES[button.style], **action}


def text_message(text: str) -> tuple[str, Element]:
    """A message's type and content."""
    return (
        ("interactive", _card("", _paragraphs(text), forward=True)) if _LIVE.search(text) else ("text", {"text": text})
    )


def open_card(card: Card) -> Element:
    columns = [{"tag": "column", "width": "auto", "elements": [_button(card, button)]} for button in card.buttons]
    controls: list[Element] = [{"tag": "column_set", "flex_mode": "flow", "columns": columns}] if columns else []
    if card.boxes:
        boxes = [
            {"tag": "checker", "name": f"{BOX_PREFIX}{index}", "checked": True, "text": _plain(one_line(label, 60))}
            for index, label in enumerate(card.boxes)
        ]
        controls = [{"tag": "form", "name": "answer", "elements": [*boxes, *controls]}]
    return _card(card.title, [*_paragraphs(card.text), *controls], "orange")


def closed_card(card: Card, outcome: str) -> Element:
    return _card(card.title, _paragraphs(card.text, outcome), "grey")
