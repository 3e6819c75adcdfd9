"""Made-up credentials, put together at run time so that no scanner takes them for real."""

import base64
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


def pem(label, seed=0, size=0):
    """Random bytes, in the armour and the lines that OpenSSL or OpenSSH would give them."""
    chance, width = random.Random(f"{seed}{label}"), 70 if "OPENSSH" in label else 64
    body = base64.b64encode(chance.randbytes(size or chance.randrange(240, 300))).decode()
    lines = [body[start : start + width] for start in range(0, len(body), width)]
    headers = ["Proc-Type: 4,ENCRYPTED", f"DEK-Info: AES-128-CBC,{chance.randbytes(16).hex().upper()}", ""]
    lines[:0] = headers if "RSA" in label and seed % 2 else []
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----", ""])


def labelled(template, seed=0):
    """The text, and the values that are marked «so» in it."""
    text = made_up(template, seed)
    return re.sub("[«»]", "", text), re.findall("«(.*?)»", text)
