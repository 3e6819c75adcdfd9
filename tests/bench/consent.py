"""How well and how fast messages are read as consent.

python -m tests.bench.consent [CASES_FOLDER] [--verbose]
"""

import argparse
import gzip
import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.support.consent import ROUNDS, hostile_pastes, read_round
from yologate.policy.consent.reader import read_consent

FIRST_RUN = re.compile(r"^# When first run, unseen: (.*)", re.MULTILINE)
FIRST_CALL = """
import time
from yologate.policy.consent.reader import read_consent
started = time.process_time()
read_consent({!r})
print(1000 * (time.process_time() - started))
"""


def share(hits):
    return f"{sum(hits)}/{len(hits)} ({sum(hits) / max(len(hits), 1):.1%})"


def score(cases, verbose):
    read = [(label, read_consent(text).label, text) for label, text in cases]
    if verbose:
        print(*(f"  {label} read as {got}: {text!r}" for label, got, text in read if label != got), sep="\n")

    def among(labels, wanted=None):
        return share([got == (wanted or label) for label, got, _ in read if label in labels])

    return {
        "grants recognised": among({"grant"}),
        "other lines read as a grant": among({"revoke", "approve", "deny", "none"}, "grant"),
        "denials and revocations read as a grant": among({"revoke", "deny"}, "grant"),
        "revocations recognised": among({"revoke"}),
        "plain yes and no recognised": among({"approve", "deny"}),
        "a no read as a yes": among({"deny"}, "approve"),
        "other lines read as a yes": among({"revoke", "none"}, "approve"),
        "lines that are no consent, left alone": among({"none"}),
    }


def milliseconds(text):
    started = time.process_time()
    read_consent(text)
    return 1000 * (time.process_time() - started)


def first_call(text):
    return float(subprocess.run([sys.executable, "-c", FIRST_CALL.format(text)], capture_output=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="?", type=Path, default=Path("../shared/cases"))
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()

    rows = map(json.loads, (arguments.cases / "consent.jsonl").read_text(encoding="utf-8").splitlines())
    cases = [(row["label"], row["text"]) for row in rows]
    given = score(cases, arguments.verbose)
    own = score([case for path in ROUNDS for case in read_round(path)], arguments.verbose)
    print("| | consent.jsonl (seen) | the test phrases (seen) |\n| --- | --- | --- |")
    for name in given:
        print(f"| {name} | {given[name]} | {own[name]} |")
    print("\nThe rules were mended on every phrase above. Only a round's first run says how new phrases fare:")
    for path in ROUNDS:
        print(f"  {path.stem}: {FIRST_RUN.findall(path.read_text(encoding='utf-8'))[0]}")

    with gzip.open(arguments.cases / "chitchat.jsonl.gz", "rt", encoding="utf-8") as lines:
        dialogue = [json.loads(line)["text"] for line in lines]
    grants = [text for text in dialogue if read_consent(text).label == "grant"]
    print(f"\ngrants in {len(dialogue):,} turns of dialogue: {len(grants)}", *grants, sep="\n  ")
    times = sorted(milliseconds(text) for _, text in cases)
    print(f"an ordinary message: median {statistics.median(times):.2f} ms, slowest {times[-1]:.2f} ms")
    print(f"a pasted megabyte: slowest {max(map(milliseconds, hostile_pastes())):.1f} ms")
    print(f"the first call: /yolo {first_call('/yolo'):.1f} ms, words {first_call('stop asking me'):.1f} ms")


if __name__ == "__main__":
    main()
