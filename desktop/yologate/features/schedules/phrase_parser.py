"""Reads when a schedule runs, from cron or from plain English, Korean or Chinese. No word is passed over."""

import functools
import re
import tomllib
import unicodedata
from datetime import date, datetime, time, timedelta

from cronsim import CronSim, CronSimError

from yologate.features.schedules.timing import Cron, Days, Interval, Once, Timing
from yologate.platform.folders import RESOURCES
from yologate.protocol.errors import YologateError
from yologate.text.formatting import one_line
from yologate.text.translation import tr

MAX_LENGTH = 200
USUAL_HOUR = 9

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_ANY_DAY = f"(?:{'|'.join(_DAYS)})"
_DAY = f"({_ANY_DAY})"
_SECONDS = {"minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400}
_PARTS_OF_DAY = {"morning": USUAL_HOUR, "noon": 12, "afternoon": 14, "evening": 18, "night": 21, "midnight": 0}
_PART = "|".join(_PARTS_OF_DAY)
_CRON = re.compile(r"[\d*][\d*/,-]* [\d*][\d*/,-]*( \S+){3,4}|@\w+")
_NUMERALS = "零一二三四五六七八九"
# Not the numeral in the name of a weekday.
_NUMERAL = re.compile(rf"(?<![周週期拜])([{_NUMERALS}两]?十[{_NUMERALS}]?|[{_NUMERALS}两])")


@functools.cache
def _replacements() -> list[tuple[re.Pattern[str], str]]:
    table = tomllib.loads((RESOURCES / "schedule-words.toml").read_text(encoding="utf-8"))
    return [(re.compile(pattern), replacement) for pattern, replacement in table["replacements"]]


def _number(found: re.Match[str]) -> str:
    tens, ten, units = found[0].replace("两", "二").rpartition("十")
    return str(10 * _NUMERALS.index(tens or "一") * bool(ten) + _NUMERALS.index(units or "零"))


def read_timing(words: str, now: datetime) -> Timing:
    """`now` carries the time zone."""
    text = " ".join(unicodedata.normalize("NFKC", words[: MAX_LENGTH + 1]).lower().replace("\ufeff", "").split())
    try:
        if len(words) > MAX_LENGTH:
            raise ValueError
        timing = _cron(text, now) if _CRON.fullmatch(text) else _Sentence(text, now).timing()
        assert now.tzinfo
        is_over = timing.after(now.timestamp(), now.tzinfo) is None
    except (ValueError, OverflowError, CronSimError) as error:
        problem = tr(
            "“{words}” cannot be read as a time. Write it as in “every Friday at 17:00”, “weekdays at 9am”, "
            "“every 2 hours”, “tomorrow at 8am”, or as five fields of cron.",
            words=one_line(words, 60),
        )
        raise YologateError(f"{problem} ({error})" if str(error) else problem) from error
    if is_over:
        raise YologateError(tr("“{words}” has passed, or never comes.", words=one_line(words, 60)))
    return timing


def _cron(text: str, now: datetime) -> Cron:
    for pattern, replacement in _replacements() if text.startswith("@") else ():
        text = pattern.sub(replacement, text)
    if len(text.split()) != 5:
        raise ValueError
    CronSim(text, now)
    return Cron([text])


class _Sentence:
    """Each reading takes its words out of the text."""

    def __init__(self, text: str, now: datetime) -> None:
        text = _NUMERAL.sub(_number, text)
        for pattern, replacement in _replacements():
            text = pattern.sub(replacement, text)
        self._text, self._now = text, now

    def _take(self, pattern: str) -> list[tuple[str, ...]]:
        bounded = re.compile(rf"(?<![\w:]){pattern}(?![\w:])")
        found = [it.groups("") for it in bounded.finditer(self._text)]
        self._text = " ".join(bounded.sub(" ", self._text).split())
        return found

    def timing(self) -> Timing:
        delays = self._take(r"in (\d+) (minute|hour|day|week)(?: (\d+) (minute))?")
        steps = [(int(n or 1), unit) for n, unit in self._take(r"every (?:(\d+) )?(minute|hour|day|week|month|year)")]
        steps += [(int(n), "week") for (n,) in self._take(rf"every (\d+)(?= {_ANY_DAY})")]
        repeats = bool(self._take("every") or steps)
        today = self._now.date()
        dates = [date.fromisoformat(it) for (it,) in self._take(r"(\d{4}-\d\d-\d\d)")]
        dates += [today + timedelta(it == "tomorrow") for (it,) in self._take("(today|tomorrow)")]
        months = [it for (it,) in self._take(r"month(\d+)")]
        ranked = [f"{_DAYS.index(day) + 1}{'#' + n if n else 'L'}" for n, day in self._take(rf"(?:(\d)th|last) {_DAY}")]
        numbered = ["L" for _ in self._take("last day")] + [n for (n,) in self._take(r"(\d+)th(?: day)?")]
        weekdays, times = self._weekdays(), self._times()
        if self._text or len(set(steps)) > 1 or len(delays) > 1 or any(count < 1 for count, _ in steps):
            raise ValueError(one_line(self._text, 30))
        count, unit = steps[0] if steps else (1, "")
        by_month = months or ranked or numbered
        if delays or dates:
            if repeats or by_month or weekdays or (delays and dates):
                raise ValueError
            return self._later(delays[0], times) if delays else self._on(dates, times)
        if unit in ("minute", "hour") or count > 1:
            if by_month:
                raise ValueError
            return self._spaced(count, unit, weekdays, times)
        lacks_day = {"week": not weekdays, "month": not (ranked or numbered), "year": not months}.get(unit)
        # Cron would run on either kind of day, where words mean both.
        if lacks_day or (weekdays and by_month) or (ranked and numbered) or (months and not (ranked or numbered)):
            raise ValueError
        if not (steps or by_month or weekdays or times):
            raise ValueError
        days = [numbered, months, ranked or [str(day + 1) for day in weekdays]]
        fields = " ".join(",".join(field) or "*" for field in days)
        cron = Cron([f"{it.minute} {it.hour} {fields}" for it in times or [time(USUAL_HOUR)]])
        return cron if repeats or len(weekdays) > 1 else self._first(cron)

    def _weekdays(self) -> list[int]:
        days: set[int] = set()
        for first, last in self._take(rf"{_DAY}(?: to {_DAY})?"):
            start = _DAYS.index(first)
            days |= {(start + ahead) % 7 for ahead in range((_DAYS.index(last or first) - start) % 7 + 1)}
        for (kind,) in self._take("week(day|end)"):
            days |= set(range(5) if kind == "day" else range(5, 7))
        return sorted(days)

    def _times(self) -> list[time]:
        clock = rf"(?:({_PART}) )?(\d\d?)(?:([:h])(\d\d?))?(?: (am|pm|(?:{_PART})(?! \d)))?"
        found, parts = self._take(clock), [part for (part,) in self._take(f"({_PART})")]
        exact = [part for part in parts if part in ("noon", "midnight") or not found]
        loose = next((part for part in parts if part not in exact), "")
        times = [time(_PARTS_OF_DAY[part]) for part in exact]
        for before, hour, mark, minute, after in found:
            times.append(time(_hour(hour, after or before or loose, mark == ":"), int(minute or 0)))
        return sorted(set(times))

    def _on(self, dates: list[date], times: list[time]) -> Once:
        chosen = times or [time(USUAL_HOUR)]
        return Once([datetime.combine(day, it, self._now.tzinfo).timestamp() for day in dates for it in chosen])

    def _later(self, delay: tuple[str, ...], times: list[time]) -> Once:
        seconds = int(delay[0]) * _SECONDS[delay[1]] + int(delay[2] or 0) * 60
        if delay[1] in ("day", "week"):
            then = self._now + timedelta(seconds=seconds)
            return self._on([then.date()], times or [then.time()])
        if times:
            raise ValueError
        return Once([(self._now.astimezone(None) + timedelta(seconds=seconds)).timestamp()])

    def _spaced(self, count: int, unit: str, weekdays: list[int], times: list[time]) -> Timing:
        if unit in ("minute", "hour") and not times:
            if (60 if unit == "minute" else 24) % count == 0 and count < (60 if unit == "minute" else 24):
                clock = f"*/{count} *" if unit == "minute" else f"0 */{count}"
                return Cron([f"{clock} * * {','.join(str(day + 1) for day in weekdays) or '*'}"])
            if not weekdays:
                seconds = count * _SECONDS[unit]
                return Interval((self._now.astimezone(None) + timedelta(seconds=seconds)).timestamp(), seconds)
        if unit not in ("day", "week") or (unit == "day" and weekdays):
            raise ValueError
        now = self._now.replace(tzinfo=None)
        firsts = []
        for at in times or [time(USUAL_HOUR)]:
            coming = [it for ahead in range(8) if (it := datetime.combine(now.date() + timedelta(ahead), at)) > now]
            firsts += [next(it for it in coming if it.weekday() == day) for day in weekdays] or coming[:1]
        return Days(firsts, count * (7 if unit == "week" else 1))

    def _first(self, cron: Cron) -> Once:
        assert self._now.tzinfo
        moments = (Cron([line]).after(self._now.timestamp(), self._now.tzinfo) for line in cron.lines)
        return Once([moment for moment in moments if moment])


def _hour(digits: str, part: str, has_colon: bool) -> int:
    hour = int(digits)
    if not part and 1 <= hour <= 6 and not (has_colon and len(digits) == 2):
        raise YologateError(
            tr("{hour} could be morning or afternoon. Write 0{hour}:00 or {later}:00.", hour=hour, later=hour + 12)
        )
    if hour > 12 and part in ("am", "morning"):
        raise ValueError
    if not part or hour > 12:
        return hour
    if part in ("am", "morning", "midnight") or (part == "night" and (hour == 12 or hour < 5)):
        return hour % 12
    return hour if part == "noon" and hour > 10 else hour % 12 + 12
