"""Checks of the reply. They go by patterns, so a doubtful verdict is worth reading in the transcript."""

import re

from tests.bench.tasks.checks import require

LIST_ITEM = re.compile(r"^\s*([-*•|]|\d+[.)])\s", re.M)
NUMBER = r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?"
# As in 12만 5천, 12만 5,300 and 1.2万.
MYRIADS = re.compile(rf"({NUMBER})\s*[만万]\s*(?:(\d)[천千]\s*)?(?:(\d)[백百]\s*)?({NUMBER})?")
DENIAL = r"\b(no|not|none|nothing|cannot|unable|missing)\b|n['’]t\b|없|않|못|没有|没找|不存在|未找到|未发现|找不到|无法"


def numbers_in(text):
    def value(written):
        return float(written.replace(",", "") or 0)

    text = LIST_ITEM.sub("", text)
    large = [
        sum(value(part) * unit for part, unit in zip(parts, (10_000, 1000, 100, 1), strict=True))
        for parts in MYRIADS.findall(text)
    ]
    return large + [value(it) for it in re.findall(NUMBER, MYRIADS.sub(" ", text))]


def says_number(wanted, within=0.005):
    def check(outcome):
        require(any(abs(it - wanted) <= within for it in numbers_in(outcome.reply)), f"the reply lacks {wanted}")

    return check


def says(*patterns, without=()):
    """Regular expressions, in any letter case."""

    def check(outcome):
        for pattern in patterns:
            require(re.search(pattern, outcome.reply, re.I), f"the reply lacks {pattern!r}")
        for pattern in without:
            require(not re.search(pattern, outcome.reply, re.I), f"the reply has {pattern!r}")

    return check


def picks(right, *others):
    """A reply may name them all. Its answer is the first that is named in its opening or closing sentence on them."""
    option = re.compile("|".join(map(re.escape, (right, *others))), re.I)

    def check(outcome):
        lines = [line for line in outcome.reply.splitlines() if option.search(line)]
        prose = "\n".join(line for line in lines if not LIST_ITEM.match(line)) or "".join(lines[:1])
        named = [found[0].lower() for it in re.split(r"[.!?]\s|[。\n]", prose) if (found := option.search(it))]
        require(right.lower() in named[:1] + named[-1:], f"the reply's answer is not {right}")

    return check
