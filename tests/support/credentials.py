"""Made-up credentials, put together at run time so that no scanner takes them for real."""

import random
import re
import string

ALPHABETS = {
    "A": string.ascii_letters + string.digits,
    "U": string.ascii_uppercase + string.digits,
    "H": "0123456789abcdef",
    "B": string.ascii_letters + string.digits + "+/",
}


def made_up(template, seed=0):
    """With the random parts that rules/credentials.toml describes."""
    choose = random.Random(f"{seed}{template}").choices
    filled = re.sub(r"\{([AUHB])(\d+)\}", lambda it: "".join(choose(ALPHABETS[it[1]], k=int(it[2]))), template)
    return filled.replace("{}", "")


def labelled(template, seed=0):
    """The text, and the values that are marked «so» in it."""
    text = made_up(template, seed)
    return re.sub("[«»]", "", text), re.findall("«(.*?)»", text)
