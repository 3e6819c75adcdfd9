"""Works out what a column holds from the way that people write numbers and dates."""

import contextlib
import datetime
import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from yologate.features.documents.excel.reading import UNCALCULATED
from yologate.features.documents.tables import DIGITS, cell_text, shortened

Value = str | int | float | None
Kind = Literal["number", "date", "text"]

_CURRENCY = r"(?:US|[ACR]|HK|NT)?\$|[€£¥￥₩￦₹₽원元円]|USD|EUR|GBP|CHF|KRW|CNY|RMB|JPY|CAD|AUD|INR|kr\.?|zł"
_AMOUNT = re.compile(
    rf"(?P<sign>[-−+]?)\s*(?P<before>{_CURRENCY})?\s*(?P<second_sign>[-−]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?)(?P<power>[eE][-+][0-9]{{1,2}})?\s*(?P<after>{_CURRENCY}|%)?"
)
_GROUPED = {
    mark: re.compile(
        rf"(0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{group}'’\s][0-9]{{3}})+|[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}})?"
        rf"(?:[{mark}]([0-9]+))?"
    )
    for mark, group in ((".", ","), (",", r"\."))
}
_IDENTIFIER = re.compile(rf"0[0-9]+|\+[0-9 ]{{7,}}|[0-9]{{{DIGITS + 1},}}")
_IDENTIFIER_HEADER = re.compile(
    r"(?i)(?:.*[\W_])?(?:(?:tele)?phone|telefon|tel|mobile|fax|zip|postal|postcode|plz|version)"
    r"(?:[\W_]*(?:no|nr|number|code))?\W*|.*(?:전화|전화번호|연락처|우편번호|电话|手机号|号码|邮编)"
)
_NO_VALUE = re.compile(r"(?i)[-–—?]+|n/?a|null|none|nan|tb[cd]|#[A-Z/0]+[!?]?")
_TIME = r"(?:[T ]\s*(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?\s*(?P<half>[AaPp][Mm])?)?"
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}})[-/.년年] ?(?P<a>\d\d?)[-/.월月] ?(?P<b>\d\d?)[.일日]?{_TIME}")
_YEAR_LAST = re.compile(rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<year>\d{{4}}|(?<=/)\d\d){_TIME}")
_MONTH_NAMED = re.compile(r"(?:(\d\d?)[ -])?([A-Za-z]{3})[a-z]{0,6}\.?[ -](?:(\d\d?),? )?(\d{4})")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MAX_NUMBER_LENGTH = 60


class Column(NamedTuple):
    name: str
    kind: Kind
    values: list[Value]
    # What may make an answer wrong.
    remarks: list[str]


def _amount(text: str) -> re.Match[str] | None:
    return _AMOUNT.fullmatch(text.removeprefix("(").removesuffix(")")) if len(text) < MAX_NUMBER_LENGTH else None


def number(text: str, mark: str) -> int | float | None:
    """`mark` is the decimal mark. An amount in brackets is negative, as in accounts."""
    amount = _amount(text)
    parts = _GROUPED[mark].fullmatch(amount["digits"]) if amount else None
    if not amount or not parts or text.startswith("(") != text.endswith(")") or _IDENTIFIER.fullmatch(text):
        return None
    sign = -1 if text.startswith("(") or amount["sign"] in ("-", "−") or amount["second_sign"] else 1
    whole = re.sub(r"\D", "", parts[1] or "0")
    if parts[2] or amount["power"] or len(whole) > DIGITS:
        return sign * float(f"{whole}.{parts[2] or 0}{amount['power'] or ''}")
    return sign * int(whole)


def date(text: str, is_day_first: bool) -> str | None:
    """In ISO 8601."""
    with contextlib.suppress(ValueError):
        if (named := _MONTH_NAMED.fullmatch(text)) and (day := named[1] or named[3]):
            return str(datetime.date(int(named[4]), _MONTHS.index(named[2].lower()) + 1, int(day)))
        if found := _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text):
            month, day = found.group("b", "a") if is_day_first and found.re is _YEAR_LAST else found.group("a", "b")
            year = found["year"] if len(found["year"]) == 4 else datetime.datetime.strptime(found["year"], "%y").year
            result = datetime.date(int(year), int(month), int(day))
            if not found["hour"]:
                return str(result)
            hour = int(found["hour"]) % 12 + 12 * (found["half"][0] in "Pp") if found["half"] else int(found["hour"])
            return f"{result} {datetime.time(hour, int(found['minute']), int(found['second'] or 0))}"
    return None


def kind_of(cell: object) -> Kind:
    """Of one cell by itself."""
    text = cell_text(cell).strip()
    if text.startswith(UNCALCULATED) or number(text, ".") is not None or number(text, ",") is not None:
        return "number"
    return "date" if date(text, True) or date(text, False) else "text"


def _numbers(name: str, cells: Sequence[object], texts: list[str], mark: str) -> Column | None:
    typed = Counter(text for cell, text in zip(cells, texts, strict=True) if text and isinstance(cell, str))
    if _IDENTIFIER_HEADER.fullmatch(name) or any(map(_IDENTIFIER.fullmatch, typed)):
        return None
    # The mark that makes sense of more cells. 1,200 does with either.
    readings = ({text: number(text, it) for text in typed} for it in (mark, "," if mark == "." else "."))
    parsed = min(readings, key=lambda reading: list(reading.values()).count(None))
    values: list[Value] = []
    for cell, text in zip(cells, texts, strict=True):
        if isinstance(cell, int | float) and not isinstance(cell, bool):
            values.append(cell)
        elif (value := parsed.get(text)) is not None:
            values.append(value)
        else:
            values.append(None if not text or _NO_VALUE.fullmatch(text) else text)
    words = [it for it in values if isinstance(it, str)]
    if 2 * len(words) >= len(values) - values.count(None):
        return None
    remarks = []
    if words:
        remarks.append(f'"{name}" has {len(words)} cells that are no numbers, such as {shortened(words[0], 40)!r}.')
    if errors := [it for it in typed if it.startswith("#") and _NO_VALUE.fullmatch(it)]:
        remarks.append(f'"{name}" has errors such as {errors[0]}, which count as empty.')
    units = {found["before"] or found["after"] for text in typed if (found := _amount(text))} - {None}
    if len(units) > 1:
        remarks.append(f'"{name}" mixes {" and ".join(sorted(units))}, which are not converted.')
    elif units == {"%"}:
        remarks.append(f'In "{name}", 5% is 5.')
    return Column(name, "number", values, remarks)


def _dates(name: str, texts: list[str]) -> Column | None:
    distinct = [text for text in dict.fromkeys(texts) if text and not _NO_VALUE.fullmatch(text)]
    day_first, month_first = ({text: it for text in distinct if (it := date(text, order))} for order in (True, False))
    parsed = max(day_first, month_first, key=len)
    if 2 * len(parsed) <= len(distinct):
        return None
    remarks = []
    # Only those who put the day first write dates with dots.
    unclear = next((text for text in day_first if day_first[text] != month_first.get(text) and "." not in text), "")
    if unclear and len(day_first) == len(month_first):
        remark = f'"{name}" is text as written: it is unclear whether {unclear} has the day or the month first.'
        return Column(name, "text", [text or None for text in texts], [remark])
    if words := [text for text in distinct if text not in parsed]:
        remarks.append(f'"{name}" has cells that are no dates, such as {shortened(words[0], 40)!r}.')
    return Column(name, "date", [parsed.get(text, text) or None for text in texts], remarks)


def column(name: str, cells: Sequence[object], mark: str) -> Column:
    """`mark` is the decimal mark that the file as a whole suggests."""
    texts = [cell_text(cell).strip() for cell in cells]
    formulas = [text for text in texts if text.startswith(UNCALCULATED)]
    texts = ["" if text.startswith(UNCALCULATED) else text for text in texts]
    found = _numbers(name, cells, texts, mark) or _dates(name, texts)
    found = found or Column(name, "text", [text or None for text in texts], [])
    if formulas:
        found.remarks.append(
            f'{len(formulas)} cells of "{name}" count as empty, being formulas with no stored result: {formulas[0]}. '
            "Calculate them in the query."
        )
    return found
