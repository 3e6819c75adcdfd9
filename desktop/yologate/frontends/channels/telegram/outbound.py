"""Text that Telegram leaves as text, and the keyboard under a card."""

import re

import msgspec

from yologate.frontends.channels.adapter import Card
from yologate.frontends.channels.telegram.inbound import InlineButton, InlineKeyboard
from yologate.frontends.channels.transport.payloads import read_tick
from yologate.text.formatting import one_line

# What would ping somebody, or send or draft a message at a tap. As code it is only copied.
_LIVE = re.compile(
    r"(?<![\w/])/\w[\w@./-]*\b|(?<![\w/])/\w|(?<!\w)@\w+|\btg:[!-~]+"
    r"|(?:https?://)?(?:\b\w{1,32}\.)?\b(?:t\.me|telegram\.(?:me|dog))\b[!-~]*",
    re.ASCII | re.IGNORECASE,
)
# Telegram drops any further ones without a word.
_MAX_ENTITIES = 100
_SHORT_LABEL = 10
_BOXES = {True: "☑", False: "☐"}


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", errors="replace")) // 2


def plain(text: str) -> dict[str, object]:
    entities: list[dict[str, object]] = []
    position = offset = 0
    for found in _LIVE.finditer(text):
        offset += _units(text[position : found.start()])
        position = found.start()
        entities.append({"type": "code", "offset": offset, "length": len(found[0])})
    if len(entities) > _MAX_ENTITIES:
        entities = [{"type": "pre", "offset": 0, "length": _units(text)}]
    return {"text": text, "entities": entities, "link_preview_options": {"is_disabled": True}}


def _box(key: str, index: int, label: str, ticked: bool) -> InlineButton:
    # A tap names the state that it wants, so one that arrives twice does no harm.
    return InlineButton(f"{_BOXES[ticked]} {label}", f"{key}:{'-' if ticked else '+'}:{index}")


def keyboard(card: Card) -> dict[str, object]:
    boxes = [[_box(card.key, index, one_line(label, 60), True)] for index, label in enumerate(card.boxes)]
    buttons = [{"text": button.label, "callback_data": f"{card.key}:{button.id}"} for button in card.buttons]
    # Buttons share their row's width, and a label that does not fit is cut.
    short = [button for button in buttons if len(button["text"]) <= _SHORT_LABEL]
    rows = [short[start : start + 3] for start in range(0, len(short), 3)]
    rows += [[button] for button in buttons if button not in short]
    return {"inline_keyboard": [*msgspec.to_builtins(boxes), *rows]}


def _tick(button: InlineButton) -> tuple[int, bool] | None:
    return read_tick(button.callback_data.partition(":")[2])


def ticks_shown(shown: InlineKeyboard) -> frozenset[int]:
    ticks = (_tick(key) for row in shown.inline_keyboard for key in row)
    return frozenset(tick[0] for tick in ticks if tick and not tick[1])


def with_ticks(shown: InlineKeyboard, card_key: str, ticked: frozenset[int]) -> object:
    def redrawn(key: InlineButton) -> InlineButton:
        tick = _tick(key)
        return _box(card_key, tick[0], key.text[2:], tick[0] in ticked) if tick else key

    return msgspec.to_builtins(InlineKeyboard([[redrawn(key) for key in row] for row in shown.inline_keyboard]))
