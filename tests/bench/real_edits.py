"""How often real edits would ask: `python -m tests.bench.real_edits REPOSITORY [COMMITS]`.

Replays each commit's changes as one command's, and lists the files that it calls overwritten or deleted, beside git's
own view: how many of the file's lines went, and whether git finds a rename.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from yologate.policy.changes.assess import assess
from yologate.policy.changes.hints import ChangeHints
from yologate.workspace.changes import ChangeSet, FileView, Put, Remove
from yologate.workspace.workspace import Workspace


def replay(git, commit, folder):
    work, stage, changes, statuses = folder / "work", folder / "stage", [], {}
    fields = iter(os.fsdecode(git("diff-tree", "-r", "-z", "-M", "--no-commit-id", commit)).split("\0")[:-1])
    for about in fields:
        old_mode, new_mode, old_blob, new_blob, status = about[1:].split()
        old = next(fields)
        new = next(fields) if status[0] == "R" else old
        for mode, blob, path in ((old_mode, old_blob, work / old), (new_mode, new_blob, stage / new)):
            if mode.startswith("100"):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(git("cat-file", "blob", blob))
        changes += [Put(work / new, stage / new)] * new_mode.startswith("100")
        changes += [Remove(work / old)] * (status[0] in "RD" and old_mode.startswith("100"))
        statuses[old] = status[0]
    workspace = Workspace(work, folder / "state", ())
    effects = assess(ChangeSet.of(changes, FileView()), workspace, ChangeHints(by_command=True)).effects
    return statuses, [effect for effect in effects if effect.kind in ("delete", "overwrite")]


def main(repository, commits="300"):
    def git(*arguments):
        return subprocess.run(["git", "-C", repository, *arguments], check=True, capture_output=True).stdout

    seen, asked = Counter(), Counter()
    for commit in git("rev-list", "--no-merges", "--min-parents=1", f"-{commits}", "HEAD").decode().split():
        with tempfile.TemporaryDirectory() as folder:
            statuses, losses = replay(git, commit, Path(folder).resolve())
        seen.update(statuses.values())
        for effect in losses:
            asked[status := statuses.get(effect.target, "D")] += 1
            if status != "D":
                lines = git("diff-tree", "--numstat", "--no-commit-id", "-r", commit, "--", effect.target).split()[:2]
                print(commit[:8], status, "+{} -{}".format(*map(bytes.decode, lines)), effect.target, effect.reason)
    for status, name in (("M", "modified"), ("R", "renamed"), ("D", "deleted")):
        print(f"{name}: {asked[status]} of {seen[status]} files ask")


if __name__ == "__main__":
    main(*sys.argv[1:])
