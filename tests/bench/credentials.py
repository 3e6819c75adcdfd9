"""How well and how fast credentials are recognised by their shape.

python -m tests.bench.credentials [FOLDER ...] [--verbose]

Gives the recall on the model-labelled cases, the speed on texts that are made to be slow, and for each folder what is
hidden in its text files. A folder of published packages holds next to no credential, so those are false alarms.
"""

import argparse
import os
import time
import timeit
import tomllib
from pathlib import Path

from tests.support.credentials import labelled, made_up
from yologate.config.credential_search import find_credentials

CASES = Path(__file__).with_name("credential_cases.toml")
SEEDS = 10
MAX_FILE_BYTES = 4_000_000
SLOW = [
    "a", "token=", 'password="', "a_key = b\n", "://a:", "eyJ", "sk-", "curl -u ", "Cookie: ;", "<token>",
    "\x1b[m", "\n ", "-----BEGIN PRIVATE{} KEY-----\n", "-----END PRIVATE{} KEY-----\na-1-",
    "{B64}\n", "TOKEN={A20}\n",
]  # fmt: skip


def timed(text):
    began = time.process_time()
    return find_credentials(text), time.process_time() - began


def is_right(template, seed):
    """All of each value is hidden, or nothing of a text that has none."""
    text, values = labelled(template, seed)
    hidden = [text[start:end] for start, end in find_credentials(text)]
    return all(any(value in it for it in hidden) for value in values) if values else not hidden


def score():
    for name, cases in tomllib.loads(CASES.read_text(encoding="utf-8")).items():
        wrong = [case for case in cases if not all(is_right(case, seed) for seed in range(SEEDS))]
        print(f"{name}: {len(cases) - len(wrong)} of {len(cases)} right", *map(repr, wrong), sep="\n  ")


def speed():
    short = "On branch main\nnothing to commit, working tree clean\n"
    print(f"first call: {timed(short)[1] * 1000:.0f} ms")
    print(f"a short result: {timeit.timeit(lambda: find_credentials(short), number=1000) * 1000:.0f} µs")
    for piece in map(made_up, SLOW):
        rates = [size / 1e6 / timed(piece * (size // len(piece)))[1] for size in (50_000, 200_000)]
        print(f"{piece[:30]!r:36} repeated: {rates[0]:6.1f} MB/s at 50 KB, {rates[1]:6.1f} at 200 KB")


def texts_in(folder):
    for top, _, names in os.walk(folder):
        for path in (Path(top, name) for name in names):
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_FILE_BYTES:
                with path.open("rb") as file:
                    if b"\0" not in (start := file.read(4096)):
                        yield path, (start + file.read()).decode(errors="replace")


def survey(folder, verbose):
    files = touched = size = values = seconds = 0
    for path, text in texts_in(folder):
        spans, taken = timed(text)
        files, touched, size = files + 1, touched + bool(spans), size + len(text)
        values, seconds = values + len(spans), seconds + taken
        for start, end in spans[:3] if verbose else ():
            before = text[max(0, start - 40) : start].rpartition("\n")[2]
            print(f"  {path.name}: {before}«{text[start:end][:50]}»")
    print(
        f"{folder}: {values} values in {touched} of {files} files, {size / 1e6:.0f} MB, {size / 1e6 / seconds:.0f} MB/s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--verbose", action="store_true", help="show what is hidden in each file")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        survey(folder, arguments.verbose)
    if not arguments.folders:
        speed()
        score()


if __name__ == "__main__":
    main()
