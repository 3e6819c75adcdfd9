"""The CPU time of judging a change to many files: `python -m tests.bench.many_files [FILES] [SHAPE...]`."""

import os
import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.policy.changes.project import differences, shell
from yologate.policy.changes.assess import assess
from yologate.policy.changes.hints import ChangeHints
from yologate.store.store import Store
from yologate.workspace.changes import ChangeSet, FileView
from yologate.workspace.workspace import Workspace

BUDGET_SECONDS_EACH = 15 / 10_000
WORDS = ["".join(random.Random(n).choices("abcdefghiklmnoprstuvw", k=3 + n % 7)) for n in range(5000)]


def code(seed):
    """About 2 KB, with some lines that every file has."""
    words = iter(random.Random(seed).choices(WORDS, k=200))
    body = (f"    {next(words)} = {next(words)}.{next(words)}({next(words)}, {next(words)})\n" for _ in range(40))
    return "import os\nimport sys\n\n\ndef main():\n" + "".join(body) + "    return 0\n"


def table(seed, columns=4):
    draw = random.Random(seed)
    rows = [["id", "name", "city", "amount"], *([str(n), *draw.choices(WORDS, k=2), str(n * 37)] for n in range(40))]
    return "".join(",".join(row[:columns]) + "\n" for row in rows)


def place(n, folder="src", name="file{}.py"):
    return f"{folder}/{n // 100}/{name.format(n)}"


# Each gives a file's name and text before, and afterwards.
SHAPES = {
    "small-edits": lambda n: (place(n), code(n), place(n), code(n).replace("import sys", "import re")),
    "formatted": lambda n: (place(n), code(n), place(n), code(n).replace(", ", ",\n\t").replace("(", "(\n\t")),
    "rewritten": lambda n: (place(n), code(n), place(n), code(f"other {n}")),
    "same-size": lambda n: (place(n), f"{n:064x}\n" * 2, place(n), f"{hash(str(n)) % 2**64:016x}" * 8 + "\n\n"),
    "renamed-edited": lambda n: (place(n), code(n), place(n * 7919 % 100_003, "lib", "m{}.py"), code(n) + "main()\n"),
    "namesakes-moved": lambda n: (f"src/{n}/index.js", code(n), f"lib/x{n * 7}/index.js", code(n).replace("os", "fs")),
    "replaced-by-others": lambda n: (place(n), code(n), place(n, "lib", "m{}.py"), code(f"other {n}")),
    "column-dropped": lambda n: (place(n, name="{}.csv"), table(n), place(n, name="{}.csv"), table(n, 3)),
}


def cpu_seconds():
    """With that of git."""
    return sum(os.times()[:4])


def measure(folder, shape, count):
    work, after = folder / "work", folder / "after"
    for n in range(count):
        old, old_text, new, new_text = SHAPES[shape](n)
        for path, text in ((work / old, old_text), (after / new, new_text)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    changes, store = list(differences(work, after)), Store()
    store.conversations.add("bench", str(work))
    facts = store.facts("bench")
    for where in ("no repository", "committed"):
        if where == "committed":
            shell("git init -q; git add -A; git commit -qm Start", work)
        hints = ChangeHints(by_command=True, is_authored=lambda it: facts.has("authored", it), facts=facts)
        start = cpu_seconds()
        found = assess(ChangeSet.of(changes, FileView()), Workspace(work, folder / "state", ()), hints)
        seconds = cpu_seconds() - start
        kinds = dict(Counter(effect.kind for effect in found.effects))
        print(f"{seconds:6.1f} s  {shape}, {where}: {kinds}", flush=True)
        yield seconds


def main(count="10000", *shapes):
    times = []
    for shape in shapes or SHAPES:
        folder = Path(tempfile.mkdtemp()).resolve()
        os.environ["HOME"] = str(folder / "home")
        times += measure(folder, shape, int(count))
        shutil.rmtree(folder)
    return max(times) > BUDGET_SECONDS_EACH * int(count)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
