"""Edits a JSON text in place, so that all the rest stays exactly as its user saved it."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Place = Sequence[str | int]

_BETWEEN = re.compile(r"[\s,:]*")
_read = json.JSONDecoder().raw_decode


class _Item(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    def __init__(self, text: str) -> None:
        """Raises ValueError for what is not JSON."""
        json.loads(text)
        self.text = text
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        self._indent = found[1] if (found := re.search(r"\n([ \t]+)\S", text)) else "  "

    @property
    def value(self) -> Any:
        return json.loads(self.text)

    def _skip(self, at: int) -> int:
        return found.end() if (found := _BETWEEN.match(self.text, at)) else at

    def _items(self, opening: int) -> list[_Item]:
        items: list[_Item] = []
        at = self._skip(opening + 1)
        while self.text[at] not in "]}":
            key, after_key = _read(self.text, at) if self.text[opening] == "{" else (len(items), at)
            value_start = self._skip(after_key)
            items.append(_Item(key, at, value_start, _read(self.text, value_start)[1]))
            at = self._skip(items[-1].end)
        return items

    def _open(self, place: Place) -> tuple[int, list[_Item]]:
        """Where that object or array begins, and what it holds."""
        opening = self._skip(0)
        for key in place:
            opening = {item.key: item for item in self._items(opening)}[key].value_start
        return opening, self._items(opening)

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def _margin(self, depth: int) -> str:
        return self._line_end + self._indent * depth

    def _shown(self, value: object, depth: int) -> str:
        return json.dumps(value, indent=self._indent, ensure_ascii=False).replace("\n", self._margin(depth))

    def append(self, place: Place, value: object, key: str | None = None) -> None:
        opening, items = self._open(place)
        depth = len(place) + 1
        item = self._margin(depth) + ("" if key is None else f"{json.dumps(key)}: ") + self._shown(value, depth)
        if items:
            self._splice(items[-1].end, items[-1].end, f",{item}")
        else:
            self._splice(opening + 1, self._skip(opening + 1), item + self._margin(depth - 1))

    def replace(self, place: Place, value: object) -> None:
        item = {item.key: item for item in self._open(place[:-1])[1]}[place[-1]]
        self._splice(item.value_start, item.end, self._shown(value, len(place)))

    def remove(self, place: Place) -> None:
        opening, items = self._open(place[:-1])
        at = {item.key: number for number, item in enumerate(items)}[place[-1]]
        if at:
            self._splice(items[at - 1].end, items[at].end, "")
        elif len(items) > 1:
            self._splice(items[0].start, items[1].start, "")
        else:
            self._splice(opening + 1, self._skip(items[0].end), "")
