"""Text that DingTalk leaves as text, and the parameters of a card template."""

import re

from yologate.frontends.channels.adapter import Card, CardButton
from yologate.frontends.channels.transport.payloads import as_json

# Links that open inside DingTalk, and can send a message in the name of whoever taps them.
_INNER_LINK = re.compile(r"(?:dtmd|dingtalk)(?::(?=\S)|\.(?=(?:com|io)/(?:action|page)\b))", re.IGNORECASE)
# DingTalk's Markdown has no escapes, so what would be markup is shown in its full-width form.
_MARKUP = re.compile(r"[*~`\[\]<>\\]|(?<![^\W_])_|_(?![^\W_])|^[#=-]|&(?=[#\w]+;)", re.MULTILINE)
_COLOURS = {"plain": "gray", "primary": "blue", "danger": "red"}
_MAX_PARAMETER_BYTES = 1024


def plain(text: str) -> str:
    return _INNER_LINK.sub(lambda found: f"{found[0][:-1]}[{found[0][-1]}]", text)


def _without_markup(text: str) -> str:
    text = _INNER_LINK.sub(lambda found: found[0][:-1] + _full_width(found[0][-1]), text)
    return _MARKUP.sub(lambda found: _full_width(found[0]), text).replace("\n", "\n\n")


def _full_width(character: str) -> str:
    return chr(ord(character) + 0xFEE0)


def parameters(card: Card, buttons: tuple[CardButton, ...], outcome: str = "") -> dict[str, str] | None:
    """None if one would be too long."""
    pressable = [
        {"text": button.label, "color": _COLOURS[button.style], "id": button.id, "request": True} for button in buttons
    ]
    values = {
        "title": plain(card.title),
        "markdown": _without_markup(card.text),
        "tips": plain(outcome),
        "sys_full_json_obj": as_json({"msgButtons": pressable}),
    }
    fits = all(len(value.encode(errors="replace")) <= _MAX_PARAMETER_BYTES for value in values.values())
    return values if fits else None
