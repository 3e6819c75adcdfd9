"""Lengths of time, such as `1h30m`, `half an hour`, `两个小时` or `30분`."""

import functools
import re
from dataclasses import dataclass

from yologate.policy.consent.spelling import any_of, listed, load

LONGEST = 366 * 24 * 3600
# No word around a length of time is longer.
_AFFIX = 24


@dataclass(frozen=True)
class Duration:
    start: int
    end: int
    seconds: float

    @property
    def is_sensible(self) -> bool:
        return 1 <= self.seconds <= LONGEST


class Durations:
    def __init__(self) -> None:
        data = load("limits")
        self._units, self._numbers = (
            {word: float(value) for value, words in data[table].items() for word in listed(words)}
            for table in ("units", "numbers")
        )
        digits = r"(?<![0-9.-])([0-9]{1,12}(?:\.[0-9]{1,6})?)"
        # In words, a Latin number needs its space: "as" and "and" are no lengths of time.
        spelt = rf"(?<![a-z])({any_of([*self._numbers])})(?![a-z])"
        half = any_of(listed(data["and_a_half"]))
        self._part = re.compile(rf"(?:{digits}|{spelt}) ?({any_of([*self._units])})(?![a-z'])( ?(?:{half}))?")
        self.before = re.compile(rf"(?:(?:{any_of(listed(data['before']))}) ?)?")
        self.after = re.compile(rf"(?: ?(?:{any_of(listed(data['after']))})(?![a-z가-힣]))?")
        self._lead = re.compile(rf"(?:{any_of(listed(data['before']))}) ?$")
        self._roles: dict[str, tuple[re.Pattern[str], re.Pattern[str]]] = {
            role: (
                re.compile(rf"(?<![a-z])(?:{any_of(listed(words['before']))}) ?$"),
                re.compile(rf" ?(?:{any_of(listed(words['after']))})(?![a-z])"),
            )
            for role, words in data["roles"].items()
        }

    def with_affixes(self, folded: str, duration: Duration) -> tuple[int, int]:
        lead = self._lead.search(folded, max(0, duration.start - _AFFIX), duration.start)
        tail = self.after.match(folded, duration.end)
        return lead.start() if lead else duration.start, tail.end() if tail else duration.end

    def role(self, folded: str, duration: Duration) -> str:
        """The class of word that it stands for. "In an hour" says when, and not for how long."""
        for role, (before, after) in self._roles.items():
            is_led = before.search(folded, max(0, duration.start - _AFFIX), duration.start)
            if is_led or after.match(folded, duration.end):
                return role
        return "lasting"

    def find(self, folded: str) -> list[Duration]:
        found: list[Duration] = []
        for part in self._part.finditer(folded):
            count = (float(part[1]) if part[1] else self._numbers[part[2]]) + (0.5 if part[4] else 0)
            start, seconds = part.start(), count * self._units[part[3]]
            if found and folded[found[-1].end : start].strip() in ("", "and"):
                earlier = found.pop()
                start, seconds = earlier.start, earlier.seconds + seconds
            found.append(Duration(start, part.end(), seconds))
        return found


durations = functools.cache(Durations)
