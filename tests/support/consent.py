"""Model-labelled phrases for the consent reader, and pastes made to slow it down."""

from pathlib import Path

ROUNDS = sorted((Path(__file__).parents[1] / "policy" / "consent" / "phrases").glob("round*.txt"))

_REPEATED = [
    "a",
    " ",
    "\n",
    '"',
    "'",
    "`",
    "<a",
    "[",
    "「",
    "@a ",
    "1",
    "1m",
    "yes ",
    "no, ",
    "不",
    "안 ",
    "ｙ",
    "\u0301",
]
_REPEATED += ["stop asking me. ", "do it ", "do x ", "해", "🙅", "/yolo ", "12:00:01 INFO don't ask\n", "a.b ", "-"]
_REPEATED += ["stop asking. " + "approve x all y " * 7 + ". "]


def hostile_pastes():
    for piece in _REPEATED:
        for lead in ("x", "/yolo "):
            yield f"{lead}{piece * (1_000_000 // len(piece))}\n{piece * (990 // len(piece))}x"


def read_round(path):
    """(label, text) pairs. `[label]` starts a section, ` ¦ ` parts phrases, and `⏎` is a line break."""
    cases = []
    for line in path.read_text(encoding="utf-8").splitlines():
        if line in ("[grant]", "[revoke]", "[approve]", "[deny]", "[none]"):
            label = line.strip("[]")
        elif line and not line.startswith("# "):
            cases += [(label, text.replace("⏎", "\n")) for text in line.split(" ¦ ")]
    return cases
