"""Lets a new formula through only if it is well formed, and reaches nothing outside its workbook."""

import re
from collections.abc import Collection

from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError
from openpyxl.utils import FORMULAE

from yologate.features.documents.excel.formulas import AREA, Area, area_of
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

MAX_FORMULA = 8192

# They open an address, another file or a data source, or tell of the computer.
_REACHING_OUT = re.compile(r"HYPERLINK|RTD|INDIRECT|INFO|CELL|CUBE.*")
_CLASSIC = {name for name in FORMULAE if not _REACHING_OUT.fullmatch(name)}
# Added after 2007, so a file has them with a prefix.
_PREFIX = "_xlfn."
_NEWER = {
    *("CONCAT", "TEXTJOIN", "TEXTBEFORE", "TEXTAFTER", "IFS", "IFNA", "SWITCH", "XOR", "MAXIFS", "MINIFS"),
    *("XLOOKUP", "XMATCH", "DAYS", "ISOWEEKNUM", "NUMBERVALUE", "CEILING.MATH", "FLOOR.MATH", "RANK.EQ", "RANK.AVG"),
    *("STDEV.S", "STDEV.P", "VAR.S", "VAR.P", "MODE.SNGL", "PERCENTILE.INC", "QUARTILE.INC"),
}
_REFERENCE = re.compile(r"(?:(?P<sheet>'(?:[^']|'')+'|[\w.]+)!)?(?P<rest>.*)", re.DOTALL)
_TABLE_PART = re.compile(r"([\w.]+)\[(?:[^\[\]]|\[[^\[\]]*\])*\]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def _function(name: str) -> str:
    name = name.removeprefix(_PREFIX).upper()
    if name not in _CLASSIC | _NEWER:
        raise ValueError(f"{name} is not a function that may be used")
    return _PREFIX * (name in _NEWER) + name


def _reference(text: str, sheet: str, place: Area, sheets: Collection[str], names: Collection[str]) -> str:
    found = _REFERENCE.fullmatch(text)
    assert found
    other, rest = (found["sheet"] or "").strip("'").replace("''", "'"), found["rest"]
    if other and other.casefold() not in sheets:
        raise ValueError(f"this workbook has no sheet {other}")
    if re.fullmatch(AREA, rest.upper()):
        if (other or sheet).casefold() == sheet.casefold() and area_of(rest.upper()).holds(place):
            raise ValueError(f"{rest} includes the formula's own cell")
        return text.removesuffix(rest) + rest.upper()
    if rest.upper() in ("TRUE", "FALSE"):
        return rest.upper()
    if (table[1] if (table := _TABLE_PART.fullmatch(rest)) else rest).casefold() not in names or "[@" in rest:
        raise ValueError(f"{rest} is no cell of this workbook. Use addresses such as B2:B9")
    return text


def _check_order(tokens: list[Token]) -> None:
    """Excel takes a formula that it cannot parse for a damaged file."""
    depth, follows_value, needs_value = 0, False, True
    for token in tokens:
        opens, closes = token.subtype == Token.OPEN, token.subtype == Token.CLOSE
        starts = opens or token.type in (Token.OPERAND, Token.OP_PRE)
        depth += opens - closes
        if token.value == ";":
            raise ValueError("arguments are separated by commas")
        if (
            (starts and follows_value)
            or (not starts and needs_value)
            or (token.type in (Token.OP_IN, Token.OP_POST) and not follows_value)
            or (token.value == "," and not depth)
        ):
            raise ValueError(f"{token.value} is out of place")
        follows_value = closes or token.type in (Token.OPERAND, Token.OP_POST)
        needs_value = token.type in (Token.OP_IN, Token.OP_PRE) or token.value == "("
    if depth or not follows_value:
        raise ValueError("it is not complete")


def checked(formula: str, sheet: str, place: Area, sheets: Collection[str], names: Collection[str]) -> str:
    """As the file stores it. `sheets` and `names`, which has the tables too, are in folded case."""
    try:
        if len(formula) > MAX_FORMULA or _CONTROL.search(formula):
            raise ValueError("it is too long, or has control characters")
        tokens = Tokenizer("=" + formula.strip().removeprefix("=")).items
        _check_order([token for token in tokens if token.type != Token.WSPACE])
        for token in tokens:
            if token.type == Token.FUNC and token.subtype == Token.OPEN:
                token.value = _function(token.value[:-1]) + "("
            elif token.subtype == Token.RANGE:
                token.value = _reference(token.value, sheet, place, sheets, names)
            elif token.subtype == Token.NUMBER and not re.match(r"[0-9.]", token.value):
                raise ValueError(f"{token.value} is no number")
    except (ValueError, IndexError, TokenizerError) as error:
        cause = "its brackets do not match" if isinstance(error, IndexError) else error
        problem = tr("The formula {formula} cannot be used: {cause}.", formula=formula, cause=cause)
        raise YologateError(problem) from error
    return "".join(token.value for token in tokens)
